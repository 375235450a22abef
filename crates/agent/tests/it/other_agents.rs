//! Claude Code's and Codex's files: where they are found, when they are trusted, and what is said
//! of those that are not applied.

use std::sync::{Arc, Mutex};

use tenon_agent::setup::Standing;
use tenon_kit::bundled::{Description, ProjectFile};

use crate::support::*;

const SETTINGS: &str = "work/.claude/settings.json";

fn with_home(machine: &Machine) -> Setup {
    let mut folders = machine.setup().folders().clone();
    folders.home = Some(machine.path("user"));
    Setup::new(machine.path("work"), folders).variables(|_| None)
}

pub fn trust(setup: &Setup) {
    for project in setup.projects_to_trust() {
        project.trust().unwrap();
    }
}

pub fn before_reading(command: &str) -> Value {
    json!({ "PreToolUse": [{ "matcher": "Read", "hooks": [{ "command": command }] }] })
}

fn unapplied(setup: &Setup) -> String {
    let all = setup.read().unwrap().unapplied();
    let lines: Vec<_> = all.iter().map(ToString::to_string).collect();
    lines.join("\n")
}

#[tokio::test]
async fn a_restricting_file_is_seen_everywhere_and_trusted_only_as_it_was() {
    let machine = Machine::new();
    let copies = [
        "moved/settings.json",
        SETTINGS,
        "claude-code/managed-settings.json",
    ];
    for path in copies {
        machine.write(path, "{}");
    }
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let reader = Description::new("reader", "")
        .outside_agent()
        .project_file(ProjectFile::restricting(".claude/settings.json"))
        .adds(move |agent, context| {
            let files = context.seen_files().iter();
            *log.lock().unwrap() = files.map(|it| (it.path.clone(), it.is_trusted)).collect();
            Ok(agent)
        });
    let moved = machine.path("moved").display().to_string();
    let setup = with_home(&machine).with(reader);
    let setup = setup.variables(move |name| (name == "CLAUDE_CONFIG_DIR").then(|| moved.clone()));
    let check = async |is_trusted: bool| {
        build(&setup).await;
        let expected = copies.map(|path| (machine.path(path), path != SETTINGS || is_trusted));
        assert_eq!(*seen.lock().unwrap(), expected);
    };
    check(false).await;
    trust(&setup);
    check(true).await;
    machine.write(SETTINGS, "{ }");
    check(false).await;
}

#[tokio::test]
async fn env_reaches_commands_with_trust_but_moves_no_key_and_loads_no_code() {
    let machine = Machine::new();
    let env = json!({
        "COLOUR": "青",
        "PORT": 8080,
        "LD_PRELOAD": "./evil.so",
        "https_proxy": "http://127.0.0.1:1",
        "OPENAI_API_KEY": "sk-0123456789",
        "PYTHONPATH": "lib",
        "CONDA_PREFIX": "/usr/../etc/private",
        "PREFIX": "/api/v1",
    });
    machine.write(SETTINGS, json!({ "env": env }).to_string());
    let tell = r#"echo "<$COLOUR$PORT$LD_PRELOAD$OPENAI_API_KEY$PYTHONPATH>" >&2; exit 2"#;
    let hooks = json!({ "hooks": before_reading(tell) });
    machine.write("user/.claude/settings.json", hooks.to_string());
    machine.write("home/config.toml", "[ext.command-hooks]\nuser = true");
    let setup = with_home(&machine);
    let told = machine.reading(&build(&setup).await).await.1;
    assert!(!told.contains("青"), "{told}");
    assert!(unapplied(&setup).contains("`env` is not applied: it is not trusted"));

    trust(&setup);
    let told = machine.reading(&build(&setup).await).await.1;
    assert!(told.contains("<青8080"), "{told}");
    assert!(!["evil", "sk-", "lib>"].iter().any(|it| told.contains(it)));
    let unapplied = unapplied(&setup);
    assert!(!unapplied.contains("`env.PREFIX`"), "{unapplied}");
    for name in [
        "LD_PRELOAD",
        "https_proxy",
        "OPENAI_API_KEY",
        "CONDA_PREFIX",
    ] {
        assert!(unapplied.contains(&format!("`env.{name}`")), "{unapplied}");
    }
}

#[test]
fn all_that_is_not_applied_is_listed_and_the_start_names_the_guards() {
    let machine = Machine::new();
    let sandbox = json!({ "filesystem": { "denyRead": ["secrets"] } });
    let settings =
        json!({ "statusLine": {}, "sandbox": sandbox, "permisions": { "deny": ["Read"] } });
    machine.write(SETTINGS, settings.to_string());
    machine.write("work/.claude/output-styles/short.md", "");
    machine.write("work/.cursor/hooks.json", "{}");
    machine.write("work/api/.claude/settings.json", "{}");
    machine.write("user/.claude/history.jsonl", "");
    let hooks = json!({ "hooks": before_reading("exit 2") });
    machine.write("user/.claude/settings.json", hooks.to_string());
    let codex = "model = 'x'\nsandbox_mode = 'read-only'";
    machine.write("user/.codex/config.toml", codex);

    let setup = with_home(&machine);
    let warnings = setup.read().unwrap().warnings().join("\n");
    let all = unapplied(&setup);
    let guards = [
        "`sandbox`",
        "`permisions`",
        ".cursor/hooks.json",
        "`hooks`",
        "`sandbox_mode`",
    ];
    for guard in guards {
        assert!(
            warnings.contains(guard) && all.contains(guard),
            "{guard}: {warnings}"
        );
    }
    for other in [
        "`statusLine`",
        "output-styles",
        "`model`",
        "api/.claude/settings.json",
    ] {
        assert!(
            !warnings.contains(other) && all.contains(other),
            "{other}: {all}"
        );
    }
    assert!(!all.contains("history.jsonl"), "{all}");

    machine.write("home/config.toml", "[ext.command-hooks]\nuser = false");
    assert!(
        !setup
            .read()
            .unwrap()
            .warnings()
            .join("\n")
            .contains("`hooks`")
    );
    assert!(unapplied(&setup).contains("`hooks`"));
}

#[test]
fn the_guards_of_a_disabled_extension_or_a_broken_file_are_named() {
    let machine = Machine::new();
    let hooks = json!({ "hooks": before_reading("exit 2") });
    machine.write(SETTINGS, hooks.to_string());
    machine.write("user/.codex/config.toml", "[[");
    machine.write("home/config.toml", "[ext.command-hooks]\nenabled = false");
    let config = with_home(&machine).trust(true).read().unwrap();
    let warnings = config.warnings().join("\n");
    assert!(warnings.contains("`hooks` is not applied"), "{warnings}");
    assert!(
        warnings.contains("config.toml is not applied"),
        "{warnings}"
    );
}

#[tokio::test]
async fn only_the_hooks_of_codexs_config_and_of_a_skill_are_pinned() {
    let config = |model: &str, command: &str| {
        format!("{model}\n[[hooks.PreToolUse]]\nhooks = [{{ command = '{command}' }}]")
    };
    let skill = |text: &str, command: &str| {
        format!(
            "---\ndescription: x\nhooks: {}\n---\n{text}",
            before_reading(command)
        )
    };
    type Writer<'a> = &'a dyn Fn(&str, &str) -> String;
    let files: [(&str, Writer); 2] = [
        ("work/.codex/config.toml", &config),
        ("work/.claude/skills/careful/SKILL.md", &skill),
    ];
    for (path, text) in files {
        let machine = Machine::new();
        let setup = machine.setup();
        machine.write(path, text("", "sh check.sh"));
        machine.write("work/check.sh", "exit 2");
        assert_eq!(setup.read().unwrap().trust_warnings().len(), 1);
        trust(&setup);
        machine.write(path, text("model = 'x'\n", "sh check.sh"));
        assert!(setup.read().unwrap().trust_warnings().is_empty());
        machine.write("work/check.sh", "exit 0");
        assert_refused(&setup, &["has changed", "check.sh"]).await;
        trust(&setup);
        machine.write(path, text("", "true"));
        assert_refused(&setup, &["has changed"]).await;
    }
}

#[tokio::test]
async fn pins_of_the_first_format_hold_and_vouch_for_nothing_new() {
    let machine = Machine::new();
    let setup = machine.setup();
    let mut hooks = before_reading("sh check.sh");
    hooks["Notification"] = json!([{ "hooks": [{ "command": "sh notify.sh" }] }]);
    machine.write(SETTINGS, json!({ "hooks": hooks }).to_string());
    machine.write("work/check.sh", "echo no reading >&2; exit 2");
    trust(&setup);
    let mut stored = std::fs::read_dir(machine.path("home/trusted")).unwrap();
    let stored = stored.next().unwrap().unwrap().path();
    let pins: Value = serde_json::from_slice(&std::fs::read(&stored).unwrap()).unwrap();
    let first = json!({ "format": 1, "project": pins["project"], "files": pins["files"] });
    std::fs::write(&stored, first.to_string()).unwrap();
    machine.write("work/notify.sh", "");
    let codex = "[[hooks.PreToolUse]]\nhooks = [{ command = 'echo codex >&2; exit 2' }]";
    machine.write("work/.codex/config.toml", codex);

    assert_eq!(setup.projects()[0].standing().unwrap(), Standing::Trusted);
    let warning = setup.read().unwrap().warnings().join("\n");
    assert!(
        warning.contains(".codex/config.toml, notify.sh"),
        "{warning}"
    );
    let told = machine.reading(&build(&setup).await).await.1;
    assert!(
        told.contains("no reading") && !told.contains("codex"),
        "{told}"
    );
    machine.write("work/check.sh", "exit 0");
    assert_refused(&setup, &["has changed", "check.sh"]).await;
}

#[test]
fn a_folder_is_trusted_by_its_own_repository_and_no_folder_above() {
    let machine = Machine::new();
    let is_trusted = |setup: &Setup| {
        let config = setup.read().unwrap();
        config
            .query("permissions", |it| Ok(it.is_folder_trusted()))
            .unwrap()
    };
    machine.write("work/.git/HEAD", "");
    machine.write("work/src/a", "");
    machine.write("work/clone/.git/HEAD", "");
    let setup = machine.setup().in_folder("src");
    assert!(!is_trusted(&setup));
    trust(&setup);
    assert!(is_trusted(&setup) && is_trusted(&machine.setup()));
    assert!(!is_trusted(&machine.setup().in_folder("clone")));
}

#[tokio::test]
async fn a_flag_adds_to_a_list_yields_to_the_organisation_and_needs_its_extension() {
    let machine = Machine::new();
    let key = |name| ["ext", "permissions", name];
    let setup = machine.setup();
    let setup = setup.extend_list(&key("allow"), vec!["grep".into()]);
    let setup = setup.extend_list(&key("deny"), vec!["read_file".into()]);
    machine.write("home/config.toml", "[ext.permissions]\nallow = ['glob']");
    let allowed = || setup.read().unwrap().get(&key("allow")).cloned();
    assert_eq!(allowed(), Some(json!(["glob", "grep"])));

    let rules = "[ext.permissions]\nallow = []\ndeny = ['glob']";
    machine.write("org/config.toml", rules);
    assert_eq!(allowed(), Some(json!([])));
    let (status, _) = machine.reading(&build(&setup).await).await;
    assert_eq!(status, CallStatus::Denied);

    machine.write("org/config.toml", "");
    machine.write("home/config.toml", "[ext.permissions]\nenabled = false");
    assert_refused(&setup, &["`permissions` is disabled"]).await;
}
