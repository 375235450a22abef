//! Finding the lines that match a regular expression.

use std::{io, path::Path};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use tokio_util::sync::CancellationToken;

use crate::{
    blocking::Cancellable,
    budget::{RESULT, from_boundary, to_boundary},
    files::open,
};

/// How much of a long line is shown, around its first match.
const EXCERPT: usize = 400;
const LONGEST_LINE: usize = 64 << 20;

pub(super) struct LineSearch {
    matcher: RegexMatcher,
    searcher: Searcher,
}

/// A file's matches as `NUMBER:TEXT`, up to a little more than a result can hold.
#[derive(Default)]
pub(super) struct Matches {
    pub(super) lines: Vec<String>,
    pub(super) binary: bool,
    size: usize,
}

impl LineSearch {
    pub(super) fn new(pattern: &str) -> Result<Self, String> {
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(pattern)
            .map_err(|error| {
                format!(
                    "the pattern is not a regular expression for one line: {error}\n\
                     Put a backslash before any of \\.+*?()|[]{{}}^$ that is meant literally."
                )
            })?;
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(LONGEST_LINE))
            .build();
        Ok(Self { matcher, searcher })
    }

    pub(super) fn file(&mut self, path: &Path, stop: &CancellationToken) -> io::Result<Matches> {
        let file = Cancellable(open::regular(path)?, stop);
        let mut matches = Matches::default();
        let sink = Collect(&self.matcher, &mut matches);
        self.searcher.search_reader(&self.matcher, file, sink)?;
        Ok(matches)
    }
}

struct Collect<'a>(&'a RegexMatcher, &'a mut Matches);

impl Sink for Collect<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let Self(matcher, matches) = self;
        let line = found.bytes();
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let number = found.line_number().unwrap_or_default();
        let shown = format!("{number}:{}", excerpt(line, matcher));
        matches.size += shown.len();
        matches.lines.push(shown);
        Ok(matches.size <= RESULT)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.1.binary = true;
        Ok(false)
    }
}

fn excerpt(line: &[u8], matcher: &RegexMatcher) -> String {
    if line.len() <= EXCERPT {
        return String::from_utf8_lossy(line).into_owned();
    }
    let first = matcher.find(line).ok().flatten().map_or(0, |m| m.start());
    let start = first.saturating_sub(EXCERPT / 4).min(line.len() - EXCERPT);
    let end = start + EXCERPT;
    let text = String::from_utf8_lossy(to_boundary(from_boundary(&line[start..end])));
    let mark = |cut: bool| if cut { "…" } else { "" };
    format!("{}{text}{}", mark(start > 0), mark(end < line.len()))
}
