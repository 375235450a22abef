//! Replacing passages of a file, keeping every other byte.

use std::{
    borrow::Cow,
    ops::Range,
    time::{Duration, Instant},
};

use memchr::{memchr, memchr_iter, memmem, memrchr};
use schemars::JsonSchema;
use serde::Deserialize;
use similar::{Algorithm, capture_diff_slices_deadline};
use tenon_text::encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use tokio_util::sync::CancellationToken;

use super::{encoding, nearest};

pub(super) const LARGEST_EDITED: u64 = 64 << 20;
/// How many matches of an ambiguous passage are listed in its error.
const MOST_MATCHES_LISTED: usize = 5;
const MOST_LINES_REPORTED: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(super) struct Edit {
    pub(super) old_text: String,
    pub(super) new_text: String,
    pub(super) replace_all: Option<bool>,
}

#[derive(Default)]
pub(super) struct Edited {
    pub(super) content: Vec<u8>,
    /// How many passages were replaced.
    pub(super) places: usize,
    /// Where the first few of them began.
    pub(super) lines: Vec<usize>,
}

/// The file after each edit in turn. The error quotes the nearest passage only if it `may_quote`.
pub(super) fn apply(
    file: &[u8],
    edits: &[Edit],
    may_quote: bool,
    stop: &CancellationToken,
) -> Result<Edited, String> {
    let mut all = Edited::default();
    for (index, edit) in edits.iter().enumerate() {
        let before = if index == 0 { file } else { &all.content };
        let edited = replace(before, edit, may_quote).map_err(|why| match edits.len() {
            1 => why,
            count => format!(
                "no edit was made, since in edit {} of {count}, {why}",
                index + 1
            ),
        })?;
        if stop.is_cancelled() {
            return Err("cancelled".into());
        }
        all.content = edited.content;
        all.places += edited.places;
        all.lines.extend(edited.lines);
    }
    all.lines.truncate(MOST_LINES_REPORTED);
    Ok(all)
}

fn replace(file: &[u8], edit: &Edit, may_quote: bool) -> Result<Edited, String> {
    if edit.old_text.is_empty() {
        return Err("old_text is empty; to make or replace a whole file, use write_file".into());
    }
    if edit.old_text == edit.new_text {
        return Err("old_text and new_text are the same, so there is nothing to change".into());
    }
    let sample = encoding::sample_of(file);
    if let Some(kind) = encoding::binary_kind(sample) {
        return Err(format!("it is a binary file ({kind}), not text"));
    }
    let encoding = encoding::detect(sample);
    if !edit.new_text.is_ascii() {
        refuse_mixed_encodings(file, encoding)?;
    }
    if encoding == UTF_8 {
        // Invalid bytes stay as they are, since nothing is decoded.
        replace_bytes(file, edit, may_quote)
    } else {
        replace_decoded(file, edit, may_quote, encoding)
    }
}

/// Text beyond ASCII is written only to a file whose other such text is in the same encoding.
fn refuse_mixed_encodings(file: &[u8], encoding: &'static Encoding) -> Result<(), String> {
    let is_utf8 = |bytes: &[u8]| std::str::from_utf8(bytes).is_ok();
    let refusal = |why| {
        Err(format!(
            "{why}, so new_text must be ASCII; or convert the file first"
        ))
    };
    if encoding == UTF_8 && encoding::sample_of(file).is_ascii() && !is_utf8(file) {
        return refusal("a later part of it is not UTF-8");
    }
    if encoding::is_guess(encoding) {
        // A short line of GBK can be valid UTF-8 by chance, but half of the lines are not.
        let lines = file
            .split(|&byte| byte == b'\n')
            .filter(|line| !line.is_ascii());
        if 2 * lines.clone().filter(|line| is_utf8(line)).count() >= lines.count() {
            return refusal("only a part of it is UTF-8");
        }
    }
    Ok(())
}

/// Works on the decoded text, because half a character of GBK or UTF-16 can look like a letter.
fn replace_decoded(
    file: &[u8],
    edit: &Edit,
    may_quote: bool,
    encoding: &'static Encoding,
) -> Result<Edited, String> {
    let name = encoding.name();
    // UTF-16 has a mark, and may end in half a code unit. Both are kept.
    let mark_length = Encoding::for_bom(file).map_or(0, |(_, length)| length);
    let odd_length = if mark_length == 0 { 0 } else { file.len() % 2 };
    let (whole_units, odd_byte) = file.split_at(file.len() - odd_length);
    let (mark, body) = whole_units.split_at(mark_length);
    let text = tenon_text::decode_as(whole_units, encoding).text;
    // If the text encodes back to the same bytes, then so does all that the edit leaves of it.
    if encode(&text, encoding).as_deref() != Some(body) {
        return Err(if mark.is_empty() {
            format!("it seems to be {name}, but not all of it is; convert it to UTF-8 first")
        } else {
            "it is marked as UTF-16 but is not valid UTF-16".into()
        });
    }
    let edited = replace_bytes(text.as_bytes(), edit, may_quote)?;
    match encode(&String::from_utf8_lossy(&edited.content), encoding) {
        Some(body) => Ok(Edited {
            content: [mark, &body, odd_byte].concat(),
            ..edited
        }),
        None => Err(format!(
            "it is in {name}, which lacks a character of new_text; do without it, or convert the file to UTF-8 first"
        )),
    }
}

/// `None` if the encoding lacks one of the characters.
fn encode(text: &str, encoding: &'static Encoding) -> Option<Vec<u8>> {
    // `encoding_rs` only decodes UTF-16.
    if encoding == UTF_16LE {
        Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
    } else if encoding == UTF_16BE {
        Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect())
    } else {
        let (bytes, _, lacks_a_character) = encoding.encode(text);
        (!lacks_a_character).then(|| bytes.into_owned())
    }
}

fn replace_bytes(file: &[u8], edit: &Edit, may_quote: bool) -> Result<Edited, String> {
    let old_lf = edit.old_text.replace("\r\n", "\n");
    let new_lf = edit.new_text.replace("\r\n", "\n");
    // An edit that is about carriage returns themselves is matched literally.
    let is_literal = old_lf == new_lf || edit.old_text.ends_with('\r');
    let plain = without_crlf(file);
    let (text, old, new) = if is_literal {
        (file, &edit.old_text, &edit.new_text)
    } else {
        (&*plain, &old_lf, &new_lf)
    };
    if memmem::find(text, old.as_bytes()).is_none() {
        return Err(not_found(&plain, old, may_quote));
    }
    let is_single = edit.replace_all != Some(true);
    if is_single {
        check_unique(text, old)?;
    }
    let has_crlf = text.len() < file.len();
    let skip = |from, count| {
        if has_crlf {
            advance(file, from, count)
        } else {
            from + count
        }
    };
    let mut edited = Edited::default();
    edited.content.reserve(file.len() + new.len());
    let mut end_in_text = 0;
    let mut end_in_file = 0;
    for start in memmem::find_iter(text, old.as_bytes()) {
        let from = skip(end_in_file, start - end_in_text);
        edited.content.extend_from_slice(&file[end_in_file..from]);
        end_in_text = start + old.len();
        end_in_file = skip(from, old.len());
        if has_crlf && new.contains('\n') {
            let endings = line_endings(file, &(from..end_in_file));
            let inserted = with_line_endings(old, new, &endings);
            edited.content.extend(inserted.as_bytes());
        } else {
            edited.content.extend(new.as_bytes());
        }
        edited.places += 1;
        if edited.places <= MOST_LINES_REPORTED {
            edited.lines.push(line_of(text, start));
        }
        if edited.content.len() as u64 > 2 * LARGEST_EDITED {
            return Err("it would grow past twice the size that can be edited".into());
        }
        if is_single {
            break;
        }
    }
    edited.content.extend_from_slice(&file[end_in_file..]);
    Ok(edited)
}

fn without_crlf(file: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\r', file).is_none() {
        return Cow::Borrowed(file);
    }
    let mut plain = Vec::with_capacity(file.len());
    let mut from = 0;
    for at in memmem::find_iter(file, "\r\n") {
        plain.extend_from_slice(&file[from..at]);
        from = at + 1;
    }
    plain.extend_from_slice(&file[from..]);
    Cow::Owned(plain)
}

/// The position `count` bytes after `from`, counting CRLF as one.
fn advance(file: &[u8], from: usize, count: usize) -> usize {
    let width = |at: usize| 1 + usize::from(file[at..].starts_with(b"\r\n"));
    (0..count).fold(from, |at, _| at + width(at))
}

fn check_unique(text: &[u8], passage: &str) -> Result<(), String> {
    let finder = memmem::Finder::new(passage);
    // Matches may overlap: `aa` is in `aaa` twice.
    let after = |&at: &usize| Some(at + 1 + finder.find(&text[at + 1..])?);
    let matches = std::iter::successors(finder.find(text), after);
    let matches: Vec<_> = matches.take(MOST_MATCHES_LISTED + 1).collect();
    if matches.len() == 1 {
        return Ok(());
    }
    let lines = matches.iter().take(MOST_MATCHES_LISTED);
    let lines: Vec<_> = lines.map(|&at| line_of(text, at).to_string()).collect();
    let more = if matches.len() > MOST_MATCHES_LISTED {
        "more than "
    } else {
        ""
    };
    Err(format!(
        "old_text was found {more}{} times (lines {}); add the text around it to make it unique, or set replace_all",
        lines.len(),
        lines.join(", ")
    ))
}

fn not_found(text: &[u8], passage: &str, may_quote: bool) -> String {
    let without_spaces = |bytes: &[u8]| -> Vec<u8> {
        let visible = bytes.iter().filter(|byte| !byte.is_ascii_whitespace());
        visible.copied().collect()
    };
    let quote = may_quote.then(|| nearest::quote(text, passage)).flatten();
    let advice = if passage.contains(char::REPLACEMENT_CHARACTER) {
        "\u{FFFD} stands for bytes that are not UTF-8, so choose a passage without it"
    } else if memmem::find(&without_spaces(text), &without_spaces(passage.as_bytes())).is_some() {
        "a passage differs from it only in spaces, tabs or line breaks, so copy those exactly"
    } else if quote.is_some() {
        "copy the text exactly"
    } else {
        "read the file again and copy the text exactly"
    };
    let quote = quote.map(|quote| format!(". {quote}")).unwrap_or_default();
    format!("old_text was not found; {advice}{quote}")
}

fn line_of(text: &[u8], at: usize) -> usize {
    1 + memchr_iter(b'\n', &text[..at]).count()
}

/// The ending of each line that `range` touches. A last line without one borrows the one before.
fn line_endings(file: &[u8], range: &Range<usize>) -> Vec<&'static str> {
    let inside = memchr_iter(b'\n', &file[range.clone()]).map(|at| range.start + at);
    let next = memchr(b'\n', &file[range.end..]).map(|at| range.end + at);
    let ending = |at: usize| {
        if file[..at].ends_with(b"\r") {
            "\r\n"
        } else {
            "\n"
        }
    };
    let last = next.or_else(|| memrchr(b'\n', file)).map_or("\n", ending);
    inside.map(ending).chain([last]).collect()
}

/// `new`, in which each line has the ending of the line of `old` that it keeps or replaces.
fn with_line_endings(old: &str, new: &str, line_endings: &[&str]) -> String {
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    let deadline = Instant::now() + Duration::from_secs(1);
    let mut text = String::new();
    for change in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        let replaced = change.old_range();
        for (nth, line) in new[change.new_range()].iter().enumerate() {
            let old_line = (replaced.start + nth).min(replaced.end.saturating_sub(1));
            match line.strip_suffix('\n') {
                Some(content) => text.extend([content, line_endings[old_line]]),
                None => text.push_str(line),
            }
        }
    }
    text
}
