//! What an extension asks its user, and what counts as an answer.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_text::{one_line, printable};

use crate::{Decision, RunOptions};

const LONGEST_TEXT: usize = 4000;
const LONGEST_CHOICE: usize = 200;
const MOST_CHOICES: usize = 100;
const LONGEST_ANSWER: usize = 64 << 10;
const YES: [&str; 8] = ["yes", "y", "true", "ok", "是", "是的", "好", "确认"];
const NO: [&str; 7] = ["no", "n", "false", "否", "不", "不是", "取消"];

/// An extension's question. See [`Run::ask_user`](crate::Run::ask_user).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UserQuestion {
    /// What sort of answer it takes.
    pub kind: QuestionKind,
    /// What is asked, as plain text.
    pub text: String,
    /// The answers to choose among. With `text` they are only suggestions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// With `confirm`: an `http` or `https` page that a yes opens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// The sorts of answer that a question takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    /// Yes or no.
    Confirm,
    /// One of its choices.
    Choose,
    /// Any text.
    Text,
}

/// A command that waits for an answer, and is then run again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct WaitingCommand {
    /// The rest of the user's line, after the command's name.
    pub line: String,
    /// For whom and where it runs, whoever answers.
    pub options: RunOptions,
}

impl UserQuestion {
    /// A question with no choices and no page.
    pub fn new(kind: QuestionKind, text: impl Into<String>) -> Self {
        Self {
            kind,
            text: text.into(),
            choices: Vec::new(),
            url: None,
        }
    }

    /// Sets its choices.
    #[must_use]
    pub fn choices(mut self, choices: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.choices = choices.into_iter().map(Into::into).collect();
        self
    }

    /// Reads the line that `by` typed: yes or no, a choice or its number, or any text. An empty
    /// line declines. The error says what to type instead.
    pub fn read(&self, typed: &str, by: &str) -> Result<Decision, String> {
        let typed = typed.trim();
        let plain = plain_word(typed);
        let is_confirm = self.kind == QuestionKind::Confirm;
        if typed.is_empty() || (is_confirm && NO.contains(&plain.as_str())) {
            return Ok(Decision::deny(by));
        }
        if is_confirm && YES.contains(&plain.as_str()) {
            return Ok(Decision::approve(by));
        }
        let mut choices = self.choices.iter();
        let exact = choices.clone().find(|choice| *choice == typed);
        let by_words = || choices.find(|choice| plain_word(choice) == plain);
        let by_number = || {
            self.choices
                .get(plain.parse::<usize>().ok()?.checked_sub(1)?)
        };
        let chosen = exact.or_else(by_words).or_else(by_number);
        let decision = Decision::answer(by, chosen.map_or(typed, String::as_str));
        self.check_answer(&decision).map(|()| decision)
    }

    /// Whether `decision` answers or declines it.
    pub(crate) fn check_answer(&self, decision: &Decision) -> Result<(), String> {
        match (self.kind, &decision.answer) {
            (_, None) if !decision.approve => Ok(()),
            (_, Some(_)) if !decision.approve => Err("an answer cannot also decline".into()),
            (QuestionKind::Confirm, None) => Ok(()),
            (QuestionKind::Confirm, Some(_)) => Err("the question takes yes or no".into()),
            (QuestionKind::Choose, Some(answer)) if self.choices.contains(answer) => Ok(()),
            (QuestionKind::Choose, _) => {
                let choices = one_line(&self.choices.join("`, `"), 400);
                Err(format!("the question takes one of `{choices}`"))
            }
            (QuestionKind::Text, None) => Err("the question takes a text as its answer".into()),
            (QuestionKind::Text, Some(answer)) if answer.len() > LONGEST_ANSWER => {
                Err(format!("an answer has at most {LONGEST_ANSWER} bytes"))
            }
            (QuestionKind::Text, Some(_)) => Ok(()),
        }
    }

    /// The question as people get it: safe for a terminal, and each choice on one line.
    pub(crate) fn shown(&self) -> Result<Self, String> {
        let mut shown = self.clone();
        shown.text = printable(self.text.trim()).into_owned();
        if shown.text.is_empty() || self.text.chars().count() > LONGEST_TEXT {
            return Err(format!("a question has 1 to {LONGEST_TEXT} characters"));
        }
        let mut seen = HashSet::new();
        for choice in &mut shown.choices {
            let is_too_long = choice.chars().count() > LONGEST_CHOICE;
            *choice = one_line(choice, LONGEST_CHOICE);
            if is_too_long || choice.is_empty() {
                return Err(format!("a choice has 1 to {LONGEST_CHOICE} characters"));
            }
            if !seen.insert(choice.clone()) {
                return Err(format!("the choice `{choice}` is given twice"));
            }
        }
        match (self.kind, self.choices.len()) {
            (QuestionKind::Confirm, 1..) => return Err("a yes or no has no choices".into()),
            (QuestionKind::Choose, 0) => return Err("there is nothing to choose among".into()),
            (_, count) if count > MOST_CHOICES => {
                return Err(format!("a question has at most {MOST_CHOICES} choices"));
            }
            _ => {}
        }
        if self.url.as_deref().is_some_and(|url| !is_web_page(url)) {
            return Err("a question's page must be an `http` or `https` address".into());
        }
        Ok(shown)
    }
}

fn is_web_page(url: &str) -> bool {
    let has_scheme = url.starts_with("https://") || url.starts_with("http://");
    has_scheme && url.len() <= LONGEST_TEXT && url.chars().all(|c| c.is_ascii_graphic())
}

/// In lower case, with no full stop, and with the wide forms of a Chinese keyboard made narrow.
fn plain_word(text: &str) -> String {
    let narrow = |c: char| match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xFEE0).unwrap_or(c),
        _ => c,
    };
    let text: String = text.chars().map(narrow).collect();
    text.trim_end_matches(['.', '。']).to_lowercase()
}
