//! Config to agent, extensions in every language, and the generated reference.
#![cfg(test)]

mod access;
mod agent_file;
mod bad_config;
mod declarative;
mod default_agent;
mod descriptions;
mod languages;
mod models;
mod organisation;
mod other_agents;
mod reference;
mod reload;
mod retention;
mod saved_files;
mod support;
mod trust;
mod worktrees;
