//! What a tool says about itself, and that each guard is told it, by whatever way the tool is reached.

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_core::{
    AgentBuilder, Audience, BoxError, Child, FnTool, Offer, Run, RunOptions, Tool, ToolKind,
    ToolProfile, ToolSource, async_trait,
    point::{Request, ToolGate, ToolOutput},
    testing::Turn,
    tool,
};

use crate::support::*;

fn shell(bench: &Bench) -> FnTool {
    let profile = ToolProfile::new(ToolKind::RunsCommands).title("Shell");
    bench.tool("shell").with_profile(profile)
}

/// Logs the kind that `request`, `tool_gate` and `tool_output` hooks see of each tool for admins.
fn watched(agent: AgentBuilder, log: &Log) -> AgentBuilder {
    let note = |point: &'static str| {
        let log = log.clone();
        move |name: &str, profile: &ToolProfile| {
            if profile.is_for_admins() {
                log.push(format!("{point} {name} {:?}", profile.kind));
            }
        }
    };
    let [request, gate, output] = ["request", "gate", "output"].map(note);
    agent
        .on(async move |event: &Request| {
            event
                .tools
                .iter()
                .for_each(|tool| request(&tool.name, &tool.profile));
            Ok(())
        })
        .on(async move |event: &ToolGate| {
            assert_eq!(event.kind, event.profile.kind);
            gate(&event.name, &event.profile);
            Ok(())
        })
        .on(async move |event: &ToolOutput| {
            output(&event.name, &event.profile);
            Ok(())
        })
}

struct Fixed(Arc<dyn Tool>);

#[async_trait]
impl ToolSource for Fixed {
    async fn tools(&self, _: &Run) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        Ok(vec![self.0.clone()])
    }
}

#[test]
fn a_summary_is_one_printable_line_of_the_arguments_that_it_names() {
    let summary = |template: &str, args: Value| {
        ToolProfile::default()
            .summary(template)
            .summarize(&args)
            .unwrap()
    };
    assert_eq!(
        summary("{path}:{line}", json!({ "path": "a", "line": 3 })),
        "a:3"
    );
    assert_eq!(
        summary("ls {path}{flags}", json!({ "path": "{flags}" })),
        "ls {flags}"
    );
    assert_eq!(summary("open {path", json!({ "path": "a" })), "open {path");
    assert_eq!(summary("run{path}", json!("no object")), "run");
    let line = summary(
        "{text}",
        json!({ "text": format!("a\n\x1b[2J{}", "b".repeat(1000)) }),
    );
    assert!(
        !line.contains(char::is_control) && line.chars().count() <= 401,
        "{line}"
    );
    assert_eq!(ToolProfile::default().summarize(&json!({})), None);
}

#[test]
fn files_and_commands_are_for_admins_unless_an_audience_says_otherwise() {
    use ToolKind::*;
    let kinds = [ReadsFiles, WritesFiles, RunsCommands, ReachesOutside, Other];
    let implied = kinds.map(|kind| ToolProfile::new(kind).is_for_admins());
    assert_eq!(implied, [true, true, true, false, false]);
    for kind in kinds {
        assert!(
            ToolProfile::new(kind)
                .audience(Audience::Admins)
                .is_for_admins()
        );
        assert!(
            !ToolProfile::new(kind)
                .audience(Audience::Everyone)
                .is_for_admins()
        );
    }
}

#[tokio::test]
async fn an_alias_has_the_profile_of_its_tool() {
    let bench = Bench::new([call("sh", "a"), Turn::text("done")]);
    let log = Log::default();
    let agent = bench.agent().with_tool(shell(&bench));
    let agent = agent.offer_only([Offer::tool("shell").named("sh")]);
    let agent = watched(agent, &log).build().unwrap();
    agent.session("s").run("go").await.unwrap();
    let expected = [
        "request sh RunsCommands",
        "gate shell RunsCommands",
        "output shell RunsCommands",
    ];
    assert_eq!(log.lines()[..3], expected);
    let run = agent.standalone(RunOptions::default());
    assert_eq!(run.real_tool_name("sh"), "shell");
    assert_eq!(
        agent.tool_profile("shell").unwrap().title.as_deref(),
        Some("Shell")
    );
}

#[tokio::test]
async fn a_parents_guards_see_the_profile_of_a_sub_agents_own_tool() {
    let inner = Bench::new([call("shell", "a"), Turn::text("inner")]);
    let child = Child::of(inner.agent().with_tool(shell(&inner)).build().unwrap());
    let delegate = tool("delegate", async move |_: Path, run: Run| {
        Ok(run.child(&child, "work").await?.await?.text)
    });
    let outer = Bench::new([call("delegate", "a"), Turn::text("outer")]);
    let log = Log::default();
    let session = watched(outer.agent().with_tool(delegate), &log).open();
    session.run("go").await.unwrap();
    let expected =
        ["request", "gate", "output", "request"].map(|point| format!("{point} shell RunsCommands"));
    assert_eq!(log.lines(), expected);
}

#[tokio::test]
async fn a_tool_that_overrides_another_keeps_its_kind_unless_it_says_its_own() {
    let bench = Bench::new([]);
    let silent = || bench.tool("shell").overrides();
    let open = || silent().with_profile(ToolProfile::new(ToolKind::ReachesOutside));
    let original = || bench.agent().with_tool(shell(&bench));
    for (agent, kind) in [
        (original().with_tool(silent()), ToolKind::RunsCommands),
        (
            bench.agent().with_tool(silent()).with_tool(shell(&bench)),
            ToolKind::RunsCommands,
        ),
        (
            original().with_tool_source(Fixed(Arc::new(silent()))),
            ToolKind::RunsCommands,
        ),
        (original().with_tool(open()), ToolKind::ReachesOutside),
        (
            original().with_tool_source(Fixed(Arc::new(open()))),
            ToolKind::ReachesOutside,
        ),
    ] {
        let agent = agent.build().unwrap();
        let tools = agent
            .standalone(RunOptions::default())
            .tools()
            .await
            .unwrap();
        assert_eq!(tools.last().unwrap().profile.kind, kind);
        assert_eq!(agent.tool_profile("shell").unwrap().kind, kind);
    }
}

#[tokio::test]
async fn an_event_given_in_json_gets_its_tools_profile_and_a_kind_that_it_gives_counts() {
    let bench = Bench::new([]);
    let log = Log::default();
    let agent = bench
        .agent()
        .with_tool_source(Fixed(Arc::new(shell(&bench))));
    let agent = agent.offer_only([Offer::tool("shell").named("sh")]);
    let rehearsal = watched(agent, &log).build().unwrap().rehearsal("s");
    let offered = json!({ "name": "sh", "description": "", "parameters": {} });
    for (point, event) in [
        ("request", json!({ "tools": [offered] })),
        ("tool_gate", json!({ "name": "shell", "args": {} })),
        ("tool_output", json!({ "name": "shell", "content": "" })),
        (
            "tool_gate",
            json!({ "name": "shell", "args": {}, "kind": "other" }),
        ),
        ("tool_gate", json!({ "name": "absent", "args": {} })),
        (
            "tool_gate",
            json!({ "name": "absent", "args": {}, "kind": "writes_files" }),
        ),
    ] {
        assert_eq!(rehearsal.dispatch(point, &event).await.unwrap().records, []);
    }
    let expected = [
        "request sh RunsCommands",
        "gate shell RunsCommands",
        "output shell RunsCommands",
        "gate absent WritesFiles",
    ];
    assert_eq!(log.lines(), expected);
}
