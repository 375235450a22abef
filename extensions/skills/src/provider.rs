//! The extension: its settings, and what it adds to a run.

use std::{path::PathBuf, sync::Arc};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tenon_core::{
    BoxError, ConfigError, ContextProvider, ContextResult, Hook, Installer, Run, async_trait,
    point::Context, point::ToolGate,
};
use tenon_kit::point::Fence;

use crate::{
    Library, Listing, NAME, active,
    catalog::FEWEST_TOKENS,
    invoke::{self, Commands},
    tools::{LOAD, Tools},
};

const FAULTS: &str = "skipped";
const MOST_FAULTS_NAMED: usize = 5;

/// Offers the skills in `.tenon/skills`, `.agents/skills`, `.claude/skills` and `.codex/skills`, and
/// the commands in `.claude/commands`, from each run's folder up to the root of its repository, and
/// those in the folders that it is given.
///
/// The `paths` and `disable` lists of `[ext.skills]` add to what is set here.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Skills {
    pub(crate) library: Arc<Library>,
    menu_folder: Option<PathBuf>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// More folders with skills.
    #[schemars(extend("x-zh" = "更多存放技能的文件夹。"))]
    paths: Vec<PathBuf>,
    /// Names of skills to leave out.
    #[schemars(extend("x-zh" = "不加载的技能名称。"))]
    disable: Vec<String>,
    /// The most that their list takes in the prompt.
    #[schemars(extend("x-zh" = "技能列表在提示词中最多占多少 token。"))]
    catalog_tokens: Option<u64>,
}

impl Skills {
    /// Adds a folder of skills, or one skill's folder. A relative path starts at the run's folder.
    pub fn path(self, folder: impl Into<PathBuf>) -> Self {
        self.with(|library| library.folders.paths.push(folder.into()))
    }

    /// Adds a folder of the user's skills, which need not exist.
    pub fn user_folder(self, folder: impl Into<PathBuf>) -> Self {
        self.with(|library| library.folders.user.push(folder.into()))
    }

    /// Adds other agents' folders of skills and commands in the user's home.
    pub fn home(self, home: impl Into<PathBuf>) -> Self {
        self.with(|library| library.folders.home = Some(home.into()))
    }

    /// Adds a folder, which need not exist, whose skills no other can shadow.
    pub fn organisation_folder(self, folder: impl Into<PathBuf>) -> Self {
        self.with(|library| library.folders.organisation.push(folder.into()))
    }

    /// Leaves out the skill of this name.
    pub fn disable(self, name: impl Into<String>) -> Self {
        self.with(|library| library.disabled.push(name.into()))
    }

    /// Lets only the user invoke the skill of this name.
    pub fn keep_from_model(self, name: impl Into<String>) -> Self {
        self.with(|library| library.kept_from_model.push(name.into()))
    }

    /// The presets that a skill's `model` may name. By default there are none.
    pub fn presets(self, presets: impl IntoIterator<Item = String>) -> Self {
        self.with(|library| library.presets.extend(presets))
    }

    /// Runs none of the commands in skills' texts.
    pub fn without_shell(self) -> Self {
        self.with(|library| library.forbids_shell = true)
    }

    /// Whether what a project's skills say counts as outside text.
    pub fn distrust_project(self, distrusts: bool) -> Self {
        self.with(|library| library.distrusts_project = distrusts)
    }

    /// The most tokens that the list of skills takes in the system prompt: at least 200. Unless
    /// set, it is a tenth of the model's window, up to 6,000.
    pub fn catalog_tokens(self, tokens: u64) -> Self {
        self.with(|library| library.catalog_tokens = Some(tokens))
    }

    /// Whether a project's skills may be links to places outside it. By default they may not, since
    /// a cloned repository could then have the user's files sent to the model.
    pub fn trust_links(self, trusts: bool) -> Self {
        self.with(|library| library.folders.trusts_links = trusts)
    }

    /// The working folder whose skills the agent lists as commands: by default, the process's.
    pub fn commands_from(mut self, folder: impl Into<PathBuf>) -> Self {
        self.menu_folder = Some(folder.into());
        self
    }

    pub(crate) fn configure(&mut self, config: Config) -> Result<(), ConfigError> {
        let library = Arc::make_mut(&mut self.library);
        library.folders.paths.extend(config.paths);
        library.disabled.extend(config.disable);
        library.catalog_tokens = config.catalog_tokens.or(library.catalog_tokens);
        if library
            .catalog_tokens
            .is_some_and(|tokens| tokens < FEWEST_TOKENS)
        {
            let why = format!("must be at least {FEWEST_TOKENS}");
            return Err(ConfigError::new(["catalog_tokens"], why));
        }
        Ok(())
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Library)) -> Self {
        change(Arc::make_mut(&mut self.library));
        self
    }
}

#[async_trait]
impl ContextProvider for Skills {
    fn name(&self) -> &str {
        NAME
    }

    fn install(&mut self, ext: &mut Installer) -> Result<(), BoxError> {
        self.configure(ext.config()?)?;
        ext.contribute(Library::clone(&self.library));
        let gate = Hook::new().ignores_origins();
        ext.on_with(gate, active::gate);
        let library = self.library.clone();
        ext.on_with(gate, async move |call: &ToolGate, run: Run| {
            active::wait_for_guards(&library, call, &run).await
        });
        let library = self.library.clone();
        ext.on(async move |_: &Fence, run: Run| active::fence(&library, &run).await);
        if !self.library.presets.is_empty() {
            // Early, so that a fallback has the last word.
            ext.on_with(Hook::new().priority(-100).guards_nothing(), active::model);
        }
        let library = self.library.clone();
        let commands = Commands {
            library: library.clone(),
            folder: self.menu_folder.clone().unwrap_or_else(|| ".".into()),
            host: ext.host(),
        };
        ext.tool_source(Tools::new(library.clone()))
            .command_source(commands)
            .on(async move |_: &Context, run: Run| invoke::attach(&library, &run).await);
        Ok(())
    }

    async fn on_invoking(&self, run: &Run) -> Result<ContextResult, BoxError> {
        let nothing = ContextResult::default();
        // Outside a session, tools are listed or called, and no model reads a prompt.
        if run.session().is_empty() {
            return Ok(nothing);
        }
        let listing = self.library.of_run(run).await?;
        report_faults(&listing, run)?;
        let skills = listing.advertised();
        // An agent file or a sub-agent may have been given other tools only.
        if skills.is_empty() || !run.tools().await?.iter().any(|tool| tool.name == LOAD) {
            return Ok(nothing);
        }
        self.library.mark_source(&skills, run);
        Ok(nothing.instructions(self.library.catalog(&skills, run).text))
    }
}

/// Names the broken skills once in a session, and again when they change.
fn report_faults(listing: &Listing, run: &Run) -> Result<(), BoxError> {
    let faults = listing.skipped.iter().filter(|skipped| skipped.is_fault);
    let mut faults: Vec<_> = faults
        .map(|at| format!("{}: {}", at.path, at.reason))
        .collect();
    if faults.is_empty() || run.info().parent.is_some() {
        return Ok(());
    }
    let more = faults.split_off(faults.len().min(MOST_FAULTS_NAMED)).len();
    faults.extend((more > 0).then(|| format!("and {more} more")));
    let record = json!({ "summary": "some skills are skipped", "faults": faults });
    if run.last_record(FAULTS).as_ref() != Some(&record) {
        run.record(FAULTS, record)?;
        for fault in faults {
            run.report_failure("discovery", fault, "skill skipped", "");
        }
    }
    Ok(())
}
