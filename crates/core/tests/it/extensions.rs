//! What an extension may register, is given, and keeps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_core::{
    BoxError, ChannelMessage, CommandReply, Extension, Hook, Host, Installer, Message, Res, Run,
    RunOptions, Scope, Trust, User,
    event::CustomEvent,
    hook::{Flow, HookFailed, Point, Reply},
    model::ModelErrorKind,
    point::{Context, ContextReply, Request, ToolGate, ToolOutput, ToolOutputReply},
    testing::{ScriptedModel, Turn},
    tool,
};

use crate::support::*;

fn agreeing() -> Bench {
    Bench::of(ScriptedModel::from_fn(|_| Turn::text("ok")))
}

#[test]
fn registering_above_the_declared_or_granted_trust_fails_the_build() {
    type Install = fn(&mut Installer);
    let cases: [(&str, Trust, Install); 6] = [
        ("hooking `context`", Trust::Contribute, |e| {
            _ = e.on(async |_: &Context| Ok(()))
        }),
        ("the command `c`", Trust::Contribute, |e| {
            _ = e.command("c", "", async |_: String| Ok(()))
        }),
        ("hooking `tool_gate`", Trust::Intercept, |e| {
            _ = e.on(async |_: &ToolGate| Ok(()))
        }),
        ("hooking `input`", Trust::Intercept, |e| {
            _ = e.on_json("input", Hook::new(), Json(|_| Value::Null))
        }),
        ("the tool `t`", Trust::Intercept, |e| {
            _ = e.tool(tool("t", async |_: Path| Ok("")))
        }),
        ("a model", Trust::Intercept, |e| {
            _ = e.model("m", ScriptedModel::new([]))
        }),
    ];
    for (what, needs, install) in cases {
        for has in [Trust::Observe, Trust::Contribute, Trust::Intercept] {
            let declared = agreeing().agent().with(ext("x", install).trusted(has));
            let granted = agreeing().agent().with(ext("x", install));
            let granted = granted.config("x", json!({ "trust": has }));
            let raised = agreeing().agent().with(ext("x", install).trusted(has));
            let raised = raised.config("x", json!({ "trust": "intercept" }));
            let refusal = format!(
                "extension `x`: {what} takes the trust level `{needs}`, and it has `{has}`"
            );
            for agent in [declared, granted, raised] {
                let error = agent.build().err().map(|error| error.to_string());
                assert_eq!(error, (has < needs).then(|| refusal.clone()));
            }
        }
    }
}

#[tokio::test]
async fn a_contributor_cannot_reach_tools_the_history_or_the_agent_through_its_run() {
    let bench = agreeing();
    let log = bench.ran.clone();
    let hook = async move |_: &Context, run: Run| {
        let tries = [
            run.call_tool("write", json!({ "path": "a" })).await.err(),
            run.rebase(0, Vec::new()).err(),
            run.fork("f").await.err(),
            run.host().agent().err(),
            run.host().store().err(),
        ];
        log.push(
            tries
                .iter()
                .all(|error| matches!(error, Some(tenon_core::Error::Untrusted(_)))),
        );
        Ok(())
    };
    let contributor = ext("x", |ext| _ = ext.on(hook)).trusted(Trust::Contribute);
    bench
        .agent()
        .with(contributor)
        .open()
        .run("go")
        .await
        .unwrap();
    assert_eq!(bench.ran.lines(), ["true"]);
}

#[test]
fn a_wrong_name_fails_the_build_with_the_nearest_right_one() {
    let agent = || agreeing().agent();
    let cases = [
        (
            agent().with(says("x", "tool_gaet", Value::Null)),
            "extension `x`: there is no point `tool_gaet`; did you mean `tool_gate`?",
        ),
        (
            agent().observe(&["run_edn"], |_| Ok(())),
            "extension `app`: there is no event `run_edn`; did you mean `run_end`?",
        ),
        (
            agent().with(asker()).config("askr", json!({})),
            "ext.askr: there is no extension `askr`; did you mean `asker`?",
        ),
        (
            agent()
                .with(asker())
                .config("asker", json!({ "enable": false })),
            "ext.asker.enable: unknown key `enable`; did you mean `enabled`?",
        ),
        (
            agent().with(asker()).with(asker()),
            "extension `asker`: that name is taken: rename the extension",
        ),
    ];
    for (agent, expected) in cases {
        assert_eq!(agent.refusal(), expected);
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Greeter {
    greeting: String,
}

impl Extension for Greeter {
    fn name(&self) -> &str {
        "greeter"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let Self { greeting } = ext.config()?;
        ext.contribute(greeting);
        Ok(())
    }
}

#[test]
fn an_extension_reads_its_own_table_which_can_switch_it_off() {
    let with = |table| {
        agreeing()
            .agent()
            .with(Greeter::default())
            .config("greeter", table)
    };
    let contributed = |table| {
        let agent = with(table).build().unwrap();
        let all = agent.contributions::<String>();
        Vec::from_iter(all.map(|(host, text)| format!("{}: {text}", host.name())))
    };
    assert_eq!(
        contributed(json!({ "greeting": "你好" })),
        ["greeter: 你好"]
    );
    assert_eq!(contributed(json!({ "enabled": false })), NOTHING);
    assert_eq!(
        with(json!({ "greeting": 1 })).refusal(),
        "ext.greeter.greeting: invalid type: integer `1`, expected a string"
    );
}

#[derive(Deserialize)]
struct Group {
    group: u32,
}

#[tokio::test]
async fn arguments_are_injected_by_type_into_hooks_and_tools() {
    let bench = Bench::new([call("whoami", "a"), Turn::text("done")]);
    let hook =
        async |_: &Context, user: User, host: Host, from: ChannelMessage<Group>, n: Res<u8>| {
            Ok(ContextReply::instructions(format!(
                "{} {} {} {}",
                user.id,
                host.name(),
                from.0.group,
                *n
            )))
        };
    let whoami = async |_: Path, other: Option<ChannelMessage<String>>, n: Res<u8>| {
        Ok(format!("{} {}", other.is_some(), *n))
    };
    let mut options = RunOptions::default();
    options.user = User::new("ann");
    options.channel_message = Some(json!({ "group": 42 }));
    let agent = bench.agent().on(hook).with_tool(tool("whoami", whoami));
    agent
        .provide(7_u8)
        .open()
        .options(options)
        .run("go")
        .await
        .unwrap();

    assert_eq!(bench.model.requests()[0].instructions, "ann app 42 7");
    assert_eq!(bench.request(1)[2], "Ran: false 7");
}

#[test]
fn a_service_that_nobody_provides_fails_the_build() {
    let expected = "extension `app`: nobody provides `u8`: give one to `.provide(…)`";
    let hook = async |_: &Context, _: Res<u8>| Ok(());
    assert_eq!(agreeing().agent().on(hook).refusal(), expected);
    let needy = tool("t", async |_: Path, _: Res<u8>| Ok(""));
    assert_eq!(agreeing().agent().with_tool(needy).refusal(), expected);
}

#[tokio::test]
async fn state_is_kept_apart_by_extension_session_user_and_agent() {
    let bench = agreeing();
    let counter = |name| {
        ext(name, |ext| {
            ext.on(async |_: &Context, run: Run| {
                let mut counts = String::new();
                for scope in [Scope::Session, Scope::User, Scope::Agent] {
                    let add = |count: Option<u32>| count.unwrap_or(0) + 1;
                    counts += &run.state(scope).update("runs", add).await?.to_string();
                }
                Ok(ContextReply::notes([counts]))
            });
        })
    };
    for (session, user) in [("a", "ann"), ("a", "ann"), ("b", "ann"), ("c", "bob")] {
        let agent = bench.agent().with(counter("one")).with(counter("two"));
        let session = agent
            .build()
            .unwrap()
            .session(session)
            .user(User::new(user));
        session.run("go").await.unwrap();
    }
    let notes = bench
        .model
        .requests()
        .into_iter()
        .map(|r| r.notes.join(" "));
    assert_eq!(
        Vec::from_iter(notes),
        ["111 111", "222 222", "133 133", "114 114"]
    );
}

#[tokio::test]
async fn scratch_data_belongs_to_one_call() {
    let bench = Bench::new([call("read", "a").and(call("read", "b")), Turn::text("done")]);
    let gate = async |call: &ToolGate, run: Run| {
        run.scratch::<Log>().push(bare(&call.args["path"]));
        Ok(())
    };
    let output = async |_: &ToolOutput, run: Run| {
        Ok(ToolOutputReply::content(
            run.scratch::<Log>().lines().concat(),
        ))
    };
    bench
        .agent()
        .on(gate)
        .on(output)
        .open()
        .run("go")
        .await
        .unwrap();
    assert_eq!(bench.request(1)[2..], ["Ran: a", "Ran: b"]);
}

#[tokio::test]
async fn a_command_holds_the_session_and_its_entries_outlast_the_agent() {
    let bench = agreeing();
    let process = || {
        let notes = ext("notes", |ext| {
            ext.command("note", "Keeps a note.", async |line: String, run: Run| {
                assert_ne!(line, "bad");
                run.record("note", line)?;
                Ok(json!(run.records("note")).to_string())
            });
        });
        bench.agent().with(notes).open()
    };
    process().command("note", "a").await.unwrap();
    let failed = process().command("note", "bad").await.unwrap_err();
    assert_eq!(
        failed.to_string(),
        failures(&process()).await[0].to_string()
    );
    let reply = process().command("note", "b").await.unwrap();
    assert_eq!(reply, CommandReply::from(r#"["a","b"]"#));

    let unknown = process().command("noet", "").await.unwrap_err();
    assert_eq!(
        unknown.to_string(),
        "there is no command `noet`; did you mean `note`?"
    );
}

#[tokio::test]
async fn an_extensions_model_call_passes_request_and_model_failed_but_not_context() {
    let turns = [
        Turn::error(ModelErrorKind::Server, "down"),
        Turn::text("gist").and(Turn::usage(5, 1)),
    ];
    let bench = Bench::new(turns);
    let mut agent = bench.agent().install(|ext| {
        ext.command("sum", "", async |line: String, run: Run| {
            let request = Request::new("summary", vec![Message::user(line)]);
            Ok(run.generate(request).await?.message.text().into_owned())
        });
    });
    for point in ["context", "request", "model_failed"] {
        let log = bench.ran.clone();
        agent = agent.with(script(point, point, move |event| {
            log.push(format!("{point} {}", bare(&event["purpose"])));
            json!((point == "model_failed").then(|| json!({ "retry_ms": 0 })))
        }));
    }
    let session = agent.open();
    assert_eq!(session.command("sum", "text").await.unwrap(), "gist".into());

    let expected = ["request summary", "model_failed summary", "request summary"];
    assert_eq!(bench.ran.lines(), expected);
    let usage = entries(&session, "usage").await.remove(1);
    assert_eq!(
        json!([usage["purpose"], usage["usage"]["input"]]),
        json!(["summary", 5])
    );
    assert_eq!(history(&session).await, NOTHING);
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Naming {
    name: String,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct NamingReply {
    name: Option<String>,
}

impl Reply for NamingReply {}

impl Point for Naming {
    const NAME: &'static str = "naming";
    const ON_FAILURE: &'static str = "name kept";
    type Reply = NamingReply;
    type Outcome = ();

    fn apply(&mut self, reply: NamingReply, _: &str, (): &mut ()) -> Result<Flow, String> {
        self.name = reply.name.unwrap_or_default();
        Ok(Flow::Next)
    }

    fn fail(&mut self, _: &HookFailed, (): &mut ()) -> Flow {
        Flow::Next
    }
}

impl CustomEvent for Naming {
    const NAME: &'static str = "named";
}

#[tokio::test]
async fn an_extensions_own_point_and_event_reach_json_hooks_and_the_stream() {
    let namer = ext("namer", |ext| {
        ext.define::<Naming>().define_event::<Naming>();
        ext.on(async |_: &Context, run: Run| {
            let mut naming = Naming { name: "a".into() };
            run.dispatch(&mut naming).await?;
            Ok(run.emit(&naming)?)
        });
    });
    let session = agreeing()
        .agent()
        .with(says("broken", "naming", json!({ "nmae": "x" })))
        .with(script(
            "early",
            "naming",
            |it| json!({ "name": bare(&it["name"]).repeat(2) }),
        ))
        .with(namer)
        .open();
    let events = events(session.run("go")).await;

    let custom = events.iter().find(|event| event.name() == "named");
    assert_eq!(json!(custom), json!({ "type": "named", "name": "aa" }));
    assert_eq!(failures(&session).await[0].consequence, "name kept");
}

#[tokio::test]
async fn a_rehearsal_asks_the_hooks_and_changes_nothing() {
    let bench = Bench::writing();
    let counter = async |call: &ToolGate, run: Run| {
        assert!(run.is_replay());
        run.state(Scope::Agent).set("seen", &call.name).await?;
        run.call_tool("write", call.args.clone()).await?;
        Ok(())
    };
    let agent = bench.agent().with(asker()).on(counter).build().unwrap();
    let event = json!({ "name": "write", "args": { "path": "a" } });
    let rehearsed = agent
        .rehearsal("s")
        .dispatch("tool_gate", &event)
        .await
        .unwrap();

    let asks = json!([{ "by": "asker", "reason": "it writes", "human_only": false }]);
    assert_eq!(rehearsed.outcome["asks"], asks);
    let records = json!(rehearsed.records);
    assert_eq!(
        records[1]["error"],
        "calling a tool is not done in a replay"
    );
    assert_eq!(bench.ran.lines(), NOTHING);
    assert_eq!(
        agent.store().sessions(&Default::default()).await,
        Ok(vec![])
    );
    let state = agent.standalone(RunOptions::default()).state(Scope::Agent);
    assert_eq!(state.keys().await.unwrap(), NOTHING);
}

#[tokio::test]
async fn a_rehearsal_shows_hooks_the_recorded_history_and_options() {
    let bench = Bench::writing();
    let session = bench.agent().open().user(User::new("ann"));
    session.run("go").await.unwrap();
    let hook = async |_: &Context, run: Run| {
        Ok(ContextReply::notes([format!(
            "{} {}",
            run.user().id,
            run.history().len()
        )]))
    };
    let mut rehearsal = bench.agent().on(hook).build().unwrap().rehearsal("s");
    records(&session)
        .await
        .iter()
        .for_each(|record| rehearsal.apply(record));
    let rehearsed = rehearsal.dispatch("context", &json!({})).await.unwrap();
    assert_eq!(rehearsed.outcome["notes"], json!(["ann 4"]));
}
