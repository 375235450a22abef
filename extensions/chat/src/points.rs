//! The points that come before any session.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_core::hook::{Flow, HookFailed, Point, Reply};

/// A chat message arrives, before any session is touched. Commands such as `/session` pass here too.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ShouldRespond {
    /// Its text, less any mention of the bot.
    pub text: String,
    /// Who wrote it, such as `qq:10001`.
    #[serde(default)]
    pub user: String,
    /// What they call themselves.
    #[serde(default)]
    pub name: String,
    /// The group's id; null in a private chat.
    #[serde(default)]
    pub group: Option<String>,
    /// The bot's account.
    #[serde(default)]
    pub bot: String,
    /// It mentions the bot.
    #[serde(default)]
    pub mentioned: bool,
    /// How many pictures it has.
    #[serde(default)]
    pub images: usize,
    /// Whether it is answered, as things stand. At first: if it is private, a mention or a command, or has a keyword.
    #[serde(default)]
    pub respond: bool,
    /// Whether it is kept for `read_context` if it is a group's and is not answered.
    #[serde(default)]
    pub keep: bool,
}

/// What becomes of a chat message.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ShouldRespondReply {
    /// Whether it is answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub respond: Option<bool>,
    /// Whether it is kept, if it is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<bool>,
}

impl ShouldRespondReply {
    /// Has the message answered, or not.
    pub fn respond(respond: bool) -> Self {
        Self {
            respond: Some(respond),
            keep: None,
        }
    }

    /// Also says whether it is kept.
    pub fn keep(mut self, keep: bool) -> Self {
        self.keep = Some(keep);
        self
    }
}

impl Reply for ShouldRespondReply {
    /// Here `false` says something too.
    fn keys(&self) -> Vec<String> {
        let keys = [("respond", self.respond), ("keep", self.keep)].into_iter();
        keys.filter_map(|(key, value)| value.map(|_| key.into()))
            .collect()
    }
}

impl Point for ShouldRespond {
    const NAME: &'static str = "should_respond";
    const ON_FAILURE: &'static str = "message dropped";
    const GUARDS: bool = false;
    type Reply = ShouldRespondReply;
    /// Whether a hook failed, which no later one undoes.
    type Outcome = bool;

    fn apply(&mut self, reply: Self::Reply, _: &str, failed: &mut bool) -> Result<Flow, String> {
        if !*failed {
            self.respond = reply.respond.unwrap_or(self.respond);
            self.keep = reply.keep.unwrap_or(self.keep);
        }
        Ok(Flow::Next)
    }

    fn fail(&mut self, _: &HookFailed, failed: &mut bool) -> Flow {
        self.respond = false;
        self.keep = false;
        *failed = true;
        Flow::End
    }

    fn unreleased_text(&self) -> Option<Cow<'_, str>> {
        Some(Cow::Borrowed(&self.text))
    }
}

/// Somebody pokes the bot in a chat. No session is touched, and no model asked.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Poke {
    /// The answer, as things stand.
    #[serde(default)]
    pub text: String,
    /// Who poked, such as `qq:10001`.
    #[serde(default)]
    pub user: String,
    /// The group's id; null in a private chat.
    #[serde(default)]
    pub group: Option<String>,
    /// The bot's account.
    #[serde(default)]
    pub bot: String,
}

/// What a poke gets.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PokeReply {
    /// Replaces the answer. What does not fit one message is cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The poke gets no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignore: Option<bool>,
}

impl PokeReply {
    /// Replaces the answer.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: Some(text.into()),
            ignore: None,
        }
    }

    /// The poke gets no answer.
    pub fn ignore() -> Self {
        Self {
            text: None,
            ignore: Some(true),
        }
    }
}

impl Reply for PokeReply {}

impl Point for Poke {
    const NAME: &'static str = "poke_reply";
    const ON_FAILURE: &'static str = "no answer";
    const GUARDS: bool = false;
    type Reply = PokeReply;
    /// Whether it gets no answer.
    type Outcome = bool;

    fn apply(&mut self, reply: PokeReply, _: &str, ignored: &mut bool) -> Result<Flow, String> {
        if let Some(text) = reply.text {
            self.text = text;
        }
        *ignored |= reply.ignore == Some(true);
        Ok(Flow::end_if(*ignored))
    }

    fn fail(&mut self, _: &HookFailed, ignored: &mut bool) -> Flow {
        *ignored = true;
        Flow::End
    }
}
