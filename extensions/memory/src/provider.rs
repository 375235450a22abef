//! The context provider, and its settings.

use std::{path::PathBuf, sync::Arc};

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{
    BoxError, ConfigError, ContextProvider, ContextResult, Hook, Installer, Outcome, Run, RunEnd,
    async_trait, model::Request,
};
use tenon_kit::secrets::SecretRules;

use crate::{
    Curator, command,
    curator::Schedule,
    exchange::{self, Exchange},
    memory::Memory,
    privacy,
    prompt::PromptSnapshot,
    secrets::Secrets,
    tools,
};

const MIN_TOKENS: u64 = 200;

/// Remembers each user from one session to the next. `[ext.memory]` overrides what is set here.
#[must_use]
pub struct SkillMemory {
    path: PathBuf,
    preset: Option<String>,
    every: usize,
    max_tokens: u64,
    is_read_only: bool,
    secrets: SecretRules,
    installed: Option<(Arc<Memory>, Arc<Schedule>)>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// The folder that it is kept in.
    #[schemars(extend("x-zh" = "存放记忆的文件夹。"))]
    path: Option<PathBuf>,
    /// The curator's preset.
    #[schemars(extend("x-zh" = "整理记忆所用的模型预设。"))]
    model: Option<String>,
    /// The curator starts after this many of a user's runs; with 0, only when asked.
    #[schemars(extend("x-zh" = "每位用户运行多少次后整理一次；0 表示只在要求时整理。"))]
    every: Option<usize>,
    /// The most that memory adds to the system prompt.
    #[schemars(extend("x-zh" = "记忆最多向系统提示词添加多少 token。"))]
    max_tokens: Option<u64>,
}

impl SkillMemory {
    /// Keeps a folder for each user under `path`, which is made when there is something to keep.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            preset: None,
            every: 5,
            max_tokens: 1500,
            is_read_only: false,
            secrets: SecretRules::default(),
            installed: None,
        }
    }

    /// The curator's preset. The default is the one that served the runs which it reads.
    pub fn model(mut self, preset: impl Into<String>) -> Self {
        self.preset = Some(preset.into());
        self
    }

    /// How many of a user's runs may wait before the curator starts; 5 by default. With 0 it works
    /// only when [`Curator::consolidate`] is called.
    pub fn every(mut self, runs: usize) -> Self {
        self.every = runs;
        self
    }

    /// The most that memory adds to the system prompt; 1,500 by default.
    pub fn max_tokens(mut self, tokens: u64) -> Self {
        self.max_tokens = tokens;
        self
    }

    /// Whether it only uses what is remembered, and writes nothing.
    pub fn read_only(mut self, is_read_only: bool) -> Self {
        self.is_read_only = is_read_only;
        self
    }

    /// More secrets to keep out, beside well-known tokens and those of the agent's own `redact`.
    pub fn secrets(mut self, secrets: SecretRules) -> Self {
        self.secrets = secrets;
        self
    }

    fn configured(&self, ext: &mut Installer) -> Result<Memory, ConfigError> {
        let config: Config = ext.config()?;
        let max_tokens = config.max_tokens.unwrap_or(self.max_tokens);
        if max_tokens < MIN_TOKENS {
            let why = format!("it must be at least {MIN_TOKENS}");
            return Err(ConfigError::new(["max_tokens"], why));
        }
        let path = config.path.as_ref().unwrap_or(&self.path);
        let wrong =
            |why: &dyn std::fmt::Display| ConfigError::new(["path"], format!("{path:?}: {why}"));
        // The process may change its folder later.
        let root = std::path::absolute(path).map_err(|error| wrong(&error))?;
        if root.exists() && !root.is_dir() {
            return Err(wrong(&"it is not a folder"));
        }
        Ok(Memory {
            host: ext.host(),
            root,
            preset: config.model.or(self.preset.clone()),
            every: config.every.unwrap_or(self.every),
            max_tokens,
            is_read_only: self.is_read_only,
            secrets: Secrets::new(self.secrets.clone()),
        })
    }
}

#[async_trait]
impl ContextProvider for SkillMemory {
    fn name(&self) -> &str {
        "memory"
    }

    fn install(&mut self, ext: &mut Installer) -> Result<(), BoxError> {
        let memory = Arc::new(self.configured(ext)?);
        tools::install(&memory, ext);
        command::install(&memory, ext);
        // Early, so that the hooks which read a request see what will be sent.
        let early = Hook::new().priority(-100).guards_nothing();
        ext.on_with(early, async |request: &Request, run: Run| {
            Ok(privacy::withhold_others(request, &run))
        });
        ext.contribute(Curator::new(&memory));
        self.installed = Some((memory.clone(), Schedule::install(memory, ext)));
        Ok(())
    }

    async fn on_invoking(&self, run: &Run) -> Result<ContextResult, BoxError> {
        let mut result = ContextResult::default();
        let (memory, schedule) = self.installed.as_ref().ok_or("it is not installed")?;
        if run.session().is_empty() {
            return Ok(result);
        }
        if memory.learns_from(run) && !run.is_replay() {
            exchange::save_first_messages(run);
            schedule.run_began();
        }
        result.instructions = match PromptSnapshot::of(run) {
            Some(shown) => shown.text,
            None => PromptSnapshot::take(memory, run).await?.text,
        };
        Ok(result)
    }

    async fn on_invoked(&self, end: &RunEnd, run: &Run) -> Result<(), BoxError> {
        let (memory, schedule) = self.installed.as_ref().ok_or("it is not installed")?;
        if memory.learns_from(run) && !run.is_replay() && end.outcome != Outcome::Waiting {
            schedule.run_ended(run, Exchange::enqueue(memory, end, run).await?);
        }
        Ok(())
    }
}
