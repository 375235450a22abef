//! `[ext.chat]`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::ConfigError;

use crate::phrases::Language;

/// They share one stored record, which each message of the group rewrites.
const MOST_CONTEXT_MESSAGES: usize = 500;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// The language of Tenon's own replies.
    #[schemars(extend("x-zh" = "Tenon 自身回复所用的语言。"))]
    pub language: Language,
    /// Users with no quota, who may approve calls.
    #[schemars(extend("x-zh" = "不受配额限制、可以审批调用的用户。"))]
    pub admins: Vec<String>,
    /// Words that it answers to in a group.
    #[schemars(extend("x-zh" = "在群聊中触发回复的词。"))]
    pub keywords: Vec<String>,
    /// How many messages are kept for each group.
    #[schemars(extend("x-zh" = "每个群保留多少条消息。"))]
    pub context_messages: usize,
    /// The most images for each message.
    #[schemars(extend("x-zh" = "每条消息最多的图片数。"))]
    pub max_images: usize,
    /// How long a session may be idle.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String", extend("x-zh" = "会话闲置多久后归档。"))]
    pub archive_after: Duration,
    /// How long a reply waits for a connection.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String", extend("x-zh" = "回复等待连接的最长时间。"))]
    pub reply_lifetime: Duration,
    /// The time between answers to one person's pokes.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String", extend("x-zh" = "回应同一人戳一戳的最短间隔。"))]
    pub poke_interval: Duration,
    #[schemars(extend("x-zh" = "配额，0 表示不限。"))]
    pub quota: Quota,
}

/// 0 is no limit.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Quota {
    /// How long until it starts again.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String", extend("x-zh" = "配额重置的周期。"))]
    pub period: Duration,
    /// Messages for one person.
    #[schemars(extend("x-zh" = "每人的消息数。"))]
    pub user_messages: u64,
    /// Messages for one group.
    #[schemars(extend("x-zh" = "每个群的消息数。"))]
    pub group_messages: u64,
    /// Tokens for one person.
    #[schemars(extend("x-zh" = "每人的 token 数。"))]
    pub user_tokens: u64,
    /// Tokens for one group.
    #[schemars(extend("x-zh" = "每个群的 token 数。"))]
    pub group_tokens: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            language: Language::En,
            admins: Vec::new(),
            keywords: Vec::new(),
            context_messages: 50,
            max_images: 4,
            archive_after: Duration::from_hours(12),
            reply_lifetime: Duration::from_hours(1),
            poke_interval: Duration::from_secs(10),
            quota: Quota::default(),
        }
    }
}

impl Default for Quota {
    fn default() -> Self {
        Self {
            period: Duration::from_hours(24),
            user_messages: 200,
            group_messages: 1000,
            user_tokens: 0,
            group_tokens: 0,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), ConfigError> {
        let is_id = |id: &String| {
            let parts = id.split_once(':');
            parts.is_some_and(|(realm, person)| !realm.is_empty() && !person.is_empty())
        };
        if let Some(at) = self.admins.iter().position(|id| !is_id(id)) {
            let why = "expected a platform and an account, such as \"qq:10001\"";
            return Err(ConfigError::new(["admins", &at.to_string()], why));
        }
        if let Some(at) = self.keywords.iter().position(|it| it.trim().is_empty()) {
            let why = "a keyword cannot be blank";
            return Err(ConfigError::new(["keywords", &at.to_string()], why));
        }
        if self.context_messages > MOST_CONTEXT_MESSAGES {
            let why = format!("expected at most {MOST_CONTEXT_MESSAGES}");
            return Err(ConfigError::new(["context_messages"], why));
        }
        let times: [(&[&str], _); 3] = [
            (&["archive_after"], self.archive_after),
            (&["reply_lifetime"], self.reply_lifetime),
            (&["quota", "period"], self.quota.period),
        ];
        let zero = times.into_iter().find(|(_, time)| time.is_zero());
        zero.map_or(Ok(()), |(key, _)| {
            Err(ConfigError::new(key, "expected a time above zero"))
        })
    }

    /// In any case. `bot` is not found in `bottle`, but is between Chinese words, which no spaces part.
    pub fn has_keyword(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let is_letter = |c: char| c.is_ascii_alphanumeric();
        let joins =
            |left: &str, right: &str| left.ends_with(is_letter) && right.starts_with(is_letter);
        self.keywords.iter().any(|keyword| {
            let keyword = keyword.trim().to_lowercase();
            text.match_indices(&keyword).any(|(at, found)| {
                !joins(&text[..at], found) && !joins(found, &text[at + found.len()..])
            })
        })
    }
}
