//! Text handling shared by Tenon's crates.

mod decode;
mod display;
mod repeats;
mod suggest;

pub use decode::{DecodeError, decode, read, unix_lines};
pub use display::{one_line, printable};
pub use repeats::repeated_keys;
pub use suggest::{did_you_mean, nearest};
