//! Reports runs, extensions' failures and chat bots' events on the built-in channels.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_agent::{Event, Outcome, RunEnd, RunInfo, event::Observed, hook::HookFailed};
use tenon_runtime::is_cut_off;

use super::{Audience, BOT, Hub, Relayed, SYSTEM, push_bounded};

const FAILURES_KEPT: usize = 200;
const BOT_EVENTS_KEPT: usize = 100;

/// An extension failed.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Failure {
    at: u64,
    #[serde(flatten)]
    failure: HookFailed,
    session: Option<String>,
}

/// A message on the channel `system`.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum SystemEvent<'a> {
    RunStart {
        session: &'a str,
        run: &'a str,
    },
    RunEnd {
        session: &'a str,
        run: &'a str,
        outcome: Outcome,
    },
    SessionDeleted {
        session: &'a str,
    },
    SessionRenamed {
        session: &'a str,
    },
    Reloaded {
        generation: u64,
    },
    ReloadFailed {
        error: &'a str,
    },
    #[serde(untagged)]
    HookFailed {
        #[serde(flatten)]
        failure: &'a Failure,
        r#type: &'static str,
    },
}

pub(crate) struct Activity {
    hub: Arc<Hub>,
    pub failures: Mutex<VecDeque<Failure>>,
    pub bot_events: Mutex<VecDeque<Value>>,
}

impl Activity {
    pub fn new(hub: Arc<Hub>) -> Self {
        Self {
            hub,
            failures: Mutex::default(),
            bot_events: Mutex::default(),
        }
    }

    pub fn observe(&self, observed: &Observed) {
        let run = observed.run.as_deref();
        let run = run.filter(|run| !run.session.is_empty());
        if let Event::HookFailed(failure) = &*observed.event {
            let failure = Failure {
                at: crate::now(),
                failure: HookFailed::clone(failure),
                session: run.map(|run| run.session.clone()),
            };
            if let Some(relay) = self.hub.relay.get() {
                relay.send(&Relayed::Failure(failure.clone()));
            }
            return self.add_failure(failure);
        }
        let Some(run) = run.filter(|run| run.parent.is_none()) else {
            return;
        };
        let session = &run.session;
        let event = match &*observed.event {
            Event::RunStart { .. } => SystemEvent::RunStart {
                session,
                run: &run.id,
            },
            // A run that was cut off seems to fail, but goes on later or elsewhere.
            Event::RunEnd(end) if !is_cut_off(end) => {
                log_end(run, end);
                SystemEvent::RunEnd {
                    session,
                    run: &run.id,
                    outcome: end.outcome,
                }
            }
            _ => return,
        };
        let audience = Audience::User(run.options.user.id.clone());
        self.hub.send_everywhere(SYSTEM, audience, &event);
    }

    pub fn add_failure(&self, failure: Failure) {
        push_bounded(&mut self.failures.lock(), failure.clone(), FAILURES_KEPT);
        let event = SystemEvent::HookFailed {
            failure: &failure,
            r#type: "hook_failed",
        };
        self.hub.send(SYSTEM, &Audience::Admins, &event);
    }

    pub fn add_bot_event(&self, event: Value) {
        let mut latest = self.bot_events.lock();
        self.hub.send(BOT, &Audience::Admins, &event);
        push_bounded(&mut latest, event, BOT_EVENTS_KEPT);
    }
}

fn log_end(run: &RunInfo, end: &RunEnd) {
    let session = &run.session;
    let user = &run.options.user.id;
    let why = end.reason.as_ref().map(|reason| format!(": {reason}"));
    let line = format!("run {}{}", end.outcome, why.unwrap_or_default());
    match end.outcome {
        Outcome::Failed => tracing::error!(session, user, "{line}"),
        _ => tracing::info!(target: "tenon_server::runs", session, user, "{line}"),
    }
}
