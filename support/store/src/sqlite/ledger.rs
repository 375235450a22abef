//! The ledger, and filling it from the journals of format 1.

use std::ops::Range;

use rusqlite::{Connection, Params, Row, params_from_iter, types::Value};
use tenon_core::{
    async_trait,
    store::{Ledger, QUARTER, Spending, SpendingFilter, StoreError, Sum},
};

use super::{
    SqliteStore,
    fault::Fault,
    format::number,
    read::unsigned,
    write::{Durability, execute},
};
use crate::{
    columns::{Counts, counts_of, sum_of, to_sql_integer, total_of},
    upgrade::{CHILDREN, MAY_BE_USAGE, Upgrade, pass_over},
};

#[async_trait]
impl Ledger for SqliteStore {
    async fn add(&self, spending: &Spending) -> Result<(), StoreError> {
        let spending = spending.clone();
        // Synced with whatever is next, as the journal's entry for it is.
        self.write(Durability::Buffered, move |writer| writer.bill(&spending))
            .await
    }

    async fn list(&self, filter: &SpendingFilter) -> Result<Vec<Spending>, StoreError> {
        let filter = filter.clone();
        self.query(move |db| list(db, &filter)).await
    }

    async fn sum_of_user(&self, user: &str) -> Result<Sum, StoreError> {
        let user = user.to_owned();
        self.query(move |db| sum(db, "quarter = -1 AND user = ?", [&user]))
            .await
    }

    async fn sum_in(&self, time: Range<u64>) -> Result<Sum, StoreError> {
        let quarters = [time.start, time.end].map(|at| to_sql_integer(at / QUARTER));
        self.query(move |db| sum(db, "quarter >= ? AND quarter < ?", quarters))
            .await
    }
}

/// Says whether it is new.
pub(super) fn insert(db: &Connection, spending: &Spending, deleted: bool) -> Result<bool, Fault> {
    let texts = [
        &spending.id,
        &spending.user,
        &spending.model,
        &spending.session,
    ];
    let mut values = vec![Value::from(to_sql_integer(spending.at))];
    values.extend(texts.map(|text| Value::from(text.clone())));
    values.extend(counts_of(&spending.total).map(Value::from));
    values.extend([Value::from(spending.total.cost), Value::from(deleted)]);
    let sql = "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
               ON CONFLICT DO NOTHING";
    Ok(db.prepare_cached(sql)?.execute(params_from_iter(values))? > 0)
}

/// From a row with the ledger's columns.
pub(super) fn spending(row: &Row<'_>) -> Result<Spending, Fault> {
    let mut counts = Counts::default();
    for (column, count) in (5..).zip(&mut counts) {
        *count = row.get(column)?;
    }
    let mut spending = Spending::default();
    spending.at = unsigned(row, 0)?;
    spending.id = text(row, 1)?;
    spending.user = text(row, 2)?;
    spending.model = text(row, 3)?;
    spending.session = text(row, 4)?;
    spending.total = total_of(counts, row.get(12)?);
    Ok(spending)
}

pub(super) fn mark_deleted(db: &Connection, session: &str) -> Result<(), Fault> {
    let sql = "UPDATE ledger SET deleted = 1 WHERE session = ? AND deleted = 0";
    execute(db, sql, [session])
}

fn list(db: &Connection, filter: &SpendingFilter) -> Result<Vec<Spending>, Fault> {
    let mut sql = "SELECT min(at), '', user, model, session, sum(calls), sum(input), sum(output),
                       sum(cache_read), sum(cache_write), sum(uncounted), sum(unpriced), sum(cost)
                   FROM ledger WHERE at >= ? AND at < ?"
        .to_owned();
    let time = [filter.from, filter.before.unwrap_or(u64::MAX)];
    let mut values = Vec::from(time.map(|at| Value::from(to_sql_integer(at))));
    for (condition, value) in [
        (" AND deleted = 0 AND session = ?", &filter.session),
        (" AND user = ?", &filter.user),
        (" AND model = ?", &filter.model),
    ] {
        if let Some(value) = value {
            sql.push_str(condition);
            values.push(value.clone().into());
        }
    }
    sql += &format!(" GROUP BY at / {QUARTER}, user, model, session");
    let mut query = db.prepare_cached(&sql)?;
    let rows = query.query_and_then(params_from_iter(values), spending)?;
    rows.collect()
}

fn sum(db: &Connection, condition: &str, values: impl Params) -> Result<Sum, Fault> {
    let sql = format!(
        "SELECT sum(calls), sum(tokens), sum(partial), sum(cost) FROM ledger_sums WHERE {condition}"
    );
    let sum = |row: &Row<'_>| Ok(sum_of([row.get(0)?, row.get(1)?, row.get(2)?], row.get(3)?));
    Ok(db.prepare_cached(&sql)?.query_row(values, sum)?)
}

/// `old` is a connection of its own, which still sees format 1: once a connection has met a damaged
/// page, SQLite lets its transaction write no more.
pub(super) fn fill(new: &Connection, old: &Connection) -> Result<(), Fault> {
    let all_entries = number(old, "SELECT ifnull(sum(position), 0) FROM sessions")?;
    let mut upgrade = Upgrade::new(all_entries);
    let mut children = old.prepare(CHILDREN)?;
    let mut children = children.query([])?;
    while let Some(row) = children.next()? {
        upgrade.add_child(text(row, 0)?, &text(row, 1)?);
    }
    let mut sessions = old.prepare("SELECT id, updated, position FROM sessions ORDER BY tick")?;
    let mut sessions = sessions.query([])?;
    while let Some(row) = sessions.next()? {
        let session = text(row, 0)?;
        let mut spent = Vec::new();
        match read_spent(old, &upgrade, &session, row.get(1)?, &mut spent) {
            Err(fault) if fault.is_damage() => pass_over(&session, "a part"),
            read => read?,
        }
        for spending in &spent {
            insert(new, spending, false)?;
        }
        upgrade.advance(row.get(2)?);
    }
    Ok(())
}

fn read_spent(
    db: &Connection,
    upgrade: &Upgrade,
    session: &str,
    updated: i64,
    spent: &mut Vec<Spending>,
) -> Result<(), Fault> {
    let sql =
        format!("SELECT position, at, record FROM entries WHERE session = ? AND {MAY_BE_USAGE}");
    let mut entries = db.prepare_cached(&sql)?;
    let mut entries = entries.query([session])?;
    while let Some(row) = entries.next()? {
        spent.extend(upgrade.of_entry(session, row.get(0)?, row.get(1)?, &text(row, 2)?));
    }
    let mut mail = db.prepare_cached("SELECT id, mail FROM inbox WHERE session = ?")?;
    let mut mail = mail.query([session])?;
    while let Some(row) = mail.next()? {
        spent.extend(upgrade.of_mail(session, row.get(0)?, updated, &text(row, 1)?));
    }
    Ok(())
}

/// A damaged row need not be UTF-8.
fn text(row: &Row<'_>, column: usize) -> Result<String, Fault> {
    Ok(String::from_utf8_lossy(row.get_ref(column)?.as_bytes()?).into_owned())
}
