//! The server, through its API.

#![cfg(test)]

mod access;
mod approvals;
mod connections;
mod embedded;
mod extensions;
mod listing;
mod login;
mod messages;
mod monitoring;
mod openai;
mod pages;
mod questions;
mod retries;
mod rig;
mod stopping;
mod telegram;
mod trouble;
mod waking;
