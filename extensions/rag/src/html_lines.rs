//! Finds the lines of an HTML file that a passage of its Markdown came from. The parser keeps no
//! positions, so the passage's first and last letters are searched for among those of the file.

use pulldown_cmark::{Event, Parser};
use tenon_index::{Passage, Place};

/// How many bytes of letters are looked for, at each end of a passage.
const PROBE: usize = 24;
/// How markup whose text is not displayed starts and ends.
const INVISIBLE: [(&str, &str); 4] = [
    ("<!--", "-->"),
    ("<script", "</script"),
    ("<style", "</style"),
    ("<title", "</title"),
];

/// A passage that cannot be found gets no place, rather than a wrong one.
pub(crate) fn locate(source: &str, passages: &mut [Passage]) {
    let (letters, line_starts) = visible_letters(source);
    let line_of = |at: usize| line_starts.partition_point(|&start| start <= at);
    let mut from = 0;
    let mut header_above = String::new();
    for passage in passages {
        // The file has a table's header only once, where each of its passages repeats it.
        let table = tenon_text::tables(&passage.text).pop();
        let header = table.map_or("", |table| &passage.text[table.header]);
        let own = passage.text.strip_prefix(&header_above);
        let wanted = letters_of(own.unwrap_or(&passage.text));
        header_above = header.to_owned();
        let head = &wanted[..wanted.floor_char_boundary(PROBE)];
        let tail = &wanted[wanted.floor_char_boundary(wanted.len().saturating_sub(PROBE))..];
        // Bounded, so that a file in which nothing is found costs no more than any other.
        let near = |from: usize| &letters[from..letters.floor_char_boundary(from + (64 << 10))];
        let found = near(from)
            .find(head)
            .filter(|_| !wanted.is_empty())
            .and_then(|at| {
                let first = from + at;
                let last = if letters[first..].starts_with(&wanted) {
                    first + wanted.len()
                } else {
                    first + near(first).find(tail)? + tail.len()
                };
                Some((first, last))
            });
        passage.place = found.map(|(first, end)| Place::Lines(line_of(first), line_of(end - 1)));
        from = found.map_or(from, |(_, end)| end);
    }
}

/// Accented Latin and Greek letters are left out, since they may be spelled as entities.
fn is_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter > '\u{3ff}' && letter.is_alphanumeric()
}

fn letters_of(markdown: &str) -> String {
    let texts = Parser::new(markdown).filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
            Some(text)
        }
        _ => None,
    });
    texts
        .map(|text| text.replace(|c| !is_letter(c), ""))
        .collect()
}

/// The letters outside tags, and how many bytes of them come before each line.
fn visible_letters(source: &str) -> (String, Vec<usize>) {
    let lower = source.to_ascii_lowercase();
    let mut letters = String::new();
    let mut line_starts = vec![0];
    let mut hidden_until = 0;
    for (at, letter) in source.char_indices() {
        if letter == '\n' {
            line_starts.push(letters.len());
        } else if at < hidden_until {
            continue;
        } else if is_letter(letter) {
            letters.push(letter);
        } else {
            hidden_until = at + markup_length(&lower[at..]);
        }
    }
    (letters, line_starts)
}

/// The length of the tag, comment or entity that `rest` starts with; 0 if there is none.
fn markup_length(rest: &str) -> usize {
    let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
    if let Some((_, end)) = INVISIBLE.iter().find(|(start, _)| rest.starts_with(start)) {
        return through(end);
    }
    match rest.as_bytes() {
        [b'<', b'a'..=b'z' | b'/' | b'!' | b'?', ..] => through(">"),
        [b'&', name @ ..] => name
            .iter()
            .take(9)
            .position(|&b| b == b';')
            .map_or(0, |at| at + 2),
        _ => 0,
    }
}
