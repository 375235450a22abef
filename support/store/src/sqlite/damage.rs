//! Finds damage in the file, in digests, in sums and in state.

use rusqlite::Connection;
use tenon_core::store::{Damage, Digest};

use super::fault::Fault;
use crate::{
    digest::{self, Remade},
    state,
};

/// What the trigger `add_to_sums` has made of the ledger, if nothing is damaged.
const RIGHT_SUMS: &str = "
    SELECT iif(by_user, -1, at / 900000) AS quarter, iif(by_user, user, '') AS user, sum(calls) AS calls,
        sum(ifnull(input, 0) + ifnull(output, 0) + ifnull(cache_read, 0) + ifnull(cache_write, 0)) AS tokens,
        sum(max(uncounted, unpriced)) AS partial, total(cost) AS cost
    FROM ledger, (SELECT true AS by_user UNION ALL SELECT false) GROUP BY 1, 2";

/// What is first found wrong with the file's pages and indexes.
pub(super) fn check_file(db: &Connection) -> Result<Option<String>, Fault> {
    let checked = db.query_row("PRAGMA integrity_check(1)", [], |row| {
        row.get::<_, String>(0)
    });
    Ok(Some(checked?).filter(|verdict| verdict != "ok"))
}

pub(super) fn has_wrong_sums(db: &Connection) -> Result<bool, Fault> {
    // Costs that were added in another order differ in their last digits.
    let sql = format!(
        "SELECT 1 FROM (SELECT * FROM ({RIGHT_SUMS}) UNION ALL
                        SELECT quarter, user, -calls, -tokens, -partial, -cost FROM ledger_sums)
         GROUP BY quarter, user
         HAVING total(calls) <> 0 OR total(tokens) <> 0 OR total(partial) <> 0
             OR abs(total(cost)) > 1e-6 * max(abs(cost))"
    );
    Ok(db.prepare(&sql)?.exists([])?)
}

/// For use within a transaction.
pub(super) fn remake_sums(db: &Connection) -> Result<(), Fault> {
    let sql = format!("DELETE FROM ledger_sums; INSERT INTO ledger_sums {RIGHT_SUMS}");
    Ok(db.execute_batch(&sql)?)
}

pub(super) fn check_state(db: &Connection) -> Result<Vec<Damage>, Fault> {
    let mut query = db.prepare("SELECT scope, owner, extension, key, value FROM state")?;
    let mut rows = query.query([])?;
    let mut found = Vec::new();
    while let Some(row) = rows.next()? {
        let mut columns = [&[][..]; 5];
        for (index, column) in columns.iter_mut().enumerate() {
            *column = row.get_ref(index)?.as_bytes()?;
        }
        found.extend(state::damage(columns));
    }
    Ok(found)
}

/// Makes again each digest that is damaged or missing, or whose approvals are not in their index.
pub(super) fn remake_digests(db: &Connection) -> Result<Vec<Remade>, Fault> {
    let sql =
        "SELECT id, tick, digest, (SELECT count(*) FROM approvals WHERE session = sessions.id)
               FROM sessions LEFT JOIN digests ON session = id";
    let mut query = db.prepare(sql)?;
    let mut rows = query.query([])?;
    let mut remade = Vec::new();
    while let Some(row) = rows.next()? {
        let stored = row.get_ref(2)?.as_bytes_or_null()?;
        let indexed = row.get(3)?;
        if stored.is_some_and(|stored| digest::is_whole(stored, indexed)) {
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
