//! Reads lines of any length in bounded memory.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// What a buffer that grew for one long line shrinks back to.
const USUAL_CAPACITY: usize = 64 << 10;

pub(crate) enum BoundedLine<'a> {
    Whole(&'a [u8]),
    /// The start of a line that passed the limit. Its rest is skipped.
    Truncated(&'a [u8]),
}

pub(crate) struct LineReader<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    limit: usize,
    skipping: bool,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self {
            reader: BufReader::with_capacity(USUAL_CAPACITY, reader),
            line: Vec::new(),
            limit,
            skipping: false,
        }
    }

    /// The next line, or `None` at the end. A long one is given as soon as it passes the limit,
    /// since it may never end.
    pub async fn next(&mut self) -> Option<BoundedLine<'_>> {
        self.line.clear();
        self.line.shrink_to(USUAL_CAPACITY);
        loop {
            let buffer = self.reader.fill_buf().await.unwrap_or_default();
            if buffer.is_empty() {
                return (!self.line.is_empty()).then_some(BoundedLine::Whole(&self.line));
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
                return Some(BoundedLine::Truncated(&self.line));
            }
            if !skipped && end.is_some() {
                return Some(BoundedLine::Whole(&self.line));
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
            let mut lines = LineReader::new(bytes[..at].chain(&bytes[at..]), 4);
            let mut seen = Vec::new();
            while let Some(line) = lines.next().await {
                seen.push(match line {
                    BoundedLine::Whole(line) => String::from_utf8_lossy(line).into_owned(),
                    BoundedLine::Truncated(start) => format!("{}…", String::from_utf8_lossy(start)),
                });
            }
            assert_eq!(seen, ["你", "", "1234", "1234…", "end"], "split at {at}");
        }
    }
}
