//! The state that a journal's entries add up to. A run has no other, so any process can rebuild it.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Record, RunStart, custom::CustomRecords};
use crate::{
    ApprovalRequest, Call, CallStatus, Decision, History, Message, Outcome, Role, RunEnd,
    ToolResult, Transcript,
    clock::fingerprint,
    model::{Counted, Cut, Request, Usage},
    store::Digest,
    turn::{SCHEMA_CHECK, stopped_note},
};

/// It is serialized only for a snapshot, which is taken [at rest](View::is_at_rest).
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct View {
    pub history: History,
    #[serde(with = "crate::transcript::without_passages")]
    pub transcript: Transcript,
    /// The last message's calls. Their results join the history together, in call order.
    #[serde(skip)]
    pub calls: Vec<OpenCall>,
    /// Nested calls that have no result yet.
    #[serde(skip)]
    pub nested: Vec<OpenCall>,
    /// The latest use of a command that asked the user.
    command: Option<OpenCall>,
    pub run: LatestRun,
    pub title: String,
    /// The latest run's folder; in a fork with no run yet, that of its source.
    pub folder: Option<PathBuf>,
    /// Likewise the preset, if it was named.
    pub given_model: Option<String>,
    pub counted: Option<Counted>,
    pub custom: CustomRecords,
    #[serde(skip)]
    pub digest_changed: bool,
    /// There has been a rebase since the last snapshot.
    #[serde(skip)]
    pub is_rebased: bool,
}

/// The session's latest run.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct LatestRun {
    pub start: Option<Arc<RunStart>>,
    pub end: Option<Box<RunEnd>>,
    /// Where its messages begin in the history.
    pub first_message: usize,
    pub input: String,
    /// The idempotency keys of its messages.
    pub keys: Vec<String>,
    pub steps: u32,
    /// The last step has no `step_end` entry yet.
    pub step_is_unended: bool,
    pub finished: bool,
    pub last_answer: Option<(Message, Option<Cut>)>,
    pub usage: Option<Usage>,
    pub go_ons: u32,
    /// How often its answer was sent back for missing the output schema.
    pub mends: u32,
    pub recoveries: u32,
    pub denials: HashMap<u64, u32>,
    /// Steps in a row whose every call was denied.
    pub denied_steps: u32,
    /// Fingerprints of what it journals only once, such as attachments and final values.
    pub journaled: HashSet<u64>,
    /// Those of the same before masking. They are never stored, since a guess at a secret could be
    /// checked against them.
    #[serde(skip)]
    pub unmasked: HashSet<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OpenCall {
    pub call: Call,
    /// The final arguments, unless the journal has only a masked form of them.
    pub args: Option<Value>,
    /// `tool_args` has run.
    pub is_rewritten: bool,
    pub asked: Option<ApprovalRequest>,
    /// What its gates and its tool have asked the user.
    pub questions: Vec<ApprovalRequest>,
    pub suspended: Option<(Value, Vec<ApprovalRequest>)>,
    pub decisions: Vec<(String, Decision)>,
    pub started: bool,
    pub result: Option<ToolResult>,
}

impl OpenCall {
    pub fn new(call: Call) -> Self {
        Self {
            call,
            args: None,
            is_rewritten: false,
            asked: None,
            questions: Vec::new(),
            suspended: None,
            decisions: Vec::new(),
            started: false,
            result: None,
        }
    }

    /// Whether a gate or its tool has put a question about it.
    pub fn has_asked(&self) -> bool {
        self.asked.is_some() || self.suspended.is_some() || !self.questions.is_empty()
    }

    pub fn decision(&self, approval: &str) -> Option<&Decision> {
        let found = self.decisions.iter().find(|(id, _)| id == approval);
        found.map(|(_, decision)| decision)
    }

    pub fn undecided(&self) -> impl Iterator<Item = &ApprovalRequest> {
        let own = self.suspended.iter().flat_map(|(_, approvals)| approvals);
        let all = self.asked.iter().chain(&self.questions).chain(own);
        all.filter(|request| self.result.is_none() && self.decision(&request.id).is_none())
    }
}

impl View {
    pub fn apply(&mut self, record: &Record) {
        self.transcript.apply(record);
        match record {
            Record::RunStart(start) => self.start_run(start),
            Record::RunResume => {
                self.run.end = None;
                self.digest_changed = true;
            }
            Record::RunEnd(end) => {
                self.run.end = Some(end.clone());
                self.digest_changed = true;
            }
            Record::Message { message } => {
                if message.extension().is_some() {
                    self.run.journaled.insert(fingerprint(record));
                }
                self.run.mends += u32::from(message.extension() == Some(SCHEMA_CHECK));
                self.add_message(message);
            }
            Record::MessageKey { key } => self.run.keys.push(key.clone()),
            // It is no answer to deliver: a run that goes on asks the model again.
            Record::Step {
                message,
                cut: Some(Cut::Stopped),
            } => {
                self.history.push(message.clone());
                self.add_message(&stopped_note());
                self.run.steps += 1;
            }
            Record::Step { message, cut } => {
                self.history.push(message.clone());
                self.calls.clear();
                self.calls.reserve_exact(message.calls().count());
                self.calls
                    .extend(message.calls().cloned().map(OpenCall::new));
                self.run.steps += 1;
                self.run.step_is_unended = true;
                self.run.last_answer = Some((message.clone(), *cut));
            }
            Record::StepEnd { finished, go_on } => {
                self.run.step_is_unended = false;
                self.run.finished = *finished;
                self.run.go_ons += u32::from(*go_on);
            }
            Record::Usage(attempt) => {
                if attempt.error.is_none() && attempt.purpose == Request::STEP {
                    self.counted = Some(Counted {
                        messages: self.history.len(),
                        model: attempt.model.clone(),
                        usage: attempt.usage,
                    });
                }
                if attempt.counts() {
                    self.add_usage(attempt.usage);
                }
            }
            Record::ChildUsage { usage, .. } => self.add_usage(*usage),
            Record::Recovered { .. } => self.run.recoveries += 1,
            Record::FinalValue { .. } => _ = self.run.journaled.insert(fingerprint(record)),
            Record::NestedCall { call, .. } => self.nested.push(OpenCall::new((**call).clone())),
            Record::CallArgs { call, args, masked } => self.change(call, |open| {
                let args = || args.clone().unwrap_or_else(|| open.call.args.clone());
                open.args = (!masked).then(args);
                open.is_rewritten = true;
            }),
            Record::Asked(request) => self.add_request((**request).clone()),
            Record::Decided { approval, decision } => {
                let calls = self.calls.iter_mut().chain(&mut self.nested);
                let mut all = calls.chain(&mut self.command);
                if let Some(open) = all.find(|open| open.undecided().any(|a| a.id == *approval)) {
                    open.decisions.push((approval.clone(), decision.clone()));
                }
                self.digest_changed = true;
            }
            Record::CallStarted { call, .. } => self.change(call, |open| open.started = true),
            Record::CallSuspended {
                call,
                state,
                approvals,
            } => {
                self.change(call, |open| {
                    open.started = false;
                    open.suspended = Some((state.clone(), approvals.clone()));
                });
                self.digest_changed = true;
            }
            Record::CallResult { result, .. } => self.add_result(result),
            Record::Rebase {
                replaced, messages, ..
            } => {
                let kept = self.history.iter().skip(*replaced);
                self.history = messages.iter().chain(kept).cloned().collect();
                self.counted = None;
                self.is_rebased = true;
                let first = &mut self.run.first_message;
                *first = first.saturating_sub(*replaced) + messages.len();
            }
            Record::Fork {
                messages,
                folder,
                model,
                ..
            } => {
                self.folder.clone_from(folder);
                self.given_model.clone_from(model);
                messages.iter().for_each(|m| self.add_message(m));
                self.digest_changed = true;
            }
            Record::Custom {
                extension,
                kind,
                data,
            } => self.custom.add(extension, kind, data),
            Record::Hook(_) | Record::HookFailed(_) | Record::Child { .. } => {}
            Record::Recheck { .. } | Record::TurnedAway(_) => {}
        }
    }

    fn start_run(&mut self, start: &RunStart) {
        let before = std::mem::take(&mut self.run);
        self.run.start = Some(Arc::new(start.clone()));
        self.run.first_message = self.history.len();
        self.folder = start
            .options
            .folder
            .clone()
            .filter(|_| start.parent.is_none());
        self.given_model.clone_from(&start.options.model);
        if start.continues {
            self.run.first_message = before.first_message;
            self.run.input = before.input;
            self.run.keys = before.keys;
            self.run.journaled = before.journaled;
            // With the model's answer last, there is nothing to ask it: that step ends again.
            if self
                .history
                .last()
                .is_some_and(|last| last.role() == Role::Assistant)
            {
                self.run.last_answer = before.last_answer;
                self.run.step_is_unended = true;
            }
        }
        self.digest_changed = true;
    }

    fn add_request(&mut self, request: ApprovalRequest) {
        self.digest_changed = true;
        let id = request.call.clone();
        if request.command.is_some() {
            self.command.take_if(|earlier| earlier.call.id != id);
            let mut call = Call::new(&request.name, Value::Null);
            call.id = id;
            let open = self.command.get_or_insert_with(|| OpenCall::new(call));
            open.questions.push(request);
        } else if request.question.is_some() {
            self.change(&id, |open| open.questions.push(request));
        } else {
            self.change(&id, |open| open.asked = Some(request));
        }
    }

    fn add_usage(&mut self, usage: Usage) {
        self.run.usage = Some(self.run.usage.map_or(usage, |sum| sum.plus(usage)));
    }

    fn add_message(&mut self, message: &Message) {
        if message.extension().is_none() && message.role() == Role::User {
            self.run.input = message.text().into_owned();
            if self.title.is_empty() {
                self.title = tenon_text::one_line(&self.run.input, 80);
                self.digest_changed = true;
            }
        }
        self.run.finished = false;
        self.history.push(message.clone());
    }

    fn add_result(&mut self, result: &ToolResult) {
        self.nested.retain(|open| open.call.id != result.id);
        let Some(open) = self.calls.iter_mut().find(|c| c.call.id == result.id) else {
            return;
        };
        self.digest_changed |= open.undecided().next().is_some();
        let is_denial =
            |r: &ToolResult| matches!(r.status, CallStatus::Denied | CallStatus::HookFailed);
        if is_denial(result) {
            let fingerprint = fingerprint(&(&open.call.name, &open.call.args));
            *self.run.denials.entry(fingerprint).or_default() += 1;
        }
        open.result = Some(result.clone());
        if self.calls.iter().all(|open| open.result.is_some()) {
            let all_denied = self
                .calls
                .iter()
                .flat_map(|open| &open.result)
                .all(is_denial);
            self.run.denied_steps = if all_denied {
                self.run.denied_steps + 1
            } else {
                0
            };
            for result in self.calls.drain(..).filter_map(|open| open.result) {
                self.history.push(Message::tool(result));
            }
        }
    }

    fn change(&mut self, id: &str, change: impl FnOnce(&mut OpenCall)) {
        let mut calls = self.calls.iter_mut().chain(&mut self.nested);
        if let Some(open) = calls.find(|open| open.call.id == id) {
            change(open);
        }
    }

    /// Whether every call has its result.
    pub fn is_at_rest(&self) -> bool {
        self.calls.is_empty() && self.nested.is_empty()
    }

    /// How often this run has denied the model the same call.
    pub fn denials(&self, name: &str, args: &Value) -> u32 {
        let fingerprint = fingerprint(&(name, args));
        self.run.denials.get(&fingerprint).copied().unwrap_or(0)
    }

    /// The call, if it has no result yet.
    pub fn open_call(&self, id: &str) -> Option<&OpenCall> {
        self.open_calls().find(|open| open.call.id == id)
    }

    /// The open call, or the use of a command, that has this id.
    pub fn asker(&self, id: &str) -> Option<&OpenCall> {
        let mut all = self.open_calls().chain(&self.command);
        all.find(|open| open.call.id == id)
    }

    /// The question that a command waits on. It holds up no run.
    pub fn command_question(&self) -> Option<&ApprovalRequest> {
        self.command.as_ref()?.undecided().next()
    }

    pub fn open_calls(&self) -> impl Iterator<Item = &OpenCall> {
        let all = self.nested.iter().rev().chain(&self.calls);
        all.filter(|open| open.result.is_none())
    }

    pub fn approvals(&self) -> Vec<ApprovalRequest> {
        let undecided = self.calls.iter().flat_map(OpenCall::undecided);
        undecided.cloned().collect()
    }

    /// Whether a person has answered all that the open calls asked, and they have yet to run.
    pub fn is_just_decided(&self) -> bool {
        let is_decided = |open: &OpenCall| !open.started && !open.decisions.is_empty();
        self.open_calls().any(is_decided) && self.approvals().is_empty()
    }

    /// The part of it that work outside the session's runs may see.
    pub fn outside_view(&self) -> Self {
        Self {
            history: if self.calls.is_empty() {
                self.history.clone()
            } else {
                self.whole_steps().to_vec().into()
            },
            transcript: self.transcript.copy(),
            custom: self.custom.clone(),
            counted: self.counted.clone(),
            given_model: self.given_model.clone(),
            ..Self::default()
        }
    }

    /// The history without a last message whose calls are still open.
    pub fn whole_steps(&self) -> &[Message] {
        let open = usize::from(!self.calls.is_empty());
        &self.history[..self.history.len().saturating_sub(open)]
    }

    /// The first entry of a fork of this session, whose id is `from`. `model` replaces its preset.
    pub fn fork(&self, from: &str, model: Option<String>) -> Record {
        Record::Fork {
            from: from.to_owned(),
            messages: self.whole_steps().to_vec(),
            folder: self.folder.clone(),
            model: model.or_else(|| self.given_model.clone()),
        }
    }

    /// The latest run, if it is going, waits, or its process died.
    pub fn open_run(&self) -> Option<&Arc<RunStart>> {
        let is_open = self
            .run
            .end
            .as_ref()
            .is_none_or(|end| end.outcome == Outcome::Waiting);
        self.run.start.as_ref().filter(|_| is_open)
    }

    pub fn digest(&self) -> Digest {
        let start = self.run.start.as_deref();
        let parent = start.and_then(|start| start.parent.as_ref());
        let question = self.command_question();
        let command = question.and_then(|request| request.command.as_deref());
        let options = start.map(|start| &start.options);
        let options = options.or(command.map(|command| &command.options));
        let mut approvals = parent.map_or_else(|| self.approvals(), |_| Vec::new());
        approvals.extend(question.cloned());
        Digest {
            title: self.title.clone(),
            run: start.map(|start| start.id.clone()),
            agent: start.map(|start| start.agent.clone()),
            user: options.map(|options| options.user.id.clone()),
            model: start.map_or_else(
                || self.given_model.clone(),
                |start| Some(start.model.clone()),
            ),
            folder: self
                .folder
                .clone()
                .or_else(|| command?.options.folder.clone()),
            parent: parent.map(|parent| parent.session.clone()),
            outcome: self.run.end.as_ref().map(|end| end.outcome),
            approvals,
        }
    }
}
