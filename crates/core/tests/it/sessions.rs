//! The run handle, the inbox, and what else can be done to a session.

use std::time::Duration;

use futures_util::StreamExt;
use serde_json::json;
use tenon_core::{
    Error, Event, Message, Outcome, ReasonKind, Run, RunInfo, RunOptions, Session, Store,
    Submitted, User, UserMessage,
    model::{Cut, Delta, ModelErrorKind},
    point::{Context, Deliver, Input, StepEnd, ToolGate, Verdict},
    store::StoreError,
    testing::{ScriptedModel, Turn},
    tool,
};

use crate::support::*;

fn echoing() -> Bench {
    Bench::of(ScriptedModel::from_fn(|request| {
        Turn::text(format!("re {}", request.messages.last().unwrap().text()))
    }))
}

fn of(user: &str, session: &Session) -> Session {
    session.clone().user(User::new(user))
}

async fn outcomes(session: &Session) -> Vec<String> {
    let ends = entries(session, "run_end").await;
    ends.iter()
        .map(|end| bare(&end["outcome"]).into())
        .collect()
}

#[tokio::test]
async fn a_run_can_be_streamed_and_then_awaited() {
    let mut run = Bench::writing().agent().open().run("go");
    let events: Vec<_> = run.by_ref().collect().await;
    let expected = "session_start, run_start, step_start, usage, tool_call, tool_result, \
        step_start, text done, usage, run_end done";
    assert_eq!(named(&events).join(", "), expected);
    assert_eq!(
        events.last(),
        Some(&Event::RunEnd(Box::new(run.await.unwrap())))
    );
}

#[tokio::test]
async fn dropping_a_run_cancels_it_and_frees_the_session() {
    let session = Bench::new([Turn::hang(), Turn::text("done")])
        .agent()
        .open();
    let mut run = session.run("one");
    while run.next().await.unwrap().name() != "step_start" {}
    drop(run);
    let patient = session.clone().patience(Duration::from_secs(60));
    patient.run("two").await.unwrap();
    assert_eq!(outcomes(&session).await, ["cancelled", "done"]);
}

#[tokio::test(start_paused = true)]
async fn a_detached_run_refuses_a_second_writer_and_is_cancelled_from_another_process() {
    let bench = Bench::new([call("hang", "a")]);
    bench.agent().open().run("go").detach();
    bench.ran.until("hang a").await;

    let other = bench.agent().open();
    let second = other.run("me too").await;
    assert!(matches!(second, Err(Error::Store(StoreError::Busy(_)))));
    assert!(!other.has_messages().await.unwrap());
    assert!(other.cancel().await.unwrap());
    pause(1).await;
    assert_eq!(outcomes(&other).await, ["cancelled"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_cancelled_while_it_waits_for_the_session_cancels_no_other() {
    let bench = Bench::writing();
    let session = bench.agent().with(asker()).open();
    session.run("go").await.unwrap();
    let lease = bench.store.lease("s").await.unwrap();
    let resuming = tokio::time::timeout(Duration::from_millis(100), session.resume());
    assert!(resuming.await.is_err());
    drop(lease);
    pause(1000).await;
    assert_eq!(outcomes(&session).await, ["waiting"]);
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Count {
    count: u32,
}

#[tokio::test]
async fn a_typed_answer_is_asked_for_by_its_schema_and_checked() {
    let bench = Bench::new(["```json\n{\"count\": 3}\n```", "{}", "{}", "{}"].map(Turn::text));
    let session = bench.agent().open();
    assert_eq!(
        session.run("count").typed::<Count>().await.unwrap(),
        Count { count: 3 }
    );
    let sent = bench.model.requests().remove(0).options.output_schema;
    assert_eq!(sent, Some(tenon_core::schema_of::<Count>()));

    let wrong = session.run("again").typed::<Count>().await.unwrap_err();
    assert!(
        matches!(&wrong, Error::NoAnswer { why, .. } if why.contains("count")),
        "{wrong}"
    );
}

#[tokio::test]
async fn a_run_that_names_its_tools_is_offered_and_may_call_no_other() {
    let bench = Bench::writing();
    let mut options = RunOptions::default();
    options.tools = Some(vec!["rea*".into()]);
    let session = bench.agent().open().options(options);
    session.run("go").await.unwrap();
    let offered = bench.model.requests().remove(0).tools;
    assert_eq!(Vec::from_iter(offered.iter().map(|it| &it.name)), ["read"]);
    assert_eq!(bench.ran.lines(), NOTHING);
}

#[tokio::test]
async fn a_failed_run_is_an_error_and_resume_takes_it_up() {
    let bench = Bench::new([
        Turn::error(ModelErrorKind::Auth, "bad key"),
        Turn::text("done"),
    ]);
    let session = bench.agent().open();
    assert_eq!(session.run("go").await.unwrap_err().to_string(), "bad key");
    let end = session.resume().await.unwrap();
    assert_eq!(session.resume().await.unwrap(), end);
    assert_eq!(history(&session).await, ["user: go", "model: done"]);
}

#[tokio::test]
async fn a_resume_at_a_position_leaves_a_run_alone_that_was_ended_since() {
    let bench = Bench::new([
        Turn::error(ModelErrorKind::Auth, "bad key"),
        Turn::text("again"),
    ]);
    let session = bench.agent().open();
    session.submit("go").await.unwrap();
    assert_eq!(
        session.resume_at(0).await.unwrap_err().to_string(),
        "bad key"
    );
    let entries = session.entries().await.unwrap();
    assert!(matches!(
        session.resume_at(0).await,
        Err(Error::Store(StoreError::Busy(_)))
    ));
    assert_eq!(session.entries().await.unwrap(), entries);
    assert_eq!(
        session.resume_at(entries.len() as u64).await.unwrap().text,
        "again"
    );
}

#[tokio::test]
async fn a_model_that_panics_fails_the_run() {
    let session = Bench::of(ScriptedModel::from_fn(|_| panic!("bang")))
        .agent()
        .open();
    let end = ended(session.run("go")).await;
    assert_eq!(
        (why(&end).0, why(&end).1),
        (Outcome::Failed, ReasonKind::Panic)
    );
}

#[tokio::test]
async fn an_answer_that_was_cut_short_says_so() {
    let cut = Turn::text("hal").and(Turn::deltas([Delta::Cut(Cut::Length)]));
    let end = Bench::new([cut]).agent().open().run("go").await.unwrap();
    let words = "the answer was cut off at the model's limit on output";
    assert_eq!(
        (why(&end), &*end.text),
        ((Outcome::Done, ReasonKind::Cut, "", words), "hal")
    );
}

#[tokio::test]
async fn bad_input_is_refused_and_stores_nothing() {
    let agent = Bench::writing().agent().build().unwrap();
    let runs = [
        (
            agent.session("../x").run("go"),
            "\"../x\" is not a session id: use up to 128 bytes of letters, digits and - _ . : @",
        ),
        (agent.session("会话").run(" \n"), "the message is empty"),
        (
            agent.session("s").resume(),
            "session `s` has nothing to resume: send it a message",
        ),
    ];
    for (run, expected) in runs {
        assert_eq!(run.await.unwrap_err().to_string(), expected);
    }
    assert_eq!(
        agent.store().sessions(&Default::default()).await,
        Ok(vec![])
    );
}

#[tokio::test]
async fn a_resume_uses_the_journaled_options_and_not_the_resumers() {
    let bench = Bench::writing();
    let log = bench.ran.clone();
    let gate = async move |_: &ToolGate, info: RunInfo| {
        log.push(json!(info.options));
        Ok(Verdict::ask("look"))
    };
    let session = bench.agent().on(gate).open();
    let given = json!({
        "user": "ann", "roles": ["dev"], "channel": "qq", "folder": "/repo", "model": "default",
        "metadata": { "ticket": 7 },
    });
    let options: RunOptions = serde_json::from_value(given.clone()).unwrap();
    let waiting = session.clone().options(options).run("go").await.unwrap();
    approve_all(&session, &waiting).await;
    of("boss", &session)
        .folder("/elsewhere")
        .resume()
        .await
        .unwrap();
    assert_eq!(
        bench.ran.lines(),
        [&given.to_string(), &given.to_string(), "write a"]
    );
}

#[tokio::test]
async fn only_the_same_authors_message_joins_a_running_turn() {
    let bench = Bench::new([
        call("chat", "a"),
        Turn::text("for ann"),
        Turn::text("for bob"),
    ]);
    let chat = tool("chat", async |_: Path, run: Run| {
        let session = run.host().agent()?.session(run.session());
        of("bob", &session).submit("me too").await?;
        of("ann", &session).submit("and this").await?;
        Ok("ok")
    });
    let session = bench.agent().with_tool(chat).open();
    assert_eq!(of("ann", &session).run("go").await.unwrap().text, "for ann");
    assert_eq!(session.resume().await.unwrap().text, "for bob");

    let expected = [
        "Ran: ok",
        "ann: and this",
        "model: for ann",
        "bob: me too",
        "model: for bob",
    ];
    assert_eq!(history(&session).await[2..], expected);
    assert_eq!(
        entries(&session, "run_start").await[1]["options"]["user"],
        "bob"
    );
}

#[tokio::test]
async fn a_message_that_comes_as_the_run_ends_is_answered_by_it() {
    let late = async |answer: &Deliver, run: Run| {
        if answer.text == "re go" {
            run.host().agent()?.session("s").submit("late").await?;
        }
        Ok(())
    };
    let session = echoing().agent().on(late).open();
    assert_eq!(session.run("go").await.unwrap().text, "re late");
    assert_eq!(outcomes(&session).await, ["done"]);
}

#[tokio::test]
async fn another_authors_message_queues_behind_a_waiting_run() {
    let bench = Bench::new([
        call("write", "a"),
        Turn::text("for ann"),
        Turn::text("for bob"),
    ]);
    let session = bench.agent().with(asker()).open();
    let waiting = of("ann", &session).run("go").await.unwrap();
    let queued = of("bob", &session).run("hi").await.unwrap();
    assert_eq!(
        (why(&queued).1, queued.approvals.len()),
        (ReasonKind::Queued, 0)
    );

    approve_all(&session, &waiting).await;
    assert_eq!(session.resume().await.unwrap().text, "for ann");
    assert_eq!(session.resume().await.unwrap().text, "for bob");
}

#[tokio::test]
async fn a_repeated_key_stores_nothing_and_never_gets_another_messages_answer() {
    let session = echoing().agent().open();
    let keyed = |text: &str| UserMessage::new(text).key(text);
    assert_eq!(session.submit(keyed("a")).await.unwrap(), Submitted::Queued);
    assert_eq!(
        session.submit(keyed("a")).await.unwrap(),
        Submitted::Duplicate
    );
    let first = session.run(keyed("a")).await.unwrap();
    assert_eq!(session.run(keyed("a")).await.unwrap(), first);

    session.run(keyed("b")).await.unwrap();
    for (user, text) in [("user", "a"), ("bob", "b")] {
        let end = of(user, &session).run(keyed(text)).await.unwrap();
        assert_eq!((why(&end).1, &*end.text), (ReasonKind::Ignored, ""));
    }
    assert_eq!(
        history(&session).await,
        ["user: a", "model: re a", "user: b", "model: re b"]
    );
}

#[tokio::test]
async fn a_sender_who_tries_again_after_a_crash_at_any_write_gets_one_answer() {
    for (write, is_stored) in (1..=8).flat_map(|write| [(write, false), (write, true)]) {
        let bench = Bench::of(ScriptedModel::from_fn(|request| {
            match request.messages.len() {
                1 => call("write", "a"),
                _ => Turn::text("done"),
            }
        }));
        let store = MortalStore::over(&bench.store).dying_at(write, is_stored);
        let message = UserMessage::new("go").key("k");
        let first = bench.agent().store(store).open().run(message.clone()).await;
        assert!(first.is_err(), "write {write}");

        let session = bench.agent().open();
        assert_eq!(session.run(message).await.unwrap().text, "done");
        assert_eq!(history(&session).await.len(), 4);
        assert!(bench.ran.lines().len() <= 1);
    }
}

#[tokio::test]
async fn a_rebase_replaces_the_view_and_the_journal_keeps_what_it_replaced() {
    let bench = Bench::writing();
    let log = bench.ran.clone();
    let compact = async move |step: &StepEnd, run: Run| {
        for replaced in [2, 9, 3].into_iter().filter(|_| step.step == 1) {
            let rebased = run.rebase(replaced, vec![Message::user("summary")]);
            log.push(rebased.map_or_else(|error| error.to_string(), |()| "rebased".into()));
        }
        Ok(())
    };
    let session = bench.agent().on(compact).open();
    session.run("go").await.unwrap();

    let expected = [
        "cannot rebase: the cut parts a call from its result",
        "cannot rebase: the history has fewer finished messages",
        "rebased",
    ];
    assert_eq!(bench.ran.lines()[1..], expected);
    assert_eq!(bench.request(1), ["user: summary"]);
    assert_eq!(history(&session).await, ["user: summary", "model: done"]);
    assert!(stored(&session).await.contains("write a ok"));
}

#[tokio::test]
async fn a_fork_has_the_finished_steps_and_never_runs_an_open_call() {
    let bench = Bench::writing();
    let session = bench.agent().with(asker()).open();
    session.run("go").await.unwrap();
    let fork = session.fork("f").await.unwrap();
    fork.run("other way").await.unwrap();

    assert_eq!(
        history(&fork).await,
        ["user: go", "user: other way", "model: done"]
    );
    assert_eq!(history(&session).await, ["user: go", "model: write(a)"]);
    let again = session.fork("f").await.unwrap_err();
    assert_eq!(again.to_string(), "there is a session `f` already");
}

#[tokio::test]
async fn a_hook_forks_the_session_that_it_runs_in() {
    let fork = async |_: &Context, run: Run| Ok(run.fork("f").await?);
    let agent = echoing().agent().on(fork).build().unwrap();
    agent.session("s").run("go").await.unwrap();
    assert_eq!(history(&agent.session("f")).await, ["user: go"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_of_an_input_hook_that_outlasts_a_run_has_one_result() {
    let slow = tool("slow", async |_: Path| {
        pause(100).await;
        Ok("slept")
    });
    let hook = async |input: &Input, run: Run| {
        if input.text == "late" {
            run.call_tool("slow", json!({ "path": "a" })).await?;
        }
        Ok(())
    };
    let session = echoing().agent().with_tool(slow).on(hook).open();
    let (late, early) = tokio::join!(session.submit("late"), session.run("early"));
    assert_eq!(
        (late.unwrap(), &*early.unwrap().text),
        (Submitted::Queued, "re early")
    );
    session.resume().await.unwrap();
    assert_eq!(entries(&session, "call_result").await.len(), 1);
}
