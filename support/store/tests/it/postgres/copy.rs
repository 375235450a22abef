//! Copying between the two kinds of store.

use serde_json::json;
use tenon_core::{
    Scope, Store,
    store::{Digest, Filter, Space, Spending, SpendingFilter},
};
use tenon_store::Database;

use super::{cluster::Cluster, open};
use crate::{
    support::{Scratch, batch, entry, mail, one},
    upgrade::usage,
};

fn space(scope: Scope) -> Space {
    Space::new(scope, "a", "ext")
}

async fn fill(store: &dyn Store) {
    for _ in 0..20 {
        store.push("mail only", &mail("x"), None).await.unwrap();
    }
    let consumed = store.push("a", &mail("gone"), Some("k\0")).await.unwrap();
    store.push("a", &mail("kept"), None).await.unwrap();
    let mut first = batch([entry(1, json!({ "z": "\0会", "a": 1e-7 / 3.0 }))]);
    let mut digest = Digest::default();
    digest.user = Some("ann".into());
    first.consumed = vec![consumed.id];
    first.digest = Some(digest);
    store.lease("a").await.unwrap().append(first).await.unwrap();
    for scope in [Scope::Session, Scope::User, Scope::Agent] {
        store
            .swap_state(&space(scope), "k\0", None, Some("v\0"))
            .await
            .unwrap();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_store_copied_there_and_back_is_the_same_and_can_be_carried_on() {
    let cluster = Cluster::start();
    let first = Scratch::new();
    let last = Scratch::new();
    let source = first.open();
    fill(&source).await;
    let stores = [
        Database::Sqlite(source.clone()),
        Database::Postgres(open(&cluster.url(""))),
        Database::Sqlite(last.open()),
    ];
    for pair in stores.windows(2) {
        let copied = pair[0].copy_to(&pair[1]).await.unwrap();
        assert_eq!(
            (copied.sessions.copied, copied.state.copied, copied.problems),
            (2, 3, vec![])
        );
        let again = pair[0].copy_to(&pair[1]).await.unwrap();
        assert_eq!(
            (again.sessions.present, again.state.present, again.problems),
            (2, 3, vec![])
        );
    }
    let all = Filter::default();
    let mut anns = Filter::default();
    anns.user = Some("ann".into());
    for copy in stores[1..].iter().cloned().map(Database::shared) {
        assert_eq!(copy.sessions(&all).await, source.sessions(&all).await);
        assert_eq!(copy.sessions(&anns).await.unwrap().len(), 1);
        assert_eq!(copy.read("a", 0).await, source.read("a", 0).await);
        let inbox = copy.inbox("a", 0).await.unwrap();
        assert_eq!(inbox, source.inbox("a", 0).await.unwrap());
        assert_eq!(
            copy.state(&space(Scope::Agent), "k\0")
                .await
                .unwrap()
                .unwrap(),
            "v\0"
        );
        assert!(
            !copy
                .push("a", &mail("again"), Some("k\0"))
                .await
                .unwrap()
                .new
        );
        assert!(copy.push("a", &mail("new"), None).await.unwrap().id > inbox[0].id);
        copy.lease("a").await.unwrap().append(one(2)).await.unwrap();
    }
}

#[tokio::test]
async fn what_differs_or_is_being_run_is_named_and_left_alone() {
    let first = Scratch::new();
    let second = Scratch::new();
    let source = first.open();
    let target = second.open();
    fill(&source).await;
    let running = source.lease("mail only").await.unwrap();
    target
        .lease("a")
        .await
        .unwrap()
        .append(one(1))
        .await
        .unwrap();
    target
        .swap_state(&space(Scope::User), "k\0", None, Some("theirs"))
        .await
        .unwrap();
    let from = Database::Sqlite(source);
    let to = Database::Sqlite(target.clone());

    let problems = from.copy_to(&to).await.unwrap().problems;
    assert_eq!(problems.len(), 3, "{problems:?}");
    let causes = [
        "`mail only` is being run",
        "`a` is different",
        "user `a` is different",
    ];
    assert!(
        problems
            .iter()
            .zip(causes)
            .all(|(p, cause)| p.contains(cause)),
        "{problems:?}"
    );
    assert_eq!(target.read("a", 0).await.unwrap(), one(1).entries);
    assert_eq!(
        target
            .state(&space(Scope::User), "k\0")
            .await
            .unwrap()
            .unwrap(),
        "theirs"
    );
    assert_eq!(target.state(&space(Scope::Session), "k\0").await, Ok(None));

    drop(running);
    let rest = from.copy_to(&to).await.unwrap();
    assert_eq!((rest.sessions.copied, rest.problems.len()), (1, 2));
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn spending_is_copied_once_with_that_of_deleted_and_unsaved_sessions() {
    let cluster = Cluster::start();
    let scratch = Scratch::new();
    let file = scratch.open();
    let server = open(&cluster.url(""));
    let record = serde_json::from_value(usage("ann\0")).unwrap();
    let bill = async |store: &dyn Store, n: u64, session: &str| {
        let spending = Spending::new(n.to_string(), n / 7, session, &record);
        store.ledger().unwrap().add(&spending).await.unwrap();
    };
    // More than a page.
    for n in 0..2100 {
        bill(&file, n, if n < 5 { "gone" } else { "" }).await;
    }
    file.push("gone", &mail("a"), None).await.unwrap();
    file.delete("gone").await.unwrap();
    bill(&server, 9999, "").await;

    let both = [Database::Sqlite(file), Database::Postgres(server)];
    for (from, to, new) in [(0, 1, 2100), (0, 1, 0), (1, 0, 1), (1, 0, 0)] {
        let copied = both[from].copy_to(&both[to]).await.unwrap();
        assert_eq!((copied.ledger.copied, copied.problems), (new, vec![]));
    }
    let mut gone = SpendingFilter::default();
    gone.session = Some("gone".into());
    for store in both.map(Database::shared) {
        let ledger = store.ledger().unwrap();
        assert_eq!(ledger.sum_of_user("ann\0").await.unwrap().calls, 2101);
        assert_eq!(ledger.list(&gone).await.unwrap(), []);
    }
}
