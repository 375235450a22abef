//! Listing what `grep` finds in one file.

use std::{collections::VecDeque, io};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkContextKind, SinkFinish, SinkMatch};
use tenon_kit::budget::{from_boundary, leading_word, to_boundary, trailing_word};

use super::{listing::Listing, walk::Found};

/// How much of a long line is shown, around its first match.
const EXCERPT_BYTES: usize = 400;

/// What one result is.
#[derive(Clone, Copy)]
pub(super) enum Report {
    /// A matching line, with so many lines before and after it.
    Lines { context: usize },
    /// The name of a file that has a match.
    Files,
    /// That name, and how many of its lines match.
    Counts,
}

impl Report {
    pub(super) fn context(self) -> usize {
        match self {
            Self::Lines { context } => context,
            Self::Files | Self::Counts => 0,
        }
    }
}

pub(super) struct Matches<'a> {
    file: &'a Found<'a>,
    matcher: &'a RegexMatcher,
    report: Report,
    listing: &'a mut Listing,
    count: u64,
    /// The lines just before the next match, which are shown if it is.
    lead: VecDeque<String>,
    last_shown: Option<u64>,
}

impl<'a> Matches<'a> {
    pub(super) fn new(
        file: &'a Found<'a>,
        matcher: &'a RegexMatcher,
        report: Report,
        listing: &'a mut Listing,
    ) -> Self {
        Self {
            file,
            matcher,
            report,
            listing,
            count: 0,
            lead: VecDeque::new(),
            last_shown: None,
        }
    }

    fn name(&self) -> String {
        self.file.root.name_of(self.file.path)
    }

    fn line(&self, number: u64, mark: char, line: &[u8]) -> String {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let text = excerpt(line, self.matcher);
        format!("{}{mark}{number}{mark}{text}", self.name())
    }

    fn push_line(&mut self, number: u64, line: &[u8]) {
        let first = number - self.lead.len() as u64;
        let is_apart = self.last_shown != Some(first - 1) && !self.listing.is_empty();
        let mut lead = String::new();
        if is_apart && self.report.context() > 0 {
            lead += "--\n";
        }
        lead.extend(self.lead.drain(..));
        let line = self.line(number, ':', line);
        self.last_shown = self.listing.push_after(&lead, &line).then_some(number);
    }
}

impl Sink for Matches<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.count += 1;
        match self.report {
            Report::Lines { .. } => self.push_line(found.line_number().unwrap_or(1), found.bytes()),
            Report::Files => return Ok(false),
            Report::Counts => {}
        }
        Ok(!self.listing.is_full())
    }

    fn context(&mut self, _: &Searcher, found: &SinkContext<'_>) -> io::Result<bool> {
        let number = found.line_number().unwrap_or(1);
        let line = self.line(number, '-', found.bytes());
        if *found.kind() == SinkContextKind::After
            && self.last_shown == Some(number - 1)
            && self.listing.push_context(&line)
        {
            self.last_shown = Some(number);
        } else {
            if self.lead.len() == self.report.context() {
                self.lead.pop_front();
            }
            self.lead.push_back(line + "\n");
        }
        Ok(true)
    }

    fn finish(&mut self, _: &Searcher, _: &SinkFinish) -> io::Result<()> {
        let result = match (self.report, self.count) {
            (Report::Lines { .. }, _) | (_, 0) => return Ok(()),
            (Report::Files, _) => self.name(),
            (Report::Counts, count) => {
                self.listing.counted += count;
                format!("{}:{count}", self.name())
            }
        };
        self.listing.push(&result);
        Ok(())
    }
}

fn excerpt(line: &[u8], matcher: &RegexMatcher) -> String {
    if line.len() <= EXCERPT_BYTES {
        return String::from_utf8_lossy(line).into_owned();
    }
    let first = matcher.find(line).ok().flatten().map_or(0, |m| m.start());
    let start = first
        .saturating_sub(EXCERPT_BYTES / 4)
        .min(line.len() - EXCERPT_BYTES);
    let end = start + EXCERPT_BYTES;
    let start = start - trailing_word(&line[..start]);
    let end = end + leading_word(&line[end..]);
    let text = String::from_utf8_lossy(to_boundary(from_boundary(&line[start..end])));
    let mark = |cut: bool| if cut { "…" } else { "" };
    format!("{}{text}{}", mark(start > 0), mark(end < line.len()))
}
