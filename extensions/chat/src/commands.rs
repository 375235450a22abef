//! What people ask of the bot itself.

use std::time::Duration;

use tenon_core::{BoxError, CommandInfo, RunOptions};
use tenon_kit::serving::CommandAudience;
use tenon_text::one_line;

use crate::{ADMIN_ROLE, Person, handler::Handler, prompt::TAG};

const MOST_LISTED: u64 = 10;
const LONGEST_TITLE: usize = 40;
const LONGEST_LISTING: usize = 120;
/// A run still holds its session for a moment after its answer is sent.
const PATIENCE: Duration = Duration::from_secs(5);

/// These come before extensions' commands. Any other word after a slash is ordinary text.
pub(crate) enum Command<'a> {
    Session(&'a str),
    List,
    Approvals,
    Answer {
        code: &'a str,
        text: &'a str,
    },
    Decide {
        approve: bool,
        code: &'a str,
        reason: &'a str,
    },
}

impl<'a> Command<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (name, rest) = first_word(text);
        let (code, reason) = first_word(rest);
        let decide = |approve| Self::Decide {
            approve,
            code,
            reason,
        };
        Some(match name {
            "/session" => Self::Session(rest),
            "/commands" => Self::List,
            "/answer" => Self::Answer { code, text: reason },
            "/approvals" => Self::Approvals,
            "/approve" => decide(true),
            "/deny" => decide(false),
            _ => return None,
        })
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

impl Handler {
    pub async fn run_command(
        &self,
        command: Command<'_>,
        sender: &Person,
        options: RunOptions,
    ) -> Result<(), BoxError> {
        let user = &options.user;
        let may_change =
            !self.conversation().is_group || sender.is_moderator || user.has_role(ADMIN_ROLE);
        let text = match command {
            Command::Session("list") => self.list_sessions().await?,
            Command::Session("new" | "compact") if !may_change => self.phrases().moderators_only(),
            Command::Session("new") => {
                self.sessions().archive().await?;
                self.phrases().renewed()
            }
            Command::Session("compact") => return self.compact(options).await,
            Command::Session(_) => self.phrases().session_usage(),
            Command::List => self.list_commands(&options),
            Command::Answer { code, text } => {
                return match self.find_waiting(user, code).await? {
                    Some(request) => self.answer(&request, user, text).await,
                    None => Ok(()),
                };
            }
            Command::Approvals => self.list_approvals(user).await?,
            Command::Decide {
                approve,
                code,
                reason,
            } => return self.decide(user, approve, code, reason).await,
        };
        self.say(text).await
    }

    /// The extension's command that `text` names.
    pub fn extensions_command(&self, text: &str) -> Option<CommandInfo> {
        let (word, _) = first_word(text);
        self.agent.command(word.strip_prefix('/')?)
    }

    /// Why the user of `options` may not run `command` here.
    pub fn refusal_of(&self, command: &CommandInfo, options: &RunOptions) -> Option<String> {
        if !self
            .chats
            .rights()
            .allows_command(&self.agent, options, command)
        {
            return Some(self.phrases().admins_only());
        }
        let is_private = CommandAudience::of(&self.agent, command).is_some();
        (is_private && self.conversation().is_group).then(|| self.phrases().private_only())
    }

    fn list_commands(&self, options: &RunOptions) -> String {
        let mut lines = vec!["/session  /approvals  /approve  /deny  /answer".to_owned()];
        for command in self.agent.current_commands() {
            if self.refusal_of(&command, options).is_none() {
                let line = format!("/{}  {}", command.name, command.description);
                lines.push(one_line(&line, LONGEST_LISTING));
            }
        }
        lines.join("\n")
    }

    async fn list_sessions(&self) -> Result<String, BoxError> {
        let open = self.sessions().open().await?;
        let count = self.sessions().count().await?;
        let mut lines = Vec::new();
        for number in (count.saturating_sub(MOST_LISTED) + 1..=count).rev() {
            let id = self.conversation().session(number);
            let Some(session) = self.agent.store().session(&id).await? else {
                continue;
            };
            let title = session.digest.title.split(&format!("<{TAG}")).next();
            let title = one_line(title.unwrap_or_default(), LONGEST_TITLE);
            lines.push(if open.as_ref() == Some(&id) {
                self.phrases().current(number, &title)
            } else {
                self.phrases().archived(number, &title)
            });
        }
        Ok(if lines.is_empty() {
            self.phrases().no_sessions()
        } else {
            lines.join("\n")
        })
    }

    /// It calls the model, so it counts as a message.
    async fn compact(&self, options: RunOptions) -> Result<(), BoxError> {
        let Some(id) = self.sessions().open().await? else {
            return self.say(self.phrases().not_compacted()).await;
        };
        if !self.take_quota(&options.user).await? {
            return Ok(());
        }
        let session = self.agent.session(id).options(options).patience(PATIENCE);
        let before = session.history().await?.to_vec();
        session.command("compact", "").await?;
        let text = if session.history().await?.to_vec().starts_with(&before) {
            self.phrases().not_compacted()
        } else {
            self.phrases().compacted()
        };
        self.say(text).await
    }
}
