//! Whole sessions, in and out.

use tenon_core::{
    async_trait,
    store::{Space, Spending, StoreError},
};
use tokio_postgres::{Row, types::FromSqlOwned};

use super::{
    PostgresStore,
    connection::values,
    fault::Fault,
    ledger,
    pool::Retry,
    read::{self, bytes, text},
    write::{self, DigestRow},
};
use crate::{
    columns::to_sql_integer,
    copy::{Archive, ExportedSession, LEDGER_PAGE},
    state::space,
};

const EXPORT: &str = "
    SELECT created, updated, position, (SELECT digest FROM digests WHERE session = $1),
        ARRAY(SELECT at FROM entries WHERE session = $1 ORDER BY position),
        ARRAY(SELECT record FROM entries WHERE session = $1 ORDER BY position),
        ARRAY(SELECT id FROM inbox WHERE session = $1 ORDER BY id),
        ARRAY(SELECT mail FROM inbox WHERE session = $1 ORDER BY id),
        ARRAY(SELECT id FROM inbox_keys WHERE session = $1 ORDER BY id),
        ARRAY(SELECT key FROM inbox_keys WHERE session = $1 ORDER BY id)
    FROM sessions WHERE id = $1";

/// Two arrays side by side, the first at `column`.
fn pairs<T: FromSqlOwned>(row: &Row, column: usize) -> Result<Vec<(i64, T)>, Fault> {
    let numbers: Vec<i64> = row.try_get(column)?;
    let values: Vec<T> = row.try_get(column + 1)?;
    Ok(numbers.into_iter().zip(values).collect())
}

#[async_trait]
impl Archive for PostgresStore {
    async fn session_ids(&self) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT id FROM sessions ORDER BY tick";
        self.rows(Retry::Bulk, sql, Vec::new(), |row| text(row.try_get(0)?))
            .await
    }

    async fn spaces(&self) -> Result<Vec<Space>, StoreError> {
        let sql = "SELECT DISTINCT scope, owner, extension FROM state ORDER BY 1, 2, 3";
        let each = |row: &Row| {
            let owner = text(row.try_get(1)?)?;
            let extension = text(row.try_get(2)?)?;
            space(row.try_get(0)?, owner, extension).map_err(Fault::Other)
        };
        self.rows(Retry::Bulk, sql, Vec::new(), each).await
    }

    async fn is_in_use(&self, session: &str) -> Result<bool, StoreError> {
        let sql = "SELECT 1 FROM leases WHERE session = $1 AND is_live(leases)";
        let found = self.rows(Retry::Bulk, sql, values![bytes(session)], |_| Ok(()));
        Ok(!found.await?.is_empty())
    }

    async fn export(&self, session: &str) -> Result<Option<ExportedSession>, StoreError> {
        let exported = |row: &Row| {
            let keys = pairs(row, 8)?.into_iter();
            Ok(ExportedSession {
                created: row.try_get(0)?,
                updated: row.try_get(1)?,
                position: row.try_get(2)?,
                digest: row.try_get(3)?,
                entries: pairs(row, 4)?,
                mail: pairs(row, 6)?,
                keys: keys
                    .map(|(id, key)| Ok((id, text(key)?)))
                    .collect::<Result<_, Fault>>()?,
            })
        };
        Ok(self
            .rows(Retry::Bulk, EXPORT, values![bytes(session)], exported)
            .await?
            .pop())
    }

    async fn import(&self, session: &str, exported: ExportedSession) -> Result<bool, StoreError> {
        let session = session.to_owned();
        let importing = self.run(async move |node| {
            let what = || "the digest".to_owned();
            let digest = match exported.digest {
                Some(json) => DigestRow::new(&read::decode(&json, &session, what)?, json),
                None => DigestRow::default(),
            };
            let (times, records): (Vec<_>, Vec<_>) = exported.entries.into_iter().unzip();
            let (mail_ids, mail): (Vec<_>, Vec<_>) = exported.mail.into_iter().unzip();
            let (key_ids, keys): (Vec<_>, Vec<_>) = exported.keys.into_iter().unzip();
            let keys: Vec<_> = keys.into_iter().map(String::into_bytes).collect();
            let mut values = values![bytes(&session), exported.created, exported.updated];
            values.extend(values![times, records, mail_ids, mail, keys, key_ids]);
            values.extend(digest.values());
            write::call(&node, Retry::Bulk, "import_session", values).await
        });
        Ok(importing.await?.done)
    }

    async fn export_ledger(&self, after: &Spending) -> Result<Vec<(Spending, bool)>, StoreError> {
        let sql = "SELECT * FROM ledger WHERE (at, id) > ($1, $2) ORDER BY at, id LIMIT $3";
        let values = values![to_sql_integer(after.at), after.id.clone(), LEDGER_PAGE];
        let each = |row: &Row| Ok((ledger::spending(row)?, row.try_get("deleted")?));
        self.rows(Retry::Bulk, sql, values, each).await
    }

    async fn import_ledger(&self, page: Vec<(Spending, bool)>) -> Result<u64, StoreError> {
        self.bill(Retry::Bulk, &page).await
    }
}
