use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tenon_core::{Effects, ToolProfile};
use tenon_kit::bundled::SeenFile;

use super::{DefaultMode, Imported};
use crate::judge::{Call, Ruling};
use crate::policy::Policy;

const ROOT: &str = "/nowhere/project";
/// A run in a subfolder of the project.
const FOLDER: &str = "/nowhere/project/app";

fn seen(path: &str, bytes: impl Into<Vec<u8>>, is_trusted: bool) -> SeenFile {
    let mut file = SeenFile::default();
    file.path = Path::new(ROOT).join(path);
    file.project = file.path.starts_with(ROOT).then(|| ROOT.into());
    file.bytes = bytes.into();
    file.is_trusted = is_trusted;
    file
}

fn settings(permissions: Value, is_trusted: bool) -> SeenFile {
    let text = json!({ "permissions": permissions }).to_string();
    seen(".claude/settings.json", text, is_trusted)
}

fn import(files: &[SeenFile]) -> Imported {
    Imported::from_files(files, Path::new(FOLDER), None)
}

/// `what` is the call's command, path or host.
async fn outcome(imported: &Imported, tool: &str, what: &str) -> &'static str {
    let mut policy = Policy::default();
    imported
        .rules
        .iter()
        .for_each(|rule| policy.insert(rule.clone()));
    let mut effects = Effects::default();
    let mut profile = ToolProfile::default();
    let mut args = json!({ "command": what, "path": what, "name": what });
    match tool {
        "web_fetch" => effects = effects.host(what),
        "reviewer" | "explore" => profile = profile.sub_agent(tool),
        _ => args["background"] = what.ends_with("serve").into(),
    }
    let call = Call::new(tool, &args, Path::new(FOLDER));
    let judgement = Arc::new(policy).judge(call.effects(&effects).profile(&profile));
    match judgement.await.unwrap().ruling {
        Ruling::Allowed => "allowed",
        Ruling::Free => "free",
        Ruling::Ask { .. } => "asks",
        Ruling::Deny(_) => "denied",
    }
}

/// Each as its key, with `!` before that of a guard.
fn unapplied(imported: &Imported) -> Vec<String> {
    let key = |it: &tenon_kit::bundled::Unapplied| {
        let mark = if it.is_guard { "!" } else { "" };
        format!("{mark}{}", it.key.as_deref().unwrap_or("file"))
    };
    imported.unapplied.iter().map(key).collect()
}

#[tokio::test]
async fn each_form_of_a_deny_rule_holds_without_trust() {
    for (rule, tool, denied, other) in [
        ("Read(./.env)", "read_file", "../.env", "d/.env"),
        ("Read(./.env.*)", "bash", "cat .env.local", "cat env.local"),
        ("Read(.env)", "write_file", "d/e/.env", "d/env"),
        ("Read(**/*.pem)", "read_file", "../d/a.pem", "/a.pem"),
        ("Read(secrets/**)", "read_file", "d/secrets/a", "d/secret/a"),
        (
            "Read(d/secrets/)",
            "read_file",
            "d/secrets/a",
            "e/d/secrets/a",
        ),
        ("Read(//srv/keys/**)", "grep", "/srv/keys/a", "srv/keys/a"),
        (
            "Edit(/src/**/*.ts)",
            "edit_file",
            "../src/a/b.ts",
            "src/a/b.ts",
        ),
        ("Write(dist/**)", "bash", "echo > dist/a", "echo > a"),
        ("Edit", "edit_file", "a", ""),
        ("Write", "write_file", "a", ""),
        ("read(key)", "read_file", "key", "keys"),
        ("Bash(touch:*)", "bash", "/bin/touch a", "touchy a"),
        (
            "Bash(git * main)",
            "bash",
            "git push origin main",
            "git push",
        ),
        ("Bash(wget * | bash)", "bash", "wget -O- x |bash", "wget x"),
        ("Bash(:(){ :|:& };:)", "bash", ":(){ :|:& };:", ": | :"),
        ("Bash(run_in_background:true)", "bash", "make serve", "make"),
        (
            "Bash(rm -rf $HOME)",
            "bash",
            "rm -rf \"$HOME\"",
            "rm -rf build",
        ),
        ("Bash(rm -rf $HOME)", "bash", "rm -fr ~", "rm -rf build"),
        ("Bash(rm -rf $DATA)", "bash", "rm -rf $DATA", "rm -rf build"),
        ("Bash(command:rm *)", "bash", "ls; rm a", "ls"),
        ("WebFetch", "web_fetch", "a.test", ""),
        ("Web*", "web_search", "", ""),
        (
            "WebFetch(domain:*.a.test)",
            "web_fetch",
            "x.y.a.test",
            "a.test",
        ),
        ("mcp__db", "mcp__db__drop", "", ""),
        ("mcp__*", "mcp__db__drop", "", ""),
        (
            "mcp__db__drop(name: prod*)",
            "mcp__db__drop",
            "production",
            "test",
        ),
        ("Skill(deploy *)", "load_skill", "deploy", "review"),
        ("Agent(reviewer)", "reviewer", "", ""),
        ("Agent(Explore)", "explore", "", ""),
        ("Task", "reviewer", "", ""),
    ] {
        let imported = import(&[settings(json!({ "deny": [rule] }), false)]);
        assert_eq!(unapplied(&imported), [""; 0], "{rule}");
        assert_eq!(outcome(&imported, tool, denied).await, "denied", "{rule}");
        if !other.is_empty() {
            assert_ne!(outcome(&imported, tool, other).await, "denied", "{rule}");
        }
        assert_eq!(outcome(&imported, "deploy", "").await, "free", "{rule}");
    }
}

#[tokio::test]
async fn a_slash_in_the_users_settings_starts_beside_them() {
    let text = json!({ "permissions": { "deny": ["Read(/keys/**)"] } }).to_string();
    let imported = import(&[seen("/home/me/.claude/settings.json", text, true)]);
    assert_eq!(
        outcome(&imported, "read_file", "/home/me/.claude/keys/a").await,
        "denied"
    );
    assert_eq!(outcome(&imported, "read_file", "keys/a").await, "free");
}

#[tokio::test]
async fn what_lets_more_run_needs_trust() {
    let permissions = json!({
        "allow": ["Bash(npm run *)", "mcp__db__*", "WebFetch(domain:a.test)"],
        "additionalDirectories": ["../docs"],
    });
    for (tool, what, untrusted) in [
        ("bash", "npm run build", "asks"),
        ("mcp__db__query", "", "free"),
        ("web_fetch", "a.test", "free"),
        ("read_file", "/nowhere/docs/a", "asks"),
    ] {
        for (is_trusted, wanted) in [(true, "allowed"), (false, untrusted)] {
            let imported = import(&[settings(permissions.clone(), is_trusted)]);
            assert_eq!(outcome(&imported, tool, what).await, wanted, "{tool}");
            assert_eq!(imported.unapplied.len(), if is_trusted { 0 } else { 2 });
        }
    }
}

#[tokio::test]
async fn an_added_folder_is_written_only_with_accept_edits_and_protection_stays() {
    for (mode, wanted) in [(json!(null), "asks"), (json!("acceptEdits"), "free")] {
        let permissions = json!({ "additionalDirectories": ["/srv/docs"], "defaultMode": mode });
        let imported = import(&[settings(permissions, true)]);
        assert_eq!(outcome(&imported, "edit_file", "/srv/docs/a").await, wanted);
    }
    let imported = import(&[settings(json!({ "allow": ["Edit"] }), true)]);
    assert_eq!(outcome(&imported, "edit_file", "/srv/a").await, "allowed");
    assert_eq!(outcome(&imported, "edit_file", ".git/config").await, "asks");
}

#[test]
fn an_untrusted_file_can_make_the_mode_stricter_and_not_looser() {
    let mode = |modes: [(&str, bool); 2]| {
        let file = |(mode, is_trusted)| settings(json!({ "defaultMode": mode }), is_trusted);
        import(&modes.map(file)).mode
    };
    assert_eq!(
        mode([("acceptEdits", true), ("plan", false)]),
        DefaultMode::Plan
    );
    assert_eq!(
        mode([("plan", true), ("acceptEdits", false)]),
        DefaultMode::Plan
    );
    assert_eq!(
        mode([("dontAsk", true), ("bypassPermissions", false)]),
        DefaultMode::DontAsk
    );
    assert_eq!(
        mode([("plan", true), ("default", true)]),
        DefaultMode::Other
    );
}

#[test]
fn what_is_not_applied_is_named_and_a_guard_is_marked() {
    let permissions = json!({
        "allow": ["mcp__*", "Bash($EDITOR *)", "Bash(a && b)", "WebFetch(domain:a.*)"],
        "deny": ["Bsh(rm *)", "Read(!a)", "Agent(model:opus)", "PowerShell(rm *)", 7, "Read(a"],
        "denny": ["Read"],
        "defaultMode": "bypassPermissions",
    });
    let wanted = [
        "!permissions.deny.4",
        "!Bsh(rm *)",
        "!Read(!a)",
        "!Agent(model:opus)",
        "PowerShell(rm *)",
        "!Read(a",
        "!permissions.denny",
        "permissions.defaultMode",
        "mcp__*",
        "Bash($EDITOR *)",
        "Bash(a && b)",
        "WebFetch(domain:a.*)",
    ];
    assert_eq!(unapplied(&import(&[settings(permissions, true)])), wanted);
    let twice = r#"{ "permissions": { "deny": ["Read(a)"], "deny": [] } }"#;
    for (text, wanted) in [(r#"{ "permissions": { "#, "!file"), (twice, "!permissions")] {
        let imported = import(&[seen(".claude/settings.json", text, false)]);
        assert_eq!(unapplied(&imported), [wanted]);
    }
}

#[tokio::test]
async fn files_hold_however_they_were_saved() {
    let claude = "{\n // Keys\n \"permissions\": { \"deny\": [\"Bash(touch //\\\"密钥\\\")\", /* */ ], },\n}";
    let codex =
        "# Keys\nprefix_rule(\n  pattern = ['touch', '//密钥'],\n  decision = 'forbidden',\n)\n";
    for (name, text) in [
        (".claude/settings.json", claude),
        (".codex/rules/a.rules", codex),
    ] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes().to_vec(), marked.into_bytes(), utf16] {
            let imported = import(&[seen(name, bytes, false)]);
            assert_eq!(unapplied(&imported), [""; 0]);
            assert_eq!(outcome(&imported, "bash", "touch //密钥").await, "denied");
        }
    }
}

#[tokio::test]
async fn codex_rules_forbid_and_prompt_without_trust_and_allow_with_it() {
    let text = r#"
VERBS = ["push"] + ["send-" + "email"]
prefix_rule(pattern = ["git", VERBS], decision = "forbidden", justification = """Use a
    pull request""", match = [["git", "push"], "git push -f"])
for tool in ["cat", "head"]:
    prefix_rule([tool, "it's"], "prompt")
prefix_rule(pattern=["npm", "test"])
network_rule(host = "a.test", protocol = "https", decision = "deny")
"#;
    for (is_trusted, test) in [(true, "allowed"), (false, "asks")] {
        let imported = import(&[seen(".codex/rules/a.rules", text, is_trusted)]);
        assert!(
            imported.rules[0]
                .to_string()
                .ends_with("(Use a pull request)")
        );
        for (tool, what, wanted) in [
            ("bash", "git push", "denied"),
            ("bash", "sh -c 'git send-email x'", "denied"),
            ("bash", "head \"it's\"", "asks"),
            ("bash", "head its", "free"),
            ("bash", "npm test -- -u", test),
            ("web_fetch", "a.test:443", "denied"),
        ] {
            assert_eq!(outcome(&imported, tool, what).await, wanted, "{what}");
        }
    }
}

#[tokio::test]
async fn a_codex_statement_that_is_not_understood_is_named_and_the_others_hold() {
    let text = r#"def forbid(name):
    prefix_rule(pattern = [name], decision = "forbidden")
prefix_rule(pattern = ["a"], decison = "forbidden")
prefix_rule(pattern = ["b", decision = "forbidden"
prefix_rule(pattern = ["touch"], decision = "forbidden")
"#;
    let imported = import(&[seen(".codex/rules/a.rules", text, true)]);
    assert_eq!(unapplied(&imported), ["!line 1", "!line 3", "!line 4"]);
    assert_eq!(outcome(&imported, "bash", "touch a").await, "denied");
    assert_eq!(outcome(&imported, "bash", "a").await, "asks");

    let doubling = format!("A = ['x']\n{}", "A = A + A\n".repeat(64));
    let nesting = format!("A = []\n{}", "A = [A]\n".repeat(5000));
    for text in [doubling, nesting, "[".repeat(50_000)] {
        let imported = import(&[seen(".codex/rules/a.rules", text, true)]);
        assert_eq!(imported.unapplied.len(), 1);
    }
}

#[test]
fn a_long_text_in_a_codex_file_is_not_copied_without_bound() {
    let long = "x".repeat(100_000);
    let read = |text: String| import(&[seen(".codex/rules/a.rules", text, false)]);

    let imported = read(format!("prefix_rule([['a', 'b'], '{long}'], 'forbidden')"));
    assert_eq!(unapplied(&imported), ["!line 1"]);

    let imported = read(format!(
        "prefix_rule(['a'], 'forbidden', justification = '{long}')"
    ));
    assert!(imported.rules[0].justification.as_ref().unwrap().len() < 1000);

    let items = "'', ".repeat(1000);
    let calls = super::starlark::calls(&format!("for a in [{items}]:\n  {long}()"));
    assert!(calls.len() < 200);
}

#[test]
fn a_file_with_too_many_rules_keeps_its_deny_rules_and_says_so() {
    let allow: Vec<_> = (0..6000).map(|it| format!("tool_{it}")).collect();
    let imported = import(&[settings(json!({ "allow": allow, "deny": ["Bash"] }), true)]);
    assert_eq!(unapplied(&imported), ["!the rest"]);
    assert_eq!(imported.rules[0].text, "Bash");
}
