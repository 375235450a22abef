//! `[ext.chat]`.

use std::time::Duration;

use serde::Deserialize;
use tenon_core::ConfigError;

use crate::phrases::Language;

/// They share one stored record, which each message of the group rewrites.
const MOST_CONTEXT_MESSAGES: usize = 500;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub language: Language,
    pub admins: Vec<String>,
    pub keywords: Vec<String>,
    pub context_messages: usize,
    pub max_images: usize,
    #[serde(with = "humantime_serde")]
    pub archive_after: Duration,
    #[serde(with = "humantime_serde")]
    pub reply_lifetime: Duration,
    #[serde(with = "humantime_serde")]
    pub poke_interval: Duration,
    pub quota: Quota,
}

/// 0 is no limit.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Quota {
    #[serde(with = "humantime_serde")]
    pub period: Duration,
    pub user_messages: u64,
    pub group_messages: u64,
    pub user_tokens: u64,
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
