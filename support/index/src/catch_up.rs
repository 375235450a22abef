//! Keeps an index up to date from inside runs, which must not wait long for it.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tenon_core::{Host, Run};
use tokio::{task::JoinHandle, time::timeout};

use crate::{Error, Index, Skipped, Viewer, shown_path};

/// After this, a search goes ahead with the files that have been read.
const WAIT_FOR_FILES: Duration = Duration::from_secs(20);
/// Enough for an edited file or two, so that even a one-off run has their vectors.
const WAIT_FOR_VECTORS: Duration = Duration::from_secs(1);
/// If scanning the files takes no longer than this, every search does it. Otherwise only a run's
/// first search does.
const QUICK_SCAN: Duration = Duration::from_millis(25);
const RETRY_EMBEDDING: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct Background {
    /// When the last whole update began, and how long it took. Held during one.
    updated: tokio::sync::Mutex<Option<(Instant, Duration)>>,
    embedding: Mutex<Option<JoinHandle<()>>>,
    embedding_failed: Mutex<Option<Instant>>,
}

/// When a run first used the index.
struct FirstUse(Instant);

impl Default for FirstUse {
    fn default() -> Self {
        Self(Instant::now())
    }
}

impl Index {
    /// Reads what has changed, and embeds it in the background until the agent unloads. Skipped
    /// files and a missing model are reported to the agent's observers. It gives `false` if files
    /// are still being read.
    pub async fn catch_up(&self, run: &Run, tool: &str) -> Result<bool, Error> {
        let index = self.clone();
        let host = run.host().clone();
        let first_use = run.run_scratch::<FirstUse>().0;
        let folder = run.folder().to_owned();
        let update = async move {
            let mut updated = index.0.background.updated.lock().await;
            if updated.is_some_and(|(at, took)| at >= first_use && took > QUICK_SCAN) {
                return Ok(());
            }
            let start = Instant::now();
            let done = index.update(|_| ()).await?;
            // Time spent reading files says nothing about how long a scan takes.
            let did_work = done.read + done.removed > 0;
            let scan_time = if did_work {
                Duration::ZERO
            } else {
                start.elapsed()
            };
            *updated = Some((start, scan_time));
            report_skipped(&host, &done.skipped, &folder);
            Ok::<_, Error>(())
        };
        let update = tokio::spawn(run.host().closing().run_until_cancelled_owned(update));
        let Ok(done) = timeout(WAIT_FOR_FILES, update).await else {
            return Ok(false);
        };
        done.ok().flatten().ok_or(Error::Stopped)??;
        if let Some(done) = self.start_embedding(run, tool) {
            let _ = timeout(WAIT_FOR_VECTORS, done).await;
        }
        Ok(true)
    }

    /// Makes the next [`catch_up`](Self::catch_up) scan the files. Call it after writing one.
    pub async fn expect_changes(&self) {
        *self.0.background.updated.lock().await = None;
    }

    /// Does nothing if embedding is under way or failed recently. The receiver wakes when it ends.
    fn start_embedding(&self, run: &Run, tool: &str) -> Option<tokio::sync::oneshot::Receiver<()>> {
        let background = &self.0.background;
        let mut task = background.embedding.lock();
        let failed = *background.embedding_failed.lock();
        if task.as_ref().is_some_and(|task| !task.is_finished())
            || failed.is_some_and(|at| at.elapsed() < RETRY_EMBEDDING)
        {
            return None;
        }
        let index = self.clone();
        let host = run.host().clone();
        let viewer = Viewer::new(&host, run.options().clone(), tool);
        let (working, done) = tokio::sync::oneshot::channel();
        let embed = async move {
            let _working = working;
            match index.embed(&viewer, |_| ()).await {
                Ok(_) | Err(Error::Stopped) => {}
                Err(error) => {
                    *index.0.background.embedding_failed.lock() = Some(Instant::now());
                    host.report("embedding", error, "ranked by keywords");
                }
            }
        };
        let closing = run.host().closing();
        *task = Some(tokio::spawn(async move {
            _ = closing.run_until_cancelled(embed).await
        }));
        Some(done)
    }
}

fn report_skipped(host: &Host, skipped: &[Skipped], folder: &std::path::Path) {
    const NAMED: usize = 3;
    let new: Vec<_> = skipped.iter().filter(|file| file.is_new).collect();
    let named = new.iter().take(NAMED);
    let named = named.map(|file| format!("{}: {}", shown_path(&file.path, folder), file.reason));
    let more = (new.len() > NAMED).then(|| format!("and {} more", new.len() - NAMED));
    if !new.is_empty() {
        let text = named.chain(more).collect::<Vec<_>>().join("; ");
        host.report("indexing", text, "not indexed");
    }
}
