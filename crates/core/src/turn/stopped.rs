//! Keeps the answer that the model was writing when its run was cancelled.

use std::time::Duration;

use super::response::rewrite;
use crate::{Message, Part, Role, Run, journal::Record, model::Cut, point::Response};

/// Whoever cancelled is waiting, so an answer whose `response` hooks take longer is dropped.
const HOOKS_GRACE: Duration = Duration::from_secs(2);

/// Journals what the `chunk` hooks had released. What they still held is dropped: it may be the
/// start of a secret, which they would not know without its end.
pub(crate) async fn keep_stopped_answer(run: &Run) {
    let written = run.take_stopped_answer().into_iter();
    let mut parts: Vec<_> = written.filter_map(as_plain_text).collect();
    if has_text(&parts) && run.is_hooked::<Response>() {
        drop_unfinished_word(&mut parts);
        let rewritten = tokio::time::timeout(HOOKS_GRACE, rewrite(run, &mut parts)).await;
        if !matches!(rewritten, Ok(Ok(()))) {
            return;
        }
    }
    if has_text(&parts) {
        run.log(Record::Step {
            message: Message::new(Role::Assistant, parts),
            cut: Some(Cut::Stopped),
        });
    }
}

/// Calls will not run, and a provider's own data may refer to parts that never came.
fn as_plain_text(part: Part) -> Option<Part> {
    match part {
        Part::Text { .. } => Some(part),
        Part::Thinking { text, .. } if !text.is_empty() => Some(Part::Thinking {
            text,
            signature: None,
        }),
        _ => None,
    }
}

fn has_text(parts: &[Part]) -> bool {
    let is_text = |part: &Part| matches!(part, Part::Text { text } if !text.trim().is_empty());
    parts.iter().any(is_text)
}

/// A `response` hook would not know half of a word that it looks for. Nobody has seen that half,
/// since no text is streamed while there are such hooks.
fn drop_unfinished_word(parts: &mut Vec<Part>) {
    if let Some(Part::Text { text } | Part::Thinking { text, .. }) = parts.last_mut() {
        let whole_words = text.trim_end_matches(|c: char| c.is_ascii_graphic());
        text.truncate(whole_words.len());
        if text.is_empty() {
            parts.pop();
        }
    }
}

/// What follows a stopped answer in the history, so that the model does not take it for whole.
pub(crate) fn stopped_note() -> Message {
    let text = "[Your answer was stopped here. If you are to go on with it, do not start again.]";
    let by = Some("tenon".to_owned());
    Message::attributed(Role::User, vec![Part::text(text)], None, by)
}
