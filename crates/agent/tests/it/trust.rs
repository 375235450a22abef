use crate::support::*;

fn trust(setup: &Setup) {
    for project in setup.projects() {
        project.trust().unwrap();
    }
}

#[tokio::test]
async fn nothing_of_an_untrusted_project_runs_or_can_break_the_start() {
    let machine = Machine::new();
    let server = MockServer::script([Reply::text("ok")]);
    machine.configure(&server, "");
    machine.write("work/.tenon/config.toml", "not toml");
    machine.write(
        "work/.tenon/extensions/p/extension.toml",
        "command = [\"touch\", \"../../../made\"]",
    );
    let hook = json!([{ "hooks": [{ "type": "command", "command": "touch made" }] }]);
    let settings = json!({ "hooks": { "UserPromptSubmit": hook } });
    machine.write("work/.claude/settings.json", settings.to_string());
    let config = machine.setup().read().unwrap();
    assert_eq!(config.warnings(), config.trust_warnings());
    let warning = &config.warnings()[0];
    assert!(warning.contains(".claude/settings.json") && warning.contains("extensions/p"));
    machine.run(&config.build().await.unwrap()).await;
    assert!(!machine.path("work/made").exists());
}

#[tokio::test]
async fn a_command_hooks_script_is_pinned_with_it() {
    let machine = Machine::new();
    let setup = machine.setup();
    let hook = json!({ "type": "command", "command": "sh \"$CLAUDE_PROJECT_DIR\"/check.sh" });
    let mut settings =
        json!({ "hooks": { "PreToolUse": [{ "matcher": "Read", "hooks": [hook] }] } });
    machine.write("work/.claude/settings.json", settings.to_string());
    machine.write("work/check.sh", "echo no reading >&2; exit 2");
    trust(&setup);
    settings["permissions"] = json!({ "allow": ["Bash(ls)"] });
    machine.write("work/.claude/settings.json", settings.to_string());
    let (status, text) = machine.reading(&build(&setup).await).await;
    assert_eq!(status, CallStatus::Denied);
    assert!(text.contains("no reading"), "{text}");
    machine.write("work/check.sh", "exit 0");
    assert_refused(&setup, &["has changed", "check.sh"]).await;
}

#[tokio::test]
async fn deny_lists_add_up_and_apply_in_a_subfolder() {
    let machine = Machine::new();
    machine.write("work/.git/HEAD", "");
    machine.write(
        "home/config.toml",
        "[ext.permissions]\ndeny = [\"read_file(a.txt)\"]",
    );
    machine.write(
        "work/.tenon/config.toml",
        "[ext.permissions]\ndeny = [\"glob\"]\nallow = [\"read_file\"]",
    );
    machine.write("work/sub/.tenon/config.toml", "");
    trust(&machine.setup());
    let agent = build(&machine.setup()).await;
    assert_eq!(machine.reading(&agent).await.0, CallStatus::Denied);

    let agent = build(&machine.setup().in_folder("sub")).await;
    let mut options = machine.options();
    options.folder = Some(machine.path("work/sub"));
    let run = agent.standalone(options);
    let result = run.call_tool("glob", json!({ "pattern": "*" })).await;
    assert_eq!(result.unwrap().status, CallStatus::Denied);
}

#[tokio::test]
async fn a_project_cannot_lift_confinement() {
    let machine = Machine::new();
    machine.write("work/.tenon/config.toml", "[ext.mine]\nunconfined = true");
    let setup = machine.setup().trust(true);
    assert_refused(&setup, &["config.toml:2", "your own config"]).await;
}
