//! A module for each command.

pub mod approvals;
pub mod audit;
mod drive;
mod piped;
pub mod run;
pub mod sessions;
pub mod tool;
pub mod trust;
pub mod usage;
