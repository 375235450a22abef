//! Makes one stream of a session's journal and its live events.
//!
//! The journal decides what is sent and in which order, so the stream is whole wherever the run is.
//! Live events only give sooner, and in smaller pieces, what a later entry would.

use std::{
    collections::{HashSet, VecDeque},
    mem::{replace, take},
    sync::Arc,
};

use tenon_core::{
    Call, Message, Notice, Outcome, Part, RunEnd,
    journal::{Entry, Record},
};

use super::{StepText, Update, feed::LiveEvent};
use crate::{Decided, Event};

/// What the merger puts out.
pub(super) enum Merged {
    Update(Update),
    /// The end of a message that an `input` hook turned away. It ends no run.
    TurnedAway(Update),
    /// The message with `key` joins the run. Its sender, whose stream begins here, is caught up
    /// with the run's start and the step so far: the entry may be stored only with that step.
    Joined {
        key: String,
        catch_up: Vec<Update>,
    },
}

/// What the client has of the step under way.
#[derive(Default)]
struct Step {
    has_started: bool,
    /// No live piece of it has been missed.
    is_unbroken: bool,
    /// An earlier connection may have sent some of it.
    may_be_stale: bool,
    sent: StepText,
}

struct OpenCall {
    call: Call,
    /// The extension that made it, if the model did not.
    caller: Option<String>,
}

#[derive(Default)]
pub(super) struct Merger {
    pub output: VecDeque<Merged>,
    session: String,
    /// A `deliver` hook has the last word on the answer, so steps' text is not sent.
    withholds_text: bool,
    /// The same for this run alone, whose answer is checked against a schema.
    has_output_schema: bool,
    run: String,
    is_running: bool,
    /// The latest run waits for a person.
    pub is_waiting: bool,
    finished_steps: u32,
    step: Step,
    open_calls: Vec<OpenCall>,
    /// The calls whose `tool_call` has been sent.
    announced: HashSet<String>,
    /// The ids of runs and calls that are over, whose late live events are dropped.
    finished: HashSet<String>,
}

impl Merger {
    pub fn new(session: &str, withholds_text: bool) -> Self {
        Self {
            session: session.to_owned(),
            withholds_text,
            ..Self::default()
        }
    }

    /// The client has come back, and has had the entries so far.
    pub fn note_reconnection(&mut self) {
        self.step.may_be_stale = self.is_running;
    }

    pub fn note_gap(&mut self) {
        self.step.is_unbroken = false;
    }

    pub fn send(&mut self, event: Event) {
        self.output.push_back(Merged::Update(event.into()));
    }

    /// Sends `live`, or drops it if the client has no use for it. False if it is ahead of the
    /// journal, and must be offered again after the next entries.
    pub fn offer_live(&mut self, live: &LiveEvent) -> bool {
        if let Event::UserNotice(_) | Event::StatusLine(_) = &*live.event {
            self.send(Event::clone(&live.event));
            return true;
        }
        if self.finished.contains(&*live.run) {
            return true;
        }
        if *live.run != self.run || !self.is_running {
            return false;
        }
        let is_needed = match &*live.event {
            Event::StepStart { .. }
            | Event::Text { .. }
            | Event::Thinking { .. }
            | Event::Discard { .. } => {
                if live.step <= self.finished_steps {
                    return true;
                }
                let awaits_results = self.open_calls.iter().any(|open| open.caller.is_none());
                if live.step > self.finished_steps + 1 || awaits_results {
                    return false;
                }
                self.add_to_step(&live.event)
            }
            Event::ToolCall { id, .. } | Event::ToolProgress { id, .. }
                if self.finished.contains(id) =>
            {
                false
            }
            Event::ToolCall { id, caller, .. } => {
                if caller.is_none() && self.open_call(id).is_none() {
                    return false;
                }
                self.announced.insert(id.clone())
            }
            _ => true,
        };
        if is_needed {
            self.output.push_back(Merged::Update(Update {
                position: None,
                event: live.event.clone(),
            }));
        }
        true
    }

    /// Says whether `event` itself is to be sent.
    fn add_to_step(&mut self, event: &Event) -> bool {
        let step = &mut self.step;
        match event {
            Event::StepStart { .. } => {
                step.is_unbroken |= step.sent.is_empty();
                self.start_step();
                return false;
            }
            _ if !step.is_unbroken => return false,
            Event::Text { text } => step.sent.text.push_str(text),
            Event::Thinking { text } => step.sent.thinking.push_str(text),
            _ => step.sent = StepText::default(),
        }
        true
    }

    pub fn add_entry(&mut self, entry: Entry) {
        let stored = |event| Update {
            position: Some(entry.position),
            event: Arc::new(event),
        };
        let event = match entry.record {
            Record::RunStart(start) => {
                self.has_output_schema = start.options.output_schema.is_some();
                self.run = start.id;
                self.finished_steps = 0;
                self.open_calls.clear();
                self.start_run();
                self.run_start(false)
            }
            Record::RunResume => {
                self.discard("the run was cut off");
                self.start_run();
                self.run_start(true)
            }
            Record::MessageKey { key, .. } => {
                let mut catch_up = vec![stored(self.run_start(false))];
                let step_start = self.step.has_started.then(|| self.step_start());
                let so_far = step_start.into_iter().chain(self.step.sent.events());
                catch_up.extend(so_far.map(Update::from));
                return self.output.push_back(Merged::Joined { key, catch_up });
            }
            Record::Message { message, .. } => Event::message(&message, entry.at),
            Record::Step { message, .. } => self.end_step(&message),
            Record::NestedCall { call, caller, .. } => {
                return self.open_calls.push(OpenCall {
                    call: *call,
                    caller: Some(caller),
                });
            }
            Record::CallArgs { call, args, .. } => {
                if let (Some(open), Some(args)) = (self.open_call(&call), args) {
                    open.call.args = args;
                }
                return;
            }
            Record::Asked(request) if request.command.is_some() => Event::ApprovalNeeded(request),
            Record::Asked(request) => return self.announce_call(&request.call),
            Record::CallStarted { call, preview, .. } => {
                self.announce_call(&call);
                let Some(text) = preview else { return };
                Event::ToolPreview { id: call, text }
            }
            Record::CallResult { result, .. } => {
                self.announce_call(&result.id);
                self.open_calls.retain(|open| open.call.id != result.id);
                self.finished.insert(result.id.clone());
                Event::ToolResult(result)
            }
            Record::Decided {
                approval, decision, ..
            } => Event::Decided(Decided::new(approval, decision)),
            Record::Usage(usage) => Event::Usage(usage),
            Record::HookFailed(failure) => Event::HookFailed(failure),
            Record::TurnedAway(end) => {
                let update = stored(Event::RunEnd(end));
                return self.output.push_back(Merged::TurnedAway(update));
            }
            Record::RunEnd(end) => {
                self.end_run(&end);
                Event::RunEnd(end)
            }
            other => match Notice::event_of(&other, &self.session) {
                Some(event) => event.into(),
                None => return,
            },
        };
        self.output.push_back(Merged::Update(stored(event)));
    }

    fn withholds_text(&self) -> bool {
        self.withholds_text || self.has_output_schema
    }

    fn run_start(&self, resumed: bool) -> Event {
        Event::RunStart {
            id: self.run.clone(),
            session: self.session.clone(),
            resumed,
        }
    }

    fn step_start(&self) -> Event {
        let step = self.finished_steps + 1;
        Event::StepStart { step }
    }

    fn start_run(&mut self) {
        self.is_running = true;
        self.is_waiting = false;
        self.step = Step::default();
    }

    fn end_run(&mut self, end: &RunEnd) {
        if self.withholds_text() && !end.text.is_empty() {
            self.discard("reconnected");
            let text = end.text.clone();
            self.send(Event::Text { text });
        }
        for request in &end.approvals {
            self.send(Event::ApprovalNeeded(Box::new(request.clone())));
        }
        self.is_running = false;
        self.step = Step::default();
        self.is_waiting = end.outcome == Outcome::Waiting;
        if !self.is_waiting {
            self.finished.insert(end.id.clone());
        }
    }

    /// Takes back whatever text the client may have of this step.
    fn discard(&mut self, reason: &str) {
        if self.step.may_be_stale || !self.step.sent.is_empty() {
            self.step.may_be_stale = false;
            self.step.sent = StepText::default();
            let reason = reason.to_owned();
            self.send(Event::Discard { reason });
        }
    }

    fn start_step(&mut self) {
        if !replace(&mut self.step.has_started, true) {
            self.discard("reconnected");
            self.send(self.step_start());
        }
    }

    /// Sends what the live pieces left out of `message`, and gives the step's end.
    fn end_step(&mut self, message: &Message) -> Event {
        self.start_step();
        let thoughts = message.parts().iter().filter_map(|part| match part {
            Part::Thinking { text, .. } => Some(text.as_str()),
            _ => None,
        });
        let thinking: String = thoughts.collect();
        let text = if self.withholds_text() {
            "".into()
        } else {
            message.text()
        };
        // Blank text is streamed, and may then be left out of the message.
        if !text.starts_with(self.step.sent.text.trim_end()) {
            self.discard("the attempt was replaced");
        }
        let sent = take(&mut self.step).sent;
        let rest = |whole: &str, sent: &str| whole.strip_prefix(sent).unwrap_or("").to_owned();
        let unsent = StepText {
            thinking: rest(&thinking, &sent.thinking),
            text: rest(&text, &sent.text),
        };
        unsent.events().for_each(|event| self.send(event));
        self.finished_steps += 1;
        let calls = message.calls().cloned();
        let calls = calls.map(|call| OpenCall { call, caller: None });
        self.open_calls.extend(calls);
        let step = self.finished_steps;
        Event::StepEnd { step }
    }

    fn open_call(&mut self, id: &str) -> Option<&mut OpenCall> {
        self.open_calls.iter_mut().find(|open| open.call.id == id)
    }

    /// Sends the call's `tool_call`, unless that came live.
    fn announce_call(&mut self, id: &str) {
        if let Some(open) = self.open_calls.iter().find(|open| open.call.id == id)
            && self.announced.insert(id.to_owned())
        {
            self.send(Event::ToolCall {
                id: id.to_owned(),
                name: open.call.name.clone(),
                args: open.call.args.clone(),
                caller: open.caller.clone(),
            });
        }
    }
}
