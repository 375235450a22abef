//! Hooks tried out with no model, no tool and nothing stored: what `tenon replay` and
//! `tenon ext test` are built on. Start from [`Agent::rehearsal`](crate::Agent::rehearsal).

pub use crate::run::{Described, Heard, Memory, Rehearsal, Rehearsed, RehearsedCall, StandIns};
