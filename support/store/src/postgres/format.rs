//! The schema: making it, and bringing it up to date.

use std::{fmt::Write, time::Duration};

use tokio_postgres::{Client, error::SqlState};

use super::fault::{Fault, with_timeout};

/// Script `n` turns format `n` into `n + 1`; format 0 is no schema. A released script never
/// changes. Add one, if only an empty one, for JSON that the last release could not read.
const MIGRATIONS: &[&str] = &[include_str!("format_1.sql"), include_str!("format_2.sql")];
pub(super) const VERSION: i32 = MIGRATIONS.len() as i32;
/// The class of the advisory lock that writes share and a migration has alone: "Tnon".
pub(super) const LOCK_CLASS: i32 = i32::from_be_bytes(*b"Tnon");
/// For a statement whose work grows with the store.
pub(super) const BULK_TIMEOUT: Duration = Duration::from_secs(600);

/// Sets a new connection up, whatever the server's defaults are, and gives the format it finds.
pub(super) async fn prepare(client: &Client, schema: &str) -> Result<i32, Fault> {
    // A commit that a crash undid would leave the node that made it ahead of the journal.
    let settings = format!(
        "SET search_path = \"{schema}\"; SET lock_timeout = '2s';
         SET default_transaction_isolation = 'read committed';
         SELECT set_config('synchronous_commit', 'on', false)
         WHERE current_setting('synchronous_commit') = 'off'"
    );
    client.batch_execute(&settings).await?;
    let sql = "SELECT current_setting('server_encoding'),
                      current_setting('transaction_read_only') = 'on',
                      EXISTS (SELECT FROM pg_tables
                              WHERE schemaname = current_schema() AND tablename = 'tenon_format')";
    let facts = client.query_one(sql, &[]).await?;
    let encoding: &str = facts.try_get(0)?;
    if !matches!(encoding, "UTF8" | "SQL_ASCII") {
        return Err(Fault::Other(format!(
            "its encoding is {encoding}, which cannot hold all text; use a database made with \
             `ENCODING 'UTF8'`"
        )));
    }
    if facts.try_get(1)? {
        let why = "the server is read-only, as a standby is";
        return Err(Fault::Unreachable(why.to_owned()));
    }
    if facts.try_get(2)? {
        version(client).await
    } else {
        Ok(0)
    }
}

async fn version(client: &Client) -> Result<i32, Fault> {
    let row = client.query_one("SELECT version FROM tenon_format", &[]);
    Ok(row.await?.try_get(0)?)
}

pub(super) async fn update(client: &Client, schema: &str, mut found: i32) -> Result<(), Fault> {
    if found < VERSION {
        let migrating = async {
            let done = client.batch_execute(&migration(schema, MIGRATIONS)).await;
            done.map_err(|error| match error.as_db_error() {
                Some(db) if *db.code() == SqlState::DUPLICATE_TABLE => Fault::Other(format!(
                    "the schema `{schema}` is another program's ({}); name another with `schema=`",
                    db.message()
                )),
                _ => error.into(),
            })?;
            version(client).await
        };
        found = with_timeout(BULK_TIMEOUT, migrating).await?;
    }
    if found == VERSION {
        Ok(())
    } else {
        Err(Fault::Format(found))
    }
}

/// One statement, so that it is done whole or not at all, even if its node stalls. It looks at the
/// format again under the lock: another node may have come first.
fn migration(schema: &str, scripts: &[&str]) -> String {
    let mut sql = format!(
        "DO $migration$ BEGIN
         PERFORM pg_advisory_xact_lock({LOCK_CLASS}, hashtext('{schema}'));
         IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '{schema}') THEN
             CREATE SCHEMA \"{schema}\";
         END IF;
         IF NOT EXISTS (SELECT FROM pg_tables
                        WHERE schemaname = '{schema}' AND tablename = 'tenon_format') THEN
             CREATE TABLE \"{schema}\".tenon_format (version int PRIMARY KEY);
             INSERT INTO \"{schema}\".tenon_format VALUES (0);
         END IF;"
    );
    for (from, script) in scripts.iter().enumerate() {
        _ = write!(
            sql,
            "IF (SELECT version FROM \"{schema}\".tenon_format) = {from} THEN
                 EXECUTE $script${script}$script$;
                 UPDATE tenon_format SET version = {from} + 1;
             END IF;"
        );
    }
    sql + "END $migration$"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_take_the_lock_that_a_migration_takes() {
        assert!(MIGRATIONS[0].contains(&format!("lock_shared({LOCK_CLASS}, ")));
    }
}
