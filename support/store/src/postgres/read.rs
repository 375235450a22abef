//! The queries. Each is one statement, and so sees one moment of the database.

use serde::de::DeserializeOwned;
use tenon_core::{
    journal::{Entry, RunStart},
    store::{Filter, Posted, SessionSummary, Space, TITLE},
};
use tokio_postgres::Row;

use super::{
    Node,
    connection::{Values, values},
    damage,
    fault::Fault,
    pool::Retry,
};
use crate::{
    columns::{folder_key, to_sql_integer},
    json,
};

pub(super) async fn entries(
    node: &Node,
    retry: Retry,
    session: &str,
    after: u64,
) -> Result<Vec<Entry>, Fault> {
    let sql = "SELECT position, at, record FROM entries
               WHERE session = $1 AND position > $2 ORDER BY position";
    let values = values![bytes(session), to_sql_integer(after)];
    let rows = node.pool.query(retry, sql, values).await?.rows;
    let mut expected = after;
    let entry = |row: &Row| {
        expected += 1;
        if unsigned(row, 0)? != expected {
            return Err(Fault::DamagedSession(json::missing(expected, session)));
        }
        let record = decode(row.try_get(2)?, session, || format!("entry {expected}"))?;
        Ok(Entry::new(expected, unsigned(row, 1)?, record))
    };
    rows.iter().map(entry).collect()
}

pub(super) async fn last_run(node: &Node, session: &str) -> Result<Option<RunStart>, Fault> {
    let sql = "SELECT record FROM entries
               WHERE session = $1 AND record LIKE $2 ORDER BY position DESC LIMIT 1";
    let values = values![bytes(session), json::RUN_START];
    let rows = node.pool.query(Retry::Request, sql, values).await?.rows;
    let what = || "the last run".to_owned();
    rows.first()
        .map(|row| decode(row.try_get(0)?, session, what))
        .transpose()
}

pub(super) async fn mail(
    node: &Node,
    retry: Retry,
    session: &str,
    after: u64,
) -> Result<Vec<Posted>, Fault> {
    let sql = "SELECT id, mail FROM inbox WHERE session = $1 AND id > $2 ORDER BY id";
    let values = values![bytes(session), to_sql_integer(after)];
    let rows = node.pool.query(retry, sql, values).await?.rows;
    let posted = |row: &Row| {
        let id = unsigned(row, 0)?;
        let mail = decode(row.try_get(1)?, session, || format!("mail {id}"))?;
        Ok(Posted::new(id, mail))
    };
    rows.iter().map(posted).collect()
}

pub(super) async fn sessions(node: &Node, filter: &Filter) -> Result<Vec<SessionSummary>, Fault> {
    let conditions = [
        ("id = ($", filter.id.as_deref().map(bytes)),
        (
            "id IN (SELECT session FROM approvals WHERE id = $",
            filter.approval.as_deref().map(bytes),
        ),
    ];
    let mut sql = "SELECT id, created, updated, position, coalesce(digest, '{}'),
                       (SELECT value FROM state WHERE place = place_of('session', id, $2, $3)),
                       tick
                   FROM sessions LEFT JOIN digests ON session = id WHERE true"
        .to_owned();
    let limit = filter.limit.map_or(u64::MAX, |limit| limit as u64);
    let core = Space::of_core("").extension;
    let mut values = values![to_sql_integer(limit), bytes(&core), bytes(TITLE)];
    for (condition, value) in conditions {
        if let Some(value) = value {
            values.push(Box::new(value));
            sql += &format!(" AND {condition}{})", values.len());
        }
    }
    // A range of one value, and sorted by it, so that only the column's own index gives the order.
    // With `=`, the planner may walk back through everyone's later sessions instead.
    let labels = [
        ("last_person", filter.user.as_deref().map(bytes)),
        ("last_folder", filter.folder.as_deref().map(folder_key)),
    ];
    let mut order = "tick DESC".to_owned();
    for (column, value) in labels {
        if let Some(value) = value {
            values.push(Box::new(value));
            let hash = format!("sha256(${})", values.len());
            sql += &format!(" AND {column} BETWEEN {hash} AND {hash}");
            order = format!("{column} DESC, tick DESC");
        }
    }
    if let Some(time) = filter.updated_before {
        values.push(Box::new(to_sql_integer(time)));
        sql += &format!(" AND updated < ${}", values.len());
    }
    if filter.with_approvals {
        sql.push_str(" AND waiting");
    }
    if filter.unfinished {
        sql += " AND id IN (SELECT session FROM inbox UNION SELECT session FROM digests WHERE running)";
    }
    sql += &format!(" ORDER BY {order} LIMIT $1");
    let rows = node.pool.query(Retry::Request, &sql, values).await?.rows;
    let mut sessions = Vec::new();
    for row in &rows {
        let id = text(row.try_get(0)?)?;
        let mut summary = SessionSummary::new(&id, unsigned(row, 1)?);
        summary.updated = unsigned(row, 2)?;
        summary.position = unsigned(row, 3)?;
        if let Ok(digest) = json::decode(row.try_get(4)?) {
            summary.digest = digest;
        } else {
            let remade = damage::remake_digest(node, id, row.try_get(6)?).await?;
            remade.announce();
            // If it cannot be stored, the next listing makes it again.
            damage::mend_digest(node, &remade).await.ok();
            summary.digest = remade.digest;
        }
        if let Some(title) = row.try_get(5)? {
            summary.digest.title = String::from_utf8_lossy(title).into_owned();
        }
        sessions.push(summary);
    }
    if let Some(id) = &filter.approval {
        sessions.retain(|it| it.digest.approvals.iter().any(|request| request.id == *id));
    }
    Ok(sessions)
}

pub(super) async fn state(node: &Node, space: &Space, key: &str) -> Result<Option<String>, Fault> {
    let sql = "SELECT value FROM state WHERE place = place_of($1, $2, $3, $4)";
    let mut values = of_space(space);
    values.push(Box::new(bytes(key)));
    let answer = node
        .pool
        .query(node.retry_for_space(space), sql, values)
        .await?;
    answer
        .rows
        .first()
        .map(|row| text(row.try_get(0)?))
        .transpose()
}

pub(super) async fn state_keys(node: &Node, space: &Space) -> Result<Vec<String>, Fault> {
    let sql = "SELECT key FROM state WHERE scope = $1 AND sha256(owner) = sha256($2)
               AND sha256(extension) = sha256($3) ORDER BY key";
    let answer = node
        .pool
        .query(node.retry_for_space(space), sql, of_space(space));
    answer
        .await?
        .rows
        .iter()
        .map(|row| text(row.try_get(0)?))
        .collect()
}

pub(super) fn of_space(space: &Space) -> Values {
    values![
        space.scope.name(),
        bytes(&space.owner),
        bytes(&space.extension)
    ]
}

pub(super) fn bytes(text: &str) -> Vec<u8> {
    text.as_bytes().to_vec()
}

pub(super) fn text(bytes: Vec<u8>) -> Result<String, Fault> {
    let damaged = |_| Fault::Other("it is damaged: a name or a value is not UTF-8".to_owned());
    String::from_utf8(bytes).map_err(damaged)
}

pub(super) fn unsigned(row: &Row, column: usize) -> Result<u64, Fault> {
    Ok(row.try_get::<_, i64>(column)?.cast_unsigned())
}

pub(super) fn decode<T: DeserializeOwned>(
    json: &str,
    session: &str,
    what: impl FnOnce() -> String,
) -> Result<T, Fault> {
    json::decode(json)
        .map_err(|error| Fault::DamagedSession(json::unreadable(&what(), session, &error)))
}
