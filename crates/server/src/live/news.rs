//! What the server hears of its agents and chat channels, and passes on.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tenon_agent::{
    CancellationToken, Event, Outcome, event::Observed, hook::HookFailed, serving::Ended,
};
use tokio::sync::broadcast;

use super::{Audience, BOT, Hub, SYSTEM};

const FAILURES_KEPT: usize = 200;
const BOT_MESSAGES_KEPT: usize = 100;
const ENDS_BACKLOG: usize = 4096;

/// An extension failed.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Failure {
    at: u64,
    #[serde(flatten)]
    failure: HookFailed,
    session: Option<String>,
}

pub(crate) struct News {
    hub: Arc<Hub>,
    pub failures: Mutex<VecDeque<Failure>>,
    pub bot: Mutex<VecDeque<Value>>,
    pub ends: broadcast::Sender<Ended>,
    hushed: OnceLock<CancellationToken>,
}

pub(super) fn keep<T>(latest: &mut VecDeque<T>, new: T, most: usize) {
    latest.push_back(new);
    latest.drain(..latest.len().saturating_sub(most));
}

impl News {
    pub const EVENTS: [&str; 3] = ["run_start", "run_end", "hook_failed"];

    pub fn new(hub: Arc<Hub>) -> Self {
        Self {
            hub,
            failures: Mutex::default(),
            bot: Mutex::default(),
            ends: broadcast::Sender::new(ENDS_BACKLOG),
            hushed: OnceLock::new(),
        }
    }

    /// A run that is left for the next start seems to fail, and has not.
    pub fn hush_on(&self, abandoned: CancellationToken) {
        self.hushed.get_or_init(|| abandoned);
    }

    pub fn observe(&self, observed: &Observed) {
        let run = observed
            .run
            .as_deref()
            .filter(|run| !run.session.is_empty());
        if let Event::HookFailed(failure) = &*observed.event {
            let failure = Failure {
                at: crate::now(),
                failure: (**failure).clone(),
                session: run.map(|run| run.session.clone()),
            };
            let mut news = json!(failure);
            news["type"] = "hook_failed".into();
            keep(&mut self.failures.lock(), failure, FAILURES_KEPT);
            return self.hub.send(SYSTEM, Audience::Admins, &news);
        }
        let is_hushed = (self.hushed.get()).is_some_and(CancellationToken::is_cancelled);
        let Some(run) = run.filter(|run| run.parent.is_none() && !is_hushed) else {
            return;
        };
        let mut news =
            json!({ "type": observed.event.name(), "session": run.session, "run": run.id });
        if let Event::RunEnd(end) = &*observed.event {
            let (session, user) = (&run.session, &run.options.user.id);
            let why = end.reason.as_ref().map(|reason| format!(": {reason}"));
            let line = format!("run {}{}", end.outcome, why.unwrap_or_default());
            match end.outcome {
                Outcome::Failed => tracing::warn!(session, user, "{line}"),
                _ => tracing::info!(target: "tenon_server::runs", session, user, "{line}"),
            }
            news["outcome"] = json!(end.outcome);
            // It is no failure that nobody listens.
            _ = self
                .ends
                .send(Ended::new((**end).clone(), (*run.options).clone()));
        }
        (self.hub).send(SYSTEM, Audience::User(&run.options.user.id), &news);
    }

    pub fn tell_bot(&self, data: Value) {
        let mut latest = self.bot.lock();
        self.hub.send(BOT, Audience::Admins, &data);
        keep(&mut latest, data, BOT_MESSAGES_KEPT);
    }
}
