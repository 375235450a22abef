//! Refuses a pooler that shares its connections among clients, as PgBouncer does in transaction mode.
//!
//! The store keeps settings, prepared statements and `LISTEN` on each connection. Behind such a pooler
//! that seems to work for as long as there is one client, and then fails runs.

use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use tokio::{sync::watch, time::timeout};
use tokio_postgres::{Client, SimpleQueryMessage};

use super::{PostgresUrl, connection::Connection, fault::Fault};

pub(super) const ADVICE: &str =
    "connect to PostgreSQL directly, or give the pooler `pool_mode = session` for this database";
/// How long a notification is waited for.
const PATIENCE: Duration = Duration::from_secs(2);

/// Opens a second connection beside `client`, for a moment.
pub(super) async fn check(url: &PostgresUrl, client: &Client) -> Result<(), Fault> {
    let channel = format!("tenon_probe_{:x}", RandomState::new().hash_one(0));
    let (notify, notified) = watch::channel(false);
    let own = channel.clone();
    // A shared connection also brings other clients' notifications.
    let on_notification = move |channel: &str, _: &str| {
        if channel == own {
            notify.send_replace(true);
        }
    };
    let other = Connection::connect(url, on_notification).await?;
    // This shows most such poolers at once, but a busy one may pass by chance.
    let is_shared = process_id(client).await? == process_id(&other.client).await?;
    if is_shared || !is_heard(client, &other.client, &channel, notified).await? {
        return Err(Fault::Other(format!(
            "it is behind a pooler, such as PgBouncer, in transaction or statement mode, which \
             carries neither LISTEN nor a connection's settings; {ADVICE}"
        )));
    }
    Ok(())
}

/// Whether a notification reaches an idle listener. Behind such a pooler, an idle client has no
/// connection to the server at all.
async fn is_heard(
    sender: &Client,
    listener: &Client,
    channel: &str,
    mut notified: watch::Receiver<bool>,
) -> Result<bool, Fault> {
    listener.batch_execute(&format!("LISTEN {channel}")).await?;
    sender.batch_execute(&format!("NOTIFY {channel}")).await?;
    if !matches!(timeout(PATIENCE, notified.changed()).await, Ok(Ok(()))) {
        // If the server or the network is merely slow, it comes ahead of this answer.
        process_id(listener).await?;
    }
    Ok(*notified.borrow())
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
