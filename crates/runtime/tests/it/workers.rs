//! A dispatcher whose runs are done by a worker.

use std::sync::{Arc, OnceLock};

use tenon_core::{
    AgentBuilder, Outcome, async_trait,
    store::{MemoryStore, Store},
};
use tenon_kit::serving::{Carrier, Job, Refusal, RefusalKind, Settings};
use tenon_runtime::{EventSink, Role, Runtime};

use crate::rig::*;

struct Direct(Arc<Runtime>);

#[async_trait]
impl Carrier for Direct {
    async fn carry(&self, job: &Job) -> Result<(), Refusal> {
        Ok(self.0.carry(job).await?)
    }
}

/// A dispatcher on `store`, which gets the live events of a worker that has `workers_agent`.
fn dispatcher(store: Arc<dyn Store>, workers_agent: AgentBuilder) -> Arc<Runtime> {
    let slot = Arc::new(OnceLock::<Arc<Runtime>>::new());
    let receiver = slot.clone();
    let sink: EventSink = Box::new(move |event| {
        let dispatcher = receiver.get().unwrap();
        dispatcher.publish_remote(&"worker".into(), event);
    });
    let worker = runtime_with(workers_agent, Settings::default(), Role::Worker(Some(sink)));
    let role = Role::Dispatcher(Box::new(Direct(worker)));
    let dispatcher = runtime_with(agent([]).shared_store(store), Settings::default(), role);
    slot.get_or_init(|| dispatcher).clone()
}

#[tokio::test]
async fn a_workers_text_streams_to_the_dispatcher_whose_cancel_reaches_it() {
    let store = Arc::new(MemoryStore::new());
    let stuck = agent([Reply::text("So far").and(Reply::hang())]).shared_store(store.clone());
    let dispatcher = dispatcher(store, stuck);
    let mut turn = send(&dispatcher, "ann", "Go").await;
    until_text(&mut turn).await;
    assert!(dispatcher.cancel("s").await.unwrap());
    assert_eq!(turn.end().await.unwrap().outcome, Outcome::Cancelled);
}

#[tokio::test]
async fn a_workers_refusal_ends_the_turn() {
    let dispatcher = dispatcher(Arc::new(MemoryStore::new()), agent([]));
    let refused = send(&dispatcher, "ann", "Go")
        .await
        .end()
        .await
        .unwrap_err();
    assert_eq!(refused.kind(), RefusalKind::Conflict);
}
