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
