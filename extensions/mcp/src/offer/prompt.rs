//! A server's prompt, as a command.

use serde_json::{Map, Value, json};
use tenon_core::Part;

use super::content::{self, items, text};
use crate::config::Secrets;

#[derive(PartialEq)]
pub(crate) struct Prompt {
    pub command: String,
    listed: Value,
}

impl Prompt {
    pub fn new((command, listed): (String, Value)) -> Self {
        Self { command, listed }
    }

    fn arguments(&self) -> impl Iterator<Item = (&str, bool)> {
        let arguments = items(&self.listed, "arguments").iter();
        arguments.map(|argument| (text(argument, "name"), argument["required"] == true))
    }

    fn usage(&self) -> String {
        let shown = |(name, required)| {
            if required {
                format!(" <{name}>")
            } else {
                format!(" [{name}]")
            }
        };
        self.arguments().map(shown).collect()
    }

    pub fn description(&self) -> String {
        let about = format!("{}{}", text(&self.listed, "description"), self.usage());
        tenon_text::one_line(about.trim(), 200)
    }

    /// The parameters of `prompts/get`, from a command line. Values go in order or as `name=value`,
    /// in quotes if they have spaces; the last takes the rest of the line.
    pub fn params(&self, line: &str) -> Result<Value, String> {
        let usage = |why: String| format!("{why}: write /{}{}", self.command, self.usage());
        let mut open: Vec<_> = self.arguments().map(|(name, _)| name).collect();
        let mut values = Map::new();
        let mut rest = line.trim();
        while !rest.is_empty() {
            let named = open.iter().enumerate().find_map(|(index, name)| {
                Some((index, rest.strip_prefix(name)?.strip_prefix('=')?))
            });
            let (index, value) = named.unwrap_or((0, rest));
            if open.is_empty() {
                return Err(usage(format!("there is no place for `{rest}`")));
            }
            let quoted = [('"', '"'), ('\'', '\''), ('“', '”')]
                .into_iter()
                .find_map(|(a, b)| {
                    let split = value.strip_prefix(a)?.split_once(b);
                    split.filter(|(_, after)| open.len() > 1 || after.trim().is_empty())
                });
            let word = value
                .split_once(char::is_whitespace)
                .filter(|_| open.len() > 1);
            let (value, after) = quoted.or(word).unwrap_or((value, ""));
            values.insert(open.remove(index).to_owned(), value.into());
            rest = after.trim_start();
        }
        match self
            .arguments()
            .find(|(name, required)| *required && open.contains(name))
        {
            Some((name, _)) => Err(usage(format!("`{name}` is missing"))),
            None => Ok(json!({ "name": self.listed["name"], "arguments": values })),
        }
    }
}

/// The messages of `prompts/get` as one of the user's. A dialogue keeps its speakers' names.
pub(crate) fn as_message(result: &Value, secrets: &Secrets) -> String {
    let messages = items(result, "messages");
    let is_dialogue = messages.iter().any(|message| message["role"] != "user");
    let said = |message: &Value| {
        let words = match content::block(&message["content"]) {
            Part::Text { text, .. } => text,
            _ => "[An image is left out.]".into(),
        };
        if is_dialogue {
            format!("{}: {words}", text(message, "role"))
        } else {
            words
        }
    };
    secrets.mask(messages.iter().map(said).collect::<Vec<_>>().join("\n\n"))
}
