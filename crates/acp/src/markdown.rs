//! Editors render what they are sent as Markdown, so other people's text is marked as plain text.

/// As it is, in a block of code.
pub(crate) fn fenced(text: &str) -> String {
    let text = tenon_text::printable(text.trim_end());
    let longest = text.split(|c| c != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or_default().max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

/// As a quotation, which wraps, with no link or image in it.
pub(crate) fn quoted(text: &str) -> String {
    let mut quoted = "> ".to_owned();
    for letter in tenon_text::printable(text.trim()).chars() {
        match letter {
            '\n' => quoted += "  \n> ",
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '&' | '#' | '~' => {
                quoted.extend(['\\', letter])
            }
            _ => quoted.push(letter),
        }
    }
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_block_or_load_an_image() {
        assert_eq!(fenced("```\n![](x)"), "````\n```\n![](x)\n````");
        assert_eq!(quoted("a\n![](x) <img>"), "> a  \n> !\\[\\](x) \\<img>");
    }
}
