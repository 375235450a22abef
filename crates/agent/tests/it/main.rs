//! Config to agent: the layers, and reloading.

mod organisation;
mod reload;
mod support;
