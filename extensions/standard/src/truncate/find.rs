//! Searching a result that was kept, so that a long log need not be read page by page.

use std::fmt::Write;

/// How much of a line is shown, before and after the start of the match.
const BEFORE: usize = 150;
const AFTER: usize = 350;

/// The lines of `result` from `offset` on that have `wanted` in any ASCII case, each after the offset
/// to read it from, and as many as fit in `room`.
pub(super) fn lines_with(result: &str, wanted: &str, offset: u64, room: usize) -> String {
    let wanted = wanted.to_ascii_lowercase();
    let first =
        result.ceil_char_boundary(offset.try_into().unwrap_or(usize::MAX).min(result.len()));
    let mut listed = String::new();
    let mut start = first;
    for line in result[first..].split_inclusive('\n') {
        if let Some(at) = line.to_ascii_lowercase().find(&wanted) {
            let from = line.floor_char_boundary(at.saturating_sub(BEFORE));
            let shown = line[from..line.floor_char_boundary(at + AFTER)].trim_end();
            let entry = format!("offset {}: {shown}\n", start + from);
            if listed.len() + entry.len() > room {
                _ = write!(listed, "[There are more. Go on with offset={start}.]");
                break;
            }
            listed += &entry;
        }
        start += line.len();
    }
    if listed.is_empty() {
        listed += "[No line has that text. It is not a regular expression.]";
    }
    listed
}
