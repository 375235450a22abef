//! The input is a shell line. If its first line is a rule, the rest is a shell line, a path and a host.
#![no_main]

use std::{fs, os::unix::fs::symlink, path::Path, sync::LazyLock};

use serde_json::json;
use tenon_core::{Effects, point::Verdict};
use tenon_fuzz::{assert_readable, hide_the_file_system};
use tenon_permissions::fuzzing::{Rules, only_reads, thread};

#[derive(Debug, PartialEq, PartialOrd)]
enum Fate {
    Runs,
    Asks,
    Denied,
}

static GUARDED: LazyLock<Rules> = LazyLock::new(|| {
    let rules = Rules::default().with("deny", "bash(git clean*)").unwrap();
    rules.with("deny", "read_file(.env)").unwrap()
});

libfuzzer_sys::fuzz_target!(init: set_up(), |input: &[u8]| {
    check(&String::from_utf8_lossy(input));
});

fn check(input: &str) {
    let (rule, rest) = input.split_once('\n').unwrap_or((input, ""));
    let wider = ["allow", "ask", "deny"].map(|list| GUARDED.clone().with(list, rule));
    for why in wider.iter().filter_map(|rules| rules.as_ref().err()) {
        assert_readable(why);
    }
    let check = || {
        if wider.iter().any(Result::is_ok) {
            check_order(&wider, rest)
        } else {
            check_line(input)
        }
    };
    std::thread::scope(|scope| drop(thread().spawn_scoped(scope, check).unwrap()));
}

fn set_up() {
    hide_the_file_system();
    _ = fs::remove_dir_all("/work");
    for file in [
        "f",
        "src/a.rs",
        "src/.env",
        ".env",
        ".git/config",
        "../home/notes",
    ] {
        let path = Path::new("/work").join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "text").unwrap();
    }
    for (link, target) in [("out", "../home"), ("alias", ".env"), ("loop", "loop")] {
        symlink(target, Path::new("/work").join(link)).unwrap();
    }
}

fn check_line(line: &str) {
    let open = GUARDED.clone().with("allow", "bash").unwrap();
    let bash = |rules, line: String| judge(rules, "bash", &line);
    assert_eq!(bash(&open, format!("git clean -f\n{line}")), Fate::Denied);
    assert_eq!(confined(format!("git clean -f\n{line}")), Fate::Denied);
    // Or it could be the end marker of a here-document.
    if !line.contains("clean") {
        assert_ne!(bash(&open, format!("{line}\n\ngit clean -f")), Fate::Runs);
        let followed = format!("{line}\n\ngit clean -f");
        assert!(!only_reads(&followed, Path::new("/work")));
        assert_ne!(confined(followed), Fate::Runs);
    }
    if !line.contains('\0') {
        let quoted = format!("echo x '{}'", line.replace('\'', r"'\''"));
        assert_eq!(bash(&Rules::default(), quoted), Fate::Runs);
    }
}

/// An allow rule lifts no denial and adds no question, and the others let nothing more run.
fn check_order([allow, ask, deny]: &[Result<Rules, String>; 3], text: &str) {
    for tool in ["bash", "write_file", "web_fetch"] {
        let before = judge(&GUARDED, tool, text);
        if let Ok(rules) = allow {
            let after = judge(rules, tool, text);
            assert!(
                after == before || before == Fate::Asks && after == Fate::Runs,
                "{tool}: {before:?}, and allowed {after:?}"
            );
        }
        for rules in [ask, deny].into_iter().flatten() {
            let after = judge(rules, tool, text);
            assert!(
                after >= before,
                "{tool}: {before:?}, and restricted {after:?}"
            );
        }
    }
}

fn judge(rules: &Rules, tool: &str, text: &str) -> Fate {
    let (args, effects) = match tool {
        "bash" => (json!({ "command": text }), Effects::default()),
        "web_fetch" => (json!({ "url": text }), Effects::default().host(text)),
        _ => (json!({ "path": text }), Effects::default()),
    };
    fate(rules.judge(tool, &args, &effects, Path::new("/work")))
}

fn confined(line: String) -> Fate {
    fate(GUARDED.judge_confined(&json!({ "command": line }), Path::new("/work")))
}

fn fate(verdict: Verdict) -> Fate {
    let (fate, reason) = match verdict {
        Verdict::Ask(reason) => (Fate::Asks, reason),
        Verdict::Deny(reason) => (Fate::Denied, reason),
        _ => return Fate::Runs,
    };
    assert_readable(&reason);
    fate
}
