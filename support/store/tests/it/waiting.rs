//! A busy database, and futures that nobody drives.

use std::time::Duration;

use serde_json::json;
use tenon_core::{Store, store::StoreError};
use tokio::time::timeout;

use crate::support::{Scratch, batch, entry, mail, one};

const A_WHILE: Duration = Duration::from_millis(100);

/// On one thread: a store that blocked it would never let the other program commit.
#[tokio::test]
async fn a_write_waits_for_another_program_while_the_runtime_and_reads_go_on() {
    let scratch = Scratch::new();
    let store = scratch.open();
    let lease = store.lease("s").await.unwrap();
    let other = scratch.sql();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut append = lease.append(one(1));
    assert!(timeout(A_WHILE, &mut append).await.is_err());
    assert_eq!(store.read("s", 0).await.unwrap(), []);
    assert_eq!(scratch.open().read("s", 0).await.unwrap(), []);
    other.execute_batch("COMMIT").unwrap();
    assert!(append.await.unwrap().written);
}

#[tokio::test]
async fn a_future_that_is_kept_but_not_polled_holds_nobody_up() {
    let scratch = Scratch::new();
    let store = scratch.open();
    let lease = store.lease("s").await.unwrap();
    let other = scratch.sql();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut parked = lease.append(one(1));
    assert!(timeout(A_WHILE, &mut parked).await.is_err());
    other.execute_batch("COMMIT").unwrap();
    store.push("s", &mail("a"), None).await.unwrap();
    assert_eq!(store.read("s", 0).await.unwrap().len(), 1);
    assert!(parked.await.unwrap().written);
}

#[tokio::test]
async fn each_of_a_thousand_watchers_gets_only_its_own_session_s_entry() {
    let scratch = Scratch::new();
    let store = scratch.open();
    let other = scratch.open();
    let watch = |n| {
        let store = store.clone();
        tokio::spawn(async move { store.watch(&format!("s{n}"), 0).await })
    };
    let mut watchers: Vec<_> = (0..1000).map(watch).collect();
    tokio::time::sleep(A_WHILE).await;
    for n in (990..1000).rev() {
        let lease = other.lease(&format!("s{n}")).await.unwrap();
        lease.append(one(1)).await.unwrap();
        let woken = watchers.pop().unwrap().await.unwrap();
        assert_eq!(woken.unwrap(), one(1).entries);
    }
    assert!(watchers.iter().all(|watcher| !watcher.is_finished()));
}

#[tokio::test]
async fn writes_that_wait_together_succeed_or_fail_each_for_itself() {
    for positions in [[1, 2], [1, 3]] {
        let scratch = Scratch::new();
        let store = scratch.open();
        let a = store.lease("a").await.unwrap();
        let b = store.lease("b").await.unwrap();
        let other = scratch.sql();
        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        // The store's thread waits with this one, and the rest queue up.
        let mut first = a.append(one(1));
        assert!(timeout(A_WHILE, &mut first).await.is_err());
        let letter = mail("x");
        let (second, maybe_whole, taken, fresh, pushed, ()) = tokio::join!(
            biased;
            a.append(one(2)),
            b.append(batch(positions.map(|it| entry(it, json!(it))))),
            store.lease("a"),
            store.lease("c"),
            store.push("c", &letter, None),
            async { other.execute_batch("COMMIT").unwrap() },
        );
        assert!(first.await.unwrap().written && second.unwrap().written);
        assert!(matches!(taken, Err(StoreError::Busy(_))));
        assert!(pushed.unwrap().new);
        assert_eq!(store.inbox("c", 0).await.unwrap().len(), 1);
        assert_eq!(scratch.lock_files(), 4);
        assert!(fresh.unwrap().append(one(1)).await.unwrap().written);
        assert_eq!(store.read("a", 0).await.unwrap().len(), 2);
        let is_whole = positions == [1, 2];
        assert_eq!(maybe_whole.is_ok(), is_whole);
        let stored = store.read("b", 0).await.unwrap().len();
        assert_eq!(stored, if is_whole { 2 } else { 0 });
    }
}
