//! The real binary, in a clean environment, against a loopback server that refuses unpaired calls.
#![cfg(test)]

mod acp;
mod agent_file;
mod approvals;
mod audit;
mod bad_input;
mod crashes;
mod doctor;
mod examples;
mod ext_add;
mod ext_manage;
mod ext_packages;
mod ext_ship;
mod ext_test;
mod guards;
mod help;
mod hooks;
mod interactive;
#[cfg(target_os = "linux")]
mod limits;
mod mcp;
mod mcp_http;
#[path = "../../../../extensions/mcp/tests/it/mock.rs"]
mod mcp_mock;
mod mcp_reference;
mod memory;
mod models;
#[cfg(target_os = "linux")]
mod network;
mod openapi;
mod permissions;
#[cfg(unix)]
mod postgres;
mod prompt_cache;
mod provenance;
mod pty;
mod questions;
mod rag;
mod redactors;
mod run;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod saved_files;
mod scripts;
mod serve;
mod sessions;
mod setup;
mod signals;
mod skills;
#[cfg(unix)]
mod stored;
mod subagents;
mod support;
#[cfg(unix)]
mod temporal;
mod terminal;
mod tool;
mod traces;
mod trust;
mod undo;
mod upkeep;
mod usage;
mod web;
mod wiki;
