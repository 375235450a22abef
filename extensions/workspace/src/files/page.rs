//! Reading a part of a file, in bounded memory.

use std::{
    fmt::Write,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{
    document, encoding,
    revision::{LARGEST_HASHED, Revision},
};
use tenon_kit::{
    budget::{self, RESULT_BYTES, note},
    files::open_regular,
};

use crate::blocking::Cancellable;

/// The lines of a larger file are not counted for each page.
const LARGEST_COUNTED: u64 = 256 << 20;

pub(super) enum Page {
    Text(Text),
    /// The text that was taken from a PDF or the like, which is not all that the file holds.
    Document(Text),
    Image(&'static str, Vec<u8>),
}

pub(super) struct Text {
    /// The lines, as they are in the file.
    pub(super) body: String,
    /// Where the rest of the file begins, if there is more.
    pub(super) next: Option<Place>,
    first_line: u64,
    remarks: Vec<String>,
}

impl Text {
    pub(super) fn plain(mut self) -> String {
        for remark in &self.remarks {
            note(&mut self.body, remark);
        }
        self.body
    }

    /// The same with its number and a tab before each line, and the file's length after its last page.
    pub(super) fn numbered(mut self) -> String {
        if self.next.is_none() && self.first_line > 1 {
            let last = self.first_line - 1 + self.body.lines().count() as u64;
            self.remarks.push(format!("The file has {last} lines."));
        }
        let lines = (self.first_line..).zip(self.body.split_inclusive('\n'));
        let mut body = String::with_capacity(self.body.len() * 9 / 8);
        for (number, line) in lines {
            _ = write!(body, "{number}\t{line}");
        }
        Self { body, ..self }.plain()
    }
}

/// A line, and a byte in it, each counted from 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    line: u64,
    column: u64,
}

impl Place {
    pub(super) const START: Self = Self { line: 1, column: 1 };
}

/// Where a page starts, counted from 1, and the most lines that it may have.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Window {
    pub(super) line: u64,
    pub(super) column: u64,
    pub(super) lines: u64,
}

impl Window {
    pub(super) fn start(self) -> Place {
        let Self { line, column, .. } = self;
        Place { line, column }
    }
}

/// An open file, of which the start has been read: all of it, if its revision goes by its content.
pub(super) struct Source<'a> {
    path: &'a Path,
    size: u64,
    start: Vec<u8>,
    rest: File,
}

impl<'a> Source<'a> {
    pub(super) fn open(path: &'a Path) -> io::Result<Self> {
        let rest = open_regular(path)?;
        let size = rest.metadata()?.len();
        let wanted = match size {
            ..=LARGEST_HASHED => LARGEST_HASHED + 1,
            _ => encoding::SAMPLE_BYTES as u64,
        };
        let mut start = Vec::with_capacity(size.min(wanted) as usize + 1);
        (&rest).take(wanted).read_to_end(&mut start)?;
        Ok(Self {
            path,
            size,
            start,
            rest,
        })
    }

    /// Taken before the page, so that a change during the read counts as one after it.
    pub(super) fn revision(&self) -> Revision {
        if self.is_whole() {
            Revision::of_content(&self.start)
        } else {
            Revision::of(self.path)
        }
    }

    fn is_whole(&self) -> bool {
        self.size.max(self.start.len() as u64) <= LARGEST_HASHED
    }

    pub(super) fn page(
        mut self,
        window: &Window,
        largest_image: u64,
        stop: &CancellationToken,
    ) -> io::Result<Page> {
        let size = self.size;
        let sample = encoding::sample_of(&self.start);
        if let Some(media_type) = tenon_core::Image::media_type_of(sample) {
            if size > largest_image {
                return Err(io::Error::other(format!(
                    "it is an image of {size} bytes, and the limit is {largest_image}; scale it down first"
                )));
            }
            self.rest.take(largest_image).read_to_end(&mut self.start)?;
            return Ok(Page::Image(media_type, self.start));
        }
        let remark = |text: Option<&str>| document::remark(self.path, sample, text, window.line);
        if let Some(converted) = document::text(self.path, sample, stop)? {
            let mut page = text(converted.as_bytes(), window, converted.len() as u64)?;
            page.remarks.splice(..0, remark(Some(&converted)));
            return Ok(Page::Document(page));
        }
        if let Some(kind) = encoding::binary_kind(sample) {
            return Err(io::Error::other(format!(
                "it is a binary file ({kind}, {size} bytes), not text"
            )));
        }
        let encoding = encoding::detect(sample);
        let unread = if self.is_whole() { 0 } else { u64::MAX };
        let rest = Cancellable(self.rest.take(unread), stop);
        let bytes = encoding::as_utf8(self.start.as_slice().chain(rest), encoding);
        let mut page = text(BufReader::new(bytes), window, size)?;
        page.remarks.splice(..0, remark(None));
        if encoding::is_guess(encoding) {
            let remark = format!("The file is not UTF-8. It was read as {}.", encoding.name());
            page.remarks.push(remark);
        }
        Ok(Page::Text(page))
    }
}

/// A page leaves room for its lines' numbers, so that it ends at the same place with and without.
fn text(mut reader: impl BufRead, window: &Window, size: u64) -> io::Result<Text> {
    let skipped = seek(&mut reader, window)?;
    let mut body = String::new();
    let mut raw = Vec::new();
    let mut number = window.line;
    let mut room = RESULT_BYTES;
    let mut is_lossy = false;
    let mut next = None;
    while next.is_none() && !reader.fill_buf()?.is_empty() {
        room = room.saturating_sub(number.ilog10() as usize + 2);
        raw.clear();
        // Four bytes more, so that a character is never mistaken for invalid by being cut.
        (&mut reader)
            .take(room as u64 + 4)
            .read_until(b'\n', &mut raw)?;
        let (mut line, mut taken) = budget::text_within(&raw, room);
        let is_whole = taken == raw.len();
        if !body.is_empty() && (!is_whole || number - window.line >= window.lines) {
            next = Some(Place {
                line: number,
                column: 1,
            });
            break;
        }
        if !is_whole {
            let split_word = budget::trailing_word(line.as_bytes());
            line.truncate(line.len() - split_word);
            taken -= split_word;
            next = Some(Place {
                line: number,
                column: skipped + taken as u64 + 1,
            });
        }
        is_lossy |= line.as_bytes() != &raw[..taken];
        room -= line.len();
        body.push_str(&line);
        number += 1;
    }

    let mut remarks = Vec::new();
    remarks.extend(body.is_empty().then(|| "The file is empty.".into()));
    remarks.extend(is_lossy.then(|| "Bytes that are not UTF-8 are shown as \u{FFFD}.".into()));
    let first_line = window.line;
    let last_line = number - 1;
    if let Some(Place { line, column }) = next {
        let length = if size <= LARGEST_COUNTED {
            (line - 1 + count_lines(raw.as_slice().chain(reader))?).to_string()
        } else {
            format!("a file of {size} bytes")
        };
        remarks.push(if column == 1 {
            format!(
                "Lines {first_line} to {last_line} of {length} are shown. Go on with offset={line}."
            )
        } else {
            format!(
                "Line {line} of {length} is cut here. Go on with offset={line} and column={column}."
            )
        });
    }
    Ok(Text {
        body,
        next,
        first_line,
        remarks,
    })
}

fn count_lines(mut reader: impl BufRead) -> io::Result<u64> {
    let mut count = 0;
    while reader.skip_until(b'\n')? > 0 {
        count += 1;
    }
    Ok(count)
}

/// Moves to the window's start, and returns how many bytes of its first line that skipped.
fn seek(reader: &mut impl BufRead, window: &Window) -> io::Result<u64> {
    let Window { line, column, .. } = *window;
    let mut lines_skipped = 0;
    while lines_skipped + 1 < line && reader.skip_until(b'\n')? > 0 {
        lines_skipped += 1;
    }
    if line > 1 && reader.fill_buf()?.is_empty() {
        return Err(io::Error::other(format!(
            "offset {line} is past its end; it has {lines_skipped} line(s)"
        )));
    }
    let mut skipped = 0;
    while skipped + 1 < column {
        let buffer = reader.fill_buf()?;
        let in_line = memchr::memchr(b'\n', buffer).unwrap_or(buffer.len());
        let step = (column - 1 - skipped).min(in_line as u64);
        reader.consume(step as usize);
        skipped += step;
        if step == 0 || reader.fill_buf()?.is_empty() {
            return Err(io::Error::other(format!(
                "column {column} is past the end of line {line}"
            )));
        }
    }
    Ok(skipped)
}
