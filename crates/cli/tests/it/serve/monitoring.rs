//! Metrics, and the log as JSON.

use super::rig::*;
use crate::support::*;

#[test]
fn with_json_every_line_of_the_log_is_an_object() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    sandbox.extension(
        "loud.rhai",
        r#"on("input", |message| { print(message.text); });"#,
    );
    sandbox.write(".tenon/config.toml", "");
    let served = Served::start_with(&sandbox, |command| _ = command.env("TENON_TOKEN", "short"));
    let text = "\"}\n{\"level\": \"error\"} 你好";
    served.bearer("short").say("s", text).is(200);
    signal(&served.child, "TERM");
    wait_until("it stops", || !is_alive(&served.child.id().to_string()));
    let parse = |line| serde_json::from_str::<Value>(line).unwrap();
    let log = served.log();
    let lines: Vec<_> = log.lines().map(parse).collect();
    assert!(
        lines
            .iter()
            .all(|line| line["time"].as_str().unwrap().ends_with('Z'))
    );
    let line = |start: &str| {
        let found = lines
            .iter()
            .find(|line| line["message"].as_str().unwrap().starts_with(start));
        found.unwrap_or_else(|| panic!("no {start} in {log}"))
    };
    assert_eq!(line("TENON_TOKEN has under")["level"], "warn");
    assert_eq!(line("\"}")["source"], "loud");
    assert_eq!(
        (&line("run done")["session"], &line("run done")["user"]),
        (&json!("s"), &json!("admin"))
    );
    assert_eq!(line("Stopping")["level"], "info");

    sandbox.configure("nonsense = 1");
    let ran = sandbox
        .tenon(&["serve", "--listen", "0", "--json"])
        .exits(2);
    assert_eq!(parse(&ran.stderr)["level"], "error");
}
