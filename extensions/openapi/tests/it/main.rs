//! Documents of every version, through a real agent, against a loopback server.
#![cfg(test)]

mod auth;
mod bodies;
mod documents;
mod fastapi;
mod parameters;
mod references;
mod replies;
mod schemas;
mod support;
