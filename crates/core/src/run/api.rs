//! What an extension can read of a run, and keep in it.

use std::{
    path::Path,
    sync::{Arc, atomic::Ordering},
};

use serde::Serialize;
use serde_json::Value;

use super::{Memory, Run, RunInfo, RunOptions, User};
use crate::{
    BoxError, CancellationToken, Error, History, Host, Limits, Message, Part, Role, Scope, State,
    event::CustomEvent,
    hook::{HookFailed, Point},
    journal::Record,
    model::{Counted, ModelError, ModelInfo},
};

impl Run {
    /// Its id.
    pub fn id(&self) -> &str {
        &self.live.id
    }

    /// Its session's id; empty outside any.
    pub fn session(&self) -> &str {
        &self.live.journal.session
    }

    /// Its options, with the folder and the model filled in.
    pub fn options(&self) -> &RunOptions {
        &self.live.options
    }

    /// Whom it is for.
    pub fn user(&self) -> &User {
        &self.options().user
    }

    /// Its working folder.
    pub fn folder(&self) -> &Path {
        self.options().folder.as_deref().unwrap_or(Path::new("."))
    }

    /// The extension that holds it.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Its agent's limits.
    pub fn limits(&self) -> &Limits {
        self.host.limits()
    }

    /// Whether this is a replay, which must change nothing.
    pub fn is_replay(&self) -> bool {
        self.live.replay.is_some()
    }

    /// Cancelled when the run is: for work that dropping a future does not stop.
    pub fn cancellation(&self) -> CancellationToken {
        self.live.line.cancel.child_token()
    }

    /// How it stands now.
    pub fn info(&self) -> RunInfo {
        let so_far = self.view(|view| (view.run.steps, view.run.usage.unwrap_or_default()));
        let (steps, usage) = if self.live.is_journaled_run {
            so_far
        } else {
            Default::default()
        };
        RunInfo {
            id: self.id().to_owned(),
            session: self.session().to_owned(),
            agent: self.agent().name().to_owned(),
            step: steps + u32::from(self.live.asking_model.load(Ordering::Relaxed)),
            depth: self.depth,
            parent: self.parent().cloned(),
            replay: self.is_replay(),
            usage,
            options: self.live.options.clone(),
        }
    }

    /// What is known of the model behind `preset`, or of the run's own.
    pub fn model_info(&self, preset: Option<&str>) -> Result<ModelInfo, ModelError> {
        let model = self.agent().model(preset.unwrap_or(self.preset()))?;
        Ok(model.info().clone())
    }

    /// The session's history. While calls are open it ends with the message that made them.
    pub fn history(&self) -> History {
        self.view(|view| view.history.clone())
    }

    /// What the provider counted at the session's latest step, unless a rebase came since.
    pub fn last_counted(&self) -> Option<Counted> {
        self.view(|view| view.counted.clone())
    }

    /// A message in the user's turn that is marked as this extension's.
    pub fn own_message(&self, parts: Vec<Part>) -> Message {
        Message::signed(Role::User, parts, None, Some(self.host.name().to_owned()))
    }

    /// How many of the history's messages come from before this run.
    pub fn earlier_messages(&self) -> usize {
        self.view(|view| {
            if self.live.is_journaled_run {
                view.run.first_message
            } else {
                view.history.len()
            }
        })
    }

    /// The text of its user's latest message.
    pub fn input(&self) -> String {
        self.view(|view| view.run.input.clone())
    }

    /// The extension's stored keys for this session, user or agent.
    pub fn state(&self, scope: Scope) -> State {
        let owner = match scope {
            Scope::Session => self.session(),
            Scope::User => &self.user().id,
            Scope::Agent => self.host.agent_name(),
        };
        self.note_memory(match scope {
            Scope::Session => Memory::Session,
            Scope::User | Scope::Agent => Memory::Shared,
        });
        let replay = self.live.replay.as_ref();
        // A child's session is in its parent's store.
        let store = match scope {
            Scope::Session => self.agent().store(),
            Scope::User | Scope::Agent => &self.host.shared().store,
        };
        let store = replay.map_or(store, |stage| &stage.store);
        State::new(store.clone(), scope, owner, self.host.name()).timed_by(self.clock.clone())
    }

    /// The extension's own `T` for this call, shared by its hooks and its tool; outside a call,
    /// the run's. It is not stored, so it starts anew after a resume.
    pub fn scratch<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.note_memory(self.call.as_ref().map_or(Memory::Session, |_| Memory::Call));
        let scratch = self
            .call
            .as_ref()
            .map_or(&self.live.scratch, |call| &call.scratch);
        scratch.get(&self.host)
    }

    /// The extension's own `T` for this run. It starts anew after a resume.
    pub fn run_scratch<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.note_memory(Memory::Session);
        self.live.scratch.get(&self.host)
    }

    /// Adds an entry of the extension's own to the journal, with the run's next write. After the
    /// run has ended, call [`Run::save`].
    pub fn record(&self, kind: &str, data: impl Serialize) -> Result<(), Error> {
        self.log(Record::Custom {
            extension: self.host.name().to_owned(),
            kind: kind.to_owned(),
            data: to_json(kind, data)?,
        });
        Ok(())
    }

    /// The session's entries of this kind that the extension recorded, oldest first.
    pub fn records(&self, kind: &str) -> Vec<Value> {
        self.note_memory(Memory::Session);
        self.view(|view| {
            let all = view.custom.iter();
            let own = all.filter(|(by, of, _)| by == self.host.name() && of == kind);
            own.map(|(.., data)| data.clone()).collect()
        })
    }

    /// Journals and announces, as `hook_failed`, that `work` went wrong though the hook goes on.
    /// Quotations of `unreleased`, text that a later hook may still rewrite, are cut out.
    pub fn report_failure(
        &self,
        work: &str,
        error: impl Into<BoxError>,
        consequence: &str,
        unreleased: &str,
    ) {
        let mut failure = HookFailed::new(self.host.name(), work, error.into().into(), consequence);
        failure.call = self.call_id().map(str::to_owned);
        failure.withhold(unreleased);
        self.report(failure);
    }

    /// Announces an event that some extension defined.
    pub fn emit<E: CustomEvent>(&self, event: &E) -> Result<(), Error> {
        self.emit_json(E::NAME, to_json(E::NAME, event)?)
    }

    /// The same, by its name and fields.
    pub fn emit_json(&self, name: &str, fields: Value) -> Result<(), Error> {
        self.announce(self.host.custom_event(name, fields)?);
        Ok(())
    }

    /// Whether anything hooks `P`, for when its event is costly to make.
    pub fn is_hooked<P: Point>(&self) -> bool {
        self.lineup::<P>().len() > 0
    }
}

fn to_json(name: &str, value: impl Serialize) -> Result<Value, Error> {
    serde_json::to_value(value)
        .map_err(|error| Error::Invalid(format!("`{name}` is not JSON: {error}")))
}
