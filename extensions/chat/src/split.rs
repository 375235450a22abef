//! Cuts a long reply where a reader would.

use unicode_segmentation::GraphemeCursor;

/// From the best place for a cut to the worst.
const BREAKS: [&[&str]; 4] = [
    &["\n\n"],
    &["\n"],
    &["。", "！", "？", ". ", "! ", "? "],
    &["，", "；", "、", " "],
];

/// The first message of `text`, of at most `most` characters, and the rest.
pub(crate) fn split(text: &str, most: usize) -> (&str, &str) {
    let text = without_blank_lines(text).trim_end();
    let Some((limit, _)) = text.char_indices().nth(most.max(1)) else {
        return (text, "");
    };
    let window = &text[..limit];
    let last_of = |marks: &&[&str]| {
        let ends = marks
            .iter()
            .filter_map(|mark| Some(window.rfind(mark)? + mark.len()));
        ends.max().filter(|end| *end > limit / 2)
    };
    let end = BREAKS.iter().find_map(last_of);
    let (first, rest) = text.split_at(end.unwrap_or_else(|| whole_graphemes(text, limit)));
    (first.trim_end(), rest)
}

/// Keeps the first line's indentation, which matters in code.
fn without_blank_lines(text: &str) -> &str {
    let blank = &text[..text.len() - text.trim_start().len()];
    &text[blank.rfind('\n').map_or(0, |at| at + 1)..]
}

/// The last place up to `limit` that parts no emoji or accent from its base, if there is one.
fn whole_graphemes(text: &str, limit: usize) -> usize {
    let mut cursor = GraphemeCursor::new(limit, text.len(), true);
    if cursor.is_boundary(text, 0) == Ok(true) {
        return limit;
    }
    let before = cursor.prev_boundary(text, 0).ok().flatten();
    before.filter(|at| *at > 0).unwrap_or(limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(mut text: &str, most: usize) -> Vec<&str> {
        let mut pieces = Vec::new();
        while !text.is_empty() {
            let (first, rest) = split(text, most);
            pieces.push(first);
            text = rest;
        }
        pieces
    }

    #[test]
    fn a_cut_falls_at_the_best_break_in_the_second_half() {
        assert_eq!(all("one two\n\nx\ny z", 12), ["one two", "x\ny z"]);
        assert_eq!(all("if a:\n    b()", 8), ["if a:", "    b()"]);
        assert_eq!(all("今天下雨了。明天，晴", 9), ["今天下雨了。", "明天，晴"]);
        assert_eq!(all("a\nbcdefgh", 6), ["a\nbcde", "fgh"]);
    }

    #[test]
    fn an_emoji_of_several_characters_stays_whole_if_it_can() {
        assert_eq!(all("ab👩‍🚀c", 4), ["ab", "👩‍🚀c"]);
        assert_eq!(all("👩‍🚀", 2).concat(), "👩‍🚀");
    }

    #[test]
    fn only_white_space_is_lost_at_any_limit() {
        let text = "\n Dear all.\r\n\r\n你好，世界！  e\u{301} 🇨🇳🇫🇷\n\n\n   end ";
        let bare = |text: &str| text.split_whitespace().collect::<String>();
        for most in 1..50 {
            let pieces = all(text, most);
            assert!(pieces.iter().all(|it| it.chars().count() <= most));
            assert_eq!(bare(&pieces.concat()), bare(text));
        }
    }
}
