//! Finds damage in the file and in digests.

use rusqlite::Connection;
use tenon_core::store::Digest;

use super::fault::Fault;
use crate::digest::{self, Remade};

/// What is first found wrong with the file's pages and indexes.
pub(super) fn check_file(db: &Connection) -> Result<Option<String>, Fault> {
    let checked = db.query_row("PRAGMA integrity_check(1)", [], |row| {
        row.get::<_, String>(0)
    });
    Ok(Some(checked?).filter(|verdict| verdict != "ok"))
}

/// Makes again each digest that is damaged or missing.
pub(super) fn remake_digests(db: &Connection) -> Result<Vec<Remade>, Fault> {
    let sql = "SELECT id, tick, digest FROM sessions LEFT JOIN digests ON session = id";
    let mut query = db.prepare(sql)?;
    let mut rows = query.query([])?;
    let mut remade = Vec::new();
    while let Some(row) = rows.next()? {
        let stored = row.get_ref(2)?.as_bytes_or_null()?;
        if stored.and_then(digest::read).is_some() {
            continue;
        }
        let new = remake_digest(db, row.get_ref(0)?.as_str()?, row.get(1)?)?;
        // A session has no digest until there is something to put in it.
        if stored.is_some() || new.digest != Digest::default() {
            remade.push(new);
        }
    }
    Ok(remade)
}

pub(super) fn remake_digest(db: &Connection, session: &str, tick: i64) -> Result<Remade, Fault> {
    let sql = "SELECT CAST(record AS BLOB) FROM entries WHERE session = ? ORDER BY position";
    let mut query = db.prepare(sql)?;
    let records = query.query_map([session], |row| row.get(0))?;
    let records: Vec<Vec<u8>> = records.collect::<Result<_, _>>()?;
    Ok(Remade {
        session: session.to_owned(),
        tick,
        digest: digest::of_records(records),
    })
}
