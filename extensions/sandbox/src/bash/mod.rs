//! `bash`, confined to the workspace.
//!
//! Before a call's gates, `reach` finds what it can reach. Then `launch` lays out its file system,
//! and `running` follows it and checks what it did.

mod home;
mod launch;
mod layout;
mod partial;
mod reach;
mod repositories;
mod running;
mod scripts;
mod store;
mod tool;

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use parking_lot::Mutex;
use store::Store;
use tenon_confine::Command;
use tenon_core::{BoxError, Hook, Host, Installer, Run, point::ToolGate};
use tenon_kit::shell::{SandboxSummary, ScriptSandbox};

use crate::{
    Isolation, Shared, blocking, jobs,
    network::Sessions,
    scratch::ScratchFolders,
    toolchains::{Toolchains, Variables},
};

/// What only the program that embeds the sandbox can say.
#[derive(Clone, Debug, Default)]
pub(crate) struct Setup {
    /// Confine where the system can, if `bash` is not set.
    pub by_default: bool,
    pub cache_folder: Option<PathBuf>,
    pub own_folders: Vec<PathBuf>,
    /// Agents that give the same one share their sessions' networks and jobs.
    pub sessions_key: Option<PathBuf>,
}

/// What all confined commands of an agent share.
struct Shell {
    shared: Arc<Shared>,
    host: Host,
    /// Where the system can confine nothing, nothing runs.
    is_required: bool,
    isolation: OnceLock<Isolation>,
    has_said_why: AtomicBool,
    /// Tenon's, which no command sees.
    own_folders: Vec<PathBuf>,
    store: Store,
    temporary: Arc<ScratchFolders>,
    sessions: Arc<Sessions>,
    /// The last used comes first.
    toolchains: Mutex<Vec<Arc<Toolchains>>>,
}

pub(crate) fn install(ext: &mut Installer, shared: Arc<Shared>, setup: Setup) {
    if !shared.settings.bash.unwrap_or(setup.by_default) {
        return;
    }
    let temporary = setup.cache_folder.as_ref().map(|cache| cache.join("tmp"));
    let temporary = Arc::new(ScratchFolders::for_shell(temporary, shared.settings.keep()));
    let shell = Arc::new(Shell {
        host: ext.host(),
        is_required: shared.settings.bash.is_some(),
        isolation: OnceLock::new(),
        has_said_why: AtomicBool::new(false),
        own_folders: setup.own_folders,
        store: Store::new(setup.cache_folder),
        temporary: temporary.clone(),
        sessions: Sessions::of(setup.sessions_key.as_deref()),
        toolchains: Mutex::default(),
        shared,
    });
    let bash = Arc::new(tool::Bash(shell.clone()));
    ext.shared_tool(bash.clone());
    let gate = Hook::new().ignores_origins();
    ext.on_with(gate, async |call: &ToolGate, run: Run| {
        Ok(tool::judge(call, &run))
    });
    jobs::install(ext, shell.sessions.clone(), bash);
    ext.provide(ScriptSandbox::new(scripts::Scripts(shell.clone())));
    ext.provide(shell.summary());
    ext.task(temporary.prune_periodically(ext.host()));
    ext.task(shell.keep_house());
}

impl Shell {
    async fn isolation(self: &Arc<Self>) -> Result<Isolation, BoxError> {
        if let Some(isolation) = self.isolation.get() {
            return Ok(isolation.clone());
        }
        let support = self.shared.detected().await?;
        let shell = self.clone();
        blocking(move || {
            shell
                .isolation
                .get_or_init(|| Isolation::with(support))
                .clone()
        })
        .await
    }

    /// It goes by the settings alone: finding out what the system can do would slow every start.
    fn summary(&self) -> SandboxSummary {
        let settings = &self.shared.settings;
        let also = |folders: &Option<Vec<PathBuf>>| -> String {
            let folders = folders.iter().flatten();
            folders.map(|it| format!(", {}", it.display())).collect()
        };
        let write = also(&settings.bash_write);
        let read = also(&settings.bash_read);
        let network = if self.has_open_network() {
            "They have the network"
        } else {
            "They reach only allowed hosts: name others in `hosts`"
        };
        SandboxSummary(format!(
            "commands write only the working folder{write}; they read toolchains{read}, and no \
             credentials. {network}. Keep `unconfined` for what needs it, such as git push."
        ))
    }

    fn has_open_network(&self) -> bool {
        self.shared.settings.bash_network == Some(true)
    }

    /// Finishes what a killed process left, and at the end removes what is no longer used.
    async fn keep_house(self: Arc<Self>) -> Result<(), BoxError> {
        let Some(commands) = self.store.earlier_commands() else {
            self.host.closing().cancelled().await;
            self.store.close();
            return Ok(());
        };
        if commands.read_dir()?.next().is_some() {
            let host = self.host.clone();
            blocking(move || running::recover(&commands, &host)).await?;
        }
        self.host.closing().cancelled().await;
        self.store.close();
        Ok(blocking(move || self.store.prune(self.shared.settings.keep())).await??)
    }
}

/// The variables that `command` would inherit.
fn variables_of(command: Command) -> (Command, Variables) {
    let mut variables = Variables::new();
    let command = command.edit_inherited(|all| variables.clone_from(all));
    (command, variables)
}
