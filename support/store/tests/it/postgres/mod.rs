//! The PostgreSQL store, against a real server.

mod cluster;
mod copy;
mod faults;
mod growth;
mod pooler;
mod relay;
mod schema;
mod tls;
mod upkeep;
mod urls;

use std::time::Duration;

use cluster::Cluster;
use futures_util::future::try_join_all;
use tenon_core::{
    Scope, Store,
    store::{Lease, Space, StoreError},
    testing::check_store,
};
use tenon_store::{PostgresStore, PostgresUrl};

use crate::support::{mail, one};

fn open(url: &str) -> PostgresStore {
    PostgresStore::open(PostgresUrl::parse(url).unwrap()).unwrap()
}

async fn take_over(store: &PostgresStore, session: &str) -> Box<dyn Lease> {
    for _ in 0..2400 {
        match store.lease(session).await {
            Err(StoreError::Busy(_)) => tokio::time::sleep(Duration::from_millis(50)).await,
            leased => return leased.unwrap(),
        }
    }
    panic!("the lease never ran out");
}

#[track_caller]
fn assert_fails<T>(result: Result<T, StoreError>, cause: &str) {
    match result.map(drop) {
        Err(StoreError::Failed(why)) if why.contains(cause) => {
            assert!(!why.contains(cluster::PASSWORD), "{why}");
        }
        other => panic!("expected a failure with `{cause}`, found {other:?}"),
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn two_postgres_stores_on_one_database_keep_the_contract() {
    let cluster = Cluster::start();
    // Defaults that the store must not depend on.
    cluster.sql("ALTER DATABASE agents SET default_transaction_isolation = 'serializable'");
    let url = cluster.url("");
    check_store(open(&url), open(&url)).await.unwrap();
    assert_eq!(cluster.sql("SELECT count(*) FROM tenon.leases"), "0");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn one_postgres_store_with_one_connection_keeps_the_contract() {
    let cluster = Cluster::start();
    let store = open(&cluster.url("?pool_size=1&schema=order"));
    check_store(store.clone(), store).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn hundreds_of_sessions_are_held_past_their_term_and_watched_on_a_few_connections() {
    let cluster = Cluster::start();
    let store = open(&cluster.url("?pool_size=2&lease=4"));
    let other = open(&cluster.url("?pool_size=2"));
    let ids: Vec<_> = (0..400).map(|n| format!("s{n}")).collect();
    let leases = try_join_all(ids.iter().map(|id| store.lease(id)))
        .await
        .unwrap();
    // The caller's runtime is stuck for longer than a term.
    std::thread::sleep(Duration::from_secs(5));
    for id in &ids {
        assert_eq!(
            other.lease(id).await.err(),
            Some(StoreError::Busy(id.clone()))
        );
    }
    let watching = try_join_all(ids.iter().map(|id| other.watch(id, 0)));
    let appending = try_join_all(leases.iter().map(|lease| lease.append(one(1))));
    let (seen, _) = tokio::try_join!(watching, appending).unwrap();
    assert!(seen.iter().all(|entries| *entries == one(1).entries));
    let connections = cluster.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'tenon'");
    assert!(connections.parse::<u32>().unwrap() <= 8, "{connections}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn names_and_state_may_hold_nul_and_be_longer_than_an_index_allows() {
    let cluster = Cluster::start();
    let store = open(&cluster.url(""));
    let long: String = std::iter::repeat_with(|| fastrand::char(..))
        .take(5000)
        .collect();
    for text in ["a\0b", &long] {
        let space = Space::new(Scope::User, text, text);
        assert!(
            store
                .swap_state(&space, text, None, Some(text))
                .await
                .unwrap()
        );
        assert_eq!(store.state(&space, text).await.unwrap().unwrap(), text);
        assert_eq!(store.state_keys(&space).await.unwrap(), [text]);
        assert!(
            store
                .push("s\0", &mail(text), Some(text))
                .await
                .unwrap()
                .new
        );
        assert!(
            !store
                .push("s\0", &mail(text), Some(text))
                .await
                .unwrap()
                .new
        );
        assert_eq!(
            store.inbox("s\0", 0).await.unwrap().pop().unwrap().mail,
            mail(text)
        );
    }
    assert_eq!(store.inbox("s", 0).await.unwrap(), []);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn entries_that_leave_a_gap_are_refused_whole() {
    let cluster = Cluster::start();
    let store = open(&cluster.url(""));
    let lease = store.lease("s").await.unwrap();
    assert_fails(
        lease.append(one(2)).await,
        "goes on with entry 1, but was given entry 2",
    );
    lease.append(one(1)).await.unwrap();
    assert_eq!(store.read("s", 0).await.unwrap(), one(1).entries);
}
