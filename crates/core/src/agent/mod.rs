//! A model, tools and extensions, put together once.

mod builder;
mod lifecycle;
mod limits;
mod shorthands;

use std::{fmt, sync::Arc};

pub use builder::AgentBuilder;
use futures_util::future::BoxFuture;
use lifecycle::Lifecycle;
pub use limits::Limits;
use serde::Serialize;
use serde_json::Value;

use crate::{
    ApprovalRequest, CommandInfo, Decision, Host, Model, Run, RunOptions, Session, Store,
    ToolProfile, Trust,
    child::Lineage,
    extension::{Registered, Shared},
    hook::PointInfo,
    journal::Journal,
    model::{ModelError, ModelErrorKind, ModelOptions, PresetSource},
    rehearsal::Rehearsal,
    run::RunContext,
};

type Approver = dyn Fn(ApprovalRequest) -> BoxFuture<'static, Option<Decision>> + Send + Sync;

/// An agent. It never changes, and a clone is a reference count. To reload, build another: this one
/// unloads when its last run has ended and its last clone is dropped.
#[derive(Clone)]
pub struct Agent(
    pub(crate) Arc<AgentInner>,
    /// Set while it works for a call of another run.
    pub(crate) Option<Arc<Lineage>>,
);

pub(crate) struct AgentInner {
    /// The program that built the agent, as an extension.
    pub app: Host,
    pub all: Registered,
    pub instructions: String,
    pub model: String,
    pub model_options: ModelOptions,
    pub origin: Value,
    pub guards: Vec<String>,
    pub shows_progress: bool,
    pub approver: Option<Box<Approver>>,
    presets: Option<Box<dyn PresetSource>>,
    keeps_models: bool,
    extensions: Vec<ExtensionInfo>,
    lifecycle: Lifecycle,
}

/// An extension that an agent was given.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ExtensionInfo {
    /// Its name.
    pub name: String,
    /// The level that it was granted.
    pub trust: Trust,
    /// False if its table switched it off.
    pub enabled: bool,
    /// Where it was loaded from, if it is not part of the program.
    pub source: Option<String>,
}

impl Agent {
    /// Begins an agent called `name`.
    pub fn builder(name: impl Into<String>) -> AgentBuilder {
        AgentBuilder::new(name.into())
    }

    /// The session `id`, which is created by its first message.
    pub fn session(&self, id: impl Into<String>) -> Session {
        Session::new(self.clone(), id.into())
    }

    /// A run outside any session, which is not stored: for listing and calling tools, or asking a
    /// point, through the usual hooks.
    pub fn standalone(&self, options: RunOptions) -> Run {
        self.start();
        let journal = Journal::unstored(self, self.store().clone(), "");
        RunContext::new(self, options, Arc::new(journal)).into_run()
    }

    /// Tries this agent's hooks on recorded or made-up events, with no effect on anything.
    pub fn rehearsal(&self, session: &str) -> Rehearsal {
        Rehearsal::new(self, session)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.lineage().map_or(&self.shared().name, Lineage::name)
    }

    /// Where its sessions are kept.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.root().app.shared().store
    }

    /// Its limits.
    pub fn limits(&self) -> &Limits {
        &self.shared().limits
    }

    /// The preset that runs use unless they name another.
    pub fn default_preset(&self) -> &str {
        &self.0.model
    }

    /// The model behind `preset`.
    pub fn model(&self, preset: &str) -> Result<Arc<dyn Model>, ModelError> {
        let own = self.own_model(preset);
        match (&own, self.lineage()) {
            // A guard above may have chosen one of its own presets.
            (Err(error), Some(lineage)) if error.kind == ModelErrorKind::NotFound => {
                lineage.parent.agent().model(preset).or(own)
            }
            _ => own,
        }
    }

    /// Whether a session that had `preset` goes on with it. One that only lacks its key is kept, so
    /// that the run says so instead of changing model.
    pub fn can_keep(&self, preset: &str) -> bool {
        let is_gone = |error: ModelError| error.kind == ModelErrorKind::NotFound;
        self.0.keeps_models && !self.model(preset).is_err_and(is_gone)
    }

    fn own_model(&self, preset: &str) -> Result<Arc<dyn Model>, ModelError> {
        let models = &self.0.all.models;
        match (models.get(preset), &self.0.presets) {
            (Some(model), _) => Ok(model.clone()),
            (None, Some(presets)) => presets.model(preset),
            (None, None) => {
                let known: Vec<_> = models.keys().map(String::as_str).collect();
                let hint = tenon_text::did_you_mean(preset, known);
                let why = format!("there is no model `{preset}`{hint}");
                Err(ModelError::new(ModelErrorKind::NotFound, why))
            }
        }
    }

    /// The names of all the tools that it has now, on offer or not.
    pub fn tool_names(&self) -> BoxFuture<'_, Vec<String>> {
        Box::pin(async move {
            let run = self.standalone(RunOptions::default());
            self.0.all.toolbox.wait_for(None, &run).await;
            let tools = self.0.all.toolbox.loaded(&run).await;
            tools.iter().map(|tool| tool.spec.name.clone()).collect()
        })
    }

    /// What the tool of this name says about itself, for showing a call. A guard reads the profile
    /// in its event instead, since tools come and go.
    pub fn tool_profile(&self, name: &str) -> Option<Arc<ToolProfile>> {
        let tool = self.0.all.toolbox.last_known(name)?;
        Some(tool.spec.profile.clone())
    }

    /// The name of the tool that its model is offered as `name`: see [`Offer::named`](crate::Offer::named).
    pub fn real_tool_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.selection()
            .map_or(name, |offers| offers.real_name(name))
    }

    /// Its extensions, in load order.
    pub fn extensions(&self) -> &[ExtensionInfo] {
        &self.0.extensions
    }

    /// The extensions without which a run that began under them does not resume, sorted.
    pub fn guards(&self) -> &[String] {
        &self.0.guards
    }

    /// Every point, with its chain.
    pub fn points(&self) -> Vec<PointInfo> {
        self.0.all.chains.points()
    }

    /// The name and JSON Schema of each event that its extensions define.
    pub fn custom_events(&self) -> impl Iterator<Item = (&str, &Value)> + Clone {
        let events = self.0.all.events.iter();
        events.map(|(name, schema)| (name.as_str(), schema))
    }

    /// Its extensions' commands.
    pub fn commands(&self) -> impl Iterator<Item = &CommandInfo> {
        self.0.all.commands.iter().map(|command| &command.info)
    }

    /// Those, and the ones that its [`CommandSource`](crate::CommandSource)s have now.
    pub fn current_commands(&self) -> Vec<CommandInfo> {
        let sourced = self.0.all.sourced_commands();
        self.commands().cloned().chain(sourced).collect()
    }

    /// Whether [`Session::command`] would run `name`, even if no list has it yet.
    pub fn has_command(&self, name: &str) -> bool {
        self.command(name).is_some()
    }

    /// That command, which says whose it is.
    pub fn command(&self, name: &str) -> Option<CommandInfo> {
        Some(self.0.all.command(name)?.info)
    }

    /// What its extensions contributed of this type, and whose each is.
    pub fn contributions<T: 'static>(&self) -> impl Iterator<Item = (&Host, &T)> {
        let all = self.0.all.contributions.iter();
        all.filter_map(|(host, value)| Some((host, value.downcast_ref()?)))
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        self.0.app.shared()
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Agent({})", self.name())
    }
}
