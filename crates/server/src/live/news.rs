//! What the server hears of its agents and chat channels, and passes on.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_agent::{Event, Outcome, event::Observed, hook::HookFailed};

use super::{Audience, BOT, Hub, Item, SYSTEM};
use crate::run::is_cut_off;

const FAILURES_KEPT: usize = 200;
const BOT_MESSAGES_KEPT: usize = 100;

/// An extension failed.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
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
        }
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
            if let Some(relay) = self.hub.relay.get() {
                relay.send(&Item::Failure(failure.clone()));
            }
            return self.tell_failure(failure);
        }
        // A run that goes on later or elsewhere seems to fail, and has not.
        let goes_on = matches!(&*observed.event, Event::RunEnd(end) if is_cut_off(end));
        let Some(run) = run.filter(|run| run.parent.is_none() && !goes_on) else {
            return;
        };
        let mut news =
            json!({ "type": observed.event.name(), "session": run.session, "run": run.id });
        if let Event::RunEnd(end) = &*observed.event {
            let session = &run.session;
            let user = &run.options.user.id;
            let why = end.reason.as_ref().map(|reason| format!(": {reason}"));
            let line = format!("run {}{}", end.outcome, why.unwrap_or_default());
            match end.outcome {
                Outcome::Failed => tracing::warn!(session, user, "{line}"),
                _ => tracing::info!(target: "tenon_server::runs", session, user, "{line}"),
            }
            news["outcome"] = json!(end.outcome);
        }
        self.hub
            .share(SYSTEM, Audience::User(run.options.user.id.clone()), news);
    }

    pub fn tell_failure(&self, failure: Failure) {
        let mut news = json!(failure);
        news["type"] = "hook_failed".into();
        keep(&mut self.failures.lock(), failure, FAILURES_KEPT);
        self.hub.send(SYSTEM, &Audience::Admins, &news);
    }

    pub fn tell_bot(&self, data: Value) {
        let mut latest = self.bot.lock();
        self.hub.send(BOT, &Audience::Admins, &data);
        keep(&mut latest, data, BOT_MESSAGES_KEPT);
    }
}
