use serde_json::{Value, json};
use tenon_command_hooks::{CommandHooks, HookFile};
use tenon_core::CallStatus;

use crate::support::*;

fn codex(project: &Project, hooks: Value) -> CommandHooks {
    CommandHooks::new([project.file(".codex/hooks.json", hooks)])
}

fn patch(body: &str) -> String {
    format!("*** Begin Patch\n{body}*** End Patch\n")
}

fn edit(new: &str) -> Value {
    json!({ "path": "src/a.rs", "old_text": "a\nb", "new_text": new })
}

#[tokio::test]
async fn a_change_to_a_file_is_shown_as_a_patch() {
    let write = json!({ "path": "./.env", "content": "A=1\n" });
    let cases = [
        (
            "^apply_patch$",
            "write_file",
            write,
            "*** Add File: .env\n+A=1\n",
        ),
        (
            "Write",
            "edit_file",
            edit("c"),
            "*** Update File: src/a.rs\n@@\n-a\n-b\n+c\n",
        ),
        (
            "Edit",
            "edit_file",
            json!({ "path": "f", "edits": [edit("c"), edit("d")] }),
            "*** Update File: f\n@@\n-a\n-b\n+c\n@@\n-a\n-b\n+d\n",
        ),
    ];
    for (matcher, tool, args, body) in cases {
        let project = Project::new();
        let hooks = codex(&project, on("PreToolUse", matcher, &[LOG]));
        project.call(hooks, tool, args).await;
        assert_eq!(project.seen_at("/tool_name"), ["apply_patch"]);
        assert_eq!(project.seen_at("/tool_input/command"), [patch(body)]);
    }
}

#[tokio::test]
async fn an_updated_patch_becomes_the_tools_arguments_or_denies() {
    let cases = [
        (
            "*** Update File: src/a.rs\n@@\n a\n-b\n+d\n",
            vec![edit("a\nd")],
        ),
        ("*** Delete File: src/a.rs\n", vec![]),
    ];
    for (body, ran) in cases {
        let project = Project::new();
        let reply = specific(json!({ "updatedInput": { "command": patch(body) } }));
        let reply = reply.replace("echo", "printf %s");
        let hooks = codex(&project, on("PreToolUse", "Edit", &[&reply]));
        project.call(hooks, "edit_file", edit("c")).await;
        assert_eq!(project.ran(), ran);
    }
}

#[tokio::test]
async fn feedback_replaces_even_a_failed_commands_result() {
    let project = Project::new();
    let command = format!("{LOG}; echo 'Look again.' >&2; exit 2");
    let hooks = codex(&project, on("PostToolUse", "Bash", &[&command]));
    let result = project.call(hooks, "bash", bash("false")).await;
    assert_eq!(project.seen_at("/tool_response"), ["exit code 1"]);
    assert_eq!(
        (result.status, &*result.content.text()),
        (CallStatus::Ran, "Look again.")
    );
}

#[tokio::test]
async fn a_command_that_both_programs_name_runs_once() {
    let project = Project::new();
    let names = [".claude/settings.json", ".codex/hooks.json"];
    let files = names.map(|name| project.file(name, on("PreToolUse", "Bash", &[LOG])));
    project
        .call(CommandHooks::new(files), "bash", bash("ls"))
        .await;
    assert_eq!(project.seen().len(), 1);
}

#[tokio::test]
async fn hooks_in_config_toml_run_however_it_is_saved() {
    let text = "model = 'x'\n[hooks.state.'a:b']\ntrusted_hash = 'c'\n\n[[hooks.PreToolUse]]\nmatcher = '^Bash$'\n\
        [[hooks.PreToolUse.hooks]]\ntype = 'command'\ntimeout = 30\ncommand = 'echo 不行 >&2; exit 2'\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), windows.as_bytes(), &wide] {
        let project = Project::new();
        let path = project.path.join(".codex/config.toml");
        let file = HookFile::parse(path, bytes).unwrap();
        assert_eq!(file.warnings(), [""; 0]);
        let hooks = CommandHooks::new([file]);
        let result = project.call(hooks, "bash", bash("ls")).await;
        assert!(result.content.text().ends_with("不行"), "{result:?}");
    }
}

#[test]
fn an_error_in_config_toml_names_its_line() {
    let start = "model = 'x'\n\n[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ncommand = 'x'\n";
    for (end, expected) in [
        ("timeout = '5'", "config.toml:6: `timeout`: invalid type"),
        ("timeout =", "config.toml:6: this is not valid TOML"),
    ] {
        let text = format!("{start}{end}");
        let error = HookFile::parse("config.toml", text.as_bytes());
        let error = error.unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}
