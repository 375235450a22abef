//! Server-sent events, from bytes that may be split anywhere.

use std::ops::Range;

/// The most that one line or one event may hold. A whole tool call or an image can be one event.
pub(crate) const MAX_EVENT: usize = 16 << 20;

pub(super) const BOM: &[u8] = b"\xEF\xBB\xBF";

#[derive(Debug, PartialEq)]
pub(crate) struct Event<'a> {
    /// The `event` field, or empty.
    pub name: &'a [u8],
    pub data: &'a [u8],
}

/// A line or an event is over [`MAX_EVENT`].
#[derive(Debug, PartialEq)]
pub(crate) struct TooLong;

#[derive(Default)]
pub(crate) struct Decoder {
    buffer: Vec<u8>,
    /// Where the next line starts in `buffer`.
    start: usize,
    /// How much of that line is known to have no line end, so that a long one is searched once.
    searched: usize,
    after_cr: bool,
    past_first_line: bool,
    name: Vec<u8>,
    /// The event's data lines, each followed by a line feed.
    data: Vec<u8>,
    dispatched: bool,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.start);
        self.start = 0;
        self.buffer.extend_from_slice(bytes);
    }

    /// Ends the last event. The standard drops one with no blank line after it, but servers do end
    /// that way, and a cut event shows itself by not parsing.
    pub fn close(&mut self) {
        self.push(b"\n\n");
    }

    /// The next whole event in the bytes so far.
    pub fn next(&mut self) -> Result<Option<Event<'_>>, TooLong> {
        if std::mem::take(&mut self.dispatched) {
            self.name.clear();
            self.data.clear();
        }
        while let Some(line) = self.line() {
            let mut line = &self.buffer[line];
            if !std::mem::replace(&mut self.past_first_line, true) {
                line = line.strip_prefix(BOM).unwrap_or(line);
            }
            if line.len() + self.data.len() > MAX_EVENT {
                return Err(TooLong);
            }
            if line.is_empty() {
                if self.data.pop().is_some() {
                    self.dispatched = true;
                    return Ok(Some(Event {
                        name: &self.name,
                        data: &self.data,
                    }));
                }
                self.name.clear();
                continue;
            }
            let colon = line
                .iter()
                .position(|&byte| byte == b':')
                .unwrap_or(line.len());
            let value = line.get(colon + 1..).unwrap_or_default();
            let value = value.strip_prefix(b" ").unwrap_or(value);
            match &line[..colon] {
                b"data" => self.data.extend_from_slice(value),
                b"event" => {
                    value.clone_into(&mut self.name);
                    continue;
                }
                // Not in the standard: older llama.cpp servers report a failure in a field of its own.
                b"error" => {
                    b"error".as_slice().clone_into(&mut self.name);
                    self.data.extend_from_slice(value);
                }
                // Nor is this: gateways that fail mid-stream append a bare JSON error.
                b"{\"error\"" if self.data.is_empty() => self.data.extend_from_slice(line),
                _ => continue,
            }
            self.data.push(b'\n');
        }
        if self.searched > MAX_EVENT {
            Err(TooLong)
        } else {
            Ok(None)
        }
    }

    fn line(&mut self) -> Option<Range<usize>> {
        if self.after_cr {
            self.start += usize::from(*self.buffer.get(self.start)? == b'\n');
            self.after_cr = false;
        }
        let from = self.start + self.searched;
        let Some(offset) = memchr::memchr2(b'\n', b'\r', &self.buffer[from..]) else {
            self.searched = self.buffer.len() - self.start;
            return None;
        };
        let line = self.start..from + offset;
        self.after_cr = self.buffer[line.end] == b'\r';
        self.start = line.end + 1;
        self.searched = 0;
        Some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each event as `name|data`.
    fn decode<'a>(packets: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<String>, TooLong> {
        let mut decoder = Decoder::default();
        let mut events = Vec::new();
        for packet in packets.into_iter().map(Some).chain([None]) {
            match packet {
                Some(packet) => decoder.push(packet),
                None => decoder.close(),
            }
            while let Some(event) = decoder.next()? {
                events.push(String::from_utf8([event.name, event.data].join(&b'|')).unwrap());
            }
        }
        Ok(events)
    }

    #[test]
    fn every_split_gives_the_events_that_the_standard_asks_for() {
        let stream = "\u{feff}data: 你好\n\n: ping\n\nevent: lost\n\nid: 1\nevent:e\ndata:a\n: c\ndata\ndata:  b: c\n\ndata: last\n";
        for line_end in ["\n", "\r\n", "\r"] {
            let bytes = stream.replace('\n', line_end).into_bytes();
            for first in 0..=bytes.len() {
                for second in first..=bytes.len() {
                    let packets = [&bytes[..first], &bytes[first..second], &bytes[second..]];
                    assert_eq!(decode(packets).unwrap(), ["|你好", "e|a\n\n b: c", "|last"]);
                }
            }
        }
    }

    #[test]
    fn an_endless_line_or_event_is_refused() {
        let line = vec![b'x'; 1 << 20];
        assert_eq!(decode(std::iter::repeat(&line[..])), Err(TooLong));
        let data = [b"data: ", &line[..], b"\n"].concat();
        assert_eq!(decode(std::iter::repeat(&data[..])), Err(TooLong));
    }
}
