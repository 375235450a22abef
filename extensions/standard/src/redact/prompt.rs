//! Masks what extensions add to a request, which no earlier point has seen.

use std::sync::Arc;

use parking_lot::Mutex;
use tenon_core::{
    Message, Run,
    point::{Request, RequestReply},
};

use super::{Redactor, changed};

/// What the last request had, and what that was changed to, so that only new text is searched.
#[derive(Default)]
struct Searched {
    instructions: (String, Option<String>),
    /// Extensions' messages, each with its place.
    messages: Vec<(usize, Message, Option<Message>)>,
    /// The history that they are in, and how long it was.
    history: (Arc<HistoryIdentity>, usize),
}

/// Stored as a history's memo. It is the same `Arc` while the history only grows, and a new one
/// once that is replaced.
#[derive(Default)]
struct HistoryIdentity;

pub(super) fn mask(request: &Request, redactor: &Redactor, run: &Run) -> RequestReply {
    let searched = run.run_scratch::<Mutex<Searched>>();
    let mut searched = searched.lock();
    if searched.instructions.0 != request.instructions {
        let masked = changed(redactor.mask(&request.instructions, run));
        searched.instructions = (request.instructions.clone(), masked);
    }
    let history = &request.messages;
    let (identity, seen) =
        std::mem::replace(&mut searched.history, (history.memo(), history.len()));
    let has_grown = Arc::ptr_eq(&identity, &searched.history.0) && seen <= history.len();
    let (from, mut number) = if has_grown {
        (seen, searched.messages.len())
    } else {
        (0, 0)
    };
    let new = history.iter().enumerate().skip(from);
    for (at, message) in new.filter(|(_, message)| message.extension().is_some()) {
        match searched.messages.get_mut(number) {
            Some((place, known, _)) if known == message => *place = at,
            _ => {
                let parts = redactor.mask_parts(message.parts(), run);
                let masked = parts.map(|parts| Message::new(message.role(), parts));
                searched.messages.truncate(number);
                searched.messages.push((at, message.clone(), masked));
            }
        }
        number += 1;
    }
    searched.messages.truncate(number);
    let mut messages = None;
    for (at, _, masked) in &searched.messages {
        if let Some(masked) = masked {
            messages.get_or_insert_with(|| history.to_vec())[*at] = masked.clone();
        }
    }
    let mut reply = RequestReply::default();
    reply.instructions.clone_from(&searched.instructions.1);
    reply.messages = messages.map(Into::into);
    reply
}
