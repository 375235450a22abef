//! Cancels a run when the client that waits for it hangs up.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::http::HeaderMap;
use tenon_agent::{RunOptions, Scope, Session, UserMessage, serving::Refusal, store::Space};
use tenon_runtime::Turn;
use tokio::{sync::Mutex, time::sleep};

use super::retry::{NAMESPACE, overwrite, retry_count};
use crate::{app::App, wire::header_text};

/// The key, in a session's state, of the latest retry that waits for it.
const WAITER: &str = "waiter";
/// OpenAI's libraries say in these how many seconds they will wait.
const TIMEOUT_HEADERS: [&str; 2] = ["x-stainless-read-timeout", "x-stainless-timeout"];
/// They pause this long before a retry, and twice as long each time after, four times at most.
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const RETRY_TRAVEL: Duration = Duration::from_millis(1500);
const QUEUE_POLL: Duration = Duration::from_millis(200);

/// How a client behaves, by its request's headers.
#[derive(Clone, Copy)]
pub(super) struct Habits {
    /// A hang-up after this is its time-out, and not a person's Stop.
    times_out: Option<Instant>,
    retries_within: Duration,
}

impl Habits {
    pub fn of(headers: &HeaderMap) -> Self {
        let mut given = TIMEOUT_HEADERS.iter();
        let seconds = given.find_map(|name| header_text(headers, name)?.parse::<f64>().ok());
        // Its clock began before ours.
        let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds * 0.8).ok());
        Self {
            times_out: limit.and_then(|limit| Instant::now().checked_add(limit)),
            retries_within: FIRST_BACKOFF * (1 << retry_count(headers).min(4)) + RETRY_TRAVEL,
        }
    }
}

/// A client's wait for its session. Dropped before [`Client::answered`], it cancels the run.
pub(super) struct Client {
    wait: Option<Wait>,
    habits: Habits,
}

#[derive(Clone)]
struct Wait {
    app: Arc<App>,
    session: String,
    /// None for a first attempt.
    waiter: Option<String>,
    /// Held while a message is being stored, which goes on after a hang-up.
    sending: Arc<Mutex<()>>,
}

impl Client {
    pub fn first(app: &Arc<App>, session: &str, habits: Habits) -> Self {
        Self::new(app, session, habits, None)
    }

    /// From now on, the hang-up of an earlier attempt cancels nothing, on any server.
    pub async fn retrying(app: &Arc<App>, session: &str, habits: Habits) -> Result<Self, Refusal> {
        let waiter = Session::new_id();
        let client = Self::new(app, session, habits, Some(waiter.clone()));
        overwrite(&*app.store, &space(session), WAITER, &waiter).await?;
        Ok(client)
    }

    fn new(app: &Arc<App>, session: &str, habits: Habits, waiter: Option<String>) -> Self {
        let wait = Wait {
            app: app.clone(),
            session: session.to_owned(),
            waiter,
            sending: Arc::default(),
        };
        Self {
            wait: Some(wait),
            habits,
        }
    }

    pub async fn send(&self, options: RunOptions, message: UserMessage) -> Result<Turn, Refusal> {
        let wait = self
            .wait
            .clone()
            .ok_or_else(|| Refusal::new(500, "it is answered"))?;
        let held = wait.sending.lock_owned().await;
        let sending = tokio::spawn(async move {
            let turn = wait
                .app
                .runtime
                .send_typed(&wait.session, options, message)
                .await;
            drop(held);
            turn
        });
        Ok(sending.await.map_err(|error| Refusal::new(500, error))??)
    }

    /// A client does not retry once its answer has begun.
    pub fn streams(&mut self) {
        self.habits.times_out = None;
    }

    /// It has had its run's end, or was told why not. A run that waits for a person stays.
    pub fn answered(&mut self) {
        self.wait = None;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let Some(wait) = self.wait.take() else { return };
        let Ok(tasks) = tokio::runtime::Handle::try_current() else {
            return;
        };
        let habits = self.habits;
        let has_timed_out = habits.times_out.is_some_and(|at| at <= Instant::now());
        tasks.spawn(async move {
            if has_timed_out {
                sleep(habits.retries_within).await;
            }
            if let Err(error) = wait.cancel().await {
                let session = wait.session;
                tracing::error!(
                    session,
                    "not cancelled, though its client has left: {error}"
                );
            }
        });
    }
}

impl Wait {
    async fn cancel(&self) -> Result<(), Refusal> {
        drop(self.sending.lock().await);
        let App { store, runtime, .. } = &*self.app;
        let space = space(&self.session);
        // A server that stops closes its clients' connections itself, and keeps their runs.
        while !runtime.closed().is_cancelled()
            && store.state(&space, WAITER).await? == self.waiter
            && !runtime.cancel(&self.session).await?
        {
            // Its message may be waiting for a worker.
            if !runtime.is_running(&self.session) {
                break;
            }
            sleep(QUEUE_POLL).await;
        }
        Ok(())
    }
}

fn space(session: &str) -> Space {
    Space::new(Scope::Session, session, NAMESPACE)
}
