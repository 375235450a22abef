//! `tenon ext list`, `new`, `remove`, `enable` and `disable`.

use std::{fs, os::unix::fs::symlink, path::Path};

use crate::{
    ext_test::{GUARD, as_windows_saves},
    support::*,
};

pub fn listed(sandbox: &Sandbox, name: &str) -> Value {
    let all = sandbox.tenon(&["ext", "list", "--json"]).json();
    let mut all = all.as_array().unwrap().iter();
    all.find(|row| row["name"] == name)
        .cloned()
        .unwrap_or_default()
}

fn config(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.home.join("config.toml")).unwrap()
}

#[track_caller]
fn denies_a_force_push(sandbox: &Sandbox) {
    let call = json!({ "command": "git push -f \"中\u{2028}😀\"\n\\" }).to_string();
    let ran = sandbox.tenon(&["tool", "call", "bash", &call, "--approve", "none"]);
    assert!(ran.stdout.contains("no force pushes"), "{ran:?}");
}

#[test]
fn the_list_has_each_chain_in_its_real_order_and_what_is_not_loaded() {
    let sandbox = Sandbox::new([]);
    sandbox.extension(
        "a.rhai",
        r#"on("deliver", #{ always: true, priority: 1 }, || ());"#,
    );
    sandbox.extension(
        "b.rhai",
        r#"on("deliver", || ()); command("hi", "Greets.\x1b[2J", || "");"#,
    );
    sandbox.extension(
        "c.rhai",
        r#"on("deliver", #{ priority: 2 }, || ()); tool("t", "T.", #{}, || 1);"#,
    );
    sandbox.extension("off.rhai", "(");
    sandbox.write(".tenon/extensions/theirs.rhai", "(");
    sandbox.configure("[ext.off]\nenabled = false");
    let text = sandbox.tenon(&["ext", "list"]).exits(0).stdout;
    assert!(text.contains("c (2) → b (10) → a (1, always)"), "{text}");
    assert!(text.contains("/hi") && !text.contains('\x1b'), "{text}");
    let c = listed(&sandbox, "c");
    assert_eq!(
        (&c["trust"], &c["owner"]),
        (&json!("intercept"), &json!("user"))
    );
    assert_eq!(
        (&c["tools"], &c["hooks"][0]["position"]),
        (&json!(["t"]), &json!(1))
    );
    assert_eq!(listed(&sandbox, "off")["status"], "disabled");
    assert_eq!(listed(&sandbox, "theirs")["status"], "untrusted");
    assert_eq!(listed(&sandbox, "redact")["enabled"], true);
    sandbox.configure("");
    sandbox.tenon(&["ext", "list"]).exits(2).says("off.rhai:1");
    assert_eq!(listed(&sandbox, "off")["status"], "broken");
}

fn runs_as_it_is(language: &str) -> Sandbox {
    let sandbox = Sandbox::new([]);
    let mut new = sandbox.command(&["ext", "new", "守卫", "--lang", language]);
    // The toolchain itself, since a proxy would look for it in the sandbox's home.
    let mut path = vec![Path::new(env!("CARGO")).parent().unwrap().to_owned()];
    path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
    let made = ran(new.env("PATH", std::env::join_paths(path).unwrap())).exits(0);
    assert!(
        made.stdout.contains("tenon ext test 守卫") && !made.stderr.contains("warning"),
        "{made:?}"
    );
    let tested = sandbox.tenon(&["ext", "test", "守卫"]).exits(0);
    assert!(tested.stdout.ends_with("4 passed, 0 failed\n"));
    denies_a_force_push(&sandbox);
    sandbox
}

#[test]
fn the_list_has_bundled_extensions_that_are_off() {
    let sandbox = Sandbox::new([]);
    for name in ["memory", "rag", "wiki", "onebot"] {
        let row = listed(&sandbox, name);
        assert_eq!(row["status"], "disabled", "{name}");
        assert_eq!(row["enabled"], false, "{name}");
    }
    sandbox.tenon(&["ext", "enable", "memory"]).exits(0);
    assert_eq!(listed(&sandbox, "memory")["status"], "enabled");
}

#[test]
fn an_extension_can_be_enabled_only_if_the_build_has_its_feature() {
    // A build of the whole workspace has Temporal, and one of this crate alone does not.
    let missing = tenon_agent::temporal::bundled::description().missing_feature;
    let sandbox = Sandbox::new([]);
    assert_eq!(
        listed(&sandbox, "temporal")["missing_feature"],
        json!(missing)
    );
    let enabling = sandbox.tenon(&["ext", "enable", "temporal"]);
    if missing.is_some() {
        enabling.refuses(&["--features temporal"]);
        assert_eq!(listed(&sandbox, "temporal")["status"], "unavailable");
    } else {
        enabling.exits(0);
        assert_eq!(listed(&sandbox, "temporal")["status"], "enabled");
    }
}

#[test]
fn the_rhai_template_runs_as_it_is() {
    runs_as_it_is("rhai");
}

#[test]
#[ignore = "needs Python"]
fn the_python_template_runs_as_it_is() {
    runs_as_it_is("python");
}

#[test]
#[ignore = "needs Node"]
fn the_node_template_runs_as_it_is() {
    runs_as_it_is("node");
    runs_as_it_is("typescript");
}

#[test]
fn the_rust_template_is_built_and_keeps_no_build_folder() {
    let sandbox = runs_as_it_is("rust");
    let folder = sandbox.home.join("extensions/守卫");
    assert!(!folder.join("target").exists());
    fs::remove_dir_all(folder.join("bin")).unwrap();
    sandbox
        .tenon(&["ext", "check"])
        .exits(2)
        .says("cargo extension");
}

#[test]
fn a_template_that_cannot_run_here_is_disabled_and_stops_no_start() {
    let sandbox = Sandbox::new([]);
    for language in ["rust", "python", "node"] {
        let mut new = sandbox.command(&["ext", "new", language, "--lang", language]);
        let made = ran(new.env("PATH", &sandbox.work))
            .exits(0)
            .says("disabled");
        assert!(
            made.stdout
                .contains(&format!("tenon ext enable {language}"))
        );
    }
    sandbox.tenon(&["tool", "list"]).exits(0);
    sandbox
        .tenon(&["ext", "enable", "rust"])
        .exits(0)
        .says("not built");
}

#[test]
fn new_overwrites_nothing_and_takes_no_name_that_would_not_load() {
    let sandbox = Sandbox::new([]);
    sandbox.extension("mine.test.toml", "# mine");
    sandbox.write(".tenon/extensions/theirs.rhai", "");
    for name in [
        "mine",
        "theirs",
        "redact",
        "app",
        "approve-flag",
        "../up",
        ".hid",
        "a b",
        "",
    ] {
        sandbox
            .tenon(&["ext", "new", name])
            .refuses(&["cannot be the name"]);
    }
    assert_eq!(
        fs::read_dir(sandbox.home.join("extensions"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn our_own_change_keeps_a_projects_trust_and_never_gives_it() {
    let sandbox = Sandbox::new([]);
    sandbox.write("sub/file", "");
    let mut new = sandbox.command(&["ext", "new", "one", "--project"]);
    ran(new.current_dir(sandbox.work.join("sub")))
        .exits(0)
        .says("tenon trust");
    assert_eq!(listed(&sandbox, "one")["status"], "untrusted");
    sandbox.tenon(&["trust"]).exits(0);
    for change in [
        &["new", "two", "--project"][..],
        &["disable", "two"],
        &["remove", "two"],
    ] {
        let ran = sandbox.tenon(&[&["ext"], change].concat()).exits(0);
        assert_eq!(ran.stderr, "");
        denies_a_force_push(&sandbox);
    }
    assert!(!config(&sandbox).contains("two"));
    sandbox.write(".tenon/config.toml", "instructions = 'new'");
    sandbox
        .tenon(&["ext", "disable", "one"])
        .exits(0)
        .says("tenon trust");
    sandbox.tenon(&["tool", "list"]).refuses(&["has changed"]);
    assert_eq!(listed(&sandbox, "one")["status"], "changed");
}

#[test]
fn a_link_in_a_project_that_is_not_trusted_is_not_written_through() {
    let sandbox = Sandbox::new([]);
    sandbox.write(".tenon/extensions/theirs.rhai", "");
    let before = config(&sandbox);
    symlink(
        sandbox.home.join("config.toml"),
        sandbox.work.join(".tenon/config.toml"),
    )
    .unwrap();
    sandbox
        .tenon(&["ext", "disable", "theirs"])
        .refuses(&["link out of"]);
    assert_eq!(config(&sandbox), before);
}

#[test]
fn switching_off_and_on_leaves_the_file_as_it_was() {
    let sandbox = Sandbox::new([]);
    sandbox.extension("broken.rhai", "(");
    let link = sandbox.home.join("config.toml");
    let real = sandbox.work.join("dotfile");
    fs::remove_file(&link).unwrap();
    symlink(&real, &link).unwrap();
    for text in [
        "# 我的\n[ext.stall] # why\n# note\ntrust = 'intercept' # more\n\n[limits]\nmax_steps = 9\n# end\n",
        "# only a comment\n",
        "ext.stall.trust = 'intercept'\n",
    ] {
        for bytes in as_windows_saves(text).into_iter().chain([text.into()]) {
            fs::write(&real, &bytes).unwrap();
            sandbox.tenon(&["ext", "disable", "broken"]).exits(0);
            sandbox.tenon(&["ext", "disable", "stall"]).exits(0);
            assert_eq!(listed(&sandbox, "stall")["enabled"], false);
            sandbox.tenon(&["ext", "enable", "stall"]).exits(0);
            sandbox
                .tenon(&["ext", "enable", "broken"])
                .exits(0)
                .says("broken.rhai:1");
            assert_eq!(fs::read(&real).unwrap(), bytes, "{text}");
            assert!(link.is_symlink());
        }
    }
    fs::write(&real, "ext = { stall = { enabled = true } } # kept\n").unwrap();
    sandbox.tenon(&["ext", "disable", "broken"]).exits(0);
    sandbox.tenon(&["ext", "disable", "stall"]).exits(0);
    assert_eq!(listed(&sandbox, "stall")["enabled"], false);
    sandbox
        .tenon(&["ext", "disable", "stal"])
        .refuses(&["did you mean `stall`"]);
    fs::write(&real, "\n[oops").unwrap();
    sandbox
        .tenon(&["ext", "disable", "stall"])
        .refuses(&["config.toml:2"]);
}

#[test]
fn a_project_that_overrules_the_switch_is_named() {
    let sandbox = Sandbox::new([]);
    sandbox.write(".tenon/config.toml", "[ext.stall]\nenabled = false\n");
    sandbox.tenon(&["trust"]).exits(0);
    let ran = sandbox
        .tenon(&["ext", "enable", "stall", "--json"])
        .exits(0);
    assert_eq!(ran.says("--project").json()["enabled"], false);
    sandbox.tenon(&["ext", "disable", "stall"]).exits(0);
    sandbox
        .tenon(&["ext", "enable", "stall", "--project"])
        .exits(0);
    assert_eq!(listed(&sandbox, "stall")["enabled"], true);
}

#[test]
fn removal_takes_its_tables_too_and_keeps_a_copy_of_everything() {
    let sandbox = Sandbox::new([]);
    sandbox.extension("guard.rhai", "( broken");
    sandbox.extension("guard.test.toml", "# cases");
    sandbox
        .configure("# top_p = 1\n[ext.guard]\nmost = 7\n[ext.guard.more]\n[ext.stall] # stays\n");
    sandbox.write(
        ".tenon/config.toml",
        "instructions = 'x'\next.guard.most = 8\n",
    );
    sandbox.tenon(&["trust"]).exits(0);
    let removed = sandbox
        .tenon(&["ext", "remove", "guard", "--json"])
        .exits(0)
        .json();
    assert_eq!(sandbox.tenon(&["tool", "list"]).exits(0).stderr, "");
    assert!(config(&sandbox).ends_with("\n# top_p = 1\n[ext.stall] # stays\n"));
    assert_eq!(
        fs::read_dir(sandbox.home.join("extensions"))
            .unwrap()
            .count(),
        0
    );
    let kept = |name| fs::read_to_string(Path::new(removed["kept"].as_str().unwrap()).join(name));
    assert_eq!(kept("guard.rhai").unwrap(), "( broken");
    assert_eq!(kept("guard.test.toml").unwrap(), "# cases");
    assert!(kept("config-1.toml").unwrap().contains("most = 7"));
}

#[test]
fn removal_leaves_what_a_link_leads_to_and_a_namesakes_settings() {
    let sandbox = Sandbox::new([]);
    sandbox.write("source/extension.toml", "oops");
    sandbox.extension("stall.rhai", GUARD);
    sandbox.configure("[ext.stall]\nenabled = false\n");
    symlink(
        sandbox.work.join("source"),
        sandbox.home.join("extensions/linked"),
    )
    .unwrap();
    symlink("nowhere", sandbox.home.join("extensions/gone.rhai")).unwrap();
    for name in ["linked", "gone", "stall"] {
        sandbox.tenon(&["ext", "remove", name]).exits(0);
    }
    assert_eq!(sandbox.read("source/extension.toml"), "oops");
    assert_eq!(listed(&sandbox, "stall")["status"], "disabled");
    sandbox
        .tenon(&["ext", "remove", "stall"])
        .refuses(&["tenon ext disable stall"]);
}

#[test]
fn an_extension_that_needs_a_table_is_switched_without_one() {
    let sandbox = Sandbox::new([]);
    for name in ["rag", "wiki", "memory"] {
        for (switch, status) in [
            ("enable", "enabled"),
            ("disable", "disabled"),
            ("enable", "enabled"),
        ] {
            sandbox.tenon(&["ext", switch, name]).exits(0);
            assert_eq!(listed(&sandbox, name)["status"], status, "{name}");
        }
    }
    sandbox
        .tenon(&["ext", "enable", "onebot"])
        .refuses(&["access_token_env"]);
    sandbox.configure("[ext.memory]");
    let again = sandbox.tenon(&["ext", "enable", "memory", "--json"]);
    assert_eq!(again.json()["changed"], false);
}
