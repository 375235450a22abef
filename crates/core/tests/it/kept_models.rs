//! Which model a session's next run has.

use std::sync::Arc;

use tenon_core::{
    Agent, AgentBuilder, Model,
    model::{ModelError, ModelErrorKind, PresetSource},
    store::{Filter, MemoryStore},
    testing::{ScriptedModel, Turn},
};

/// Models that answer with their own name.
struct Presets(&'static [&'static str]);

impl PresetSource for Presets {
    fn model(&self, name: &str) -> Result<Arc<dyn Model>, ModelError> {
        if !self.0.contains(&name) {
            return Err(ModelError::new(ModelErrorKind::NotFound, "no such model"));
        }
        Ok(Arc::new(ScriptedModel::new([Turn::text(name)])))
    }
}

fn builder(default: &str) -> AgentBuilder {
    let presets = Presets(&["dear", "cheap"]);
    Agent::builder("test")
        .presets(presets)
        .default_preset(default)
}

async fn next_model(agent: &Agent, session: &str) -> String {
    agent.session(session).run("go").await.unwrap().text
}

#[tokio::test]
async fn a_session_keeps_the_model_that_it_was_given_while_that_may_be_used() {
    for (later, expected) in [
        (builder("dear"), "cheap"),
        (builder("dear").keep_models(false), "dear"),
        (builder("dear").presets(Presets(&["dear"])), "dear"),
    ] {
        let store = Arc::new(MemoryStore::new());
        let first = builder("cheap")
            .shared_store(store.clone())
            .build()
            .unwrap();
        first
            .session("given")
            .model("cheap")
            .run("go")
            .await
            .unwrap();
        assert_eq!(next_model(&first, "other").await, "cheap");

        let later = later.shared_store(store).build().unwrap();
        assert_eq!(next_model(&later, "given").await, expected);
        assert_eq!(next_model(&later, "given").await, expected);
        assert_eq!(next_model(&later, "other").await, "dear");
    }
}

#[tokio::test]
async fn a_fresh_fork_has_the_folder_and_the_model_of_its_source() {
    let agent = builder("dear").build().unwrap();
    let session = agent.session("s").folder("/here").model("cheap");
    session.run("go").await.unwrap();
    agent.session("s").fork("fork").await.unwrap();

    let mut filter = Filter::default();
    filter.folder = Some("/here".into());
    filter.id = Some("fork".into());
    let found = agent.store().sessions(&filter).await.unwrap();
    assert_eq!(found[0].digest.model.as_deref(), Some("cheap"));
    assert_eq!(next_model(&agent, "fork").await, "cheap");
}
