//! Files that an editor saved in an unexpected form, or under another name.

use crate::support::*;

#[tokio::test]
async fn settings_that_are_passed_over_for_a_slip_are_named() {
    let machine = Machine::new();
    let guard = r#"[{ "hooks": [{ "command": "exit 2" }] }]"#;
    let twice = format!("{{ \"hooks\": {{ \"PreToolUse\": {guard},\n\"PreToolUse\": [] }} }}");
    machine.write("work/.claude/settings.json", twice);
    machine.write(
        "work/.mcp.json",
        r#"{ "mcpServers": { "a": {} }, "mcpServers": {} }"#,
    );
    machine.write("work/.tenon/config.toml.txt", "");
    let config = machine.setup().trust(true).read().unwrap();
    let warnings = config.warnings().join("\n");
    for expected in [
        "settings.json:2: the key `PreToolUse` is repeated",
        ".mcp.json:1: the key `mcpServers` is repeated",
        "config.toml.txt is not read: name it config.toml",
    ] {
        assert!(warnings.contains(expected), "{warnings}");
    }
    config.build().await.unwrap();
}

#[tokio::test]
async fn a_hooks_answer_in_utf16_is_heard() {
    let machine = Machine::new();
    let answer = "\u{feff}{\"decision\": \"block\", \"reason\": \"不行\"}\r\n";
    machine.write("work/answer", utf16(answer));
    let hooks = json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "command": "cat answer" }] }] } });
    machine.write("work/.claude/settings.json", hooks.to_string());
    let agent = build(&machine.setup().trust(true)).await;
    let (status, text) = machine.reading(&agent).await;
    assert_eq!(status, CallStatus::Denied);
    assert_eq!(text, "Denied by `command-hooks`: 不行");
}
