//! The queries. Each statement sees one moment of the database.

use rusqlite::{Connection, OptionalExtension, Row, params_from_iter, types::Value};
use serde::de::Error as _;
use tenon_core::{
    journal::{Entry, RunStart},
    store::{Filter, Posted, SessionSummary, Space, TITLE},
};

use super::{damage, fault::Fault};
use crate::{
    columns::{folder_key, to_sql_integer},
    digest::{self, Remade},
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
        if unsigned(row, 0)? != expected {
            return Err(Fault::DamagedSession(json::missing(expected, session)));
        }
        let what = || format!("entry {expected}");
        let record = decode(row, 2, json::decode_record, session, what)?;
        Ok(Entry::new(expected, unsigned(row, 1)?, record))
    })?;
    entries.collect()
}

pub(super) fn last_run(db: &Connection, session: &str) -> Result<Option<RunStart>, Fault> {
    let mut query = db.prepare_cached(
        "SELECT record FROM entries WHERE session = ? AND record LIKE ? ORDER BY position DESC LIMIT 1",
    )?;
    let what = || "the last run".to_owned();
    let mut starts = query.query_and_then((session, json::RUN_START), |row| {
        decode(row, 0, json::decode, session, what)
    })?;
    starts.next().transpose()
}

pub(super) fn mail(db: &Connection, session: &str, after: u64) -> Result<Vec<Posted>, Fault> {
    let mut query =
        db.prepare_cached("SELECT id, mail FROM inbox WHERE session = ? AND id > ? ORDER BY id")?;
    let mail = query.query_and_then((session, to_sql_integer(after)), |row| {
        let id = unsigned(row, 0)?;
        let mail = decode(row, 1, json::decode, session, || format!("mail {id}"))?;
        Ok(Posted::new(id, mail))
    })?;
    mail.collect()
}

pub(super) fn newest_mail(db: &Connection, session: &str) -> Result<u64, Fault> {
    let mut query = db.prepare_cached("SELECT ifnull(max(id), 0) FROM inbox WHERE session = ?")?;
    Ok(query.query_row([session], |row| unsigned(row, 0))?)
}

/// Also gives the digests that were damaged, for the caller to store.
pub(super) fn sessions(
    db: &Connection,
    filter: &Filter,
) -> Result<(Vec<SessionSummary>, Vec<Remade>), Fault> {
    let (sql, values) = listing(filter);
    let mut query = db.prepare_cached(&sql)?;
    let mut rows = query.query(params_from_iter(values))?;
    let mut sessions = Vec::new();
    let mut remade = Vec::new();
    while let Some(row) = rows.next()? {
        let id = row.get_ref(0)?.as_str()?;
        let mut summary = SessionSummary::new(id, unsigned(row, 1)?);
        summary.updated = unsigned(row, 2)?;
        summary.position = unsigned(row, 3)?;
        if let Some(digest) = digest::read(row.get_ref(4)?.as_bytes()?) {
            summary.digest = digest;
        } else {
            let new = damage::remake_digest(db, id, row.get(6)?)?;
            summary.digest.clone_from(&new.digest);
            remade.push(new);
        }
        if let Some(title) = row.get_ref(5)?.as_bytes_or_null()? {
            summary.digest.title = String::from_utf8_lossy(title).into_owned();
        }
        sessions.push(summary);
    }
    Ok((sessions, remade))
}

/// The query for `filter`, and its values.
fn listing(filter: &Filter) -> (String, Vec<Value>) {
    let names_one = filter.id.is_some() || filter.approval.is_some();
    // With `+`, the planner starts from the few sessions that are named or have work, and not from
    // these indexes.
    let plus = if names_one || filter.with_approvals || filter.unfinished {
        "+"
    } else {
        ""
    };
    let folder = filter.folder.as_deref().map(folder_key);
    let conditions = [
        ("id = ?", filter.id.clone().map(Value::Text)),
        (
            "id IN (SELECT session FROM approvals WHERE id = ?)",
            filter.approval.clone().map(Value::Text),
        ),
        (
            &format!("{plus}last_user = ?"),
            filter.user.clone().map(Value::Text),
        ),
        (&format!("{plus}last_folder = ?"), folder.map(Value::Blob)),
        (
            "updated < ?",
            filter
                .updated_before
                .map(to_sql_integer)
                .map(Value::Integer),
        ),
    ];
    let mut sql = "SELECT id, created, updated, position, ifnull(digest, '{}'),
                       (SELECT value FROM state
                        WHERE scope = 'session' AND owner = id AND extension = ? AND key = ?),
                       tick
                   FROM sessions LEFT JOIN digests ON session = id WHERE true"
        .to_owned();
    let mut values = vec![Space::of_core("").extension.into(), TITLE.to_owned().into()];
    for (condition, value) in conditions {
        if let Some(value) = value {
            sql += &format!(" AND {condition}");
            values.push(value);
        }
    }
    if filter.with_approvals && names_one {
        sql += " AND +waiting = 1";
    } else if filter.with_approvals {
        sql += " AND id IN (SELECT session FROM digests WHERE waiting = 1)";
    }
    if filter.unfinished {
        sql += " AND id IN (SELECT session FROM inbox UNION SELECT session FROM digests WHERE running = 1)";
    }
    sql += &format!(" ORDER BY {plus}tick DESC LIMIT ?");
    values.push(to_sql_integer(filter.limit.map_or(u64::MAX, |limit| limit as u64)).into());
    (sql, values)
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

/// Reads a column of JSON that belongs to `session`.
pub(super) fn decode<T>(
    row: &Row<'_>,
    column: usize,
    parse: fn(&str) -> serde_json::Result<T>,
    session: &str,
    what: impl FnOnce() -> String,
) -> Result<T, Fault> {
    let text = row.get_ref(column)?.as_str();
    let parsed = text.map_err(serde_json::Error::custom).and_then(parse);
    parsed.map_err(|error| Fault::DamagedSession(json::unreadable(&what(), session, &error)))
}

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;

    use super::{
        super::{bookmarks::CHANGES, files, format},
        *,
    };

    /// The instructions that SQLite runs for a query, in a store whose sessions all wait.
    fn steps(sessions: i64, sql: &str, values: &[Value]) -> i32 {
        let folder = tempfile::tempdir().unwrap();
        let db = format::open(&files::find_or_create(&folder.path().join("db")).unwrap()).unwrap();
        db.execute_batch(&format!(
            r#"WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {sessions})
               INSERT INTO sessions (id, created, updated, tick, position) SELECT 's' || i, 1, 1, i, 1 FROM n;
               INSERT INTO digests SELECT id, iif(tick < 9, 'ann', 'bob'), CAST(iif(tick < 9, '/a', '/b') AS BLOB),
                   1, 0, '{{"approvals":[{{"id":"ap' || tick || '"}}]}}' FROM sessions;
               INSERT INTO bookmarks VALUES ('reader', {sessions} - 3)"#
        ))
        .unwrap();
        let mut query = db.prepare(sql).unwrap();
        let rows = query.query_map(params_from_iter(values), |_| Ok(()));
        assert!(rows.unwrap().count() > 0, "{sql}");
        query.get_status(StatementStatus::VmStep)
    }

    #[test]
    fn a_page_an_approval_and_the_latest_changes_cost_the_same_in_a_larger_store() {
        let filters: [fn(&mut Filter); 6] = [
            |_| {},
            |it| it.user = Some("ann".into()),
            |it| it.user = Some("bob".into()),
            |it| it.folder = Some("/a".into()),
            |it| (it.id, it.with_approvals) = (Some("s1".into()), true),
            |it| (it.approval, it.with_approvals) = (Some("ap1".into()), true),
        ];
        let listings = filters.map(|narrow| {
            let mut filter = Filter::default();
            filter.limit = Some(5);
            narrow(&mut filter);
            listing(&filter)
        });
        let changes = (CHANGES.to_owned(), vec![Value::Text("reader".into())]);
        for (sql, values) in listings.into_iter().chain([changes]) {
            assert_eq!(steps(50, &sql, &values), steps(500, &sql, &values), "{sql}");
        }
    }
}
