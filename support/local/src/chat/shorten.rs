//! Cutting a text to a number of tokens.

use std::borrow::Cow;

use crate::{engine::Vocabulary, error::Result};

/// Only this many bytes per token wanted are tokenised, however long the text.
const BYTES_PER_TOKEN: usize = 16;

/// `text` if it has at most `limit` tokens; otherwise its start and end around a note.
pub(super) fn shorten<'a>(
    text: &'a str,
    limit: usize,
    vocabulary: &Vocabulary,
) -> Result<Cow<'a, str>> {
    let sample = limit * BYTES_PER_TOKEN;
    let start = &text[..text.floor_char_boundary(sample)];
    let starts = vocabulary.token_starts(start)?;
    if start.len() == text.len() && starts.len() <= limit {
        return Ok(text.into());
    }
    let head_end = starts.get(limit - limit / 4).copied();
    let (head, rest) = text.split_at(text.floor_char_boundary(head_end.unwrap_or(sample / 2)));
    let end = &rest[rest.ceil_char_boundary(rest.len().saturating_sub(sample / 4))..];
    let starts = vocabulary.token_starts(end)?;
    let tail_start = starts.get(starts.len().saturating_sub(limit / 4)).copied();
    let tail = &end[end.ceil_char_boundary(tail_start.unwrap_or(end.len()))..];
    let missing = rest.len() - tail.len();
    Ok(format!("{head}\n[{missing} bytes left out: too long for the local model]\n{tail}").into())
}
