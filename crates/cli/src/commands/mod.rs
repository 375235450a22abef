//! A module for each command.

pub mod approvals;
mod drive;
mod piped;
pub mod run;
pub mod sessions;
pub mod tool;
pub mod trust;
