//! A call's preview: a unified diff in colour, with line numbers, or any other text as it is.

use super::styled::{Line, Style, prefix_rows};

/// One side of a hunk.
#[derive(Default)]
struct Side {
    number: u64,
    remaining: u64,
}

impl Side {
    /// From `-12,3` or `+7`.
    fn parse(range: &str) -> Option<Self> {
        let range = range.get(1..)?;
        let (number, remaining) = range.split_once(',').unwrap_or((range, "1"));
        let number = number.parse().ok()?;
        let remaining = remaining.parse().ok()?;
        Some(Self { number, remaining })
    }

    fn advance(&mut self) -> String {
        self.remaining = self.remaining.saturating_sub(1);
        let next = self.number.saturating_add(1);
        std::mem::replace(&mut self.number, next).to_string()
    }
}

/// Long lines are wrapped, never cut. With `keeps_headers`, the diff's file headers are kept.
pub fn rows(preview: &str, keeps_headers: bool, width: usize) -> Vec<Line> {
    let mut old = Side::default();
    let mut new = Side::default();
    let mut rows = Vec::new();
    let mut follows_hunk = false;
    for line in preview.lines() {
        let (number, style) = match line
            .as_bytes()
            .first()
            .filter(|_| old.remaining + new.remaining > 0)
        {
            Some(b'+') => (new.advance(), Style::GREEN),
            Some(b'-') => (old.advance(), Style::RED),
            Some(b' ') => {
                old.advance();
                (new.advance(), Style::DIM)
            }
            _ if line.starts_with("--- ") || line.starts_with("+++ ") => {
                follows_hunk = false;
                if keeps_headers {
                    (String::new(), Style::DIM)
                } else {
                    continue;
                }
            }
            _ => match parse_hunk_header(line) {
                Some(sides) => {
                    (old, new) = sides;
                    let needs_separator = std::mem::replace(&mut follows_hunk, true);
                    rows.extend(needs_separator.then(|| Style::DIM.line("     ⋮")));
                    continue;
                }
                None => ("│".into(), Style::PLAIN),
            },
        };
        let gutter = Style::DIM.line(&format!("{number:>6} "));
        let folded = style
            .line(line)
            .hard_wrap(width.saturating_sub(gutter.width()));
        rows.extend(prefix_rows(&gutter, &Style::DIM.line("     ↳ "), folded));
    }
    rows
}

fn parse_hunk_header(line: &str) -> Option<(Side, Side)> {
    let mut words = line.strip_prefix("@@ ")?.split(' ');
    let old = Side::parse(words.next()?)?;
    let new = Side::parse(words.next()?)?;
    // The caller adds the two counts.
    old.remaining.checked_add(new.remaining)?;
    Some((old, new))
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
