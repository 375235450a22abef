//! Finds damage in digests, in sums and in state, and mends what can be made again.

use tenon_core::store::{Damage, Digest};

use super::{
    Node,
    connection::values,
    fault::Fault,
    format::VERSION,
    pool::Retry,
    read::{bytes, text},
    write::{self, DigestRow},
};
use crate::{
    digest::{self, Remade},
    state,
};

/// What the function `bill` has made of the ledger, if nothing is damaged.
const RIGHT_SUMS: &str = "
    SELECT quarter, whose AS person, 0 AS shard, sum(calls) AS calls,
        sum(coalesce(input, 0) + coalesce(output, 0) + coalesce(cache_read, 0) + coalesce(cache_write, 0)) AS tokens,
        sum(greatest(uncounted, unpriced)) AS partial, coalesce(sum(cost), 0) AS cost
    FROM ledger, LATERAL (VALUES (-1, sha256(person)), (at / 900000, '')) AS place (quarter, whose)
    GROUP BY 1, 2";

pub(super) async fn check(node: &Node) -> Result<Vec<Damage>, Fault> {
    let mut found = check_state(node).await?;
    found.extend(mend_sums(node).await?);
    found.extend(mend_digests(node).await?);
    Ok(found)
}

async fn check_state(node: &Node) -> Result<Vec<Damage>, Fault> {
    // Snapshots are most of the table, and are Tenon's own.
    let sql = "SELECT convert_to(scope, 'UTF8'), owner, extension, key, value FROM state
               WHERE position('/'::bytea IN extension) = 0";
    let mut found = Vec::new();
    for row in node.pool.query(Retry::Bulk, sql, Vec::new()).await?.rows {
        let mut columns = [&[][..]; 5];
        for (index, column) in columns.iter_mut().enumerate() {
            *column = row.try_get(index)?;
        }
        found.extend(state::damage(columns));
    }
    Ok(found)
}

async fn mend_sums(node: &Node) -> Result<Option<Damage>, Fault> {
    // Costs that were added in another order differ in their last digits.
    let find = format!(
        "SELECT FROM ({RIGHT_SUMS} UNION ALL
                      SELECT quarter, person, 0, -calls, -tokens, -partial, -cost FROM ledger_sums) AS sums
         GROUP BY quarter, person
         HAVING sum(calls) <> 0 OR sum(tokens) <> 0 OR sum(partial) <> 0
             OR abs(sum(cost)) > 1e-6 * max(abs(cost))
         LIMIT 1"
    );
    let wrong = node.pool.query(Retry::Bulk, &find, Vec::new()).await?;
    if wrong.rows.is_empty() {
        return Ok(None);
    }
    let remake = format!(
        "DO $$ BEGIN
             PERFORM enter({VERSION});
             LOCK TABLE ledger IN EXCLUSIVE MODE;
             DELETE FROM ledger_sums;
             INSERT INTO ledger_sums {RIGHT_SUMS};
         END $$"
    );
    node.pool.query(Retry::Bulk, &remake, Vec::new()).await?;
    Ok(Some(Damage::MendedSums))
}

/// Replaces each digest that is damaged or missing, or whose approvals are not in their index.
async fn mend_digests(node: &Node) -> Result<Vec<Damage>, Fault> {
    let sql =
        "SELECT id, tick, digest, (SELECT count(*) FROM approvals WHERE session = sessions.id)
               FROM sessions LEFT JOIN digests ON session = id";
    let mut found = Vec::new();
    for row in node.pool.query(Retry::Bulk, sql, Vec::new()).await?.rows {
        let stored: Option<&str> = row.try_get(2)?;
        let indexed = row.try_get(3)?;
        if stored.is_some_and(|stored| digest::is_whole(stored.as_bytes(), indexed)) {
            continue;
        }
        let remade = remake_digest(node, text(row.try_get(0)?)?, row.try_get(1)?).await?;
        // A session has no digest until there is something to put in it.
        if stored.is_some() || remade.digest != Digest::default() {
            mend_digest(node, &remade).await?;
            found.push(Damage::MendedDigest(remade.session));
        }
    }
    Ok(found)
}

pub(super) async fn remake_digest(
    node: &Node,
    session: String,
    tick: i64,
) -> Result<Remade, Fault> {
    let sql = "SELECT record FROM entries WHERE session = $1 ORDER BY position";
    let values = values![bytes(&session)];
    let rows = node.pool.query(Retry::Request, sql, values).await?.rows;
    let records = rows.iter().filter_map(|row| row.try_get::<_, &str>(0).ok());
    Ok(Remade {
        session,
        tick,
        digest: digest::of_records(records),
    })
}

pub(super) async fn mend_digest(node: &Node, remade: &Remade) -> Result<(), Fault> {
    let json = write::encode(&remade.session, &remade.digest)?;
    let mut values = values![VERSION, bytes(&remade.session), remade.tick];
    values.extend(DigestRow::new(&remade.digest, json).values());
    let sql = "SELECT mend_digest($1, $2, $3, $4, $5, $6, $7, $8)";
    node.pool.query(Retry::Request, sql, values).await.map(drop)
}
