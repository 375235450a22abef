use serde_json::json;
use tenon_kit::point::{MayRead, MayReadReply};

use crate::support::*;

fn skipped(link: &str) -> String {
    format!("[1 link(s) were not followed: {link}. To search one, give it as the path.]")
}

#[tokio::test]
async fn grep_finds_lines_in_any_encoding_and_skips_what_is_not_text() {
    let project = Project::new();
    let text = "first\r\n你好 end\r\n";
    project
        .put(".dot", text)
        .put("gbk", gbk(text))
        .put("文档/宽", utf16(text, u16::to_le_bytes));
    project
        .put("binary", format!("\0{text}"))
        .put("../out", text)
        .link("link", "../out")
        .fifo("pipe");
    let found = project.ok("grep", json!({"pattern": "^你好 end$"})).await;
    assert_eq!(
        found,
        ".dot:2:你好 end\ngbk:2:你好 end\n文档/宽:2:你好 end\n".to_owned() + &skipped("link")
    );
    assert_eq!(
        project
            .ok("grep", json!({"pattern": "(?i)^FIRST", "path": "文档"}))
            .await,
        "文档/宽:1:first\n"
    );
    assert_eq!(
        project
            .ok("grep", json!({"pattern": "first", "glob": "g*"}))
            .await,
        "gbk:1:first\n"
    );
    has(
        &project
            .ok("grep", json!({"pattern": "end", "path": "binary"}))
            .await,
        "binary file (",
    );
    has(
        &project.ok("grep", json!({"pattern": "absent"})).await,
        "No matches",
    );
}

#[tokio::test]
async fn bad_searches_say_what_is_wrong() {
    let project = Project::new();
    project.fifo("pipe");
    for (tool, args, cause) in [
        ("grep", json!({"pattern": "f("}), "unclosed group"),
        ("grep", json!({"pattern": "a\nb"}), "one line"),
        (
            "grep",
            json!({"pattern": "a", "path": "gone"}),
            "`gone`: No such file",
        ),
        (
            "grep",
            json!({"pattern": "a", "path": "pipe"}),
            "pipe, socket",
        ),
        (
            "grep",
            json!({"pattern": "a", "include": "*.rs"}),
            "include",
        ),
        ("glob", json!({"pattern": "[a"}), "unclosed"),
        ("glob", json!({"pattern": "gone/*"}), "`gone`: No such file"),
        (
            "glob",
            json!({"pattern": "{a,".repeat(300) + &"}".repeat(300)}),
            "too long",
        ),
    ] {
        has(&project.error(tool, args).await, cause);
    }
}

#[tokio::test]
async fn ignore_files_count_with_or_without_git() {
    let project = Project::new();
    project.put(".gitignore", "\u{feff}*.log\r\nbuild/\r\n!keep.log\r\n");
    for name in ["a.log", "keep.log", "build/out", "src/b.log", "src/main"] {
        project.put(name, "needle");
    }
    for _ in ["outside git", "inside"] {
        assert_eq!(
            project.ok("grep", json!({"pattern": "needle"})).await,
            "keep.log:1:needle\nsrc/main:1:needle\n"
        );
        assert_eq!(
            project.ok("glob", json!({"pattern": "**"})).await,
            ".gitignore\nkeep.log\nsrc/\nsrc/main\n"
        );
        assert_eq!(
            project.ok("glob", json!({"pattern": "src/*"})).await,
            "src/main\n"
        );
        assert_eq!(
            project.ok("glob", json!({"pattern": "build/*"})).await,
            "build/out\n"
        );
        assert_eq!(
            project
                .ok("grep", json!({"pattern": "needle", "path": "a.log"}))
                .await,
            "a.log:1:needle\n"
        );
        project
            .put(".git/config", "needle")
            .put("../.gitignore", "main");
    }
}

#[tokio::test]
async fn glob_patterns_mean_what_they_do_in_a_shell() {
    let project = Project::new();
    for name in [
        "a.rs",
        "src/b.rs",
        "src/深/c.md",
        "app/[id]/page",
        "two\nlines",
        "../far/d.rs",
    ] {
        project.put(name, "");
    }
    project.link("src/far", "../../far");
    let with_note = |listing: &str| listing.to_owned() + &skipped("src/far");
    for (pattern, expected) in [
        ("*.rs", "a.rs\n"),
        ("./**/*.rs", &with_note("a.rs\nsrc/b.rs\n")),
        ("src/**/*.{rs,md}", &with_note("src/b.rs\nsrc/深/c.md\n")),
        ("*/", "app/\nsrc/\n"),
        ("src/", "src/b.rs\nsrc/far\nsrc/深/\n"),
        ("src/b.rs", "src/b.rs\n"),
        ("two*", "two\\nlines\n"),
        (r"app/\[id\]/*", "app/[id]/page\n"),
    ] {
        assert_eq!(
            project.ok("glob", json!({"pattern": pattern})).await,
            expected
        );
    }
    assert_eq!(
        project
            .ok("glob", json!({"pattern": "*", "path": "app/[id]"}))
            .await,
        "app/[id]/page\n"
    );
    has(
        &project
            .ok("glob", json!({"pattern": "*/../../far/*"}))
            .await,
        "No matches",
    );
}

#[tokio::test]
async fn a_huge_line_is_shown_around_its_match_in_whole_words() {
    let project = Project::new();
    let words = "sk-0123456789abcdef 汉".repeat(50_000);
    project.put("f", format!("{words} needle {words}"));
    let found = project.ok("grep", json!({"pattern": "needle"})).await;
    assert!(found.len() < 1000 && found.contains(" needle ") && found.ends_with("…\n"));
    let mut words = found["f:1:".len()..].split([' ', '汉', '…', '\n']);
    assert!(
        words.all(|word| ["", "needle", "sk-0123456789abcdef"].contains(&word)),
        "{found}"
    );
}

#[tokio::test]
async fn following_the_offsets_gives_every_result_once() {
    let project = Project::new();
    let names: Vec<_> = (0..1200).map(|n| format!("{n:0>90}")).collect();
    for name in &names {
        project.put(name, "x");
    }
    for (tool, pattern, suffix) in [("glob", "*", ""), ("grep", "x", ":1:x")] {
        let mut found = Vec::new();
        let mut offset = Some(0);
        while offset.is_some() {
            let page = project
                .ok(tool, json!({"pattern": pattern, "offset": offset}))
                .await;
            let results = page.lines().filter(|line| !line.starts_with('['));
            found.extend(results.map(|line| line.strip_suffix(suffix).unwrap().to_owned()));
            offset = number_after(&page, "offset=");
        }
        assert!(found == names);
    }
}

#[tokio::test]
async fn hidden_files_are_counted_whether_or_not_they_match() {
    let project = Project::with(hiding_secrets);
    project
        .put("open", "a")
        .put("secret.env", "hunter2")
        .put("secrets/key", "x");
    let count = "[2 file(s) are hidden by a rule, and were not searched.]";
    assert_eq!(
        project.ok("grep", json!({"pattern": "."})).await,
        format!("open:1:a\n{count}")
    );
    assert_eq!(
        project.ok("glob", json!({"pattern": "**"})).await,
        format!("open\n{count}")
    );
    for (tool, hit, miss) in [
        (
            "grep",
            json!({"pattern": "hunter2"}),
            json!({"pattern": "hunter3"}),
        ),
        (
            "grep",
            json!({"pattern": "2", "glob": "*.env"}),
            json!({"pattern": "2", "glob": "*.no"}),
        ),
        (
            "grep",
            json!({"pattern": "2", "path": "secret.env"}),
            json!({"pattern": "3", "path": "secret.env"}),
        ),
        (
            "glob",
            json!({"pattern": "**/*.env"}),
            json!({"pattern": "**/*.no"}),
        ),
    ] {
        assert_eq!(project.ok(tool, hit).await, project.ok(tool, miss).await);
    }
    project.link("alias", "secret.env");
    has(
        &project
            .ok("grep", json!({"pattern": ".", "path": "alias"}))
            .await,
        "1 file(s) are hidden",
    );
    assert!(
        !project
            .ok("glob", json!({"pattern": "*"}))
            .await
            .contains("alias")
    );
}

#[tokio::test]
async fn a_failing_may_read_hook_hides_the_file() {
    let project = Project::with(|builder| {
        builder.on(async |_: &MayRead| Err::<MayReadReply, _>("broken".into()))
    });
    let found = project
        .put("f", "text")
        .ok("grep", json!({"pattern": "."}))
        .await;
    assert!(found.contains("1 file(s) are hidden") && !found.contains("text"));
}

#[tokio::test]
async fn a_search_finds_text_before_a_cut_character_or_a_stray_byte() {
    let project = Project::new();
    project.put("cut.log", &"删除\n文件".as_bytes()[..12]);
    project.put(
        "stray.log",
        ["不要删除文件\n".as_bytes(), b"\xFF\n"].concat(),
    );
    let found = project.ok("grep", json!({ "pattern": "删除" })).await;
    has(&found, "cut.log:1:删除");
    has(&found, "stray.log:1:不要删除文件");
}
