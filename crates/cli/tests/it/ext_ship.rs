//! Repositories of several extensions, plugins, and `tenon ext update`.

use std::fs;

use crate::{
    ext_add::{commit, process, url},
    ext_manage::listed,
    ext_test::GUARD,
    support::*,
};

#[test]
fn a_repository_of_several_is_installed_whole_or_in_part() {
    let sandbox = Sandbox::new([]);
    sandbox.write("repo.git/extensions/one.rhai", GUARD);
    sandbox.write("repo.git/extensions/two.rhai", GUARD);
    sandbox.write("repo.git/setup.py", "raise SystemExit(1)");
    process(&sandbox, "repo.git/audit");
    commit(&sandbox);
    let url = url(&sandbox);
    let add = |more: &[&str]| sandbox.tenon(&[&["ext", "add", &url], more].concat());
    add(&[]).exits(2).says("`one`").says("SOME_TOKEN");
    add(&["--only", "three"]).refuses(&["audit, one, two"]);
    add(&["--name", "x", "--yes"]).refuses(&["--only"]);
    add(&["--only", "two", "--name", "second", "--yes"]).exits(0);
    assert_eq!(listed(&sandbox, "one"), Value::Null);
    let all = add(&["--yes", "--json"]).exits(0).json();
    assert_eq!(all.as_array().unwrap().len(), 3);

    sandbox.write("repo.git/extensions/two.rhai", format!("{GUARD}\n// New."));
    commit(&sandbox);
    let updated = sandbox.tenon(&["ext", "update", "--yes"]).exits(0);
    assert!(
        updated.stdout.contains("`one` is up to date"),
        "{updated:?}"
    );
    let second = fs::read_to_string(sandbox.home.join("extensions/second.rhai"));
    assert!(second.unwrap().ends_with("// New."));
}

#[test]
fn an_update_shows_permissions_first_and_keeps_the_old_version_unless_the_new_one_loads() {
    let sandbox = Sandbox::new([]);
    process(&sandbox, "repo.git");
    commit(&sandbox);
    sandbox
        .tenon(&["ext", "add", &url(&sandbox), "--yes"])
        .exits(0);
    let installed =
        |name: &str| fs::read_to_string(sandbox.home.join("extensions/repo").join(name));
    let old = installed("extension.toml").unwrap();

    sandbox.write("repo.git/extension.toml", old.replace("SOME_", "OTHER_"));
    sandbox.write("repo.git/notes", "\u{1b}[2J");
    commit(&sandbox);
    let shown = sandbox.tenon(&["ext", "update", "repo"]).exits(2).stderr;
    let places = [
        "CHANGED",
        "SOME_TOKEN",
        "OTHER_TOKEN",
        "Commit:",
        "New: repo/notes",
    ];
    assert!(
        places.map(|it| shown.find(it).unwrap()).is_sorted(),
        "{shown}"
    );
    assert!(!shown.contains('\u{1b}'));
    assert_eq!(installed("extension.toml").unwrap(), old);

    let report = sandbox.tenon(&["ext", "update", "repo", "--yes", "--json"]);
    let kept = report.exits(0).json()[0]["kept"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(installed("extension.toml").unwrap().contains("OTHER_TOKEN"));
    assert_eq!(
        fs::read_to_string(kept + "/repo/extension.toml").unwrap(),
        old
    );

    sandbox.write("repo.git/main.sh", "exit 1");
    commit(&sandbox);
    sandbox.tenon(&["ext", "update", "repo", "--yes"]).exits(2);
    assert_ne!(installed("main.sh").unwrap(), "exit 1");
}

#[test]
fn one_that_was_switched_off_can_be_deleted_but_a_missing_guard_stops_the_start() {
    let sandbox = Sandbox::new([Reply::text("Hello.")]);
    sandbox.configure("[ext.board]\nenabled = false\nsize = 1\n[ext.permisions]\nenabled = false");
    sandbox.extension("board.packages/python.lock", "");
    let ran = sandbox.tenon(&["run", "Hi."]).exits(0);
    assert!(!ran.stderr.contains("board"), "{ran:?}");
    ran.says("did you mean `permissions`");

    sandbox.configure("[ext.guard]\nsize = 1");
    sandbox
        .tenon(&["run", "Hi."])
        .refuses(&["no extension `guard`"]);
    sandbox.tenon(&["ext", "remove", "guard"]).exits(0);
    sandbox.tenon(&["ext", "check"]).exits(0);
}

/// A marketplace with one plugin, which has a part of each kind.
fn marketplace(sandbox: &Sandbox) {
    let write = |name: &str, text: &str| sandbox.write(&format!("repo.git/{name}"), text);
    let plugins = json!({ "plugins": [{ "name": "ops", "source": "./all/ops" }] });
    write(".claude-plugin/marketplace.json", &plugins.to_string());
    let server = json!({ "command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/server.sh"] });
    let manifest = json!({ "name": "ops", "mcpServers": { "db": server }, "lspServers": {} });
    write("all/ops/.claude-plugin/plugin.json", &manifest.to_string());
    write("all/ops/server.sh", r#": > "$CLAUDE_PLUGIN_DATA/started""#);
    let hook = json!({ "type": "command", "command": "sh \"${CLAUDE_PLUGIN_ROOT}/no.sh\"" });
    let hooks = json!({ "hooks": { "PreToolUse": [{ "matcher": "Bash", "hooks": [hook] }] } });
    write("all/ops/hooks/hooks.json", &hooks.to_string());
    write("all/ops/no.sh", "echo 'No shell today.' >&2; exit 2");
    write(
        "all/ops/skills/deploy/SKILL.md",
        "---\nname: deploy\ndescription: Deploys.\n---\nShip it.",
    );
    write(
        "all/ops/commands/check.md",
        "Check $ARGUMENTS in ${CLAUDE_PLUGIN_ROOT}.",
    );
    write(
        "all/ops/agents/critic.md",
        "---\nname: critic\ndescription: Finds faults.\n---\nLook.",
    );
    commit(sandbox);
}

#[test]
fn a_plugin_brings_its_skills_commands_agents_hooks_and_servers() {
    for (flags, folder) in [
        (&[][..], "extensions/ops"),
        (&["--project"], ".tenon/extensions/ops"),
    ] {
        let load = Reply::call("load_skill", json!({ "name": "ops:deploy" }));
        let done = || Reply::text("Done.");
        let sandbox = Sandbox::new([load, bash("touch ran"), done(), bash("touch ran"), done()]);
        marketplace(&sandbox);
        let add = [&["ext", "add", "repo.git", "--yes"], flags].concat();
        let shown = sandbox.tenon(&add).exits(0);
        shown
            .says("PreToolUse: sh")
            .says("server `db`")
            .says("lspServers");

        sandbox.tenon(&["run", "--trust", "/check disks"]).exits(0);
        let sent = sandbox.server.requests().pop().unwrap().body.to_string();
        for part in [
            "Check disks in /",
            folder,
            "Ship it.",
            "Finds faults.",
            "No shell today.",
        ] {
            assert!(sent.contains(part), "no {part} in {sent}");
        }
        assert!(!sandbox.work.join("ran").exists());
        let servers = sandbox.tenon(&["mcp", "list", "--trust"]);
        assert!(servers.stdout.contains("plugin_ops_db"), "{servers:?}");
        if flags.is_empty() {
            assert!(sandbox.home.join("extension-data/ops/started").exists());
        }

        sandbox
            .tenon(&["ext", "disable", "ops", "--trust"])
            .exits(0);
        sandbox
            .tenon(&["run", "--trust", "--approve", "all", "Go."])
            .exits(0);
        assert!(sandbox.work.join("ran").exists());
    }
}

#[test]
fn a_plugins_files_are_read_unasked_and_never_written_so() {
    let sandbox = Sandbox::new([]);
    marketplace(&sandbox);
    sandbox.tenon(&["ext", "add", "repo.git", "--yes"]).exits(0);
    let path = sandbox.home.join("extensions/ops/no.sh");
    let call = |tool: &str, args: Value| sandbox.tenon(&["tool", "call", tool, &args.to_string()]);
    let read = call("read_file", json!({ "path": path })).exits(0);
    assert!(read.stdout.contains("No shell today."), "{read:?}");
    call("write_file", json!({ "path": path, "content": "" })).exits(1);
    let config = sandbox.home.join("config.toml");
    call("read_file", json!({ "path": config })).exits(1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_plugins_agent_runs_its_scripts_in_the_sandbox() {
    let sandbox = Sandbox::new([
        Reply::call("critic", json!({ "task": "Look." })),
        bash("sh ../home/extensions/ops/look.sh"),
        Reply::text("Looked."),
        Reply::text("Done."),
    ]);
    sandbox.extension("ops/.claude-plugin/plugin.json", r#"{"name": "ops"}"#);
    sandbox.extension("ops/look.sh", "echo all well > report");
    sandbox.extension(
        "ops/agents/critic.md",
        "---\nname: critic\ndescription: Finds faults.\n---\nRun look.sh.",
    );
    sandbox.tenon(&["run", "Go."]).exits(0);
    assert_eq!(sandbox.read("report"), "all well\n");
}

#[test]
fn a_plugin_whose_hooks_cannot_be_read_stops_the_start_and_can_be_removed() {
    let sandbox = Sandbox::new([]);
    marketplace(&sandbox);
    sandbox.tenon(&["ext", "add", "repo.git", "--yes"]).exits(0);
    for (file, text) in [
        ("hooks/hooks.json", "{"),
        (
            ".claude-plugin/plugin.json",
            r#"{"name": "ops", "hooks": "../gone.json"}"#,
        ),
    ] {
        sandbox.extension(&format!("ops/{file}"), text);
        sandbox.tenon(&["run", "Hi."]).refuses(&[file]);
    }
    sandbox.tenon(&["ext", "remove", "ops"]).exits(0);
    sandbox.tenon(&["ext", "check"]).exits(0);
}
