use std::{
    fs::{self, Permissions},
    io::Read,
    os::unix::fs::PermissionsExt,
};

use serde_json::{Value, json};

use crate::support::*;

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "f", "old_text": old, "new_text": new})
}

#[tokio::test]
async fn an_edit_typed_with_lf_keeps_every_other_byte_in_any_encoding() {
    let project = Project::new();
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
        gbk,
    ];
    for encode in encodings {
        for (before, after) in [
            ("你好\nb\nc", "世界\nx\nb\nc"),
            ("你好\r\nb\r\nc\r\n", "世界\r\nx\r\nb\r\nc\r\n"),
            ("z\n你好\r\nb\nc\r\n", "z\n世界\r\nx\r\nb\nc\r\n"),
        ] {
            project
                .put("f", encode(before))
                .ok("edit_file", edit("你好\nb\n", "世界\nx\nb\n"))
                .await;
            assert_eq!(project.bytes("f"), encode(after));
        }
    }
}

#[tokio::test]
async fn an_edit_never_mixes_encodings_or_matches_half_a_character() {
    let project = Project::new();
    // In GBK, 誠 ends in the byte of a backslash.
    let file = gbk("这个项目的配置文件放在根目录下面，请不要随便修改它。誠 a\\b");
    project.put("f", &file);
    has(&project.error("edit_file", edit("a", "😀")).await, "GBK");
    assert_eq!(project.bytes("f"), file);
    project.ok("edit_file", edit("\\", "/")).await;
    assert!(project.bytes("f").ends_with(&gbk("誠 a/b")));

    project.put("f", [b"a", &[b'\n'; 70_000][..], &gbk("你好")].concat());
    has(
        &project.error("edit_file", edit("a", "好")).await,
        "not UTF-8",
    );
    project.ok("edit_file", edit("a", "b")).await;
    assert!(project.bytes("f").ends_with(&gbk("你好")));

    let damaged = ["a 你好，世界\n".as_bytes(), b"\xFF\n"].concat();
    project.put("f", &damaged);
    project.ok("edit_file", edit("你好", "再见")).await;
    assert_eq!(
        project.bytes("f"),
        ["a 再见，世界\n".as_bytes(), b"\xFF\n"].concat()
    );
}

#[tokio::test]
async fn a_passage_found_twice_or_never_leaves_the_file_untouched() {
    let project = Project::new();
    let file = "one\n\ttwo\none\naaa\n";
    project.put("f", file);
    for (old, cause) in [
        ("one", "found 2 times (lines 1, 3)"),
        ("aa", "found 2 times"),
        ("three", "not found"),
        ("  two", "only in spaces"),
        ("", "empty"),
        ("x", "the same"),
    ] {
        has(&project.error("edit_file", edit(old, "x")).await, cause);
        assert_eq!(project.text("f"), file);
    }
    has(
        &project
            .put("f", b"a\0")
            .error("edit_file", edit("a", "b"))
            .await,
        "binary",
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn edits_of_one_file_from_many_runs_all_apply() {
    let project = Project::new();
    project.put("f", (0..16).map(|n| format!("<{n}>")).collect::<String>());
    let edits = (0..16).map(|n| project.ok("edit_file", edit(&format!("<{n}>"), "x")));
    futures_util::future::join_all(edits).await;
    assert_eq!(project.text("f"), "x".repeat(16));
}

#[tokio::test]
async fn a_write_makes_folders_and_stores_the_content_exactly() {
    let project = Project::new();
    let write = json!({"path": "新/deep/f", "content": "好\r\n"});
    assert_eq!(
        project.ok("write_file", write.clone()).await,
        "Created 新/deep/f (5 bytes)."
    );
    assert_eq!(
        project.ok("write_file", write).await,
        "Replaced 新/deep/f (5 bytes)."
    );
    assert_eq!(project.text("新/deep/f"), "好\r\n");
    assert_eq!(project.path("新/deep").read_dir().unwrap().count(), 1);
    let mode = |name| project.path(name).metadata().unwrap().permissions();
    project.put("usual", "");
    assert_eq!(mode("新/deep/f"), mode("usual"));
}

#[tokio::test]
async fn a_write_replaces_the_file_at_once_and_keeps_its_mode_and_links() {
    let project = Project::new();
    project.put("script", "old").link("f", "script");
    fs::set_permissions(project.path("script"), Permissions::from_mode(0o750)).unwrap();
    let mut reader = fs::File::open(project.path("script")).unwrap();
    project
        .ok("write_file", json!({"path": "f", "content": "new"}))
        .await;
    project.ok("edit_file", edit("new", "newer")).await;

    let mut seen = String::new();
    reader.read_to_string(&mut seen).unwrap();
    assert_eq!((&*seen, &*project.text("script")), ("old", "newer"));
    assert!(project.path("f").is_symlink());
    assert_eq!(
        project
            .path("script")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o750
    );
}

#[tokio::test]
async fn a_write_does_not_reach_through_a_hard_link_and_says_so() {
    let project = Project::new();
    project.put("../store", "old");
    fs::hard_link(project.path("../store"), project.path("f")).unwrap();
    has(
        &project.ok("edit_file", edit("old", "new")).await,
        "hard links keep the old",
    );
    assert_eq!(project.text("../store"), "old");
}

#[tokio::test]
async fn only_regular_files_are_written() {
    let project = Project::new();
    project.put("dir/file", "kept").fifo("f");
    for (path, cause) in [
        ("f", "pipe"),
        ("dir", "folder"),
        ("", "folder"),
        ("new/", "ends in"),
        ("dir/file/x", "Not a directory"),
    ] {
        has(
            &project
                .error("write_file", json!({"path": path, "content": "x"}))
                .await,
            cause,
        );
    }
    has(&project.error("edit_file", edit("a", "b")).await, "pipe");
    assert!(!project.path("f").is_file() && !project.path("new").exists());
}

#[tokio::test]
async fn several_edits_are_made_in_order_or_not_at_all() {
    let project = Project::new();
    let file = gbk("你好 one\r\ntwo two\r\nthree\n");
    project.put("f", &file);
    let edits = |last: &str| {
        json!({"path": "f", "edits": [
            {"old_text": "one", "new_text": "uno"},
            {"old_text": "two", "new_text": "2\n二", "replace_all": true},
            {"old_text": last, "new_text": "1"},
        ]})
    };
    let failed = project.error("edit_file", edits("four")).await;
    has(&failed, "no edit was made, since in edit 3 of 3, old_text");
    let mut both = edits("uno");
    both["old_text"] = "three".into();
    for wrong in [both, json!({"path": "f", "old_text": "one"})] {
        has(&project.error("edit_file", wrong).await, "give either");
    }
    assert_eq!(project.bytes("f"), file);
    assert_eq!(
        project.ok("edit_file", edits("uno")).await,
        "Edited f in 4 places, at lines 1, 2, 2, 1."
    );
    assert_eq!(
        project.bytes("f"),
        gbk("你好 1\r\n2\r\n二 2\r\n二\r\nthree\n")
    );
}

#[tokio::test]
async fn replace_all_takes_each_passage_once_and_keeps_its_line_endings() {
    let project = Project::new();
    project.put("f", "a\nb\r\na\r\nb\n".repeat(6));
    let mut args = edit("a\nb", "a\nb\na");
    args["replace_all"] = true.into();
    has(
        &project.ok("edit_file", args).await,
        "in 12 places, the first",
    );
    let lines = project.text("f").replace('\r', "");
    assert_eq!(lines, "a\nb\na\n".repeat(12));
    assert!(project.text("f").starts_with("a\nb\r\na\r\na\r\nb\na\n"));
}

#[tokio::test]
async fn a_miss_shows_the_nearest_passage_of_a_file_that_may_be_shown() {
    let project = Project::with(hiding_secrets);
    let file = "fn other() {}\r\n\r\nfn total(items) {\r\n\treturn sum(items) * 税率;\r\n}\r\n";
    project.put("f", file).put("secret", file);
    let mut args = edit("fn total(items) {\n    return sum(item) * 税率;", "x");
    let told = project.error("edit_file", args.clone()).await;
    let nearest = "at line 3:\nfn total(items) {\n\treturn sum(items) * 税率;";
    assert!(told.ends_with(nearest), "{told}");
    has(
        &project.error("edit_file", edit("summ(items)", "x")).await,
        "line 4",
    );
    has(
        &project.error("edit_file", edit("zebra", "x")).await,
        "read the file again",
    );
    args["path"] = "secret".into();
    assert!(!project.error("edit_file", args).await.contains("total"));
}
