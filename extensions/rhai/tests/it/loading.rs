use serde_json::json;
use tenon_core::{BuildError, Trust};
use tenon_rhai::Script;

use crate::support::*;

#[test]
fn a_script_is_named_after_its_file() {
    let agent = agent("");
    let info = &agent.extensions()[0];
    assert_eq!(info.name, "demo");
    assert_eq!(info.source.as_deref(), Some("dir/demo.rhai"));
    assert_eq!(info.trust, Trust::Intercept);
}

#[tokio::test]
async fn files_load_with_a_bom_crlf_or_utf16() {
    let text = "\u{feff}command(\"x\", \"\", || `你\r\n好`);\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("问候.rhai");
    let mut scripts = vec![Script::from_text(&path, text).unwrap()];
    for bytes in [text.as_bytes(), &utf16] {
        std::fs::write(&path, bytes).unwrap();
        scripts.push(Script::load(&path).unwrap());
    }
    for script in scripts {
        let agent = bare().with(script).build().unwrap();
        assert_eq!(say(&agent, "s", "x").await, "你\n好");
    }
}

#[test]
fn a_missing_file_is_named() {
    let error = Script::load("no/such.rhai").unwrap_err();
    assert_has(&error.to_string(), "no/such.rhai: cannot read");
}

#[test]
fn load_errors_give_the_file_line_and_column() {
    let cases = [
        ("let = 3;", "2:5: "),
        (
            "  nope();",
            "2:3: there is no function `nope` without arguments",
        ),
        (
            r#"regex_match("a");"#,
            "no function `regex_match` that takes (string)",
        ),
        (
            r#"tool("a", 1, || 1);"#,
            "`tool` cannot take (string, integer, function): write `tool(name, ",
        ),
        (
            r#"let args = #{}; args.command.contains("a");"#,
            "`contains` cannot take ((), string): a value is absent",
        ),
        (
            "let args = #{}; args.a.b;",
            "cannot read `.b`: a value is absent",
        ),
        (
            "let args = #{}; args.a[0];",
            "cannot index: a value is absent",
        ),
        (
            "let args = #{}; if args.a {}",
            "expected bool: a value is absent",
        ),
        ("throw \"no\";", "2:1: no"),
        (r#"on("input", |e| missing);"#, "2:17: Variable not found"),
        (
            r#"on("tool_gaet", |e| ());"#,
            "2:1: there is no point or event `tool_gaet`; did you mean `tool_gate`?",
        ),
        (r#"on("run_ned", |e| ());"#, "did you mean `run_end`?"),
        (
            r#"on("input", #{ prority: 1 }, |e| ());"#,
            "2:1: the options of `on`: unknown key `prority`; did you mean `priority`?",
        ),
        (
            r#"on("input", #{ timeout: "soon" }, |e| ());"#,
            "timeout: expected seconds",
        ),
        (
            r#"on("input", #{ timeout: -1 }, |e| ());"#,
            "timeout: expected seconds",
        ),
        (
            r#"on("input", #{ always: 1 }, |e| ());"#,
            "always: invalid type",
        ),
        (
            r#"on("text", #{ priority: 1 }, |e| ());"#,
            "2:1: `text` is an event",
        ),
        (r#"on("input", |a, b| ());"#, "takes one argument"),
        (
            r#"fn check(e) {} on("input", Fn("chekc"));"#,
            "did you mean `check`?",
        ),
        (
            r#"tool("t", "", #{}, #{ readonly: true }, |a| ());"#,
            "did you mean `read_only`?",
        ),
        (
            r#"tool("t", "", #{}, #{ effects: true }, |a| ());"#,
            "unknown key `effects`",
        ),
        (
            r#"config_keys(#{ secret: ["token"] });"#,
            "2:1: `config_keys`: unknown key `secret`; did you mean `secrets`?",
        ),
        (
            r#"config_keys(#{ secrets: ["tokn"] }); config(#{ token: "" });"#,
            "names `tokn`, which `config` does not have; did you mean `token`?",
        ),
        (
            r#"config_keys(#{ paths: ["a..b"] });"#,
            "paths.0: expected a key",
        ),
        (
            r#"let key = "token"; config_keys(#{ secrets: [key] });"#,
            "with its lists written out",
        ),
        (
            r#"if true { config_keys(#{ secrets: ["token"] }); }"#,
            "as a statement at the top level",
        ),
        (
            r#"config_keys(#{}); config_keys(#{ secrets: ["token"] });"#,
            "call `config_keys` once",
        ),
        (
            r#"tool("bash", "", #{ type: "object" }, |a| ());"#,
            "demo.rhai:2:1: ",
        ),
        (
            r#"command("a b", "", |a| ());"#,
            "2:1: \"a b\" is not a command name",
        ),
        (r#"state_get("k");"#, "2:1: stored state cannot be used"),
        (
            r#"import "other" as other;"#,
            "2:1: scripts have no `import`",
        ),
        (r#"eval("1");"#, "scripts have no `eval`"),
        ("let x = null;", "write `()`"),
        ("sleep(1);", "2:1: scripts cannot `sleep`"),
        ("sleep(0.5);", "2:1: scripts cannot `sleep`"),
    ];
    for (code, expected) in cases {
        let error = load_error(&format!("// first line\n{code}"));
        assert_has(&error, "dir/demo.rhai:2:");
        assert_has(&error, expected);
    }
}

#[test]
fn absurd_nesting_is_an_error() {
    let text = "[".repeat(100_000) + &"]".repeat(100_000);
    assert_has(&load_error(&text), "demo.rhai:1:");
}

#[test]
fn a_top_level_that_never_ends_fails_the_build() {
    let script = script("loop {}").limits(|limits| limits.operations = 50_000);
    let error = bare().with(script).build().unwrap_err();
    assert_has(&error.to_string(), "over the limit of 50000 operations");
}

#[test]
fn lowered_trust_refuses_hooks_and_tools_at_their_line() {
    let build = |code: &str| {
        let builder = builder(&format!("on(\"run_end\", || ());\n{code}"));
        builder
            .config("demo", json!({ "trust": "observe" }))
            .build()
    };
    assert!(build("").is_ok());
    for code in [
        r#"on("tool_gate", || ());"#,
        r#"tool("t", "", #{ type: "object" }, || ());"#,
    ] {
        let error = build(code).unwrap_err().to_string();
        assert_has(&error, "demo.rhai:2:1: ");
        assert_has(&error, "takes the trust level `intercept`");
    }
}

const CONFIGURED: &str = r#"
    const SETTINGS = config(#{ word: "a", retry: #{ times: 1, wait: 2 }, any: () });
    command("x", "", || to_json([SETTINGS.word, config().retry, SETTINGS.any]));
"#;

#[tokio::test]
async fn settings_overlay_their_defaults() {
    let table = json!({ "retry": { "times": 5 }, "any": [1], "enabled": true });
    let agent = builder(CONFIGURED).config("demo", table).build().unwrap();
    assert_eq!(
        say(&agent, "s", "x").await,
        r#"["a",{"times":5,"wait":2},[1]]"#
    );
}

#[tokio::test]
async fn without_defaults_the_table_comes_as_it_is() {
    let builder = builder(r#"command("x", "", || config().word);"#);
    let agent = builder
        .config("demo", json!({ "word": "b" }))
        .build()
        .unwrap();
    assert_eq!(say(&agent, "s", "x").await, "b");
}

#[test]
fn a_wrong_setting_is_a_config_error_with_its_key() {
    let cases = [
        (
            CONFIGURED,
            json!({ "wrod": "b" }),
            "ext.demo.wrod: unknown key `wrod`; did you mean `word`?",
        ),
        (
            CONFIGURED,
            json!({ "retry": { "times": "5" } }),
            "ext.demo.retry.times: expected a number",
        ),
        ("", json!({ "word": "b" }), "ext.demo.word: unknown key"),
    ];
    for (text, table, expected) in cases {
        match builder(text).config("demo", table).build() {
            Err(BuildError::Config(error)) => assert_has(&error.to_string(), expected),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn secrets_and_paths_are_known_before_a_script_runs() {
    let keys = r#"config_keys(#{ secrets: ["token", `servers.*.key`], paths: ["folder"] })"#;
    let unrun = script(&format!("throw \"it ran\"; {keys};"));
    assert_eq!(unrun.config_keys().secrets, ["token", "servers.*.key"]);
    assert_eq!(unrun.config_keys().paths, ["folder"]);
    assert!(builder(keys).build().is_ok());

    let own = "fn config_keys(table) { table.keys() } config_keys(config());";
    assert!(script(own).config_keys().secrets.is_empty());
    assert!(builder(own).build().is_ok());
}

#[test]
fn the_manuals_scripts_load() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rhai.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let blocks: Vec<_> = manual.split("```rhai").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let agent = agent(block.split("```").next().unwrap());
        assert!(agent.points().iter().any(|point| !point.hooks.is_empty()));
    }
}
