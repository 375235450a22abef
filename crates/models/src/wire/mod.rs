//! What the wire formats share in writing requests and reading replies.

mod fields;
mod history;
mod origin;
mod prompt;
mod read;
mod text;

pub(crate) use fields::{Fields, Layered};
pub(crate) use history::*;
pub(crate) use origin::*;
pub(crate) use prompt::*;
pub(crate) use read::*;
pub(crate) use text::Text;

/// In sizes that repeat, so that the allocator reuses the last request's memory instead of asking
/// the system for new pages each time.
pub(crate) fn make_room(body: &mut Vec<u8>, more: usize) {
    body.reserve((body.len() + more + 8).next_power_of_two() - body.len());
}
