//! The loop's steps around a model call, each of which asks one point.

mod context;
mod edges;
mod request;
mod response;
mod sieve;
mod stream;

pub(crate) use context::context;
pub(crate) use edges::{Input, deliver, input, step_end};
pub(crate) use request::{Attempts, model_failed, request};
pub(crate) use response::{Answer, response};
pub(crate) use sieve::Sieve;
pub(crate) use stream::stream;

use crate::{Message, Part, Role, Run, journal::Record};

/// Adds what the extension `by` says to the history, in the user's turn.
fn add_for(run: &Run, by: String, parts: Vec<Part>, once: bool) {
    let message = Message::signed(Role::User, parts, None, Some(by));
    let print = crate::clock::fingerprint(&message);
    if !(once && run.view(|view| view.run.journaled.contains(&print))) {
        run.log(Record::Message { message });
    }
}
