//! What people ask of the bot itself.

use std::time::Duration;

use tenon_core::{BoxError, RunOptions};
use tenon_text::one_line;

use crate::{ADMIN_ROLE, Person, handler::Handler, prompt::TAG};

const MOST_LISTED: u64 = 10;
const LONGEST_TITLE: usize = 40;
/// A run still holds its session for a moment after its answer is sent.
const PATIENCE: Duration = Duration::from_secs(5);

/// Other words after a slash are ordinary text. The agent's own commands are not offered: they
/// were written for somebody at its terminal.
pub(crate) enum Command<'a> {
    Session(&'a str),
    Approvals,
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
            Command::Approvals => self.list_approvals(user).await?,
            Command::Decide {
                approve,
                code,
                reason,
            } => return self.decide(user, approve, code, reason).await,
        };
        self.say(text).await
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
