//! The model, the user and the tools of a scripted run.
//!
//! An extension may be tested before it is trusted, and its cases are its author's too. So nothing
//! that a case says may have Tenon run a command, reach a host, or touch a file outside the case.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use tenon_agent::{
    Agent, AgentBuilder, BoxError, Hook, Model, Output, Run, ToolKind,
    model::{ModelError, ModelErrorKind, PresetSource, Request},
    point::{ToolGate, ToolRun, ToolRunReply, Verdict},
    testing::{ScriptedModel, Turn},
};

use super::{
    file::{Case, ScriptedTurn},
    scripted::Answers,
};

/// Clones share what the present step has given.
#[derive(Clone, Default)]
pub struct StandIns {
    state: Arc<Mutex<State>>,
    pub answers: Answers,
}

#[derive(Default)]
struct State {
    script: VecDeque<ScriptedTurn>,
    /// What an extension's own model call gets.
    generated: Option<String>,
    results: BTreeMap<String, Output>,
    /// The tools of the extensions under test, which run confined as they do in any case.
    own_tools: Vec<String>,
    last_request: String,
}

impl StandIns {
    pub fn add_to(&self, agent: AgentBuilder) -> AgentBuilder {
        let for_model = self.state.clone();
        let for_gate = self.state.clone();
        let for_tools = self.state.clone();
        let answers = self.answers.clone();
        let model = ScriptedModel::from_fn(move |request| for_model.lock().reply_to(request));
        agent
            .presets(AnyPreset(Arc::new(model)))
            .default_preset("scripted")
            .approver(move |request| std::future::ready(answers.next(&request).ok()))
            .on(async move |call: &ToolGate, run: Run| Ok(for_gate.lock().verdict(call, &run)))
            .on_with(Hook::new().always(), async move |call: &ToolRun| {
                let result = for_tools.lock().results.get(&call.name).cloned();
                Ok::<_, BoxError>(result.map(ToolRunReply::result))
            })
    }

    pub async fn learn_tools(&self, agent: &Agent) {
        let is_under_test = |name: &String| {
            let mut extensions = agent.extensions().iter();
            extensions.any(|it| it.name == *name && it.source.is_some())
        };
        let tools = agent.rehearsal("test").tools().await;
        let own = tools.iter().filter(|(owner, _)| is_under_test(owner));
        self.state.lock().own_tools = own.map(|(_, tool)| tool.name.clone()).collect();
    }

    pub fn prepare(&self, case: &Case, step: &Case) {
        let mut state = self.state.lock();
        state.script = step.script.clone().unwrap_or_default().into();
        state.generated = step.model.clone().or(case.model.clone());
        state.results = case
            .tools
            .clone()
            .into_iter()
            .chain(step.tools.clone())
            .collect();
        state.last_request.clear();
        *self.answers.0.lock() = step.answers.clone().unwrap_or_default().into();
    }

    /// All the text that the model was sent at its last step.
    pub fn last_request(&self) -> String {
        self.state.lock().last_request.clone()
    }

    /// Says so if the step gave more than the run used.
    pub fn leftover(&self) -> Option<String> {
        if let Some(answer) = self.answers.0.lock().front() {
            return Some(format!("no question came for the answer {answer:?}"));
        }
        let turns = self.state.lock().script.len();
        (turns > 0).then(|| format!("the run ended with {turns} of the script's turns left"))
    }
}

impl State {
    fn reply_to(&mut self, request: &Request) -> Turn {
        let lacks = |why: &str| Turn::error(ModelErrorKind::Other, why);
        if request.purpose != Request::STEP {
            let none =
                || lacks("an extension called the model: give its reply in the case's `model`");
            return self.generated.clone().map_or_else(none, Turn::text);
        }
        let mut texts = vec![request.instructions.clone()];
        texts.extend(request.messages.iter().map(|it| it.text().into_owned()));
        texts.extend(request.notes.iter().cloned());
        self.last_request = texts.join("\n");
        let Some(turn) = self.script.pop_front() else {
            return lacks("the model was asked again, and the `script` has no more turns");
        };
        let text = Turn::text(turn.say.unwrap_or_default());
        match turn.call {
            Some(tool) => text.and(Turn::call(tool, turn.args.into())),
            None => text,
        }
    }

    fn verdict(&self, call: &ToolGate, run: &Run) -> Verdict {
        let effects = &call.effects;
        let folder = tenon_kit::resolve_path(run.folder(), "".as_ref());
        let mut paths = effects.reads.iter().chain(&effects.writes);
        let stays_inside = !matches!(call.kind, ToolKind::RunsCommands | ToolKind::ReachesOutside)
            && effects.hosts.is_empty()
            && !effects.open_network
            && paths.all(|path| path.starts_with(&folder));
        let name = &call.name;
        if stays_inside || self.results.contains_key(name) || self.own_tools.contains(name) {
            return Verdict::Pass;
        }
        Verdict::abort(format!(
            "`{name}` would reach outside the case: give its result in the case's `tools`"
        ))
    }
}

/// Whichever model a hook chooses is the scripted one.
struct AnyPreset(Arc<ScriptedModel>);

impl PresetSource for AnyPreset {
    fn model(&self, _: &str) -> Result<Arc<dyn Model>, ModelError> {
        Ok(self.0.clone())
    }
}
