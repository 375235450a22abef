use tenon_core::{AgentBuilder, BoxError, RunOptions};
use tenon_kit::point::{MayRead, MayReadReply};

use crate::support::scripted;

async fn is_hidden(agent: AgentBuilder, path: &str) -> bool {
    let run = agent.build().unwrap().standalone(RunOptions::default());
    run.dispatch(&mut MayRead::new(path, "grep"))
        .await
        .unwrap()
        .is_some()
}

#[tokio::test]
async fn a_file_shows_unless_a_hook_denies_it() {
    let guarded = || {
        scripted([]).on(async |file: &MayRead| {
            Ok(file
                .path
                .ends_with(".env")
                .then(|| MayReadReply::deny("it has keys")))
        })
    };
    assert!(!is_hidden(scripted([]), "/project/.env").await);
    assert!(!is_hidden(guarded(), "/project/main.rs").await);
    assert!(is_hidden(guarded(), "/project/.env").await);
}

#[tokio::test]
async fn a_hook_that_fails_hides_the_file() {
    let broken = scripted([]).on(async |_: &MayRead| Err::<(), BoxError>("broken".into()));
    assert!(is_hidden(broken, "/project/main.rs").await);
}
