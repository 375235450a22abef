//! Bookmarks are ticks, which are given under the write lock and so become visible in order.

use tenon_core::{
    async_trait,
    store::{Bookmarks, Change, StoreError},
};

use super::{
    SqliteStore,
    read::unsigned,
    write::{Durability, Writer},
};

pub(super) const CHANGES: &str = "
    SELECT id, position, tick FROM sessions
    WHERE tick > ifnull((SELECT tick FROM bookmarks WHERE reader = ?), -1) ORDER BY tick";

#[async_trait]
impl Bookmarks for SqliteStore {
    async fn changes(&self, reader: &str) -> Result<Vec<Change>, StoreError> {
        let reader = reader.to_owned();
        let changes = self.query(move |db| {
            let mut query = db.prepare_cached(CHANGES)?;
            let changes = query.query_map([&reader], |row| {
                Ok(Change::new(
                    row.get(0)?,
                    unsigned(row, 1)?,
                    unsigned(row, 2)?,
                ))
            })?;
            Ok(changes.collect::<Result<_, _>>()?)
        });
        changes.await
    }

    async fn advance(&self, reader: &str, mark: u64) -> Result<(), StoreError> {
        let reader = reader.to_owned();
        let advance = move |writer: &mut Writer| writer.advance_bookmark(&reader, mark);
        self.write(Durability::Buffered, advance).await
    }
}
