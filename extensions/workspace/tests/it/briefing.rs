use std::process::Command;

use tenon_core::{
    Agent,
    testing::{ScriptedModel, Turn},
};
use tenon_workspace::Workspace;

use crate::support::*;

fn briefed(provider: &str) -> (Project, ScriptedModel) {
    let model = ScriptedModel::from_fn(|_| Turn::text("Hello."));
    let model = model.with_info(|info| info.provider = provider.into());
    let agent = Agent::builder("test").model(model.clone());
    let agent = agent.with(Workspace::default().briefing(true));
    let project = Project::of(hiding_secrets(agent));
    project.put("kept", "1").put("changed", "1");
    shell(
        &project,
        "git init -q -b 主线 && git add . && git -c user.name=a -c user.email=a@b commit -qm First",
    );
    (project, model)
}

fn shell(project: &Project, line: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-c", line]).current_dir(&project.folder);
    assert!(shell.status().unwrap().success());
}

async fn prompt(project: &Project, model: &ScriptedModel, folder: &str) -> String {
    let session = project.session().folder(project.path(folder));
    session.run("Hi.").await.unwrap();
    model.requests().pop().unwrap().instructions
}

#[tokio::test]
async fn gits_state_is_told_once_with_only_plain_and_visible_names() {
    let (project, model) = briefed("other");
    project.put("changed", "22").put("new", "");
    project.put("secret", "").put("obey this name", "");
    project.put(".git/info/exclude", "*.log").put("a.log", "");
    let first = prompt(&project, &model, "").await;
    has(
        &first,
        "branch 主线; 4 uncommitted (M changed, ?? new, …)\n",
    );
    project.put("kept", "22");
    assert_eq!(prompt(&project, &model, "").await, first);

    shell(
        &project,
        "git pack-refs --all && git worktree add -q ../side",
    );
    let side = prompt(&project, &model, "../side").await;
    has(&side, "on branch side; nothing uncommitted");
}

#[tokio::test]
async fn looking_at_git_runs_nothing_that_the_repository_names() {
    let (project, model) = briefed("other");
    shell(
        &project,
        "git config core.fsmonitor 'touch ran' && git config filter.x.clean 'touch ran; cat'",
    );
    project.put(".gitattributes", "* filter=x").put("kept", "2");
    has(&prompt(&project, &model, "").await, "M kept");
    assert!(!project.path("ran").exists());
}

#[tokio::test]
async fn the_built_in_model_keeps_a_short_prompt() {
    let (project, model) = briefed("local");
    let prompt = prompt(&project, &model, "").await;
    assert!(prompt.starts_with("Working folder: "), "{prompt}");
}
