//! Migrations, and databases that cannot be used.

use futures_util::future::{join_all, try_join_all};
use tenon_core::Store;
use tenon_store::Database;

use super::{
    assert_fails,
    cluster::{Cluster, PASSWORD},
    open,
};
use crate::{
    support::{mail, one},
    upgrade,
};

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn nodes_that_start_at_once_on_an_empty_database_all_work() {
    let cluster = Cluster::start();
    for schema in ["a", "b", "c"] {
        let url = cluster.url(&format!("?schema={schema}"));
        let nodes: Vec<_> = (0..12).map(|_| open(&url)).collect();
        let mail = mail("a");
        try_join_all(nodes.iter().map(|node| node.push("s", &mail, None)))
            .await
            .unwrap();
        assert_eq!(nodes[0].inbox("s", 0).await.unwrap().len(), 12);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_newer_schema_is_refused_at_the_start_and_by_a_node_that_is_running() {
    let cluster = Cluster::start();
    let running = open(&cluster.url(""));
    let lease = running.lease("s").await.unwrap();
    cluster.sql("UPDATE tenon.tenon_format SET version = 99");
    let cause = "a newer Tenon wrote it (format 99";
    assert_fails(open(&cluster.url("")).check().await, cause);
    assert_fails(lease.append(one(1)).await, cause);
    assert_eq!(cluster.sql("SELECT count(*) FROM tenon.entries"), "0");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn what_keeps_a_database_from_being_used_is_named() {
    let cluster = Cluster::start();
    cluster.sql("CREATE DATABASE latin OWNER tenon ENCODING 'LATIN1' TEMPLATE template0");
    cluster.sql("CREATE DATABASE theirs");
    cluster.sql("CREATE TABLE public.inbox (a int)");
    let url = cluster.url("");
    for (url, cause) in [
        (
            url.replace(PASSWORD, "wrong"),
            "password authentication failed",
        ),
        (url.replace(PASSWORD, ""), "set PGPASSWORD"),
        (url.replace("agents", "nowhere"), "createdb"),
        (url.replace("agents", "latin"), "its encoding is LATIN1"),
        (
            url.replace("agents", "theirs"),
            "let the user create schemas",
        ),
        (cluster.url("?schema=public"), "is another program's"),
    ] {
        assert_fails(open(&url).check().await, cause);
    }
    let tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'";
    assert_eq!(cluster.sql(tables), "inbox");

    cluster.sql(
        "REVOKE CREATE ON DATABASE agents FROM tenon; CREATE SCHEMA tenon AUTHORIZATION tenon",
    );
    open(&url).check().await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn an_upgrade_counts_each_call_once_whoever_does_it_and_however_often() {
    let cluster = Cluster::start();
    cluster.sql(&format!(
        "SET ROLE tenon; CREATE SCHEMA tenon; SET search_path = tenon;
         CREATE TABLE tenon_format AS SELECT 1 AS version; {}; {}",
        include_str!("../../../src/postgres/format_1.sql"),
        upgrade::old_rows(|name| format!("'{name}'::bytea")),
    ));
    let nodes: Vec<_> = (0..4).map(|_| open(&cluster.url(""))).collect();
    join_all(nodes.iter().map(|node| upgrade::assert_upgraded(node))).await;

    // As a node leaves it that is killed between billing some sessions and crossing them off.
    cluster.sql("INSERT INTO tenon.unbilled SELECT id FROM tenon.sessions");
    let node = open(&cluster.url(""));
    upgrade::assert_upgraded(&node).await;
    assert_eq!(cluster.sql("SELECT count(*) FROM tenon.unbilled"), "0");

    // The file that it was once copied from has had its own upgrade.
    let scratch = upgrade::old_file();
    let file = Database::Sqlite(scratch.open());
    let copied = file.copy_to(&Database::Postgres(node)).await.unwrap();
    assert_eq!((copied.ledger.copied, copied.ledger.present), (0, 6));
}
