use serde_json::json;
use tenon_command_hooks::{CommandHooks, HookFile};
use tenon_core::testing::ScriptedModel;

use crate::support::*;

fn parse(text: &str) -> Result<HookFile, String> {
    HookFile::parse("settings.json", text.as_bytes()).map_err(|error| error.to_string())
}

#[test]
fn an_error_names_the_file_and_the_line() {
    let group = |group: &str| format!("{{\"hooks\": {{\n\"PreToolUse\": [\n{group}\n]}}}}");
    let cases = [
        (
            "{\n\"hooks\": {,}\n}".to_owned(),
            "2: this is not valid JSON",
        ),
        ("[]".into(), "1: the file: invalid type"),
        (
            "{\"hooks\": {\n\"Stop\": \"x\"}}".into(),
            "2: Stop: invalid type",
        ),
        (group(r#"{"command": "x"}"#), "3: `hooks` is missing"),
        (
            group("{\"hooks\": [],\n\"matcher\": \"(\"\n}"),
            "4: the matcher \"(\" is not",
        ),
        (
            group("{\"hooks\": [\n\n{\"type\": \"command\"}]}"),
            "5: this hook has no `command`",
        ),
        (
            group("{\"hooks\": [{\"command\": \"x\",\n\"timeout\": \"5\"}]}"),
            "4: `timeout`: invalid",
        ),
        (
            group(r#"{"hooks": [{"command": "x", "timeout": 0}]}"#),
            "3: `timeout` must be more",
        ),
        (
            group(r#"{"hooks": [{"command": "x", "if": "Bash(git"}]}"#),
            "3: `if` takes one rule",
        ),
    ];
    for (text, start) in cases {
        let error = parse(&text).unwrap_err();
        assert!(
            error.starts_with(&format!("settings.json:{start}")),
            "{error}"
        );
    }
}

#[test]
fn what_is_not_run_is_named_in_a_warning() {
    let file = parse(
        r#"{ "Stop": [], "hooks": {
            "FileChanged": [{ "hooks": [{ "type": "command", "command": "x" }] }],
            "Stop": [{ "macher": "", "hooks": [
                { "type": "prompt", "prompt": "Is it done?" },
                { "command": "x", "shell": "powershell" },
                { "command": "x", "if": "Bash" }
        ] }] } }"#,
    )
    .unwrap();
    let expected = [
        "1: `Stop` is not run: put it inside",
        "2: the hooks of `FileChanged` are not run",
        "3: the key `macher` is ignored; did you mean `matcher`?",
        "4: this hook is not run: its type is `prompt`",
        "5: this hook is not run: its shell",
        "6: this hook is not run: `if`",
    ];
    assert!(file.is_empty());
    assert_eq!(file.warnings().len(), expected.len());
    for (warning, start) in file.warnings().iter().zip(expected) {
        assert!(
            warning.starts_with(&format!("settings.json:{start}")),
            "{warning}"
        );
    }
}

#[test]
fn a_file_may_have_no_hooks_or_switch_them_off() {
    for text in ["", "{}", r#"{"permissions": {"allow": []}, "hooks": null}"#] {
        let file = parse(text).unwrap();
        assert!(file.is_empty() && file.warnings().is_empty());
    }
    let off = json!({ "disableAllHooks": true, "hooks": on("Stop", "", &["x"]) });
    let file = parse(&off.to_string()).unwrap();
    assert!(file.is_empty() && file.warnings().len() == 1);
}

#[test]
fn a_file_may_have_a_bom_crlf_or_utf16() {
    let text = format!(
        "\u{feff}{:#}",
        json!({ "hooks": on("Stop", "", &["echo 好"]) })
    );
    let text = text.replace('\n', "\r\n");
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &wide] {
        assert!(!HookFile::parse("settings.json", bytes).unwrap().is_empty());
    }
}

#[test]
fn scripts_are_the_projects_programs_that_commands_name() {
    let project = Project::new();
    for name in [
        "h/a.sh",
        "h/b c.py",
        "h/plain",
        "pkg/check.py",
        "log.txt",
        "made.sh",
    ] {
        project.write(name, "text");
    }
    project.write("h/tool", "#!/bin/sh\n");
    let cases: [(&str, &[&str]); 11] = [
        ("# Let's check.\nh/a.sh", &["h/a.sh"]),
        (r#""$CLAUDE_PROJECT_DIR"/h/a.sh --fast"#, &["h/a.sh"]),
        (r#"uv run "${CLAUDE_PROJECT_DIR}/h/b c.py""#, &["h/b c.py"]),
        (
            r#"python3 -u "$(git rev-parse --show-toplevel)/h/plain""#,
            &["h/plain"],
        ),
        (
            "cd h && X=1 ./plain; timeout 5 ./tool",
            &["h/plain", "h/tool"],
        ),
        ("bash -c 'source h/a.sh | cat'", &["h/a.sh"]),
        ("python -m pkg.check", &["pkg/check.py"]),
        ("h/a.sh 2>&1 >> made.sh | tee -a log.txt", &["h/a.sh"]),
        (
            &format!("'{}/h/../h/a.sh'", project.path.display()),
            &["h/a.sh"],
        ),
        ("/bin/sh ../h/a.sh", &[]),
        ("./missing.sh", &[]),
    ];
    for (command, expected) in cases {
        let file = project.file(".claude/settings.json", on("Stop", "", &[command]));
        let expected: Vec<_> = expected.iter().map(|it| project.path.join(it)).collect();
        assert_eq!(file.scripts(&project.path), expected, "{command}");
    }
}

#[test]
fn a_guards_task_file_is_pinned_with_the_scripts_of_its_task() {
    let project = Project::new();
    for (name, text) in [
        (
            "Makefile",
            "X := 1\n.PHONY: last\nall: ; sh first.sh\nguard: all guard\n\t@sh judge.sh\n\nlast:\n\tsh other.sh\n",
        ),
        (
            "package.json",
            r#"{"scripts": {"guard": "sh judge.sh", "preguard": "sh first.sh", "all": "sh other.sh"}}"#,
        ),
        ("first.sh", ""),
        ("judge.sh", ""),
        ("other.sh", ""),
    ] {
        std::fs::write(project.path.join(name), text).unwrap();
    }
    let cases: [(&str, &str, &[&str]); 4] = [
        (
            "PreToolUse",
            "make -s guard",
            &["Makefile", "first.sh", "judge.sh"],
        ),
        ("PreToolUse", "make -s", &["Makefile", "first.sh"]),
        (
            "PreToolUse",
            "npm run -s guard || exit 2",
            &["first.sh", "judge.sh", "package.json"],
        ),
        ("Stop", "make -s guard", &[]),
    ];
    for (event, command, expected) in cases {
        let file = project.file(".claude/settings.json", on(event, "", &[command]));
        let expected: Vec<_> = expected.iter().map(|it| project.path.join(it)).collect();
        assert_eq!(file.scripts(&project.path), expected, "{command}");
    }
}

#[test]
fn only_the_points_that_the_files_need_are_hooked() {
    let project = Project::new();
    let hooked = |hooks: CommandHooks| {
        let agent = project
            .builder(hooks, &ScriptedModel::new([]))
            .build()
            .unwrap();
        let points = agent.points().into_iter().filter(|it| !it.hooks.is_empty());
        Vec::from_iter(points.map(|point| point.name))
    };
    assert!(hooked(CommandHooks::new([])).is_empty());
    assert!(hooked(project.claude(on("SessionEnd", "", &["x"]))).is_empty());
    assert_eq!(hooked(project.claude(on("Stop", "", &["x"]))), ["step_end"]);
    assert_eq!(
        hooked(project.claude(on("PostToolUse", "", &["x"]))),
        ["tool_output"]
    );
}
