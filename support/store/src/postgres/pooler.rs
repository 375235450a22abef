//! Refuses a pooler that shares its connections among clients, as PgBouncer does in transaction mode.
//!
//! The store keeps settings, prepared statements and `LISTEN` on each connection. Behind such a pooler
//! that seems to work for as long as there is one client, and then fails runs.

use tokio_postgres::{Client, SimpleQueryMessage};

use super::fault::Fault;

pub(super) const ADVICE: &str =
    "connect to PostgreSQL directly, or give the pooler `pool_mode = session` for this database";
const ROUNDS: usize = 2;

/// Each of two clients must have a server process of its own, and keep it. A pooler that reuses the
/// process freed last fails the first of these, and one that takes its processes in turn the second.
pub(super) async fn check(first: &Client, second: &Client) -> Result<(), Fault> {
    let own = process_id(first).await?;
    for _ in 0..ROUNDS {
        if process_id(first).await? != own || process_id(second).await? == own {
            return Err(Fault::Other(format!(
                "it is behind a pooler, such as PgBouncer, in transaction or statement mode, which \
                 carries neither LISTEN nor a connection's settings; {ADVICE}"
            )));
        }
    }
    Ok(())
}

/// By a simple query, which leaves nothing on a connection that others may get.
async fn process_id(client: &Client) -> Result<Option<String>, Fault> {
    for message in client.simple_query("SELECT pg_backend_pid()").await? {
        if let SimpleQueryMessage::Row(row) = message {
            return Ok(row.try_get(0)?.map(str::to_owned));
        }
    }
    Ok(None)
}
