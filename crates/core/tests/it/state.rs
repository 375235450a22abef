//! What extensions store.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use tenon_core::{Agent, Run, Scope, store::MemoryStore, testing::ScriptedModel};

use crate::support::*;

#[tokio::test]
async fn writers_of_one_key_take_turns() {
    const WRITERS: usize = 100;
    let tries = Arc::new(AtomicUsize::new(0));
    let counted = tries.clone();
    let counter = ext("counter", move |ext| {
        ext.command("count", "", move |_: String, run: Run| {
            let tries = counted.clone();
            async move {
                let state = run.state(Scope::Agent);
                let add_one = |count: Option<usize>| {
                    tries.fetch_add(1, Relaxed);
                    count.unwrap_or(0) + 1
                };
                let writers = (0..WRITERS).map(|_| state.update("count", add_one));
                let counts = futures_util::future::try_join_all(writers).await?;
                Ok(format!("{:?}", counts.iter().max()))
            }
        });
    });
    let store = MortalStore::over(&MemoryStore::new()).slow(1);
    let agent = Agent::builder("test").model(ScriptedModel::new([]));
    let session = agent.store(store).with(counter).open();
    let reply = session.command("count", "").await.unwrap();
    assert_eq!(reply.text.unwrap(), "Some(100)");
    assert!(tries.load(Relaxed) <= 2 * WRITERS, "{tries:?}");
}
