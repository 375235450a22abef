//! The runtime, with a scripted model and a store in memory.
#![cfg(test)]

mod attended;
mod recovery;
mod rig;
mod turns;
mod workers;
