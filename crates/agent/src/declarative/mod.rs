//! Agents from Microsoft Agent Framework's declarative YAML, of `kind: Prompt`.
//!
//! ```
//! use tenon_agent::{Agent, declarative::Loader, testing::{ScriptedModel, Turn}};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let file = Loader::default().parse("poet.yaml", b"kind: Prompt\ninstructions: Rhyme.")?;
//! let builder = Agent::builder(file.name()).model(ScriptedModel::new([Turn::text("In time.")]));
//! let agent = file.build(builder).await?;
//! assert_eq!(agent.session("s1").run("When?").await?.text, "In time.");
//! # Ok(()) }
//! ```

mod document;
mod formulas;
mod loader;
mod model;
mod options;
mod schema;
mod tools;

use std::{fmt, path::Path, sync::Arc};

pub use document::FileError;
use document::KeyLines;
pub use loader::Loader;
pub use model::Wanted;
use options::{Options, ToolMode};
use serde_json::Value;
use tenon_core::{
    Agent, AgentBuilder, Child, ConfigError, Hook, Offer, RunInfo,
    model::ModelOptions,
    point::{Request, RequestReply},
};
pub use tenon_kit::bundled::Equipment;
use tenon_models::Api;
use tools::ToolEntry;

/// The agent in the file at `path`. `equip` adds what the file cannot: the tools that its functions
/// are bound to, guards, a store, and a model if it names none.
pub async fn load(
    path: impl AsRef<Path>,
    equip: impl FnOnce(AgentBuilder) -> AgentBuilder,
) -> Result<Agent, FileError> {
    let file = Loader::default().read(path)?;
    file.build(equip(Agent::builder(file.name()))).await
}

/// An agent file, read and checked. A clone is a reference count.
#[derive(Clone)]
pub struct AgentFile(Arc<Contents>);

struct Contents {
    name: String,
    description: Option<String>,
    instructions: String,
    model: Result<Wanted, ConfigError>,
    options: Options,
    output_schema: Option<Value>,
    tools: Vec<ToolEntry>,
    key_variables: Vec<String>,
    keys: Vec<String>,
    lines: Arc<KeyLines>,
}

/// What a file's own model is called among presets.
pub(crate) fn preset_of(agent: &str) -> String {
    format!("file:{agent}")
}

impl AgentFile {
    /// Its `name`, or else the file's.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its `description`.
    pub fn description(&self) -> Option<&str> {
        self.0.description.as_deref()
    }

    /// Its `instructions`, and then its `additionalInstructions`.
    pub fn instructions(&self) -> &str {
        &self.0.instructions
    }

    /// The model that it asks for, or why that cannot be reached.
    pub fn model(&self) -> Result<Wanted, FileError> {
        self.0.model.clone().map_err(|error| self.locate(&error))
    }

    /// The variables that its connections may take keys from: hide these from commands.
    pub fn key_variables(&self) -> &[String] {
        &self.0.key_variables
    }

    /// The keys themselves: redact these.
    pub fn keys(&self) -> &[String] {
        &self.0.keys
    }

    /// Builds its agent on `builder`, whose model is used only if the file names none.
    pub async fn build(&self, builder: AgentBuilder) -> Result<Agent, FileError> {
        let (builder, api) = match self.model()? {
            Wanted::Any => (builder, Api::ChatCompletions),
            Wanted::Preset(name) => (builder.default_preset(name), Api::ChatCompletions),
            Wanted::Own(model, api) => (builder.model(model), api),
        };
        let agent = self.apply(builder, api)?.build();
        let agent = agent.map_err(|error| FileError::new(&self.0.lines.path, None, error))?;
        let found = agent.model(agent.default_preset());
        found.map_err(|error| self.locate(&ConfigError::new(["model", "id"], error.message)))?;
        self.check_bindings(&agent.tool_names().await)?;
        Ok(agent)
    }

    /// Gives `builder` everything but the model, with the options translated for `api`.
    pub fn apply(&self, builder: AgentBuilder, api: Api) -> Result<AgentBuilder, FileError> {
        let builder = self.equip(builder, None, api)?;
        let builder = builder.instructions(self.instructions());
        Ok(builder
            .model_options(self.options(api)?)
            .offer_only(self.offers()))
    }

    /// Everything but the model, as the child `name` of the agent that `builder` makes.
    pub fn child(
        &self,
        builder: AgentBuilder,
        name: &str,
        api: Api,
    ) -> Result<(AgentBuilder, Child), FileError> {
        let child = Child::like_parent(name).instructions(self.instructions());
        let child = child.model_options(self.options(api)?);
        let builder = self.equip(builder, Some(name.to_owned()), api)?;
        Ok((builder, child.offer_only(self.offers())))
    }

    /// Checks that each of its functions is bound to one of the `loaded` tools.
    pub(crate) fn check_bindings(&self, loaded: &[String]) -> Result<(), FileError> {
        for (at, entry) in self.0.tools.iter().enumerate() {
            if let Some((name, tools)) = &entry.function
                && !tools.iter().any(|tool| loaded.contains(tool))
            {
                let hint = tenon_text::did_you_mean(&tools[0], loaded.iter().map(String::as_str));
                let tools = tools.join("` or `");
                let why =
                    format!("`{name}` is bound to nothing: no tool `{tools}` is loaded{hint}");
                return Err(self.locate(&ConfigError::new(["tools", &at.to_string()], why)));
            }
        }
        Ok(())
    }

    pub(crate) fn locate(&self, error: &ConfigError) -> FileError {
        self.0.lines.locate(error)
    }

    fn offers(&self) -> Vec<Offer> {
        let has_tools = self.0.options.tool_mode() != ToolMode::None;
        let tools = self.0.tools.iter().filter(|_| has_tools);
        tools
            .flat_map(|tool| tool.equipment.offers().to_vec())
            .collect()
    }

    fn options(&self, api: Api) -> Result<ModelOptions, FileError> {
        let mut options = self.0.options.for_api(api).map_err(|e| self.locate(&e))?;
        options.output_schema.clone_from(&self.0.output_schema);
        Ok(options)
    }

    /// Adds what supplies its tools, and a hook that sets the tool choice in its own runs: those of
    /// the sub-agent `child`, or else the top-level ones.
    fn equip(
        &self,
        mut builder: AgentBuilder,
        child: Option<String>,
        api: Api,
    ) -> Result<AgentBuilder, FileError> {
        for tool in &self.0.tools {
            builder = tool.equipment.add_to(builder);
        }
        let choice = |first| {
            self.0
                .options
                .tool_choice(api, first)
                .map_err(|e| self.locate(&e))
        };
        let first = choice(true)?;
        let later = choice(false)?;
        if first.is_empty() {
            return Ok(builder);
        }
        let steer = async move |request: &Request, run: RunInfo| {
            let is_own = run.parent.map(|_| run.agent) == child;
            let mut options = ModelOptions::default();
            options.extra = if run.step == 1 { &first } else { &later }.clone();
            let applies = is_own && request.purpose == Request::STEP && !request.tools.is_empty();
            Ok((applies && !options.extra.is_empty()).then(|| RequestReply::options(options)))
        };
        Ok(builder.on_with(Hook::new().guards_nothing(), steer))
    }
}

impl fmt::Debug for AgentFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AgentFile({})", self.0.lines.path.display())
    }
}
