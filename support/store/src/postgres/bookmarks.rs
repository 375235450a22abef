//! Bookmarks are ticks, but never past one whose transaction is still open.

use tenon_core::{
    async_trait,
    store::{Bookmarks, Change, StoreError},
};
use tokio_postgres::Row;

use super::{
    PostgresStore,
    connection::values,
    pool::Retry,
    read::{bytes, text, unsigned},
};
use crate::columns::to_sql_integer;

#[async_trait]
impl Bookmarks for PostgresStore {
    async fn changes(&self, reader: &str) -> Result<Vec<Change>, StoreError> {
        let sql =
            "SELECT coalesce((SELECT tick FROM bookmarks WHERE reader = $1), -1), settled_tick()";
        let ticks = |row: &Row| Ok((row.try_get::<_, i64>(0)?, row.try_get::<_, i64>(1)?));
        let ticks = self.rows(Retry::Request, sql, values![bytes(reader)], ticks);
        let (bookmark, settled) = ticks.await?.pop().unwrap_or((-1, 0));
        // A statement of its own, so that it sees what was committed while the first one waited.
        let sql =
            "SELECT id, position, least(tick, $2) FROM sessions WHERE tick > $1 ORDER BY tick";
        let change = |row: &Row| {
            let session = text(row.try_get(0)?)?;
            Ok(Change::new(session, unsigned(row, 1)?, unsigned(row, 2)?))
        };
        self.rows(Retry::Request, sql, values![bookmark, settled], change)
            .await
    }

    async fn advance(&self, reader: &str, mark: u64) -> Result<(), StoreError> {
        let sql = "INSERT INTO bookmarks VALUES ($1, $2)
                   ON CONFLICT (reader) DO UPDATE SET tick = greatest(bookmarks.tick, $2)";
        let values = values![bytes(reader), to_sql_integer(mark)];
        self.rows(Retry::None, sql, values, |_| Ok(()))
            .await
            .map(drop)
    }
}
