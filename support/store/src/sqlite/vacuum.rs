//! Gives the file's free pages back to the system.

use std::time::Duration;

use rusqlite::Connection;
use tenon_core::store::{NOTICE, StoreError};

use super::{SqliteStore, fault::Fault, format::number, write::Writer};

/// `PRAGMA auto_vacuum` of a file that can shrink a little at a time.
const INCREMENTAL: i64 = 2;
const PAGES_AT_ONCE: i64 = 1000;
/// Lets other processes take the write lock.
const PAUSE: Duration = Duration::from_millis(20);
const CHECKPOINT_TRIES: usize = 50;
/// Rewriting a file with fewer pages in use is too quick to tell of.
const PAGES_FOR_NOTICE: i64 = 25_000;

impl SqliteStore {
    /// Works in steps, so that runs get their turns in between.
    pub(super) async fn vacuum(&self) -> Result<(), StoreError> {
        let writer = &self.0.writer;
        let free = self.query(|db| number(db, "PRAGMA freelist_count")).await?;
        if free == 0 {
            return Ok(());
        }
        // Counted, since others may free more pages all the time.
        for _ in 0..=free / PAGES_AT_ONCE {
            if writer
                .run(|it: &mut Writer| shrink(it.connection()))
                .await?
            {
                break;
            }
            tokio::time::sleep(PAUSE).await;
        }
        // If a reader stays in the way, the file shrinks at a later checkpoint.
        for _ in 0..CHECKPOINT_TRIES {
            if writer
                .run(|it: &mut Writer| empty_log(it.connection()))
                .await?
            {
                break;
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    }
}

/// Says whether no free page is left.
fn shrink(db: &Connection) -> Result<bool, Fault> {
    if number(db, "SELECT auto_vacuum FROM pragma_auto_vacuum")? == INCREMENTAL {
        let mut vacuum = db.prepare(&format!("PRAGMA incremental_vacuum({PAGES_AT_ONCE})"))?;
        // It frees a page for each row that is read.
        let mut rows = vacuum.query([])?;
        while rows.next()?.is_some() {}
    } else {
        make_incremental(db)?;
    }
    Ok(number(db, "PRAGMA freelist_count")? == 0)
}

/// Rewrites the file, once. It is not made this way, since that costs each write a little.
fn make_incremental(db: &Connection) -> Result<(), Fault> {
    let in_use = number(db, "PRAGMA page_count")? - number(db, "PRAGMA freelist_count")?;
    if in_use >= PAGES_FOR_NOTICE {
        tracing::info!(target: NOTICE, "rewriting the session store to give space back; writes wait for it");
    }
    // The copy that it makes may not fit in memory.
    let rewritten = db.execute_batch(&format!(
        "PRAGMA temp_store = FILE; PRAGMA auto_vacuum = {INCREMENTAL}; VACUUM"
    ));
    db.execute_batch("PRAGMA temp_store = MEMORY")?;
    Ok(rewritten?)
}

/// Says whether it could. The file itself shrinks only now.
fn empty_log(db: &Connection) -> Result<bool, Fault> {
    let is_busy = number(db, "PRAGMA wal_checkpoint(TRUNCATE)")? != 0;
    Ok(!is_busy)
}
