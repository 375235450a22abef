use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_missing_path_names_its_near_match_in_every_tool() {
    let project = Project::new();
    project.put("Docs/Shot 9.15\u{202f}AM.txt", "");
    project.put("cafe\u{301}.md", "").put("报告（终）.md", "");
    project.put("src/parser.rs", "");
    for (typed, meant) in [
        ("docs/shot 9.15 am.txt", r#""Docs/Shot 9.15\u202fAM.txt""#),
        ("café.md", r#""cafe\u0301.md""#),
        ("报告(终).md", "`报告（终）.md`"),
        ("src/praser.rs", "; did you mean `src/parser.rs`?"),
    ] {
        for (tool, args) in [
            ("read_file", json!({"path": typed})),
            ("grep", json!({"path": typed, "pattern": "a"})),
            ("glob", json!({"pattern": typed})),
            (
                "edit_file",
                json!({"path": typed, "old_text": "a", "new_text": "b"}),
            ),
        ] {
            let told = project.call(tool, args).await;
            // A file system that ignores case and composition finds some of them by itself.
            if !project.path(typed).exists() {
                let folder_only = tool == "glob" && typed.starts_with("docs/");
                has(
                    &told.content.text(),
                    if folder_only { "`Docs`" } else { meant },
                );
            }
        }
    }
}

#[tokio::test]
async fn no_hint_names_a_hidden_file_or_another_one_outside() {
    let project = Project::with(hiding_secrets);
    project.put("secret.env", "").put("../salary.txt", "");
    project.link("alias.env", "secret.env").link("outer", "..");
    for typed in ["secert.env", "alais.env", "../salry.txt", "outr/salry.txt"] {
        let told = project.error("read_file", json!({"path": typed})).await;
        for name in ["secret", "alias", "salary"] {
            assert!(!told.contains(name), "{told}");
        }
    }
}
