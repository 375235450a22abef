//! Making texts and messages fit. Every size here is in estimated tokens.

use std::borrow::Cow;

use tenon_core::{
    Message, Part, Role, Run,
    model::{ends_within, estimate_tokens},
};

const GAP: &str =
    "\n[… Part of this is left out, to fit the context window. Ask for less at a time …]\n";
const NO_IMAGE: &str = "[An image is left out, to fit the context window.]";
/// The tokens that a message costs in addition to its text.
const OVERHEAD: u64 = 12;
/// A text that is cut shorter than this would be mostly the note about the cut.
pub(super) const MIN_TOKENS: u64 = 80;

/// The head and tail of `text`, if it is longer than `most`.
pub(super) fn text(text: &str, most: u64) -> Cow<'_, str> {
    if estimate_tokens(text) <= most {
        return text.into();
    }
    let each = most.saturating_sub(estimate_tokens(GAP) + 1) / 2;
    let (head, tail) = ends_within(text, each);
    [head, GAP, tail].concat().into()
}

/// Cuts a tool result or a user-role message to `most`.
pub(super) fn message(whole: &Message, most: u64, run: &Run) -> Message {
    if whole.estimate_tokens() <= most {
        return whole.clone();
    }
    let parts = whole
        .result()
        .map_or(whole.parts(), |result| result.content.parts());
    let mut said = super::masked(whole, run);
    if parts.iter().any(|part| matches!(part, Part::Image(_))) {
        said = format!("{said}\n{NO_IMAGE}");
    }
    let said = text(&said, most.saturating_sub(OVERHEAD)).into_owned();
    match whole.result().cloned() {
        Some(mut result) => {
            result.content = said.into();
            Message::tool(result)
        }
        None if whole.extension().is_some() => run.own_message(vec![Part::text(said)]),
        None => Message::user(said),
    }
}

/// The greatest cap on each of `sizes` with which they add up to at most `room`.
pub(super) fn cap(sizes: impl Iterator<Item = u64>, mut room: u64) -> u64 {
    let mut sizes: Vec<_> = sizes.collect();
    sizes.sort_unstable();
    for (at, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - at) as u64;
        if *size > share {
            return share;
        }
        room -= size;
    }
    u64::MAX
}

/// `messages` with their longest results and attachments cut until all fit `room`, if that can be
/// done. What the user and the model wrote stays whole, and so does what is `spared`.
pub(super) fn to_fit(
    messages: &[Message],
    room: u64,
    spared: impl Fn(&Message) -> bool,
    run: &Run,
) -> Option<Vec<Message>> {
    let may_be_cut =
        |m: &Message| (m.role() == Role::Tool || m.extension().is_some()) && !spared(m);
    let sizes = |wanted: bool| {
        let some = messages.iter().filter(move |m| may_be_cut(m) == wanted);
        some.map(Message::estimate_tokens)
    };
    let most = cap(sizes(true), room.checked_sub(sizes(false).sum())?);
    let cut = |whole: &Message| {
        if may_be_cut(whole) {
            message(whole, most, run)
        } else {
            whole.clone()
        }
    };
    (most >= MIN_TOKENS).then(|| messages.iter().map(cut).collect())
}
