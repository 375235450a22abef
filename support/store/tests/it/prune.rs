//! Pruning, in either database.

use std::{fs, sync::Arc, time::Duration};

use tenon_core::{BoxError, Extension, Installer, Store, store::SpendingFilter, testing::Turn};

use crate::support::{Scratch, agent, batch, converse, deploy, entry, session_ids};

const HOUR: Duration = Duration::from_secs(3600);
const AGE_ALL: &str = "UPDATE sessions SET updated = 1000";

/// Sends the session `raced` a message at the last moment before its deletion.
struct Latecomer(Arc<dyn Store>);

impl Extension for Latecomer {
    fn name(&self) -> &str {
        "latecomer"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let other = agent(&self.0, []).build()?;
        ext.on_session_delete(move |id| {
            let session = other.session(id);
            async move {
                if session.id() == "raced" {
                    session.submit("Wait!").await?;
                }
                Ok(())
            }
        });
        Ok(())
    }
}

pub async fn check_only_old_idle_sessions_go(store: Arc<dyn Store>, sql: impl Fn(&str)) {
    for id in ["old", "damaged", "held", "queued", "raced", "crashed"] {
        converse(&store, id, Turn::text("Hi.")).await;
    }
    converse(&store, "waiting", deploy()).await;
    let agent = agent(&store, []).with(Latecomer(store.clone()));
    let agent = agent.build().unwrap();
    agent.session("queued").submit("Later.").await.unwrap();
    sql(
        r#"UPDATE digests SET digest = replace(digest, '"done"', 'null') WHERE session = 'crashed';
           UPDATE entries SET record = '{x' WHERE session = 'damaged'"#,
    );
    sql(AGE_ALL);
    converse(&store, "new", Turn::text("Hi.")).await;
    let _lease = store.lease("held").await.unwrap();
    let everything = SpendingFilter::default();
    let ledger = store.ledger().unwrap();
    let spent = ledger.list(&everything).await.unwrap();
    assert_eq!(spent.len(), 8);

    let preview = agent.preview_pruning(HOUR).await.unwrap();
    assert_eq!(preview.in_use, ["crashed", "waiting", "queued"]);
    assert_eq!(session_ids(&*store).await.len(), 8);

    let pruned = agent.prune_sessions(HOUR).await.unwrap();
    assert_eq!(pruned.deleted, ["old", "damaged"]);
    assert!(pruned.problems.is_empty(), "{pruned:?}");
    let kept = ["crashed", "held", "new", "queued", "raced", "waiting"];
    assert_eq!(session_ids(&*store).await, kept);
    assert!(agent.session("raced").has_messages().await.unwrap());
    assert_eq!(ledger.list(&everything).await.unwrap().len(), spent.len());
}

#[tokio::test]
async fn only_sessions_that_are_old_and_idle_go_and_the_ledger_stays() {
    let scratch = Scratch::new();
    let sql = |sql: &str| scratch.sql().execute_batch(sql).unwrap();
    check_only_old_idle_sessions_go(Arc::new(scratch.open()), sql).await;
}

#[tokio::test]
async fn the_files_shrink_each_time_while_another_store_has_them_open() {
    let scratch = Scratch::new();
    let store: Arc<dyn Store> = Arc::new(scratch.open());
    let other: Arc<dyn Store> = Arc::new(scratch.open());
    let size = || {
        let of = |name| {
            fs::metadata(scratch.folder.path().join(name))
                .unwrap()
                .len()
        };
        of("sessions.db") + of("sessions.db-wal")
    };
    // The first time rewrites the file, and the second takes its pages off in steps.
    for kept in ["first", "second"] {
        let large = batch([entry(1, "x".repeat(10 << 20).into())]);
        store
            .lease("large")
            .await
            .unwrap()
            .append(large)
            .await
            .unwrap();
        scratch.sql().execute_batch(AGE_ALL).unwrap();
        converse(&other, kept, Turn::text("Hi.")).await;
        assert!(size() > 10 << 20);
        let agent = agent(&store, []).build().unwrap();
        let pruned = agent.prune_sessions(HOUR).await.unwrap();
        assert!(pruned.problems.is_empty(), "{pruned:?}");
        assert!(size() < 1 << 20, "{}", size());
        assert_eq!(session_ids(&*other).await, [kept]);
        assert_eq!(other.find_damage().await.unwrap(), []);
    }
}
