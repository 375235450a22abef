//! The real binary, in a clean environment, against a loopback server that refuses unpaired calls.

mod approvals;
mod audit;
mod bad_input;
mod crashes;
mod long_sessions;
mod models;
mod pty;
mod redactors;
mod run;
mod sessions;
mod signals;
mod support;
mod terminal;
mod tool;
mod trust;
mod usage;
