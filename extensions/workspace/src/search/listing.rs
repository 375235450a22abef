//! One page of a search's results.

use tenon_kit::budget::{RESULT_BYTES, note};

/// How many places that could not be searched are named.
const MOST_FAILURES_NAMED: usize = 3;
const MOST_LINKS_NAMED: usize = 5;

pub(super) struct Listing {
    text: String,
    offset: u64,
    limit: u64,
    found: u64,
    is_full: bool,
    /// Files that a rule hides, counted whether or not they would have matched.
    pub(super) hidden: u64,
    /// The lines that matched, if the results are their counts.
    pub(super) counted: u64,
    links: Vec<String>,
    link_count: usize,
    failures: Vec<String>,
    failure_count: usize,
}

impl Listing {
    /// A page that leaves out the first `offset` results, and has at most `limit`.
    pub(super) fn new(offset: Option<u64>, limit: Option<u64>) -> Self {
        Self {
            text: String::new(),
            offset: offset.unwrap_or(0),
            limit: limit.unwrap_or(u64::MAX),
            found: 0,
            is_full: false,
            hidden: 0,
            counted: 0,
            links: Vec::new(),
            link_count: 0,
            failures: Vec::new(),
            failure_count: 0,
        }
    }

    /// Adds a result, and says whether it is on this page.
    pub(super) fn push(&mut self, line: &str) -> bool {
        self.push_after("", line)
    }

    /// The same with whole lines that lead up to it.
    pub(super) fn push_after(&mut self, lead: &str, line: &str) -> bool {
        let Some(shown) = self.found.checked_sub(self.offset) else {
            self.found += 1;
            return false;
        };
        let fits = self.text.len() + lead.len() + line.len() < RESULT_BYTES;
        // A page has at least one result, or the next would be the same.
        self.is_full |= shown >= self.limit || (!fits && shown > 0);
        if !self.is_full {
            self.text.extend([if fits { lead } else { "" }, line, "\n"]);
            self.found += 1;
        }
        !self.is_full
    }

    /// Adds a line that follows the last result, and says whether there was room.
    pub(super) fn push_context(&mut self, line: &str) -> bool {
        let fits = self.text.len() + line.len() < RESULT_BYTES;
        if fits {
            self.text.extend([line, "\n"]);
        }
        fits
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(super) fn skip_link(&mut self, name: &str) {
        self.link_count += 1;
        if self.links.len() < MOST_LINKS_NAMED {
            self.links
                .push(tenon_text::shortened(name, 60).into_owned());
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.is_full
    }

    pub(super) fn fail(&mut self, name: &str, why: &str) {
        self.failure_count += 1;
        if self.failures.len() < MOST_FAILURES_NAMED {
            self.failures
                .push(tenon_text::one_line(&format!("{name}: {why}"), 100));
        }
    }

    pub(super) fn finish(mut self, if_none: &str) -> String {
        let text = &mut self.text;
        let found = self.found;
        if found == 0 {
            note(text, if_none);
        } else if text.is_empty() {
            note(
                text,
                &format!("The offset is past the end: there are {found} result(s)."),
            );
        } else if self.is_full {
            note(
                text,
                &format!("There are more. Narrow the search, or go on with offset={found}."),
            );
        }
        if self.counted > 0 && !self.is_full {
            let lines = self.counted;
            note(text, &format!("{lines} line(s) match, in {found} file(s)."));
        }
        if self.link_count > 0 {
            let count = self.link_count;
            let named = self.links.join(", ");
            let advice = "To search one, give it as the path.";
            note(
                text,
                &format!("{count} link(s) were not followed: {named}. {advice}"),
            );
        }
        if self.hidden > 0 {
            note(
                text,
                &format!(
                    "{} file(s) are hidden by a rule, and were not searched.",
                    self.hidden
                ),
            );
        }
        if self.failure_count > 0 {
            let count = self.failure_count;
            let named = self.failures.join("; ");
            note(
                text,
                &format!("{count} place(s) could not be searched: {named}."),
            );
        }
        self.text
    }
}
