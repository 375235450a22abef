//! Keeping results small enough that nothing later has to cut them.

/// Bytes of content in one result. With its notes, a result stays under 48 KB.
pub(crate) const RESULT: usize = 46_000;

/// The longest start of `bytes` whose text fits in `room`, and how many bytes that took.
///
/// What is not UTF-8 becomes U+FFFD, which is why text can be longer than its bytes.
pub(crate) fn text_within(bytes: &[u8], room: usize) -> (String, usize) {
    let mut text = String::new();
    let mut taken = 0;
    for chunk in bytes.utf8_chunks() {
        let valid = chunk.valid();
        let fits = valid.floor_char_boundary(room - text.len());
        text.push_str(&valid[..fits]);
        taken += fits;
        let full = text.len() + char::REPLACEMENT_CHARACTER.len_utf8() > room;
        if fits < valid.len() || chunk.invalid().is_empty() || full {
            break;
        }
        text.push(char::REPLACEMENT_CHARACTER);
        taken += chunk.invalid().len();
    }
    (text, taken)
}

/// `bytes` without the end of a character that began before them.
pub(crate) fn from_boundary(bytes: &[u8]) -> &[u8] {
    let partial = bytes.iter().take(3).take_while(|&&b| b & 0xC0 == 0x80);
    &bytes[partial.count()..]
}

/// `bytes` without the start of a character that ends after them.
pub(crate) fn to_boundary(bytes: &[u8]) -> &[u8] {
    let is_cut = |&at: &usize| {
        std::str::from_utf8(&bytes[at..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    let cut = (bytes.len().saturating_sub(3)..bytes.len()).find(is_cut);
    &bytes[..cut.unwrap_or(bytes.len())]
}

/// How far a cut inside a line moves so as not to split a word. A redactor, which comes later,
/// would not recognise half a key.
const LONGEST_WORD: usize = 256;

fn in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_+/.".contains(byte)
}

/// How many bytes at the start of `bytes` may be the end of a word.
pub(crate) fn leading_word(bytes: &[u8]) -> usize {
    let mut near = bytes.iter().take(LONGEST_WORD);
    let all = if bytes.len() < LONGEST_WORD {
        bytes.len()
    } else {
        0
    };
    near.position(|byte| !in_word(byte)).unwrap_or(all)
}

/// How many bytes at the end of `bytes` may be the start of a word.
pub(crate) fn trailing_word(bytes: &[u8]) -> usize {
    let mut near = bytes.iter().rev().take(LONGEST_WORD);
    let all = if bytes.len() < LONGEST_WORD {
        bytes.len()
    } else {
        0
    };
    near.position(|byte| !in_word(byte)).unwrap_or(all)
}

/// Adds a remark of the tool's own, in brackets on a line of its own.
pub fn note(text: &mut String, remark: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.extend(["[", remark, "]"]);
}
