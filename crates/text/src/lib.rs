//! Text handling shared by Tenon's crates.

mod decode;
mod display;
mod suggest;

pub use decode::{DecodeError, decode, read};
pub use display::{one_line, printable};
pub use suggest::{did_you_mean, nearest};
