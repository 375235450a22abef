//! Reloading, stopping, and taking up what was left.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tenon_core::{
    User, async_trait,
    store::{MemoryStore, Work},
};
use tenon_kit::serving::Settings;
use tenon_runtime::{AgentSource, Error, HeldAgent, Loaded, Role, Runtime};

use crate::rig::*;

/// Each refresh drops the first of these agents.
struct EverChanging(Mutex<Vec<Arc<Loaded>>>);

#[async_trait]
impl AgentSource for EverChanging {
    fn current(&self) -> Arc<Loaded> {
        self.0.lock()[0].clone()
    }

    async fn refresh(self: Arc<Self>) {
        self.0.lock().remove(0);
    }

    async fn agent_for(&self, _: &Work) -> Result<HeldAgent, tenon_core::Error> {
        Ok(self.current())
    }
}

#[tokio::test]
async fn each_message_gets_the_latest_agent() {
    let store = Arc::new(MemoryStore::new());
    let agents = ["Stale.", "First.", "Second."].map(|text| {
        let agent = agent([Reply::text(text)]).shared_store(store.clone());
        Arc::new(Loaded::new(
            agent.build().unwrap(),
            Settings::default(),
            ".",
        ))
    });
    let source = EverChanging(Mutex::new(agents.into()));
    let runtime = Runtime::new(Arc::new(source), Role::Standalone);
    for expected in ["First.", "Second."] {
        assert_eq!(ask(&runtime, "ann", "Hi").await.text, expected);
    }
}

#[tokio::test]
async fn a_run_that_a_stop_cut_off_is_resumed_by_the_next_runtime() {
    let store = Arc::new(MemoryStore::new());
    let mut settings = Settings::default();
    settings.shutdown_grace = Duration::ZERO;
    let stuck = agent([Reply::text("So far").and(Reply::hang())]).shared_store(store.clone());
    let first = runtime_with(stuck, settings, Role::Standalone);
    let mut turn = send(&first, "ann", "Go").await;
    until_text(&mut turn).await;
    first.stop().await;
    assert!(matches!(turn.end().await, Err(Error::Stopped)));
    let options = first.options(User::new("ann"), "test");
    let late = first.send("s", options, "Late".into()).await;
    assert!(matches!(late, Err(Error::Stopping)));

    let second = runtime(agent([Reply::text("Back.")]).shared_store(store));
    tokio::select! {
        () = second.keep_recovering() => unreachable!(),
        end = nth_end(&second, 1) => assert_eq!(end.text, "Back."),
    }
}

#[tokio::test(start_paused = true)]
async fn no_more_runs_go_at_once_than_fit_even_among_those_that_are_resumed() {
    let agent = agent(vec![Reply::text("So far").and(Reply::hang()); 4]);
    let agent = agent.build().unwrap();
    let loaded = Loaded::new(agent.clone(), Settings::default(), "/project");
    let runtime = Runtime::with_capacity(Arc::new(Arc::new(loaded)), Role::Standalone, 1);
    let options = runtime.options(User::new("ann"), "test");
    for id in ["a", "b"] {
        let session = agent.session(id).options(options.clone());
        session.submit("Go").await.unwrap();
    }
    let running_after_a_while = async || {
        _ = tokio::time::timeout(Duration::from_secs(1), runtime.keep_recovering()).await;
        let mut sessions = agent.store().sessions(&Default::default()).await.unwrap();
        sessions.retain(|session| session.digest.is_running());
        assert_eq!(sessions.len(), 1);
        sessions.remove(0).id
    };
    let first = running_after_a_while().await;
    assert!(runtime.cancel(&first).await.unwrap());
    assert_ne!(running_after_a_while().await, first);

    let _turn = send(&runtime, "ann", "Go").await;
    let refused = runtime.send("t", options, "Go".into()).await;
    assert!(matches!(refused, Err(Error::AtCapacity(1))));
}
