//! What a change looks like to the person who approves it.

use std::{io::Read, time::Duration};

use similar::TextDiff;

use super::open;
use crate::budget::{RESULT, note};

/// A unified diff between two states of the file `name`; `None` is a file that does not exist.
pub(super) fn unified(name: &str, before: Option<&[u8]>, after: &[u8]) -> String {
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
        let rest = diff.split_off(diff.floor_char_boundary(RESULT));
        let lines = rest.lines().count();
        note(&mut diff, &format!("{lines} more lines of this diff are not shown."));
    }
    diff
}

fn text(bytes: &[u8]) -> String {
    let mut utf8 = Vec::new();
    // Reading from memory cannot fail.
    let _ = open::as_utf8(bytes).read_to_end(&mut utf8);
    String::from_utf8_lossy(&utf8).into_owned()
}
