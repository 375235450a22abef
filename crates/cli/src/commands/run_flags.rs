//! The flags of `tenon` and `tenon run`, and the setup and the options that they come to.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tenon_agent::{
    Agent, ApprovalRequest, RunOptions, Session, Store, check_output_schema,
    journal::{Record, RunStart},
    setup::{Config, Setup},
    standard::Truncate,
    store::{Filter, StoreError},
};
use tenon_kit::answers::Lasting;

use super::permissions::RuleFlags;
use crate::{args::Approve, exit::Failure, launch, terminal};

const MAX_STEPS_KEY: &[&str] = &["limits", "max_steps"];
/// How many forks of forks are followed back to a run.
const MAX_FORKS: usize = 16;
/// The levels of reasoning effort that providers know.
pub const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/// Which session, and how its runs go.
#[derive(clap::Args, Clone, Default, PartialEq)]
pub struct Flags {
    /// A preset from the config, or PROVIDER/NAME
    #[arg(long, value_name = "PRESET|PROVIDER/NAME")]
    pub model: Option<String>,
    /// How hard the model thinks
    #[arg(long, value_name = "LEVEL", value_parser = EFFORTS)]
    pub effort: Option<String>,
    /// Add this to the system prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub instructions: Option<String>,
    /// Offer only these tools, such as 'read_file,grep,mcp__db__*'; '' for none
    #[arg(long, value_name = "NAMES")]
    pub tools: Option<Vec<String>>,
    /// Have the answer be JSON that fits this JSON Schema, or fail
    #[arg(long, value_name = "FILE")]
    pub output_schema: Option<PathBuf>,
    /// What that file holds.
    #[arg(skip)]
    pub schema: Option<Value>,
    /// Take the agent from this YAML file, of `kind: Prompt`
    #[arg(long, value_name = "FILE")]
    pub agent: Option<PathBuf>,
    /// The session, which is created if it is new
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Use this folder's latest session
    #[arg(long = "continue", conflicts_with = "session")]
    pub latest: bool,
    /// Store no conversation
    #[arg(long, conflicts_with_all = ["session", "latest"])]
    pub no_save: bool,
    /// Stop after this many model calls
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_steps: Option<u32>,
    /// Who answers when a call needs approval
    #[arg(long, value_enum, default_value_t)]
    pub approve: Approve,
    /// Let the model look, and change nothing. The session stays so until /plan
    #[arg(long)]
    pub read_only: bool,
    #[command(flatten)]
    pub rules: RuleFlags,
    /// Set by `tenon approve --always`: the question whose answer is to last, and how.
    #[arg(skip)]
    pub always: Option<(ApprovalRequest, Lasting)>,
    /// Set if piped text follows the prompt: only so many lines are the user's own words.
    #[arg(skip)]
    pub typed_lines: Option<usize>,
}

impl Flags {
    /// The session that the flags name, and `setup` with its store and its agent file.
    pub async fn find_session(&self, setup: Setup) -> Result<(Option<String>, Setup), Failure> {
        let (id, setup) = self.named_session(setup).await?;
        let setup = match (&self.agent, &id) {
            (Some(file), _) => setup.agent_file(file),
            (None, Some(id)) => {
                let latest = latest_run(&*launch::store(&setup)?, id).await?;
                latest.iter().fold(setup, Setup::following)
            }
            (None, None) => setup,
        };
        Ok((id, setup))
    }

    /// The options for a run. What the organisation's config fixes wins over the flags.
    pub fn options(&self, setup: &Setup, config: &Config) -> RunOptions {
        let mut options = launch::options(setup);
        options.model = if config.is_fixed(&["model"]) {
            Some(config.model().preset.clone())
        } else {
            self.model.clone()
        };
        options.max_steps = self.max_steps.filter(|_| !config.is_fixed(MAX_STEPS_KEY));
        options.typed_lines = self.typed_lines;
        options.attended = self.approve != Approve::None && terminal::can_ask();
        options.tools = self.tool_names();
        // A result that was truncated tells the model to call this tool.
        if let Some(tools) = options.tools.as_mut().filter(|tools| !tools.is_empty()) {
            tools.push(Truncate::TOOL.to_owned());
        }
        options.output_schema.clone_from(&self.schema);
        options.reasoning_effort = self
            .effort
            .clone()
            .filter(|_| !self.is_effort_fixed(config));
        options
    }

    pub fn is_effort_fixed(&self, config: &Config) -> bool {
        let chosen = self.model.as_ref().filter(|_| !config.is_fixed(&["model"]));
        let preset = chosen.unwrap_or(&config.model().preset);
        config.is_fixed(&["models", preset, "reasoning_effort"])
    }

    /// Fills in what the flags leave open. An effort goes only with the model that it was set for.
    pub fn fill_in(&mut self, kept: Kept) {
        if self.model.is_none() {
            self.model = kept.model;
            self.effort = self.effort.take().or(kept.effort);
            kept.warning.iter().for_each(terminal::warn);
        }
    }

    pub fn warn_if_overruled(&self, config: &Config) {
        if self.effort.is_some() && self.is_effort_fixed(config) {
            terminal::warn("the organisation's config sets the effort, so --effort is not used");
        }
        if self.max_steps.is_some() && config.is_fixed(MAX_STEPS_KEY) {
            terminal::warn("the organisation's config sets max_steps, so --max-steps is not used");
        }
    }

    pub fn is_saved(&self, config: &Config) -> bool {
        !self.no_save || config.is_fixed(&["store"])
    }

    async fn named_session(&self, setup: Setup) -> Result<(Option<String>, Setup), Failure> {
        if let Some(id) = &self.session {
            Session::check_id(id)?;
        }
        if !self.latest {
            return Ok((self.session.clone(), setup));
        }
        let store = launch::store(&setup)?;
        let mut filter = Filter::default();
        filter.folder = Some(setup.folder().to_owned());
        filter.limit = Some(1);
        let latest = store.sessions(&filter).await?.pop();
        let none = || Failure::usage("--continue: there is no session in this folder yet");
        Ok((Some(latest.ok_or_else(none)?.id), setup.store(store)))
    }

    /// `setup` with the rules, the instructions, the model and the store that the flags ask for.
    pub fn add_to(&self, setup: Setup) -> Setup {
        let mut setup = self.rules.add_to(setup);
        if let Some(text) = &self.instructions {
            setup = setup.add_instructions(text);
        }
        setup.model(self.model.clone()).save(!self.no_save)
    }

    /// Reads the file of `--output-schema`.
    pub fn read_schema(&mut self) -> Result<(), Failure> {
        self.schema = self.output_schema.as_deref().map(read_schema).transpose()?;
        Ok(())
    }

    /// A mistyped name must not leave the model without the tool in silence.
    pub async fn check_tools(&self, agent: &Agent) -> Result<(), Failure> {
        for name in self.tool_names().unwrap_or_default() {
            if agent.tool_profile(&name).is_some() {
                continue;
            }
            let known = agent.tool_names().await;
            let is_named = |tool: &String| match name.strip_suffix('*') {
                Some(start) => tool.starts_with(start),
                None => *tool == name,
            };
            if !known.iter().any(is_named) {
                let hint = tenon_text::did_you_mean(&name, known.iter().map(String::as_str));
                let why = format!("--tools: there is no tool `{name}`{hint}");
                return Err(Failure::usage(why));
            }
        }
        Ok(())
    }

    fn tool_names(&self) -> Option<Vec<String>> {
        let is_separator = |c: char| matches!(c, ',' | '，') || c.is_whitespace();
        let names = self
            .tools
            .as_ref()?
            .iter()
            .flat_map(|list| list.split(is_separator));
        Some(
            names
                .filter(|name| !name.is_empty())
                .map(str::to_owned)
                .collect(),
        )
    }
}

fn read_schema(path: &Path) -> Result<Value, Failure> {
    let bad = |why: &dyn std::fmt::Display| Failure::bad_file(path, why);
    let text = tenon_text::read(path).map_err(|error| bad(&error))?;
    let schema = serde_json::from_str(&text).map_err(|error| bad(&error))?;
    check_output_schema(&schema).map_err(|error| bad(&error))?;
    Ok(schema)
}

/// The model and the effort with which a stored session goes on.
#[derive(Default)]
pub struct Kept {
    /// `None` for the default.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Says that its model is gone.
    pub warning: Option<String>,
}

impl Kept {
    pub async fn read(agent: &Agent, config: &Config, session: &str) -> Result<Self, StoreError> {
        let Some(start) = latest_run(&**agent.store(), session).await? else {
            return Ok(Self::default());
        };
        let default = agent.default_preset();
        let mut kept = Self::default();
        match config.kept_model(&start) {
            Some(model) if model == default && start.options.model.is_none() => {}
            Some(model) if agent.can_keep(model) => kept.model = Some(model.to_owned()),
            Some(model) => {
                let why = format!(
                    "the session's model `{model}` is gone, so it goes on with `{default}`"
                );
                kept.warning = Some(why);
            }
            None => {}
        }
        // Another model may not know the effort.
        let is_same_model = kept.model.as_deref().unwrap_or(default) == start.model;
        kept.effort = start.options.reasoning_effort.filter(|_| is_same_model);
        Ok(kept)
    }
}

/// How the session's latest run began. For a fork that has had none, that of its source.
async fn latest_run(store: &dyn Store, session: &str) -> Result<Option<RunStart>, StoreError> {
    let mut session = session.to_owned();
    let mut forks_model = None;
    for _ in 0..MAX_FORKS {
        if let Some(mut start) = store.last_run(&session).await? {
            if let Some(model) = forks_model {
                start.model.clone_from(&model);
                start.options.model = Some(model);
            }
            return Ok(Some(start));
        }
        let first = store.read(&session, 0).await?.into_iter().next();
        let Some(Record::Fork { from, model, .. }) = first.map(|entry| entry.record) else {
            break;
        };
        session = from;
        forks_model = forks_model.or(model);
    }
    Ok(None)
}
