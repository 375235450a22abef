//! Reads lines of any length in bounded memory.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// What a buffer that grew for one long line shrinks back to.
const USUAL: usize = 64 << 10;

pub(crate) enum Line<'a> {
    Whole(&'a [u8]),
    /// The start of a line that passed the limit. Its rest is skipped.
    Cut(&'a [u8]),
}

pub(crate) struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    limit: usize,
    skipping: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self {
            reader: BufReader::with_capacity(USUAL, reader),
            line: Vec::new(),
            limit,
            skipping: false,
        }
    }

    /// The next line, or `None` at the end. A long one is given as soon as it passes the limit,
    /// since it may never end.
    pub async fn next(&mut self) -> Option<Line<'_>> {
        self.line.clear();
        self.line.shrink_to(USUAL);
        loop {
            let buffer = self.reader.fill_buf().await.unwrap_or_default();
            if buffer.is_empty() {
                return (!self.line.is_empty()).then_some(Line::Whole(&self.line));
            }
            let end = buffer.iter().position(|&byte| byte == b'\n');
            let piece = &buffer[..end.unwrap_or(buffer.len())];
            let length = piece.len();
            let room = self.limit - self.line.len();
            let skipped = self.skipping;
            if !skipped {
                self.line.extend_from_slice(&piece[..length.min(room)]);
            }
            self.reader.consume(length + usize::from(end.is_some()));
            self.skipping = end.is_none() && (skipped || length > room);
            if !skipped && length > room {
                return Some(Line::Cut(&self.line));
            }
            if !skipped && end.is_some() {
                return Some(Line::Whole(&self.line));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn every_split_of_the_bytes_gives_the_same_lines() {
        let bytes = "你\n\n1234\n123456789\nend".as_bytes();
        for at in 0..=bytes.len() {
            let mut lines = Lines::new(bytes[..at].chain(&bytes[at..]), 4);
            let mut seen = Vec::new();
            while let Some(line) = lines.next().await {
                seen.push(match line {
                    Line::Whole(line) => String::from_utf8_lossy(line).into_owned(),
                    Line::Cut(start) => format!("{}…", String::from_utf8_lossy(start)),
                });
            }
            assert_eq!(seen, ["你", "", "1234", "1234…", "end"], "split at {at}");
        }
    }
}
