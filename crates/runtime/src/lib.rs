//! Drives sessions for every front end.

mod attended;
mod event;

pub use attended::{Answer, FrontEnd, RunEvents, Start, drive};
pub use event::{Decided, Event};
