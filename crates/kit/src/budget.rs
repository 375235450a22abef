//! Keeping a tool's result small enough that nothing later has to cut it, and cutting text well.

/// Bytes of content in one result. With its notes, a result stays under 48 KB.
pub const RESULT_BYTES: usize = 46_000;

/// The service of an extension that cuts long results, and keeps them whole for the model to read.
#[derive(Debug)]
pub struct KeepsResults;

/// The most bytes of a command's output that a tool should give. Every `tool_output` hook gets them,
/// and a process takes messages of at most twice this size.
pub fn longest_output(run: &tenon_core::Run) -> usize {
    match run.host().service::<KeepsResults>() {
        Some(_) if !run.session().is_empty() => 8 << 20,
        _ => RESULT_BYTES,
    }
}

/// The service of an extension that scales the images in results.
#[derive(Debug)]
pub struct ScalesImages;

/// The most bytes of an image that a tool should give. If nothing scales it, it must stay under
/// providers' limit of 5 MB once it is in base64.
pub fn largest_image(run: &tenon_core::Run) -> u64 {
    match run.host().service::<ScalesImages>() {
        Some(_) => 50_000_000,
        None => 3_750_000,
    }
}

/// The longest start of `bytes` whose text fits in `room`, and how many bytes that took.
///
/// What is not UTF-8 becomes U+FFFD, which is why text can be longer than its bytes.
pub fn text_within(bytes: &[u8], room: usize) -> (String, usize) {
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
pub fn from_boundary(bytes: &[u8]) -> &[u8] {
    let partial = bytes.iter().take(3).take_while(|&&b| b & 0xC0 == 0x80);
    &bytes[partial.count()..]
}

/// `bytes` without the start of a character that ends after them.
pub fn to_boundary(bytes: &[u8]) -> &[u8] {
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

/// How many bytes at the start of `bytes` may be the end of a word.
pub fn leading_word(bytes: &[u8]) -> usize {
    word_length(bytes.iter())
}

/// How many bytes at the end of `bytes` may be the start of a word.
pub fn trailing_word(bytes: &[u8]) -> usize {
    word_length(bytes.iter().rev())
}

/// The length of the word that `bytes` begin with, or 0 if it is too long to keep whole.
fn word_length<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_+/.".contains(byte);
    let length = bytes.take(LONGEST_WORD).take_while(is_in_word).count();
    if length < LONGEST_WORD { length } else { 0 }
}

/// Adds a remark of the tool's own, in brackets on a line of its own.
pub fn note(text: &mut String, remark: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.extend(["[", remark, "]"]);
}
