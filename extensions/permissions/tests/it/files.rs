//! Paths, links and the files that rules hide.

use serde_json::json;
use tenon_kit::point::{HiddenPaths, MayRead};
use tenon_permissions::Permissions;

use crate::support::Project;

#[tokio::test]
async fn files_are_free_inside_the_workspace_and_ask_outside_it() {
    let project = Project::new(json!({}));
    for tool in [
        "read_file",
        "write_file",
        "edit_file",
        "grep",
        "glob",
        "upload",
    ] {
        let inside = [
            ".",
            "f",
            "new/deep/g",
            "d/../f",
            "code/a.rs",
            "../work/f",
            ".gitignore",
        ];
        project.paths(tool, "runs", &inside).await;
        let outside = [
            "..",
            "../outside/notes",
            "out/notes",
            "out/../f",
            "dangling",
            "../work2/f",
        ];
        project.paths(tool, "asks", &outside).await;
    }
    let reason = project
        .call("read_file", json!({ "path": "out/notes" }))
        .await
        .reason();
    let real = project.root.join("outside/notes");
    assert_eq!(
        reason,
        format!(
            "`read_file` reads `{}`, which is outside the workspace",
            real.display()
        )
    );
}

#[tokio::test]
async fn a_workspace_behind_a_link_is_the_same_workspace() {
    let mut project = Project::new(json!({ "deny": ["read_file(secrets/**)"] }));
    std::os::unix::fs::symlink(&project.work, project.root.join("link")).unwrap();
    project.work = project.root.join("link");
    project.paths("read_file", "runs", &["f"]).await;
    project.paths("read_file", "denied", &["secrets/key"]).await;
    project.lines("runs", &["cd d && cat x.py"]).await;
    project.lines("denied", &["cat secrets/key"]).await;
}

#[tokio::test]
async fn writes_under_git_and_tenon_ask_unless_a_rule_spells_them_out() {
    let paths = [
        ".git/config",
        ".git/hooks/x",
        ".tenon/config.toml",
        "d/.git/x",
        "repo/x",
        ".GIT/x",
    ];
    for allow in [json!([]), json!(["write_file(**)", "bash(cp *)"])] {
        let project = Project::new(json!({ "allow": allow }));
        project.paths("write_file", "asks", &paths).await;
        project.paths("edit_file", "asks", &paths).await;
        project.paths("read_file", "runs", &paths).await;
        project
            .lines("asks", &["cp f .git/config", "echo x > repo/config"])
            .await;
    }
    let project = Project::new(json!({ "allow": ["write_file(.git/info/*)"] }));
    project
        .paths("write_file", "runs", &[".git/info/exclude"])
        .await;
    project.paths("write_file", "asks", &paths).await;
}

#[tokio::test]
async fn tenons_own_files_ask_whatever_is_allowed() {
    let project = Project::with(|root, agent| {
        let own = Permissions::default()
            .protect(root.join("own"))
            .protect(root.join("work/secrets"));
        agent.with(own.allow("*").deny("write_file(secrets/key)"))
    });
    for tool in ["read_file", "write_file", "grep"] {
        project
            .paths(
                tool,
                "asks",
                &["../own/config.toml", "out/../own/new", "secrets/new"],
            )
            .await;
        project
            .paths(tool, "runs", &["f", "../outside/notes"])
            .await;
    }
    project
        .paths("write_file", "denied", &["secrets/key"])
        .await;
    project
        .lines(
            "asks",
            &[
                "cat ../own/*",
                "echo x > ../own/config.toml",
                "grep -r x .",
                "cp f ../own",
                "vi secrets/key",
            ],
        )
        .await;
    project.lines("runs", &["grep -r x src", "make"]).await;
    assert!(!project.shows("secrets/key").await && project.shows("f").await);
}

#[tokio::test]
async fn a_denied_file_is_denied_by_any_name_and_to_any_tool() {
    let project = Project::new(json!({ "deny": ["read_file(**/.env)", "read_file(secrets)"] }));
    let names = [
        ".env",
        "./.env",
        "d/.env",
        "d/../.env",
        "alias",
        "out/.env",
        "secrets/key",
    ];
    for tool in ["read_file", "edit_file", "grep", "upload"] {
        project.paths(tool, "denied", &names).await;
        project
            .paths(tool, "runs", &[".", "f", ".envrc", "secrets2/key"])
            .await;
    }
}

#[tokio::test]
async fn a_rule_holds_for_a_links_own_name_but_a_link_does_not_stretch_an_allow_rule() {
    let project =
        Project::new(json!({ "deny": ["read_file(alias)"], "allow": ["write_file(out/**)"] }));
    project.paths("read_file", "denied", &["alias"]).await;
    project.paths("write_file", "asks", &["out/notes"]).await;
    let project = Project::new(json!({ "allow": ["read_file(../outside/**)"] }));
    project
        .paths("read_file", "runs", &["out/notes", "../outside/notes"])
        .await;
    project.paths("write_file", "asks", &["out/notes"]).await;
    project.lines("runs", &["cat out/notes"]).await;
}

#[tokio::test]
async fn a_search_does_not_show_what_read_file_is_denied_or_asks_for() {
    let project =
        Project::new(json!({ "deny": ["read_file(.env)"], "ask": ["read_file(secrets/**)"] }));
    for (path, shown) in [
        (".env", false),
        ("d/.env", false),
        ("alias", false),
        ("secrets/key", false),
        ("f", true),
    ] {
        assert_eq!(project.shows(path).await, shown, "{path}");
    }
    for rule in ["read_file", "*", "grep(f)"] {
        assert!(
            !Project::new(json!({ "deny": [rule] })).shows("f").await,
            "{rule}"
        );
    }
    assert!(Project::new(json!({})).shows(".env").await);
}

#[tokio::test]
async fn a_read_only_command_does_not_show_a_denied_file() {
    for allow in [
        json!([]),
        json!(["bash(cat *)", "bash(grep *)"]),
        json!(["bash"]),
    ] {
        let project = Project::new(json!({ "deny": ["read_file(**/.env)"], "allow": allow }));
        project
            .lines(
                "denied",
                &[
                    "cat .env",
                    "cat alias",
                    "head -1 d/.env",
                    "cat .e*",
                    "cat .en[v]",
                    "cat .{env,x}",
                    "cat < .env",
                    "echo $(<.env)",
                    "cd d && cat .env",
                    "grep x .env",
                    "grep -f .env f",
                    "sed -n 1p .env",
                    "sort .env",
                    "diff f .env",
                    "git show HEAD:.env",
                    "git blame .env",
                    "cp .env g",
                    "base64 .env",
                    "cat -- .env",
                    "source .env",
                ],
            )
            .await;
        project
            .lines(
                "asks",
                &[
                    "grep -r x",
                    "grep -rn x .",
                    "grep --recursive x d",
                    "grep -d recurse x .",
                    "rg x",
                    "diff -r d src",
                    "x=.env; cat $x",
                    "find . -name .env | xargs cat",
                    "python3 x.py .env",
                    "find . -exec cat {} +",
                ],
            )
            .await;
        project
            .lines(
                "runs",
                &[
                    "cat f",
                    "grep -r x src",
                    "ls -a",
                    "grep .env f",
                    "git diff -- f",
                ],
            )
            .await;
    }
    let project = Project::new(json!({ "deny": ["read_file(**/.env)"] }));
    project
        .lines("asks", &["git diff", "git log -p", "git show HEAD"])
        .await;
    project
        .lines("runs", &["git diff --stat", "git log", "git status"])
        .await;
}

#[tokio::test]
async fn a_rule_about_writing_holds_for_edits_and_the_shell() {
    let project = Project::new(json!({ "deny": ["write_file(src/**)"], "allow": ["bash"] }));
    project
        .paths("edit_file", "denied", &["src/a.rs", "code/new.rs"])
        .await;
    project.paths("read_file", "runs", &["src/a.rs"]).await;
    project
        .lines(
            "denied",
            &[
                "echo x > src/a.rs",
                "sed -i s/a/b/ src/*",
                "rm src/a.rs",
                "cp f src",
            ],
        )
        .await;
}

#[tokio::test]
async fn a_file_tool_that_declares_no_effects_is_judged_by_its_path() {
    let project = Project::new(json!({ "deny": ["read_file(.env)"] }));
    for (tool, path, wanted) in [
        ("read_file", "alias", "denied"),
        ("write_file", "out/x", "asks"),
        ("edit_file", "f", "runs"),
    ] {
        let outcome = project
            .call(tool, json!({ "path": path, "undeclared": true }))
            .await;
        assert_eq!(outcome.kind(), wanted, "{tool}");
    }
}

#[tokio::test]
async fn a_rule_about_writing_asks_once_and_leaves_the_diff_to_be_shown() {
    let project = Project::new(json!({ "ask": ["edit_file(src/**)"] }));
    let reason = project
        .call("edit_file", json!({ "path": "src/a.rs" }))
        .await
        .reason();
    assert_eq!(
        reason,
        "`edit_file` writes `src/a.rs`, which matches the ask rule `edit_file(src/**)`"
    );
    assert!(project.shows_through("edit_file", "src/a.rs").await);
}

#[tokio::test]
async fn a_searchs_filter_hides_just_what_the_hook_does() {
    let parts = [
        "a",
        "b.pem",
        "work",
        "*",
        "**",
        "*.pem",
        "?",
        "{a,b.pem}",
        "{a/*,work}",
        "[ab]*",
    ];
    let names = ["a", "b.pem", "work", "ab", "x\ny"];
    let mut random = fastrand::Rng::with_seed(18);
    let mut path_of = |parts: &[&str]| {
        let length = random.usize(1..4);
        Vec::from_iter((0..length).map(|_| parts[random.usize(..parts.len())])).join("/")
    };
    for round in 0..60 {
        let start = ["", "./", "../", "**/"][round % 4];
        let rule = format!("read_file({start}{})", path_of(&parts));
        let other = format!("grep({})", path_of(&parts));
        let project = Project::new(json!({ "deny": [rule], "ask": [other] }));
        let hides = HiddenPaths::of(&project.run(), "grep").unwrap();
        for folder in [&project.work, &project.root].repeat(15) {
            let path = folder.join(path_of(&names));
            let is_shown = project.shows_through("grep", path.to_str().unwrap()).await;
            assert_eq!(hides(&path), !is_shown, "{rule} {other} {path:?}");
        }
    }
}

#[tokio::test]
async fn no_filter_stands_in_for_another_extensions_hook() {
    let project = Project::with(|_, agent| {
        let agent = agent.with(Permissions::default().deny("read_file(.env)"));
        agent.on(async |_: &MayRead| Ok(()))
    });
    assert!(HiddenPaths::of(&project.run(), "grep").is_none());
}

#[tokio::test]
async fn a_rule_about_an_argument_holds_for_it_in_a_list_of_edits() {
    let project = Project::new(json!({ "deny": ["edit_file(new_text=*eval*)"] }));
    let edits = json!({ "path": "f", "edits": [{ "new_text": "a" }, { "new_text": "eval()" }] });
    assert_eq!(project.call("edit_file", edits).await.kind(), "denied");
}
