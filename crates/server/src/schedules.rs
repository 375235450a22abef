//! Fires extensions' schedules: once among the servers of a store, and once for all that was missed.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tenon_agent::{
    BoxError, Host, Scope,
    serving::{Schedule, Web},
    store::{Space, StoreError},
};
use tokio::time::{sleep, timeout};

use crate::{agents::Current, app::App, now};

/// No extension can have this name.
const NAMESPACE: &str = "server/schedules";
const TICK: Duration = Duration::from_millis(250);
const IDLE_TICK: Duration = Duration::from_secs(1);
const TIME_LIMIT: Duration = Duration::from_secs(600);
const BUSY_PAUSE_MS: u64 = 1000;
const FAILED_PAUSE_MS: u64 = 10_000;

/// What the store keeps of a schedule.
#[derive(Serialize, Deserialize)]
struct Progress {
    due: u64,
    /// Set while its handler works. Whoever then gets the lease knows that a server died in it.
    is_firing: bool,
}

/// It never returns.
pub(crate) async fn keep_firing(app: &App) {
    // When to look at each one's stored progress again.
    let looks = Arc::new(Mutex::new(HashMap::<String, u64>::new()));
    loop {
        let current = app.agents.current();
        let mut tick = IDLE_TICK;
        for (host, web) in current.agent.contributions::<Web>() {
            for schedule in &web.schedules {
                tick = TICK;
                // A changed `when` begins anew.
                let key = format!("{}/{}/{}", host.name(), schedule.name, schedule.when);
                if looks.lock().get(&key).is_some_and(|at| *at > now()) {
                    continue;
                }
                looks.lock().insert(key.clone(), u64::MAX);
                let job = Job {
                    current: current.clone(),
                    host: host.clone(),
                    web: web.clone(),
                    schedule: schedule.clone(),
                    key,
                };
                let looks = looks.clone();
                tokio::spawn(async move {
                    let next = job.fire_if_due().await.unwrap_or_else(|error| {
                        job.report(error, "tried again later");
                        now() + FAILED_PAUSE_MS
                    });
                    looks.lock().insert(job.key, next);
                });
            }
        }
        drop(current);
        sleep(tick).await;
    }
}

struct Job {
    /// Keeps the extension loaded through a reload.
    current: Arc<Current>,
    host: Host,
    web: Web,
    schedule: Schedule,
    key: String,
}

impl Job {
    /// Gives the time at which to look again.
    async fn fire_if_due(&self) -> Result<u64, BoxError> {
        let store = self.current.agent.store();
        let _lease = match store.lease(&format!("schedule:{}", self.key)).await {
            Err(StoreError::Busy(_)) => return Ok(now() + BUSY_PAUSE_MS),
            leased => leased?,
        };
        let mut stored = store.state(&self.space(), &self.key).await?;
        let now = now();
        let mut due = match &stored {
            None => self.schedule.next(now, now)?,
            Some(text) => {
                let progress: Progress = serde_json::from_str(text)?;
                if progress.is_firing {
                    self.report("its server stopped before it ended".into(), "not repeated");
                }
                progress.due
            }
        };
        if due <= now {
            let next = self.schedule.next(due, now)?;
            self.save(&mut stored, next, true).await?;
            if let Err(error) = self.fire(due).await {
                self.report(error, "not repeated");
            }
            due = next;
        }
        self.save(&mut stored, due, false).await?;
        Ok(due)
    }

    async fn fire(&self, due: u64) -> Result<(), BoxError> {
        let work = AssertUnwindSafe(self.web.fire(&self.schedule.name, due)).catch_unwind();
        let ended = timeout(TIME_LIMIT, work).await;
        let ended = ended.map_err(|_| "it took over ten minutes")?;
        ended.map_err(|_| "it panicked")?
    }

    /// A lease can be lost unnoticed, so this is what makes a time fire only once.
    async fn save(
        &self,
        stored: &mut Option<String>,
        due: u64,
        is_firing: bool,
    ) -> Result<(), BoxError> {
        let new = Some(serde_json::to_string(&Progress { due, is_firing })?);
        let space = self.space();
        let store = self.current.agent.store();
        let swapping = store.swap_state(&space, &self.key, stored.as_deref(), new.as_deref());
        if !swapping.await? {
            return Err("another server has taken it over".into());
        }
        *stored = new;
        Ok(())
    }

    fn space(&self) -> Space {
        Space::new(Scope::Agent, self.host.agent_name(), NAMESPACE)
    }

    fn report(&self, error: BoxError, consequence: &str) {
        let error = format!("`{}`: {error}", self.schedule.name);
        self.host.report("schedule", error, consequence);
    }
}
