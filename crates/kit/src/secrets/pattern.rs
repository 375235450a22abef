//! A regular expression that is matched a byte at a time.
//!
//! Regex engines search a text that they have whole. A stream needs to know, at each byte, where
//! the earliest match that is still possible began, so this steps through the compiled automaton
//! itself. The time is linear in the text, and the matches are those of the `regex` crate.

use std::{error::Error, mem::take, ops::Range};

use regex_automata::{
    PatternID,
    nfa::thompson::{NFA, State},
    util::{look::Look, primitives::StateID, syntax},
};

const MAX_MEMORY: usize = 10 << 20;

pub(super) struct Pattern {
    nfa: NFA,
    /// The capture slot where the secret starts. The next slot is where it ends.
    slot: usize,
}

impl Pattern {
    pub(super) fn new(source: &str) -> Result<Self, String> {
        let shown = || tenon_text::one_line(source, 80);
        let nfa = NFA::compiler()
            .syntax(syntax::Config::new().multi_line(true).crlf(true))
            .configure(NFA::config().nfa_size_limit(Some(MAX_MEMORY)))
            .build(source)
            .map_err(|error| {
                // A syntax error draws the pattern first, and says what is wrong on its last line.
                let why = error.source().unwrap_or(&error).to_string();
                let why = why.lines().last().unwrap_or_default();
                let why = why.trim_start_matches("error: ");
                format!("`{}` is not a usable regular expression: {why}", shown())
            })?;
        if nfa.has_empty() {
            return Err(format!("`{}` matches even an empty text", shown()));
        }
        let groups = nfa.group_info();
        let group = groups.to_index(PatternID::ZERO, "secret");
        let slot = group.and_then(|group| groups.slot(PatternID::ZERO, group));
        let slot = slot.unwrap_or(0);
        Ok(Self { nfa, slot })
    }

    /// The bytes that a match can begin with.
    pub(super) fn first_bytes(&self) -> Vec<u8> {
        let mut pending = vec![self.nfa.start_anchored()];
        let mut bytes = Vec::new();
        let mut seen = vec![false; self.nfa.states().len()];
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut seen[id.as_usize()], true) {
                continue;
            }
            match self.nfa.state(id) {
                State::Look { next, .. } | State::Capture { next, .. } => pending.push(*next),
                State::Union { alternates } => pending.extend(alternates),
                State::BinaryUnion { alt1, alt2 } => pending.extend([alt1, alt2]),
                state => bytes.extend((0..=u8::MAX).filter(|&b| next_state(state, b).is_some())),
            }
        }
        bytes
    }

    /// Chinese has no spaces, so a word also ends where ASCII meets another script.
    fn look_matches(&self, look: Look, position: Position) -> bool {
        let in_ascii = match look {
            Look::WordUnicode => Look::WordAscii,
            Look::WordStartUnicode => Look::WordStartAscii,
            Look::WordEndUnicode => Look::WordEndAscii,
            Look::WordStartHalfUnicode => Look::WordStartHalfAscii,
            Look::WordEndHalfUnicode => Look::WordEndHalfAscii,
            other => other,
        };
        let look_matches = |look| {
            self.nfa
                .look_matcher()
                .matches(look, position.text, position.index)
        };
        look_matches(in_ascii) || look_matches(look)
    }
}

fn next_state(state: &State, byte: u8) -> Option<StateID> {
    match state {
        State::ByteRange { trans } => trans.matches_byte(byte).then_some(trans.next),
        State::Sparse(transitions) => transitions.matches_byte(byte),
        State::Dense(transitions) => transitions.matches_byte(byte),
        _ => None,
    }
}

/// A byte of a stream, or the stream's end.
#[derive(Clone, Copy)]
pub(super) struct Position<'a> {
    /// The text around it.
    pub text: &'a [u8],
    /// Where it is in `text`.
    pub index: usize,
    /// Where it is in the stream.
    pub offset: usize,
}

/// One way in which the text so far could become a match.
#[derive(Clone, Copy)]
struct Thread {
    state: StateID,
    /// What is to be replaced, as far as that is known.
    from: Option<usize>,
    to: Option<usize>,
}

/// The search for one pattern in one stream.
#[derive(Default)]
pub(super) struct Search {
    /// In order of priority, the highest first.
    threads: Vec<Thread>,
    spare: Vec<Thread>,
    stack: Vec<Thread>,
    /// For each state, the last round that visited it, so that a round visits it only once.
    reached: Vec<u64>,
    round: u64,
}

impl Search {
    pub(super) fn is_live(&self) -> bool {
        !self.threads.is_empty()
    }

    /// Where the earliest text begins that may yet turn out to be a secret.
    pub(super) fn undecided_from(&self) -> Option<usize> {
        self.threads.iter().filter_map(|thread| thread.from).min()
    }

    /// Consumes the byte at `position`. If `may_begin`, a new match may start there. Returns the
    /// secret of a match that ends just before the byte; a later step may return a longer one.
    pub(super) fn step(
        &mut self,
        pattern: &Pattern,
        position: Position,
        may_begin: bool,
    ) -> Option<Range<usize>> {
        self.reached.resize(pattern.nfa.states().len(), 0);
        self.round += 1;
        let mut old = std::mem::replace(&mut self.threads, take(&mut self.spare));
        // A match drops the threads of lower priority, or a lazy `.*?` would never end.
        let matched = old
            .drain(..)
            .find_map(|thread| self.follow(pattern, thread, position));
        self.spare = old;
        if may_begin {
            self.round += u64::from(matched.is_some());
            let start = Thread {
                state: pattern.nfa.start_anchored(),
                from: None,
                to: None,
            };
            self.follow(pattern, start, position);
        }
        let matched = matched?;
        Some(matched.from?..matched.to?).filter(|secret| !secret.is_empty())
    }

    /// Advances `thread` over the byte along every branch, and stops at the first that matches.
    fn follow(&mut self, pattern: &Pattern, thread: Thread, position: Position) -> Option<Thread> {
        self.stack.clear();
        self.stack.push(thread);
        while let Some(mut thread) = self.stack.pop() {
            let reached = &mut self.reached[thread.state.as_usize()];
            if std::mem::replace(reached, self.round) == self.round {
                continue;
            }
            let at = move |state: &StateID| Thread {
                state: *state,
                ..thread
            };
            match pattern.nfa.state(thread.state) {
                State::Match { .. } => return Some(thread),
                State::Union { alternates } => self.stack.extend(alternates.iter().rev().map(at)),
                State::BinaryUnion { alt1, alt2 } => self.stack.extend([at(alt2), at(alt1)]),
                State::Look { look, next } => {
                    self.stack
                        .extend(pattern.look_matches(*look, position).then(|| at(next)));
                }
                State::Capture { next, slot, .. } => {
                    if slot.as_usize() == pattern.slot {
                        thread.from.get_or_insert(position.offset);
                    } else if slot.as_usize() == pattern.slot + 1 {
                        thread.to = Some(position.offset);
                    }
                    thread.state = *next;
                    self.stack.push(thread);
                }
                state => {
                    let next = position
                        .text
                        .get(position.index)
                        .and_then(|&b| next_state(state, b));
                    self.threads.extend(next.as_ref().map(at));
                }
            }
        }
        None
    }
}
