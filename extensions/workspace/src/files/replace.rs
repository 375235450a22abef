//! Replacing one passage of a file, keeping every other byte.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr, memchr_iter, memmem, memrchr};
use similar::{Algorithm, capture_diff_slices_deadline};

use super::encoding;

/// How many places of an ambiguous passage are named.
const NAMED: usize = 5;

/// The file with its one `old` replaced by `new`, and the line where that starts.
pub(super) fn replace(file: &[u8], old: &str, new: &str) -> Result<(Vec<u8>, usize), String> {
    if old.is_empty() {
        return Err("old_text is empty; to make or replace a whole file, use write_file".into());
    }
    if old == new {
        return Err("old_text and new_text are the same, so there is nothing to change".into());
    }
    let start = &file[..file.len().min(encoding::SAMPLE)];
    if let Some(kind) = encoding::binary_kind(start) {
        return Err(format!("it is a binary file ({kind}), not text"));
    }
    match (file, encoding::detect(start)) {
        ([0xFF, 0xFE, ..], _) => {
            replace_utf16(file, old, new, u16::to_le_bytes, u16::from_le_bytes)
        }
        ([0xFE, 0xFF, ..], _) => {
            replace_utf16(file, old, new, u16::to_be_bytes, u16::from_be_bytes)
        }
        (_, legacy) if legacy != UTF_8 => replace_legacy(file, old, new, legacy),
        _ if new.is_ascii() || tenon_text::guess_encoding(file, true) == UTF_8.name() => {
            replace_bytes(file, old, new)
        }
        _ => Err(
            "a later part of it is not UTF-8, so new_text must be ASCII; or convert the file first"
                .into(),
        ),
    }
}

/// Works on the decoded text: in GBK and its like, half a character can look like a letter.
fn replace_legacy(
    file: &[u8],
    old: &str,
    new: &str,
    encoding: &'static Encoding,
) -> Result<(Vec<u8>, usize), String> {
    let name = encoding.name();
    let (text, _) = encoding.decode_without_bom_handling(file);
    if encoding.encode(&text).0 != file {
        return Err(format!(
            "it seems to be {name}, but not all of it is; convert it to UTF-8 first"
        ));
    }
    let (edited, line) = replace_bytes(text.as_bytes(), old, new)?;
    match encoding.encode(&String::from_utf8_lossy(&edited)) {
        (bytes, _, false) => Ok((bytes.into_owned(), line)),
        _ => Err(format!(
            "it is in {name}, which lacks a character of new_text; do without it, or convert the file to UTF-8 first"
        )),
    }
}

fn replace_utf16(
    file: &[u8],
    old: &str,
    new: &str,
    encode: fn(u16) -> [u8; 2],
    decode: fn([u8; 2]) -> u16,
) -> Result<(Vec<u8>, usize), String> {
    let (pairs, odd) = file.as_chunks::<2>();
    let text: String = char::decode_utf16(pairs.iter().copied().map(decode))
        .collect::<Result<_, _>>()
        .map_err(|_| "it is marked as UTF-16 but is not valid UTF-16")?;
    let (edited, line) = replace_bytes(text.as_bytes(), old, new)?;
    let edited = String::from_utf8_lossy(&edited);
    let bytes = edited.encode_utf16().flat_map(encode);
    Ok((bytes.chain(odd.iter().copied()).collect(), line))
}

fn replace_bytes(file: &[u8], old: &str, new: &str) -> Result<(Vec<u8>, usize), String> {
    let old_lf = old.replace("\r\n", "\n");
    let new_lf = new.replace("\r\n", "\n");
    // An edit that is about carriage returns themselves is taken to the letter.
    let (place, inserted) = if old_lf == new_lf || old.ends_with('\r') {
        let start = only_place(file, old)?;
        (start..start + old.len(), new.to_owned())
    } else {
        let start = only_place(&without_crlf(file), &old_lf)?;
        let from = advance(file, 0, start);
        let place = from..advance(file, from, old_lf.len());
        let inserted = with_endings(&old_lf, &new_lf, &endings(file, &place));
        (place, inserted)
    };
    let edited = [
        &file[..place.start],
        inserted.as_bytes(),
        &file[place.end..],
    ]
    .concat();
    Ok((edited, line_of(file, place.start)))
}

fn without_crlf(file: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(file.len());
    let mut from = 0;
    for at in memmem::find_iter(file, "\r\n") {
        plain.extend_from_slice(&file[from..at]);
        from = at + 1;
    }
    plain.extend_from_slice(&file[from..]);
    plain
}

/// The position `count` bytes after `from`, counting CRLF as one.
fn advance(file: &[u8], from: usize, count: usize) -> usize {
    let mut end = from + count;
    for at in memmem::find_iter(&file[from..], "\r\n") {
        if from + at >= end {
            break;
        }
        end += 1;
    }
    end
}

fn only_place(text: &[u8], passage: &str) -> Result<usize, String> {
    let finder = memmem::Finder::new(passage);
    // Places may overlap: `aa` is in `aaa` twice.
    let after = |&at: &usize| Some(at + 1 + finder.find(&text[at + 1..])?);
    let places = std::iter::successors(finder.find(text), after);
    let places: Vec<_> = places.take(NAMED + 1).collect();
    match places[..] {
        [only] => Ok(only),
        [] => Err(format!("old_text was not found; {}", advice(text, passage))),
        _ => {
            let lines = places.iter().take(NAMED);
            let lines: Vec<_> = lines.map(|&at| line_of(text, at).to_string()).collect();
            let more = if places.len() > NAMED {
                "more than "
            } else {
                ""
            };
            Err(format!(
                "old_text was found {more}{} times (lines {}); add the text around it to make it unique",
                lines.len(),
                lines.join(", ")
            ))
        }
    }
}

fn advice(text: &[u8], passage: &str) -> &'static str {
    let squeezed = |bytes: &[u8]| -> Vec<u8> {
        let visible = bytes.iter().filter(|byte| !byte.is_ascii_whitespace());
        visible.copied().collect()
    };
    if passage.contains(char::REPLACEMENT_CHARACTER) {
        "\u{FFFD} stands for bytes that are not UTF-8, so choose a passage without it"
    } else if memmem::find(&squeezed(text), &squeezed(passage.as_bytes())).is_some() {
        "a passage differs from it only in spaces, tabs or line breaks, so copy those exactly"
    } else {
        "read the file again and copy the text exactly"
    }
}

fn line_of(text: &[u8], at: usize) -> usize {
    1 + memchr_iter(b'\n', &text[..at]).count()
}

/// The ending of each line that `place` touches. A last line without one borrows the one before.
fn endings(file: &[u8], place: &Range<usize>) -> Vec<&'static str> {
    let inside = memchr_iter(b'\n', &file[place.clone()]).map(|at| place.start + at);
    let next = memchr(b'\n', &file[place.end..]).map(|at| place.end + at);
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

/// `new`, each of its lines ending as does the line of `old` that it keeps or stands in for.
fn with_endings(old: &str, new: &str, endings: &[&str]) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let deadline = Instant::now() + Duration::from_secs(1);
    let mut text = String::new();
    for change in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        let was = change.old_range();
        for (nth, line) in new[change.new_range()].iter().enumerate() {
            let model = (was.start + nth).min(was.end.saturating_sub(1));
            match line.strip_suffix('\n') {
                Some(content) => text.extend([content, endings[model]]),
                None => text.push_str(line),
            }
        }
    }
    text
}
