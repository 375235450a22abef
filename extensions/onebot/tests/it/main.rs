//! A server, with a OneBot v11 implementation played by the test.
//!
//! A conversation's replies keep their order, so a test shows that something got no answer by
//! finding the answer to the next thing first.

#![cfg(test)]

mod connections;
mod content;
mod conversations;
mod hooks;
mod peer;
#[allow(dead_code, reason = "the server's own tests use the rest")]
#[path = "../../../../crates/server/tests/it/rig/mod.rs"]
mod rig;
mod site;
mod tools;

use peer::*;
use rig::*;

fn explain(sandbox: &Sandbox, session: &str) -> String {
    let entries = sandbox.with_agent(async |agent| agent.session(session).entries().await);
    tenon_agent::audit::explain(&entries.unwrap()).render(false)
}
