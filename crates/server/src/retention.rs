//! Prunes old sessions, if the config has `keep_sessions`.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::app::App;

const PERIOD: Duration = Duration::from_secs(3600);
/// How soon a setting that was added or changed is noticed.
const TICK: Duration = Duration::from_secs(1);

/// It never returns.
pub(crate) async fn keep_pruning(app: &App) {
    let mut last: Option<Instant> = None;
    loop {
        let keep = app.agents.current().keep_sessions;
        if let Some(age) = keep
            && last.is_none_or(|last| last.elapsed() >= PERIOD.min(age))
        {
            prune(app, age).await;
            last = Some(Instant::now());
        }
        sleep(TICK).await;
    }
}

async fn prune(app: &App, age: Duration) {
    match app.runtime.prune(age).await {
        Ok(pruned) => {
            if !pruned.deleted.is_empty() {
                let count = pruned.deleted.len();
                tracing::info!("sessions deleted as older than `keep_sessions`: {count}");
            }
            for problem in pruned.problems {
                tracing::warn!("while pruning: {problem}");
            }
        }
        Err(error) => tracing::warn!("old sessions are not pruned: {error}"),
    }
}
