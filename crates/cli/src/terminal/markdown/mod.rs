//! Markdown as it streams. It is read a line at a time, so that a finished line is printed once and
//! a piece costs only what is new; only a table waits for its end.

mod code;
mod inline;
mod table;

use code::Fence;
use inline::inline;
pub use table::grid;

use super::styled::{Ink, Line, behind};

/// A longer line is broken, and a longer table split, so that neither is held without bound.
const LONGEST_LINE: usize = 8 << 10;
const LONGEST_TABLE: usize = 200;

#[derive(Default)]
pub struct Markdown {
    unfinished: String,
    fence: Option<Fence>,
    /// The lines of a table, or one line that may be a table's first.
    table: Vec<String>,
    /// It is not Markdown, and has this ink.
    verbatim: Option<Ink>,
    /// A blank line is due, if anything follows.
    gap: bool,
    has_begun: bool,
}

impl Markdown {
    /// For text that is only wrapped.
    pub fn verbatim(ink: Ink) -> Self {
        Self {
            verbatim: Some(ink),
            ..Self::default()
        }
    }

    /// Gives the rows that `piece` finishes.
    pub fn push(&mut self, piece: &str, width: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for part in piece.split_inclusive('\n') {
            self.unfinished += part;
            if part.ends_with('\n') || self.unfinished.len() > LONGEST_LINE {
                let line = std::mem::take(&mut self.unfinished);
                self.take(line.trim_end_matches(['\n', '\r']), width, &mut rows);
            }
        }
        rows
    }

    /// Gives all that was held.
    pub fn finish(mut self, width: usize) -> Vec<Line> {
        let mut rows = if self.unfinished.is_empty() {
            Vec::new()
        } else {
            self.push("\n", width)
        };
        self.end_table(width, &mut rows);
        rows
    }

    /// What is held, as it would look if the text ended here.
    pub fn pending(&self, width: usize) -> Vec<Line> {
        if let Some(fence) = &self.fence {
            let line = fence.unfinished(&self.unfinished);
            return line.map_or_else(Vec::new, |line| line.fold(width));
        }
        let copy = Self {
            unfinished: self.unfinished.clone(),
            table: self.table.clone(),
            fence: None,
            ..*self
        };
        copy.finish(width)
    }

    fn take(&mut self, line: &str, width: usize, rows: &mut Vec<Line>) {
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
            [_, _, ..] if may_be_row && self.table.len() < LONGEST_TABLE => {
                return self.table.push(line.to_owned());
            }
            [head, rule, ..] if may_be_row => {
                let next = vec![head.clone(), rule.clone(), line.to_owned()];
                self.end_table(width, rows);
                return self.table = next;
            }
            _ => self.end_table(width, rows),
        }
        match (self.verbatim, fence) {
            _ if line.trim().is_empty() => self.gap = self.has_begun,
            (Some(ink), _) => self.emit(ink.line(line).wrap(width), rows),
            (_, Some(fence)) => {
                self.emit(vec![Ink::DIM.line(line)], rows);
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
        rows.extend(std::mem::take(&mut self.gap).then(Line::default));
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
        let indent = Ink::PLAIN.line(&rest[..rest.len() - text.len()]);
        if first.width() + indent.width() <= width / 2 {
            first = first.then(&indent);
            later = later.then(&indent);
        }
        rest = text;
        if first.width() > width / 2 || is_rule(rest) {
            break;
        }
        if let Some(quoted) = rest.strip_prefix('>').filter(|q| !q.starts_with('=')) {
            first = first.with(Ink::DIM, "│ ");
            later = later.with(Ink::DIM, "│ ");
            rest = quoted.strip_prefix(' ').unwrap_or(quoted);
        } else if let Some((mark, item)) = list_item(rest) {
            let mark = Ink::BLUE.line(mark).with(Ink::PLAIN, " ");
            later.push(Ink::PLAIN, &" ".repeat(mark.width()));
            first = first.then(&mark);
            rest = item.trim_start();
        } else {
            break;
        }
    }
    let room = width.saturating_sub(first.width());
    let text = match rest.split_once(' ') {
        _ if is_rule(rest) => Ink::DIM.line(&"─".repeat(room.min(40))),
        Some((hashes, title)) if hashes.len() <= 6 && hashes.bytes().all(|byte| byte == b'#') => {
            let ink = Ink::BOLD.and([Ink::MAGENTA, Ink::PLAIN][usize::from(hashes.len() > 2)]);
            inline(title, ink)
        }
        _ => inline(rest, Ink::PLAIN),
    };
    behind(&first, &later, text.wrap(room))
}

fn is_rule(text: &str) -> bool {
    let is_of =
        |mark| text.chars().all(|c| c == mark || c == ' ') && text.matches(mark).count() >= 3;
    ['-', '*', '_'].into_iter().any(is_of)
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
