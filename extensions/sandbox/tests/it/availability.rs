//! When the tools are offered and can run: with other kernels, and other providers.

use serde_json::json;
use tenon_confine::Support;
use tenon_core::{
    Agent, RunOptions,
    model::{Model, ModelInfo, ModelStream, Request},
    testing::{ScriptedModel, Turn},
};
use tenon_permissions::Permissions;
use tenon_sandbox::Sandbox;
use tenon_workspace::Workspace;

#[tokio::test]
async fn nothing_runs_where_it_cannot_be_confined() {
    let folder = tempfile::tempdir().unwrap();
    let agent = Agent::builder("helper")
        .model(ScriptedModel::new([]))
        .with(Workspace::default())
        .with(Sandbox::default().bash(true).using(Support::default()));
    let run = agent.build().unwrap().standalone(RunOptions::default());
    let line = format!("touch {}/made", folder.path().display());
    for (tool, args) in [
        ("bash", json!({ "command": line })),
        (
            "code_interpreter",
            json!({ "language": "shell", "code": line }),
        ),
    ] {
        let result = run.call_tool(tool, args).await.unwrap();
        assert!(result.is_error);
        assert!(
            result.content.text().contains("Nothing was run"),
            "{result:?}"
        );
    }
    assert!(!folder.path().join("made").exists());
}

#[tokio::test]
async fn bash_keeps_asking_without_mount_namespaces() {
    let folder = tempfile::tempdir().unwrap();
    let mut support = Support::detect();
    support.mount_namespaces = false;
    let agent = Agent::builder("helper")
        .model(ScriptedModel::new([Turn::call(
            "bash",
            json!({ "command": "touch made" }),
        )]))
        .with(Workspace::default())
        .with(Permissions::default())
        .with(Sandbox::default().bash(true).using(support));
    let session = agent.build().unwrap().session("s").folder(folder.path());
    let end = session.run("go").await.unwrap();
    assert!(
        end.approvals[0].asks[0]
            .reason
            .contains("no mount namespaces")
    );
}

#[tokio::test]
async fn old_folders_go_even_if_the_agent_unloads_at_once() {
    let root = tempfile::tempdir().unwrap();
    let old = root.path().join("0".repeat(32));
    std::fs::create_dir(&old).unwrap();
    let opened = std::fs::File::open(&old).unwrap();
    opened.set_modified(std::time::UNIX_EPOCH).unwrap();
    let agent = Agent::builder("helper")
        .model(ScriptedModel::new([]))
        .with(Sandbox::default().folder(root.path()))
        .build()
        .unwrap();
    agent.start();
    agent.shutdown().await;
    assert!(!old.exists());
}

/// Answers with the number of tools that it was offered.
struct Counting(ModelInfo);

impl Model for Counting {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    fn stream(&self, request: Request) -> ModelStream {
        ScriptedModel::new([Turn::text(request.tools.len().to_string())]).stream(request)
    }
}

#[tokio::test]
async fn the_built_in_model_gets_the_interpreter_only_on_request() {
    for (provider, table, count) in [
        ("openai", json!({}), "1"),
        ("openai", json!({ "interpreter": false }), "0"),
        ("local", json!({}), "0"),
        ("local", json!({ "interpreter": true }), "1"),
    ] {
        let agent = Agent::builder("helper").model(Counting(ModelInfo::new(provider, "any")));
        let agent = agent
            .with(Sandbox::default())
            .config("sandbox", table)
            .build()
            .unwrap();
        assert_eq!(agent.session("s").run("go").await.unwrap().text, count);
    }
}
