//! A shell word after quote removal.

use std::path::Path;
use std::sync::Arc;

/// Stands in a word's text for a part that is known only when the line runs.
pub(super) const UNKNOWN: char = '\0';

/// The smallest part of a word.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Atom {
    /// Unquoted, so braces, tildes and globs have their meaning.
    Bare(char),
    Quoted(char),
    /// The start of a quote, which keeps even an empty word.
    Quote,
    /// An expansion that stays within its word.
    Unknown,
    /// An expansion that may become any number of words.
    UnknownWords,
}

#[derive(Clone)]
pub(crate) struct Word {
    /// What the program gets, with [`UNKNOWN`] for each unknown part.
    pub text: String,
    /// The word as it was typed.
    pub source: Arc<str>,
    /// For a glob, a `*` pattern that matches at least the same names.
    pub(super) glob: Option<String>,
    /// It may become several words, or none.
    pub(super) splits: bool,
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            source: text.into(),
            glob: None,
            splits: false,
        }
    }

    /// Any number of unknown words.
    pub(super) fn unknown(source: &str) -> Self {
        Self {
            text: UNKNOWN.to_string(),
            source: source.into(),
            glob: None,
            splits: true,
        }
    }

    pub(super) fn from_atoms(atoms: &[Atom], source: Arc<str>, home: Option<&Path>) -> Self {
        let (mut text, atoms) = tilde(atoms, home);
        let mut glob = text.clone();
        let mut is_glob = false;
        let last_bracket = atoms.iter().rposition(|atom| *atom == Atom::Bare(']'));
        let mut in_brackets = false;
        for (index, atom) in atoms.iter().enumerate() {
            let character = match *atom {
                Atom::Bare(character) | Atom::Quoted(character) => character,
                Atom::Unknown | Atom::UnknownWords => UNKNOWN,
                Atom::Quote => continue,
            };
            text.push(character);
            let opens = *atom == Atom::Bare('[') && last_bracket.is_some_and(|last| index < last);
            if in_brackets && character != '/' {
                in_brackets = Some(index) != last_bracket;
            } else if opens || matches!(atom, Atom::Bare('*' | '?')) {
                is_glob = true;
                in_brackets = opens;
                glob.push('*');
            } else {
                in_brackets = false;
                glob.push(character);
            }
        }
        Self {
            text,
            source,
            glob: is_glob.then_some(glob),
            splits: atoms.contains(&Atom::UnknownWords),
        }
    }

    /// Whether the line spells out all of it, though perhaps as a glob.
    pub fn is_known(&self) -> bool {
        !self.text.contains(UNKNOWN)
    }

    /// Whether the program gets exactly [`text`](Self::text).
    pub fn is_literal(&self) -> bool {
        self.is_known() && self.glob.is_none()
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// A `*` pattern for everything that it may turn into.
    pub(super) fn wildcard_pattern(&self) -> String {
        if self.splits {
            return "*".to_owned();
        }
        self.glob
            .as_ref()
            .unwrap_or(&self.text)
            .replace(UNKNOWN, "*")
    }

    /// The part from byte `start` on, such as an option's value.
    pub(super) fn tail(&self, start: usize) -> Self {
        Self {
            text: self.text[start..].to_owned(),
            glob: None,
            ..self.clone()
        }
    }

    /// The variable that it sets, if it has the form `NAME=value`.
    pub fn variable(&self) -> Option<&str> {
        let name = self.text.split_once('=')?.0;
        let name = name.strip_suffix('+').unwrap_or(name);
        is_name(name).then_some(name)
    }

    /// The word on one short line, for a reason.
    pub fn shown(&self) -> String {
        tenon_text::one_line(&self.source, 60)
    }
}

/// Whether it can be a variable's name.
pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_name_character)
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Expands a leading `~`; gives the text for it, and the atoms that are left.
fn tilde<'a>(atoms: &'a [Atom], home: Option<&Path>) -> (String, &'a [Atom]) {
    if atoms.first() != Some(&Atom::Bare('~')) {
        return (String::new(), atoms);
    }
    let slash = atoms.iter().position(|atom| *atom == Atom::Bare('/'));
    let (user, rest) = atoms.split_at(slash.unwrap_or(atoms.len()));
    match home.and_then(Path::to_str) {
        _ if !user.iter().all(|atom| matches!(atom, Atom::Bare(_))) => (String::new(), atoms),
        Some(home) if user.len() == 1 => (home.to_owned(), rest),
        _ => (UNKNOWN.to_string(), rest),
    }
}
