//! Markdown as it streams. It is read a line at a time, so that a finished line is printed once and
//! a piece costs only what is new; only a table waits for its end.

mod code;
mod inline;
mod table;

use code::Fence;
use inline::inline;
pub use table::grid;

use super::styled::{Line, Style, prefix_rows};

/// A longer line is broken, and a longer table split, so that neither is held without bound.
const MAX_LINE_BYTES: usize = 8 << 10;
const MAX_TABLE_ROWS: usize = 200;

#[derive(Default)]
pub struct Markdown {
    unfinished: String,
    fence: Option<Fence>,
    /// The lines of a table, or one line that may be a table's first.
    table: Vec<String>,
    /// Set for text that is not Markdown, and is only wrapped in this style.
    verbatim: Option<Style>,
    /// A blank line is due, if anything follows.
    needs_blank_line: bool,
    has_begun: bool,
}

impl Markdown {
    /// For text that is only wrapped.
    pub fn verbatim(style: Style) -> Self {
        Self {
            verbatim: Some(style),
            ..Self::default()
        }
    }

    /// Returns the rows that `piece` completes.
    pub fn push(&mut self, piece: &str, width: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for part in piece.split_inclusive('\n') {
            self.unfinished += part;
            if part.ends_with('\n') || self.unfinished.len() > MAX_LINE_BYTES {
                let line = std::mem::take(&mut self.unfinished);
                self.add_line(line.trim_end_matches(['\n', '\r']), width, &mut rows);
            }
        }
        rows
    }

    /// Returns the rows of all the text that is still buffered.
    pub fn finish(mut self, width: usize) -> Vec<Line> {
        let mut rows = if self.unfinished.is_empty() {
            Vec::new()
        } else {
            self.push("\n", width)
        };
        self.end_table(width, &mut rows);
        rows
    }

    /// The buffered text, as it would look if the stream ended here.
    pub fn pending(&self, width: usize) -> Vec<Line> {
        if let Some(fence) = &self.fence {
            let line = fence.unfinished(&self.unfinished);
            return line.map_or_else(Vec::new, |line| line.hard_wrap(width));
        }
        let copy = Self {
            unfinished: self.unfinished.clone(),
            table: self.table.clone(),
            fence: None,
            ..*self
        };
        copy.finish(width)
    }

    fn add_line(&mut self, line: &str, width: usize, rows: &mut Vec<Line>) {
        if let Some(fence) = &mut self.fence {
            // Not wrapped here, so that what is copied from the terminal is the code as it is.
            rows.push(fence.line(line));
            self.fence.take_if(|fence| fence.is_closed_by(line));
            return;
        }
        let fence = Fence::opened_by(line).filter(|_| self.verbatim.is_none());
        let may_be_row = line.contains('|') && fence.is_none() && self.verbatim.is_none();
        match &self.table[..] {
            [head] if table::begins(head, line) => return self.table.push(line.to_owned()),
            [_, _, ..] if may_be_row && self.table.len() < MAX_TABLE_ROWS => {
                return self.table.push(line.to_owned());
            }
            [head, rule, ..] if may_be_row => {
                let next = vec![head.clone(), rule.clone(), line.to_owned()];
                self.end_table(width, rows);
                self.table = next;
                return;
            }
            _ => self.end_table(width, rows),
        }
        match (self.verbatim, fence) {
            _ if line.trim().is_empty() => self.needs_blank_line = self.has_begun,
            (Some(style), _) => self.emit(style.line(line).wrap(width), rows),
            (_, Some(fence)) => {
                self.emit(vec![Style::DIM.line(line)], rows);
                self.fence = Some(fence);
            }
            _ if may_be_row => self.table.push(line.to_owned()),
            _ => self.emit(block(line, width), rows),
        }
    }

    fn end_table(&mut self, width: usize, rows: &mut Vec<Line>) {
        match &std::mem::take(&mut self.table)[..] {
            [] => {}
            [line] => self.emit(block(line, width), rows),
            lines => self.emit(table::render(lines, width), rows),
        }
    }

    fn emit(&mut self, new: Vec<Line>, rows: &mut Vec<Line>) {
        rows.extend(std::mem::take(&mut self.needs_blank_line).then(Line::default));
        rows.extend(new);
        self.has_begun = true;
    }
}

/// A line outside code and tables: its quote and list marks, then a heading, a rule or prose.
fn block(line: &str, width: usize) -> Vec<Line> {
    let mut first = Line::default();
    let mut later = Line::default();
    let mut rest = line;
    loop {
        let text = rest.trim_start_matches([' ', '\t']);
        let indent = Style::PLAIN.line(&rest[..rest.len() - text.len()]);
        if first.width() + indent.width() <= width / 2 {
            first = first.followed_by(&indent);
            later = later.followed_by(&indent);
        }
        rest = text;
        if first.width() > width / 2 || is_rule(rest) {
            break;
        }
        if let Some(quoted) = rest.strip_prefix('>').filter(|q| !q.starts_with('=')) {
            first = first.with(Style::DIM, "│ ");
            later = later.with(Style::DIM, "│ ");
            rest = quoted.strip_prefix(' ').unwrap_or(quoted);
        } else if let Some((mark, item)) = list_item(rest) {
            let mark = Style::BLUE.line(mark).with(Style::PLAIN, " ");
            later.push(Style::PLAIN, &" ".repeat(mark.width()));
            first = first.followed_by(&mark);
            rest = item.trim_start();
        } else {
            break;
        }
    }
    let room = width.saturating_sub(first.width());
    let text = match rest.split_once(' ') {
        _ if is_rule(rest) => Style::DIM.line(&"─".repeat(room.min(40))),
        Some((hashes, title)) if hashes.len() <= 6 && hashes.bytes().all(|byte| byte == b'#') => {
            let colour = if hashes.len() <= 2 {
                Style::MAGENTA
            } else {
                Style::PLAIN
            };
            inline(title, Style::BOLD.and(colour))
        }
        _ => inline(rest, Style::PLAIN),
    };
    prefix_rows(&first, &later, text.wrap(room))
}

fn is_rule(text: &str) -> bool {
    let consists_of =
        |mark| text.chars().all(|c| c == mark || c == ' ') && text.matches(mark).count() >= 3;
    ['-', '*', '_'].into_iter().any(consists_of)
}

/// The mark to show, and the item's text.
fn list_item(text: &str) -> Option<(&str, &str)> {
    let (mark, item) = text.split_once(' ')?;
    let number = mark
        .strip_suffix(['.', ')'])
        .filter(|n| (1..10).contains(&n.len()));
    match (mark, item.split_at_checked(4)) {
        ("-" | "*" | "+", Some(("[ ] ", task))) => Some(("○", task)),
        ("-" | "*" | "+", Some(("[x] " | "[X] ", task))) => Some(("✓", task)),
        ("-" | "*" | "+", _) => Some(("•", item)),
        _ => number?
            .bytes()
            .all(|byte| byte.is_ascii_digit())
            .then_some((mark, item)),
    }
}

#[cfg(test)]
mod tests;
