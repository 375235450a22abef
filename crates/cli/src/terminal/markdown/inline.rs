//! Emphasis, code and links within one line.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::terminal::styled::{Ink, Line};

/// Put before the text, so that the parser takes none of it for the start of a block.
const LEAD: &str = "x ";
/// Counts as a letter. CommonMark sees no emphasis in `**注意：**这里`, as Chinese has no spaces to
/// tell it by, so this goes between the punctuation and the stars, and is taken out again.
const GLUE: char = '\u{3164}';

pub(super) fn inline(text: &str, ink: Ink) -> Line {
    let is_glued = !text.contains(GLUE) && !text.is_ascii() && text.contains("**");
    let text = text.trim().replace('\r', "\\r");
    let source = [LEAD, &if is_glued { glued(&text) } else { text }].concat();
    let mut line = Line::default();
    let mut inks = vec![ink];
    let mut links = Vec::new();
    let mut lead = LEAD.len();
    let parser = Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH);
    for (event, place) in parser.into_offset_iter() {
        let ink = inks.last().copied().unwrap_or(ink);
        let mut push = |ink, text: &str| {
            if is_glued {
                line.push(ink, &text.replace(GLUE, ""))
            } else {
                line.push(ink, text)
            }
        };
        // `__init__` is more often a name, and `1~2~3` a range, than anything else.
        let whole = &source[place];
        let is_one_tilde = whole.starts_with('~') && !whole.starts_with("~~");
        let literal = [(whole.starts_with("__"), "__"), (is_one_tilde, "~")];
        let literal = literal
            .into_iter()
            .find(|(is, _)| *is)
            .map(|(_, mark)| mark);
        match (event, literal) {
            (Event::Start(Tag::Strong | Tag::Strikethrough), Some(mark))
            | (Event::End(TagEnd::Strong | TagEnd::Strikethrough), Some(mark)) => push(ink, mark),
            (Event::Start(Tag::Strong), _) => inks.push(ink.and(Ink::BOLD)),
            (Event::Start(Tag::Emphasis), _) => inks.push(ink.and(Ink::ITALIC)),
            (Event::Start(Tag::Strikethrough), _) => inks.push(ink.and(Ink::STRUCK)),
            (Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }), _) => {
                inks.push(ink.and(Ink::UNDERLINE));
                let is_bare = whole.starts_with('<') || whole.contains(&format!("[{dest_url}]"));
                links.push(Some(dest_url).filter(|url| !is_bare && !url.is_empty()));
            }
            // Where a link leads is always shown.
            (Event::End(TagEnd::Link | TagEnd::Image), _) => {
                inks.pop();
                if let Some(url) = links.pop().flatten() {
                    push(Ink::DIM, &format!(" ({url})"));
                }
            }
            (Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough), _) => {
                inks.pop();
            }
            (Event::Code(code), _) => push(ink.and(Ink::CYAN), &code),
            (Event::Text(text) | Event::InlineHtml(text), _) => {
                let skipped = lead.min(text.len());
                lead -= skipped;
                push(ink, text.get(skipped..).unwrap_or(&text));
            }
            _ => {}
        }
    }
    line
}

fn glued(text: &str) -> String {
    let is_punctuation = |c: char| !c.is_alphanumeric() && !c.is_whitespace() && c != '*';
    let mut glued = String::new();
    for (index, part) in text.split("**").enumerate() {
        let is_inside = index % 2 == 1;
        glued += if index > 0 { "**" } else { "" };
        glued.extend((is_inside && part.starts_with(is_punctuation)).then_some(GLUE));
        glued += part;
        glued.extend((is_inside && part.ends_with(is_punctuation)).then_some(GLUE));
    }
    glued
}
