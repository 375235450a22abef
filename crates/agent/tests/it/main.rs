//! Config to agent, extensions in every language, and the generated reference.
#![cfg(test)]

mod declarative;
mod languages;
mod organisation;
mod reference;
mod reload;
mod support;
