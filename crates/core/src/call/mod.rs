//! What happens to a call, whoever made it: from the caller's arguments to its one result.

mod approve;
mod checks;
mod close;
mod execute;
mod nested;
mod refusal;
mod scope;
mod waiting;

use std::sync::Arc;

pub(crate) use approve::{approval_request, approve};
pub(crate) use checks::{coerce, describe_call, gate, rewrite, validate};
pub(crate) use close::{Closing, close_all, close_interrupted, close_nested};
pub(crate) use execute::execute;
pub(crate) use nested::nested;
pub(crate) use refusal::Refusal;
pub(crate) use scope::CallScope;
use serde_json::Value;
pub(crate) use waiting::must_wait;

use crate::{
    Call, CallStatus, Effects, Error, Event, Reason, ReasonKind, Run, ToolResult,
    journal::{OpenCall, Record},
    point::BatchCall,
    tool::LoadedTool,
};

/// A call that has no result yet.
pub(crate) struct Pending {
    call: Call,
    /// The final arguments, once `is_rewritten`.
    args: Value,
    is_rewritten: bool,
    /// The gates may have seen it before.
    recheck: bool,
    /// A gate has asked the user, and has yet to give its verdict.
    awaits_answer: bool,
    /// Its tool, or why it has none.
    tool: Result<Arc<LoadedTool>, Refusal>,
    batch: Arc<[BatchCall]>,
    /// The extension that made it, if the model did not.
    caller: Option<String>,
    scope: Arc<CallScope>,
    read_only: bool,
    effects: Effects,
    clearance: Clearance,
}

enum Clearance {
    Unchecked,
    /// It may run. The number is the run's count of side effects at that time.
    Cleared(u64),
    Waiting,
    Refused(Box<ToolResult>),
}

/// The last message's calls that have no result, in order.
pub(crate) async fn unsettled(run: &Run) -> Vec<Pending> {
    run.journal().apply_mail();
    let calls = run.view(|view| view.calls.clone());
    if calls.is_empty() {
        return Vec::new();
    }
    for open in calls.iter().filter(|open| open.result.is_none()) {
        let name = run.agent().real_tool_name(&open.call.name);
        run.agent().0.all.toolbox.wait_for(Some(name), run).await;
    }
    let tools = run.agent().0.all.toolbox.offered(run).await;
    let batch: Arc<[_]> = calls
        .iter()
        .map(|open| {
            let mut call = in_batch(&open.call);
            let tool = tools.iter().find(|tool| tool.spec.name == call.name);
            call.name = tool.map_or(call.name, |tool| tool.real_name().to_owned());
            call
        })
        .collect();
    let open = calls.into_iter().filter(|open| open.result.is_none());
    let pending = open.map(|open| Pending::new(run, open, &tools, batch.clone()));
    pending.collect()
}

fn in_batch(call: &Call) -> BatchCall {
    BatchCall {
        id: call.id.clone(),
        name: call.name.clone(),
        args: call.args.clone(),
    }
}

/// Groups neighbouring read-only calls. Any other call is alone.
pub(crate) fn parallel_groups(calls: Vec<Pending>) -> Vec<Vec<Pending>> {
    let mut groups: Vec<Vec<Pending>> = Vec::new();
    let is_cleared = |call: &Pending| matches!(call.clearance, Clearance::Cleared(_));
    for call in calls.into_iter().filter(is_cleared) {
        match groups.last_mut() {
            Some(group) if call.read_only && group[0].read_only => group.push(call),
            _ => groups.push(vec![call]),
        }
    }
    groups
}

/// Before a run waits: so that a resume neither rewrites nor announces its calls again.
pub(crate) fn journal_final_args(run: &Run) {
    let unjournaled: Vec<_> = run.view(|view| {
        let unjournaled = view.open_calls().filter(|open| !open.is_rewritten);
        unjournaled.map(|open| open.call.id.clone()).collect()
    });
    for call in unjournaled {
        run.log(Record::CallArgs {
            call,
            args: None,
            masked: false,
        });
    }
}

/// Refuses a call of a tool that was hidden from the request which it answers.
pub(crate) fn refuse_hidden(run: &Run, call: &Call) {
    let mut call = Pending::new(run, OpenCall::new(call.clone()), &[], Arc::default());
    if let Err(refusal) = call.tool.clone() {
        call.refuse(run, refusal);
    }
}

impl Pending {
    fn new(run: &Run, open: OpenCall, tools: &[Arc<LoadedTool>], batch: Arc<[BatchCall]>) -> Self {
        let has_asked = open.has_asked();
        let OpenCall { mut call, args, .. } = open;
        let tool = tools.iter().find(|tool| tool.spec.name == call.name);
        let tool = tool.cloned().ok_or_else(|| {
            let names: Vec<_> = tools.iter().map(|tool| tool.spec.name.as_str()).collect();
            let hint = tenon_text::did_you_mean(&call.name, names);
            let name = tenon_text::one_line(&call.name, 100);
            let message = if has_asked {
                format!("Not run: `{name}` went off offer while the call waited for approval.")
            } else {
                format!("There is no tool `{name}`{hint}")
            };
            Refusal::new(CallStatus::UnknownTool, message)
        });
        if let Ok(tool) = &tool {
            // Hooks and people judge the tool itself, whatever the model calls it.
            tool.real_name().clone_into(&mut call.name);
        }
        Self {
            is_rewritten: args.is_some(),
            recheck: args.is_some() || has_asked,
            args: args.unwrap_or_else(|| call.args.clone()),
            scope: Arc::new(CallScope::new(&call, run.call.clone())),
            call,
            tool,
            batch,
            caller: None,
            awaits_answer: false,
            read_only: false,
            effects: Effects::default(),
            clearance: Clearance::Unchecked,
        }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.clearance, Clearance::Waiting)
    }

    /// Whether it can be left for a resume: nobody would await the result of a nested call.
    fn can_wait(&self, run: &Run) -> bool {
        self.caller.is_none() && run.agent().can_wait()
    }

    /// Whether a call with side effects has run since its gates did.
    pub fn is_stale(&self, run: &Run) -> bool {
        matches!(self.clearance, Clearance::Cleared(then) if then != run.side_effects())
    }

    pub fn refuse(&mut self, run: &Run, refusal: Refusal) {
        self.announce(run);
        let by = refusal.by.clone();
        let mut result = refusal.into_result(&self.call);
        run.mask_noting("a refusal", &mut result);
        settle(run, result.clone(), by.clone(), None);
        self.clearance = Clearance::Refused(Box::new(result));
        if let Some(by) = by.filter(|_| self.caller.is_none())
            && let Some(what) = self.denied_too_often(run)
        {
            let why = format!("`{by}` refused {what} (limits.max_denials)");
            let reason = Reason::new(ReasonKind::DenialLimit, why, Some(&by));
            run.halt(Error::Stopped(reason));
        }
    }

    /// A model that varies its arguments gets more tries, but not without end.
    fn denied_too_often(&self, run: &Run) -> Option<String> {
        let limit = run.limits().max_denials;
        let name = self
            .tool
            .as_ref()
            .map_or(&self.call.name, |tool| &tool.spec.name);
        let (times, steps) =
            run.view(|view| (view.denials(name, &self.call.args), view.run.denied_steps));
        if times >= limit {
            return Some(format!("the same call of `{name}` {limit} times"));
        }
        (steps >= limit.saturating_mul(4)).then(|| format!("the calls of {steps} steps in a row"))
    }

    /// Announces the call once. Its arguments are final from here on.
    fn announce(&mut self, run: &Run) {
        if !std::mem::replace(&mut self.is_rewritten, true) {
            run.announce(Event::ToolCall {
                id: self.call.id.clone(),
                name: self.call.name.clone(),
                args: self.shown_args(run),
                caller: self.caller.clone(),
            });
        }
    }

    /// Its arguments as people and the journal get them: masked, but for what the model wrote.
    fn shown_args(&self, run: &Run) -> Value {
        let models = self
            .caller
            .as_ref()
            .map_or(&self.call.args, |_| &Value::Null);
        run.masker().masked_rewrite(&self.args, models)
    }

    fn profile(&self) -> Arc<crate::ToolProfile> {
        let profile = self.tool.as_ref().map(|tool| tool.spec.profile.clone());
        profile.unwrap_or_default()
    }

    /// `run`, as this call's hooks and its tool get it.
    fn within(&self, run: &Run) -> Run {
        let mut run = run.clone();
        run.call = Some(self.scope.clone());
        run
    }
}

/// Journals and announces a call's result, unless it has one.
fn settle(run: &Run, mut result: ToolResult, by: Option<String>, micros: Option<u64>) {
    if run.view(|view| view.open_call(&result.id).is_some()) {
        run.mask_noting("a result", &mut result);
        let event = Event::ToolResult(result.clone());
        let record = Record::CallResult { result, by, micros };
        run.journal().lock().log_masked(record);
        run.announce(event);
    }
}
