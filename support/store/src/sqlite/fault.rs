//! What goes wrong, and how a user is told.

use std::{io, path::Path};

use rusqlite::ErrorCode;
use tenon_core::store::StoreError;

const NOT_OURS: &str = "it is not a Tenon database; move it away, or use another path";
const DAMAGED: &str =
    "restore it from a backup, or move it away with its -wal file to start with no sessions";
const FULL: &str = "the disk is full; free some space and try again";
const DENIED: &str = "check that the file and its folder are yours, and can be written to";

#[derive(Debug)]
pub(super) enum Fault {
    Sql(rusqlite::Error),
    Io(io::Error),
    /// An error that the `Store` trait defines: busy, or fenced.
    Refused(StoreError),
    NotOurs,
    ReadOnly,
    Newer {
        found: i64,
        known: i64,
    },
    Damaged(String),
    /// A row of one session cannot be read.
    DamagedSession(String),
    Other(String),
}

impl Fault {
    /// Whether another process is in the way, so that trying again may work.
    pub fn is_contention(&self) -> bool {
        use ErrorCode::{DatabaseBusy, FileLockingProtocolFailed};
        matches!(self, Self::Sql(error)
            if matches!(error.sqlite_error_code(), Some(DatabaseBusy | FileLockingProtocolFailed)))
    }

    pub fn is_damage(&self) -> bool {
        match self {
            Self::Sql(error) => error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt),
            other => matches!(other, Self::Damaged(_)),
        }
    }

    pub fn explain(self, verb: &str, path: &Path) -> StoreError {
        let kind = match self {
            Self::DamagedSession(_) => StoreError::Damaged,
            _ => StoreError::Failed,
        };
        let why = match self {
            Self::Refused(error) => return error,
            Self::Sql(error) => explain_sql(&error),
            Self::Io(error) => explain_io(&error),
            Self::NotOurs => NOT_OURS.to_owned(),
            Self::ReadOnly => format!("it is read-only; {DENIED}"),
            Self::Newer { found, known } => format!(
                "a newer Tenon wrote it (format {found}, and this one knows up to {known}); \
                 upgrade Tenon, or use another path"
            ),
            Self::Damaged(what) => format!("it is damaged ({what}); {DAMAGED}"),
            Self::DamagedSession(why) | Self::Other(why) => why,
        };
        let line = format!("cannot {verb} the session store {}: {why}", path.display());
        kind(tenon_text::printable(&line).into_owned())
    }
}

fn explain_sql(error: &rusqlite::Error) -> String {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => NOT_OURS.to_owned(),
        Some(ErrorCode::DatabaseCorrupt) => format!("it is damaged ({error}); {DAMAGED}"),
        Some(ErrorCode::DiskFull) => FULL.to_owned(),
        Some(ErrorCode::ReadOnly) => format!("it or its folder is read-only; {DENIED}"),
        Some(ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            format!("the system refused to open it; {DENIED}")
        }
        // A quota, a size limit and a full disk under the log's index all arrive as this.
        Some(ErrorCode::SystemIoFailure) => {
            format!("{error}; check that the disk is not full or failing")
        }
        Some(ErrorCode::DatabaseBusy) => format!(
            "another program has kept it locked for {} s; end that program, and try again",
            super::worker::LOCK_TIMEOUT.as_secs()
        ),
        _ => error.to_string(),
    }
}

fn explain_io(error: &io::Error) -> String {
    use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    match error.kind() {
        StorageFull | QuotaExceeded => FULL.to_owned(),
        PermissionDenied | ReadOnlyFilesystem => format!("{}; {DENIED}", error.kind()),
        _ => error.to_string(),
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<rusqlite::types::FromSqlError> for Fault {
    fn from(error: rusqlite::types::FromSqlError) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
