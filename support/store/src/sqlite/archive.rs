//! Whole sessions, in and out.

use rusqlite::Connection;
use tenon_core::{
    async_trait,
    store::{Space, Spending, StoreError},
};

use super::{
    SqliteStore,
    fault::Fault,
    leases::Leases,
    ledger, read,
    write::{self, execute},
};
use crate::{
    columns::to_sql_integer,
    copy::{Archive, ExportedSession, LEDGER_PAGE},
    json,
    state::space,
};

#[async_trait]
impl Archive for SqliteStore {
    async fn session_ids(&self) -> Result<Vec<String>, StoreError> {
        let ids = self.query(|db| {
            let mut query = db.prepare("SELECT id FROM sessions ORDER BY tick")?;
            let ids = query.query_map([], |row| row.get(0))?;
            Ok(ids.collect::<Result<_, _>>()?)
        });
        ids.await
    }

    async fn spaces(&self) -> Result<Vec<Space>, StoreError> {
        let spaces = self.query(|db| {
            let mut query =
                db.prepare("SELECT DISTINCT scope, owner, extension FROM state ORDER BY 1, 2, 3")?;
            let spaces = query.query_and_then([], |row| {
                space(row.get_ref(0)?.as_str()?, row.get(1)?, row.get(2)?).map_err(Fault::Other)
            })?;
            spaces.collect()
        });
        spaces.await
    }

    async fn is_in_use(&self, session: &str) -> Result<bool, StoreError> {
        let session = session.to_owned();
        let probe = move |writer: &mut write::Writer| {
            writer.synced(|db, leases| is_in_use(db, leases, &session))
        };
        self.0.writer.run(probe).await
    }

    async fn export(&self, session: &str) -> Result<Option<ExportedSession>, StoreError> {
        let session = session.to_owned();
        self.query(move |db| export(&*db.unchecked_transaction()?, &session))
            .await
    }

    async fn import(&self, session: &str, exported: ExportedSession) -> Result<bool, StoreError> {
        let session = session.to_owned();
        let add = move |writer: &mut write::Writer| {
            writer.synced(|db, leases| {
                Ok(!is_in_use(db, leases, &session)? && import(db, &session, &exported)?)
            })
        };
        self.0.writer.run(add).await
    }

    async fn export_ledger(&self, after: &Spending) -> Result<Vec<(Spending, bool)>, StoreError> {
        let after = (to_sql_integer(after.at), after.id.clone());
        let page = self.query(move |db| {
            let sql = "SELECT * FROM ledger WHERE (at, id) > (?, ?) ORDER BY at, id LIMIT ?";
            let mut query = db.prepare_cached(sql)?;
            let rows = query.query_and_then((after.0, &after.1, LEDGER_PAGE), |row| {
                Ok((ledger::spending(row)?, row.get("deleted")?))
            })?;
            rows.collect::<Result<_, Fault>>()
        });
        page.await
    }

    async fn import_ledger(&self, page: Vec<(Spending, bool)>) -> Result<u64, StoreError> {
        let add = move |writer: &mut write::Writer| {
            writer.synced(|db, _| {
                let insert =
                    |(spending, deleted): &(Spending, bool)| ledger::insert(db, spending, *deleted);
                page.iter().map(|row| insert(row).map(u64::from)).sum()
            })
        };
        self.0.writer.run(add).await
    }
}

fn is_in_use(db: &Connection, leases: &Leases, session: &str) -> Result<bool, Fault> {
    match leases.check_free(db, session) {
        Err(Fault::Refused(_)) => Ok(true),
        checked => checked.map(|()| false),
    }
}

fn export(db: &Connection, session: &str) -> Result<Option<ExportedSession>, Fault> {
    let pairs = |sql| -> Result<Vec<(i64, String)>, Fault> {
        let mut query = db.prepare_cached(sql)?;
        let rows = query.query_and_then([session], |row| {
            let text = read::decode(
                row,
                1,
                |text| Ok(text.to_owned()),
                session,
                || "a row".into(),
            );
            Ok((row.get(0)?, text?))
        })?;
        rows.collect()
    };
    let mut query = db.prepare_cached(
        "SELECT created, updated, position, digest
         FROM sessions LEFT JOIN digests ON session = id WHERE id = ?",
    )?;
    let mut exported = query.query_and_then([session], |row| {
        let digest = row.get_ref(3)?.as_bytes_or_null()?;
        Ok(ExportedSession {
            created: row.get(0)?,
            updated: row.get(1)?,
            position: row.get(2)?,
            // One that is not text is made again, as any other damaged one is.
            digest: digest.map(|digest| str::from_utf8(digest).unwrap_or_default().to_owned()),
            entries: pairs("SELECT at, record FROM entries WHERE session = ? ORDER BY position")?,
            mail: pairs("SELECT id, mail FROM inbox WHERE session = ? ORDER BY id")?,
            keys: pairs("SELECT id, key FROM inbox_keys WHERE session = ? ORDER BY id")?,
        })
    })?;
    exported.next().transpose()
}

fn import(db: &Connection, session: &str, exported: &ExportedSession) -> Result<bool, Fault> {
    let mut query = db.prepare_cached("SELECT 1 FROM sessions WHERE id = ?")?;
    if query.exists([session])? {
        return Ok(false);
    }
    // Later mail must get a greater id than any that comes with the session.
    let newest = exported
        .mail
        .iter()
        .chain(&exported.keys)
        .map(|(id, _)| *id)
        .max();
    execute(
        db,
        "UPDATE spent SET tick = max((SELECT tick FROM clock), ?) + 1",
        [newest.unwrap_or(0)],
    )?;
    let sql = "INSERT INTO sessions SELECT ?, ?, ?, tick, ?, NULL, NULL FROM clock";
    execute(
        db,
        sql,
        (
            session,
            exported.created,
            exported.updated,
            exported.position,
        ),
    )?;
    for (position, (at, record)) in (1_i64..).zip(&exported.entries) {
        let sql = "INSERT INTO entries VALUES (?, ?, ?, ?)";
        execute(db, sql, (session, position, at, record))?;
    }
    for (id, mail) in &exported.mail {
        execute(
            db,
            "INSERT INTO inbox VALUES (?, ?, ?)",
            (session, id, mail),
        )?;
    }
    for (id, key) in &exported.keys {
        execute(
            db,
            "INSERT INTO inbox_keys VALUES (?, ?, ?)",
            (session, key, id),
        )?;
    }
    if let Some(text) = &exported.digest {
        let unreadable = |error| Fault::Other(json::unreadable("the digest", session, &error));
        let digest = json::decode(text).map_err(unreadable)?;
        write::replace_digest(db, session, &digest, text)?;
    }
    Ok(true)
}
