//! Appending, reading and watching entries.

use futures_util::{FutureExt, future::try_join};
use serde_json::{Value, json};

use super::fixture::{AWKWARD, Checked, Fixture, batch, custom, entries, holds, same, still_waits};
use crate::{
    Call, Image, Message, Part, Role, ToolResult,
    journal::{Entry, Record},
    store::{Batch, Mail},
};

super::checks![
    entries_past_a_position_are_read_in_order,
    sessions_with_similar_ids_are_kept_apart,
    entries_and_mail_are_read_back_exactly,
    a_reader_never_sees_part_of_a_batch,
    a_dropped_append_writes_all_or_nothing,
    watch_waits_for_entries_past_its_position,
    a_watcher_misses_no_entry,
];

async fn entries_past_a_position_are_read_in_order(f: Fixture) -> Checked {
    same("an unknown session", f.journal().await?, vec![])?;
    f.write(&f.id, batch(1, 9)).await?;
    let mut synced = batch(10, 3);
    synced.sync = true;
    f.write(&f.id, synced).await?;
    for after in [0, 1, 9, 11, 12, 13] {
        let read = f.other.read(&f.id, after).await?;
        same(&format!("past {after}"), read, entries(after + 1..=12))?;
    }
    let read = f.other.read(&f.id, u64::MAX).await?;
    same("past the greatest position", read, vec![])
}

async fn sessions_with_similar_ids_are_kept_apart(f: Fixture) -> Checked {
    let long = "会".repeat(36);
    let ids = ["a", "A", "a.", "a:b", "a_b", "a@b", &long, AWKWARD].map(|end| f.name(end));
    let mut leases = Vec::new();
    for (count, id) in (1..).zip(&ids) {
        let lease = f.store.lease(id).await?;
        lease.append(batch(1, count)).await?;
        leases.push(lease);
    }
    for (count, id) in (1..).zip(&ids) {
        same(id, f.other.read(id, 0).await?, entries(1..=count))?;
    }
    Ok(())
}

async fn entries_and_mail_are_read_back_exactly(f: Fixture) -> Checked {
    // A fast float parser is off by one bit for about one in ten of these.
    let floats: Vec<_> = (1..200).map(|n| 1e-7 / f64::from(n)).collect();
    let args = json!({
        "z": floats,
        "ends": [u64::MAX, i64::MIN, (1_u64 << 53) + 1, f64::MAX, 5e-324, 1.0, -0.0],
        "a": [AWKWARD, "\0", null, {}],
        "deep": (0..125).fold(Value::Null, |inner, _| json!([inner])),
    });
    let call = Call::new("tool", args.clone());
    let picture = Part::Image(Image::new("image/png", &[0, 255]));
    let messages = [
        Message::new(Role::User, vec![Part::text(AWKWARD), picture]),
        Message::tool(ToolResult::new(&call, "长".repeat(400_000))),
        Message::new(Role::Assistant, vec![Part::Call(call)]),
    ];
    let mut records = Vec::from(messages.map(|message| Record::Message { message }));
    records.extend([custom(args), Record::RunResume]);
    let numbered = (1..).zip(records.clone());
    let written = Batch {
        entries: numbered.map(|(n, r)| Entry::new(n, n, r)).collect(),
        ..Batch::default()
    };
    f.write(&f.id, written.clone()).await?;
    // As text, where the order of keys counts too: a prompt cache needs the same bytes.
    let read = serde_json::to_string(&f.journal().await?)?;
    same("entries", read, serde_json::to_string(&written.entries)?)?;

    let note = Mail::Note { records };
    f.store.push(&f.id, &note, None).await?;
    let inbox = f.inbox().await?.into_iter().map(|posted| posted.mail);
    same("mail", inbox.collect(), vec![note])
}

async fn a_reader_never_sees_part_of_a_batch(f: Fixture) -> Checked {
    let writing = async {
        let lease = f.store.lease(&f.id).await?;
        for n in 0..20 {
            lease.append(batch(n * 5 + 1, 5)).await?;
        }
        Checked::Ok(())
    };
    let reading = async {
        for _ in 0..100 {
            let seen = f.journal().await?.len();
            same("entries beyond whole batches", seen % 5, 0)?;
            tokio::task::yield_now().await;
        }
        Ok(())
    };
    try_join(writing, reading).await.map(drop)
}

async fn a_dropped_append_writes_all_or_nothing(f: Fixture) -> Checked {
    let mut count = 0;
    for _ in 0..20 {
        let lease = f.store.lease(&f.id).await?;
        let found = f.journal().await?.len() as u64;
        let is_whole = found == count || found == count + 3;
        holds("a batch is there whole, or not at all", is_whole)?;
        // The new writer's view is final: nothing of the old one's may arrive after it.
        lease.append(batch(found + 1, 1)).await?;
        count = found + 1;
        same("the journal", f.journal().await?, entries(1..=count))?;
        lease.append(batch(count + 1, 3)).now_or_never();
    }
    Ok(())
}

async fn watch_waits_for_entries_past_its_position(f: Fixture) -> Checked {
    let mut first = f.store.watch(&f.id, 0);
    let mut later = f.other.watch(&f.id, 2);
    f.post("mail is no entry").await?;
    f.write(&f.name("-2"), batch(1, 3)).await?;
    try_join(still_waits(&mut first), still_waits(&mut later)).await?;
    f.write(&f.id, batch(1, 2)).await?;
    same("a new session", first.await?, entries(1..=2))?;
    still_waits(&mut later).await?;
    f.write(&f.id, batch(3, 2)).await?;
    same("past 2", later.await?, entries(3..=4))?;
    let present = f.other.watch(&f.id, 1).await?;
    same("entries that are there already", present, entries(2..=4))
}

async fn a_watcher_misses_no_entry(f: Fixture) -> Checked {
    let followed = f.race(async |f, racer| {
        if racer == 0 {
            let lease = f.store.lease(&f.id).await?;
            for n in 1..=30 {
                lease.append(batch(n, 1)).await?;
                tokio::task::yield_now().await;
            }
        }
        let mut seen = Vec::new();
        while seen.len() < 30 {
            let more = f.store.watch(&f.id, seen.len() as u64).await?;
            holds("`watch` never gives nothing", !more.is_empty())?;
            seen.extend(more);
        }
        same("the entries followed", seen, entries(1..=30))
    });
    followed.await.map(drop)
}
