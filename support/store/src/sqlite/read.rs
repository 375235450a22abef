//! The queries. Each statement sees one moment of the database.

use rusqlite::{Connection, OptionalExtension, Row, params_from_iter, types::Value};
use serde::de::DeserializeOwned;
use tenon_core::{
    journal::{Entry, RunStart},
    store::{Filter, Posted, SessionSummary, Space, TITLE},
};

use super::fault::Fault;
use crate::{
    columns::{folder_key, to_sql_integer},
    json,
};

pub(super) fn entries(db: &Connection, session: &str, after: u64) -> Result<Vec<Entry>, Fault> {
    let mut query = db.prepare_cached(
        "SELECT position, at, record FROM entries
         WHERE session = ? AND position > ? ORDER BY position",
    )?;
    let mut expected = after;
    let entries = query.query_and_then((session, to_sql_integer(after)), |row| {
        expected += 1;
        let what = || format!("entry {expected} of session `{session}`");
        if unsigned(row, 0)? != expected {
            return Err(Fault::Damaged(format!("{} is missing", what())));
        }
        let record = json::decode_record(row.get_ref(2)?.as_str()?)
            .map_err(|error| Fault::Other(json::unreadable(&what(), &error)))?;
        Ok(Entry::new(expected, unsigned(row, 1)?, record))
    })?;
    entries.collect()
}

pub(super) fn last_run(db: &Connection, session: &str) -> Result<Option<RunStart>, Fault> {
    let mut query = db.prepare_cached(
        "SELECT record FROM entries WHERE session = ? AND record LIKE ? ORDER BY position DESC LIMIT 1",
    )?;
    let what = || format!("the last run of session `{session}`");
    let mut starts =
        query.query_and_then((session, json::RUN_START), |row| decode(row, 0, what))?;
    starts.next().transpose()
}

pub(super) fn mail(db: &Connection, session: &str, after: u64) -> Result<Vec<Posted>, Fault> {
    let mut query =
        db.prepare_cached("SELECT id, mail FROM inbox WHERE session = ? AND id > ? ORDER BY id")?;
    let mail = query.query_and_then((session, to_sql_integer(after)), |row| {
        let id = unsigned(row, 0)?;
        let mail = decode(row, 1, || format!("mail {id} of session `{session}`"))?;
        Ok(Posted::new(id, mail))
    })?;
    mail.collect()
}

pub(super) fn newest_mail(db: &Connection, session: &str) -> Result<u64, Fault> {
    let mut query = db.prepare_cached("SELECT ifnull(max(id), 0) FROM inbox WHERE session = ?")?;
    Ok(query.query_row([session], |row| unsigned(row, 0))?)
}

pub(super) fn sessions(db: &Connection, filter: &Filter) -> Result<Vec<SessionSummary>, Fault> {
    let folder = filter.folder.as_deref().map(folder_key);
    // With `+`, the planner starts from the few sessions that have work, and not from these indexes.
    let plus = if filter.with_approvals || filter.unfinished {
        "+"
    } else {
        ""
    };
    let conditions = [
        ("id", filter.id.clone().map(Value::Text)),
        (
            &format!("{plus}last_user"),
            filter.user.clone().map(Value::Text),
        ),
        (&format!("{plus}last_folder"), folder.map(Value::Blob)),
    ];
    let mut sql = "SELECT id, created, updated, position, ifnull(digest, '{}'),
                       (SELECT value FROM state
                        WHERE scope = 'session' AND owner = id AND extension = ? AND key = ?)
                   FROM sessions LEFT JOIN digests ON session = id WHERE true"
        .to_owned();
    let mut values = vec![Space::of_core("").extension.into(), TITLE.to_owned().into()];
    for (column, value) in conditions {
        if let Some(value) = value {
            sql += &format!(" AND {column} = ?");
            values.push(value);
        }
    }
    if filter.with_approvals {
        sql.push_str(" AND id IN (SELECT session FROM digests WHERE waiting = 1)");
    }
    if filter.unfinished {
        sql += " AND id IN (SELECT session FROM inbox UNION SELECT session FROM digests WHERE running = 1)";
    }
    sql += &format!(" ORDER BY {plus}tick DESC LIMIT ?");
    values.push(to_sql_integer(filter.limit.map_or(u64::MAX, |limit| limit as u64)).into());

    let mut query = db.prepare_cached(&sql)?;
    let sessions = query.query_and_then(params_from_iter(values), |row| {
        let id = row.get_ref(0)?.as_str()?;
        let mut summary = SessionSummary::new(id, unsigned(row, 1)?);
        summary.updated = unsigned(row, 2)?;
        summary.position = unsigned(row, 3)?;
        summary.digest = decode(row, 4, || format!("the digest of session `{id}`"))?;
        if let Some(title) = row.get(5)? {
            summary.digest.title = title;
        }
        Ok(summary)
    })?;
    sessions.collect()
}

pub(super) fn may_mention(
    db: &Connection,
    sessions: &[String],
    word: &str,
) -> Result<Vec<String>, Fault> {
    let sql = format!(
        "SELECT 1 FROM entries WHERE session = ? AND {} AND record LIKE ?",
        json::IS_SAID
    );
    let mut query = db.prepare_cached(&sql)?;
    let pattern = json::mentioning(word);
    let mut found = Vec::new();
    for session in sessions {
        if query.exists((session, &pattern))? {
            found.push(session.clone());
        }
    }
    Ok(found)
}

pub(super) fn state(db: &Connection, space: &Space, key: &str) -> Result<Option<String>, Fault> {
    let mut query = db.prepare_cached(
        "SELECT value FROM state WHERE scope = ? AND owner = ? AND extension = ? AND key = ?",
    )?;
    let place = (space.scope.name(), &space.owner, &space.extension, key);
    Ok(query.query_row(place, |row| row.get(0)).optional()?)
}

pub(super) fn state_keys(db: &Connection, space: &Space) -> Result<Vec<String>, Fault> {
    let mut query = db.prepare_cached(
        "SELECT key FROM state WHERE scope = ? AND owner = ? AND extension = ? ORDER BY key",
    )?;
    let place = (space.scope.name(), &space.owner, &space.extension);
    let keys = query.query_map(place, |row| row.get(0))?;
    Ok(keys.collect::<Result<_, _>>()?)
}

pub(super) fn unsigned(row: &Row<'_>, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

fn decode<T: DeserializeOwned>(
    row: &Row<'_>,
    column: usize,
    what: impl FnOnce() -> String,
) -> Result<T, Fault> {
    json::decode(row.get_ref(column)?.as_str()?)
        .map_err(|error| Fault::Other(json::unreadable(&what(), &error)))
}
