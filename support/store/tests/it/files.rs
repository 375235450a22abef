//! What is on disk, and files that are not as they should be.

use std::fs;

use serde_json::{Value, json};
use tenon_core::{
    Scope, Store,
    store::{Digest, Space, StoreError},
};
use tenon_store::SqliteStore;

use crate::support::{Scratch, assert_fails, batch, entry, mail, one};

#[track_caller]
fn assert_refused_untouched(scratch: &Scratch, cause: &str) {
    let before = fs::read(&scratch.path).unwrap();
    assert_fails(SqliteStore::open(&scratch.path), &scratch.path, cause);
    assert!(fs::read(&scratch.path).unwrap() == before, "it was changed");
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    let scratch = Scratch::new();
    drop(scratch.open());
    scratch
        .sql()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    assert_refused_untouched(&scratch, "a newer Tenon wrote it (format 99");
}

#[tokio::test]
async fn a_store_stops_writing_once_a_newer_one_has_migrated_its_file() {
    let scratch = Scratch::new();
    let lease = scratch.open().lease("s").await.unwrap();
    lease.append(one(1)).await.unwrap();
    scratch
        .sql()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    assert_fails(lease.append(one(2)).await, &scratch.path, "upgrade Tenon");
}

#[test]
fn another_program_s_file_is_refused_and_left_as_it_is() {
    let databases = [
        "CREATE TABLE sessions (id)",
        "PRAGMA journal_mode = WAL; CREATE TABLE t (a)",
        "PRAGMA application_id = 7",
        "PRAGMA user_version = 1",
    ];
    for sql in databases {
        let scratch = Scratch::new();
        scratch.sql().execute_batch(sql).unwrap();
        assert_refused_untouched(&scratch, "not a Tenon database");
        assert_eq!(fs::read_dir(scratch.folder.path()).unwrap().count(), 1);
    }
    for text in ["x", "notes\n", &"笔记\n".repeat(5000)] {
        let scratch = Scratch::new();
        fs::write(&scratch.path, text).unwrap();
        assert_refused_untouched(&scratch, "not a Tenon database");
    }
}

#[test]
fn a_damaged_file_is_refused_and_left_as_it_is() {
    let damages: [fn(&mut Vec<u8>); 2] = [|file| file.truncate(5000), |file| file[100..].fill(7)];
    for damage in damages {
        let scratch = Scratch::new();
        drop(scratch.open());
        let mut bytes = fs::read(&scratch.path).unwrap();
        damage(&mut bytes);
        fs::write(&scratch.path, bytes).unwrap();
        assert_refused_untouched(&scratch, "it is damaged");
    }
}

#[test]
fn a_path_that_cannot_be_a_file_is_named() {
    let scratch = Scratch::new();
    let folder = scratch.folder.path();
    assert_fails(SqliteStore::open(folder), folder, "it is not a file");
    fs::write(&scratch.path, "").unwrap();
    let below = scratch.path.join("sessions.db");
    assert_fails(SqliteStore::open(&below), &below, "cannot open");
}

#[tokio::test]
async fn a_log_whose_database_is_emptied_or_gone_is_refused_and_left_as_it_is() {
    let live = Scratch::new();
    let store = live.open();
    store.push("s", &mail("a"), None).await.unwrap();
    let log = fs::read(live.folder.path().join("sessions.db-wal")).unwrap();

    let scratch = Scratch::new();
    let log_path = scratch.folder.path().join("sessions.db-wal");
    fs::write(&log_path, &log).unwrap();
    let missing = SqliteStore::open(&scratch.path);
    assert_fails(missing, &scratch.path, "it is missing, but its log");
    assert!(!scratch.path.exists());
    fs::write(&scratch.path, "").unwrap();
    assert_refused_untouched(&scratch, "it is empty, but its log");
    assert!(fs::read(&log_path).unwrap() == log);

    fs::remove_file(log_path).unwrap();
    scratch.open();
}

#[tokio::test]
async fn a_batch_that_could_not_be_read_back_is_refused_whole() {
    let scratch = Scratch::new();
    let store = scratch.open();
    let lease = store.lease("s").await.unwrap();
    let nested = |depth| (0..depth).fold(Value::Null, |inner, _| Value::Array(vec![inner]));
    let deep = |position, depth| {
        let mut deep = entry(position, Value::Null);
        if let tenon_core::journal::Record::Custom { data, .. } = &mut deep.record {
            *data = nested(depth);
        }
        deep
    };
    let gap = batch([entry(1, json!(1)), entry(3, json!(3))]);
    assert_fails(lease.append(gap).await, &scratch.path, "given entry 3");
    let too_deep = lease.append(batch([deep(1, 0), deep(2, 512)])).await;
    assert_fails(too_deep, &scratch.path, "512 levels");

    let fine = [deep(1, 511), entry(2, json!("\"[{\\".repeat(1000)))];
    lease.append(batch(fine.clone())).await.unwrap();
    assert!(store.read("s", 0).await.unwrap() == fine);
}

#[tokio::test]
async fn any_float_or_integer_is_read_back_to_its_last_bit() {
    let mut random = fastrand::Rng::with_seed(7);
    let bits = std::iter::repeat_with(|| random.u64(..)).take(5000);
    let numbers = bits.map(|bits| json!([bits, bits.cast_signed(), f64::from_bits(bits)]));
    let written = [entry(1, numbers.collect())];
    let scratch = Scratch::new();
    let lease = scratch.open().lease("s").await.unwrap();
    lease.append(batch(written.clone())).await.unwrap();
    assert!(scratch.open().read("s", 0).await.unwrap() == written);
}

#[tokio::test]
async fn nothing_of_a_deleted_session_stays_in_the_closed_file() {
    let scratch = Scratch::new();
    let store = scratch.open();
    let secret = "hunter2";
    let mut first = batch([entry(1, json!(secret.repeat(5000)))]);
    let mut digest = Digest::default();
    digest.title = secret.to_owned();
    first.digest = Some(digest);
    let lease = store.lease(secret).await.unwrap();
    lease.append(first).await.unwrap();
    let mail = mail(secret);
    let space = Space::new(Scope::Session, secret, "test");
    store.push(secret, &mail, Some(secret)).await.unwrap();
    store
        .swap_state(&space, "k", None, Some(secret))
        .await
        .unwrap();
    drop((lease, store));

    scratch.open().delete(secret).await.unwrap();
    let file = fs::read(&scratch.path).unwrap();
    assert!(!String::from_utf8_lossy(&file).contains(secret));
    assert!(!scratch.folder.path().join("sessions.db-wal").exists());
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_to_the_database_shares_its_leases() {
    let scratch = Scratch::new();
    let _lease = scratch.open().lease("s").await.unwrap();
    let link = scratch.folder.path().join("link.db");
    std::os::unix::fs::symlink(&scratch.path, &link).unwrap();
    let second = SqliteStore::open(link).unwrap().lease("s").await;
    let busy = tenon_core::store::StoreError::Busy("s".to_owned());
    assert_eq!(second.err(), Some(busy));
}

#[cfg(unix)]
#[test]
fn a_restored_database_is_made_private() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    drop(scratch.open());
    fs::set_permissions(&scratch.path, fs::Permissions::from_mode(0o664)).unwrap();
    let _store = scratch.open();
    for name in ["sessions.db", "sessions.db-wal", "sessions.db-shm"] {
        let found = fs::metadata(scratch.folder.path().join(name)).unwrap();
        assert_eq!(found.permissions().mode() & 0o777, 0o600, "{name}");
    }
}

#[tokio::test]
async fn leases_share_one_locked_file_and_are_freed_one_by_one() {
    use std::{collections::HashSet, os::unix::fs::MetadataExt};
    let scratch = Scratch::new();
    let store = scratch.open();
    let other = scratch.open();
    let mut leases = Vec::new();
    for number in 0..50 {
        leases.push(store.lease(&format!("s{number}")).await.unwrap());
    }
    let names = std::fs::read_dir(scratch.folder.path().join("sessions.db-locks")).unwrap();
    let files: HashSet<_> = names
        .map(|it| it.unwrap().metadata().unwrap().ino())
        .collect();
    assert_eq!(files.len(), 1);

    drop(leases.remove(0));
    leases.push(store.lease("later").await.unwrap());
    other.lease("s0").await.unwrap();
    for held in ["s1", "s49", "later"] {
        let busy = StoreError::Busy(held.to_owned());
        assert_eq!(other.lease(held).await.err(), Some(busy));
    }
    drop(leases);
    assert_eq!(scratch.lock_files(), 0);
}
