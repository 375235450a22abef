use tenon_core::{Agent, AgentBuilder, BoxError, RunOptions, testing::ScriptedModel};
use tenon_kit::point::{MayRead, MayReadReply};

fn agent() -> AgentBuilder {
    Agent::builder("test").model(ScriptedModel::new([]))
}

async fn is_hidden(agent: AgentBuilder, path: &str) -> bool {
    let run = agent.build().unwrap().standalone(RunOptions::default());
    let hidden_by = run.dispatch(&mut MayRead::new(path, "grep")).await;
    hidden_by.unwrap().is_some()
}

#[tokio::test]
async fn a_file_shows_unless_a_hook_denies_it() {
    let guarded = || {
        agent().on(async |file: &MayRead| {
            let has_keys = file.path.ends_with(".env");
            Ok(has_keys.then(|| MayReadReply::deny("it has keys")))
        })
    };
    assert!(!is_hidden(agent(), "/project/.env").await);
    assert!(!is_hidden(guarded(), "/project/main.rs").await);
    assert!(is_hidden(guarded(), "/project/.env").await);
}

#[tokio::test]
async fn a_hook_that_fails_hides_the_file() {
    let broken = agent().on(async |_: &MayRead| Err::<(), BoxError>("broken".into()));
    assert!(is_hidden(broken, "/project/main.rs").await);
}
