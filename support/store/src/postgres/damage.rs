//! Finds damaged digests, and replaces them.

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
use crate::digest::{self, Remade};

/// Replaces each digest that is damaged or missing.
pub(super) async fn mend_digests(node: &Node) -> Result<Vec<Damage>, Fault> {
    let sql = "SELECT id, tick, digest FROM sessions LEFT JOIN digests ON session = id";
    let mut found = Vec::new();
    for row in node.pool.query(Retry::Bulk, sql, Vec::new()).await?.rows {
        let stored: Option<&str> = row.try_get(2)?;
        if stored.map(str::as_bytes).and_then(digest::read).is_some() {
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
