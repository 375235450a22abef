use std::{fs, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_core::{
    AgentBuilder, Effects, Run,
    point::{ToolGate, Verdict},
};

use crate::support::*;

/// A project whose gate notes each call and denies it.
struct Gated(Project, Arc<Mutex<Option<ToolGate>>>);

impl Gated {
    fn new(change: fn(AgentBuilder) -> AgentBuilder) -> Self {
        let seen = Arc::<Mutex<_>>::default();
        let noted = seen.clone();
        let gate = async move |call: &ToolGate| {
            *noted.lock() = Some(call.clone());
            Ok(Verdict::deny("only looking"))
        };
        Self(Project::with(|builder| change(builder).on(gate)), seen)
    }

    async fn gate(&self, tool: &str, args: Value) -> ToolGate {
        has(&self.0.error(tool, args).await, "only looking");
        self.1.lock().take().unwrap()
    }

    async fn preview(&self, tool: &str, args: Value) -> String {
        self.gate(tool, args).await.effects.preview.unwrap()
    }
}

#[tokio::test]
async fn gates_see_where_a_path_really_leads() {
    let gated = Gated::new(|builder| builder);
    let project = &gated.0;
    project
        .put("../other/f", "x")
        .link("out", "../other")
        .link("dangling", "../other/new");
    let at = |name| project.outside.join(name);
    let reads = |name| Effects::default().read(at(name));
    let writes = |name| Effects::default().write(at(name));
    let home = std::env::home_dir().unwrap();
    let home = Effects::default().read(tenon_kit::resolve_path(&home, "notes".as_ref()));
    for (tool, args, expected) in [
        ("read_file", json!({"path": "../other/f"}), reads("other/f")),
        ("read_file", json!({"path": "out/../x"}), reads("x")),
        ("read_file", json!({"path": "~/notes"}), home),
        (
            "write_file",
            json!({"path": "dangling", "content": ""}),
            writes("other/new"),
        ),
        (
            "write_file",
            json!({"path": "new/../out/a/b", "content": ""}),
            writes("other/a/b"),
        ),
        (
            "edit_file",
            json!({"path": "out/f", "old_text": "x", "new_text": "y"}),
            reads("other/f").write(at("other/f")),
        ),
        ("grep", json!({"pattern": "x"}), reads("project")),
        (
            "grep",
            json!({"pattern": "x", "path": "out"}),
            reads("other"),
        ),
        ("glob", json!({"pattern": "**/*"}), reads("project")),
        ("glob", json!({"pattern": "out/*"}), reads("other")),
        ("glob", json!({"pattern": ".."}), reads("")),
        (
            "glob",
            json!({"pattern": "../*/f", "path": "out"}),
            reads(""),
        ),
        ("glob", json!({"pattern": at("other/**")}), reads("other")),
        ("bash", json!({"command": "ls"}), Effects::default()),
    ] {
        let mut call = gated.gate(tool, args).await;
        call.effects.preview = None;
        let revision = call.effects.revision.take();
        assert_eq!(revision.is_some(), !expected.writes.is_empty());
        assert_eq!(call.effects, expected, "{}", call.args);
        assert_eq!(
            call.read_only,
            ["read_file", "grep", "glob"].contains(&tool)
        );
    }
    assert_eq!(at("other").read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn the_preview_is_a_diff_or_the_command() {
    let gated = Gated::new(|builder| builder);
    gated.0.put("f", "a\nb\n");
    let diff = "--- f\n+++ f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n";
    assert_eq!(
        gated
            .preview("write_file", json!({"path": "f", "content": "a\nc\n"}))
            .await,
        diff
    );
    assert_eq!(
        gated
            .preview(
                "edit_file",
                json!({"path": "f", "old_text": "b", "new_text": "c"})
            )
            .await,
        diff
    );
    let new = gated
        .preview("write_file", json!({"path": "g", "content": "a\n"}))
        .await;
    assert_eq!(new, "--- /dev/null\n+++ g\n@@ -0,0 +1 @@\n+a\n");
    let long = gated
        .preview(
            "write_file",
            json!({"path": "g", "content": "line\n".repeat(50_000)}),
        )
        .await;
    assert!(long.len() < 48_000 && long.ends_with("are not shown.]"));
    assert_eq!(
        gated.preview("bash", json!({"command": "ls -l"})).await,
        "ls -l"
    );
}

#[tokio::test]
async fn nothing_about_a_file_is_told_before_the_gates() {
    let gated = Gated::new(hiding_secrets);
    gated
        .0
        .put("secret", "key=hunter2\n")
        .put("dir/f", "")
        .fifo("pipe");
    for path in ["secret", "dir", "pipe", "gone"] {
        let edit = gated
            .preview(
                "edit_file",
                json!({"path": path, "old_text": "key", "new_text": "k"}),
            )
            .await;
        let write = gated
            .preview("write_file", json!({"path": path, "content": "k"}))
            .await;
        assert!(
            edit.contains("+k") && write.contains("+k") && !(edit + &write).contains("hunter2")
        );
    }
}

#[tokio::test]
async fn calls_of_one_message_build_on_each_other() {
    let model = calling([
        ("write_file", json!({"path": "f", "content": "a b"})),
        (
            "edit_file",
            json!({"path": "f", "old_text": "a", "new_text": "one"}),
        ),
        (
            "edit_file",
            json!({"path": "f", "old_text": "one b", "new_text": "one two"}),
        ),
        ("read_file", json!({"path": "f"})),
    ]);
    let project = Project::of(builder(&model).on(async |_: &ToolGate| Ok(Verdict::Pass)));
    assert_eq!(project.results().await[3].content.text(), "1\tone two");
}

#[tokio::test]
async fn a_link_made_by_an_earlier_call_is_judged() {
    let model = calling([
        ("bash", json!({"command": "ln -s .. out"})),
        ("write_file", json!({"path": "out/f", "content": "x"})),
    ]);
    let project = Project::of(builder(&model).on(async |call: &ToolGate, run: Run| {
        let leaves = call
            .effects
            .writes
            .iter()
            .any(|path| !path.starts_with(run.folder()));
        Ok(leaves.then(|| Verdict::deny("outside")))
    }));
    has(&project.results().await[1].content.text(), "outside");
    assert!(!project.outside.join("f").exists());
}

#[tokio::test]
async fn a_link_that_changes_after_the_gates_is_not_followed() {
    let project = Project::with(|builder| {
        builder.on(async |_: &ToolGate, run: Run| {
            let link = run.folder().join("link");
            fs::remove_file(&link)?;
            std::os::unix::fs::symlink("../other", link)?;
            Ok(Verdict::Pass)
        })
    });
    project
        .put("../other/f", "kept")
        .put("own/f", "")
        .link("link", "own");
    let refusal = project
        .error("write_file", json!({"path": "link/f", "content": "x"}))
        .await;
    has(&refusal, "leads elsewhere");
    assert_eq!(project.text("../other/f"), "kept");
}

#[tokio::test]
async fn a_chain_of_links_too_long_to_judge_is_not_followed() {
    let project = Project::new();
    project.put("../other/f", "private").link("45", "../other");
    for n in 0..45 {
        project.link(&n.to_string(), (n + 1).to_string());
    }
    has(
        &project.error("read_file", json!({"path": "0/f"})).await,
        "too many links",
    );
    has(
        &project
            .error("grep", json!({"pattern": ".", "path": "0"}))
            .await,
        "too many links",
    );
}
