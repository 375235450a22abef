//! A command's output, however long, in bounded memory.

use std::{
    mem::take,
    time::{Duration, Instant},
};

use tenon_text::without_colours;

use crate::budget::{
    self, RESULT_BYTES, from_boundary, leading_word, note, to_boundary, trailing_word,
};

/// How much a cut may give up so as to fall between lines. Half a line misleads, and half a key is
/// not recognised by a redactor.
const SLACK: usize = 1024;

/// The start and the end of a stream.
#[derive(Debug)]
pub struct HeadAndTail {
    head_room: usize,
    tail_room: usize,
    head: Vec<u8>,
    tail: Vec<u8>,
    total: u64,
}

impl Default for HeadAndTail {
    fn default() -> Self {
        Self::new(RESULT_BYTES)
    }
}

impl HeadAndTail {
    /// Keeps `room` bytes in all. Failures and summaries come last, so the tail gets more.
    pub fn new(room: usize) -> Self {
        Self {
            head_room: room / 3,
            tail_room: room - room / 3,
            head: Vec::new(),
            tail: Vec::new(),
            total: 0,
        }
    }

    /// Adds the stream's next bytes.
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(self.head_room - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(rest);
        if self.tail.len() > 2 * self.tail_room {
            self.tail.drain(..self.tail.len() - self.tail_room);
        }
    }

    /// All of it if that fits, and else both ends with a note between them. It then starts anew.
    /// Colours are left out: many projects force them, and they bury the text.
    pub fn take_text(&mut self) -> String {
        without_colours(&self.take_ends()).into_owned()
    }

    fn take_ends(&mut self) -> String {
        let head_room = self.head_room;
        let tail_room = self.tail_room;
        let total = take(&mut self.total);
        let kept = [take(&mut self.head), take(&mut self.tail)].concat();
        let (whole, taken) = budget::text_within(&kept, head_room + tail_room);
        if taken as u64 == total {
            return whole;
        }
        let mut head = &kept[..budget::text_within(&kept, head_room).1.min(head_room)];
        head = match head.iter().rev().take(SLACK).position(|&b| b == b'\n') {
            Some(after) => &head[..head.len() - after],
            None => to_boundary(&head[..head.len() - trailing_word(head)]),
        };
        let mut tail = &kept[head.len().max(kept.len().saturating_sub(tail_room))..];
        while let excess @ 1.. = String::from_utf8_lossy(tail)
            .len()
            .saturating_sub(tail_room)
        {
            // A byte takes at most three as text.
            tail = from_boundary(&tail[excess.div_ceil(3)..]);
        }
        tail = match tail.iter().take(SLACK).position(|&b| b == b'\n') {
            Some(at) => &tail[at + 1..],
            None => from_boundary(&tail[leading_word(tail)..]),
        };
        let left_out = total - (head.len() + tail.len()) as u64;
        let mut text = String::from_utf8_lossy(head).into_owned();
        let advice = "To see them, send the output to a file and search or read that.";
        note(
            &mut text,
            &format!("{left_out} bytes are left out here. {advice}"),
        );
        text + "\n" + &String::from_utf8_lossy(tail)
    }
}

/// A stream as text for someone watching: whole characters, and no more than can be looked at.
pub(super) struct Progress {
    /// The start of a character whose end is still to come.
    partial: Vec<u8>,
    since: Instant,
    sent: usize,
    is_skipping: bool,
}

impl Progress {
    const PER_SECOND: usize = 64 << 10;

    pub(super) fn new() -> Self {
        Self {
            partial: Vec::new(),
            since: Instant::now(),
            sent: 0,
            is_skipping: false,
        }
    }

    /// What to show of the next bytes; often nothing.
    pub(super) fn push(&mut self, mut bytes: &[u8]) -> String {
        let line_end = |bytes: &[u8]| Some(bytes.iter().take(SLACK).position(|&b| b == b'\n')? + 1);
        if self.since.elapsed() >= Duration::from_secs(1) {
            self.since = Instant::now();
            self.sent = 0;
        }
        let is_over_quota = self.sent >= Self::PER_SECOND;
        match (self.is_skipping, is_over_quota) {
            (true, true) => return String::new(),
            (true, false) => bytes = from_boundary(&bytes[line_end(bytes).unwrap_or(0)..]),
            (false, true) => bytes = &bytes[..line_end(bytes).unwrap_or(0)],
            (false, false) => {}
        }
        self.is_skipping = is_over_quota;
        self.sent += bytes.len();
        self.partial.extend_from_slice(bytes);
        let complete = to_boundary(&self.partial).len();
        let written = String::from_utf8_lossy(&self.partial[..complete]);
        let mut text = without_colours(&written).into_owned();
        self.partial.drain(..complete);
        if is_over_quota {
            self.partial.clear();
            note(&mut text, "…");
            text.push('\n');
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_output_keeps_its_ends_within_the_budget() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabets: [&[&[u8]]; 3] = [
            &["你".as_bytes(), "😀".as_bytes(), b"a"],
            &["好".as_bytes(), b"word ", b"\n"],
            &[b"\xFF", b"\x80", b"\xE4\xBD", b"a"],
        ];
        for alphabet in alphabets.repeat(12) {
            let pieces =
                (0..random.usize(..90_000)).map(|_| alphabet[random.usize(..alphabet.len())]);
            let all = [&b"first"[..], &pieces.collect::<Vec<_>>().concat(), b"last"].concat();
            let mut output = HeadAndTail::default();
            all.chunks(random.usize(1..70_000))
                .for_each(|chunk| output.push(chunk));
            let text = output.take_text();
            let whole = String::from_utf8_lossy(&all);
            assert!(text.len() < RESULT_BYTES + 200);
            let Some((head, rest)) = text.split_once('[') else {
                assert_eq!(text, whole);
                continue;
            };
            let (remark, tail) = rest.split_once("]\n").unwrap();
            assert!(
                whole.len() > RESULT_BYTES
                    && head.len() > RESULT_BYTES / 6
                    && tail.ends_with("last")
            );
            if let Ok(whole) = std::str::from_utf8(&all) {
                let head = if whole.starts_with(head) {
                    head
                } else {
                    head.trim_end()
                };
                assert!(whole.starts_with(head) && whole.ends_with(tail));
                assert!(remark.starts_with(&format!("{} ", all.len() - head.len() - tail.len())));
            }
        }
    }

    #[test]
    fn progress_joins_a_character_that_arrives_in_pieces() {
        let mut progress = Progress::new();
        let shown: String = "a你😀".bytes().map(|byte| progress.push(&[byte])).collect();
        assert_eq!(shown, "a你😀");
    }
}
