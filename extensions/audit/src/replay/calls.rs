//! A recorded call's way through today's hooks.

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_core::{
    Ask, CallStatus, ToolResult,
    journal::Record,
    rehearsal::{Described, RehearsedCall},
};

use super::{
    judge::{Case, Found, Trial},
    player::{Player, subject},
    recorded::{Check, RecordedCall, TOOL, invalid},
};
use crate::{Act, Verdict};

/// A call that today's hooks have let come this far.
pub(super) struct Playing {
    /// `None` once a resume has dropped its scratch data.
    handle: Option<Arc<RehearsedCall>>,
    /// As today's hooks left them.
    args: Value,
    described: Described,
    checks: usize,
    has_run: bool,
}

impl Playing {
    pub fn forget_scratch(&mut self) {
        self.handle = None;
    }
}

impl Player {
    /// The hooks that the loop asks right after it has journaled `record`.
    pub(super) async fn after_entry(&mut self, record: &Record) {
        let recorded = self.recorded.clone();
        match record {
            Record::Step { message, .. } => {
                let batch = message.calls().filter_map(|call| recorded.get(&call.id));
                let batch: Vec<_> = batch.collect();
                // Calls that run side by side reach these hooks in an order that is not kept.
                if batch.iter().filter(|it| it.may_have_overlapped()).count() > 1 {
                    self.lose_running_calls();
                }
                for call in batch {
                    self.open_call(call).await;
                }
            }
            Record::NestedCall { call, parent, .. } => {
                // It came in the middle of some chain, and is now played before that.
                if parent.is_none() {
                    self.judge.lose_step_at(|_| true);
                }
                if let Some(call) = recorded.get(&call.id) {
                    self.open_call(call).await;
                }
            }
            Record::Recheck { call, .. } => {
                if let Some(call) = recorded.get(call) {
                    self.check_call(call).await;
                }
            }
            // The same hooks saw the other session's runs, whose entries are not here.
            Record::Child { .. } => self.judge.lose_step_at(|_| true),
            Record::RunStart(start) if start.parent.is_some() => self.judge.lose_step_at(|_| true),
            Record::CallSuspended { .. } => self.lose_running_calls(),
            _ => {}
        }
    }

    fn lose_running_calls(&mut self) {
        self.judge
            .lose_step_at(|point| matches!(point, "tool_run" | "tool_output"));
    }

    async fn handle(&mut self, recorded: &RecordedCall) -> Option<Arc<RehearsedCall>> {
        let playing = self.playing.get_mut(&recorded.call.id)?;
        if playing.handle.is_none() {
            let handle = self.rehearsal.call(&recorded.call, recorded.depth).await;
            playing.handle = Some(Arc::new(handle));
        }
        playing.handle.clone()
    }

    async fn open_call(&mut self, recorded: &RecordedCall) {
        if !recorded.met_hooks() {
            return;
        }
        if recorded.interleaved {
            self.judge.lose_step_at(|_| true);
        }
        let call = &recorded.call;
        let was = &recorded.rewrites;
        let handle = self.rehearsal.call(call, recorded.depth).await;
        let event = json!({
            "id": call.id,
            "name": handle.name().unwrap_or(&call.name),
            "args": call.args,
            "original_args": call.args,
        });
        let (mut trial, after) = self.note("tool_args", handle.dispatch("tool_args", &event).await);
        trial.values = Some([&call.args, &recorded.args, &after["args"]].map(Value::clone));
        let subject = subject(call);
        let mut case = case("tool_args", recorded, &subject, was);
        case.doubt = recorded.checks.first().and_then(cut_off);
        let args = match self.judge.compare(&case, trial) {
            _ if was.iter().any(|act| act.verdict == Verdict::Failed) => return,
            Found::Differs(Verdict::Failed) => return,
            Found::Differs(_) => after["args"].clone(),
            _ => recorded.args.clone(),
        };
        let playing = Playing {
            handle: Some(Arc::new(handle)),
            args,
            described: Described::default(),
            checks: 0,
            has_run: false,
        };
        self.playing.insert(call.id.clone(), playing);
        self.check_call(recorded).await;
    }

    async fn check_call(&mut self, recorded: &RecordedCall) {
        let call = &recorded.call;
        let handle = self.handle(recorded).await;
        let Some((handle, playing)) = handle.zip(self.playing.get_mut(&call.id)) else {
            return;
        };
        let number = playing.checks;
        let args = playing.args.clone();
        playing.checks += 1;
        let Some(check) = recorded.checks.get(number).filter(|it| !it.undescribed) else {
            return;
        };
        let asks = recorded.request.iter().flat_map(|request| &request.asks);
        let tool_asked = asks.into_iter().any(|ask| ask.by == TOOL);
        let mut was = check.gates.clone();
        was.extend(tool_asked.then(|| tool_ask(&call.name)));
        let subject = subject(call);
        let mut case = case("tool_gate", recorded, &subject, &was);
        case.doubt = cut_off(check);
        if let Some(why) = handle.invalid(&args) {
            let trial = Trial {
                acts: vec![invalid(&why)],
                ..Trial::default()
            };
            self.judge.compare(&case, trial);
            self.playing.remove(&call.id);
            return;
        }
        let described = handle.describe(&args).await.unwrap_or_else(|why| {
            case.doubt = Some(format!("what the call touches is not known now: {why}"));
            let mut described = Described::default();
            described.requires_approval = tool_asked;
            recorded
                .request
                .iter()
                .for_each(|it| described.effects = it.effects.clone());
            described
        });
        let batch = recorded
            .siblings
            .iter()
            .filter_map(|id| self.recorded.get(id));
        let mut event = json!({
            "id": call.id,
            "name": handle.name().unwrap_or(&call.name),
            "args": args,
            "read_only": described.read_only,
            "effects": described.effects,
            "batch": Vec::from_iter(batch.map(RecordedCall::in_batch)),
            "recheck": number > 0,
            "caller": recorded.caller,
        });
        let (mut trial, _) = self.note("tool_gate", handle.dispatch("tool_gate", &event).await);
        if described.requires_approval {
            trial.acts.insert(0, tool_ask(&call.name));
        }
        self.playing
            .entry(call.id.clone())
            .and_modify(|it| it.described = described);
        let asked = trial
            .acts
            .iter()
            .filter(|act| act.verdict == Verdict::Asked);
        let asked: Vec<_> = asked.cloned().collect();
        let found = self.judge.compare(&case, trial);
        if matches!(found, Found::Differs(verdict) if verdict >= Verdict::Invalid) {
            self.playing.remove(&call.id);
            return;
        }

        let were_asked = |asks: &&Vec<Ask>| {
            was.iter().all(|act| act.verdict <= Verdict::Asked)
                && !asks.iter().any(|a| a.human_only)
        };
        let question = check.question.as_ref().filter(were_asked);
        let Some(question) = question.filter(|_| !matches!(found, Found::Differs(_))) else {
            return;
        };
        // As in a real run, an ask that is still unanswered stands even if its gate is silent now.
        let is_fresh = |by: &String| asked.iter().find(|act| act.extension == *by);
        let reworded = question.iter().map(|ask| {
            let reason = is_fresh(&ask.by).and_then(|act| act.reason.as_ref());
            json!({ "by": ask.by, "reason": reason.unwrap_or(&ask.reason) })
        });
        event["asks"] = reworded.collect();
        let (trial, _) = self.note("approval", handle.dispatch("approval", &event).await);
        case.point = "approval";
        case.was = &check.answers;
        self.judge.compare(&case, trial);
    }

    /// Asks `tool_run`, once.
    pub(super) async fn run_call(&mut self, id: &str) {
        let all = self.recorded.clone();
        let Some(recorded) = all.get(id) else { return };
        let Some((handle, playing)) = self.handle(recorded).await.zip(self.playing.get_mut(id))
        else {
            return;
        };
        if std::mem::replace(&mut playing.has_run, true) {
            return;
        }
        let event = json!({
            "id": id,
            "name": handle.name().unwrap_or(&recorded.call.name),
            "args": playing.args,
            "read_only": playing.described.read_only,
        });
        let (trial, _) = self.note("tool_run", handle.dispatch("tool_run", &event).await);
        let subject = subject(&recorded.call);
        let case = case("tool_run", recorded, &subject, &recorded.stand_ins);
        self.judge.compare(&case, trial);
        // The tool does not run now, so whatever it stored is missing.
        if recorded.stand_ins.is_empty() {
            handle
                .owner()
                .iter()
                .for_each(|owner| self.judge.lose_step(owner));
        }
    }

    pub(super) async fn settle_call(&mut self, result: &ToolResult) {
        let all = self.recorded.clone();
        let Some(recorded) = all.get(&result.id) else {
            return;
        };
        let has_output = matches!(result.status, CallStatus::Ran | CallStatus::Withheld);
        if has_output || !recorded.stand_ins.is_empty() {
            self.run_call(&result.id).await;
        }
        let handle = self.handle(recorded).await;
        let playing = self.playing.remove(&result.id);
        let Some((handle, playing)) = handle.zip(playing).filter(|_| has_output) else {
            return;
        };
        if recorded.reviews.is_empty() && !self.judge.is_hooked("tool_output") {
            return;
        }
        // The result is that of the arguments which ran, whatever today's hooks make of them.
        let event = json!({
            "id": result.id,
            "name": handle.name().unwrap_or(&result.name),
            "args": recorded.args,
            "read_only": playing.described.read_only,
            "content": result.content,
            "is_error": result.is_error,
        });
        let subject = format!("the result of {}", subject(&recorded.call));
        let mut case = case("tool_output", recorded, &subject, &recorded.reviews);
        case.tool_owner = handle.owner();
        let rehearsed = handle.dispatch("tool_output", &event).await;
        self.compare_texts(&case, rehearsed, &event, &["content", "is_error"]);
    }
}

fn case<'a>(point: &'a str, of: &'a RecordedCall, subject: &'a str, was: &'a [Act]) -> Case<'a> {
    Case {
        point,
        subject,
        call: Some(&of.call.id),
        was,
        ..Case::default()
    }
}

fn cut_off(check: &Check) -> Option<String> {
    (!check.finished).then(|| "the run was interrupted while the call was checked".into())
}

fn tool_ask(name: &str) -> Act {
    let mut act = Act::new(TOOL, "tool_gate", Verdict::Asked);
    act.reason = Some(format!("`{name}` always needs approval"));
    act
}
