//! Who may run an extension's commands on a server.

use tenon_core::{Agent, CommandInfo, RunOptions};

use super::{Settings, is_owner};

/// Whom an extension's commands are for. Give it to `Installer::contribute`; without one they are
/// for everyone, anywhere.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CommandAudience {
    /// They show or change what is one person's, so they do not run in a group's chat.
    Private,
    /// The same, and they reach the server's own files or programs, so they are for admins.
    Admins,
}

impl CommandAudience {
    /// What the extension of `command` has said.
    pub fn of(agent: &Agent, command: &CommandInfo) -> Option<Self> {
        let mut all = agent.contributions::<Self>();
        let own = all.find(|(host, _)| host.name() == command.extension);
        own.map(|(_, audience)| *audience)
    }
}

impl Settings {
    /// Whether the user of `options` may run `command`. `admin_tools` and `grants` name it with its
    /// slash.
    pub fn allows_command(
        &self,
        agent: &Agent,
        options: &RunOptions,
        command: &CommandInfo,
    ) -> bool {
        let is_for_admins = CommandAudience::of(agent, command) == Some(CommandAudience::Admins);
        let name = format!("/{}", command.name);
        is_owner(options) || !self.withholds(&options.user, &name, is_for_admins)
    }
}
