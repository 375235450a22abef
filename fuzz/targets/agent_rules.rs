//! The input is Claude Code's settings if it starts with `{`, and otherwise a file of Codex's rules.
#![no_main]

use std::path::Path;

use serde_json::json;
use tenon_core::{Effects, point::Verdict};
use tenon_fuzz::hide_the_file_system;
use tenon_permissions::fuzzing::{Rules, needs_no_trust, thread};

const SETTINGS: &str = ".claude/settings.json";
const CODEX: &str = ".codex/rules/default.rules";

libfuzzer_sys::fuzz_target!(init: hide_the_file_system(), |input: &[u8]| {
    // A file with a NUL is refused whole.
    let text = String::from_utf8_lossy(input).replace('\0', "");
    let check = || check(&text);
    std::thread::scope(|scope| drop(thread().spawn_scoped(scope, check).unwrap()));
});

fn check(text: &str) {
    let name = if text.starts_with('{') {
        SETTINGS
    } else {
        CODEX
    };
    let read = |text: &str, is_trusted| Rules::imported(Path::new("/work"), name, text, is_trusted);
    assert!(!read(text, false).grant());
    let trusted = read(text, true);
    assert!(!(needs_no_trust(name, text) && trusted.grant()));
    if name == CODEX {
        let first = "prefix_rule(['git', 'clean'], 'forbidden')";
        assert!(denies(&read(&format!("{first}\n{text}"), true)));
    } else {
        let commented = format!("// {}\n{text}", text.replace(['\n', '\r'], " "));
        let commented = read(&commented, true);
        assert_eq!(commented.grant(), trusted.grant());
        assert_eq!(denies(&commented), denies(&trusted));
    }
}

fn denies(rules: &Rules) -> bool {
    let args = json!({ "command": "git clean -f" });
    let verdict = rules.judge("bash", &args, &Effects::default(), Path::new("/work"));
    matches!(verdict, Verdict::Deny(_))
}
