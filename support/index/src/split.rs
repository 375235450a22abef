//! From a file's text to passages, along its structure.

use std::{fmt, ops::Range};

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};
use tenon_core::model::estimate_tokens;
use text_splitter::{ChunkConfig, ChunkSizer, MarkdownSplitter, TextSplitter};

/// With its headings, a passage of this many tokens fits an encoder's usual window of 512.
const PASSAGE_TOKENS: usize = 400;
/// The splitter's time grows faster than its input, so it gets this many bytes at once.
const WINDOW: usize = 32 << 10;
/// The most of a table's header that each of its passages repeats.
const HEADER_BYTES: usize = 2000;

/// A piece of a file: the unit that a search finds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Passage {
    /// The headings above it, joined by ` > `. They are searched with it.
    pub heading: String,
    /// Its text.
    pub text: String,
    /// Where it is in the file, if that is known.
    #[serde(flatten)]
    pub place: Option<Place>,
}

/// A place in a file, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Place {
    /// The first line and the last.
    Lines(usize, usize),
    /// A page of a PDF.
    Page(usize),
    /// A slide of a presentation.
    Slide(usize),
    /// A cell of a notebook.
    Cell(usize),
    /// The first row and the last, of the sheet that the passage's heading names.
    Rows(usize, usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lines(first, last) if first == last => write!(f, "line {first}"),
            Self::Lines(first, last) => write!(f, "lines {first}-{last}"),
            Self::Page(page) => write!(f, "page {page}"),
            Self::Slide(slide) => write!(f, "slide {slide}"),
            Self::Cell(cell) => write!(f, "cell {cell}"),
            Self::Rows(first, last) if first == last => write!(f, "row {first}"),
            Self::Rows(first, last) => write!(f, "rows {first}-{last}"),
        }
    }
}

impl Passage {
    /// One with no heading and no place.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            heading: String::new(),
            text: text.into(),
            place: None,
        }
    }

    /// Splits Markdown at its headings, a long section between blocks, and a long table between
    /// rows, each time under its header. `text` begins at `first_line` of its file, and `title`, if
    /// not empty, heads every passage.
    pub fn of_markdown(text: &str, first_line: usize, title: &str) -> Vec<Self> {
        let mut collector = PassageCollector::new(text, first_line);
        for (heading, section) in sections(text, title) {
            let mut start = section.start;
            for table in tenon_text::tables(&text[section.clone()]) {
                let in_text = |at: Range<usize>| section.start + at.start..section.start + at.end;
                let header = in_text(table.header);
                let body = in_text(table.body);
                if !body.is_empty()
                    && TokenSizer.size(&text[header.start..body.end]) > PASSAGE_TOKENS
                {
                    // The section's heading alone would be a passage with nothing in it.
                    let before = text[start..header.start].trim();
                    if !before.starts_with('#') || before.contains('\n') {
                        collector.add_blocks(start..header.start, &heading);
                    }
                    start = body.end;
                    collector.add_table(header, body, &heading);
                }
            }
            collector.add_blocks(start..section.end, &heading);
        }
        collector.passages
    }

    /// Splits prose or code where an unindented line follows a blank one, which keeps paragraphs
    /// and top-level definitions whole; and a long one between its lines or sentences.
    pub fn of_plain(text: &str) -> Vec<Self> {
        let splitter = TextSplitter::new(chunk_config());
        let mut collector = PassageCollector::new(text, 1);
        for window in packed_blocks(text)
            .into_iter()
            .flat_map(|b| windows(text, b))
        {
            for (at, chunk) in splitter.chunk_indices(&text[window.clone()]) {
                collector.add(window.start + at..window.start + at + chunk.len(), "");
            }
        }
        collector.passages
    }

    /// What is embedded. It lacks the file's path, so that a moved file keeps its vectors.
    pub(crate) fn embedded_text(&self) -> String {
        format!("{}\n{}", self.heading, self.text).trim().to_owned()
    }
}

struct TokenSizer;

impl ChunkSizer for TokenSizer {
    fn size(&self, chunk: &str) -> usize {
        estimate_tokens(chunk) as usize
    }
}

fn chunk_config() -> ChunkConfig<TokenSizer> {
    ChunkConfig::new(PASSAGE_TOKENS).with_sizer(TokenSizer)
}

/// Counts lines as it goes, so ranges must come in order.
struct PassageCollector<'a> {
    text: &'a str,
    counted: usize,
    line: usize,
    passages: Vec<Passage>,
}

impl<'a> PassageCollector<'a> {
    fn new(text: &'a str, line: usize) -> Self {
        Self {
            text,
            counted: 0,
            line,
            passages: Vec::new(),
        }
    }

    fn line_at(&mut self, at: usize) -> usize {
        self.line += self.text[self.counted..at].matches('\n').count();
        self.counted = at;
        self.line
    }

    fn add_blocks(&mut self, range: Range<usize>, heading: &str) {
        let splitter = MarkdownSplitter::new(chunk_config());
        for window in windows(self.text, range) {
            for (at, chunk) in splitter.chunk_indices(&self.text[window.clone()]) {
                self.add(window.start + at..window.start + at + chunk.len(), heading);
            }
        }
    }

    fn add_table(&mut self, header: Range<usize>, body: Range<usize>, heading: &str) {
        let repeated = tenon_text::shortened(self.text[header.clone()].trim_end(), HEADER_BYTES);
        let header_tokens = TokenSizer.size(&repeated) + 1;
        // Under a very wide header the passages grow, or they would hold little else.
        let room = PASSAGE_TOKENS
            .saturating_sub(header_tokens)
            .max(header_tokens);
        let splitter = TextSplitter::new(ChunkConfig::new(room).with_sizer(TokenSizer));
        let mut unused_header = Some(header.start);
        for window in windows(self.text, body) {
            for (at, rows) in splitter.chunk_indices(&self.text[window.clone()]) {
                let start = window.start + at;
                let index = self.passages.len();
                let header = unused_header.take();
                self.add(header.unwrap_or(start)..start + rows.len(), heading);
                if let Some(passage) = self.passages.get_mut(index).filter(|_| header.is_none()) {
                    passage.text = format!("{repeated}\n{rows}");
                }
            }
        }
    }

    fn add(&mut self, range: Range<usize>, heading: &str) {
        let text = &self.text[range.clone()];
        if text.contains(char::is_alphanumeric) {
            let lines = Place::Lines(self.line_at(range.start), self.line_at(range.end));
            self.passages.push(Passage {
                heading: heading.to_owned(),
                text: text.to_owned(),
                place: Some(lines),
            });
        }
    }
}

/// Each section with the headings that lead to it. A heading with no text of its own joins the
/// section below it.
fn sections(text: &str, title: &str) -> Vec<(String, Range<usize>)> {
    let mut headings = vec![(0, title.to_owned())];
    let joined = |headings: &[(usize, String)]| {
        let mut names: Vec<_> = headings.iter().map(|(_, name)| name.trim()).collect();
        names.retain(|name| !name.is_empty());
        names.dedup();
        tenon_text::one_line(&names.join(" > "), 200)
    };
    let mut sections = Vec::new();
    let mut start = 0;
    let mut heading_end = 0;
    let mut in_heading = false;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                let between = text.get(heading_end..range.start).unwrap_or_default();
                if !between.trim().is_empty() {
                    sections.push((joined(&headings), start..range.start));
                    start = range.start;
                }
                headings.retain(|(above, _)| *above < level as usize);
                headings.push((level as usize, String::new()));
                heading_end = range.end;
                in_heading = true;
            }
            Event::End(TagEnd::Heading(_)) => in_heading = false,
            Event::Text(words) | Event::Code(words) if in_heading => {
                if let Some((_, name)) = headings.last_mut() {
                    name.push_str(&words);
                }
            }
            _ => {}
        }
    }
    sections.push((joined(&headings), start..text.len()));
    sections
}

/// Groups neighbouring blocks while they fit one passage. A block that is too long stands alone.
fn packed_blocks(text: &str) -> Vec<Range<usize>> {
    let mut ends = Vec::new();
    let mut at = 0;
    let mut was_blank = false;
    for line in text.split_inclusive('\n') {
        if was_blank && !line.starts_with(|c: char| c.is_ascii_whitespace() || "})]".contains(c)) {
            ends.push(at);
        }
        at += line.len();
        was_blank = line.trim().is_empty();
    }
    let mut packed = Vec::new();
    let mut pack = 0..0;
    let mut tokens = 0;
    for end in ends.into_iter().chain([text.len()]) {
        let more = TokenSizer.size(&text[pack.end..end]);
        if tokens + more > PASSAGE_TOKENS {
            packed.push(pack.clone());
            pack.start = pack.end;
            tokens = 0;
        }
        pack.end = end;
        tokens += more;
    }
    packed.push(pack);
    packed
}

/// Cuts a range into pieces of at most `WINDOW` bytes, each at the best break in it.
fn windows(text: &str, mut rest: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = rest.start;
        let mut end = rest.end;
        if rest.len() > WINDOW {
            let window = &text[start..text.floor_char_boundary(start + WINDOW)];
            let mut breaks = ["\n\n", "\n", "。", " "].into_iter();
            let cut = breaks.find_map(|mark| Some(window.rfind(mark)? + mark.len()));
            end = start + cut.unwrap_or(window.len());
        }
        rest.start = end;
        (start < end).then_some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_is_cut_at_headings_and_not_at_what_only_looks_like_one() {
        let text = "# Guide\n\n## Install\n\n```sh\n# not a heading\n```\n\n## 使用\n\n运行它。\n";
        let found: Vec<_> = Passage::of_markdown(text, 3, "Guide")
            .into_iter()
            .map(|passage| (passage.heading, passage.place.unwrap()))
            .collect();
        let expected = [("Guide > Install", 3, 9), ("Guide > 使用", 11, 13)];
        assert_eq!(
            found,
            expected.map(|(h, a, b)| (h.to_owned(), Place::Lines(a, b)))
        );
    }

    #[test]
    fn each_passage_of_a_long_table_has_its_header_and_the_lines_of_its_own_rows() {
        let header = "| Item | Price |\n|---|---|\n";
        let rows: String = (5..5000)
            .map(|line| format!("| 零件 {line} | 7 |\n"))
            .collect();
        let text = format!("# Stock\n\n{header}{rows}\nThe end.");
        let mut passages = Passage::of_markdown(&text, 1, "");
        assert_eq!(passages.pop().unwrap().text, "The end.");
        let mut kept = String::new();
        for passage in passages {
            let own = passage.text.strip_prefix(header).unwrap();
            let Some(Place::Lines(_, last)) = passage.place else {
                panic!()
            };
            assert!(own.ends_with(&format!(" {last} | 7 |")));
            assert!(TokenSizer.size(&passage.text) <= PASSAGE_TOKENS);
            kept += &format!("{own}\n");
        }
        assert_eq!(kept, rows);
    }

    #[test]
    fn a_definition_with_blank_lines_in_it_stays_whole() {
        let body = "    let value = compute(value) + 1;\n\n".repeat(25);
        let code = format!("fn first() {{\n{body}}}\n\n/// Docs.\nfn second() {{\n{body}}}\n");
        let passages = Passage::of_plain(&code);
        assert_eq!(passages.len(), 2);
        assert!(passages[1].text.starts_with("/// Docs.") && passages[1].text.ends_with('}'));
    }

    #[test]
    fn any_text_is_kept_whole_in_passages_that_fit_and_know_their_lines() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = [
            "word ",
            "汉字。",
            "\n",
            "\n\n",
            "\n# H\n",
            "\n```\n",
            "  x",
            "\n> # q\n",
            "\n===\n",
        ];
        for size in [0, 1, 50, 500, 12_000] {
            let text: String = (0..size).map(|_| random.choice(pieces).unwrap()).collect();
            let lines: Vec<_> = text.split('\n').collect();
            let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
            for passages in [Passage::of_plain(&text), Passage::of_markdown(&text, 1, "")] {
                let kept: String = passages.iter().map(|p| letters(&p.text)).collect();
                assert_eq!(kept, letters(&text));
                for passage in passages {
                    let Some(Place::Lines(first, last)) = passage.place else {
                        panic!()
                    };
                    assert!(lines[first - 1..last].join("\n").contains(&passage.text));
                    assert!(TokenSizer.size(&passage.text) <= PASSAGE_TOKENS);
                }
            }
        }
    }
}
