//! Mail: its order, its keys, and how a writer takes it in.

use futures_util::future::{join, try_join};

use super::fixture::{
    AWKWARD, Checked, Fixture, RACERS, batch, entries, holds, mail, same, still_waits,
};
use crate::store::{Digest, Pushed};

super::checks![
    the_inbox_gives_unconsumed_mail_in_order,
    mail_ids_grow_even_after_the_inbox_was_emptied,
    a_repeated_key_is_dropped_even_after_its_mail_was_consumed,
    keys_and_mail_belong_to_one_session,
    of_pushes_with_one_key_at_once_one_is_new,
    an_append_gives_the_mail_that_its_writer_has_not_seen,
    only_if_no_mail_keeps_the_whole_batch_out,
    mail_that_races_with_a_last_append_is_never_lost,
    watch_inbox_waits_for_mail_past_its_id,
    an_inbox_watcher_misses_no_mail,
];

async fn the_inbox_gives_unconsumed_mail_in_order(f: Fixture) -> Checked {
    same("an unknown session", f.inbox().await?, vec![])?;
    let all = [f.post("a").await?, f.post("a").await?, f.post("c").await?];
    same("the inbox", &f.inbox().await?[..], &all)?;
    let later = f.other.inbox(&f.id, all[0].id).await?;
    same("past the first", &later[..], &all[1..])?;
    let none = f.other.inbox(&f.id, u64::MAX).await?;
    same("past the greatest id", none, vec![])?;
    let [first, second, third] = all;
    f.consume([second.id]).await?;
    same("what is left", f.inbox().await?, vec![first, third])
}

async fn mail_ids_grow_even_after_the_inbox_was_emptied(f: Fixture) -> Checked {
    let mut last = 0;
    for _ in 0..3 {
        let id = f.post("a").await?.id;
        holds(&format!("id {id} is greater than {last}"), id > last)?;
        f.consume([id]).await?;
        last = id;
    }
    Ok(())
}

async fn a_repeated_key_is_dropped_even_after_its_mail_was_consumed(f: Fixture) -> Checked {
    let first = f.store.push(&f.id, &mail("a"), Some(AWKWARD)).await?;
    same("`new`", first.new, true)?;
    let id = first.id;
    let repeat = f.other.push(&f.id, &mail("b"), Some(AWKWARD)).await?;
    same("a repeat", repeat, Pushed { id, new: false })?;
    let kept = f.inbox().await?.into_iter().map(|posted| posted.mail);
    same("the inbox", kept.collect(), vec![mail("a")])?;
    f.consume([id]).await?;
    let late = f.other.push(&f.id, &mail("c"), Some(AWKWARD)).await?;
    same("a late repeat", late, Pushed { id, new: false })?;
    same("the inbox afterwards", f.inbox().await?, vec![])
}

async fn keys_and_mail_belong_to_one_session(f: Fixture) -> Checked {
    let neighbour = f.name("-2");
    let mut ids = Vec::new();
    for (session, key) in [(&f.id, "k"), (&f.id, "K"), (&f.id, ""), (&neighbour, "k")] {
        let pushed = f.store.push(session, &mail("a"), Some(key)).await?;
        same(&format!("`new`, for key `{key}`"), pushed.new, true)?;
        ids.push(pushed.id);
    }
    f.consume(ids).await?;
    let kept = f.other.inbox(&neighbour, 0).await?;
    same("the other session's mail", kept.len(), 1)
}

async fn of_pushes_with_one_key_at_once_one_is_new(f: Fixture) -> Checked {
    let pushing = f.race(async |f, _| Ok(f.store.push(&f.id, &mail("a"), Some("k")).await?));
    let pushes = pushing.await?;
    let inbox = f.inbox().await?;
    same("new ones", pushes.iter().filter(|p| p.new).count(), 1)?;
    same("mail stored", inbox.len(), 1)?;
    let all_agree = pushes.iter().all(|pushed| pushed.id == inbox[0].id);
    holds("each gets the first one's id", all_agree)
}

async fn an_append_gives_the_mail_that_its_writer_has_not_seen(f: Fixture) -> Checked {
    let lease = f.other.lease(&f.id).await?;
    let seen = f.post("a").await?;
    let unseen = f.post("b").await?;
    let mut first = batch(1, 1);
    first.inbox_seen = seen.id;
    let appended = lease.append(first).await?;
    same("`written`", appended.written, true)?;
    same("`mail`", appended.mail, vec![unseen.clone()])?;

    let mut no_entries = batch(2, 0);
    no_entries.inbox_seen = unseen.id;
    no_entries.consumed = vec![seen.id];
    same("`mail`", lease.append(no_entries).await?.mail, vec![])?;
    same("the inbox", f.inbox().await?, vec![unseen])
}

async fn only_if_no_mail_keeps_the_whole_batch_out(f: Fixture) -> Checked {
    let lease = f.other.lease(&f.id).await?;
    let seen = f.post("a").await?;
    let unseen = f.post("b").await?;
    let before = f.store.session(&f.id).await?;
    let mut last = batch(1, 2);
    last.only_if_no_mail = true;
    last.inbox_seen = seen.id;
    last.consumed = vec![seen.id];
    last.digest = Some(Digest {
        title: "ended".to_owned(),
        ..Digest::default()
    });
    let kept_out = lease.append(last.clone()).await?;
    same("`written`, with unseen mail", kept_out.written, false)?;
    same("`mail`", kept_out.mail, vec![unseen.clone()])?;
    same("the journal", f.journal().await?, vec![])?;
    same("the inbox", f.inbox().await?, vec![seen, unseen.clone()])?;
    same("the summary", f.store.session(&f.id).await?, before)?;

    last.inbox_seen = unseen.id;
    let appended = lease.append(last).await?;
    same("`written`, with all mail seen", appended.written, true)?;
    same("the journal", f.journal().await?, entries(1..=2))?;
    same("the inbox", f.inbox().await?, vec![unseen])
}

/// Either the writer hears of the mail, or its sender finds the run ended and starts the next.
async fn mail_that_races_with_a_last_append_is_never_lost(f: Fixture) -> Checked {
    let lease = f.other.lease(&f.id).await?;
    let mut count = 0;
    let mut seen = 0;
    for _ in 0..10 {
        let mut last = batch(count + 1, 1);
        last.only_if_no_mail = true;
        last.inbox_seen = seen;
        let sending = async { Checked::Ok((f.post("a").await?, f.store.read(&f.id, 0).await?)) };
        let (appended, sent) = join(lease.append(last), sending).await;
        let appended = appended?;
        let (posted, found) = sent?;
        count += u64::from(appended.written);
        seen = posted.id;
        same("what the sender found", found, entries(1..=count))?;
        let heard = Vec::from_iter((!appended.written).then_some(posted));
        same("what the writer heard of", appended.mail, heard)?;
    }
    Ok(())
}

async fn watch_inbox_waits_for_mail_past_its_id(f: Fixture) -> Checked {
    let old = f.post("old").await?;
    let lease = f.other.lease(&f.id).await?;
    let present = f.other.watch_inbox(&f.id, 0).await?;
    same("mail that is there already", present, vec![old.clone()])?;
    let mut near = f.store.watch_inbox(&f.id, old.id);
    let mut far = f.other.watch_inbox(&f.id, old.id);
    lease.append(batch(1, 1)).await?;
    f.store.push(&f.name("-2"), &mail("a"), None).await?;
    try_join(still_waits(&mut near), still_waits(&mut far)).await?;
    let new = vec![f.post("new").await?];
    same("on the same store", &near.await?, &new)?;
    same("on the other store", &far.await?, &new)?;

    // A watcher that is dropped takes nothing with it.
    still_waits(&mut f.other.watch_inbox(&f.id, new[0].id)).await?;
    let newer = vec![f.post("newer").await?];
    let found = f.other.watch_inbox(&f.id, new[0].id).await?;
    same("a second watcher", found, newer)
}

/// Fails if a smaller id can become visible after a greater one.
async fn an_inbox_watcher_misses_no_mail(f: Fixture) -> Checked {
    let followed = f.race(async |f, _| {
        let sending = try_join(f.post("a"), f.post("b"));
        let following = async {
            let mut ids = Vec::new();
            while (ids.len() as u64) < RACERS * 2 {
                let after = ids.last().copied().unwrap_or(0);
                let more = f.store.watch_inbox(&f.id, after).await?;
                holds("`watch_inbox` never gives nothing", !more.is_empty())?;
                ids.extend(more.iter().map(|posted| posted.id));
            }
            Ok(ids)
        };
        Ok(try_join(sending, following).await?.1)
    });
    let followed = followed.await?;
    let all: Vec<_> = f.inbox().await?.iter().map(|posted| posted.id).collect();
    holds("ids grow", all.is_sorted_by(|a, b| a < b))?;
    followed
        .iter()
        .try_for_each(|ids| same("the ids followed", ids, &all))
}
