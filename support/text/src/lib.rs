//! Text handling shared by Tenon's crates.
//!
//! ```
//! assert_eq!(tenon_text::decode(b"\xFF\xFEh\0i\0")?, "hi");
//! assert_eq!(tenon_text::one_line("a\n  long line", 8), "a long …");
//! assert_eq!(tenon_text::shortened("你好，世界", 2), "你好…");
//! assert_eq!(tenon_text::nearest("modle", ["model", "store"]), Some("model"));
//! # Ok::<(), tenon_text::DecodeError>(())
//! ```

mod decode;
#[cfg(feature = "guess")]
mod detect;
mod display;
mod file;
mod nesting;
mod repeats;
mod suggest;
mod table;

pub use decode::{DecodeError, Decoded, charset_of, decode, decode_as, unix_lines};
#[cfg(feature = "guess")]
pub use detect::detect_encoding;
pub use display::{one_line, printable, shortened, without_colours};
pub use encoding_rs;
pub use file::{LARGEST_WRITTEN, check_ignore_files, check_size, read, read_bytes, read_up_to};
pub use nesting::check_toml_depth;
pub use repeats::repeated_keys;
pub use suggest::{did_you_mean, nearest};
pub use table::{Table, header_row_at, tables};
