//! A page as a flat list of Markdown blocks, each of which can be kept or left out.

use dom_query::{NodeId, NodeRef};
use url::Url;

use super::{
    inline::{Inline, contains_tag, fence, is_invisible, name, target},
    parse::MAX_DEPTH,
};

const MAX_COLSPAN: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Paragraph,
    Item,
    Heading,
    Code,
    Table,
}

pub(super) struct Block {
    pub kind: Kind,
    pub markdown: String,
    pub plain: String,
    /// The elements around it, outermost first.
    pub path: Vec<NodeId>,
    pub region: Region,
}

/// What the markup says of the part of the page that a block is in.
#[derive(Clone, Copy, Default)]
pub(super) struct Region {
    /// Menus, footers, buttons and the like.
    pub is_boilerplate: bool,
    /// The innermost `<main>` or `<article>`.
    pub main: Option<NodeId>,
}

pub(super) fn is_block(name: &str) -> bool {
    const NAMES: &str = "address article aside blockquote body caption center dd details dialog \
        div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html \
        legend li main menu nav ol p pre section summary table tbody td tfoot th thead tr ul";
    NAMES.split(' ').any(|block| block == name)
}

pub(super) fn collect(root: NodeRef, base: Option<&Url>) -> Vec<Block> {
    let mut writer = Writer {
        base,
        ..Writer::default()
    };
    writer.children(&root);
    writer.blocks
}

pub(super) fn join<'a>(blocks: impl Iterator<Item = &'a Block>) -> String {
    let mut text = String::new();
    let mut last = None;
    for block in blocks {
        text += match (last.replace(block.kind), block.kind) {
            (None, _) => "",
            (Some(Kind::Item), Kind::Item) => "\n",
            _ => "\n\n",
        };
        text += &block.markdown;
    }
    text
}

#[derive(Default)]
struct Writer<'a> {
    base: Option<&'a Url>,
    blocks: Vec<Block>,
    paragraph: Inline,
    path: Vec<NodeId>,
    region: Region,
    /// What each line starts with, inside lists and quotes.
    indent: String,
    /// What the next line starts with instead: a list item's bullet.
    bullet: Option<String>,
    /// The number of the list's next item, if it is numbered.
    number: Option<i64>,
    /// The target of a link around whole blocks, which the first of them gets.
    link: Option<String>,
}

impl Writer<'_> {
    fn children(&mut self, node: &NodeRef) {
        for child in node.children_it(false) {
            let tag = name(&child);
            if child.is_element() && is_invisible(&child) {
                continue;
            }
            let holds_blocks = || child.descendants_it().any(|inner| is_block(&name(&inner)));
            if is_block(&tag) || tag == "button" || holds_blocks() {
                self.end_paragraph();
                self.element(&child, &tag);
            } else if tag == "br" && self.paragraph.markdown.ends_with('\n') {
                self.end_paragraph();
            } else {
                self.paragraph.add(&child, self.base);
            }
        }
        self.end_paragraph();
    }

    fn element(&mut self, node: &NodeRef, tag: &str) {
        let region = self.region;
        let indent = self.indent.len();
        let role = node.attr_or("role", "");
        if matches!(tag, "main" | "article") || &*role == "main" {
            self.region.main = Some(node.id);
        }
        self.region.is_boilerplate |= matches!(tag, "nav" | "footer" | "button" | "dialog")
            || matches!(tag, "header" | "aside") && self.region.main.is_none()
            || matches!(
                &*role,
                "navigation" | "banner" | "contentinfo" | "search" | "dialog"
            );
        self.path.push(node.id);
        match tag {
            _ if self.path.len() > MAX_DEPTH => {
                self.push(Kind::Paragraph, &node.text(), node.text().into());
            }
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                let line = Inline::of_children(node, self.base);
                let marks = "#".repeat(tag[1..].parse().unwrap_or(1));
                let text = self.linked(line.markdown.trim().replace('\n', " "));
                if !text.is_empty() {
                    self.push(Kind::Heading, &format!("{marks} {text}"), line.plain);
                }
            }
            "pre" => self.code(node),
            "table" if is_data_table(node) => self.table(node),
            "ul" | "ol" | "menu" => {
                let start = (tag == "ol").then(|| node.attr_or("start", "").parse().unwrap_or(1));
                let outer = std::mem::replace(&mut self.number, start);
                self.children(node);
                self.number = outer;
            }
            "li" => {
                let bullet = self
                    .number
                    .map_or("- ".into(), |number| format!("{number}. "));
                self.number = self.number.map(|number| number.saturating_add(1));
                self.bullet = Some(format!("{}{bullet}", self.indent));
                self.indent += &" ".repeat(bullet.len());
                self.children(node);
                self.bullet = None;
            }
            "blockquote" => {
                self.indent += "> ";
                self.children(node);
            }
            "a" => {
                self.link = target(node, "href", self.base);
                self.children(node);
                self.link = None;
            }
            _ => self.children(node),
        }
        self.path.pop();
        self.region = region;
        self.indent.truncate(indent);
    }

    /// Wraps `text` in the pending link, if there is one.
    fn linked(&mut self, text: String) -> String {
        match self
            .link
            .take_if(|_| !text.is_empty() && !text.starts_with("!["))
        {
            Some(target) => format!("[{text}]({target})"),
            None => text,
        }
    }

    fn end_paragraph(&mut self) {
        let line = std::mem::take(&mut self.paragraph);
        let text = self.linked(line.markdown.trim().to_owned());
        let kind = self.bullet.as_ref().map_or(Kind::Paragraph, |_| Kind::Item);
        self.push(kind, &text, line.plain);
    }

    fn push(&mut self, kind: Kind, markdown: &str, plain: String) {
        if markdown.is_empty() {
            return;
        }
        let mut bullet = self.bullet.take();
        let lines = markdown.lines();
        let lines = lines.map(|line| bullet.take().unwrap_or_else(|| self.indent.clone()) + line);
        self.blocks.push(Block {
            kind,
            markdown: lines.collect::<Vec<_>>().join("\n"),
            plain,
            path: self.path.clone(),
            region: self.region,
        });
    }

    fn code(&mut self, node: &NodeRef) {
        let mut text = String::new();
        preformatted(node, &mut text);
        let text = text.trim_start_matches('\n').trim_end();
        let around = node.first_element_child().into_iter().chain([*node]);
        let mut around = around.chain(node.ancestors_it(Some(2)));
        let language = around.find_map(|node| language(&node)).unwrap_or_default();
        let ticks = fence(text, 3);
        if !text.is_empty() {
            self.push(
                Kind::Code,
                &format!("{ticks}{language}\n{text}\n{ticks}"),
                text.into(),
            );
        }
    }

    fn table(&mut self, node: &NodeRef) {
        for caption in node
            .children_it(false)
            .filter(|child| child.has_name("caption"))
        {
            self.children(&caption);
        }
        let mut grid = Vec::<Vec<String>>::new();
        let mut plain = String::new();
        // For each column, how many more rows a cell from above covers.
        let mut covered: Vec<usize> = Vec::new();
        for row in rows(node) {
            let mut texts = Vec::new();
            for cell in cells(&row) {
                while covered.get(texts.len()).is_some_and(|&rows| rows > 0) {
                    texts.push(String::new());
                }
                let line = Inline::of_children(&cell, self.base);
                let span = |name| cell.attr_or(name, "").parse().unwrap_or(1usize);
                let start = texts.len();
                let width = span("colspan").clamp(1, MAX_COLSPAN);
                texts.push(line.markdown.trim().replace('|', "\\|").replace('\n', " "));
                texts.resize(start + width, String::new());
                covered.resize(covered.len().max(texts.len()), 0);
                covered[start..start + width].fill(span("rowspan"));
                plain.extend([&line.plain, " "]);
            }
            covered
                .iter_mut()
                .for_each(|rows| *rows = rows.saturating_sub(1));
            grid.extend((!texts.is_empty()).then_some(texts));
        }
        let width = covered.len();
        if let Some(head) = grid.first_mut() {
            head.resize(width, String::new());
            grid.insert(1, vec!["---".into(); width]);
        }
        let lines: Vec<_> = grid
            .iter()
            .map(|row| format!("| {} |", row.join(" | ")))
            .collect();
        self.push(Kind::Table, &lines.join("\n"), plain);
    }
}

fn rows<'a>(table: &NodeRef<'a>) -> impl Iterator<Item = NodeRef<'a>> {
    let groups = table.element_children().into_iter();
    groups
        .flat_map(|group| group.element_children())
        .filter(|row| row.has_name("tr"))
}

fn cells<'a>(row: &NodeRef<'a>) -> impl Iterator<Item = NodeRef<'a>> {
    let children = row.element_children().into_iter();
    children.filter(|cell| cell.has_name("td") || cell.has_name("th"))
}

/// Not a table that lays out a page, or that puts line numbers beside code.
fn is_data_table(table: &NodeRef) -> bool {
    let is_grid = rows(table).nth(1).is_some() && rows(table).any(|r| cells(&r).nth(1).is_some());
    let is_long = |cell: NodeRef| cell.normalized_char_count() > 1000;
    let holds_sections = || {
        ["pre", "h1", "h2", "h3"]
            .iter()
            .any(|tag| contains_tag(table, tag))
            || rows(table).any(|row| cells(&row).any(is_long))
    };
    &*table.attr_or("role", "") != "presentation"
        && !contains_tag(table, "table")
        && (contains_tag(table, "th") || is_grid && !holds_sections())
}

fn preformatted(node: &NodeRef, text: &mut String) {
    for child in node.children_it(false) {
        let is_number = ["linenos", "lineno", "ln"]
            .iter()
            .any(|class| child.has_class(class));
        match name(&child).as_str() {
            _ if child.is_text() => text.push_str(&child.text()),
            _ if is_number || is_invisible(&child) => {}
            "button" => {}
            "br" => text.push('\n'),
            tag => {
                preformatted(&child, text);
                if is_block(tag) && !text.ends_with('\n') {
                    text.push('\n');
                }
            }
        }
    }
}

fn language(node: &NodeRef) -> Option<String> {
    let classes = node.attr_or("class", "");
    let prefixes = ["language-", "lang-", "highlight-source-", "highlight-"];
    let in_class = classes.split_whitespace().find_map(|class| {
        prefixes
            .iter()
            .find_map(|prefix| class.strip_prefix(prefix))
    });
    let given = node
        .attr("data-language")
        .or_else(|| node.attr("data-lang"));
    let name = given.as_deref().or(in_class)?;
    let is_plain = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "+#-_".contains(c));
    (is_plain && name != "default").then(|| name.to_owned())
}
