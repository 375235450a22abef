//! Emphasis, code and links within one line.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::terminal::styled::{Line, Style};

/// Put before the text, so that the parser takes none of it for the start of a block.
const PREFIX: &str = "x ";
/// An invisible letter. CommonMark finds no emphasis in `**注意：**这里`, because Chinese has no spaces
/// around it. So this is put between the punctuation and the stars, and removed afterwards.
const FILLER: char = '\u{3164}';

pub(super) fn inline(text: &str, style: Style) -> Line {
    let has_filler = !text.contains(FILLER) && !text.is_ascii() && text.contains("**");
    let text = text.trim().replace('\r', "\\r");
    let source = [
        PREFIX,
        &if has_filler {
            insert_filler(&text)
        } else {
            text
        },
    ]
    .concat();
    let mut line = Line::default();
    let mut styles = vec![style];
    let mut links = Vec::new();
    let mut prefix_left = PREFIX.len();
    let parser = Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH);
    for (event, range) in parser.into_offset_iter() {
        let style = styles.last().copied().unwrap_or(style);
        let mut push = |style, text: &str| {
            if has_filler {
                line.push(style, &text.replace(FILLER, ""))
            } else {
                line.push(style, text)
            }
        };
        // `__init__` is more often a name, and `1~2~3` a range, than anything else.
        let markup = &source[range];
        let is_one_tilde = markup.starts_with('~') && !markup.starts_with("~~");
        let literal = [(markup.starts_with("__"), "__"), (is_one_tilde, "~")];
        let literal = literal
            .into_iter()
            .find(|(is, _)| *is)
            .map(|(_, mark)| mark);
        match (event, literal) {
            (Event::Start(Tag::Strong | Tag::Strikethrough), Some(mark))
            | (Event::End(TagEnd::Strong | TagEnd::Strikethrough), Some(mark)) => push(style, mark),
            (Event::Start(Tag::Strong), _) => styles.push(style.and(Style::BOLD)),
            (Event::Start(Tag::Emphasis), _) => styles.push(style.and(Style::ITALIC)),
            (Event::Start(Tag::Strikethrough), _) => styles.push(style.and(Style::STRIKETHROUGH)),
            (Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }), _) => {
                styles.push(style.and(Style::UNDERLINE));
                let is_bare = markup.starts_with('<') || markup.contains(&format!("[{dest_url}]"));
                links.push(Some(dest_url).filter(|url| !is_bare && !url.is_empty()));
            }
            // Where a link leads is always shown.
            (Event::End(TagEnd::Link | TagEnd::Image), _) => {
                styles.pop();
                if let Some(url) = links.pop().flatten() {
                    push(Style::DIM, &format!(" ({url})"));
                }
            }
            (Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough), _) => {
                styles.pop();
            }
            (Event::Code(code), _) => push(style.and(Style::CYAN), &code),
            (Event::Text(text) | Event::InlineHtml(text), _) => {
                let skipped = prefix_left.min(text.len());
                prefix_left -= skipped;
                push(style, text.get(skipped..).unwrap_or(&text));
            }
            _ => {}
        }
    }
    line
}

fn insert_filler(text: &str) -> String {
    let is_punctuation = |c: char| !c.is_alphanumeric() && !c.is_whitespace() && c != '*';
    let mut insert_filler = String::new();
    for (index, part) in text.split("**").enumerate() {
        let is_inside = index % 2 == 1;
        insert_filler += if index > 0 { "**" } else { "" };
        insert_filler.extend((is_inside && part.starts_with(is_punctuation)).then_some(FILLER));
        insert_filler += part;
        insert_filler.extend((is_inside && part.ends_with(is_punctuation)).then_some(FILLER));
    }
    insert_filler
}
