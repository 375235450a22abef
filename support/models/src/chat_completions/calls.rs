//! Joins tool-call deltas. The format says that `index` tells calls apart, but servers leave it out,
//! give every call the same one, repeat the id and name in each delta, or send no ids at all.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::chunk::CallDelta;
use super::extra::merge;

#[derive(Default)]
pub(super) struct Calls(Vec<Call>);

#[derive(Default)]
pub(super) struct Call {
    index: Option<i64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// The provider's own fields, which it wants back.
    pub extra: Map<String, Value>,
}

struct Piece<'a> {
    index: Option<i64>,
    id: &'a str,
    name: &'a str,
    arguments: &'a str,
}

impl Calls {
    /// Adds a delta to its call. One that is `whole` comes from a reply that was not streamed.
    pub fn push(&mut self, delta: CallDelta, whole: bool) {
        let function = delta.function.unwrap_or_default();
        let piece = Piece {
            index: delta.index,
            id: &delta.id.or_json(),
            name: function.name.as_str(),
            arguments: &function.arguments.or_json(),
        };
        let known = self
            .best_match(&piece)
            .filter(|&at| !whole && self.0[at].continues_with(&piece));
        let at = known.unwrap_or_else(|| {
            self.0.push(Call::default());
            self.0.len() - 1
        });
        self.0[at].add(&piece);
        merge(&mut self.0[at].extra, delta.extra);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn argument_bytes(&self) -> usize {
        self.0.iter().map(|call| call.arguments.len()).sum()
    }

    /// The calls in order, without those that are only an empty placeholder.
    pub fn finish(self) -> Vec<Call> {
        let mut calls = self.0;
        calls.retain(|call| !(call.name.is_empty() && call.arguments.trim().is_empty()));
        let indexes: HashSet<i64> = calls.iter().filter_map(|call| call.index).collect();
        if indexes.len() == calls.len() {
            calls.sort_by_key(|call| call.index);
        }
        calls
    }

    fn best_match(&self, piece: &Piece) -> Option<usize> {
        let last = |matches: &dyn Fn(&Call) -> bool| self.0.iter().rposition(matches);
        let same_id = |call: &Call| !piece.id.is_empty() && call.id == piece.id;
        if piece.index.is_none() {
            return last(&same_id).or(self.0.len().checked_sub(1));
        }
        last(&|call| call.index == piece.index && same_id(call))
            .or_else(|| last(&|call| call.index == piece.index))
            .or_else(|| last(&|call| piece.name.is_empty() && same_id(call)))
            .or_else(|| {
                last(&|call| {
                    call.index.is_none() && (piece.name.is_empty() || call.name.is_empty())
                })
            })
    }
}

impl Call {
    fn continues_with(&self, piece: &Piece) -> bool {
        let both_have_ids = !piece.id.is_empty() && !self.id.is_empty();
        if both_have_ids && piece.id != self.id {
            // Some servers make up a new id for each piece of the arguments.
            return piece.name.is_empty() && !piece.arguments.is_empty() && !self.is_complete();
        }
        if piece.name.is_empty() || self.name.is_empty() {
            return true;
        }
        let is_addressed = both_have_ids || piece.index.is_some();
        if piece.name != self.name {
            return is_addressed && self.arguments.is_empty();
        }
        let starts_over = opens_object(piece.arguments) || !is_addressed;
        !(starts_over && self.is_complete()) || self.is_repeated_by(piece)
    }

    fn add(&mut self, piece: &Piece) {
        if self.is_repeated_by(piece) {
            return;
        }
        self.index = self.index.or(piece.index);
        if self.id.is_empty() {
            piece.id.clone_into(&mut self.id);
        }
        self.name.push_str(
            piece
                .name
                .strip_prefix(self.name.as_str())
                .unwrap_or(piece.name),
        );
        // Gateways to Anthropic open a call with `{}`, and then stream its real arguments.
        if self.arguments == "{}" && opens_object(piece.arguments) {
            self.arguments.clear();
        }
        self.arguments.push_str(piece.arguments);
    }

    /// Some servers end by sending the whole call once more.
    fn is_repeated_by(&self, piece: &Piece) -> bool {
        !piece.id.is_empty()
            && piece.id == self.id
            && piece.arguments == self.arguments
            && self.is_complete()
    }

    fn is_complete(&self) -> bool {
        self.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }
}

fn opens_object(arguments: &str) -> bool {
    arguments.trim_start().starts_with('{')
}
