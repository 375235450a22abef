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
    group::Waiting,
    leases::{self, LeaseLock, Leases},
    ledger, read,
    watchers::{JournalEnd, Watchers},
};
use crate::{
    columns::{folder_key, to_sql_integer},
    digest::Remade,
    json,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Durability {
    /// It outlives its process, and a power cut too once a later transaction is synced.
    Buffered,
    Synced,
}

/// What the watchers of a session are told once it is committed.
enum News {
    Journal(JournalEnd),
    /// The id of its newest mail.
    Inbox(u64),
}

/// Its methods that change something are for use within [`Writer::transact`].
pub(super) struct Writer {
    pub waiting: Vec<Box<dyn Waiting>>,
    db: Connection,
    durability: Durability,
    leases: Leases,
    watchers: Arc<Watchers>,
    news: Vec<(String, News)>,
}

impl Writer {
    pub fn new(db: Connection, leases: Leases, watchers: Arc<Watchers>) -> Self {
        Self {
            waiting: Vec::new(),
            db,
            durability: Durability::Buffered,
            leases,
            watchers,
            news: Vec::new(),
        }
    }

    pub fn lease(&mut self, session: &str) -> Result<LeaseLock, Fault> {
        let held = self.leases.take(&self.db, session)?;
        let newest = read::newest_mail(&self.db, session)?;
        self.news.push((session.to_owned(), News::Inbox(newest)));
        Ok(held)
    }

    pub fn revoke(&self, session: &str) -> Result<(), Fault> {
        leases::revoke(&self.db, session)
    }

    pub fn append(
        &mut self,
        session: &str,
        epoch: i64,
        batch: &Arc<Batch>,
    ) -> Result<Appended, Fault> {
        let db = &self.db;
        leases::check_held(db, session, epoch)?;
        let mail = read::mail(db, session, batch.inbox_seen)?;
        if batch.only_if_no_mail && !mail.is_empty() {
            return Ok(Appended::new(false, mail));
        }
        let position = insert_entries(db, session, &batch.entries)?;
        for spending in &batch.spent {
            self.bill(spending)?;
        }
        for &id in &batch.consumed {
            let sql = "DELETE FROM inbox WHERE session = ? AND id = ?";
            execute(db, sql, (session, to_sql_integer(id)))?;
        }
        let tick = touch(db, session, batch.entries.len())?;
        if let Some(digest) = &batch.digest {
            replace_digest(db, session, digest, &encode(session, digest)?)?;
        }
        let end = JournalEnd {
            tick,
            position,
            appended: Some(batch.clone()),
        };
        self.news.push((session.to_owned(), News::Journal(end)));
        Ok(Appended::new(true, mail))
    }

    pub fn push(&mut self, session: &str, mail: &Mail, key: Option<&str>) -> Result<Pushed, Fault> {
        let db = &self.db;
        let mail = encode(session, mail)?;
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
        self.news.push((session.to_owned(), News::Inbox(id)));
        Ok(Pushed::new(id, true))
    }

    pub fn bill(&self, spending: &Spending) -> Result<(), Fault> {
        ledger::insert(&self.db, spending, false).map(drop)
    }

    pub fn delete(&self, session: &str) -> Result<(), Fault> {
        delete(&self.db, &self.leases, session)
    }

    pub fn delete_unchanged(&self, listed: &SessionSummary) -> Result<bool, Fault> {
        let sql = "SELECT 1 FROM sessions WHERE id = ? AND updated = ? AND position = ?";
        let updated = to_sql_integer(listed.updated);
        let position = to_sql_integer(listed.position);
        let mut unchanged = self.db.prepare_cached(sql)?;
        if !unchanged.exists((&listed.id, updated, position))? {
            return Ok(false);
        }
        self.delete(&listed.id).map(|()| true)
    }

    pub fn mend_digest(&self, remade: &Remade) -> Result<(), Fault> {
        let db = &self.db;
        let session = &remade.session;
        let json = encode(session, &remade.digest)?;
        let mut unchanged = db.prepare("SELECT 1 FROM sessions WHERE id = ? AND tick = ?")?;
        if unchanged.exists((session, remade.tick))? {
            replace_digest(db, session, &remade.digest, &json)?;
        }
        Ok(())
    }

    pub fn advance_bookmark(&self, reader: &str, mark: u64) -> Result<(), Fault> {
        let sql = "INSERT INTO bookmarks VALUES (?, ?)
                   ON CONFLICT DO UPDATE SET tick = max(tick, excluded.tick)";
        execute(&self.db, sql, (reader, to_sql_integer(mark)))
    }

    /// For upkeep, which has statements of its own.
    pub fn connection(&self) -> &Connection {
        &self.db
    }

    pub fn swap_state(
        &self,
        space: &Space,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, Fault> {
        let db = &self.db;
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
    }

    #[cfg(feature = "postgres")]
    pub fn synced<T>(
        &mut self,
        work: impl FnOnce(&Connection, &mut Leases) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.transact(Durability::Synced, |it| work(&it.db, &mut it.leases))
    }

    pub fn transact<T>(
        &mut self,
        durability: Durability,
        work: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if self.durability != durability {
            // Never cached: this pragma acts when it is prepared.
            self.db.execute_batch(match durability {
                Durability::Buffered => "PRAGMA synchronous = NORMAL",
                Durability::Synced => "PRAGMA synchronous = FULL",
            })?;
            self.durability = durability;
        }
        let result = execute(&self.db, "BEGIN IMMEDIATE", [])
            .and_then(|()| format::check_unchanged(&self.db))
            .and_then(|()| work(self))
            .and_then(|value| execute(&self.db, "COMMIT", []).map(|()| value));
        // After some errors SQLite has rolled back by itself.
        if !self.db.is_autocommit() {
            execute(&self.db, "ROLLBACK", []).ok();
        }
        if result.is_err() {
            self.news.clear();
        }
        for (session, news) in self.news.drain(..) {
            match news {
                News::Journal(end) => self.watchers.journal_reached(&session, end),
                News::Inbox(newest) => self.watchers.inbox_reached(&session, newest),
            }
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

/// Gives the position of the last.
fn insert_entries(db: &Connection, session: &str, entries: &[Entry]) -> Result<u64, Fault> {
    let mut query = db.prepare_cached("SELECT position FROM sessions WHERE id = ?")?;
    let last = query.query_row([session], |row| read::unsigned(row, 0));
    let last = last.optional()?.unwrap_or(0);
    let mut insert = db.prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?)")?;
    for (next, entry) in (last + 1..).zip(entries) {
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
    Ok(last + entries.len() as u64)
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
        let push = |writer: &mut Writer, key| {
            writer.transact(Durability::Synced, |writer| writer.push("s", &mail, key))
        };
        push(&mut writer, None).unwrap();

        // SQLite reports this limit with the code that it has for a full disk.
        format::number(&writer.db, "PRAGMA max_page_count = 1").unwrap();
        let fault = push(&mut writer, Some("key")).unwrap_err();
        let expected = format!(
            "cannot write to the session store {}: the disk is full; free some space and try again",
            path.display()
        );
        let error = fault.explain("write to", &path);
        assert_eq!(error, StoreError::Failed(expected));

        format::number(&writer.db, "PRAGMA max_page_count = 100000").unwrap();
        assert!(push(&mut writer, Some("key")).unwrap().new);
        assert_eq!(read::mail(&writer.db, "s", 0).unwrap().len(), 2);
    }
}
