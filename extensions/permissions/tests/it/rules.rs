//! How rules are written and combined, for any tool.

use serde_json::{Value, json};
use tenon_core::point::{ToolGate, Verdict};
use tenon_core::{Agent, BuildError, testing::ScriptedModel};
use tenon_permissions::Permissions;

use crate::support::Project;

#[tokio::test]
async fn deny_beats_ask_beats_allow_whether_from_rust_or_the_config() {
    let project = Project::with(|_, agent| {
        let rules = Permissions::default()
            .allow("bash(make a)")
            .ask("bash(make b*)")
            .deny("bash(make c)");
        let config = json!({ "allow": ["bash(make *)"], "ask": ["bash(make a)", "bash(make c)"], "deny": ["bash(make bb)"] });
        agent.with(rules).config("permissions", config)
    });
    project.lines("runs", &["make d"]).await;
    project.lines("asks", &["make a", "make b"]).await;
    project
        .lines("denied", &["make c", "make bb", "make a; make c"])
        .await;
    let reason = project.bash("make c").await.reason();
    assert!(
        reason.contains("`make c` matches the deny rule `bash(make c)`"),
        "{reason}"
    );
}

#[tokio::test]
async fn a_users_own_tool_passes_unless_a_rule_names_it() {
    for (config, wanted) in [
        (json!({}), "runs"),
        (json!({ "deny": ["bash", "read_file"] }), "runs"),
        (json!({ "ask": ["deploy"] }), "asks"),
        (json!({ "deny": ["dep*"], "allow": ["deploy"] }), "denied"),
        (json!({ "deny": ["deploy(prod*)"] }), "denied"),
        (json!({ "deny": ["deploy(to=prod*)"] }), "denied"),
        (json!({ "deny": ["deploy(path=prod*)"] }), "runs"),
        (json!({ "ask": ["deploy(force=true)"] }), "asks"),
    ] {
        let args = json!({ "to": ["test", "production"], "path": "../outside", "force": true });
        assert_eq!(
            Project::new(config.clone())
                .call("deploy", args)
                .await
                .kind(),
            wanted,
            "{config}"
        );
    }
}

#[tokio::test]
async fn a_rule_matches_the_hosts_that_a_tool_declares() {
    let project = Project::new(json!({ "deny": ["web_fetch(*.corp.invalid)"] }));
    let hosts = ["a.corp.invalid", "A.CORP.invalid:8080", "a.corp.invalid."];
    project.each("web_fetch", "host", "denied", &hosts).await;
    project
        .each("web_fetch", "host", "runs", &["corp.invalid.example"])
        .await;
}

#[tokio::test]
async fn an_allow_rule_answers_for_a_tool_that_requires_approval() {
    for (config, wanted) in [
        (json!({}), "asks"),
        (json!({ "allow": ["mcp__db__query"] }), "runs"),
        (json!({ "allow": ["mcp__db__*"] }), "runs"),
        (json!({ "allow": ["mcp__db__drop", "read_file"] }), "asks"),
        (json!({ "allow": ["mcp__db__query(sql=select *)"] }), "runs"),
        (json!({ "allow": ["mcp__db__query(sql=show *)"] }), "asks"),
        (json!({ "allow": ["mcp__db__query(select *)"] }), "asks"),
        (
            json!({ "allow": ["mcp__*"], "ask": ["mcp__db__query"] }),
            "asks",
        ),
    ] {
        let args = json!({ "sql": "select 1", "db": "main" });
        let outcome = Project::new(config.clone())
            .call("mcp__db__query", args)
            .await;
        assert_eq!(outcome.kind(), wanted, "{config}");
    }
}

#[tokio::test]
async fn an_allow_rule_does_not_answer_another_guards_question() {
    let project = Project::with(|_, agent| {
        let agent = agent.with(Permissions::default().allow("*"));
        agent.on(async |_: &ToolGate| Ok(Verdict::ask("I want to know")))
    });
    for tool in ["mcp__db__query", "deploy"] {
        assert_eq!(project.call(tool, json!({})).await.kind(), "asks");
    }
}

fn build_error(permissions: Permissions, config: Value) -> BuildError {
    let agent = Agent::builder("test")
        .model(ScriptedModel::new([]))
        .with(permissions);
    agent
        .config("permissions", config)
        .build()
        .map(drop)
        .unwrap_err()
}

#[test]
fn a_bad_rule_is_an_error_at_its_place_in_the_list() {
    for (rule, why) in [
        ("", "write a tool's name"),
        ("git clean", "write a tool's name"),
        ("bash（ls）", "write a tool's name"),
        ("bash(ls", "must end with `)`"),
        ("bash()", "empty"),
        ("Bash(ls)", "called `bash`"),
        ("Read(.env)", "called `read_file`"),
        ("bash(ls | wc)", "one command"),
        ("bash(echo 'a)", "not closed"),
        ("read_file(a[)", "unclosed"),
        ("read_file(~bob/x)", "your own home"),
        ("read_file(*/../x)", "cannot follow a wildcard"),
    ] {
        let config = json!({ "deny": ["a", "b", rule] });
        let BuildError::Config(error) = build_error(Permissions::default().deny("c"), config)
        else {
            panic!("{rule}: not a config error");
        };
        assert_eq!(error.key, ["ext", "permissions", "deny", "2"]);
        assert!(
            error.message.contains(why) && error.message.contains(rule),
            "{error}"
        );
    }
}

#[test]
fn a_huge_or_unprintable_pattern_is_a_short_and_printable_error() {
    let huge = format!("read_file({})", "?".repeat(200_000));
    for (rule, why) in [
        (&*huge, "over 4096 bytes"),
        ("read_file([\x1b-\x01])", r"invalid range; '\u{1b}'"),
    ] {
        let error = build_error(Permissions::default().deny(rule), json!({})).to_string();
        assert!(error.contains(why) && error.len() < 300, "{error}");
    }
}

#[test]
fn a_wrong_key_or_a_bad_rule_from_rust_stops_the_build() {
    let error = build_error(Permissions::default(), json!({ "denny": [] })).to_string();
    assert!(error.contains("did you mean `deny`"), "{error}");
    let error = build_error(Permissions::default(), json!({ "deny": "bash" })).to_string();
    assert!(error.contains("ext.permissions.deny"), "{error}");
    let error = build_error(Permissions::default().ask("bash(ls"), json!({})).to_string();
    assert!(error.contains("the ask rule `bash(ls`"), "{error}");
}
