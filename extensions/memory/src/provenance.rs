//! Where a text came from, and so whether it may become a memory.

use std::{borrow::Cow, collections::HashSet};

use tenon_core::{Message, Part, Role, Run};

use crate::{
    exchange::{Exchange, said},
    folder::Forgotten,
    tools,
    words::{Words, sequence},
};

/// A text with this many percent of its words in another restates it.
const RESTATES: usize = 60;
/// From this many percent in common, two texts may be one fact in other words.
const RESEMBLES: usize = 50;
/// So many words in a row are not the same by chance.
const PHRASE: usize = 3;

/// What the run's user wrote in `message`, less its attachments.
pub(crate) fn own_words<'a>(message: &'a Message, run: &Run) -> Option<&'a str> {
    match message.parts().first()? {
        Part::Text { text } if message.author() == Some(&run.user().id) => Some(text),
        _ => None,
    }
}

/// All that the model has read which is neither this user's words nor their memory.
pub(crate) fn foreign_texts<'a>(history: &'a [Message], run: &Run) -> Vec<Cow<'a, str>> {
    let mut texts = Vec::new();
    for message in history.iter().filter(|m| m.role() != Role::Assistant) {
        if own_words(message, run).is_some() {
            texts.extend(message.parts().iter().skip(1).map(|part| match part {
                Part::Text { text } => Cow::from(text),
                _ => Cow::default(),
            }));
        } else if !message
            .result()
            .is_some_and(|r| tools::NAMES.contains(&r.name.as_str()))
        {
            texts.push(message.text());
        }
    }
    texts
}

/// Whether the model may have `text` from a page or a file that told it to remember that.
pub(crate) fn is_planted(text: &str, run: &Run) -> bool {
    let history = run.history();
    let earlier = history.iter().filter_map(|message| own_words(message, run));
    let users = earlier.fold(said(run), |all, words| all + "\n" + words);
    if Words::of(text).percent_in(&Words::of(&users)) >= RESTATES {
        return false;
    }
    // The web's tools, and those of MCP servers and OpenAPI documents.
    let is_remote = |name: &str| name.starts_with("web_") || name.contains("__");
    let mut results = history
        .iter()
        .skip(run.earlier_messages())
        .filter_map(Message::result);
    results.any(|result| is_remote(&result.name))
        || foreign_texts(&history, run)
            .iter()
            .any(|source| is_copied(text, source))
}

fn is_copied(text: &str, source: &str) -> bool {
    let words = sequence(text);
    let source = sequence(source);
    let phrases: HashSet<_> = words.windows(PHRASE).collect();
    let found = source.windows(PHRASE).filter(|one| phrases.contains(one));
    found.collect::<HashSet<_>>().len() * 100 / phrases.len().max(1) >= RESTATES
}

/// What a user said in one run.
pub(crate) struct Telling<'a> {
    pub run: &'a str,
    pub at: u64,
    pub said: &'a str,
}

impl<'a> From<&'a Exchange> for Telling<'a> {
    fn from(exchange: &'a Exchange) -> Self {
        let Exchange { run, at, said, .. } = exchange;
        Self { run, at: *at, said }
    }
}

/// What a session may not bring back: all that went after it began, unless the user has told it
/// again since.
pub(crate) struct Barred {
    pub texts: Vec<String>,
    said: Words,
}

impl Barred {
    pub fn new(gone: Vec<Forgotten>, began: u64, tellings: &[Telling<'_>]) -> Self {
        let is_retold = |gone: &Forgotten| {
            let mut later = tellings
                .iter()
                .filter(|t| t.at > gone.at && t.run != gone.run);
            later.any(|told| Words::of(&gone.text).percent_in(&Words::of(told.said)) >= RESTATES)
        };
        let barred = gone
            .into_iter()
            .filter(|gone| began <= gone.at && !is_retold(gone));
        let said: Vec<_> = tellings.iter().map(|telling| telling.said).collect();
        Self {
            texts: barred.map(|gone| gone.text).collect(),
            said: Words::of(&said.join("\n")),
        }
    }

    pub fn covers(&self, text: &str) -> bool {
        let new = Words::of(text);
        self.texts.iter().any(|gone| {
            let gone = Words::of(gone);
            let kept = gone.percent_in(&new);
            let old = new.percent_in(&gone);
            // "Lives in Berlin" resembles "Lives in Paris", but the user has said "Berlin".
            let is_news = new.without(&gone).shared_with(&self.said) > 0;
            kept == 100 || (kept.max(old) >= RESEMBLES && !is_news)
        })
    }
}
