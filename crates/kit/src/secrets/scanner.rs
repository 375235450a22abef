//! Replaces the secrets in a text that arrives in pieces.
//!
//! Each byte is judged once, and from the bytes alone, so no split of a text changes the result.

use std::ops::Range;

use super::{
    learned,
    pattern::{Position, Search},
    placeholder::Tag,
    redactor::{Redactor, Rule},
};

/// In a stream, text that has looked like the start of a secret for this long is taken for one.
const MAX_HELD: usize = 16 * 1024;
/// How far a rule looks back from where its match begins.
const LOOK_BEHIND: usize = 16;

/// Masks one text or stream. The positions in its fields are offsets from the stream's start.
pub struct Scanner {
    /// The end of the stream, from `base` on: a little that was released, then what is held.
    buffer: String,
    base: usize,
    released: usize,
    scanned: usize,
    /// The furthest end of a secret.
    masked: usize,
    /// Secrets that are not released yet, with their kinds. They may overlap.
    found: Vec<(Range<usize>, &'static str)>,
    /// One search for each rule, sorted by rule. A finished one is kept, to reuse its buffers.
    searches: Vec<(usize, Search)>,
    is_searching: bool,
    /// The rules whose match may begin at the current byte.
    beginning: Vec<usize>,
    /// The secrets that had been learned when the text began.
    learned: Vec<String>,
    max_held: usize,
    tag: Tag,
}

impl Scanner {
    pub(super) fn for_whole(tag: Tag) -> Self {
        Self {
            buffer: String::new(),
            base: 0,
            released: 0,
            scanned: 0,
            masked: 0,
            found: Vec::new(),
            searches: Vec::new(),
            is_searching: false,
            beginning: Vec::new(),
            learned: learned::all(),
            max_held: usize::MAX,
            tag,
        }
    }

    /// For text that comes in pieces.
    pub fn for_stream(tag: Tag) -> Self {
        Self {
            max_held: MAX_HELD,
            ..Self::for_whole(tag)
        }
    }

    /// What has come in, and could still become a secret.
    pub fn held(&self) -> &str {
        &self.buffer[self.released - self.base..]
    }

    /// Takes in `piece`, and gives what can now be shown.
    pub fn push(&mut self, rules: &Redactor, piece: &str, done: bool) -> String {
        self.buffer.push_str(piece);
        let end = self.base + self.buffer.len();
        loop {
            if !self.is_searching {
                self.scanned += self.plain_bytes(rules);
            }
            if self.scanned == end || !self.find_beginnings(rules, done) {
                break;
            }
            if self.is_searching || !self.beginning.is_empty() {
                self.step(rules);
            }
            self.scanned += 1;
        }
        if done {
            self.beginning.clear();
            self.step(rules);
        }
        self.release()
    }

    /// How many bytes from the current one begin no secret.
    fn plain_bytes(&self, rules: &Redactor) -> usize {
        let rest = &self.buffer.as_bytes()[self.scanned - self.base..];
        if self.learned.is_empty() {
            return rules.plain_start(rest);
        }
        let is_learned = |byte| self.learned.iter().any(|it| it.as_bytes()[0] == byte);
        let is_plain = |byte| rules.starting_with(byte).is_empty() && !is_learned(byte);
        rest.iter().take_while(|&&byte| is_plain(byte)).count()
    }

    /// Finds the rules that may match from the current byte. False if that needs more text.
    fn find_beginnings(&mut self, rules: &Redactor, done: bool) -> bool {
        let (before, rest) = self.buffer.as_bytes().split_at(self.scanned - self.base);
        let mut can_tell = true;
        let mut is_here = |prefix: &str| {
            let prefix = prefix.as_bytes();
            can_tell &= done || rest.len() >= prefix.len() || !prefix.starts_with(rest);
            rest.starts_with(prefix)
        };
        self.beginning.clear();
        for &index in rules.starting_with(rest[0]) {
            let begins = match rules.rule(index) {
                Rule::Value(value) => is_here(value),
                Rule::Shape(shape, _) => {
                    shape.may_follow(before) && shape.prefixes.iter().any(|p| is_here(p))
                }
                Rule::Custom(_) => true,
            };
            if begins {
                self.beginning.push(index);
            }
        }
        let learned_here = self.learned.iter().filter(|secret| is_here(secret));
        let longest = learned_here.map(String::len).max();
        if let Some(length) = longest.filter(|_| can_tell) {
            let secret = self.scanned..self.scanned + length;
            self.add(secret, &Rule::Value(String::new()));
        }
        can_tell
    }

    fn step(&mut self, rules: &Redactor) {
        let offset = self.scanned;
        let index = self.scanned - self.base;
        let mut secrets = Vec::new();
        for &rule in &self.beginning {
            if let Rule::Value(value) = rules.rule(rule) {
                secrets.push((offset..offset + value.len(), rule));
            } else if let Err(at) = self.searches.binary_search_by_key(&rule, |(rule, _)| *rule) {
                self.searches.insert(at, (rule, Search::default()));
            }
        }
        let text = self.buffer.as_bytes();
        let position = Position {
            text,
            index,
            offset,
        };
        self.is_searching = false;
        for (rule, search) in &mut self.searches {
            let may_begin = self.beginning.contains(rule);
            if (may_begin || search.is_live())
                && let Some(pattern) = rules.rule(*rule).pattern()
            {
                secrets.extend(
                    search
                        .step(pattern, position, may_begin)
                        .map(|s| (s, *rule)),
                );
                self.is_searching |= search.is_live();
                if let Some(from) = search.undecided_from()
                    && offset - from >= self.max_held
                    && self.buffer.is_char_boundary(index)
                {
                    secrets.push((from..offset, *rule));
                }
            }
        }
        for (secret, rule) in secrets {
            self.add(secret, rules.rule(rule));
        }
    }

    fn add(&mut self, secret: Range<usize>, rule: &Rule) {
        // A match that overlaps an earlier secret may start before the buffer, so it is never
        // checked for being an example.
        if let Rule::Shape(shape, _) = rule
            && secret.start >= self.masked
            && (shape.is_example)(&self.buffer[secret.start - self.base..secret.end - self.base])
        {
            return;
        }
        self.masked = self.masked.max(secret.end);
        match self.found.last_mut() {
            Some((last, _)) if last.start == secret.start => last.end = last.end.max(secret.end),
            _ => self.found.push((secret, rule.kind())),
        }
    }

    fn release(&mut self) -> String {
        let undecided = self
            .searches
            .iter()
            .filter_map(|(_, search)| search.undecided_from());
        let decided = undecided.fold(self.scanned, usize::min);
        let text =
            |range: Range<usize>| &self.buffer[range.start - self.base..range.end - self.base];
        let mut shown = String::new();
        self.found.sort_by_key(|(secret, _)| secret.start);
        let ready = self
            .found
            .partition_point(|(secret, _)| secret.start <= decided);
        for (secret, kind) in self.found.drain(..ready) {
            // A secret that starts earlier only extends one whose placeholder has been written.
            if secret.start >= self.released {
                shown.push_str(text(self.released..secret.start));
                self.tag.write_placeholder(kind, &mut shown);
            }
            self.released = self.released.max(secret.end);
        }
        if decided > self.released {
            shown.push_str(text(self.released..decided));
            self.released = decided;
        }
        let needed = self.released.min(self.scanned) - self.base;
        let unneeded = self
            .buffer
            .floor_char_boundary(needed.saturating_sub(LOOK_BEHIND));
        self.buffer.drain(..unneeded);
        self.base += unneeded;
        shown
    }
}
