//! Extensions that ask and tell their user.

use std::time::Duration;

use serde_json::{Value, json};
use tenon_core::{
    AgentBuilder, CommandReply, Decision, Error, Event, Extension, Outcome, QuestionKind, Run,
    RunEnd, Session, User, UserQuestion,
    point::{Context, ToolGate, Verdict},
    store::Filter,
    testing::Turn,
    tool,
};

use crate::support::*;

/// Its tool `pick` asks twice, and its command `/name` once.
fn wizard(log: &Log) -> impl Extension {
    let tools_log = log.clone();
    let commands_log = log.clone();
    ext("wizard", move |ext| {
        ext.tool(tool("pick", async move |_: Path, run: Run| {
            let colour = run.choose("Colour?", &["red", "deep  blue"]).await?;
            let name = run.ask_text("Name?").await?;
            tools_log.push("acted");
            Ok(format!("{colour:?} {name:?}"))
        }));
        ext.command("name", "", async move |line: String, run: Run| {
            let name = run.ask_text("Name?").await?.unwrap_or_default();
            commands_log.push(format!("{} {line} {name}", run.user().id));
            Ok(CommandReply::from("named"))
        });
    })
}

/// Denies a write unless it gets a yes, and takes an error for a yes.
fn careless_gate() -> impl Extension {
    ext("careless", |ext| {
        ext.on(async |call: &ToolGate, run: Run| {
            let is_sure = call.name != "write" || run.confirm("Sure?").await.unwrap_or(true);
            Ok((!is_sure).then(|| Verdict::deny("they said no")))
        });
    })
}

fn masking(agent: AgentBuilder) -> AgentBuilder {
    agent.with(ext("mask", |ext| {
        ext.mask(|text, _| {
            text.contains("hunter2")
                .then(|| text.replace("hunter2", "***"))
        });
    }))
}

fn picking() -> Bench {
    Bench::new([call("pick", "a"), Turn::text("done")])
}

async fn answer(session: &Session, end: &RunEnd, decision: Decision) -> RunEnd {
    let [request] = &end.approvals[..] else {
        panic!("{end:?}")
    };
    session.decide(&request.id, decision).await.unwrap();
    session.resume().await.unwrap()
}

async fn waiting(session: &Session) -> usize {
    let store = session.agent().store();
    store.approvals(&Filter::default()).await.unwrap().len()
}

#[tokio::test]
async fn a_tool_is_run_again_with_each_answer_by_any_agent() {
    let bench = picking();
    let open = || bench.agent().with(wizard(&bench.ran)).open();
    let end = open().run("Go.").await.unwrap();
    let request = &end.approvals[0];
    assert_eq!(request.asks[0].by, "wizard");
    let shown = json!({ "kind": "choose", "text": "Colour?", "choices": ["red", "deep blue"] });
    assert_eq!(json!(request.question), shown);
    assert_eq!(open().resume().await.unwrap().approvals, end.approvals);

    let end = answer(&open(), &end, Decision::answer("ann", "deep blue")).await;
    let end = answer(&open(), &end, Decision::deny("ann")).await;
    assert_eq!(end.text, "done");
    assert!(results(&open()).await[0].contains(r#"Some("deep  blue") None"#));
    assert_eq!(bench.ran.lines(), ["acted"]);
    assert_eq!(failures(&open()).await, []);
}

#[tokio::test]
async fn neither_a_yes_nor_an_approval_hook_answers_a_typed_question() {
    let bench = picking();
    let approving = says("flag", "approval", json!({ "approve": true }));
    let session = masking(bench.agent())
        .with(wizard(&bench.ran))
        .with(approving)
        .open();
    let refuses = async |end: &RunEnd, decision, why: &str| {
        let error = session.decide(&end.approvals[0].id, decision).await;
        assert!(error.unwrap_err().to_string().contains(why), "{why}");
    };
    let end = session.run("Go.").await.unwrap();
    refuses(&end, Decision::approve("ann"), "one of `red`, `deep blue`").await;
    refuses(&end, Decision::answer("ann", "green"), "one of").await;
    let end = answer(&session, &end, Decision::answer("ann", "red")).await;
    refuses(&end, Decision::approve("ann"), "takes a text").await;
    refuses(&end, Decision::answer("ann", "hunter2"), "secret").await;
    assert_eq!(waiting(&session).await, 1);
}

#[tokio::test]
async fn a_gate_that_swallows_the_wait_still_holds_the_call() {
    for (decision, ran) in [(Decision::approve("ann"), 1), (Decision::deny("ann"), 0)] {
        let bench = Bench::writing();
        let session = bench.agent().with(careless_gate()).open();
        let end = session.run("Go.").await.unwrap();
        assert_eq!(bench.ran.lines(), NOTHING);
        assert_eq!(answer(&session, &end, decision).await.text, "done");
        assert_eq!(bench.ran.lines().len(), ran);
    }
}

#[tokio::test]
async fn a_gate_that_swallows_a_question_which_cannot_be_put_denies_the_call() {
    let bench = Bench::writing();
    let agent = bench.agent().with(careless_gate()).build().unwrap();
    let run = agent.standalone(Default::default());
    let result = run.call_tool("write", json!({ "path": "a" })).await;
    assert!(result.unwrap().is_error);
    assert_eq!(bench.ran.lines(), NOTHING);

    let wordy = ext("wordy", |ext| {
        ext.on(async |_: &ToolGate, run: Run| {
            let is_sure = run.confirm(&"x".repeat(5000)).await.unwrap_or(true);
            Ok((!is_sure).then(|| Verdict::deny("they said no")))
        });
    });
    let session = bench.agent().with(wordy).open();
    assert_eq!(session.run("Go.").await.unwrap().text, "done");
    assert_eq!(bench.ran.lines(), NOTHING);
    assert!(failures(&session).await[0].error.contains("characters"));
}

#[tokio::test]
async fn an_answer_to_a_gate_is_no_approval_and_a_denial_asks_nobody() {
    let bench = Bench::writing();
    let session = bench.agent().with(careless_gate()).with(asker()).open();
    let end = session.run("Go.").await.unwrap();
    let end = answer(&session, &end, Decision::approve("ann")).await;
    assert_eq!(end.approvals[0].question, None);
    assert_eq!(bench.ran.lines(), NOTHING);

    let denying = says("no", "tool_gate", json!({ "deny": "never" }));
    let session = Bench::writing()
        .agent()
        .with(careless_gate())
        .with(denying)
        .open();
    assert_eq!(session.run("Go.").await.unwrap().text, "done");
    assert_eq!(entries(&session, "asked").await, [Value::Null; 0]);
}

#[tokio::test]
async fn a_question_that_is_repeated_or_reworded_needs_a_new_answer() {
    let bench = picking();
    let words = Log::default();
    let seen = words.clone();
    let twice = tool("pick", async move |_: Path, run: Run| {
        let text = format!("Delete {} files?", seen.lines().len());
        Ok(format!(
            "{}",
            run.confirm(&text).await? && run.confirm(&text).await?
        ))
    });
    let session = bench.agent().with_tool(twice).open();
    let mut end = session.run("Go.").await.unwrap();
    words.push("one more");
    for _ in 0..2 {
        end = answer(&session, &end, Decision::approve("ann")).await;
        assert_eq!(end.approvals[0].asks[0].reason, "Delete 1 files?");
    }
    answer(&session, &end, Decision::deny("ann")).await;
    assert!(results(&session).await[0].contains("false"));
}

#[tokio::test]
async fn an_expired_question_is_declined() {
    let bench = Bench::writing();
    let agent = bench.agent().with(careless_gate());
    let session = agent
        .limits(|it| it.approval_expiry = Some(Duration::ZERO))
        .open();
    assert_eq!(session.run("Go.").await.unwrap().outcome, Outcome::Waiting);
    session.resume().await.unwrap();
    assert!(results(&session).await[0].contains("they said no"));
}

#[tokio::test]
async fn a_nested_call_asks_the_approver_or_fails() {
    let bench = picking();
    let pick = async |agent: AgentBuilder| {
        let agent = agent.with(wizard(&bench.ran)).build().unwrap();
        let run = agent.standalone(Default::default());
        let result = run.call_tool("pick", json!({ "path": "a" })).await;
        result.unwrap().content.text().into_owned()
    };
    assert!(pick(bench.agent()).await.contains("nobody is here"));
    let approving = bench
        .agent()
        .approver(async |_| Some(Decision::approve("ann")));
    assert!(pick(approving).await.contains("takes one of"));
    let typing = bench
        .agent()
        .approver(async |it| it.question?.read("1", "ann").ok());
    assert_eq!(pick(typing).await, r#"Some("red") Some("1")"#);
}

#[tokio::test]
async fn another_hook_cannot_ask() {
    let asking = async |_: &Context, run: Run| Ok(_ = run.confirm("Sure?").await?);
    let session = Bench::new([Turn::text("done")]).agent().on(asking).open();
    assert_eq!(session.run("Go.").await.unwrap().text, "done");
    assert!(failures(&session).await[0].error.contains("only a tool"));
}

#[tokio::test]
async fn a_command_is_run_again_once_for_its_own_user() {
    let bench = picking();
    let open = |user| {
        bench
            .agent()
            .with(wizard(&bench.ran))
            .open()
            .user(User::new(user))
    };
    let request = open("ann")
        .command("name", "cat")
        .await
        .unwrap()
        .question
        .unwrap();
    let admin = open("boss");
    assert_eq!(
        admin.command_question().await.unwrap().as_ref(),
        Some(&*request)
    );
    assert!(
        admin
            .answer_command(&request.id, Decision::approve("boss"))
            .await
            .is_err()
    );
    let answering = || admin.answer_command(&request.id, Decision::answer("boss", "Tom"));
    assert_eq!(answering().await.unwrap().text.unwrap(), "named");
    assert!(matches!(answering().await, Err(Error::NoSuchApproval(_))));
    assert_eq!(bench.ran.lines(), ["ann cat Tom"]);
    let again = open("ann").command("name", "cat").await.unwrap();
    assert!(again.question.is_some());
}

#[tokio::test]
async fn a_commands_question_ends_with_a_cancel_or_its_users_next_message() {
    let bench = Bench::new([Turn::text("one"), Turn::text("two")]);
    let session = masking(bench.agent()).with(wizard(&bench.ran)).open();
    session.command("name", "").await.unwrap();
    session.command("name", "").await.unwrap();
    session
        .clone()
        .user(User::new("bob"))
        .run("Hi.")
        .await
        .unwrap();
    assert_eq!(waiting(&session).await, 1);
    session.run("Hi.").await.unwrap();
    assert_eq!(waiting(&session).await, 0);
    session.command("name", "").await.unwrap();
    assert!(session.cancel().await.unwrap());
    assert_eq!(waiting(&session).await, 0);

    let with_secret = session.command("name", "hunter2").await.unwrap_err();
    assert!(with_secret.to_string().contains("cannot wait"));
    assert!(!stored(&session).await.contains("hunter2"));
}

#[tokio::test]
async fn notices_are_masked_plain_text_that_the_model_never_gets() {
    let bench = Bench::writing();
    let telling = ext("clock", |ext| {
        ext.on(async |_: &ToolGate, run: Run| {
            run.notify("hunter2 \x1b[2J").await?;
            run.set_status("one\nline").await?;
            Ok(run.set_status("one\nline").await?)
        });
    });
    let session = masking(bench.agent()).with(telling).open();
    let mut told = events(session.run("Go.")).await;
    told.retain(|event| matches!(event, Event::UserNotice(_) | Event::StatusLine(_)));
    let event =
        |kind, text| json!({ "type": kind, "extension": "clock", "session": "s", "text": text });
    let expected = [
        event("user_notice", r"*** \u{1b}[2J"),
        event("status_line", "one line"),
    ];
    assert_eq!(json!(told), json!(expected));
    assert!(!bench.request(1).concat().contains("line"));
    assert!(!stored(&session).await.contains("hunter2"));
}

#[test]
fn a_typed_line_is_read_as_people_write_it() {
    let read = |kind, choices: &[&str], typed| {
        let question = UserQuestion::new(kind, "?").choices(choices.iter().copied());
        let decision = question.read(typed, "ann").ok()?;
        Some(decision.answer.unwrap_or(decision.approve.to_string()))
    };
    for (typed, meant) in [
        ("Y", "true"),
        ("是。", "true"),
        ("否", "false"),
        ("", "false"),
    ] {
        assert_eq!(read(QuestionKind::Confirm, &[], typed).unwrap(), meant);
    }
    assert_eq!(read(QuestionKind::Confirm, &[], "maybe"), None);
    let choices = ["Red", "1", "蓝"];
    for (typed, meant) in [
        ("red", "Red"),
        ("1", "1"),
        ("３", "蓝"),
        ("\u{3000}蓝", "蓝"),
    ] {
        assert_eq!(read(QuestionKind::Choose, &choices, typed).unwrap(), meant);
    }
    assert_eq!(read(QuestionKind::Choose, &choices, "4"), None);
    assert_eq!(read(QuestionKind::Text, &choices, "no").unwrap(), "no");
}
