//! What a change looks like to the person who approves it.

use std::time::Duration;

use similar::TextDiff;

use crate::budget::{RESULT_BYTES, note, trailing_word};

/// A unified diff between two states of the file `name`; `None` is a file that does not exist.
/// A long diff is cut, and says so.
///
/// ```
/// let diff = tenon_kit::diff::unified("notes.txt", Some("tea\n"), "coffee\n");
/// assert_eq!(diff, "--- notes.txt\n+++ notes.txt\n@@ -1 +1 @@\n-tea\n+coffee\n");
/// ```
pub fn unified(name: &str, before: Option<&str>, after: &str) -> String {
    let old_name = if before.is_some() { name } else { "/dev/null" };
    let mut diff = TextDiff::configure()
        .timeout(Duration::from_millis(500))
        .diff_lines(before.unwrap_or_default(), after)
        .unified_diff()
        .header(old_name, name)
        .to_string();
    if diff.is_empty() {
        note(&mut diff, &format!("{name}: no line changes."));
    } else if diff.len() > RESULT_BYTES {
        let fits = &diff.as_bytes()[..diff.floor_char_boundary(RESULT_BYTES)];
        let rest = diff.split_off(fits.len() - trailing_word(fits));
        let lines = rest.lines().count();
        let remark = format!("{lines} more lines of this diff are not shown.");
        note(&mut diff, &remark);
    }
    diff
}
