//! The file's format: recognising it, and bringing it up to date.

use std::{fs, path::Path, time::Duration};

use rusqlite::{Connection, MAIN_DB, OpenFlags, TransactionBehavior, config::DbConfig};

use super::{fault::Fault, files, ledger};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"Tnon");

/// Script `n` turns format `n` into `n + 1`; format 0 is an empty file. A released script never
/// changes. Add one, if only an empty one, for JSON that the last release could not read.
const MIGRATIONS: &[&str] = &[include_str!("format_1.sql"), include_str!("format_2.sql")];

/// Short, since the caller tries again: SQLite's own pauses grow, which starves whoever has
/// waited longest.
const BUSY_TIMEOUT: Duration = Duration::from_millis(20);

/// Reading this many bytes takes about as long as a checkpoint.
const LONG_LOG: u64 = 512 << 10;

pub(super) fn connect(path: &Path) -> Result<Connection, Fault> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    // Without this, a cached query is compiled again for each new value of a `LIMIT` or a `LIKE`.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    db.set_prepared_statement_cache_capacity(64);
    // `fullfsync`: a plain fsync on macOS stops at the drive's cache.
    db.execute_batch("PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY")?;
    Ok(db)
}

/// A connection to write through. Nothing is written before the file is known to be ours.
pub(super) fn open(path: &Path) -> Result<Connection, Fault> {
    open_with(path, MIGRATIONS)
}

fn open_with(path: &Path, migrations: &[&str]) -> Result<Connection, Fault> {
    let mut db = connect(path)?;
    if db.is_readonly(MAIN_DB)? {
        return Err(Fault::ReadOnly);
    }
    let is_current = pending(&*db.transaction()?, migrations)?.is_empty();
    let mode: String = db.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
    if mode != "wal" {
        let why = "its file system cannot hold a write-ahead log; use a local disk";
        return Err(Fault::Other(why.to_owned()));
    }
    db.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
         PRAGMA journal_size_limit = 8388608",
    )?;
    if !is_current {
        migrate(&mut db, path, migrations)?;
    }
    empty_long_log(&db, path);
    Ok(db)
}

/// A process that does not close the file leaves its log, and the next reads all of that to open it.
fn empty_long_log(db: &Connection, path: &Path) {
    let log = fs::metadata(files::log_of(path));
    if log.is_ok_and(|log| log.len() > LONG_LOG) {
        // If others are using it, it stays as it is.
        db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").ok();
    }
}

/// One transaction, so that a kill leaves the older format whole.
fn migrate(db: &mut Connection, path: &Path, migrations: &[&str]) -> Result<(), Fault> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Asked again under the write lock: another process may have come first.
    let scripts = pending(&transaction, migrations)?;
    for script in scripts {
        transaction.execute_batch(script)?;
    }
    if scripts.first() == Some(&MIGRATIONS[1]) {
        ledger::fill(&transaction, &connect(path)?)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", migrations.len() as i64)?;
    Ok(transaction.commit()?)
}

fn pending<'a>(db: &Connection, migrations: &'a [&'a str]) -> Result<&'a [&'a str], Fault> {
    let found = number(db, "PRAGMA user_version")?;
    let is_ours = match number(db, "PRAGMA application_id")? {
        0 => found == 0 && number(db, "SELECT count(*) FROM sqlite_schema")? == 0,
        id => id == i64::from(APPLICATION_ID),
    };
    let done = usize::try_from(found).ok().filter(|_| is_ours);
    let known = migrations.len() as i64;
    migrations
        .get(done.ok_or(Fault::NotOurs)?..)
        .ok_or(Fault::Newer { found, known })
}

/// Fails unless it is a Tenon database of this format or an older one.
pub(super) fn check_known(db: &Connection) -> Result<(), Fault> {
    pending(db, MIGRATIONS).map(drop)
}

/// Fails if a newer Tenon has migrated the file since this one opened it.
pub(super) fn check_unchanged(db: &Connection) -> Result<(), Fault> {
    let found = number(db, "PRAGMA user_version")?;
    let known = MIGRATIONS.len() as i64;
    if found > known {
        Err(Fault::Newer { found, known })
    } else {
        Ok(())
    }
}

pub(super) fn number(db: &Connection, sql: &str) -> Result<i64, Fault> {
    Ok(db.prepare_cached(sql)?.query_row([], |row| row.get(0))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE t (a); INSERT INTO t VALUES (1)";
    const SECOND: &str = "UPDATE t SET a = a + 10";

    fn value_and_version(path: &Path, migrations: &[&str]) -> (i64, i64) {
        let db = open_with(path, migrations).unwrap();
        let value = number(&db, "SELECT a FROM t").unwrap();
        (value, number(&db, "PRAGMA user_version").unwrap())
    }

    #[test]
    fn an_older_file_gets_each_later_migration_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = files::find_or_create(&folder.path().join("db")).unwrap();
        assert_eq!(value_and_version(&path, &[FIRST]), (1, 1));
        assert_eq!(value_and_version(&path, &[FIRST, SECOND]), (11, 2));
        assert_eq!(value_and_version(&path, &[FIRST, SECOND]), (11, 2));
    }

    #[test]
    fn a_long_log_is_emptied_into_the_file_when_that_is_opened() {
        let folder = tempfile::tempdir().unwrap();
        let path = files::find_or_create(&folder.path().join("db")).unwrap();
        let unclosed = open_with(&path, &[FIRST]).unwrap();
        let grow = "INSERT INTO t VALUES (zeroblob(1000000))";
        unclosed.execute_batch(grow).unwrap();
        let db = open_with(&path, &[FIRST]).unwrap();
        assert_eq!(fs::metadata(files::log_of(&path)).unwrap().len(), 0);
        assert_eq!(number(&db, "SELECT count(*) FROM t").unwrap(), 2);
    }

    #[test]
    fn a_failed_migration_leaves_the_older_format_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = files::find_or_create(&folder.path().join("db")).unwrap();
        assert_eq!(value_and_version(&path, &[FIRST]), (1, 1));
        assert!(open_with(&path, &[FIRST, SECOND, "DROP TABLE missing"]).is_err());
        assert_eq!(value_and_version(&path, &[FIRST]), (1, 1));
    }
}
