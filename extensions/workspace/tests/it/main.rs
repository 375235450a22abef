//! The workspace extension, through a real agent.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic, reason = "tests")]

mod briefing;
mod editing;
mod effects;
mod encodings;
mod grep_options;
mod instruction_files;
mod instructions;
mod near_paths;
mod overwriting;
mod reading;
mod searching;
mod settings;
mod shell;
mod support;
