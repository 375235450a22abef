//! Bytes to text. `encoding_rs` does all the decoding, byte order marks and UTF-16 included.

use std::{borrow::Cow, fmt};

use encoding_rs::{Encoding, UTF_8};

/// Text, and how it was decoded.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded<'a> {
    /// The text, without its byte order mark.
    pub text: Cow<'a, str>,
    /// The encoding that was used.
    pub encoding: &'static Encoding,
    /// Whether invalid bytes became U+FFFD. Such text must not be written back over its file.
    pub is_lossy: bool,
}

/// Decodes `bytes` in the encoding that their byte order mark names, or else in `encoding`.
pub fn decode_as<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> Decoded<'a> {
    let (text, encoding, is_lossy) = encoding.decode(bytes);
    Decoded {
        text,
        encoding,
        is_lossy,
    }
}

/// Why bytes could not be read as text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DecodeError {
    /// The line of the first bad byte, from 1.
    pub line: usize,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "line {} is not UTF-8 or UTF-16 text; save it as UTF-8",
            self.line
        )
    }
}

impl std::error::Error for DecodeError {}

/// [`decode_as`] for config and scripts: UTF-8, or UTF-16 that has a byte order mark.
///
/// Anything else is an error rather than a guess. NUL counts as not text, which also catches
/// UTF-16 without a mark.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    let decoded = decode_as(bytes, UTF_8);
    if decoded.is_lossy {
        return Err(error_after(&valid_start(bytes, decoded.text.len())));
    }
    match decoded.text.split_once('\0') {
        Some((before, _)) => Err(error_after(before)),
        // Some tools add a mark to a file that has one already.
        None => Ok(decoded.text.trim_start_matches('\u{feff}').to_owned()),
    }
}

/// The text before the first invalid byte. Looking for U+FFFD would not do: a file may contain it.
fn valid_start(bytes: &[u8], decoded_length: usize) -> String {
    // The decoder stops unless it has room for one more character.
    let mut text = String::with_capacity(decoded_length + 4);
    let mut decoder = UTF_8.new_decoder();
    _ = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    text
}

fn error_after(valid: &str) -> DecodeError {
    DecodeError {
        line: 1 + valid.matches('\n').count(),
    }
}

/// The encoding that a `Content-Type` value names in its `charset` parameter.
pub fn charset_of(content_type: &str) -> Option<&'static Encoding> {
    content_type.split([';', ',']).find_map(|parameter| {
        let (name, value) = parameter.split_once('=')?;
        let label = value.trim().trim_matches(['"', '\'']);
        let is_charset = name.trim().eq_ignore_ascii_case("charset");
        Encoding::for_label(label.as_bytes()).filter(|_| is_charset)
    })
}

/// `text` with each line ending in LF, whether it did in CRLF or in CR.
pub fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, UTF_16LE};

    use super::*;

    #[test]
    fn marked_encodings_give_the_same_text() {
        let text = "名字 = 1\n";
        let marked = format!("\u{feff}{text}");
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(decode(bytes).unwrap(), text);
        }
    }

    #[test]
    fn other_encodings_are_refused_with_the_line() {
        assert_eq!(decode(b"a\nb\n\xC4\xE3").unwrap_err().line, 3);
        assert_eq!(decode(b"a\0b\0").unwrap_err().line, 1);
        assert_eq!(decode(b"\xFF\xFEa\0\n\0b").unwrap_err().line, 2);
        assert_eq!(decode(b"\xEF\xBF\xBD\n\xFF\n").unwrap_err().line, 2);
    }

    #[test]
    fn the_caller_learns_the_encoding_and_whether_bytes_were_lost() {
        let marked = decode_as(b"\xFF\xFEa\0", GBK);
        assert_eq!(marked.text, "a");
        assert_eq!(marked.encoding, UTF_16LE);
        assert!(!marked.is_lossy);
        let damaged = decode_as(b"\xC4\xE3\xFF", GBK);
        assert_eq!(damaged.text, "你\u{fffd}");
        assert!(damaged.is_lossy);
    }

    #[test]
    fn only_the_charset_parameter_names_an_encoding() {
        assert_eq!(charset_of("text/html; a=big5; Charset=\"GBK\""), Some(GBK));
        assert_eq!(charset_of("text/html; charset=unknown"), None);
        assert_eq!(charset_of("text/html"), None);
    }
}
