//! Text handling shared by Tenon's crates.

mod decode;
mod display;
mod file;
mod nesting;
mod repeats;
mod suggest;

pub use decode::{DecodeError, decode, unix_lines};
pub use display::{one_line, printable};
pub use file::{LARGEST_WRITTEN, check_ignore_files, check_size, read, read_bytes, read_up_to};
pub use nesting::check_toml_depth;
pub use repeats::repeated_keys;
pub use suggest::{did_you_mean, nearest};
