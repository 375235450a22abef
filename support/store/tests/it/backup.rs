//! Copies of a SQLite store that is in use.

use std::fs;

use tenon_core::Store;
use tenon_store::SqliteStore;

use crate::{
    support::{Scratch, assert_fails, one},
    upgrade,
};

#[tokio::test]
async fn a_backup_has_what_is_committed_and_waits_for_no_writer() {
    let scratch = Scratch::new();
    let lease = scratch.open().lease("s").await.unwrap();
    lease.append(one(1)).await.unwrap();
    let writer = scratch.sql();
    writer
        .execute_batch("BEGIN IMMEDIATE; DELETE FROM entries")
        .unwrap();

    let copy = Scratch::new();
    let size = SqliteStore::back_up(&scratch.path, &copy.path)
        .await
        .unwrap();
    let file = fs::metadata(&copy.path).unwrap();
    assert_eq!(file.len(), size);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file) & 0o777, 0o600);
    assert_eq!(fs::read_dir(copy.folder.path()).unwrap().count(), 1);
    let restored = copy.open();
    assert_eq!(restored.read("s", 0).await.unwrap(), one(1).entries);
    restored
        .lease("s")
        .await
        .unwrap()
        .append(one(2))
        .await
        .unwrap();
}

#[tokio::test]
async fn a_backup_keeps_an_older_format_on_both_sides() {
    let old = upgrade::old_file();
    let copy = Scratch::new();
    SqliteStore::back_up(&old.path, &copy.path).await.unwrap();
    for file in [&old, &copy] {
        let format = file
            .sql()
            .query_row("PRAGMA user_version", [], |row| row.get(0));
        assert_eq!(format, Ok(1));
    }
    upgrade::assert_upgraded(&copy.open()).await;
}

#[tokio::test]
async fn a_backup_that_fails_replaces_nothing_and_leaves_nothing() {
    let scratch = Scratch::new();
    let copy = Scratch::new();
    let back_up = async |to| SqliteStore::back_up(&scratch.path, to).await;
    assert_fails(back_up(&copy.path).await, &scratch.path, "no such file");
    fs::write(&scratch.path, "notes\n").unwrap();
    assert_fails(
        back_up(&copy.path).await,
        &scratch.path,
        "not a Tenon database",
    );
    assert_eq!(fs::read_dir(copy.folder.path()).unwrap().count(), 0);

    fs::remove_file(&scratch.path).unwrap();
    drop(scratch.open());
    let deep = copy.path.join("copy.db");
    assert_fails(back_up(&deep).await, &deep, "its folder does not exist");
    fs::write(copy.folder.path().join("sessions.db-wal"), "log").unwrap();
    assert_fails(back_up(&copy.path).await, &copy.path, "the log of another");
    fs::write(&copy.path, "").unwrap();
    for taken in [&copy.path, &scratch.path] {
        assert_fails(back_up(taken).await, taken, "it is there already");
    }
    assert_eq!(fs::read(&copy.path).unwrap(), b"");
}
