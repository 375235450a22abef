//! Lines that are huge, deep or random get a verdict, never a crash or a time-out.

use serde_json::json;

use crate::support::Project;

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}make{}", open.repeat(depth), close.repeat(depth))
}

#[tokio::test]
async fn deep_nesting_asks() {
    let project = Project::new(json!({}));
    for (open, close) in [
        ("$(", ")"),
        ("( ", " )"),
        ("(", ")"),
        ("{ ", "; }"),
        ("\"$(", ")\""),
        ("${x:-", "}"),
        ("$((", "))"),
        ("<(", ")"),
        ("if a; then ", "; fi"),
        ("if ", "; then a; fi"),
        ("! ", ""),
        ("while ", "; do a; done"),
        ("for a in b; do ", "; done"),
        ("case a in a) ", ";; esac"),
        ("eval ", ""),
        ("env ", ""),
        ("f() { ", "; }"),
        ("{a,", "}"),
        ("coproc ", ""),
        ("a=(", ")"),
        ("coproc a { ", "; }"),
        ("{ ", "; } | a"),
        ("( ", " ) && a"),
        ("function f { ", "; }"),
    ] {
        for depth in [8, 23, 190, 1_000] {
            for line in [nested(open, close, depth), nested(open, "", depth)] {
                let line = format!("make; {line}");
                assert_eq!(
                    project.bash(&line).await.kind(),
                    "asks",
                    "{depth} of {open}"
                );
            }
        }
    }
    for depth in [8, 23, 190] {
        for inner in [
            nested("( ", " )", depth),
            nested("! ( ", " x )", depth),
            nested("( a && ", " )", depth),
        ] {
            assert_eq!(
                project.bash(&format!("make; [[ {inner} ]]")).await.kind(),
                "asks"
            );
        }
    }
}

#[tokio::test]
async fn a_huge_line_asks_briefly() {
    let project = Project::new(json!({ "deny": ["read_file(**/.env)", "bash(git clean*)"] }));
    for (start, piece) in [
        ("echo ", "a"),
        ("", "ls;"),
        ("echo ", "{a,b}"),
        ("echo ", "{1..250} "),
        ("cat ", "a/"),
        ("ls -", "l"),
        ("cat ", "*/../"),
        ("", "cd a;"),
        ("echo ", "`(` "),
        ("printf ", "-- "),
        ("", "grep -r x src;"),
        ("echo ", "{"),
        ("", "cat <<E\n"),
        ("[[ a ", "&& a "),
        ("", "\n"),
    ] {
        for bytes in [9_000, 120_000] {
            let line = format!("make; {start}{}", piece.repeat(bytes / piece.len()));
            let outcome = project.bash(&line).await;
            assert_eq!(outcome.kind(), "asks", "{bytes} bytes of {piece}");
            assert!(outcome.reason().len() < 1_000, "{}", outcome.reason());
        }
    }
    for piece in ["a", "ls;", "$("] {
        let reason = project.bash(&piece.repeat(3_000_000)).await.reason();
        assert_eq!(reason, "the line cannot be checked: it is too long");
    }
}

#[tokio::test]
async fn a_long_here_document_is_still_checked() {
    let project = Project::new(json!({ "deny": ["bash(git clean*)"] }));
    let line = format!("cat <<'E'\n{}E\n", "a line (of) text\n".repeat(5_000));
    assert_eq!(project.bash(&line).await.kind(), "runs");
    assert_eq!(
        project.bash(&format!("{line}git clean")).await.kind(),
        "denied"
    );
    let too_long = format!("git clean; echo {}", "a".repeat(1_000_000));
    assert_eq!(project.bash(&too_long).await.kind(), "denied");
}

#[tokio::test]
async fn nothing_after_a_denied_command_lets_it_run() {
    let pieces: Vec<&str> =
        "ls cat git sed find xargs env bash -c - -- -é 中 f * ~ = x= ; & | && ( ) \
        { } [ ] [[ ]] (( )) $ $( ${ $' ` ' \" \\ < > << <<< >& 2 99999999999 # ! , .. / if then fi \
        for in do done case esac \n E"
            .split(' ')
            .collect();
    let project =
        Project::new(json!({ "allow": ["bash"], "deny": ["bash(git clean*)", "read_file(.env)"] }));
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..1_500 {
        let mut line = "git clean -f\n".to_owned();
        for _ in 0..random.usize(1..10) {
            line += pieces[random.usize(..pieces.len())];
            line += ["", " "][random.usize(..2)];
        }
        assert_eq!(project.bash(&line).await.kind(), "denied", "{line:?}");
    }
}
