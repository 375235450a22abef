//! Work that must not grow with the store.

use std::{sync::Arc, time::Duration};

use tenon_core::{Store, store::Filter};

use super::{cluster::Cluster, open};
use crate::support::{converse, deploy, one};

/// The rows that all connections have read, once they have closed and so reported them.
async fn rows_read(cluster: &Cluster) -> u64 {
    while cluster.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'tenon'") != "0" {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let sql = "SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables)
                    + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)";
    cluster.sql(sql).parse().unwrap()
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_page_an_approval_and_the_latest_changes_read_few_of_many_rows() {
    const SESSIONS: u64 = 10_000;
    let cluster = Cluster::start();
    let store: Arc<dyn Store> = Arc::new(open(&cluster.url("")));
    converse(&store, "s", deploy()).await;
    let approval = store
        .approvals(&Filter::default())
        .await
        .unwrap()
        .remove(0)
        .id;
    drop(store);
    // Most are of one user and one folder, and older than all the others.
    cluster.sql(&format!(
        "SET search_path = tenon;
         INSERT INTO sessions SELECT n::text::bytea, 1, 1, nextval('clock'), 1
         FROM generate_series(1, {SESSIONS}) AS n;
         INSERT INTO digests
         SELECT id, ('user' || tick / 7000)::bytea, ('/' || tick / 7000)::bytea, true, false,
             replace((SELECT digest FROM digests WHERE session = 's'), '{approval}', 'ap_' || tick)
         FROM sessions WHERE id <> 's';
         INSERT INTO bookmarks VALUES ('reader', currval('clock') - 3)"
    ));
    cluster.sql("VACUUM ANALYZE");
    let before = rows_read(&cluster).await;

    let store: Arc<dyn Store> = Arc::new(open(&cluster.url("?pool_size=1")));
    // From its sixth use on, a prepared statement may get one plan for all values.
    for _ in 0..8 {
        for (user, folder) in [(None, None), (Some("user0"), None), (None, Some("/0"))] {
            let mut filter = Filter::default();
            filter.user = user.map(Into::into);
            filter.folder = folder.map(Into::into);
            filter.limit = Some(5);
            assert_eq!(store.sessions(&filter).await.unwrap().len(), 5);
        }
        assert!(store.approval(&approval).await.unwrap().is_some());
        let changes = store.bookmarks().unwrap().changes("reader").await;
        assert_eq!(changes.unwrap().len(), 3);
    }
    drop(store);
    let read = rows_read(&cluster).await - before;
    assert!(read < SESSIONS / 4, "{read}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_bookmark_never_passes_a_write_that_is_still_open() {
    let mut cluster = Cluster::start();
    cluster.put("postgresql.auto.conf", "max_prepared_transactions = 1");
    cluster.restart();
    let store = open(&cluster.url(""));
    store.check().await.unwrap();
    cluster.sql(
        "SET search_path = tenon; BEGIN; SELECT enter(2, 'slow'); SELECT touch('slow', 0);
         PREPARE TRANSACTION 'slow'",
    );
    store
        .lease("fast")
        .await
        .unwrap()
        .append(one(1))
        .await
        .unwrap();
    let bookmarks = store.bookmarks().unwrap();
    let seen = bookmarks.changes("reader").await.unwrap();
    bookmarks.advance("reader", seen[0].mark).await.unwrap();
    cluster.sql("COMMIT PREPARED 'slow'");
    assert_eq!(
        bookmarks.changes("reader").await.unwrap()[0].session,
        "slow"
    );
}
