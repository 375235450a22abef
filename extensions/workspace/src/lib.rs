//! Tools for files, search and the shell, and a project's instructions: see [`Workspace`].

mod bash;
mod blocking;
pub mod bundled;
mod files;
mod instructions;
mod missing;
mod path;
mod search;
mod settings;
mod tool;

use std::{fmt, sync::Arc, time::Duration};

use bash::Bash;
pub use instructions::InstructionFiles;
use settings::{Settings, Table};
use tenon_core::{BoxError, Extension, Installer};
use tenon_kit::point::MayRead;
use tool::Action;

/// Lets an agent work in its run's folder, with `read_file`, `write_file`, `edit_file`, `bash`,
/// `grep` and `glob`, and tells it the project's instructions.
///
/// It forbids nothing by itself: each tool says what it would touch, for a guard to judge. What
/// `[ext.workspace]` sets replaces what is set here, except that hidden variables add up.
///
/// ```
/// use serde_json::json;
/// use tenon_core::{Agent, testing::{ScriptedModel, Turn}};
/// use tenon_workspace::Workspace;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let folder = tempfile::tempdir()?;
/// let agent = Agent::builder("helper")
///     .model(ScriptedModel::new([
///         Turn::call("write_file", json!({ "path": "notes.txt", "content": "Buy tea." })),
///         Turn::text("Noted."),
///     ]))
///     .with(Workspace::default().hide_env(["OPENAI_API_KEY"]))
///     .build()?;
///
/// agent.session("s1").folder(folder.path()).run("Note that I need tea.").await?;
/// assert_eq!(std::fs::read_to_string(folder.path().join("notes.txt"))?, "Buy tea.");
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Workspace {
    settings: Settings,
    instruction_files: InstructionFiles,
}

impl Workspace {
    /// Keeps these variables from `bash`. A name may have one `*`, as in `AWS_*`. All of `TENON_*`
    /// but `TENON_HOME` are hidden anyway.
    pub fn hide_env(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.hidden.names.extend(strings(names));
        self
    }

    /// Keeps from `bash` any variable that holds one of these secrets, whatever its name.
    pub fn hide_values(mut self, values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.hidden.values.extend(strings(values));
        self
    }

    /// Gives `bash` these variables too. Those that are hidden stay so.
    pub fn env(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.settings.variables.extend(variables);
        self
    }

    /// Offers only these of the six tools.
    pub fn tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.tools = Some(strings(names).collect());
        self
    }

    /// Gives the tools and the instructions only to users with one of these roles.
    pub fn roles(mut self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.roles = Some(strings(roles).collect());
        self
    }

    /// How long a command may run if its call gives no time-out. The default is two minutes.
    pub fn shell_timeout(mut self, limit: Duration) -> Self {
        self.settings.shell_timeout = Some(limit);
        self
    }

    /// The longest time-out that a call may ask for. The default is an hour.
    pub fn max_shell_timeout(mut self, limit: Duration) -> Self {
        self.settings.max_shell_timeout = Some(limit);
        self
    }

    /// Whether `AGENTS.md` and `CLAUDE.md` are read, as they are by default.
    pub fn instructions(mut self, read: bool) -> Self {
        self.settings.skip_instructions = !read;
        self
    }

    /// Tells the model the system, git's state, what the sandbox allows, and how to work on code. The
    /// built-in model and a server's ordinary users are spared it.
    pub fn briefing(mut self, give: bool) -> Self {
        self.settings.briefing = give;
        self
    }

    /// Adds the user's own instructions to the project's.
    pub fn instruction_files(mut self, files: InstructionFiles) -> Self {
        self.instruction_files = files;
        self
    }
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> impl Iterator<Item = String> {
    items.into_iter().map(Into::into)
}

impl Extension for Workspace {
    fn name(&self) -> &str {
        "workspace"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let settings = Arc::new(self.settings.with(ext.config::<Table>()?)?);
        ext.define::<MayRead>();
        ext.contribute(files::notes_to_keep());
        for tool in tool::selected(&settings)? {
            if tool.name() == Bash::NAME {
                ext.provide(settings.shell());
            }
            ext.shared_tool(tool);
        }
        instructions::install(ext, settings, self.instruction_files);
        Ok(())
    }
}

/// Shows nothing of the secrets that it holds.
impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workspace").finish_non_exhaustive()
    }
}
