//! Exit codes, and the error that ends a command.

use std::{fmt::Display, path::Path, process::ExitCode};

use tenon_agent::{Error, Outcome, setup::SetupError, store::StoreError};

use crate::terminal;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Waiting = 3,
    Stopped = 4,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Done => Self::Done,
            Outcome::Waiting => Self::Waiting,
            Outcome::Stopped => Self::Stopped,
            Outcome::Cancelled => Self::Interrupted,
            _ => Self::Failed,
        }
    }
}

/// One line for stderr, and the exit code.
#[derive(Debug)]
pub struct Failure {
    exit: Exit,
    message: String,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        let message = message.to_string();
        Self { exit, message }
    }

    pub fn usage(message: impl Display) -> Self {
        Self::new(Exit::Usage, message)
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(Exit::Failed, message)
    }

    /// The file at `path` could not be read or written.
    pub fn file_error(path: &Path, reason: impl Display) -> Self {
        Self::failed(format!("{}: {reason}", path.display()))
    }

    /// The file at `path` is one that the user has to correct.
    pub fn bad_file(path: &Path, reason: impl Display) -> Self {
        Self::usage(format!("{}: {reason}", path.display()))
    }

    /// The same, for a fault on one line.
    pub fn bad_line(path: &Path, line: usize, reason: impl Display) -> Self {
        Self::usage(format!("{}:{line}: {reason}", path.display()))
    }

    pub fn interrupted() -> Self {
        Self::new(Exit::Interrupted, "interrupted")
    }

    pub fn report(self) -> Exit {
        terminal::error(&self.message);
        self.exit
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<SetupError> for Failure {
    fn from(error: SetupError) -> Self {
        match error {
            SetupError::Store(error) => error.into(),
            other => Self::usage(other),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::failed(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::InvalidSessionId(_)
            | Error::NothingToResume(_)
            | Error::MissingGuards(_)
            | Error::NoSuchApproval(_)
            | Error::Invalid(_) => Self::usage(error),
            other => Self::failed(other),
        }
    }
}
