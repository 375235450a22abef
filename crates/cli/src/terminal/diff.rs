//! A call's preview: a unified diff in colour, with line numbers, or any other text as it is.

use super::styled::{Ink, Line, behind};

/// One side of a hunk.
#[derive(Default)]
struct Side {
    number: u64,
    left: u64,
}

impl Side {
    /// From `-12,3` or `+7`.
    fn parse(range: &str) -> Option<Self> {
        let range = range.get(1..)?;
        let (number, left) = range.split_once(',').unwrap_or((range, "1"));
        let number = number.parse().ok()?;
        let left = left.parse().ok()?;
        Some(Self { number, left })
    }

    fn advance(&mut self) -> String {
        self.left = self.left.saturating_sub(1);
        let next = self.number.saturating_add(1);
        std::mem::replace(&mut self.number, next).to_string()
    }
}

/// Folded, never cut. With `names_files`, the diff's own headers are kept.
pub fn rows(preview: &str, names_files: bool, width: usize) -> Vec<Line> {
    let (mut old, mut new, mut rows) = (Side::default(), Side::default(), Vec::new());
    let mut follows_hunk = false;
    for line in preview.lines() {
        let (number, ink) = match line.as_bytes().first().filter(|_| old.left + new.left > 0) {
            Some(b'+') => (new.advance(), Ink::GREEN),
            Some(b'-') => (old.advance(), Ink::RED),
            Some(b' ') => ((old.advance(), new.advance()).1, Ink::DIM),
            _ if line.starts_with("--- ") || line.starts_with("+++ ") => {
                follows_hunk = false;
                if names_files {
                    (String::new(), Ink::DIM)
                } else {
                    continue;
                }
            }
            _ => match hunk(line) {
                Some(sides) => {
                    (old, new) = sides;
                    let is_apart = std::mem::replace(&mut follows_hunk, true);
                    rows.extend(is_apart.then(|| Ink::DIM.line("     ⋮")));
                    continue;
                }
                None => ("│".into(), Ink::PLAIN),
            },
        };
        let gutter = Ink::DIM.line(&format!("{number:>6} "));
        let folded = ink.line(line).fold(width.saturating_sub(gutter.width()));
        rows.extend(behind(&gutter, &Ink::DIM.line("     ↳ "), folded));
    }
    rows
}

fn hunk(line: &str) -> Option<(Side, Side)> {
    let mut words = line.strip_prefix("@@ ")?.split(' ');
    let sides = (Side::parse(words.next()?)?, Side::parse(words.next()?)?);
    sides.0.left.checked_add(sides.1.left).map(|_| sides)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_removed_line_that_looks_like_a_header_is_still_shown() {
        let diff =
            "--- a\n+++ a\n@@ -7,2 +7,2 @@\n same\n--- note\n+++ more\n@@ -20 +20 @@\n-x\n+y\n";
        let rows = super::rows(diff, false, 40);
        let rows: Vec<_> = rows.iter().map(|row| row.render(false)).collect();
        let expected = "     7  same|     8 --- note|     8 +++ more|     ⋮|    20 -x|    20 +y";
        assert_eq!(rows.join("|"), expected);
    }
}
