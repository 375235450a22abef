use serde_json::json;
use tenon_core::{
    Agent, Decision, RunOptions, Source, ToolResult,
    point::{Input, InputReply},
    testing::{ScriptedModel, Turn},
};
use tenon_standard::AskUser;

fn attended() -> RunOptions {
    let mut options = RunOptions::default();
    options.attended = true;
    options
}

async fn result_of(decision: Decision) -> ToolResult {
    let args = json!({ "question": "Which host?", "choices": ["a.example", "b.example"] });
    let model = ScriptedModel::new([Turn::call("ask_user", args), Turn::text("Done.")]);
    let agent = Agent::builder("test").model(model).with(AskUser);
    let agent = agent.on(async |input: &Input| {
        Ok(input
            .text
            .contains("rude")
            .then(|| InputReply::reject("be kind")))
    });
    let session = agent.build().unwrap().session("s").options(attended());
    let end = session.run("Go.").await.unwrap();
    session
        .decide(&end.approvals[0].id, decision)
        .await
        .unwrap();
    session.resume().await.unwrap();
    session.history().await.unwrap()[2]
        .result()
        .unwrap()
        .clone()
}

#[tokio::test]
async fn it_is_offered_only_where_someone_can_answer() {
    let agent = Agent::builder("test").model(ScriptedModel::new([]));
    let agent = agent.with(AskUser).build().unwrap();
    let count = async |options| agent.standalone(options).tools().await.unwrap().len();
    assert_eq!(count(attended()).await, 1);
    assert_eq!(count(RunOptions::default()).await, 0);
}

#[tokio::test]
async fn only_what_is_typed_is_the_users_text_and_it_passes_the_input_hooks() {
    let typed = result_of(Decision::answer("ann", "c.example")).await;
    assert_eq!(typed.content.text(), "c.example");
    assert_eq!(typed.source, Some(Source::User));
    assert_eq!(
        result_of(Decision::answer("ann", "b.example")).await.source,
        None
    );
    let refused = result_of(Decision::answer("ann", "rude words")).await;
    assert!(refused.is_error && !refused.content.text().contains("rude"));
    let declined = result_of(Decision::deny("ann")).await;
    assert_eq!(declined.content.text(), "The user did not answer.");
}
