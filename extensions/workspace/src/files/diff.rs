//! A change to a file as a diff, whatever its encoding.

use super::encoding;

/// A unified diff between two states of the file `name`; `None` is a file that does not exist.
pub fn unified(name: &str, before: Option<&[u8]>, after: &[u8]) -> String {
    tenon_kit::diff::unified(name, before.map(text).as_deref(), &text(after))
}

fn text(bytes: &[u8]) -> String {
    let start = &bytes[..bytes.len().min(encoding::SAMPLE)];
    match encoding::binary_kind(start) {
        Some(kind) => format!("[{} bytes of binary data ({kind})]\n", bytes.len()),
        None => encoding::detect(start).decode(bytes).0.into_owned(),
    }
}
