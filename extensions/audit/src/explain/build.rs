//! Puts each entry under the run, step or call that it belongs to.

use std::collections::HashMap;

use serde_json::Value;
use tenon_core::{
    ApprovalRequest, Call, Message, Outcome, Part, RunEnd,
    journal::{Entry, Record, RunStart},
    model::{Request, estimate_tokens},
};

use super::{Children, Happening, Node};
use crate::{Act, Change};

const EXCERPT: usize = 400;
const BEFORE_THE_ANSWER: [&str; 5] = ["context", "request", "chunk", "response", "model_failed"];

/// An index into [`Builder::nodes`]; `None` for the top.
type Parent = Option<usize>;

#[derive(Default)]
struct Builder {
    /// Each with its parent, which comes before it. A wait that ended is taken out.
    nodes: Vec<(Parent, Option<Node>)>,
    /// The position and the time of the entry that is being read.
    position: u64,
    time: u64,
    runs: u32,
    run: Parent,
    steps: u32,
    step: Parent,
    step_has_ended: bool,
    waiting: Parent,
    /// The questions that the last run still waits for.
    open: Vec<ApprovalRequest>,
    calls: HashMap<String, usize>,
    /// Each request's call, and when it was made.
    approvals: HashMap<String, (Parent, u64)>,
}

pub(super) fn tree(entries: &[Entry], children: &mut Children) -> Vec<Node> {
    let mut builder = Builder::default();
    for entry in entries {
        builder.position = entry.position;
        builder.time = entry.at;
        builder.add_record(&entry.record);
    }
    builder.mark_expired();
    let mut nodes = builder.nodes;
    let mut top = Vec::new();
    while let Some((parent, node)) = nodes.pop() {
        let Some(mut node) = node else { continue };
        node.children.reverse();
        if let Happening::Child { session, .. } = &node.what
            && let Some(entries) = children.remove(session)
        {
            node.children = tree(&entries, children);
        }
        match parent.and_then(|parent| nodes[parent].1.as_mut()) {
            Some(parent) => parent.children.push(node),
            None => top.push(node),
        }
    }
    top.reverse();
    top
}

impl Builder {
    fn add_record(&mut self, record: &Record) {
        if let Some(act) = Act::of(record) {
            let parent = self.parent_for(&act.point, act.call.as_deref());
            self.add(parent, Happening::Hook(Box::new(act)));
        }
        match record {
            Record::RunStart(start) => self.start_run(start),
            Record::RunResume => self.resume_run(),
            Record::RunEnd(end) => self.end_run(end),
            Record::TurnedAway(end) => _ = self.add(self.run, end_node(end, None)),
            Record::Message { message, .. } => self.add_message(message),
            Record::Step { message, cut, .. } => {
                let step = self.open_step();
                let text = message.text().into_owned();
                if !text.trim().is_empty() || cut.is_some() {
                    self.add(step, Happening::Reply { text, cut: *cut });
                }
                message
                    .calls()
                    .for_each(|call| self.add_call(step, call, None));
            }
            Record::StepEnd { .. } => self.step_has_ended = true,
            Record::Usage(usage) => {
                let is_step = usage.purpose == Request::STEP;
                let parent = if is_step {
                    self.open_step()
                } else {
                    self.current()
                };
                self.add(parent, Happening::Usage(usage.clone()));
            }
            Record::FinalValue {
                point, call, value, ..
            } => {
                let parent = self.parent_for(point, call.as_deref());
                let point = point.clone();
                let value = value.clone();
                self.add(parent, Happening::Value { point, value });
            }
            Record::Recovered { error, .. } => {
                let error = Some(error.clone());
                self.add(self.current(), Happening::Resumed { error });
            }
            Record::Rebase {
                extension,
                replaced,
                messages,
                ..
            } => {
                let rebase = Happening::Rebase {
                    extension: extension.clone(),
                    replaced: *replaced,
                    messages: messages.len(),
                    tokens: messages.iter().map(|m| estimate_tokens(&m.text())).sum(),
                };
                self.add(self.current(), rebase);
            }
            Record::Fork { from, messages, .. } => {
                let from = from.clone();
                let messages = messages.len();
                self.add(None, Happening::Fork { from, messages });
            }
            // A context provider keeps its result for a resume. What it added shows as its replies.
            Record::Custom { kind, data, .. }
                if kind == "context" && data.get("had_tools").is_some() => {}
            // Bookkeeping, which says so.
            Record::Custom { data, .. } if data["summary"] == "" => {}
            Record::Custom {
                extension,
                kind,
                data,
                ..
            } => {
                let entry = Happening::Entry {
                    extension: extension.clone(),
                    kind: kind.clone(),
                    data: data.clone(),
                };
                self.add(self.call_or_current(data["call"].as_str()), entry);
            }
            _ => self.add_call_record(record),
        }
    }

    fn add_call_record(&mut self, record: &Record) {
        match record {
            Record::NestedCall {
                call,
                caller,
                parent,
                ..
            } => self.add_call(
                self.call_or_current(parent.as_deref()),
                call,
                Some(caller.clone()),
            ),
            Record::CallArgs {
                call,
                args: Some(after),
                ..
            } => {
                let parent = self.call_or_current(Some(call));
                let before = match self.node(parent).map(|node| &node.what) {
                    Some(Happening::Call { args, .. }) => args,
                    _ => &Value::Null,
                };
                let changes = Change::between(before, after);
                self.add(parent, Happening::Arguments { changes });
            }
            Record::Recheck { call, .. } => {
                _ = self.add(self.call_or_current(Some(call)), Happening::Recheck)
            }
            Record::Child {
                call,
                session,
                agent,
                ..
            } => {
                let agent = agent.clone();
                let session = session.clone();
                self.add(
                    self.call_or_current(Some(call)),
                    Happening::Child { agent, session },
                );
            }
            Record::Asked(request) => self.add_request(&request.call, request),
            Record::CallSuspended {
                call, approvals, ..
            } => approvals
                .iter()
                .for_each(|request| self.add_request(call, request)),
            Record::Decided {
                approval, decision, ..
            } => {
                let asked = self.approvals.get(approval).copied();
                let (parent, since) = asked.unwrap_or((self.current(), decision.time));
                let decision = Happening::Decision {
                    approval: approval.clone(),
                    decision: decision.clone(),
                    waited_millis: decision.time.saturating_sub(since),
                };
                self.add(parent, decision);
            }
            Record::CallResult {
                result, by, micros, ..
            } => {
                let text = result.content.text();
                let what = Happening::Result {
                    status: result.status,
                    is_error: result.is_error,
                    by: by.clone(),
                    source: result.source,
                    excerpt: text.chars().take(EXCERPT).collect(),
                    tokens: estimate_tokens(&text),
                    micros: *micros,
                };
                self.add(self.call_or_current(Some(&result.id)), what);
            }
            _ => {}
        }
    }

    fn start_run(&mut self, start: &RunStart) {
        self.runs += 1;
        let run = Happening::Run {
            number: self.runs,
            id: start.id.clone(),
            agent: start.agent.clone(),
            user: start.options.user.id.clone(),
            model: start.model.clone(),
            outcome: None,
        };
        self.run = self.add(None, run);
        self.steps = 0;
        self.step = None;
        self.waiting = None;
    }

    /// The call shows how long it waited, and for whom.
    fn resume_run(&mut self) {
        self.set_outcome(None);
        self.open.clear();
        match self.waiting.take() {
            Some(waiting) => self.nodes[waiting].1 = None,
            // It had not begun: it was only opened, to take up a run that failed.
            None if self.run.is_some_and(|run| run + 1 == self.nodes.len()) => {}
            None => _ = self.add(self.current(), Happening::Resumed { error: None }),
        }
    }

    fn end_run(&mut self, end: &RunEnd) {
        let started = self.node(self.run).map(|run| run.at);
        let millis = started.map(|started| self.time.saturating_sub(started));
        let node = self.add(self.run, end_node(end, millis));
        self.set_outcome(Some(end.outcome));
        self.open.clone_from(&end.approvals);
        match end.outcome {
            Outcome::Waiting => self.waiting = node,
            _ => {
                self.run = None;
                self.step = None;
            }
        }
    }

    /// The journal says that a question has expired only once its run goes on.
    fn mark_expired(&mut self) {
        for (_, node) in &mut self.nodes {
            let what = node.as_mut().map(|node| &mut node.what);
            if let Some(Happening::Approval { id, expired, .. }) = what {
                *expired = self.open.iter().any(|it| it.id == *id && it.is_expired());
            }
        }
    }

    fn set_outcome(&mut self, new: Option<Outcome>) {
        let run = self.run.and_then(|run| self.nodes[run].1.as_mut());
        if let Some(Happening::Run { outcome, .. }) = run.map(|run| &mut run.what) {
            *outcome = new;
        }
    }

    fn add_message(&mut self, message: &Message) {
        let is_image = |part: &&Part| matches!(part, Part::Image(_));
        let from = message.extension().or(message.author()).unwrap_or("user");
        let what = Happening::Message {
            from: from.to_owned(),
            is_extension: message.extension().is_some(),
            text: message.text().into_owned(),
            images: message.parts().iter().filter(is_image).count(),
        };
        let step = self.step.filter(|_| message.extension().is_some());
        self.add(step.or(self.run), what);
    }

    fn add_call(&mut self, parent: Parent, call: &Call, caller: Option<String>) {
        let what = Happening::Call {
            id: call.id.clone(),
            name: call.name.clone(),
            args: call.args.clone(),
            caller,
        };
        let index = self.add(parent, what);
        self.calls.extend(index.map(|at| (call.id.clone(), at)));
    }

    fn add_request(&mut self, call: &str, request: &ApprovalRequest) {
        let parent = self.call_or_current(Some(call));
        let id = request.id.clone();
        if self
            .approvals
            .insert(id.clone(), (parent, request.time))
            .is_none()
        {
            let asks = request.asks.clone();
            let expired = false;
            let question = request.question.is_some();
            self.add(
                parent,
                Happening::Approval {
                    id,
                    asks,
                    question,
                    expired,
                },
            );
        }
    }

    fn parent_for(&mut self, point: &str, call: Option<&str>) -> Parent {
        match point {
            _ if call.is_some() => self.call_or_current(call),
            "input" | "deliver" => self.run,
            _ if BEFORE_THE_ANSWER.contains(&point) && self.run.is_some() => self.open_step(),
            _ => self.current(),
        }
    }

    fn open_step(&mut self) -> Parent {
        if self.step.is_none() || self.step_has_ended {
            self.steps += 1;
            let number = self.steps;
            self.step = self.add(self.run, Happening::Step { number });
            self.step_has_ended = false;
        }
        self.step
    }

    fn current(&self) -> Parent {
        self.step.filter(|_| !self.step_has_ended).or(self.run)
    }

    fn call_or_current(&self, call: Option<&str>) -> Parent {
        let known = call.and_then(|call| self.calls.get(call).copied());
        known.or(self.current())
    }

    fn node(&self, index: Parent) -> Option<&Node> {
        self.nodes[index?].1.as_ref()
    }

    fn add(&mut self, parent: Parent, what: Happening) -> Parent {
        let node = Node {
            position: self.position,
            at: self.time,
            what,
            children: Vec::new(),
        };
        self.nodes.push((parent, Some(node)));
        Some(self.nodes.len() - 1)
    }
}

fn end_node(end: &RunEnd, millis: Option<u64>) -> Happening {
    Happening::End {
        outcome: end.outcome,
        reason: end.reason.clone(),
        text: end.text.clone(),
        approvals: end.approvals.iter().map(|a| a.id.clone()).collect(),
        millis,
    }
}
