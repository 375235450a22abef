//! Damaged rows, and pruning.

use std::sync::Arc;

use tenon_core::{Store, store::Filter};
use tenon_store::Database;

use super::{cluster::Cluster, open};
use crate::{
    damage, prune,
    support::{Scratch, converse, deploy},
};

fn store_and_sql() -> (Arc<dyn Store>, impl Fn(&str)) {
    let cluster = Cluster::start();
    let store = Arc::new(open(&cluster.url("")));
    let sql = move |sql: &str| drop(cluster.sql(&format!("SET search_path = tenon; {sql}")));
    (store, sql)
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_damaged_or_missing_digest_is_made_again_from_its_journal() {
    let (store, sql) = store_and_sql();
    damage::check_digests_are_made_again(store, sql).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn wrong_sums_are_made_again_and_damaged_state_is_named() {
    let (store, sql) = store_and_sql();
    damage::check_sums_and_state(store, sql).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_damaged_session_is_named_spoils_no_other_and_can_be_deleted() {
    let (store, sql) = store_and_sql();
    damage::check_damage_stays_in_its_session(store, sql).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn only_sessions_that_are_old_and_idle_go_and_the_ledger_stays() {
    let (store, sql) = store_and_sql();
    prune::check_only_old_idle_sessions_go(store, sql).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_copy_mends_a_damaged_digest_and_goes_on_past_a_damaged_session() {
    let cluster = Cluster::start();
    let scratch = Scratch::new();
    let file: Arc<dyn Store> = Arc::new(scratch.open());
    converse(&file, "bytes", deploy()).await;
    converse(&file, "digest", deploy()).await;
    let sound = file.session("digest").await.unwrap().unwrap();
    let damage = "UPDATE entries SET record = CAST(x'ff' AS TEXT) WHERE session = 'bytes';
                  UPDATE digests SET digest = '{x'";
    scratch.sql().execute_batch(damage).unwrap();
    let target = open(&cluster.url(""));
    let source = Database::Sqlite(scratch.open());
    let copied = source
        .copy_to(&Database::Postgres(target.clone()))
        .await
        .unwrap();
    assert_eq!(
        copied.problems,
        ["session `bytes` is damaged: a row of it is not text"]
    );
    assert_eq!(target.sessions(&Filter::default()).await.unwrap(), [sound]);
}
