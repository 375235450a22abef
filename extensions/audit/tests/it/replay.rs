use serde_json::{Value, json};
use tenon_audit::{Finding, ReplayOptions, Report, Verdict as Was, replay};
use tenon_core::{
    AgentBuilder, BoxError, Decision, Effects, Extension, Output, Run, Scope, Tool, ToolKind,
    ToolProfile, async_trait, journal::Entry, point::*, testing::Turn, tool,
};

use crate::support::*;

async fn again(builder: AgentBuilder, entries: &[Entry]) -> Report {
    replay(
        &builder.build().unwrap(),
        "s1",
        entries,
        ReplayOptions::default(),
    )
    .await
}

fn brief(findings: &[Finding]) -> Vec<(&str, Was, Option<Was>)> {
    let now = |finding: &Finding| finding.now.as_ref().map(|now| now.verdict);
    findings
        .iter()
        .map(|it| (it.point.as_str(), it.was.verdict, now(it)))
        .collect()
}

fn no_rm() -> impl Extension {
    guard("no-rm", "rm", Verdict::deny("keep it"))
}

fn quota(scope: Scope, most: u64) -> impl Extension {
    named("quota", move |ext| {
        ext.on(async move |_: &ToolGate, run: Run| {
            Ok((count(&run, scope).await? > most).then(|| Verdict::deny("too many")))
        });
    })
}

#[tokio::test]
async fn a_report_says_what_was_what_is_now_and_by_whom() {
    let calls = [bash("ls"), bash("rm x"), bash("push"), bash("cat secret")];
    let entries = record(calling(calls).with(no_rm()).with(redactor())).await;
    let tidy = named("tidy", |ext| {
        let args = json!({ "command": "ls -a" });
        ext.on(async move |call: &ToolArgs| {
            Ok((command(&call.args) == "ls").then(|| ToolArgsReply::args(args.clone())))
        });
    });
    let careful = guard("careful", "push", Verdict::ask("it is public"));
    let report = again(today().with(tidy).with(careful).with(redactor()), &entries).await;
    assert!(report.differs());
    let text = report.render(false);
    assert_eq!(text, include_str!("report.txt"), "\n{text}");
    let now =
        json!({ "verdict": "asked", "by": ["careful"], "reason": "it is public", "text": null });
    assert_eq!(json!(report)["differences"][2]["now"], now);
}

#[tokio::test]
async fn a_new_hook_differs_at_each_point() {
    let entries = record(
        calling([Turn::call("deploy", json!({}))]).with(named("approve-flag", |ext| {
            _ = ext.on(async |_: &Approval| Ok(ApprovalReply::approve()))
        })),
    )
    .await;
    let cases = [
        (
            today().on(async |_: &Input| Ok(InputReply::text("stop"))),
            "input",
            Was::Rewrote,
        ),
        (
            today().on(async |_: &Chunk| Ok(ChunkReply::text("x"))),
            "chunk",
            Was::Rewrote,
        ),
        (
            today().on(async |_: &Response| Ok(ResponseReply::text(""))),
            "response",
            Was::Rewrote,
        ),
        (
            today().on(async |_: &ToolArgs| Err::<(), _>("bug".into())),
            "tool_args",
            Was::Failed,
        ),
        (
            today().on(async |_: &ToolGate| Ok(Verdict::abort("no"))),
            "tool_gate",
            Was::Stopped,
        ),
        (
            today().on(async |_: &Approval| Ok(ApprovalReply::deny("no"))),
            "approval",
            Was::Denied,
        ),
        (
            today().on(async |_: &ToolRun| Ok(ToolRunReply::result("x"))),
            "tool_run",
            Was::Answered,
        ),
        (
            today().on(async |_: &ToolOutput| Ok(ToolOutputReply::omit(""))),
            "tool_output",
            Was::Withheld,
        ),
        (
            today()
                .on(async |step: &StepEnd| Ok(step.is_final.then(|| StepEndReply::go_on("more")))),
            "step_end",
            Was::KeptGoing,
        ),
        (
            today().on(async |_: &Deliver| Ok(DeliverReply::text("x"))),
            "deliver",
            Was::Rewrote,
        ),
    ];
    for (builder, point, now) in cases {
        let report = again(builder, &entries).await;
        let was = if point == "tool_gate" {
            Was::Asked
        } else {
            Was::Passed
        };
        assert_eq!(brief(&report.differences), [(point, was, Some(now))]);
    }
}

#[tokio::test]
async fn a_removed_redactor_differs_though_its_input_is_not_kept() {
    let entries = record(calling([bash("cat secret")]).with(redactor()).with(no_rm())).await;
    let report = again(today(), &entries).await;
    assert_eq!(
        brief(&report.differences),
        [("tool_output", Was::Rewrote, Some(Was::Passed))]
    );
    assert_eq!(report.removed_guards, ["no-rm", "redact"]);

    let report = again(today().with(redactor()), &entries).await;
    assert_eq!(
        brief(&report.not_replayable),
        [("tool_output", Was::Rewrote, None)]
    );
    assert!(!report.differs() && report.removed_guards == ["no-rm"]);
}

#[tokio::test]
async fn a_new_redactor_differs_without_the_secret_being_printed() {
    let model = [Turn::call("bash", json!({ "command": "sec" }))];
    let leak = async |_: &ToolRun| Ok(ToolRunReply::result("a secret"));
    let entries = record(calling(model).on(leak)).await;
    let report = again(today().on(leak).with(redactor()), &entries).await;
    let text = report.render(false);
    assert!(
        text.contains("redact rewrote the result: a ***") && !text.contains("secret"),
        "{text}"
    );
}

#[tokio::test]
async fn a_counting_guard_starts_afresh_and_stores_nothing() {
    let calls = [bash("a").and(bash("b")), bash("c")];
    let agent = calling(calls)
        .with(quota(Scope::Session, 3))
        .build()
        .unwrap();
    let session = agent.session("s1");
    session.run("go").await.unwrap();
    let entries = session.entries().await.unwrap();
    for _ in 0..2 {
        let report = replay(&agent, "s1", &entries, ReplayOptions::default()).await;
        assert_eq!((report.same, report.not_replayable.len()), (4, 0));
    }
    assert_eq!(session.entries().await.unwrap(), entries);

    let report = again(today().with(quota(Scope::Session, 4)), &entries).await;
    assert_eq!(
        brief(&report.differences),
        [("tool_gate", Was::Denied, Some(Was::Passed))]
    );
}

#[tokio::test]
async fn a_decision_from_other_sessions_state_is_not_replayable() {
    let turns = [bash("a"), Turn::text("Done."), bash("b")];
    let agent = calling(turns).with(quota(Scope::User, 1)).build().unwrap();
    agent.session("s0").run("go").await.unwrap();
    agent.session("s1").run("go").await.unwrap();
    let entries = agent.session("s1").entries().await.unwrap();
    let report = again(today().with(quota(Scope::User, 1)), &entries).await;
    assert!(!report.differs());
    assert_eq!(
        brief(&report.not_replayable),
        [("tool_gate", Was::Denied, Some(Was::Passed))]
    );
}

#[tokio::test]
async fn a_hook_that_needs_a_callback_is_not_replayable_and_hides_no_other() {
    let checker = || {
        named("checker", |ext| {
            ext.on(async |call: &ToolGate, run: Run| {
                if call.caller.is_none() {
                    run.call_tool("look", json!({})).await?;
                }
                Ok(())
            });
        })
    };
    let entries = record(calling([bash("rm x")]).with(checker())).await;
    let report = again(today().with(checker()), &entries).await;
    assert!(!report.differs());
    let why = report.not_replayable[0].why.as_deref().unwrap();
    assert_eq!(
        why,
        "`checker` could not answer: calling a tool is not done in a replay"
    );
    assert!(
        again(today().with(checker()).with(no_rm()), &entries)
            .await
            .differs()
    );
}

#[tokio::test]
async fn an_extension_that_is_left_out_is_neither_asked_nor_missed() {
    let entries = record(calling([bash("rm x"), bash("ls")]).with(no_rm())).await;
    for builder in [
        today(),
        today().with(guard("no-rm", "ls", Verdict::deny(""))),
    ] {
        let options = ReplayOptions::default()
            .leave_out("no-rm")
            .leave_out("unknown");
        let report = replay(&builder.build().unwrap(), "s1", &entries, options).await;
        assert!(!report.differs() && report.removed_guards.is_empty());
        assert_eq!(
            brief(&report.not_replayable),
            [("tool_gate", Was::Denied, None)]
        );
        assert_eq!(report.left_out, ["no-rm"]);
    }
}

#[tokio::test]
async fn the_answers_of_a_person_or_the_flag_are_no_differences() {
    let careful = || guard("careful", "", Verdict::ask("sure?"));
    for decision in [Decision::approve("alice"), Decision::deny("alice")] {
        let session = calling([bash("a")])
            .with(careful())
            .build()
            .unwrap()
            .session("s1");
        let end = session.run("go").await.unwrap();
        session
            .decide(&end.approvals[0].id, decision)
            .await
            .unwrap();
        session.resume().await.unwrap();
        let report = again(today().with(careful()), &session.entries().await.unwrap()).await;
        assert_eq!(report.render(false), "No decision differs; 2 the same.\n");
    }
    let flag = |reply: ApprovalReply| {
        named("approve-flag", |ext| {
            _ = ext.on(async move |_: &Approval| Ok(reply.clone()))
        })
    };
    let replies = [ApprovalReply::approve(), ApprovalReply::deny("no")];
    for (then, now) in [(0, 1), (1, 0)] {
        let recording = calling([bash("a")])
            .with(careful())
            .with(flag(replies[then].clone()));
        let builder = today().with(careful()).with(flag(replies[now].clone()));
        let report = again(builder, &record(recording).await).await;
        assert!(
            !report.differs() && report.not_replayable.is_empty(),
            "{report:?}"
        );
    }
}

/// Writes `path`, and can say so only if it `knows`.
struct Writer {
    knows: bool,
}

#[async_trait]
impl Tool for Writer {
    fn name(&self) -> &str {
        "write"
    }

    fn description(&self) -> &str {
        "Writes a file."
    }

    fn parameters(&self) -> Value {
        json!({ "type": "object", "required": ["path"] })
    }

    async fn effects(&self, args: &Value, _: &Run) -> Result<Effects, BoxError> {
        let path = args["path"].as_str().filter(|_| self.knows);
        Ok(Effects::default().write(path.ok_or("the file is gone")?))
    }

    async fn execute(&self, _: Value, _: Run) -> Result<Output, BoxError> {
        Ok("written".into())
    }
}

#[tokio::test]
async fn effects_are_worked_out_again_or_the_decision_is_not_replayable() {
    let protect = |path: &'static str| {
        named("protect", move |ext| {
            ext.on(async move |call: &ToolGate| {
                Ok(
                    (call.effects.writes == [path].map(std::path::PathBuf::from))
                        .then(|| Verdict::deny("no")),
                )
            });
        })
    };
    let calls = [json!({ "path": ".env" }), json!({})].map(|args| Turn::call("write", args));
    let entries = record(
        calling(calls)
            .with_tool(Writer { knows: true })
            .with(protect(".env")),
    )
    .await;
    let with = |knows, path| today().with_tool(Writer { knows }).with(protect(path));
    assert_eq!(again(with(true, ".env"), &entries).await.same, 2);
    assert!(again(with(true, "other"), &entries).await.differs());
    for builder in [with(false, ".env"), today().with(protect(".env"))] {
        let report = again(builder, &entries).await;
        assert!(
            !report.differs() && !report.not_replayable.is_empty(),
            "{report:?}"
        );
    }
}

#[tokio::test]
async fn guards_that_go_by_a_tools_profile_judge_as_they_did() {
    let guarded = |builder: AgentBuilder| {
        let make = tool("make", async |_: Args| Ok("built"));
        let make = make.with_profile(ToolProfile::new(ToolKind::RunsCommands));
        let by_kind = named("by-kind", |ext| {
            ext.on(async |call: &ToolGate| {
                let is_command =
                    call.kind == ToolKind::RunsCommands && call.profile.is_for_admins();
                Ok((is_command && command(&call.args) == "all").then(|| Verdict::deny("too much")))
            });
            ext.on(async |output: &ToolOutput| {
                Ok((!output.profile.is_for_admins()).then(|| ToolOutputReply::omit("")))
            });
        });
        builder.with_tool(make).with(by_kind)
    };
    let calls = ["all", "docs"].map(|target| Turn::call("make", json!({ "command": target })));
    let entries = record(guarded(calling(calls))).await;
    let report = again(guarded(today()), &entries).await;
    assert_eq!(brief(&report.differences), []);
    assert_eq!(brief(&report.not_replayable), []);
    assert_eq!(report.same, 3);
}
