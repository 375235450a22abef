//! A code interpreter, and a shell that is confined to the workspace: see [`Sandbox`].

mod bash;
pub mod bundled;
mod git;
mod interpreter;
mod isolation;
mod jobs;
mod network;
mod paths;
mod private_folder;
mod scratch;
mod settings;
mod stamp;
mod toolchains;
mod units;
mod watch;

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

pub use isolation::Isolation;
use settings::Settings;
use tenon_confine::Support;
use tenon_core::{BoxError, Extension, Installer};
use tenon_kit::point::Fence;
use units::{Size, Time};

/// The name of the tool that runs code.
pub const CODE_INTERPRETER: &str = "code_interpreter";

/// Gives an agent `code_interpreter`, which runs Python, JavaScript and shell code with no network
/// and none of the user's files. Where the system cannot confine the code, it does not run.
///
/// What `[ext.sandbox]` sets replaces what is set here.
///
/// ```
/// use serde_json::json;
/// use tenon_core::{Agent, RunOptions, testing::ScriptedModel};
/// use tenon_sandbox::Sandbox;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::builder("helper").model(ScriptedModel::new([])).with(Sandbox::default()).build()?;
///
/// let code = json!({ "language": "shell", "code": "echo $((6 * 7))" });
/// let result = agent.standalone(RunOptions::default()).call_tool("code_interpreter", code).await?;
/// # #[cfg(target_os = "linux")]
/// assert_eq!(result.content.text(), "42\n");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sandbox {
    settings: Settings,
    folder: Option<PathBuf>,
    support: Option<Support>,
    shell: bash::Setup,
}

impl Sandbox {
    /// Keeps the sessions' scratch folders in `folder`, so that they outlast the process. Otherwise
    /// they are temporary, and go when the agent does.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Whether `code_interpreter` is on offer. By default it is, except to the built-in model.
    pub fn interpreter(mut self, offered: bool) -> Self {
        self.settings.interpreter = Some(offered);
        self
    }

    /// How long code may run. The default is 30 seconds.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.settings.timeout = Some(Time(limit));
        self
    }

    /// How much memory code may use. The default is 512 MB.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.settings.memory = Some(Size(bytes));
        self
    }

    /// How many processes code may have at once. The default is 64.
    pub fn processes(mut self, count: u64) -> Self {
        self.settings.processes = Some(count);
        self
    }

    /// How large a file code may write. The default is 128 MB.
    pub fn file_size(mut self, bytes: u64) -> Self {
        self.settings.file_size = Some(Size(bytes));
        self
    }

    /// How much code may print before it is ended. The default is 16 MB.
    pub fn output(mut self, bytes: u64) -> Self {
        self.settings.output = Some(Size(bytes));
        self
    }

    /// How much a session's scratch folder may hold. The default is 512 MB.
    pub fn disk(mut self, bytes: u64) -> Self {
        self.settings.disk = Some(Size(bytes));
        self
    }

    /// How long a scratch folder is kept after its last use. The default is seven days.
    pub fn keep(mut self, time: Duration) -> Self {
        self.settings.keep = Some(Time(time));
        self
    }

    /// Confines the workspace extension's `bash` to the working folder, so that it need not ask.
    /// Where the system can confine nothing, `bash` then runs nothing.
    pub fn bash(mut self, confined: bool) -> Self {
        self.settings.bash = Some(confined);
        self
    }

    /// Unless [`bash`](Self::bash) is set, confines `bash` as far as the system can. Where that is
    /// not all the way, commands ask first.
    pub fn bash_by_default(mut self) -> Self {
        self.shell.by_default = true;
        self
    }

    /// Keeps the confined commands' home folders, downloads and temporary files in `folder`, so that
    /// they outlast the process. Otherwise they go when the agent does.
    pub fn cache_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.shell.cache_folder = Some(std::path::absolute(&folder).unwrap_or(folder));
        self
    }

    /// Keeps these folders from the confined `bash`, even inside the workspace.
    pub fn hide(mut self, folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.shell
            .own_folders
            .extend(folders.into_iter().map(Into::into));
        self
    }

    /// Gives the confined `bash` these variables though they look like credentials. A name may have
    /// a `*`.
    pub fn bash_env(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let all = self.settings.bash_env.get_or_insert_default();
        all.extend(names.into_iter().map(Into::into));
        self
    }

    /// Lets the confined `bash` use the machine's network, past the rules about hosts.
    pub fn bash_network(mut self, allowed: bool) -> Self {
        self.settings.bash_network = Some(allowed);
        self
    }

    /// Lets the confined `bash` read these paths too. They start at the working folder, `/` or `~`.
    pub fn bash_read(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let all = self.settings.bash_read.get_or_insert_default();
        all.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Lets the confined `bash` read and write these paths too.
    pub fn bash_write(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let all = self.settings.bash_write.get_or_insert_default();
        all.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Confines with these means instead of detecting them, to try how an older kernel fares.
    pub fn using(mut self, support: Support) -> Self {
        self.support = Some(support);
        self
    }
}

/// What the two tools share.
struct Shared {
    settings: Settings,
    support: OnceLock<Support>,
}

impl Shared {
    /// The system's means of confinement, detected at first use.
    async fn detected(self: &Arc<Self>) -> Result<Support, BoxError> {
        if let Some(support) = self.support.get() {
            return Ok(*support);
        }
        let shared = self.clone();
        blocking(move || *shared.support.get_or_init(Support::detect)).await
    }

    /// The same; an error if they are too few.
    async fn support(self: &Arc<Self>) -> Result<Support, BoxError> {
        let support = self.detected().await?;
        support
            .check()
            .map_err(|why| format!("Nothing was run, because {why}."))?;
        Ok(support)
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, BoxError> {
    Ok(tokio::task::spawn_blocking(work).await?)
}

impl Extension for Sandbox {
    fn name(&self) -> &str {
        "sandbox"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let shared = Arc::new(Shared {
            settings: self.settings.with(ext.config()?)?,
            support: self.support.map(OnceLock::from).unwrap_or_default(),
        });
        ext.define::<Fence>();
        ext.define::<tenon_kit::point::Irreplaceable>();
        let folders = Arc::new(scratch::ScratchFolders::for_interpreter(
            self.folder,
            shared.settings.keep(),
        ));
        ext.task(folders.clone().prune_periodically(ext.host()));
        if shared.settings.interpreter != Some(false) {
            ext.tool(interpreter::Interpreter::new(shared.clone(), folders));
        }
        bash::install(ext, shared, self.shell);
        Ok(())
    }
}
