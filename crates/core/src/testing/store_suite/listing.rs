//! Summaries, filters and deletion.

use std::path::PathBuf;

use serde_json::json;

use super::fixture::{
    AWKWARD, Checked, Fixture, batch, entries, holds, is_busy, mail, same, still_waits,
};
use crate::{
    ApprovalRequest, Effects, Message, Outcome, Scope, clock,
    journal::{Entry, Record, RunStart},
    store::{Batch, Digest, Filter, Space},
};

super::checks![
    a_session_exists_from_its_first_entry_or_mail,
    a_summary_has_the_position_the_times_and_the_last_digest,
    the_session_changed_last_is_listed_first,
    filters_combine_and_the_limit_comes_after_them,
    unfinished_sessions_have_mail_or_a_run_with_no_end,
    the_last_run_is_the_one_that_began_last,
    a_search_leaves_out_no_session_that_has_the_word,
    delete_removes_all_of_one_session,
    delete_is_refused_while_there_is_a_writer,
    a_watcher_outlasts_the_deletion_of_its_session,
    a_session_that_has_changed_is_not_deleted_as_unchanged,
    an_approval_is_found_by_its_id_while_it_waits,
];

fn digest(user: &str, folder: &str, waits: bool) -> Digest {
    let approval = ApprovalRequest {
        id: "approval".to_owned(),
        session: "session".to_owned(),
        call: "call".to_owned(),
        name: "tool".to_owned(),
        args: json!({ "share": 1e-7 / 3.0, "id": u64::MAX }),
        effects: Effects::default().write("/notes"),
        asks: Vec::new(),
        time: 1,
        expires: None,
        question: None,
        command: None,
    };
    Digest {
        parent: None,
        title: AWKWARD.to_owned(),
        run: Some("run".to_owned()),
        agent: Some("agent".to_owned()),
        model: Some("model".to_owned()),
        user: Some(user.to_owned()),
        folder: Some(folder.into()),
        outcome: waits.then_some(Outcome::Waiting),
        approvals: Vec::from_iter(waits.then_some(approval)),
    }
}

async fn describe(f: &Fixture, session: &str, position: u64, digest: Digest) -> Checked {
    let mut batch = batch(position, 1);
    batch.digest = Some(digest);
    f.write(session, batch).await
}

/// This check's own sessions that the filter finds: the ends of their ids, joined.
async fn listed(f: &Fixture, narrow: impl FnOnce(&mut Filter)) -> Checked<String> {
    let mut filter = Filter::default();
    narrow(&mut filter);
    let found = f.other.sessions(&filter).await?;
    let ends = found.iter().filter_map(|s| s.id.strip_prefix(&f.id));
    Ok(ends.collect())
}

async fn a_session_exists_from_its_first_entry_or_mail(f: Fixture) -> Checked {
    drop(f.store.lease(&f.id).await?);
    f.store.revoke(&f.id).await?;
    f.journal().await?;
    f.inbox().await?;
    let space = f.space(Scope::Session);
    f.store.swap_state(&space, "k", None, Some("1")).await?;
    same("before either", f.other.session(&f.id).await?, None)?;

    f.post("a").await?;
    let found = f.other.session(&f.id).await?;
    let found = found.map(|summary| (summary.position, summary.digest));
    same("with mail alone", found, Some((0, Digest::default())))?;
    f.write(&f.name("a"), batch(1, 1)).await?;
    same("with an entry", &*listed(&f, |_| {}).await?, "a")
}

async fn a_summary_has_the_position_the_times_and_the_last_digest(f: Fixture) -> Checked {
    let summary = async || Checked::Ok(f.other.session(&f.id).await?.ok_or("it is not listed")?);
    describe(&f, &f.id, 1, digest("ann", "/a", false)).await?;
    let first = summary().await?;
    // A database server has a clock of its own.
    let is_recent = first.created.abs_diff(clock::now()) < 3_600_000;
    holds("`created` is now, in milliseconds", is_recent)?;
    describe(&f, &f.id, 2, digest("bo", "/b", true)).await?;
    // Not tokio's sleep: its clock may be paused, and a store's is not.
    let pause = || std::thread::sleep(std::time::Duration::from_millis(20));
    tokio::task::spawn_blocking(pause).await?;
    f.write(&f.id, batch(3, 2)).await?;
    f.post("a").await?;
    let last = summary().await?;
    same("`id`", &last.id, &f.id)?;
    same("`position`", last.position, 4)?;
    same("`created`", last.created, first.created)?;
    holds("`updated` moves on", last.updated > first.updated)?;
    same("`digest`", last.digest, digest("bo", "/b", true))
}

async fn the_session_changed_last_is_listed_first(f: Fixture) -> Checked {
    for name in ["b", "a", "d", "c"] {
        f.write(&f.name(name), batch(1, 1)).await?;
    }
    same("as created", &*listed(&f, |_| {}).await?, "cdab")?;
    f.write(&f.name("a"), batch(2, 1)).await?;
    f.store.push(&f.name("b"), &mail("a"), None).await?;
    drop(f.store.lease(&f.name("d")).await?);
    same("after changes", &*listed(&f, |_| {}).await?, "bacd")?;
    for (limit, expected) in [(0, ""), (2, "ba"), (usize::MAX, "bacd")] {
        let found = listed(&f, |filter| filter.limit = Some(limit)).await?;
        same(&format!("at most {limit}"), &*found, expected)?;
    }
    Ok(())
}

async fn filters_combine_and_the_limit_comes_after_them(f: Fixture) -> Checked {
    let ann = f.name(AWKWARD);
    let bo = f.name("bo");
    describe(&f, &f.name("a"), 1, digest(&ann, "/p", true)).await?;
    describe(&f, &f.name("b"), 1, digest(&ann, "/p/q", false)).await?;
    describe(&f, &f.name("c"), 1, digest(&ann, "/old", true)).await?;
    describe(&f, &f.name("c"), 2, digest(&bo, "/p/", false)).await?;
    f.store.push(&f.name("d"), &mail("a"), None).await?;
    let cases = [
        (Some("b"), None, None, false, None, "b"),
        (Some("b"), Some(&bo), None, false, None, ""),
        (Some("%"), None, None, false, None, ""),
        (None, Some(&ann), None, false, None, "ba"),
        (None, Some(&ann), None, false, Some(1), "b"),
        (None, None, Some("/p"), false, None, "ca"),
        (None, None, Some("/p//q/"), false, None, "b"),
        (None, None, Some("/old"), false, None, ""),
        (None, Some(&ann), Some("/p"), false, None, "a"),
        (None, None, None, true, Some(1), "a"),
        (None, Some(&bo), None, true, None, ""),
    ];
    for (id, user, folder, with_approvals, limit, expected) in cases {
        let filter = Filter {
            id: id.map(|id| f.name(id)),
            user: user.cloned(),
            folder: folder.map(PathBuf::from),
            with_approvals,
            limit,
            ..Filter::default()
        };
        let what = format!("{filter:?}");
        same(&what, &*listed(&f, |all| *all = filter).await?, expected)?;
    }
    Ok(())
}

async fn unfinished_sessions_have_mail_or_a_run_with_no_end(f: Fixture) -> Checked {
    let with = |run: Option<&str>, outcome| Digest {
        run: run.map(String::from),
        outcome,
        ..Digest::default()
    };
    let going = with(Some("r"), None);
    let done = with(Some("r"), Some(Outcome::Done));
    describe(&f, &f.name("a"), 1, going.clone()).await?;
    describe(&f, &f.name("b"), 1, going).await?;
    describe(&f, &f.name("b"), 2, done.clone()).await?;
    describe(&f, &f.name("c"), 1, with(Some("r"), Some(Outcome::Waiting))).await?;
    describe(&f, &f.name("d"), 1, with(None, None)).await?;
    describe(&f, &f.name("e"), 1, done).await?;
    for name in ["e", "f"] {
        f.store.push(&f.name(name), &mail("a"), None).await?;
    }
    let found = listed(&f, |filter| filter.unfinished = true).await?;
    same("`unfinished`", &*found, "fea")
}

async fn the_last_run_is_the_one_that_began_last(f: Fixture) -> Checked {
    f.write(&f.id, batch(1, 1)).await?;
    same("with no run", f.other.last_run(&f.id).await?, None)?;
    let start = |id: &str| RunStart {
        id: id.to_owned(),
        agent: AWKWARD.to_owned(),
        origin: json!({ "type": "run_start" }),
        model: "main".to_owned(),
        guards: vec!["guard".to_owned()],
        parent: None,
        options: Default::default(),
        continues: false,
    };
    let entry = |position, id| Entry::new(position, 1, Record::RunStart(Box::new(start(id))));
    let starts = Batch {
        entries: vec![entry(2, "first"), entry(3, "second")],
        ..Batch::default()
    };
    f.write(&f.id, starts).await?;
    f.write(&f.id, batch(4, 2)).await?;
    same(
        "`last_run`",
        f.other.last_run(&f.id).await?,
        Some(start("second")),
    )
}

async fn delete_removes_all_of_one_session(f: Fixture) -> Checked {
    f.other.delete(&f.id).await?;
    let neighbour = f.name("-2");
    for id in [&f.id, &neighbour] {
        describe(&f, id, 1, digest("ann", "/a", true)).await?;
        f.store.push(id, &mail("a"), Some("k")).await?;
    }
    let spaces = [
        (f.space(Scope::Session), None),
        (Space::new(Scope::Session, &f.id, "another"), None),
        (Space::new(Scope::Session, &neighbour, "check"), Some("1")),
        (f.space(Scope::User), Some("1")),
        (f.space(Scope::Agent), Some("1")),
    ];
    for (space, _) in &spaces {
        f.store.swap_state(space, "k", None, Some("1")).await?;
    }
    f.other.delete(&f.id).await?;
    same("the summary", f.store.session(&f.id).await?, None)?;
    same("the journal", f.journal().await?, vec![])?;
    same("the inbox", f.inbox().await?, vec![])?;
    for (space, expected) in spaces {
        let found = f.store.state(&space, "k").await?;
        same(&format!("{space:?}"), found.as_deref(), expected)?;
    }
    let journal = f.store.read(&neighbour, 0);
    let inbox = f.store.inbox(&neighbour, 0);
    let kept = (journal.await?.len(), inbox.await?.len());
    same("another session's entries and mail", kept, (1, 1))?;

    let pushed = f.store.push(&f.id, &mail("a"), Some("k")).await?;
    same("`new`, for a key of the deleted session", pushed.new, true)?;
    f.write(&f.id, batch(1, 2)).await?;
    let found = f.other.session(&f.id).await?;
    let found = found.map(|summary| (summary.position, summary.digest));
    same("the id used again", found, Some((2, Digest::default())))
}

async fn delete_is_refused_while_there_is_a_writer(f: Fixture) -> Checked {
    let lease = f.store.lease(&f.id).await?;
    is_busy("with no entry yet", f.other.delete(&f.id).await, &f.id)?;
    lease.append(batch(1, 1)).await?;
    is_busy("with an entry", f.store.delete(&f.id).await, &f.id)?;
    same("the journal", f.journal().await?, entries(1..=1))?;
    drop(lease);
    Ok(f.other.delete(&f.id).await?)
}

async fn a_watcher_outlasts_the_deletion_of_its_session(f: Fixture) -> Checked {
    f.write(&f.id, batch(1, 1)).await?;
    let mut watch = f.other.watch(&f.id, 1);
    still_waits(&mut watch).await?;
    f.store.delete(&f.id).await?;
    f.write(&f.id, batch(1, 2)).await?;
    same("the new session's entry", watch.await?, entries(2..=2))
}

async fn a_search_leaves_out_no_session_that_has_the_word(f: Fixture) -> Checked {
    let message = Message::user(format!("Hello ÉCOLE Привет {AWKWARD}"));
    let mut batch = Batch::default();
    batch
        .entries
        .push(Entry::new(1, 1, Record::Message { message }));
    f.write(&f.id, batch).await?;
    for word in ["hello", "école", "привет", "话"]
        .into_iter()
        .chain(AWKWARD.split_whitespace())
    {
        let found = f.other.may_mention(vec![f.id.clone()], word).await?;
        same(&format!("with `{word}`"), found, vec![f.id.clone()])?;
    }
    Ok(())
}

async fn a_session_that_has_changed_is_not_deleted_as_unchanged(f: Fixture) -> Checked {
    f.write(&f.id, batch(1, 1)).await?;
    let first = f.other.session(&f.id).await?.ok_or("it is not listed")?;
    f.write(&f.id, batch(2, 1)).await?;
    same(
        "after an entry",
        f.other.delete_unchanged(&first).await?,
        false,
    )?;

    let second = f.other.session(&f.id).await?.ok_or("it is not listed")?;
    // Mail changes only the time, which has to move on first.
    while f.other.session(&f.id).await?.as_ref() == Some(&second) {
        f.post("a").await?;
    }
    same(
        "after mail",
        f.other.delete_unchanged(&second).await?,
        false,
    )?;

    let third = f.other.session(&f.id).await?.ok_or("it is not listed")?;
    let lease = f.store.lease(&f.id).await?;
    is_busy(
        "with a writer",
        f.other.delete_unchanged(&third).await,
        &f.id,
    )?;
    drop(lease);
    same("unchanged", f.other.delete_unchanged(&third).await?, true)?;
    f.other.reclaim_space().await?;
    same("the session", f.store.session(&f.id).await?, None)
}

async fn an_approval_is_found_by_its_id_while_it_waits(f: Fixture) -> Checked {
    let id = f.name("approval");
    let mut waiting = digest("user", "/folder", true);
    let mut second = waiting.approvals[0].clone();
    second.id.clone_from(&id);
    waiting.approvals.push(second.clone());
    describe(&f, &f.id, 1, waiting).await?;
    same("while it waits", f.other.approval(&id).await?, Some(second))?;
    same("by another id", f.other.approval(&f.id).await?, None)?;
    describe(&f, &f.id, 2, digest("user", "/folder", false)).await?;
    same("afterwards", f.other.approval(&id).await?, None)
}
