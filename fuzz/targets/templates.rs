//! The input is the text of a command or a skill, and a shell line in one.
#![no_main]

use std::path::Path;

use serde_json::json;
use tenon_core::{Effects, point::Verdict};
use tenon_fuzz::hide_the_file_system;
use tenon_kit::markdown::{longest_name, mentions, pieces};
use tenon_permissions::{
    commands,
    fuzzing::{Rules, thread},
};
use tenon_skills::fuzzing::{prompt, shell_line};

/// One word, which has a command for every kind of quotes that it might land in.
const HOSTILE: &str = "“;evil;$(evil)'\";evil;\"'\nevil\n”";

libfuzzer_sys::fuzz_target!(init: hide_the_file_system(), |input: &[u8]| {
    let template = &*String::from_utf8_lossy(input);
    check_prompt(template);
    check_shell(template);
});

fn check_prompt(template: &str) {
    let joined: String = pieces(template).iter().map(|piece| piece.text).collect();
    assert_eq!(joined, template);
    for mention in mentions(template).take(20) {
        let name = longest_name(&mention, |name| name.len() < 8);
        assert!(mention.starts_with(name.unwrap_or_default()));
    }
    if !template.contains("\\$") {
        assert_eq!(prompt(template, None).unwrap(), template);
    }
    // A value is never expanded again.
    let value = "$1$ARGUMENTS\\";
    if !template.contains('\u{e000}') {
        let marked = prompt(template, Some("\u{e000}")).unwrap();
        assert_eq!(
            prompt(template, Some(value)).unwrap(),
            marked.replace('\u{e000}', value)
        );
    }
    _ = prompt("$ARGUMENTS[1] $who", Some(template));
}

/// If a line only echoes a plain argument, no argument makes it run anything else.
fn check_shell(template: &str) {
    let plain = shell_line(template, "plain").unwrap();
    let Ok(hostile) = shell_line(template, HOSTILE) else {
        return;
    };
    let only_echoes = |line| commands(line).iter().all(|words| words[0] == "echo");
    if plain != hostile && !only_echoes(&hostile) && only_echoes(&plain) {
        assert!(!is_understood(&plain), "{hostile}");
    }
}

/// Where a deny rule might match what cannot be analysed, the call asks.
fn is_understood(line: &str) -> bool {
    let rules = Rules::default().with("allow", "bash").unwrap();
    let rules = rules.with("deny", "bash(evil)").unwrap();
    let args = json!({ "command": line });
    let judge = || rules.judge("bash", &args, &Effects::default(), Path::new("/work"));
    let verdict = std::thread::scope(|scope| thread().spawn_scoped(scope, judge).unwrap().join());
    matches!(verdict.unwrap(), Verdict::Pass)
}
