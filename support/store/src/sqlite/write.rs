//! The transactions.

use std::{sync::Arc, time::SystemTime};

use rusqlite::{Connection, OptionalExtension, Params};
use serde::Serialize;
use tenon_core::{
    Scope,
    journal::Entry,
    store::{Appended, Batch, Digest, Mail, Pushed, SessionSummary, Space, Spending},
};

use super::{
    fault::Fault,
    format,
    leases::{self, LeaseLock, Leases},
    ledger, read,
    watchers::Watchers,
};
use crate::{
    columns::{folder_key, to_sql_integer},
    digest::Remade,
    json,
};

#[derive(Clone, Copy, PartialEq)]
enum Durability {
    /// It outlives its process, and a power cut too once a later transaction is synced.
    Buffered,
    Synced,
}

pub(super) struct Writer {
    db: Connection,
    durability: Durability,
    leases: Leases,
    watchers: Arc<Watchers>,
}

impl Writer {
    pub fn new(db: Connection, leases: Leases, watchers: Arc<Watchers>) -> Self {
        Self {
            db,
            durability: Durability::Buffered,
            leases,
            watchers,
        }
    }

    pub fn lease(&mut self, session: &str) -> Result<LeaseLock, Fault> {
        let (held, newest) = self.transact(Durability::Buffered, |db, leases| {
            Ok((leases.take(db, session)?, read::newest_mail(db, session)?))
        })?;
        self.watchers.inbox_reached(session, newest);
        Ok(held)
    }

    pub fn revoke(&mut self, session: &str) -> Result<(), Fault> {
        self.transact(Durability::Buffered, |db, _| leases::revoke(db, session))
    }

    pub fn append(&mut self, session: &str, epoch: i64, batch: &Batch) -> Result<Appended, Fault> {
        let durability = if batch.sync {
            Durability::Synced
        } else {
            Durability::Buffered
        };
        let appended = self.transact(durability, |db, _| {
            leases::check_held(db, session, epoch)?;
            let mail = read::mail(db, session, batch.inbox_seen)?;
            if batch.only_if_no_mail && !mail.is_empty() {
                return Ok(Appended::new(false, mail));
            }
            insert_entries(db, session, &batch.entries)?;
            for &id in &batch.consumed {
                let sql = "DELETE FROM inbox WHERE session = ? AND id = ?";
                execute(db, sql, (session, to_sql_integer(id)))?;
            }
            touch(db, session, batch.entries.len())?;
            if let Some(digest) = &batch.digest {
                replace_digest(db, session, digest, &encode(session, digest)?)?;
            }
            Ok(Appended::new(true, mail))
        })?;
        self.watchers.journal_changed(session);
        Ok(appended)
    }

    pub fn push(&mut self, session: &str, mail: &Mail, key: Option<&str>) -> Result<Pushed, Fault> {
        let mail = encode(session, mail)?;
        let pushed = self.transact(Durability::Synced, |db, _| {
            let mut seen =
                db.prepare_cached("SELECT id FROM inbox_keys WHERE session = ? AND key = ?")?;
            let first = seen.query_row((session, key), |row| read::unsigned(row, 0));
            if let Some(id) = first.optional()? {
                return Ok(Pushed::new(id, false));
            }
            let id = touch(db, session, 0)?;
            let sql = "INSERT INTO inbox VALUES (?, ?, ?)";
            execute(db, sql, (session, id, &mail))?;
            if let Some(key) = key {
                let sql = "INSERT INTO inbox_keys VALUES (?, ?, ?)";
                execute(db, sql, (session, key, id))?;
            }
            let id = id.cast_unsigned();
            Ok(Pushed::new(id, true))
        })?;
        if pushed.new {
            self.watchers.inbox_reached(session, pushed.id);
        }
        Ok(pushed)
    }

    /// Synced with whatever is next, as the journal's entry for it is.
    pub fn bill(&mut self, spending: &Spending) -> Result<(), Fault> {
        self.transact(Durability::Buffered, |db, _| {
            ledger::insert(db, spending, false).map(drop)
        })
    }

    pub fn delete(&mut self, session: &str) -> Result<(), Fault> {
        self.transact(Durability::Buffered, |db, leases| {
            delete(db, leases, session)
        })
    }

    pub fn delete_unchanged(&mut self, listed: &SessionSummary) -> Result<bool, Fault> {
        self.transact(Durability::Buffered, |db, leases| {
            let sql = "SELECT 1 FROM sessions WHERE id = ? AND updated = ? AND position = ?";
            let updated = to_sql_integer(listed.updated);
            let position = to_sql_integer(listed.position);
            if !db
                .prepare_cached(sql)?
                .exists((&listed.id, updated, position))?
            {
                return Ok(false);
            }
            delete(db, leases, &listed.id).map(|()| true)
        })
    }

    pub fn mend_digest(&mut self, remade: &Remade) -> Result<(), Fault> {
        let session = &remade.session;
        let json = encode(session, &remade.digest)?;
        self.transact(Durability::Buffered, |db, _| {
            let mut unchanged = db.prepare("SELECT 1 FROM sessions WHERE id = ? AND tick = ?")?;
            if unchanged.exists((session, remade.tick))? {
                replace_digest(db, session, &remade.digest, &json)?;
            }
            Ok(())
        })
    }

    pub fn advance_bookmark(&mut self, reader: &str, mark: u64) -> Result<(), Fault> {
        let sql = "INSERT INTO bookmarks VALUES (?, ?)
                   ON CONFLICT DO UPDATE SET tick = max(tick, excluded.tick)";
        self.transact(Durability::Buffered, |db, _| {
            execute(db, sql, (reader, to_sql_integer(mark)))
        })
    }

    /// For statements that cannot run in a transaction.
    pub fn connection(&self) -> &Connection {
        &self.db
    }

    pub fn swap_state(
        &mut self,
        space: &Space,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, Fault> {
        self.transact(Durability::Synced, |db, _| {
            if read::state(db, space, key)?.as_deref() != old {
                return Ok(false);
            }
            let scope = space.scope.name();
            let owner = &space.owner;
            let extension = &space.extension;
            if let Some(value) = new {
                let sql = "REPLACE INTO state VALUES (?, ?, ?, ?, ?)";
                execute(db, sql, (scope, owner, extension, key, value))?;
            } else {
                let sql =
                    "DELETE FROM state WHERE scope = ? AND owner = ? AND extension = ? AND key = ?";
                execute(db, sql, (scope, owner, extension, key))?;
            }
            Ok(true)
        })
    }

    #[cfg(feature = "postgres")]
    pub fn synced<T>(
        &mut self,
        work: impl FnOnce(&Connection, &mut Leases) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.transact(Durability::Synced, work)
    }

    fn transact<T>(
        &mut self,
        durability: Durability,
        work: impl FnOnce(&Connection, &mut Leases) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let db = &self.db;
        if self.durability != durability {
            // Never cached: this pragma acts when it is prepared.
            db.execute_batch(match durability {
                Durability::Buffered => "PRAGMA synchronous = NORMAL",
                Durability::Synced => "PRAGMA synchronous = FULL",
            })?;
            self.durability = durability;
        }
        let result = execute(db, "BEGIN IMMEDIATE", [])
            .and_then(|()| format::check_unchanged(db))
            .and_then(|()| work(db, &mut self.leases))
            .and_then(|value| execute(db, "COMMIT", []).map(|()| value));
        // After some errors SQLite has rolled back by itself.
        if !db.is_autocommit() {
            execute(db, "ROLLBACK", []).ok();
        }
        result
    }
}

pub(super) fn execute(db: &Connection, sql: &str, values: impl Params) -> Result<(), Fault> {
    db.prepare_cached(sql)?.execute(values)?;
    Ok(())
}

fn delete(db: &Connection, leases: &Leases, session: &str) -> Result<(), Fault> {
    leases.check_free(db, session)?;
    for table in [
        "entries",
        "inbox",
        "inbox_keys",
        "digests",
        "approvals",
        "leases",
    ] {
        execute(
            db,
            &format!("DELETE FROM {table} WHERE session = ?"),
            [session],
        )?;
    }
    let sql = "DELETE FROM state WHERE scope = ? AND owner = ?";
    execute(db, sql, [Scope::Session.name(), session])?;
    ledger::mark_deleted(db, session)?;
    execute(db, "UPDATE spent SET tick = (SELECT tick FROM clock)", [])?;
    execute(db, "DELETE FROM sessions WHERE id = ?", [session])
}

fn insert_entries(db: &Connection, session: &str, entries: &[Entry]) -> Result<(), Fault> {
    let mut query = db.prepare_cached("SELECT position FROM sessions WHERE id = ?")?;
    let last = query.query_row([session], |row| read::unsigned(row, 0));
    let mut insert = db.prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?)")?;
    for (next, entry) in (last.optional()?.unwrap_or(0) + 1..).zip(entries) {
        if entry.position != next {
            return Err(Fault::Other(format!(
                "session `{session}` goes on with entry {next}, but was given entry {}",
                entry.position
            )));
        }
        let record = encode(session, &entry.record)?;
        insert.execute((
            session,
            to_sql_integer(next),
            entry.at.cast_signed(),
            record,
        ))?;
    }
    Ok(())
}

pub(super) fn replace_digest(
    db: &Connection,
    session: &str,
    digest: &Digest,
    json: &str,
) -> Result<(), Fault> {
    let folder = digest.folder.as_deref().map(folder_key);
    let is_waiting = !digest.approvals.is_empty();
    let row = (
        session,
        &digest.user,
        folder,
        is_waiting,
        digest.is_running(),
        json,
    );
    execute(db, "REPLACE INTO digests VALUES (?, ?, ?, ?, ?, ?)", row)
}

/// Marks the session as changed, creating it if it is new, and gives the change's number.
fn touch(db: &Connection, session: &str, new_entries: usize) -> Result<i64, Fault> {
    let tick = format::number(db, "SELECT tick + 1 FROM clock")?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    execute(
        db,
        "INSERT INTO sessions VALUES (?1, ?2, ?2, ?3, ?4, NULL, NULL)
         ON CONFLICT (id) DO UPDATE SET updated = ?2, tick = ?3, position = position + ?4",
        (session, now.as_millis() as i64, tick, new_entries as i64),
    )?;
    Ok(tick)
}

fn encode(session: &str, value: &impl Serialize) -> Result<String, Fault> {
    json::encode(value).map_err(|error| Fault::Other(json::unwritable(session, &error)))
}

#[cfg(test)]
mod tests {
    use tenon_core::store::StoreError;

    use super::{super::files, *};

    #[test]
    fn a_full_disk_is_named_and_writing_goes_on_once_there_is_room() {
        let folder = tempfile::tempdir().unwrap();
        let path = files::find_or_create(&folder.path().join("db")).unwrap();
        let leases = Leases::new(files::lock_folder(&path)).unwrap();
        let mut writer = Writer::new(format::open(&path).unwrap(), leases, Arc::default());
        let cancel = serde_json::json!({ "type": "cancel", "run": "x".repeat(100_000) });
        let mail: Mail = serde_json::from_value(cancel).unwrap();
        writer.push("s", &mail, None).unwrap();

        // SQLite reports this limit with the code that it has for a full disk.
        format::number(&writer.db, "PRAGMA max_page_count = 1").unwrap();
        let fault = writer.push("s", &mail, Some("key")).unwrap_err();
        let expected = format!(
            "cannot write to the session store {}: the disk is full; free some space and try again",
            path.display()
        );
        let error = fault.explain("write to", &path);
        assert_eq!(error, StoreError::Failed(expected));

        format::number(&writer.db, "PRAGMA max_page_count = 100000").unwrap();
        assert!(writer.push("s", &mail, Some("key")).unwrap().new);
        assert_eq!(read::mail(&writer.db, "s", 0).unwrap().len(), 2);
    }
}
