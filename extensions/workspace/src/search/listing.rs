//! One page of a search's results.

use tenon_kit::budget::{RESULT_BYTES, note};

/// How many places that could not be searched are named.
const MOST_FAILURES_NAMED: usize = 3;

pub(super) struct Listing {
    text: String,
    offset: u64,
    found: u64,
    is_full: bool,
    /// Files that a rule hides, counted whether or not they would have matched.
    pub(super) hidden: u64,
    failures: Vec<String>,
    failure_count: usize,
}

impl Listing {
    /// A page that leaves out the first `offset` results.
    pub(super) fn new(offset: Option<u64>) -> Self {
        Self {
            text: String::new(),
            offset: offset.unwrap_or(0),
            found: 0,
            is_full: false,
            hidden: 0,
            failures: Vec::new(),
            failure_count: 0,
        }
    }

    pub(super) fn push(&mut self, line: &str) {
        if self.found >= self.offset {
            self.is_full |= self.text.len() + line.len() >= RESULT_BYTES;
            if self.is_full {
                return;
            }
            self.text.extend([line, "\n"]);
        }
        self.found += 1;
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
