//! One thing remembered: an item of a Markdown list.

use chrono::{Local, NaiveDate, TimeZone};
use serde::{Deserialize, Serialize};

const MAX_CHARACTERS: usize = 600;
const SOURCE: &str = " (session ";
/// In place of a session's id, for a call made outside any.
const NO_SESSION: &str = "none";

/// One thing remembered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// What it says.
    pub text: String,
    /// The session that it came from; none if a person wrote it.
    pub session: Option<String>,
    /// The day on which it was told, as `2026-12-31`.
    pub date: Option<String>,
}

impl Entry {
    /// Reads a list item, with its marker.
    pub(crate) fn parse(item: &str) -> Self {
        let lines: Vec<_> = strip_list_marker(item)
            .unwrap_or(item)
            .lines()
            .map(str::trim)
            .collect();
        let text = lines.join(" ");
        let sourced = || {
            let (text, source) = text.strip_suffix(')')?.rsplit_once(SOURCE)?;
            let (session, date) = source.split_once(", ")?;
            date.parse::<NaiveDate>().ok()?;
            Some(Self {
                text: text.to_owned(),
                session: Some(session.to_owned()),
                date: Some(date.to_owned()),
            })
        };
        sourced().unwrap_or(Self {
            text,
            session: None,
            date: None,
        })
    }

    /// Makes an entry from a model's text, which always becomes one printable line.
    pub(crate) fn new(text: &str, session: &str, at: u64) -> Result<Self, String> {
        let words: Vec<_> = text.split_whitespace().collect();
        // A model may copy the marker, and the source, of an entry that it was shown.
        let text = Self::parse(&tenon_text::printable(&words.join(" "))).text;
        if !text.contains(char::is_alphanumeric) {
            return Err("the text is empty".into());
        }
        if text.chars().count() > MAX_CHARACTERS {
            return Err(format!(
                "the text has over {MAX_CHARACTERS} characters: split it into several entries"
            ));
        }
        let session = if session.is_empty() {
            NO_SESSION
        } else {
            session
        };
        Ok(Self {
            text,
            session: Some(session.to_owned()),
            date: Some(day_of(at)),
        })
    }

    pub(crate) fn item(&self) -> String {
        match self.session.as_ref().zip(self.date.as_ref()) {
            Some((session, date)) => format!("- {}{SOURCE}{session}, {date})", self.text),
            None => format!("- {}", self.text),
        }
    }
}

/// What follows the marker, if `line` begins an item of a list.
pub(crate) fn strip_list_marker(line: &str) -> Option<&str> {
    line.strip_prefix(['-', '*', '+'])?
        .strip_prefix([' ', '\t'])
}

/// In milliseconds since the Unix epoch.
pub(crate) fn now() -> u64 {
    Local::now().timestamp_millis().try_into().unwrap_or(0)
}

pub(crate) fn day_of(at: u64) -> String {
    let time = Local.timestamp_millis_opt(at.try_into().unwrap_or(0));
    time.single().unwrap_or_default().date_naive().to_string()
}
