//! A job's output between two reads, in bounded memory.

use std::mem::take;

use tenon_kit::{
    budget::{to_boundary, trailing_word},
    shell::HeadAndTail,
};
use tenon_text::without_colours;

const RECENT_BYTES: usize = 64 << 10;
const LONGEST_LINE: usize = 4 << 10;
/// The start of a key that is shorter than this gives nothing away.
const HARMLESS_WORD: usize = 8;

/// A program's buffer may be flushed in the middle of a key, and a redactor recognises neither half.
/// So a line counts as read only once it is finished. Until then it is shown, since it may be a
/// prompt, but without a long last word.
#[derive(Default)]
pub(super) struct Unread {
    lines: HeadAndTail,
    unfinished: Vec<u8>,
    /// The end of all the output, read or not.
    recent: Vec<u8>,
    new_bytes: usize,
}

impl Unread {
    /// Keeps at most `room` bytes between two reads.
    pub fn new(room: usize) -> Self {
        Self {
            lines: HeadAndTail::new(room),
            ..Self::default()
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.new_bytes = self.new_bytes.saturating_add(bytes.len());
        self.recent.extend_from_slice(bytes);
        if self.recent.len() > 2 * RECENT_BYTES {
            self.recent.drain(..self.recent.len() - RECENT_BYTES);
        }
        let pending = &mut self.unfinished;
        pending.extend_from_slice(bytes);
        let last_break = pending.iter().rposition(|byte| b"\r\n".contains(byte));
        let mut finished = last_break.map_or(0, |at| at + 1);
        if pending.len() - finished > LONGEST_LINE {
            finished = to_boundary(&pending[..pending.len() - trailing_word(pending)]).len();
        }
        self.lines.push(&pending[..finished]);
        pending.drain(..finished);
    }

    /// Whether the latest of the unread output has `text` in it.
    pub fn contains(&self, text: &str) -> bool {
        let unread = self.new_bytes.saturating_add(self.unfinished.len());
        self.new_bytes > 0 && self.last_bytes(unread).contains(text)
    }

    /// The last `count` finished lines, which stay unread if they were.
    pub fn last_lines(&self, count: usize) -> String {
        let recent = self.last_bytes(RECENT_BYTES);
        let mut lines: Vec<_> = recent.split_inclusive('\n').collect();
        if self.recent.len() > RECENT_BYTES && !lines.is_empty() {
            lines.remove(0);
        }
        lines.retain(|line| line.ends_with('\n'));
        lines[lines.len().saturating_sub(count)..].concat()
    }

    fn last_bytes(&self, count: usize) -> String {
        let bytes = &self.recent[self.recent.len().saturating_sub(count)..];
        without_colours(&String::from_utf8_lossy(bytes)).into_owned()
    }

    /// What is new since the last call.
    pub fn take(&mut self, has_ended: bool) -> String {
        let has_news = take(&mut self.new_bytes) > 0;
        if has_ended {
            self.lines.push(&take(&mut self.unfinished));
        } else if has_news {
            let line = self.unfinished.as_slice();
            match trailing_word(line) {
                ..HARMLESS_WORD => self.lines.push(to_boundary(line)),
                withheld => {
                    self.lines.push(&line[..line.len() - withheld]);
                    self.lines.push("…".as_bytes());
                }
            }
        }
        self.lines.take_text()
    }
}

#[cfg(test)]
mod tests {
    use tenon_kit::budget::RESULT_BYTES;

    use super::*;

    #[test]
    fn coloured_output_is_found_and_read_as_plain_text() {
        let mut output = Unread::default();
        output.push(b"\x1b[1mLocal\x1b[22m: ready\n");
        assert!(output.contains("Local: ready"));
        assert_eq!(output.take(true), "Local: ready\n");
    }

    #[test]
    fn a_key_that_arrives_in_halves_is_read_only_whole() {
        let mut unread = Unread::default();
        unread.push(b"one\nkey sk-0123456789");
        assert_eq!(unread.take(false), "one\nkey …");
        assert_eq!(unread.take(false), "");
        unread.push(b"abcdef\n");
        assert_eq!(unread.take(false), "key sk-0123456789abcdef\n");
    }

    #[test]
    fn a_prompt_is_shown_and_a_character_is_never_split() {
        let mut unread = Unread::default();
        let prompt = "名字？".as_bytes();
        unread.push(&prompt[..4]);
        assert_eq!(unread.take(false), "名");
        unread.push(&prompt[4..]);
        assert!(unread.contains("名字？"));
        assert_eq!(unread.take(false), "名字？");
        assert!(!unread.contains("名字？"));
    }

    #[test]
    fn a_flood_keeps_its_ends_in_bounded_memory() {
        let mut unread = Unread::default();
        unread.push(b"first\n");
        for _ in 0..200 {
            unread.push(&[b'x'; 10_000]);
        }
        unread.push(b" last");
        assert!(unread.recent.len() + unread.unfinished.len() < 3 * RECENT_BYTES);
        let text = unread.take(true);
        assert!(text.starts_with("first\n") && text.ends_with(" last"));
        assert!(text.len() < RESULT_BYTES + 200);
    }
}
