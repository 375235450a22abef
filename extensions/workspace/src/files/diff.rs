//! What a change looks like to the person who approves it.

use std::time::Duration;

use similar::TextDiff;

use super::encoding;
use crate::budget::{RESULT, note, trailing_word};

/// A unified diff between two states of the file `name`; `None` is a file that does not exist.
pub fn unified(name: &str, before: Option<&[u8]>, after: &[u8]) -> String {
    let [old, new] = [before.unwrap_or_default(), after].map(text);
    let old_name = if before.is_some() { name } else { "/dev/null" };
    let mut diff = TextDiff::configure()
        .timeout(Duration::from_millis(500))
        .diff_lines(&old, &new)
        .unified_diff()
        .header(old_name, name)
        .to_string();
    if diff.is_empty() {
        note(&mut diff, &format!("{name}: no line changes."));
    } else if diff.len() > RESULT {
        let fits = &diff.as_bytes()[..diff.floor_char_boundary(RESULT)];
        let rest = diff.split_off(fits.len() - trailing_word(fits));
        let lines = rest.lines().count();
        note(
            &mut diff,
            &format!("{lines} more lines of this diff are not shown."),
        );
    }
    diff
}

fn text(bytes: &[u8]) -> String {
    let start = &bytes[..bytes.len().min(encoding::SAMPLE)];
    match encoding::binary_kind(start) {
        Some(kind) => format!("[{} bytes of binary data ({kind})]\n", bytes.len()),
        None => encoding::detect(start).decode(bytes).0.into_owned(),
    }
}
