//! Telling text from binary data, and reading it as UTF-8.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use tenon_text::encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How much of a file's start decides what it is, so that every tool takes it for the same.
pub(crate) const SAMPLE_BYTES: usize = 64 << 10;

pub(crate) fn read_sample(file: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut sample = Vec::with_capacity(SAMPLE_BYTES);
    file.take(SAMPLE_BYTES as u64).read_to_end(&mut sample)?;
    Ok(sample)
}

pub(super) fn sample_of(file: &[u8]) -> &[u8] {
    &file[..file.len().min(SAMPLE_BYTES)]
}

/// What a file that starts with `sample` is, if it is not text.
pub(crate) fn binary_kind(sample: &[u8]) -> Option<&'static str> {
    match sample {
        [b'%', b'P', b'D', b'F', b'-', ..] => Some("PDF"),
        [b'P', b'K', 3, 4, ..] => Some("ZIP archive or office document"),
        [0x1F, 0x8B, ..] => Some("gzip archive"),
        [0x7F, b'E', b'L', b'F', ..] => Some("program"),
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Some("UTF-32"),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => None,
        _ => memchr::memchr(0, sample).map(|_| "it has NUL bytes"),
    }
}

/// The encoding of a text file that starts with `sample`.
pub(crate) fn detect(sample: &[u8]) -> &'static Encoding {
    match Encoding::for_bom(sample) {
        Some((marked, _)) => marked,
        // Even a whole file may end inside a character, as a log that is being written does.
        None => tenon_text::detect_encoding(sample, false, None),
    }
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
