//! The program on PostgreSQL. Each process is a node.

#[path = "../../../../../support/store/tests/it/postgres/cluster.rs"]
pub mod cluster;
mod copy;
mod nodes;
mod servers;
mod settings;

use std::fs;

use crate::support::*;

/// Adds `store` to the user's config. `Sandbox::configure` takes it away again.
pub fn use_store(sandbox: &Sandbox, store: &str) {
    let path = sandbox.home.join("config.toml");
    let rest = fs::read_to_string(&path).unwrap();
    put(&path, format!("store = {store:?}\n{rest}"));
}

fn first_approval(sandbox: &Sandbox) -> String {
    let waiting = sandbox.tenon(&["approvals", "--json"]).exits(0).json();
    waiting[0]["id"].as_str().unwrap().to_owned()
}
