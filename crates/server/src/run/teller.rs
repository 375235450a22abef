//! Makes one stream of a session's journal and its live events.
//!
//! The journal decides what is told and in which order, so the stream is whole wherever the run is.
//! Live events only tell sooner, and in smaller pieces, what a later entry would.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use serde_json::{Value, json};
use tenon_agent::{
    Call, Event, Message, Outcome, Part, RunEnd,
    journal::{Entry, Record},
};

use super::{
    feed::Live,
    frame::{Frame, Mark},
};

/// What has been told of the step under way.
#[derive(Default)]
struct Draft {
    is_begun: bool,
    /// No live piece of it has been missed.
    is_unbroken: bool,
    /// An earlier connection may have told some of it.
    is_unsure: bool,
    thinking: String,
    text: String,
}

#[derive(Default)]
pub(super) struct Teller {
    pub out: VecDeque<Frame>,
    session: String,
    /// A `deliver` hook has the last word on the answer, so steps' text is not shown.
    withholds_text: bool,
    run: String,
    is_going: bool,
    pub is_waiting: bool,
    steps: u32,
    draft: Draft,
    /// Those that have no result yet, each with its caller unless that is the model.
    calls: Vec<(Call, Option<String>)>,
    told_calls: HashSet<String>,
    /// Runs and calls.
    finished: HashSet<String>,
}

impl Teller {
    pub fn new(session: &str, withholds_text: bool) -> Self {
        Self {
            session: session.to_owned(),
            withholds_text,
            ..Self::default()
        }
    }

    /// The client comes back, and has had the entries so far.
    pub fn note_reconnection(&mut self) {
        self.draft.is_unsure = self.is_going;
    }

    pub fn note_gap(&mut self) {
        self.draft.is_unbroken = false;
    }

    /// Tells or drops `live`. False if it is ahead of the journal.
    pub fn take_live(&mut self, live: &Live) -> bool {
        let field = |name: &str| live.data[name].as_str().unwrap_or_default();
        if self.finished.contains(&*live.run) {
            return true;
        }
        if *live.run != self.run || !self.is_going {
            return false;
        }
        let is_told = match field("type") {
            kind @ ("step_start" | "text" | "thinking" | "discard") => {
                if live.step <= self.steps {
                    return true;
                }
                if live.step > self.steps + 1 || self.calls.iter().any(|(_, by)| by.is_none()) {
                    return false;
                }
                self.take_piece(kind, field("text"))
            }
            "tool_call" | "tool_preview" | "tool_progress"
                if self.finished.contains(field("id")) =>
            {
                false
            }
            "tool_call" => {
                let is_known = self.calls.iter().any(|(call, _)| call.id == field("id"));
                if !is_known && field("caller").is_empty() {
                    return false;
                }
                self.told_calls.insert(field("id").to_owned())
            }
            _ => true,
        };
        self.out.extend(is_told.then(|| Frame {
            position: None,
            data: live.data.clone(),
            mark: Mark::None,
        }));
        true
    }

    fn take_piece(&mut self, kind: &str, piece: &str) -> bool {
        let draft = &mut self.draft;
        match kind {
            "step_start" => {
                draft.is_unbroken |= draft.text.is_empty() && draft.thinking.is_empty();
                self.begin_step();
                return false;
            }
            _ if !draft.is_unbroken => return false,
            "text" => draft.text.push_str(piece),
            "thinking" => draft.thinking.push_str(piece),
            _ => (draft.text, draft.thinking) = Default::default(),
        }
        true
    }

    pub fn take_entry(&mut self, entry: Entry) {
        let mut mark = Mark::None;
        let data = match entry.record {
            Record::RunStart(start) => {
                self.run = start.id;
                self.steps = 0;
                self.calls.clear();
                mark = self.begin_run();
                self.run_start(false)
            }
            Record::RunResume => {
                self.discard("the run was cut off");
                mark = self.begin_run();
                self.run_start(true)
            }
            Record::MessageKey { key, .. } => {
                mark = Mark::Key(key, self.step_so_far());
                self.run_start(false)
            }
            Record::Message { message, .. } => {
                let images = message
                    .parts()
                    .iter()
                    .filter(|part| matches!(part, Part::Image(_)));
                json!({
                    "type": "message", "author": message.author(), "extension": message.extension(),
                    "text": message.text(), "images": images.count(), "at": entry.at,
                })
            }
            Record::Step { message, .. } => self.end_step(&message),
            Record::NestedCall { call, caller, .. } => {
                return self.calls.push((*call, Some(caller)));
            }
            Record::CallArgs {
                call,
                args: Some(args),
                ..
            } => {
                let open = self.calls.iter_mut().find(|(open, _)| open.id == call);
                return open.map_or((), |(open, _)| open.args = args);
            }
            Record::Asked(request) => return self.tell_call(&request.call),
            Record::CallStarted { call, .. } => return self.tell_call(&call),
            Record::CallResult { result, .. } => {
                self.tell_call(&result.id);
                self.calls.retain(|(call, _)| call.id != result.id);
                self.finished.insert(result.id.clone());
                json!(Event::ToolResult(result))
            }
            Record::Decided {
                approval, decision, ..
            } => {
                let mut data = json!(decision);
                data["type"] = "decided".into();
                data["approval"] = approval.into();
                data
            }
            Record::Usage(usage) => json!(Event::Usage(usage)),
            Record::HookFailed(failure) => json!(Event::HookFailed(failure)),
            Record::TurnedAway(end) => json!(Event::RunEnd(end)),
            Record::RunEnd(end) => {
                self.end_run(&end);
                mark = Mark::End(end.clone());
                json!(Event::RunEnd(end))
            }
            _ => return,
        };
        self.out.push_back(Frame {
            position: Some(entry.position),
            data: Arc::new(data),
            mark,
        });
    }

    fn tell(&mut self, data: Value) {
        self.out.push_back(Frame::new(data));
    }

    fn run_start(&self, resumed: bool) -> Value {
        json!({ "type": "run_start", "id": self.run, "session": self.session, "resumed": resumed })
    }

    fn step_so_far(&self) -> Vec<Value> {
        let draft = &self.draft;
        let start = draft
            .is_begun
            .then(|| json!({ "type": "step_start", "step": self.steps + 1 }));
        let texts = [("thinking", &draft.thinking), ("text", &draft.text)].into_iter();
        let texts = texts.filter(|(_, text)| !text.is_empty());
        let texts = texts.map(|(kind, text)| json!({ "type": kind, "text": text }));
        start.into_iter().chain(texts).collect()
    }

    fn begin_run(&mut self) -> Mark {
        self.is_going = true;
        self.is_waiting = false;
        self.draft = Draft::default();
        Mark::Start(self.run.clone())
    }

    fn end_run(&mut self, end: &RunEnd) {
        if self.withholds_text && !end.text.is_empty() {
            self.discard("reconnected");
            self.tell(json!({ "type": "text", "text": end.text }));
        }
        for request in &end.approvals {
            self.tell(json!(Event::ApprovalNeeded(Box::new(request.clone()))));
        }
        self.is_going = false;
        self.draft = Draft::default();
        self.is_waiting = end.outcome == Outcome::Waiting;
        if !self.is_waiting {
            self.finished.insert(end.id.clone());
        }
    }

    fn discard(&mut self, reason: &str) {
        let draft = &mut self.draft;
        if draft.is_unsure || !draft.text.is_empty() || !draft.thinking.is_empty() {
            (draft.is_unsure, draft.text, draft.thinking) = Default::default();
            self.tell(json!({ "type": "discard", "reason": reason }));
        }
    }

    fn begin_step(&mut self) {
        if !std::mem::replace(&mut self.draft.is_begun, true) {
            self.discard("reconnected");
            self.tell(json!({ "type": "step_start", "step": self.steps + 1 }));
        }
    }

    /// Tells what the live pieces left out.
    fn end_step(&mut self, message: &Message) -> Value {
        self.begin_step();
        let thoughts = message.parts().iter().filter_map(|part| match part {
            Part::Thinking { text, .. } => Some(text.as_str()),
            _ => None,
        });
        let thinking: String = thoughts.collect();
        let text = if self.withholds_text {
            "".into()
        } else {
            message.text()
        };
        // Blank text is streamed, and may then be left out of the message.
        if !text.starts_with(self.draft.text.trim_end()) {
            self.discard("the attempt was replaced");
        }
        let draft = std::mem::take(&mut self.draft);
        for (kind, whole, told) in [
            ("thinking", &*thinking, draft.thinking),
            ("text", &text, draft.text),
        ] {
            if let Some(rest) = whole.strip_prefix(&told).filter(|rest| !rest.is_empty()) {
                self.tell(json!({ "type": kind, "text": rest }));
            }
        }
        self.steps += 1;
        self.calls
            .extend(message.calls().map(|call| (call.clone(), None)));
        json!({ "type": "step_end", "step": self.steps })
    }

    fn tell_call(&mut self, id: &str) {
        let open = self.calls.iter().find(|(call, _)| call.id == id);
        if let Some((call, caller)) = open.filter(|_| self.told_calls.insert(id.to_owned())) {
            let mut data =
                json!({ "type": "tool_call", "id": id, "name": call.name, "args": call.args });
            if let Some(caller) = caller {
                data["caller"] = caller.as_str().into();
            }
            self.tell(data);
        }
    }
}
