//! What extensions tell the user: notices, and their parts of the status line.

use tenon_agent::Notice;

use super::styled::{Line, Style, prefix_rows};

const MAX_STATUS_ROWS: usize = 3;

/// Later rows are indented, so that the extension's words cannot imitate Tenon's own.
pub fn rows(notice: &Notice, width: usize) -> Vec<Line> {
    let name = Style::CYAN.line(&format!("[{}] ", notice.extension));
    let indent = Style::PLAIN.line(&" ".repeat(name.width()));
    let words = Style::PLAIN.paragraphs(&notice.text, width.saturating_sub(name.width()).max(8));
    prefix_rows(&name, &indent, words)
}

/// Each extension's latest part, in the order in which they first came.
#[derive(Default)]
pub struct StatusParts(Vec<Notice>);

impl StatusParts {
    pub fn set(&mut self, part: Notice) {
        match self
            .0
            .iter_mut()
            .find(|old| old.extension == part.extension)
        {
            Some(old) => *old = part,
            None => self.0.push(part),
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(&Notice) -> bool) {
        self.0.retain(keeps);
    }

    pub fn rows(&self, width: usize) -> Vec<Line> {
        let parts = self.0.iter().filter(|part| !part.text.is_empty());
        let parts: Vec<_> = parts
            .map(|it| format!("[{}] {}", it.extension, it.text))
            .collect();
        if parts.is_empty() {
            return Vec::new();
        }
        let mut rows = Style::DIM.line(&parts.join(" · ")).wrap(width);
        rows.truncate(MAX_STATUS_ROWS);
        rows
    }
}
