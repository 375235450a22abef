use std::borrow::Cow;

/// Makes text safe for a terminal: control characters, and those that reorder a line, are shown as
/// escapes. Newlines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_unsafe(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// [`printable`] text on one line of at most `width` characters, ending in `…` if it was cut.
pub fn one_line(text: &str, width: usize) -> String {
    // Bounds the work on a huge text, with room for runs of blanks that collapse.
    let start = &text[..text.floor_char_boundary(width.saturating_mul(16))];
    let line = printable(start)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    if start.len() == text.len() && line.chars().count() <= width {
        return line;
    }
    line.chars()
        .take(width.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// The first `limit` characters of `text`, and then `…` if there were more.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// A program's output without the escape sequences that only colour it. Others stay.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    const START: &str = "\x1b[";
    let Some((before, rest)) = text.split_once(START) else {
        return Cow::Borrowed(text);
    };
    let mut plain = before.to_owned();
    for piece in rest.split(START) {
        let end = piece.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, ';' | ':'));
        // With `K`, grep and gcc colour the rest of the line.
        if let Some(after) = end.strip_prefix(['m', 'K']) {
            plain.push_str(after);
        } else {
            plain.push_str(START);
            plain.push_str(piece);
        }
    }
    Cow::Owned(plain)
}

fn is_unsafe(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || character.is_control() && !matches!(character, '\n' | '\t')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_shown_not_obeyed() {
        assert_eq!(
            printable("a\x1b[2J\rb\r\n\t你\u{202e}"),
            "a\\u{1b}[2J\\rb\n\t你\\u{202e}"
        );
    }

    #[test]
    fn colours_are_removed_and_other_sequences_stay() {
        assert_eq!(
            without_colours("a\x1b[01;31m\x1b[K错\x1b[m 1m\x1b[2J\x1b[3"),
            "a错 1m\x1b[2J\x1b[3"
        );
    }

    #[test]
    fn a_long_line_is_cut_between_characters() {
        assert_eq!(one_line("你好\n  世界啊", 5), "你好 世…");
        assert_eq!(one_line("a\nb", 5), "a b");
    }
}
