//! The loop's steps around a model call, each of which asks one point.

mod boundaries;
mod chunk_filter;
mod context;
mod output_schema;
mod relay;
mod request;
mod response;
mod stopped;
mod stream;

pub(crate) use boundaries::{Input, deliver, input, step_end};
pub(crate) use chunk_filter::ChunkFilter;
pub(crate) use context::context;
pub use output_schema::check_output_schema;
pub(crate) use output_schema::{SCHEMA_CHECK, unfenced};
pub(crate) use request::{Attempts, model_failed, request};
pub(crate) use response::{Answer, response};
pub(crate) use stopped::{keep_stopped_answer, stopped_note};
pub(crate) use stream::stream;

use crate::{Message, Part, Role, Run, journal::Record};

/// Adds what the extension `by` says to the history, in the user's turn. With `once`, a message
/// that this run has added already is left out.
fn add_extension_message(run: &Run, by: String, parts: Vec<Part>, once: bool) {
    let message = Message::attributed(Role::User, parts, None, Some(by));
    let record = Record::Message { message };
    if once {
        run.journal().lock().log_once(record);
    } else {
        run.log(record);
    }
}
