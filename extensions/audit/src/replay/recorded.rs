//! What the hooks did with each call, gathered from the entries that it is spread over.

use std::collections::HashMap;

use serde_json::{Value, json};
use tenon_core::{
    ApprovalRequest, Ask, Call, CallStatus, Outcome, ToolResult,
    journal::{Entry, Record},
};

use crate::{Act, Verdict};

/// Who asks when the tool itself does.
pub(super) const TOOL: &str = "tool";

pub(super) struct RecordedCall {
    pub call: Call,
    pub caller: Option<String>,
    pub depth: u32,
    /// The ids of its message's calls.
    pub siblings: Vec<String>,
    /// The hooks saw it: the run did not end first.
    pub reached: bool,
    pub rewrites: Vec<Act>,
    /// The final arguments.
    pub args: Value,
    pub checks: Vec<Check>,
    pub request: Option<ApprovalRequest>,
    is_answered: bool,
    pub started: bool,
    /// Another call was made from within it before it had started: perhaps in the middle of a chain.
    pub interleaved: bool,
    pub stand_ins: Vec<Act>,
    pub output_replies: Vec<Act>,
    pub status: Option<CallStatus>,
}

/// One time that the gates saw a call.
#[derive(Default)]
pub(super) struct Check {
    pub gates: Vec<Act>,
    /// The asks that were still to be answered after the gates.
    pub question: Option<Vec<Ask>>,
    pub answers: Vec<Act>,
    /// It was not cut off by a cancel or a crash.
    pub finished: bool,
    /// The tool could not tell what the call would touch, so no gate was asked.
    pub undescribed: bool,
}

pub(super) fn calls(entries: &[Entry]) -> HashMap<String, RecordedCall> {
    let mut all = Calls::default();
    for entry in entries {
        all.add_record(&entry.record);
    }
    all.by_id
}

#[derive(Default)]
struct Calls {
    by_id: HashMap<String, RecordedCall>,
    /// The last message's calls.
    batch: Vec<String>,
}

impl Calls {
    fn add_record(&mut self, record: &Record) {
        match record {
            Record::Step { message, .. } => {
                self.batch = message.calls().map(|call| call.id.clone()).collect();
                for call in message.calls() {
                    let recorded = RecordedCall::new(call, self.batch.clone());
                    self.by_id.insert(call.id.clone(), recorded);
                }
            }
            Record::NestedCall {
                call,
                caller,
                parent,
                depth,
                ..
            } => {
                if let Some(outer) = parent.as_ref().and_then(|id| self.mark_reached(id)) {
                    outer.interleaved |= !outer.started;
                }
                let mut recorded = RecordedCall::new(call, vec![call.id.clone()]);
                recorded.caller = Some(caller.clone());
                recorded.depth = *depth;
                recorded.reached = true;
                self.by_id.insert(call.id.clone(), recorded);
            }
            Record::CallArgs { call, args, .. } => {
                if let Some((recorded, args)) = self.mark_reached(call).zip(args.as_ref()) {
                    recorded.args = args.clone();
                }
            }
            Record::Recheck { call, .. } => self.change(call, |recorded| {
                let open = recorded.request.as_ref().filter(|_| !recorded.is_answered);
                let question = open.map(|request| request.asks.clone());
                recorded.checks.push(Check {
                    question,
                    ..Check::default()
                });
            }),
            // No `approval` hook hears of a question for the user.
            Record::Asked(request) if request.question.is_some() => {
                self.change(&request.call, |recorded| {
                    recorded.change_check(|check| check.finished = true);
                });
            }
            Record::Asked(request) => self.change(&request.call, |recorded| {
                recorded.request = Some((**request).clone());
                recorded.is_answered = false;
                recorded.change_check(|check| {
                    check.question = Some(request.asks.clone());
                    check.finished = true;
                });
            }),
            Record::Decided {
                approval, decision, ..
            } => {
                for id in &self.batch {
                    let is_it = |r: &&mut RecordedCall| r.request.iter().any(|r| r.id == *approval);
                    if let Some(recorded) = self.by_id.get_mut(id).filter(is_it) {
                        recorded.is_answered = true;
                        // The core's own answer, to a request that expired, comes before any hook's.
                        if decision.by == "tenon" {
                            recorded.change_check(|check| check.question = None);
                        }
                    }
                }
            }
            Record::CallStarted { call, .. } => {
                self.change(call, |recorded| recorded.started = true);
                self.finish_checks(call);
            }
            Record::CallResult { result, .. } => self.add_result(result),
            Record::RunEnd(end) if end.outcome == Outcome::Waiting => {
                if let Some(id) = self.batch.first().cloned() {
                    self.finish_checks(&id);
                }
            }
            _ => Act::of(record).into_iter().for_each(|a| self.add_act(a)),
        }
    }

    fn add_act(&mut self, act: Act) {
        let Some(recorded) = act.call.as_ref().and_then(|id| self.mark_reached(id)) else {
            return;
        };
        match act.point.as_str() {
            "tool_args" => recorded.rewrites.push(act),
            "effects" => recorded.change_check(|check| check.undescribed = true),
            "tool_gate" => recorded.change_check(|check| check.gates.push(act)),
            "approval" => recorded.change_check(|check| check.answers.push(act)),
            "tool_run" => recorded.stand_ins.push(act),
            "tool_output" => recorded.output_replies.push(act),
            _ => {}
        }
    }

    fn add_result(&mut self, result: &ToolResult) {
        use CallStatus::*;
        match result.status {
            Ran | Withheld | Superseded => self.finish_checks(&result.id),
            Cancelled | Aborted | UnknownTool | UnknownOutcome => {}
            _ => _ = self.mark_reached(&result.id),
        }
        let Some(recorded) = self.by_id.get_mut(&result.id) else {
            return;
        };
        recorded.status = Some(result.status);
        if result.status == Invalid {
            let text = result.content.text();
            recorded.change_check(|check| match text.strip_prefix("Invalid call: ") {
                Some(why) => check.gates.push(invalid(why)),
                None => check.undescribed = true,
            });
        }
        // A `chunk` hook that fails on a preview ends the check before its question is journaled.
        let gates = recorded.checks.iter().flat_map(|check| &check.gates);
        let mut acts = gates.chain(&recorded.rewrites).chain(&recorded.stand_ins);
        let failed_elsewhere = result.status == HookFailed && !acts.any(|it| it.failure.is_some());
        if result.status != Cancelled && !failed_elsewhere {
            recorded.change_check(|check| check.finished = true);
        }
    }

    /// A message's calls are checked in order, so those before this one were reached too.
    fn mark_reached(&mut self, id: &str) -> Option<&mut RecordedCall> {
        let call = self.by_id.get(id)?;
        if !call.reached {
            let earlier = call.siblings.iter().take_while(|other| *other != id);
            for other in earlier.cloned().chain([id.to_owned()]).collect::<Vec<_>>() {
                self.by_id.entry(other).and_modify(|it| it.reached = true);
            }
        }
        self.by_id.get_mut(id)
    }

    /// No call runs or waits before all those of its message have been checked.
    fn finish_checks(&mut self, id: &str) {
        let siblings = self.by_id.get(id).map(|call| call.siblings.clone());
        for id in siblings.unwrap_or_default() {
            self.change(&id, |it| it.change_check(|check| check.finished = true));
        }
    }

    fn change(&mut self, id: &str, change: impl FnOnce(&mut RecordedCall)) {
        self.mark_reached(id).map(change);
    }
}

/// The schema's refusal, which stands where a gate's would.
pub(super) fn invalid(why: &str) -> Act {
    let mut act = Act::new("the schema", "tool_gate", Verdict::Invalid);
    act.reason = Some(why.to_owned());
    act
}

impl RecordedCall {
    fn new(call: &Call, siblings: Vec<String>) -> Self {
        Self {
            args: call.args.clone(),
            call: call.clone(),
            caller: None,
            depth: 0,
            siblings,
            reached: false,
            rewrites: Vec::new(),
            checks: vec![Check::default()],
            request: None,
            is_answered: false,
            started: false,
            interleaved: false,
            stand_ins: Vec::new(),
            output_replies: Vec::new(),
            status: None,
        }
    }

    fn change_check(&mut self, change: impl FnOnce(&mut Check)) {
        self.checks.last_mut().map(change);
    }

    /// Whether any hook was asked about it.
    pub fn reached_hooks(&self) -> bool {
        let is_unknown = self.status == Some(CallStatus::UnknownTool) && self.checks.len() == 1;
        self.reached && self.call.malformed.is_none() && !(is_unknown && self.request.is_none())
    }

    /// Whether it may have been running beside its neighbours.
    pub fn may_have_overlapped(&self) -> bool {
        use CallStatus::*;
        let may_have_run = matches!(
            self.status,
            None | Some(Ran | Withheld | Cancelled | Aborted)
        );
        self.reached && !self.started && (may_have_run || !self.stand_ins.is_empty())
    }

    pub fn in_batch(&self) -> Value {
        json!({ "id": self.call.id, "name": self.call.name, "args": self.call.args })
    }
}
