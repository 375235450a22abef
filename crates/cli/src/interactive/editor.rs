//! Text being typed, and the keys that edit it.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

use crate::terminal::{
    screen::LiveRegion,
    styled::{Line, Style, prefix_rows},
};

/// How much on each side of the cursor is laid out, so that a huge paste costs no more to draw.
const LAYOUT_BYTES: usize = 8 << 10;
const MAX_UNDO: usize = 50;

#[derive(Default)]
pub struct Editor {
    text: String,
    cursor: usize,
    killed: String,
    undo_stack: Vec<(String, usize)>,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    pub fn set(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    pub fn take(&mut self) -> String {
        self.undo_stack.clear();
        self.cursor = 0;
        std::mem::take(&mut self.text)
    }

    pub fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.replace(self.cursor..self.cursor, &text);
    }

    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        // A word's letters are undone together.
        if !range.is_empty() || text.chars().count() > 1 || text.contains(char::is_whitespace) {
            self.undo_stack.push((self.text.clone(), self.cursor));
            self.undo_stack
                .drain(..self.undo_stack.len().saturating_sub(MAX_UNDO));
        }
        self.cursor = range.start + text.len();
        self.text.replace_range(range, text);
    }

    pub fn press(&mut self, key: KeyEvent) {
        use KeyCode::*;
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let alt = key.modifiers.contains(KeyModifiers::ALT);
        let at = self.cursor;
        match (key.code, control, alt) {
            // Windows reports AltGr as both.
            (Char(c), ..) if control == alt => self.replace(at..at, c.encode_utf8(&mut [0; 4])),
            (Left, false, false) | (Char('b'), true, _) => self.cursor = self.left(),
            (Right, false, false) | (Char('f'), true, _) => self.cursor = self.right(),
            (Left | Char('b'), ..) => self.cursor = self.word_left(),
            (Right | Char('f'), ..) => self.cursor = self.word_right(),
            (Home, ..) | (Char('a'), true, _) => self.cursor = self.line(at).start,
            (End, ..) | (Char('e'), true, _) => self.cursor = self.line(at).end,
            (Backspace, false, false) | (Char('h'), true, _) => self.replace(self.left()..at, ""),
            (Delete, false, false) | (Char('d'), true, _) => self.replace(at..self.right(), ""),
            (Backspace, ..) => self.kill(self.word_left()..at),
            (Delete | Char('d'), ..) => self.kill(at..self.word_right()),
            (Char('w'), true, _) => {
                let word = self.before_cursor().trim_end();
                self.kill(word.trim_end_matches(|c: char| !c.is_whitespace()).len()..at);
            }
            (Char('u'), true, _) => self.kill(self.line(at).start.min(self.left())..at),
            (Char('k'), true, _) => self.kill(at..self.line(at).end.max(self.right())),
            (Char('y'), true, _) => self.paste(&self.killed.clone()),
            // Most terminals send Ctrl-_ as they do Ctrl-7.
            (Char('_' | '7'), true, _) => {
                (self.text, self.cursor) = self.undo_stack.pop().unwrap_or_default();
            }
            _ => {}
        }
    }

    /// Moves to the line above or below. False if there is none.
    pub fn step(&mut self, up: bool) -> bool {
        let line = self.line(self.cursor);
        let neighbour = if up {
            line.start.checked_sub(1)
        } else {
            Some(line.end + 1).filter(|&next| next <= self.text.len())
        };
        let Some(other) = neighbour.map(|at| self.line(at)) else {
            return false;
        };
        let column = self.text[line.start..self.cursor].graphemes(true).count();
        let passed = self.text[other.clone()].graphemes(true).take(column);
        self.cursor = other.start + passed.map(str::len).sum::<usize>();
        true
    }

    fn kill(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.killed = self.text[range.clone()].to_owned();
            self.replace(range, "");
        }
    }

    fn left(&self) -> usize {
        let last = self.before_cursor().graphemes(true).next_back();
        self.cursor - last.map_or(0, str::len)
    }

    fn right(&self) -> usize {
        let next = self.text[self.cursor..].graphemes(true).next();
        self.cursor + next.map_or(0, str::len)
    }

    fn word_left(&self) -> usize {
        let before = self.before_cursor();
        let word = before.trim_end_matches(|c: char| !c.is_alphanumeric());
        word.trim_end_matches(char::is_alphanumeric).len()
    }

    fn word_right(&self) -> usize {
        let word = self.text[self.cursor..].trim_start_matches(|c: char| !c.is_alphanumeric());
        self.text.len() - word.trim_start_matches(char::is_alphanumeric).len()
    }

    fn line(&self, at: usize) -> Range<usize> {
        let start = self.text[..at].rfind('\n').map_or(0, |end| end + 1);
        let length = self.text[at..].find('\n');
        start..length.map_or(self.text.len(), |length| at + length)
    }

    /// At most `max_rows` rows around the cursor.
    pub fn layout(&self, prompt: &Line, width: usize, max_rows: usize) -> LiveRegion {
        let room = width.saturating_sub(prompt.width()).max(2);
        let wrap_lines = |text: &str| -> Vec<Line> {
            let lines = text.split('\n').map(|line| Style::PLAIN.line(line));
            lines.flat_map(|line| line.hard_wrap(room)).collect()
        };
        let start = self
            .text
            .floor_char_boundary((self.cursor / LAYOUT_BYTES).saturating_sub(1) * LAYOUT_BYTES);
        let end = self.text.floor_char_boundary(self.cursor + LAYOUT_BYTES);
        let mut rows = wrap_lines(&self.text[start..end]);
        // The cursor is wherever the character under it goes.
        let under = match &self.text[self.cursor..self.right()] {
            "" | "\n" => " ",
            next => next,
        };
        let to_cursor = wrap_lines(&[&self.text[start..self.cursor], under].concat());
        let row = to_cursor.len() - 1;
        let filled = to_cursor.last().map_or(0, Line::width);
        let column = filled.saturating_sub(Style::PLAIN.line(under).width());
        let line_end = self.line(self.cursor).end.min(end);
        if to_cursor.len() > wrap_lines(&self.text[start..line_end]).len() {
            rows.insert(row.min(rows.len()), Line::default());
        }
        let first = (row + 1).saturating_sub(max_rows.max(1));
        let indent = Style::PLAIN.line(&" ".repeat(prompt.width()));
        let more = Style::DIM.line(&format!("{:1$}", "…", prompt.width()));
        let mark = if first > 0 || start > 0 {
            &more
        } else {
            prompt
        };
        let rows = rows.into_iter().skip(first).take(max_rows.max(1)).collect();
        LiveRegion {
            rows: prefix_rows(mark, &indent, rows),
            cursor: Some((row - first, prompt.width() + column)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cursor_follows_wide_characters_onto_the_next_row() {
        let mut editor = Editor::default();
        let laid_out = |editor: &Editor| {
            let live = editor.layout(&Style::PLAIN.line("> "), 7, 9);
            let rows: Vec<_> = live.rows.iter().map(|row| row.render(false)).collect();
            (rows.join("|"), live.cursor)
        };
        editor.paste("你好世");
        assert_eq!(laid_out(&editor), ("> 你好|  世".into(), Some((1, 4))));
        editor.set("abcde");
        assert_eq!(laid_out(&editor), ("> abcde|  ".into(), Some((1, 2))));
    }

    #[test]
    fn no_keys_put_the_cursor_outside_what_is_shown() {
        use KeyCode::*;
        let mut random = fastrand::Rng::with_seed(3);
        let letters = "abdefkuwy_ 汉\u{301}👍".chars().map(Char);
        let codes: Vec<_> = letters
            .chain([Left, Right, Home, End, Backspace, Delete])
            .collect();
        let held = [KeyModifiers::NONE, KeyModifiers::CONTROL, KeyModifiers::ALT];
        let mut editor = Editor::default();
        for _ in 0..3000 {
            let code = codes[random.usize(..codes.len())];
            match random.usize(..20) {
                0 => editor.paste("x\r\n\t\x1b"),
                1 => _ = editor.step(random.bool()),
                _ => editor.press(KeyEvent::new(code, held[random.usize(..3)])),
            }
            let live = editor.layout(&Style::PLAIN.line("> "), 10, 4);
            let (row, column) = live.cursor.unwrap();
            assert!(row < live.rows.len() && column <= 10, "{:?}", editor.text);
        }
    }
}
