//! What extensions add to a request. It passed no other point on its way in.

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
    messages: Vec<(Message, Option<Message>)>,
}

pub(super) fn mask(request: &Request, redactor: &Redactor, run: &Run) -> RequestReply {
    let searched = run.run_scratch::<Mutex<Searched>>();
    let mut searched = searched.lock();
    if searched.instructions.0 != request.instructions {
        let masked = changed(redactor.mask(&request.instructions, run));
        searched.instructions = (request.instructions.clone(), masked);
    }
    let mut messages = None;
    let all = request.messages.iter().enumerate();
    let added = all.filter(|(_, message)| message.extension().is_some());
    for (number, (at, message)) in added.enumerate() {
        if searched.messages.get(number).map(|(seen, _)| seen) != Some(message) {
            let parts = redactor.mask_parts(message.parts(), run);
            let masked = parts.map(|parts| Message::new(message.role(), parts));
            searched.messages.truncate(number);
            searched.messages.push((message.clone(), masked));
        }
        if let Some(masked) = &searched.messages[number].1 {
            messages.get_or_insert_with(|| request.messages.to_vec())[at] = masked.clone();
        }
    }
    let mut reply = RequestReply::default();
    reply.instructions.clone_from(&searched.instructions.1);
    reply.messages = messages.map(Into::into);
    reply
}
