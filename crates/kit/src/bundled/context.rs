//! What a program knows when it makes an extension.

use std::{
    any::Any,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::{Map, Value};
use tenon_core::{AgentBuilder, BoxError, Child};

use super::{Plugin, ProjectRoot, SeenFile};
use crate::Variables;

/// An `[ext.NAME]` table.
pub type Table = Map<String, Value>;

/// What the program knows before it reads any config.
#[derive(Default)]
pub struct Program {
    /// The working folder.
    pub folder: PathBuf,
    /// The user's folder of config and extensions.
    pub config_folder: PathBuf,
    /// Where lasting data goes.
    pub data_folder: PathBuf,
    /// Where what can be made again goes.
    pub cache_folder: PathBuf,
    /// The organisation's folder of config and extensions.
    pub organisation_folder: PathBuf,
    /// The user's home.
    pub home: Option<PathBuf>,
    /// Its environment variables.
    pub variables: Variables,
    /// The agent file that it runs.
    pub agent_file: Option<PathBuf>,
    /// Whether sessions are stored. If not, an extension should store nothing either.
    pub saves: bool,
    /// Whether projects are loaded whatever their files are.
    pub trusts_all: bool,
    /// Whether hooks may run commands in a replay.
    pub replays_commands: bool,
    /// Values of types that the kit does not know, for [`service`](Self::service).
    pub services: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Program {
    /// The variable's value without the space around it, unless that leaves nothing.
    pub fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(name)?.trim().to_owned();
        (!value.is_empty()).then_some(value)
    }

    /// Its variables as a function, which is how extensions' builders take them.
    pub fn lookup(&self) -> impl Fn(&str) -> Option<String> + Send + Sync + use<> {
        let variables = self.variables.clone();
        move |name| variables.get(name)
    }

    /// The user's own copy of a project's file or folder, such as `.claude/commands`. It is in
    /// their home, or where `CLAUDE_CONFIG_DIR` or `CODEX_HOME` says.
    pub fn user_path(&self, name: &str) -> Option<PathBuf> {
        for (folder, variable) in [(".claude", "CLAUDE_CONFIG_DIR"), (".codex", "CODEX_HOME")] {
            if let Ok(inside) = Path::new(name).strip_prefix(folder)
                && let Some(moved) = self.variable(variable)
            {
                let under_home = moved.strip_prefix("~/").zip(self.home.as_ref());
                let moved = match under_home {
                    Some((rest, home)) => home.join(rest),
                    None => self.folder.join(&moved),
                };
                return Some(moved.join(inside));
            }
        }
        Some(self.home.as_ref()?.join(name))
    }

    /// The service of this type.
    pub fn service<T: Any>(&self) -> Option<&T> {
        self.services.iter().find_map(|any| any.downcast_ref())
    }
}

/// What the program and all its extensions keep from the model.
#[derive(Default)]
pub struct Guarded {
    /// The variables that hold credentials, set or not. No command inherits them.
    pub variables: Vec<String>,
    /// The credentials themselves. No command inherits a variable that has one.
    pub credentials: Vec<String>,
    /// Every value to redact: the credentials, and the secrets that extensions worked out.
    pub redacted: Vec<String>,
    /// The folders that the model must not write.
    pub folders: Vec<PathBuf>,
    /// The tools' names that a server keeps for admins.
    pub admin_tools: Vec<&'static str>,
}

/// A sub-agent as its agent file describes it.
pub struct SubAgentFile {
    /// The parent's builder, with what supplies the sub-agent's tools.
    pub parent: AgentBuilder,
    /// The sub-agent.
    pub child: Child,
    /// The file's `description`.
    pub description: Option<String>,
}

/// One extension's view of the program and its config. Keys start inside the extension's table.
pub trait Context {
    /// Folders, variables and flags.
    fn program(&self) -> &Program;

    /// The secrets and folders to keep from the model.
    fn guarded(&self) -> &Guarded;

    /// Whether it has the table that it may need, and is not disabled.
    fn is_on(&self) -> bool;

    /// Its table, with its paths resolved. It is empty if the config has none.
    fn table(&self) -> &Table;

    /// The same, to change what the extension will read as its config.
    fn table_mut(&mut self) -> &mut Table;

    /// The table of the bundled extension `name`, with its paths resolved, if it is set.
    fn table_of(&self, name: &str) -> Option<Table>;

    /// The path at `key`, if that is text that is not blank. Unlike the table's, it need not be
    /// UTF-8.
    fn path(&self, key: &[&str]) -> Option<PathBuf>;

    /// Whether the organisation sets `key`.
    fn is_fixed(&self, key: &[&str]) -> bool;

    /// The roots of the trusted projects, outermost first. A main project is followed by its linked
    /// worktree.
    fn projects(&self) -> Vec<&Path>;

    /// Every folder whose files apply here, trusted or not, outermost first: trusted ones above the
    /// repository, and each from its root down to the working folder. In a linked worktree, each
    /// comes after its twin in the main project.
    fn project_roots(&self) -> Vec<ProjectRoot>;

    /// Whether the user trusts the project that the working folder is in.
    fn is_folder_trusted(&self) -> bool;

    /// The variables that the user's and trusted projects' settings give to commands. None of them
    /// can undo confinement.
    fn command_variables(&self) -> Vec<(String, String)>;

    /// The root of the project whose config sets `key`, or else the working folder.
    fn root_of(&self, key: &[&str]) -> &Path;

    /// Whether it is a project's config that sets `key`.
    fn is_from_project(&self, key: &[&str]) -> bool;

    /// The paths and bytes of its [project files](super::ProjectFile), as they were trusted.
    fn files(&self) -> &[(PathBuf, Vec<u8>)];

    /// The same with where each is from, and every copy of its
    /// [restricting](super::ProjectFile::restricting) files. The user's come first, then the
    /// projects', then the machine's.
    fn seen_files(&self) -> &[SeenFile];

    /// The Claude Code plugins that are installed and on.
    fn plugins(&self) -> &[Plugin];

    /// The only preset that may be used, if the organisation sets one.
    fn fixed_preset(&self) -> Option<&str>;

    /// The names of the presets that the config defines.
    fn presets(&self) -> Vec<String>;

    /// Says why, if there is no such preset.
    fn check_preset(&self, name: &str) -> Result<(), String>;

    /// Each preset that has fallbacks, with them.
    fn fallbacks(&self) -> Vec<(String, Vec<String>)>;

    /// The sub-agent `name` from its [agent file](super::Role::AgentFile). `preset` replaces the
    /// file's model.
    fn sub_agent(
        &self,
        parent: AgentBuilder,
        name: &str,
        preset: Option<&str>,
    ) -> Result<SubAgentFile, BoxError>;
}
