//! Progress reports and cancellation.

use std::{fmt, sync::Arc};

use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

/// How far a slow piece of work has come. A stage that completes ends with `done == total`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, which also gives the unit of the counts.
    pub stage: Stage,
    /// The part that is finished. A resumed download does not start at 0.
    pub done: u64,
    /// The whole.
    pub total: u64,
}

/// The slow things that come before an answer. Displays as a short label for a progress bar.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Another process is preparing the same model: 0 of 1, then 1 of 1.
    Waiting,
    /// Downloading and checking the weights, in bytes.
    Downloading,
    /// Shrinking the weights, counted in parameters. Happens once.
    Quantising,
    /// Reading the weights into memory, in bytes.
    Loading,
    /// Reading the new part of a request's prompt, in tokens.
    Reading,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Waiting => "Waiting for another process to prepare the model",
            Self::Downloading => "Downloading the model",
            Self::Quantising => "Quantising the model",
            Self::Loading => "Loading the model",
            Self::Reading => "Reading the prompt",
        })
    }
}

pub(crate) type Callback = Arc<dyn Fn(Progress) + Send + Sync>;

/// A worker's link to whoever waits for it: progress goes out, cancellation comes in.
#[derive(Default)]
pub(crate) struct Monitor {
    pub(crate) callback: Option<Callback>,
    pub(crate) cancel: CancellationToken,
}

impl Monitor {
    /// Fails once nobody is waiting any more.
    pub(crate) fn check(&self) -> Result<()> {
        if self.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    /// Reports progress, and is a point at which work stops if it was cancelled.
    pub(crate) fn report(&self, stage: Stage, done: u64, total: u64) -> Result<()> {
        self.check()?;
        if let Some(callback) = &self.callback {
            callback(Progress { stage, done, total });
        }
        Ok(())
    }
}
