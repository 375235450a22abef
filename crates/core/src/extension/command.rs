//! What a user asks of an extension by name, such as `/compact`.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Registered;
use crate::{
    ApprovalRequest, BoxError, Host, Installer, Run, Trust,
    hook::{Fault, catch_panic},
};

type Execute =
    dyn Fn(String, Run) -> BoxFuture<'static, Result<CommandReply, BoxError>> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Command {
    pub info: CommandInfo,
    pub host: Host,
    execute: Arc<Execute>,
}

impl Command {
    /// Runs it with the rest of the user's line, and catches its panics.
    pub async fn run(&self, line: &str, run: &Run) -> Result<CommandReply, Fault> {
        let execute = &self.execute;
        let work = execute(line.to_owned(), run.for_extension(&self.host));
        Ok(catch_panic(work).await??)
    }
}

/// Commands that come and go.
#[async_trait]
pub trait CommandSource: Send + Sync + 'static {
    /// The name and description of each that it knows now.
    fn commands(&self) -> Vec<(String, String)>;

    /// Whether `name` is for it to run, even if it does not know that command yet.
    fn claims(&self, name: &str) -> bool;

    /// Runs a command that it claimed, with the rest of the user's line.
    async fn execute(&self, name: &str, line: &str, run: Run) -> Result<CommandReply, BoxError>;
}

impl Installer {
    pub(super) fn add_command(
        &mut self,
        name: &str,
        description: &str,
        execute: Box<Execute>,
    ) -> &mut Self {
        let what = format!("the command `{name}`");
        self.register(Trust::Contribute, &what, |all, host| {
            if name.is_empty() || name.contains(|c: char| c.is_whitespace() || c == '/') {
                return Err(format!(
                    "{name:?} is not a command name: use one word, with no slash"
                ));
            }
            if let Some(other) = all.commands.iter().find(|other| other.info.name == name) {
                let other = &other.info.extension;
                return Err(format!("`{other}` has a command `{name}` too"));
            }
            let info = CommandInfo {
                name: name.to_owned(),
                description: description.to_owned(),
                extension: host.name().to_owned(),
            };
            all.commands.push(Command {
                info,
                host,
                execute: execute.into(),
            });
            Ok(())
        })
    }

    /// Adds commands that come and go. A fixed command of the same name comes first.
    pub fn command_source(&mut self, source: impl CommandSource) -> &mut Self {
        self.register(Trust::Contribute, "a command source", |all, host| {
            all.command_sources.push((host, Arc::new(source)));
            Ok(())
        })
    }
}

impl Registered {
    pub fn sourced_commands(&self) -> impl Iterator<Item = CommandInfo> {
        self.command_sources.iter().flat_map(|(host, source)| {
            source
                .commands()
                .into_iter()
                .map(|(name, description)| CommandInfo {
                    name,
                    description,
                    extension: host.name().to_owned(),
                })
        })
    }

    pub fn command(&self, name: &str) -> Option<Command> {
        let fixed = self.commands.iter().find(|it| it.info.name == name);
        fixed.cloned().or_else(|| self.claimed_command(name))
    }

    fn claimed_command(&self, name: &str) -> Option<Command> {
        let mut sources = self.command_sources.iter();
        let (host, source) = sources.find(|(_, source)| source.claims(name))?.clone();
        let name = name.to_owned();
        Some(Command {
            info: CommandInfo {
                name: name.clone(),
                description: String::new(),
                extension: host.name().to_owned(),
            },
            host,
            execute: Arc::new(move |line, run| {
                let source = source.clone();
                let name = name.clone();
                Box::pin(async move { source.execute(&name, &line, run).await })
            }),
        })
    }
}

/// A command, as a front end lists it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CommandInfo {
    /// Its name, without a slash.
    pub name: String,
    /// What it does.
    pub description: String,
    /// Whose it is.
    pub extension: String,
}

/// What a command asks its front end to do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CommandReply {
    /// Shown to the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Sent as the user's next message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Set by the core, in place of the others: the command has asked this, and waits.
    #[serde(skip)]
    pub question: Option<Box<ApprovalRequest>>,
}

impl CommandReply {
    /// Has `prompt` sent as the user's next message.
    pub fn prompt(prompt: impl Into<String>) -> Self {
        Self {
            prompt: Some(prompt.into()),
            ..Self::default()
        }
    }
}

impl From<String> for CommandReply {
    fn from(text: String) -> Self {
        Self {
            text: Some(text),
            ..Self::default()
        }
    }
}

impl From<&str> for CommandReply {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<()> for CommandReply {
    fn from((): ()) -> Self {
        Self::default()
    }
}
