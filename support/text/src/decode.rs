use std::fmt;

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

/// Decodes UTF-8, or UTF-16 that has a byte order mark, and drops the mark.
///
/// Anything else is an error rather than a guess. NUL counts as not text, which also catches
/// UTF-16 without a mark.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    let mut text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => std::str::from_utf8(rest)
            .map_err(|error| error_after(&rest[..error.valid_up_to()]))?
            .to_owned(),
    };
    // A tool that adds a mark may not look for the one that is there.
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    match text.find('\0') {
        Some(at) => Err(error_after(&text.as_bytes()[..at])),
        None => Ok(text),
    }
}

/// `text` with each line ending in LF, whether it did in CRLF or in CR.
pub fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, DecodeError> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| error_after(text.as_bytes()))?);
    }
    if odd.is_empty() {
        Ok(text)
    } else {
        Err(error_after(text.as_bytes()))
    }
}

fn error_after(valid: &[u8]) -> DecodeError {
    DecodeError {
        line: 1 + valid.iter().filter(|&&byte| byte == b'\n').count(),
    }
}

#[cfg(test)]
mod tests {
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
    }
}
