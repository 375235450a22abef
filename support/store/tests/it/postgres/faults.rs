//! Lost answers, stalled nodes, and a server that goes away.

use std::time::Duration;

use serde_json::json;
use tenon_core::{
    Agent, Outcome, Scope, Store,
    store::{Batch, Filter, Space, StoreError},
    testing::{ScriptedModel, Turn},
};
use tokio::time::timeout;

use super::{
    cluster::{Cluster, PASSWORD},
    open,
    relay::{MARK, Mishap, Relay},
    take_over,
};
use crate::support::{batch, entry, mail, one};

const A_WHILE: Duration = Duration::from_millis(300);

fn marked(position: u64) -> Batch {
    batch([entry(position, json!(MARK))])
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_write_whose_answer_is_lost_is_made_once_and_answered_as_the_first_time() {
    let cluster = Cluster::start();
    let (relay, url) = Relay::to(&cluster, "?retry_for=60").await;
    let store = open(&url);
    store.check().await.unwrap();
    macro_rules! losing {
        ($write:expr) => {{
            relay.plan(Mishap::LostAnswer);
            tokio::join!($write, relay.happened.notified()).0.unwrap()
        }};
    }
    let lease = losing!(store.lease(MARK));
    assert!(losing!(lease.append(one(1))).written);
    assert_eq!(store.read(MARK, 0).await.unwrap(), one(1).entries);
    let note = mail("a");
    assert!(losing!(store.push(MARK, &note, None)).new);
    assert!(losing!(store.push(MARK, &note, Some("decision"))).new);
    assert_eq!(store.inbox(MARK, 0).await.unwrap().len(), 2);
    let space = Space::new(Scope::Agent, "a", "budget");
    assert!(losing!(store.swap_state(&space, MARK, None, Some("1"))));
    drop(lease);
    losing!(store.delete(MARK));
    assert_eq!(store.read(MARK, 0).await.unwrap(), []);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_node_that_stalls_inside_a_transaction_blocks_nobody_for_long_and_writes_nothing() {
    let cluster = Cluster::start();
    let (relay, url) = Relay::to(&cluster, "?lease=2&answer_timeout=600").await;
    let stalled = open(&url);
    let other = open(&cluster.url(""));
    let lease = stalled.lease("s").await.unwrap();
    relay.plan(Mishap::OpenTransaction);
    let meanwhile = async {
        let holders =
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'";
        while cluster.sql(holders) == "0" {
            tokio::time::sleep(A_WHILE).await;
        }
        assert!(other.push("s", &mail("a"), None).await.unwrap().new);
        other.revoke("s").await.unwrap();
        take_over(&other, "s").await.append(one(1)).await.unwrap();
        relay.go_on.notify_one();
    };
    let (woken, ()) = tokio::join!(lease.append(marked(1)), meanwhile);
    assert_eq!(woken.err(), Some(StoreError::Fenced("s".into())));
    assert_eq!(other.read("s", 0).await.unwrap(), one(1).entries);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn an_answer_that_is_read_after_a_takeover_does_not_let_a_tool_start() {
    let cluster = Cluster::start();
    let (relay, url) = Relay::to(&cluster, "?lease=2&answer_timeout=600").await;
    let stalled = open(&url);
    let other = open(&cluster.url(""));
    let lease = stalled.lease("s").await.unwrap();
    for (position, is_taken_over) in [(1, false), (2, true)] {
        relay.plan(Mishap::LateAnswer);
        let meanwhile = async {
            relay.happened.notified().await;
            tokio::time::sleep(Duration::from_secs(1)).await;
            if is_taken_over {
                other.revoke("s").await.unwrap();
            }
            relay.go_on.notify_one();
        };
        let (woken, ()) = tokio::join!(lease.append(marked(position)), meanwhile);
        assert_eq!(
            woken.err(),
            is_taken_over.then(|| StoreError::Fenced("s".into()))
        );
    }
    assert_eq!(other.read("s", 0).await.unwrap().len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_server_that_is_down_is_named_and_writers_and_watchers_go_on_when_it_is_back() {
    let mut cluster = Cluster::start();
    let url = cluster.url("?retry_for=0&lease=5");
    let store = open(&url);
    let other = open(&url);
    let lease = store.lease("s").await.unwrap();
    lease.append(one(1)).await.unwrap();
    let mut entries = other.watch("s", 1);
    let mut inbox = store.watch_inbox("s", 0);
    assert!(timeout(A_WHILE, &mut entries).await.is_err());
    assert!(timeout(A_WHILE, &mut inbox).await.is_err());

    cluster.crash();
    let Err(StoreError::Unavailable(why)) = other.sessions(&Filter::default()).await else {
        panic!("it is not said to be unavailable");
    };
    let expected = format!(
        "postgres://tenon@127.0.0.1:{}/agents is unavailable",
        cluster.port
    );
    assert!(why.contains(&expected) && !why.contains(PASSWORD), "{why}");
    let late = open(&url);
    assert!(matches!(
        late.check().await,
        Err(StoreError::Unavailable(_))
    ));
    // Longer than the lease's term.
    assert!(timeout(Duration::from_secs(6), &mut entries).await.is_err());
    assert!(timeout(A_WHILE, &mut inbox).await.is_err());
    let mut appending = lease.append(one(2));
    assert!(timeout(A_WHILE, &mut appending).await.is_err());

    cluster.resume();
    assert_eq!(
        late.lease("s").await.err(),
        Some(StoreError::Busy("s".into()))
    );
    assert!(appending.await.unwrap().written);
    assert_eq!(entries.await.unwrap(), one(2).entries);
    late.push("s", &mail("cancel"), None).await.unwrap();
    assert_eq!(inbox.await.unwrap()[0].mail, mail("cancel"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn mail_that_comes_while_nobody_listens_is_not_missed() {
    let cluster = Cluster::start();
    let store = open(&cluster.url(""));
    let other = open(&cluster.url(""));
    let mut seen = 0;
    for _ in 0..3 {
        let mut watch = store.watch_inbox("s", seen);
        assert!(timeout(A_WHILE * 3, &mut watch).await.is_err());
        cluster
            .sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'tenon'");
        seen = other.push("s", &mail("a"), None).await.unwrap().id;
        assert_eq!(watch.await.unwrap()[0].id, seen);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_run_is_cancelled_from_another_node_even_after_a_restart_of_the_server() {
    let mut cluster = Cluster::start();
    let url = cluster.url("?retry_for=60");
    let [running, other] = [(); 2].map(|()| {
        let builder = Agent::builder("helper").model(ScriptedModel::new([Turn::hang()]));
        builder.store(open(&url)).build().unwrap()
    });
    let (end, cancelled) = tokio::join!(running.session("s").run("Wait."), async {
        other.store().watch("s", 0).await.unwrap();
        cluster.restart();
        other.session("s").cancel().await.unwrap()
    });
    assert!(cancelled);
    assert_eq!(end.unwrap().outcome, Outcome::Cancelled);
}

#[tokio::test]
async fn a_server_that_says_nothing_is_unavailable_to_a_whole_queue_after_one_try() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let store = open(&format!(
        "postgres://u@{address}/d?connect_timeout=1&pool_size=1"
    ));
    let reads = (0..50).map(|_| store.read("s", 0));
    for read in futures_util::future::join_all(reads).await {
        assert!(
            matches!(&read, Err(StoreError::Unavailable(why)) if why.contains("no answer in 1 s")),
            "{read:?}"
        );
    }
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.incoming().map_while(Result::ok).count(), 1);
}
