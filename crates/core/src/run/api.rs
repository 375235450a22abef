//! What an extension can read of a run, and keep in it.

use std::{path::Path, sync::Arc};

use serde::Serialize;
use serde_json::Value;

use super::{Run, RunInfo, RunOptions, Steps, User};
use crate::{
    ApprovalRequest, Ask, BoxError, CancellationToken, Effects, Error, History, Host, Limits,
    Message, Parent, Part, Resumed, Role, Scope, State, Transcript,
    call::approval_request,
    child::Ancestors,
    event::CustomEvent,
    hook::{HookFailed, Hooks, Point},
    journal::Record,
    model::{Counted, ModelError, ModelInfo},
    rehearsal::Memory,
};

impl Run {
    /// Its id.
    pub fn id(&self) -> &str {
        &self.context.id
    }

    /// Its session's id; empty outside any.
    pub fn session(&self) -> &str {
        &self.context.journal.session
    }

    /// Its options, with the folder and the model filled in.
    pub fn options(&self) -> &RunOptions {
        &self.context.options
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
        self.rehearsal().is_some()
    }

    /// Cancelled when the run is: for work that dropping a future does not stop.
    pub fn cancellation(&self) -> CancellationToken {
        self.owner().cancel.child_token()
    }

    /// How it stands now.
    pub fn info(&self) -> RunInfo {
        let so_far = self.view(|view| (view.run.steps, view.run.usage.unwrap_or_default()));
        let (steps, usage) = if self.context.is_journaled_run {
            so_far
        } else {
            Default::default()
        };
        RunInfo {
            id: self.id().to_owned(),
            session: self.session().to_owned(),
            agent: self.agent().name().to_owned(),
            step: steps + u32::from(Steps(self).is_asking_model()),
            depth: self.depth,
            parent: self.parent().cloned(),
            replay: self.is_replay(),
            usage,
            options: self.context.options.clone(),
        }
    }

    /// The id of the call that this hook or tool is working on.
    pub fn call_id(&self) -> Option<&str> {
        self.call.as_ref().map(|call| call.id.as_str())
    }

    /// What the tool left when it suspended this call, with the answers.
    pub fn resumed(&self) -> Option<Resumed> {
        self.view(|view| {
            let open = view.open_call(self.call_id()?)?;
            // A tool that has only asked the user waits for none of these, and starts anew.
            let (state, approvals) = open.suspended.as_ref().filter(|(_, it)| !it.is_empty())?;
            let answer = |a: &ApprovalRequest| Some((a.id.clone(), open.decision(&a.id)?.clone()));
            Some(Resumed {
                state: state.clone(),
                decisions: approvals.iter().filter_map(answer).collect(),
            })
        })
    }

    /// A question about this call that only a person can answer, for a [`Suspend`](crate::Suspend).
    pub fn question(&self, question: impl Into<String>) -> ApprovalRequest {
        let args = self.view(|view| {
            let open = view.open_call(self.call_id()?)?;
            Some(open.args.as_ref().unwrap_or(&open.call.args).clone())
        });
        let ask = Ask {
            by: Ask::BY_TOOL.into(),
            reason: question.into(),
            human_only: true,
            user_may_answer: true,
            dangerous: false,
            always: Vec::new(),
        };
        approval_request(
            self,
            args.unwrap_or_default(),
            Effects::default(),
            vec![ask],
        )
    }

    /// The call that this run works for, if it is a child.
    pub fn parent(&self) -> Option<&Parent> {
        self.agent().lineage().map(|lineage| &lineage.link)
    }

    /// The outermost run of this extension's agent that this one works for; else this one. What is
    /// counted per run or per session belongs there, so that children count towards it.
    pub fn outermost(&self) -> Self {
        let is_own = |run: &&Self| Arc::ptr_eq(run.agent().shared(), self.host().shared());
        match Ancestors::of(self).iter().filter(is_own).last() {
            Some(outermost) => Self {
                context: outermost.context.clone(),
                call: None,
                asking: None,
                ..self.clone()
            },
            None => self.clone(),
        }
    }

    /// What is known of the model behind `preset`, or of the run's own.
    pub fn model_info(&self, preset: Option<&str>) -> Result<ModelInfo, ModelError> {
        let model = self.agent().model(preset.unwrap_or(self.preset()))?;
        Ok(model.info().clone())
    }

    /// The name of the tool that this run's model is offered as `name`, which may be an alias.
    pub fn real_tool_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.agent().real_tool_name(name)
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
        Message::attributed(Role::User, parts, None, Some(self.host.name().to_owned()))
    }

    /// How many of the history's messages come from before this run.
    pub fn earlier_messages(&self) -> usize {
        self.view(|view| {
            if self.context.is_journaled_run {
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
        // A child's session is in its parent's store.
        let store = match scope {
            Scope::Session => self.agent().store(),
            Scope::User | Scope::Agent => &self.host.shared().store,
        };
        let store = self.rehearsal().map_or(store, |state| &state.store);
        State::new(store.clone(), scope, owner, self.host.name()).with_clock(self.clock.clone())
    }

    /// The extension's own `T` for this call, shared by its hooks and its tool; outside a call,
    /// the run's. It is not stored, so it starts anew after a resume.
    pub fn scratch<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.note_memory(self.call.as_ref().map_or(Memory::Session, |_| Memory::Call));
        let scratch = self
            .call
            .as_ref()
            .map_or(&self.context.scratch, |call| &call.scratch);
        scratch.get(&self.host)
    }

    /// The extension's own `T` for this run. It starts anew after a resume.
    pub fn run_scratch<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.note_memory(Memory::Session);
        self.context.scratch.get(&self.host)
    }

    /// Adds an entry of the extension's own to the journal, with the run's next write. After the
    /// run has ended, call [`Run::save`].
    pub fn record(&self, kind: &str, data: impl Serialize) -> Result<(), Error> {
        self.log(self.own_record(kind, data)?);
        Ok(())
    }

    /// The entry that [`Run::record`] makes.
    pub(crate) fn own_record(&self, kind: &str, data: impl Serialize) -> Result<Record, Error> {
        if kind == Transcript::RECORD || super::notices::KINDS.contains(&kind) {
            let why = format!("the kind `{kind}` is Tenon's own: record under another");
            return Err(Error::Invalid(why));
        }
        Ok(Record::Custom {
            extension: self.host.name().to_owned(),
            kind: kind.to_owned(),
            data: to_json(kind, data)?,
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
        !Hooks::of::<P>(self).is_empty()
    }

    /// The extension of each hook that `P` has in this run, a parent's guards included. It takes
    /// `intercept`.
    pub fn hooked_by<P: Point>(&self) -> Result<Vec<Host>, Error> {
        self.host
            .require(crate::Trust::Intercept, "listing hooks")?;
        let hooks = Hooks::of::<P>(self);
        Ok(hooks.iter().map(|link| link.host.clone()).collect())
    }

    /// In a replay, says that this hook cannot answer as it would in a real run, so that its
    /// decision is listed as not replayable. In a real run it does nothing.
    pub fn cannot_replay(&self, why: impl Into<String>) {
        if let Some(rehearsal) = self.rehearsal() {
            rehearsal.note_unable(why.into());
        }
    }

    pub(super) fn note_memory(&self, memory: Memory) {
        if let Some(rehearsal) = self.rehearsal() {
            rehearsal.note_memory(self.host.name(), memory);
        }
    }
}

fn to_json(name: &str, value: impl Serialize) -> Result<Value, Error> {
    serde_json::to_value(value)
        .map_err(|error| Error::Invalid(format!("`{name}` is not JSON: {error}")))
}
