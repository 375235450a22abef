//! The compiled rules, indexed by the first byte that each can match.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use tenon_core::{ConfigError, Part, Run};

use super::{
    pattern::Pattern,
    placeholder::{self, Tag},
    scanner::Scanner,
    shapes::{self, Shape},
};

/// The rules of the extension `redact`, which provides them as a service. A clone is a reference count.
#[derive(Clone)]
pub struct Redactor {
    rules: Arc<[Rule]>,
    /// For each byte, the rules whose match can begin with it.
    by_first_byte: Arc<[Vec<usize>]>,
    /// For each byte, the [`bit`]s of those that can follow it at the start of a match.
    second_bytes: Arc<[u64; 256]>,
}

const ANY_BYTE: u64 = u64::MAX;

/// Four bytes share each bit, which only costs a closer look.
fn bit(byte: u8) -> u64 {
    1 << (byte % 64)
}

pub(super) enum Rule {
    Value(String),
    /// Compiled when one of its prefixes is first seen, which in most runs is never.
    Shape(&'static Shape, OnceLock<Option<Pattern>>),
    Custom(Pattern),
}

impl Rule {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Value(_) => "key",
            Self::Shape(shape, _) => shape.kind,
            Self::Custom(_) => "secret",
        }
    }

    pub(super) fn pattern(&self) -> Option<&Pattern> {
        match self {
            Self::Value(_) => None,
            Self::Shape(shape, compiled) => compiled
                .get_or_init(|| Pattern::new(shape.pattern).ok())
                .as_ref(),
            Self::Custom(pattern) => Some(pattern),
        }
    }

    /// Each byte that a match can begin with, and the bits of those that can come next.
    fn beginnings(&self) -> Vec<(u8, u64)> {
        let of_text = |text: &str| match *text.as_bytes() {
            [] => None,
            [only] => Some((only, ANY_BYTE)),
            [first, second, ..] => Some((first, bit(second))),
        };
        match self {
            Self::Value(value) => Vec::from_iter(of_text(value)),
            Self::Shape(shape, _) => shape.prefixes.iter().filter_map(|it| of_text(it)).collect(),
            Self::Custom(pattern) => {
                let firsts = pattern.first_bytes().into_iter();
                firsts.map(|first| (first, ANY_BYTE)).collect()
            }
        }
    }
}

impl Redactor {
    /// Finds the exact `values`, the regular expressions `patterns`, and well-known tokens but for
    /// the kinds in `except`. An error's key is `patterns` or `except`, and an index.
    pub(super) fn new(
        values: Vec<String>,
        patterns: &[String],
        except: &[String],
    ) -> Result<Self, ConfigError> {
        let patterns = patterns.iter().enumerate().map(|(at, source)| {
            Pattern::new(source).map_err(|why| ConfigError::new(["patterns", &at.to_string()], why))
        });
        let patterns: Vec<_> = patterns.collect::<Result<_, _>>()?;
        let kinds = || shapes::ALL.iter().map(|shape| shape.kind);
        for (at, kind) in except.iter().enumerate() {
            if !kinds().any(|known| known == kind) {
                let hint = tenon_text::did_you_mean(kind, kinds());
                let why = format!("there is no kind of token `{kind}`{hint}");
                return Err(ConfigError::new(["except", &at.to_string()], why));
            }
        }
        let is_wanted = |shape: &&Shape| !except.iter().any(|kind| kind == shape.kind);
        let shapes = shapes::ALL.iter().filter(is_wanted);
        let rules: Vec<_> = values
            .into_iter()
            .map(Rule::Value)
            .chain(shapes.map(|shape| Rule::Shape(shape, OnceLock::new())))
            .chain(patterns.into_iter().map(Rule::Custom))
            .collect();
        let mut by_first_byte = vec![Vec::new(); 256];
        let mut second_bytes = [0; 256];
        for (index, rule) in rules.iter().enumerate() {
            for (byte, following) in rule.beginnings() {
                second_bytes[usize::from(byte)] |= following;
                let listed = &mut by_first_byte[usize::from(byte)];
                if listed.last() != Some(&index) {
                    listed.push(index);
                }
            }
        }
        Ok(Self {
            rules: rules.into(),
            by_first_byte: by_first_byte.into(),
            second_bytes: Arc::new(second_bytes),
        })
    }

    /// `text` with a placeholder of `run`'s session for each secret; borrowed if it has none.
    pub fn mask<'a>(&self, text: &'a str, run: &Run) -> Cow<'a, str> {
        let masked = Scanner::for_whole(Tag::of(run.session())).push(self, text, true);
        if masked == text {
            Cow::Borrowed(text)
        } else {
            Cow::Owned(masked)
        }
    }

    /// Whether something put before each line of `text`, such as its number, could hide a secret from
    /// the rules. It scans `text` only if one of them may depend on lines.
    pub fn needs_whole_lines(&self, text: &str, run: &Run) -> bool {
        let depends_on_lines = |rule: &Rule| match rule {
            Rule::Value(value) => value.contains('\n'),
            Rule::Shape(..) => false,
            Rule::Custom(_) => true,
        };
        let may_matter = text.contains("PRIVATE KEY")
            || self.rules.iter().any(depends_on_lines)
            || super::learned::all().iter().any(|it| it.contains('\n'));
        may_matter && matches!(self.mask(text, run), Cow::Owned(_))
    }

    /// Masks a text that may have been masked before, and leaves its placeholders as they are,
    /// whatever the patterns. `None` if it has no other secret.
    pub fn mask_rest(&self, text: &str, session: &str) -> Option<String> {
        // Most texts are short names and ids.
        if self.plain_start(text.as_bytes()) == text.len() && super::learned::all().is_empty() {
            return None;
        }
        let tag = Tag::of(session);
        let mask = |piece| Scanner::for_whole(tag).push(self, piece, true);
        let mut masked = String::new();
        let mut rest = text;
        for (placeholder, _) in placeholder::find(text) {
            let (before, after) = rest.split_once(placeholder).unwrap_or((rest, ""));
            masked.push_str(&mask(before));
            masked.push_str(placeholder);
            rest = after;
        }
        masked.push_str(&mask(rest));
        (masked != text).then_some(masked)
    }

    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.rules) > 1
    }

    /// `None` if the parts have no secret.
    pub fn mask_parts(&self, parts: &[Part], run: &Run) -> Option<Vec<Part>> {
        let mut masked = None;
        for (at, part) in parts.iter().enumerate() {
            if let Part::Text { text } = part
                && let Cow::Owned(text) = self.mask(text, run)
            {
                masked.get_or_insert_with(|| parts.to_vec())[at] = Part::text(text);
            }
        }
        masked
    }

    pub(super) fn rule(&self, index: usize) -> &Rule {
        &self.rules[index]
    }

    /// How many of the first bytes of `text` no rule's match can begin at, whatever follows `text`.
    pub(super) fn plain_start(&self, text: &[u8]) -> usize {
        let following = |byte: u8| self.second_bytes[usize::from(byte)];
        let mut pairs = text.windows(2);
        match pairs.position(|pair| following(pair[0]) & bit(pair[1]) != 0) {
            Some(at) => at,
            None if text.last().is_some_and(|last| following(*last) != 0) => text.len() - 1,
            None => text.len(),
        }
    }

    pub(super) fn starting_with(&self, byte: u8) -> &[usize] {
        &self.by_first_byte[usize::from(byte)]
    }
}
