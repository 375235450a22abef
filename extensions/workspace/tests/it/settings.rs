use std::time::Duration;

use serde_json::{Value, json};
use tenon_core::{
    Agent, BuildError, CallStatus, RunOptions, User,
    testing::{ScriptedModel, Turn},
};
use tenon_workspace::Workspace;

use crate::support::*;

async fn offered(workspace: Workspace, table: Value) -> Vec<String> {
    let builder = Agent::builder("test")
        .model(ScriptedModel::new([]))
        .with(workspace);
    let agent = builder.config("workspace", table).build().unwrap();
    let tools = agent
        .standalone(RunOptions::default())
        .tools()
        .await
        .unwrap();
    let size = |tool: &tenon_core::model::ToolSpec| {
        tool.description.len() + tool.parameters.to_string().len()
    };
    assert!(tools.iter().map(|tool| size(tool)).sum::<usize>() < 3300);
    tools.iter().map(|tool| tool.name.clone()).collect()
}

#[tokio::test]
async fn the_tools_are_brief_and_can_be_chosen() {
    let all = [
        "read_file",
        "write_file",
        "edit_file",
        "bash",
        "grep",
        "glob",
    ];
    assert_eq!(offered(Workspace::default(), json!({})).await, all);
    let shell = Workspace::default().tools(["bash"]);
    assert_eq!(offered(shell.clone(), json!({})).await, ["bash"]);
    assert_eq!(
        offered(shell, json!({"tools": ["grep", "read_file"]})).await,
        ["read_file", "grep"]
    );
    assert!(
        offered(Workspace::default(), json!({"roles": []}))
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn a_user_without_the_role_gets_neither_tools_nor_instructions() {
    let model = ScriptedModel::from_fn(|_| Turn::text("Hello."));
    let project =
        Project::of(builder(&model).config("workspace", json!({"roles": ["admin", "dev"]})));
    project.put("AGENTS.md", "rules");
    project
        .session()
        .user(User::new("guest"))
        .run("Hi.")
        .await
        .unwrap();
    project
        .session()
        .user(User::new("li").with_role("dev"))
        .run("Hi.")
        .await
        .unwrap();
    let requests = model.requests();
    assert!(requests[0].tools.is_empty() && requests[0].instructions.is_empty());
    assert!(requests[1].tools.len() == 6 && requests[1].instructions.contains("rules"));
    assert_eq!(
        project.call("glob", json!({"pattern": "*"})).await.status,
        CallStatus::UnknownTool
    );
}

#[tokio::test]
async fn time_outs_have_a_default_and_a_ceiling() {
    let workspace = Workspace::default().shell_timeout(Duration::from_millis(100));
    let builder = Agent::builder("test")
        .model(ScriptedModel::new([]))
        .with(workspace);
    let project = Project::of(builder.config("workspace", json!({"max_shell_timeout": "200ms"})));
    let usual = project.error("bash", json!({"command": "sleep 300"})).await;
    assert!(usual.contains("after 0.1 s") && usual.contains("larger timeout"));
    let capped = project
        .error("bash", json!({"command": "sleep 300", "timeout": 500}))
        .await;
    assert_eq!(capped, "[The command timed out after 0.2 s and was ended.]");
}

#[test]
fn a_wrong_setting_is_named() {
    for (table, key, cause) in [
        (json!({"tools": ["grep", "bsah"]}), "tools.1", "`bash`"),
        (
            json!({"shell_timout": "1s"}),
            "shell_timout",
            "`shell_timeout`",
        ),
        (
            json!({"shell_timeout": "0s"}),
            "shell_timeout",
            "more than 0",
        ),
        (json!({"shell_timeout": 30}), "shell_timeout", "duration"),
        (
            json!({"shell_timeout": "2m", "max_shell_timeout": "1m"}),
            "shell_timeout",
            "longer",
        ),
        (
            json!({"hide_env": ["A", "*B*"]}),
            "hide_env.1",
            "more than one",
        ),
    ] {
        let built = builder(&ScriptedModel::new([]))
            .config("workspace", table)
            .build();
        let Err(BuildError::Config(error)) = built else {
            panic!("{key}: {built:?}");
        };
        assert_eq!(error.key.join("."), format!("ext.workspace.{key}"));
        has(&error.message, cause);
    }
}
