//! One connection to the server.

use std::{collections::HashMap, future::poll_fn, pin::pin, time::Duration};

use futures_util::TryStreamExt;
use tokio::task::AbortHandle;
use tokio_postgres::{AsyncMessage, Client, Row, Statement, types::ToSql};

use super::{
    PostgresUrl,
    fault::{Fault, with_timeout},
    format,
    health::Health,
    ledger, pooler,
};

pub(super) type Values = Vec<Box<dyn ToSql + Send + Sync>>;

/// A statement's parameters, owned, so that it can be sent again.
macro_rules! values {
    ($($value:expr),* $(,)?) => {{
        let values: $crate::postgres::connection::Values = vec![$(Box::new($value)),*];
        values
    }};
}
pub(super) use values;

pub(super) struct Connection {
    pub client: Client,
    statements: HashMap<String, Statement>,
    reader: AbortHandle,
}

impl Connection {
    /// Connects, and brings the schema up to date. `on_notification` gets each notification's channel and
    /// payload, and is dropped when the connection ends.
    pub async fn open(
        url: &PostgresUrl,
        health: &Health,
        on_notification: impl FnMut(&str, &str) + Send + 'static,
    ) -> Result<Self, Fault> {
        let mut connection = Self::connect(url, on_notification).await?;
        let check = || pooler::check(url, &connection.client);
        let checking = health.pooler_checked.get_or_try_init(check);
        with_timeout(connect_limit(url) + url.answer_timeout, checking).await?;
        let preparing = format::prepare(&connection.client, &url.schema);
        let found = with_timeout(url.answer_timeout, preparing).await?;
        format::update(&connection.client, &url.schema, found).await?;
        ledger::fill(&mut connection).await?;
        Ok(connection)
    }

    /// Only connects.
    pub async fn connect(
        url: &PostgresUrl,
        mut on_notification: impl FnMut(&str, &str) + Send + 'static,
    ) -> Result<Self, Fault> {
        let tls = url.tls.connector()?;
        let mut config = url.config.clone();
        config
            .connect_timeout(url.connect_timeout)
            .keepalives_idle(Duration::from_secs(60));
        let (first, second) = url.tls.attempts();
        let connecting = async {
            let fault = match config.ssl_mode(first).connect(tls.clone()).await {
                Ok(connected) => return Ok(connected),
                Err(error) => Fault::from(error),
            };
            let (Some(second), Fault::Other(why)) = (second, &fault) else {
                return Err(fault);
            };
            let connected = config.ssl_mode(second).connect(tls).await;
            connected.map_err(|error| match Fault::from(error) {
                Fault::Other(other) if other != *why => {
                    Fault::Other(format!("{why}; then: {other}"))
                }
                other => other,
            })
        };
        let (client, mut socket) = with_timeout(connect_limit(url), connecting).await?;
        let reader = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|cx| socket.poll_message(cx)).await {
                if let AsyncMessage::Notification(notification) = message {
                    on_notification(notification.channel(), notification.payload());
                }
            }
        });
        Ok(Self {
            client,
            statements: HashMap::new(),
            reader: reader.abort_handle(),
        })
    }

    /// Runs one statement as a transaction. `limit` applies to each wait for the server, not to the
    /// whole answer.
    pub async fn query(
        &mut self,
        sql: &str,
        values: &Values,
        limit: Duration,
    ) -> Result<Vec<Row>, Fault> {
        let statement = match self.statements.get(sql) {
            Some(statement) => statement.clone(),
            None => {
                let new =
                    with_timeout(limit, async { Ok(self.client.prepare(sql).await?) }).await?;
                self.statements.insert(sql.to_owned(), new.clone());
                new
            }
        };
        let values: Vec<_> = values.iter().map(|v| &**v as &(dyn ToSql + Sync)).collect();
        let sending = async { Ok(self.client.query_raw(&statement, values).await?) };
        let mut answer = pin!(with_timeout(limit, sending).await?);
        let mut rows = Vec::new();
        while let Some(row) = with_timeout(limit, async { Ok(answer.try_next().await?) }).await? {
            rows.push(row);
        }
        Ok(rows)
    }
}

fn connect_limit(url: &PostgresUrl) -> Duration {
    url.connect_timeout * url.config.get_hosts().len() as u32
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Left alone, it would wait for a silent server's answer for ever.
        self.reader.abort();
    }
}
