//! Telling text from binary data, and which encoding it is in.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// How much of a file's start decides.
pub(crate) const SAMPLE: usize = 64 << 10;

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
    let label = tenon_text::guess_encoding(start, start.len() < SAMPLE);
    Encoding::for_label(label.as_bytes()).unwrap_or(UTF_8)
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
