//! Running text: links, emphasis and code spans.

use dom_query::NodeRef;
use url::Url;

use super::blocks::is_block;

/// Markdown, and the text that it shows.
#[derive(Default)]
pub(super) struct Inline {
    pub markdown: String,
    pub plain: String,
}

pub(super) fn name(node: &NodeRef) -> String {
    node.node_name().map(String::from).unwrap_or_default()
}

pub(super) fn is_invisible(node: &NodeRef) -> bool {
    let style = node.attr_or("style", "").replace(' ', "");
    // Tabs and folded sections are hidden only until they are opened.
    let is_folded = || node.attr_or("role", "") == "tabpanel".into() || contains_tag(node, "pre");
    let is_hidden = style.contains("display:none")
        || node
            .attr("hidden")
            .is_some_and(|how| &*how != "until-found");
    matches!(
        name(node).as_str(),
        "head"
            | "script"
            | "style"
            | "template"
            | "svg"
            | "canvas"
            | "iframe"
            | "object"
            | "select"
            | "textarea"
            | "audio"
            | "video"
            | "annotation"
            | "rp"
            | "noframes"
    ) || is_hidden && !is_folded()
}

pub(super) fn contains_tag(node: &NodeRef, tag: &str) -> bool {
    node.descendants_it().any(|inner| inner.has_name(tag))
}

/// A run of backticks that is longer than any in `text`.
pub(super) fn fence(text: &str, shortest: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest + 1))
}

/// The URL in `attribute`, made absolute and safe inside a Markdown link.
pub(super) fn target(node: &NodeRef, attribute: &str, base: Option<&Url>) -> Option<String> {
    let given = node.attr(attribute)?;
    let target = match Url::options().base_url(base).parse(&given) {
        Ok(url) if matches!(url.scheme(), "javascript" | "data" | "blob") => return None,
        Ok(mut url) => {
            _ = url.set_username("");
            _ = url.set_password(None);
            url.into()
        }
        Err(_) => given.trim().to_owned(),
    };
    Some(
        target
            .replace(' ', "%20")
            .replace('(', "%28")
            .replace(')', "%29"),
    )
}

impl Inline {
    fn text(&mut self, text: &str) {
        self.plain.push_str(text);
        for character in text.chars() {
            if !character.is_whitespace() {
                self.markdown.push(character);
            } else if !self.markdown.ends_with([' ', '\n']) {
                self.markdown.push(' ');
            }
        }
    }

    pub fn of_children(node: &NodeRef, base: Option<&Url>) -> Self {
        let mut line = Self::default();
        node.children_it(false)
            .for_each(|child| line.add(&child, base));
        line
    }

    pub fn add(&mut self, node: &NodeRef, base: Option<&Url>) {
        if node.is_text() {
            return self.text(&node.text());
        }
        if !node.is_element() || is_invisible(node) {
            return;
        }
        let inner = || Self::of_children(node, base);
        match name(node).as_str() {
            "br" => {
                self.markdown
                    .truncate(self.markdown.trim_end_matches(' ').len());
                self.markdown.push('\n');
                self.plain.push('\n');
            }
            "img" => {
                let alt = tenon_text::one_line(&node.attr_or("alt", ""), 200);
                if let Some(source) = target(node, "src", base).filter(|_| !alt.is_empty()) {
                    self.markdown += &format!("![{alt}]({source})");
                }
            }
            "a" => match (target(node, "href", base), inner()) {
                // A permalink mark beside a heading, such as `¶`.
                (_, mark)
                    if node.attr_or("href", "").starts_with('#')
                        && !mark.markdown.contains(char::is_alphanumeric) => {}
                (Some(target), text) => self.wrap(text, "[", &format!("]({target})")),
                (None, text) => self.wrap(text, "", ""),
            },
            "code" | "kbd" | "samp" | "tt" | "pre" if !contains_tag(node, "a") => {
                let mut code = Self::default();
                code.text(&node.text());
                let ticks = fence(&code.markdown, 1);
                let pad = if ticks.len() > 1 { " " } else { "" };
                self.wrap(code, &format!("{ticks}{pad}"), &format!("{pad}{ticks}"));
            }
            "b" | "strong" => self.wrap(inner(), "**", "**"),
            "i" | "em" => self.wrap(inner(), "*", "*"),
            "del" | "s" => self.wrap(inner(), "~~", "~~"),
            "sup" if !contains_tag(node, "a") => self.wrap(inner(), "^", ""),
            other => {
                let gap = if is_block(other) { " " } else { "" };
                self.text(gap);
                node.children_it(false)
                    .for_each(|child| self.add(&child, base));
                self.text(gap);
            }
        }
    }

    /// Spaces at the edges go outside the marks, where Markdown needs them.
    fn wrap(&mut self, inner: Self, open: &str, close: &str) {
        let core = inner.markdown.trim();
        let (before, rest) = inner
            .markdown
            .split_at(inner.markdown.len() - inner.markdown.trim_start().len());
        if before != " " || !self.markdown.ends_with([' ', '\n']) {
            self.markdown.push_str(before);
        }
        if !core.is_empty() {
            self.markdown
                .extend([open, core, close, &rest[core.len()..]]);
        }
        self.plain.push_str(&inner.plain);
    }
}
