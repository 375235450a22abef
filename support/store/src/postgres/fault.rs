//! What goes wrong, and how a user is told.

use std::{error::Error as _, io, time::Duration};

use tenon_core::store::StoreError;
use tokio_postgres::error::DbError;

use super::{format::VERSION, pooler};

#[derive(Debug, Clone)]
pub(super) enum Fault {
    /// The server is down, out of reach, or cannot serve for now.
    Unreachable(String),
    /// Another transaction is in the way.
    Contended,
    /// The schema has this format, which is not ours.
    Format(i32),
    /// A row of one session cannot be read.
    DamagedSession(String),
    Other(String),
}

impl Fault {
    pub fn explain(self, place: &str) -> StoreError {
        let line = |text: String| tenon_text::one_line(&text, 1000);
        let unavailable = |why: &str| {
            let text = format!("the session store {place} is unavailable: {why}");
            StoreError::Unavailable(line(text))
        };
        let kind = match self {
            Self::DamagedSession(_) => StoreError::Damaged,
            _ => StoreError::Failed,
        };
        let why = match self {
            Self::Unreachable(why) => return unavailable(&why),
            Self::Contended => return unavailable("another transaction keeps it locked"),
            Self::Format(found) if found > VERSION => format!(
                "a newer Tenon wrote it (format {found}, and this one knows up to {VERSION}); \
                 upgrade Tenon, or use another database"
            ),
            Self::Format(found) => format!("it went back to format {found}; restart Tenon"),
            Self::DamagedSession(why) | Self::Other(why) => why,
        };
        kind(line(format!("cannot use the session store {place}: {why}")))
    }
}

pub(super) async fn with_timeout<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    let silent = |_| Fault::Unreachable(format!("no answer in {} s", limit.as_secs_f64()));
    tokio::time::timeout(limit, work).await.map_err(silent)?
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(db) = error.as_db_error() {
            return of_server(db);
        }
        let cause = error.source();
        let text = cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
        let io = cause.and_then(|cause| cause.downcast_ref::<io::Error>());
        let is_tls = |io: &io::Error| io.get_ref().is_some_and(|e| e.is::<rustls::Error>());
        match io {
            Some(io) if is_tls(io) => Self::Other(format!(
                "{text}; check the host's name, `sslmode` and `sslrootcert`"
            )),
            Some(_) => Self::Unreachable(text),
            // The library keeps these kinds private, so only its text tells them apart.
            None if error.is_closed() || text.starts_with("timeout") => Self::Unreachable(text),
            None if text.ends_with("password missing") => {
                Self::Other("the server wants a password; set PGPASSWORD".to_owned())
            }
            None => Self::Other(text),
        }
    }
}

/// Only the message is used: an error's detail may quote a row.
fn of_server(error: &DbError) -> Fault {
    let message = error.message();
    let advise = |advice: &str| Fault::Other(format!("{message}; {advice}"));
    match error.code().code() {
        "TN001" => Fault::Format(message.parse().unwrap_or(i32::MAX)),
        "55P03" | "40001" | "40P01" => Fault::Contended,
        "28P01" => advise("check the user, and the password in the URL or in PGPASSWORD"),
        "3D000" => advise("create it with `createdb`"),
        "42501" => advise("let the user create schemas in the database, or own Tenon's"),
        // A prepared statement is gone, or is another client's.
        "26000" | "42P05" => advise(pooler::ADVICE),
        "53100" => advise("free some space on the server"),
        // Too many connections, and a primary that has become a standby.
        "53300" | "25006" => Fault::Unreachable(message.to_owned()),
        code if code.starts_with("08") || code.starts_with("57") => {
            Fault::Unreachable(message.to_owned())
        }
        _ => Fault::Other(message.to_owned()),
    }
}
