//! Telling text from binary data, and which encoding it is in.

use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, GBK, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::budget::to_boundary;

/// How much of a file's start decides.
pub(crate) const SAMPLE: usize = 64 << 10;
/// With fewer bytes beyond ASCII than this, statistics are little better than chance.
const FEW: usize = 32;

pub(crate) fn sample(file: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(SAMPLE);
    file.take(SAMPLE as u64).read_to_end(&mut start)?;
    Ok(start)
}

/// What a file that starts like this is, if it is not text.
pub(crate) fn binary_kind(start: &[u8]) -> Option<&'static str> {
    match start {
        [b'%', b'P', b'D', b'F', b'-', ..] => Some("PDF"),
        [b'P', b'K', 3, 4, ..] => Some("ZIP archive or office document"),
        [0x1F, 0x8B, ..] => Some("gzip archive"),
        [0x7F, b'E', b'L', b'F', ..] => Some("program"),
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Some("UTF-32"),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => None,
        _ => memchr::memchr(0, start).map(|_| "it has NUL bytes"),
    }
}

/// The encoding of a text that starts like this.
pub(crate) fn detect(start: &[u8]) -> &'static Encoding {
    if let Some((marked, _)) = Encoding::for_bom(start) {
        return marked;
    }
    let is_whole = start.len() < SAMPLE;
    if is_mostly_utf8(if is_whole { start } else { to_boundary(start) }) {
        return UTF_8;
    }
    if is_a_few_chinese_characters(start) {
        return GBK;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(start, is_whole);
    detector.guess(None, Utf8Detection::Deny)
}

/// A stray byte does not make a UTF-8 file something else.
pub(super) fn is_mostly_utf8(bytes: &[u8]) -> bool {
    if std::str::from_utf8(bytes).is_ok() {
        return true;
    }
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        // Two bytes of GBK are often valid UTF-8 by chance; three rarely are.
        let weight = |c: char| [0, 1, 4, 4][c.len_utf8() - 1];
        good += chunk.valid().chars().map(weight).sum::<usize>();
        bad += usize::from(!chunk.invalid().is_empty());
    }
    good >= 4 * bad
}

fn is_a_few_chinese_characters(bytes: &[u8]) -> bool {
    let runs = || bytes.split(u8::is_ascii);
    let is_common = |pair: &[u8]| matches!(pair, [0xA1..=0xA3 | 0xB0..=0xD7, 0xA1..=0xFE]);
    runs().map(<[u8]>::len).sum::<usize>() < FEW && runs().all(|run| run.chunks(2).all(is_common))
}

/// Whether [`detect`] had nothing but statistics to go by.
pub(super) fn is_guess(encoding: &'static Encoding) -> bool {
    ![UTF_8, UTF_16LE, UTF_16BE].contains(&encoding)
}

/// Decodes `reader`, less its byte order mark. UTF-8 passes unchanged, even where it is invalid.
pub(crate) fn as_utf8(reader: impl Read, encoding: &'static Encoding) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(is_guess(encoding).then_some(encoding))
        .utf8_passthru(true)
        .strip_bom(true)
        .build(reader)
}
