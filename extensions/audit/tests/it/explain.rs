use serde_json::{Value, json};
use tenon_audit::explain;
use tenon_core::{
    Decision, Message, Run,
    hook::Reply,
    journal::Entry,
    model::{ModelErrorKind, Price},
    point::*,
    testing::{ScriptedModel, Turn},
};

use crate::support::*;

/// A session in which extensions do a bit of everything.
async fn eventful() -> Vec<Entry> {
    let model = ScriptedModel::new([
        Turn::error(ModelErrorKind::Other, "try later"),
        Turn::text("Let me look.")
            .and(bash("ls"))
            .and(bash("rm x"))
            .and(Turn::usage(1000, 20)),
        bash("push").and(Turn::usage(1100, 10)),
        Turn::call("script", json!({ "command": "cat secret" })).and(Turn::usage(1200, 10)),
        bash("crash").and(Turn::usage(1300, 10)),
        Turn::text("All done.").and(Turn::usage(400, 5)),
    ]);
    let mut price = Price::default();
    price.input = Some(3.0);
    price.output = Some(15.0);
    let agent = builder(model.with_info(|info| info.price = Some(price)))
        .with(named("notes", |ext| {
            ext.on(async |_: &Context| Ok(ContextReply::instructions("Be brief.")));
            ext.on(async |_: &ModelFailed| Ok(ModelFailedReply::retry_ms(0u64)));
            ext.on(async |input: &Input| {
                Ok((input.text == "spam").then(|| InputReply::reject("spam")))
            });
        }))
        .with(named("tidy", |ext| {
            ext.on(async |call: &ToolArgs| {
                let args = json!({ "command": "ls -a", "timeout": 5 });
                Ok(match command(&call.args) {
                    "ls" => ToolArgsReply::args(args).last(),
                    _ => ToolArgsReply::default().into(),
                })
            });
            ext.on(async |step: &StepEnd, run: Run| {
                if step.step == 4 {
                    run.rebase(4, vec![Message::user("So far, so good.")])?;
                    run.record("saved", json!({ "summary": "kept a copy", "micros": 7 }))?;
                }
                Ok(())
            });
        }))
        .with(named("flaky", |ext| {
            ext.on(async |call: &ToolArgs| match command(&call.args) {
                "crash" => Err("no such key".into()),
                _ => Ok(()),
            });
        }))
        .with(guard("no-rm", "rm", Verdict::deny("不许删除")))
        .with(guard("careful", "push", Verdict::ask("it is public")))
        .with(redactor());
    let session = agent.build().unwrap().session("s1");
    let end = session.run("Tidy up.").await.unwrap();
    let decision = Decision::approve("alice").because("reviewed");
    session
        .decide(&end.approvals[0].id, decision)
        .await
        .unwrap();
    session.resume().await.unwrap();
    session.run("spam").await.unwrap();
    session.entries().await.unwrap()
}

/// The same entries with every time fixed: entry N is at second N, and all work takes 2 ms.
fn with_fixed_times(entries: &[Entry]) -> Vec<Entry> {
    fn fix(value: &mut Value, at: u64) {
        for (key, value) in value.as_object_mut().into_iter().flatten() {
            match key.as_str() {
                "at" | "time" => *value = at.into(),
                "micros" => *value = 2000.into(),
                "millis" => *value = 2.into(),
                _ => fix(value, at),
            }
        }
    }
    let fixed = entries.iter().map(|entry| {
        let mut value = json!(entry);
        fix(&mut value, entry.position * 1000);
        serde_json::from_value(value).unwrap()
    });
    fixed.collect()
}

#[tokio::test]
async fn a_timeline_tells_what_each_extension_did() {
    let text = explain(&with_fixed_times(&eventful().await)).render(false);
    assert_eq!(text, include_str!("timeline.txt"), "\n{text}");
}

#[tokio::test]
async fn a_timeline_serialises_as_a_tree() {
    let timeline = json!(explain(&eventful().await));
    let step = &timeline["nodes"][0]["children"][1];
    assert_eq!(
        (&step["type"], &step["number"]),
        (&json!("step"), &json!(1))
    );
    let mut nodes = step["children"].as_array().unwrap().iter();
    let call = nodes.find(|node| node["type"] == "call").unwrap();
    let changes = json!([
        { "path": "command", "before": "ls", "after": "ls -a" },
        { "path": "timeout", "before": null, "after": 5 },
    ]);
    assert_eq!(call["children"][1]["changes"], changes);
    assert_eq!(timeline["extensions"][0]["verdicts"], json!({ "asked": 1 }));
}

#[tokio::test]
async fn no_recorded_text_controls_the_terminal_or_begins_a_line() {
    const EVIL: &str = "\x1b[2J\u{202e}\r\nRun 9\u{9b}";
    let calls = [
        bash(EVIL),
        Turn::call(EVIL, json!({ EVIL: 1 })),
        Turn::text(EVIL),
    ];
    let builder = builder(ScriptedModel::new(calls)).with(guard("g", "J", Verdict::deny(EVIL)));
    let session = builder.build().unwrap().session("s1");
    let session = session.user(tenon_core::User::new(EVIL));
    session.run(EVIL).await.unwrap();
    let timeline = explain(&session.entries().await.unwrap());
    let plain = timeline.render(false);
    assert_eq!(tenon_text::printable(&plain), plain);
    assert!(plain.lines().all(|line| !line.trim().starts_with("Run 9")));

    let strip = |text: String, code: &&str| text.replace(&format!("\x1b[{code}m"), "");
    let codes = ["0", "1", "2", "31", "32", "33", "36"];
    assert_ne!(timeline.render(true), plain);
    assert_eq!(codes.iter().fold(timeline.render(true), strip), plain);
}

#[tokio::test]
async fn any_stretch_of_a_journal_can_be_explained() {
    let entries = eventful().await;
    assert_eq!(explain(&[]).render(false), "Nothing has happened yet.\n");
    assert!(explain(&entries[..5]).render(false).contains("not ended"));
    for cut in 0..entries.len() {
        assert!(!explain(&entries[..=cut]).nodes.is_empty());
        assert!(
            explain(&entries[cut..])
                .render(false)
                .contains("turned away")
        );
    }
}

#[tokio::test]
async fn a_reply_that_broke_off_is_not_shown_as_free() {
    let broken = Turn::text("So far").and(Turn::error(ModelErrorKind::Network, "broken"));
    let agent = builder(ScriptedModel::new([broken])).build().unwrap();
    let session = agent.session("s");
    session.run("Go.").await.unwrap_err();
    let timeline = explain(&session.entries().await.unwrap());
    assert_eq!(timeline.spent[0].cost, None);
}

#[tokio::test]
async fn a_change_deep_in_a_long_argument_is_shown() {
    let start = "长".repeat(500);
    let args = json!({ "command": format!("{start} new") });
    let builder = calling([bash(&format!("{start} old"))]);
    let builder = builder.on(async move |_: &ToolArgs| Ok(ToolArgsReply::args(args.clone())));
    let text = explain(&record(builder).await).render(false);
    assert!(
        text.contains("长 old\" → …长") && text.contains("长 new\"\n"),
        "{text}"
    );
}

#[tokio::test]
async fn what_a_guard_did_to_a_sub_agent_is_shown_and_counted() {
    let delegate = async |_: Args, run: tenon_core::Run| {
        let child = tenon_core::Child::like_parent("helper");
        Ok(run.child(&child, "work").await?.await?.text)
    };
    let turns = [
        Turn::call("delegate", json!({})),
        bash("rm x"),
        Turn::text("No."),
    ];
    let builder = calling(turns).with(guard("wall", "rm", Verdict::deny("never")));
    let agent = builder
        .install(move |ext| _ = ext.tool(tenon_core::tool("delegate", delegate)))
        .build()
        .unwrap();
    agent.session("s1").run("go").await.unwrap();
    let read = |id: String| {
        let session = agent.session(id);
        async move { session.entries().await }
    };
    let entries = read("s1".into()).await.unwrap();
    let timeline = tenon_audit::explain_with_children(&entries, read)
        .await
        .unwrap();
    assert_eq!(
        json!(timeline)["extensions"][0]["verdicts"],
        json!({ "denied": 1 })
    );
    assert!(timeline.render(false).contains("wall denied the call"));
}

#[tokio::test]
async fn a_question_that_nobody_answered_in_time_shows_as_expired() {
    let expiry = Some(std::time::Duration::from_millis(1));
    let builder = calling([Turn::call("deploy", json!({}))]);
    let entries = record(builder.limits(|limits| limits.approval_expiry = expiry)).await;
    tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    assert!(explain(&entries).render(false).contains("expired"));
}
