//! The ledger, and filling it from the journals of format 1.

use std::ops::Range;

use tenon_core::{
    async_trait,
    store::{Ledger, QUARTER, Spending, SpendingFilter, StoreError, Sum},
};
use tokio::sync::Mutex;
use tokio_postgres::Row;

use super::{
    PostgresStore,
    connection::{Connection, Values, values},
    fault::Fault,
    format::{BULK_TIMEOUT, VERSION},
    pool::Retry,
    read::{bytes, unsigned},
};
use crate::{
    columns::{Counts, counts_of, sum_of, to_sql_integer, total_of},
    upgrade::{CHILDREN, MAY_BE_USAGE, Upgrade},
};

const BILL: &str = "SELECT bill($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)";
const SESSIONS_AT_ONCE: usize = 500;

#[async_trait]
impl Ledger for PostgresStore {
    async fn add(&self, spending: &Spending) -> Result<(), StoreError> {
        let retry = self.node.retry_for_session(&spending.session);
        self.bill(retry, &[(spending.clone(), false)]).await?;
        Ok(())
    }

    async fn list(&self, filter: &SpendingFilter) -> Result<Vec<Spending>, StoreError> {
        let mut sql = "SELECT min(at), '', person, model, session, sum(calls)::bigint,
                           sum(input)::bigint, sum(output)::bigint, sum(cache_read)::bigint,
                           sum(cache_write)::bigint, sum(uncounted)::bigint, sum(unpriced)::bigint,
                           sum(cost)
                       FROM ledger WHERE at >= $1 AND at < $2"
            .to_owned();
        let before = filter.before.unwrap_or(u64::MAX);
        let mut values = values![to_sql_integer(filter.from), to_sql_integer(before)];
        for (condition, value) in [
            ("NOT deleted AND session = ($", &filter.session),
            ("sha256(person) = sha256($", &filter.user),
            ("sha256(model) = sha256($", &filter.model),
        ] {
            if let Some(value) = value {
                values.push(Box::new(bytes(value)));
                sql += &format!(" AND {condition}{})", values.len());
            }
        }
        sql += &format!(" GROUP BY at / {QUARTER}, person, model, session");
        self.rows(Retry::Bulk, sql, values, spending).await
    }

    async fn sum_of_user(&self, user: &str) -> Result<Sum, StoreError> {
        self.sum("quarter = -1 AND person = sha256($1)", values![bytes(user)])
            .await
    }

    async fn sum_in(&self, time: Range<u64>) -> Result<Sum, StoreError> {
        let [first, end] = [time.start, time.end].map(|at| to_sql_integer(at / QUARTER));
        self.sum("quarter >= $1 AND quarter < $2", values![first, end])
            .await
    }
}

impl PostgresStore {
    /// Says how many were new.
    pub(super) async fn bill(
        &self,
        retry: Retry,
        rows: &[(Spending, bool)],
    ) -> Result<u64, StoreError> {
        let added = self.rows(retry, BILL, columns(rows), |row| unsigned(row, 0));
        Ok(added.await?.pop().unwrap_or(0))
    }

    async fn sum(&self, condition: &str, values: Values) -> Result<Sum, StoreError> {
        let sql = format!(
            "SELECT sum(calls)::bigint, sum(tokens)::bigint, sum(partial)::bigint, sum(cost)
             FROM ledger_sums WHERE {condition}"
        );
        let sums = self.rows(Retry::Request, sql, values, |row| {
            let counts = [row.try_get(0)?, row.try_get(1)?, row.try_get(2)?];
            Ok(sum_of(counts, row.try_get(3)?))
        });
        Ok(sums.await?.pop().unwrap_or_default())
    }
}

/// The arguments of `bill`: an array for each of the ledger's columns.
fn columns(rows: &[(Spending, bool)]) -> Values {
    let all = || rows.iter().map(|(spending, _)| spending);
    let mut values = values![
        VERSION,
        Vec::from_iter(all().map(|it| to_sql_integer(it.at))),
        Vec::from_iter(all().map(|it| it.id.clone())),
        Vec::from_iter(all().map(|it| bytes(&it.user))),
        Vec::from_iter(all().map(|it| bytes(&it.model))),
        Vec::from_iter(all().map(|it| bytes(&it.session))),
    ];
    for column in 0..Counts::default().len() {
        let counts = all().map(|it| counts_of(&it.total)[column]);
        values.push(Box::new(Vec::from_iter(counts)));
    }
    values.extend(values![
        Vec::from_iter(all().map(|it| it.total.cost)),
        Vec::from_iter(rows.iter().map(|(_, deleted)| *deleted)),
    ]);
    values
}

/// From a row with the ledger's columns.
pub(super) fn spending(row: &Row) -> Result<Spending, Fault> {
    let mut counts = Counts::default();
    for (column, count) in (5_usize..).zip(&mut counts) {
        *count = row.try_get(column)?;
    }
    let mut spending = Spending::default();
    spending.at = unsigned(row, 0)?;
    spending.id = row.try_get(1)?;
    // One damaged name must not spoil a whole report.
    let name = |bytes| String::from_utf8_lossy(bytes).into_owned();
    spending.user = name(row.try_get(2)?);
    spending.model = name(row.try_get(3)?);
    spending.session = name(row.try_get(4)?);
    spending.total = total_of(counts, row.try_get(12)?);
    Ok(spending)
}

/// Reads the journals that `unbilled` lists. Each step may be repeated, so any node can carry on
/// after another was killed, and no transaction waits for its client.
pub(super) async fn fill(connection: &mut Connection) -> Result<(), Fault> {
    if query(connection, "SELECT FROM unbilled LIMIT 1", Vec::new())
        .await?
        .is_empty()
    {
        return Ok(());
    }
    // Or each of a pool's connections would do all the work.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    let sql = "SELECT id, position FROM unbilled JOIN sessions ON id = session";
    let sessions = query(connection, sql, Vec::new()).await?;
    let lengths = |rows: &[Row]| -> Result<i64, tokio_postgres::Error> {
        rows.iter().map(|row| row.try_get::<_, i64>(1)).sum()
    };
    let mut upgrade = Upgrade::new(lengths(&sessions)?);
    for row in query(connection, CHILDREN, Vec::new()).await? {
        upgrade.add_child(name(&row)?, row.try_get(1)?);
    }
    // One statement, so it sees no session that another node has billed and gone on with.
    let read = format!(
        "SELECT session, true, position, at, record FROM entries JOIN unbilled USING (session)
         WHERE session = ANY ($1) AND {MAY_BE_USAGE}
         UNION ALL
         SELECT session, false, inbox.id, updated, mail
         FROM inbox JOIN unbilled USING (session) JOIN sessions ON sessions.id = session
         WHERE session = ANY ($1)"
    );
    for some in sessions.chunks(SESSIONS_AT_ONCE) {
        let ids = some.iter().map(|row| row.try_get(0));
        let ids: Vec<Vec<u8>> = ids.collect::<Result<_, _>>()?;
        let mut spent = Vec::new();
        for row in query(connection, &read, values![ids.clone()]).await? {
            let session = name(&row)?;
            let number = row.try_get(2)?;
            let at = row.try_get(3)?;
            let json = row.try_get(4)?;
            if row.try_get(1)? {
                spent.extend(upgrade.of_entry(&session, number, at, json));
            } else {
                spent.extend(upgrade.of_mail(&session, number, at, json));
            }
        }
        let rows = Vec::from_iter(spent.into_iter().map(|spending| (spending, false)));
        query(connection, BILL, columns(&rows)).await?;
        query(
            connection,
            "DELETE FROM unbilled WHERE session = ANY ($1)",
            values![ids],
        )
        .await?;
        upgrade.advance(lengths(some)?);
    }
    Ok(())
}

async fn query(connection: &mut Connection, sql: &str, values: Values) -> Result<Vec<Row>, Fault> {
    connection.query(sql, &values, BULK_TIMEOUT).await
}

/// The session's id, which in a damaged row need not be UTF-8.
fn name(row: &Row) -> Result<String, Fault> {
    Ok(String::from_utf8_lossy(row.try_get(0)?).into_owned())
}
