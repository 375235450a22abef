//! Where to cut a text.

use super::spill::READ_RESULT;

/// Room for the longest note.
pub(super) const NOTE_BYTES: usize = 250;

/// The head and tail of `text`, which is longer than `room`, and a note between them. `kept_as`
/// is the id under which the whole can be read.
pub(super) fn head_and_tail(text: &str, room: usize, kept_as: Option<&str>) -> String {
    let half = (room - NOTE_BYTES) / 2;
    let head = head(text, half);
    let tail = tail(text, half);
    let offset = head.len();
    let whole = text.len();
    let advice = match kept_as {
        Some(id) => {
            format!("To read them, call {READ_RESULT} with id=\"{id}\" and offset={offset}.")
        }
        None => "To see them, ask for less at a time: a range, a page or a narrower filter.".into(),
    };
    let left_out = whole - head.len() - tail.len();
    let gap = if head.ends_with('\n') { "" } else { "\n" };
    format!(
        "{head}{gap}[Truncated: {left_out} of {whole} bytes are left out here. {advice}]\n{tail}"
    )
}

/// The start of `text` that fits. It ends with a whole line, unless that wastes half the room.
pub(super) fn head(text: &str, room: usize) -> &str {
    let fits = &text[..text.floor_char_boundary(room)];
    match fits.rfind('\n') {
        Some(at) if fits.len() < text.len() && at >= room / 2 => &fits[..=at],
        _ => fits,
    }
}

fn tail(text: &str, room: usize) -> &str {
    let fits = &text[text.ceil_char_boundary(text.len().saturating_sub(room))..];
    match fits.find('\n') {
        Some(at) if at < room / 2 => &fits[at + 1..],
        _ => fits,
    }
}
