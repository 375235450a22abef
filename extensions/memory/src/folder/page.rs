//! A Markdown file, changed an item at a time so that all else stays as a person wrote it.

use super::entry::{Entry, strip_list_marker};

/// The name of the page in `SKILL.md`.
pub(crate) const INDEX: &str = "index";
const LINKS_HEADING: &str = "## Pages";
const BOM: &str = "\u{feff}";
const MAX_NAME_LENGTH: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    FrontMatter,
    Prose,
    Entry,
    /// An item of the index that points to a page.
    Link,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Block {
    pub kind: Kind,
    /// One line; for an item, also those that are indented below it.
    pub text: String,
}

impl Block {
    fn new(kind: Kind, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { kind, text }
    }

    /// Editors add and strip blanks at the end of a line.
    fn is_entry(&self, item: &str) -> bool {
        self.kind == Kind::Entry && self.text.trim_end() == item.trim_end()
    }

    pub fn is_links_heading(&self) -> bool {
        self.kind == Kind::Prose && self.text.trim_end() == LINKS_HEADING
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Page {
    pub name: String,
    pub blocks: Vec<Block>,
    has_bom: bool,
    has_crlf: bool,
}

/// A page's name from a model's words. It has only letters, digits and hyphens, so it is no path.
pub(crate) fn page_name(given: &str) -> String {
    let given = given.trim().to_lowercase();
    let words = given
        .trim_end_matches(".md")
        .split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().take(MAX_NAME_LENGTH).collect();
    match name.trim_end_matches('-') {
        "" | "skill" => INDEX.into(),
        name => name.into(),
    }
}

/// The page that `item` points to, and what is said of it there.
fn link(item: &str) -> Option<(&str, &str)> {
    let (_, rest) = strip_list_marker(item)?
        .strip_prefix('[')?
        .split_once("](")?;
    let (page, about) = rest.split_once(".md)")?;
    let is_link = !page.contains('/') && Entry::parse(item).session.is_none();
    is_link.then(|| (page, about.trim_matches([':', '-', '—', '：', ' ', '\t'])))
}

impl Page {
    pub fn parse(name: &str, text: &str, has_bom: bool) -> Self {
        let has_crlf = text.contains("\r\n");
        let text = tenon_text::unix_lines(text);
        let body_line = tenon_front_matter::parse(&text).body_line;
        let mut blocks = Vec::<Block>::new();
        let mut is_code = false;
        for (line, number) in text.lines().zip(1..) {
            let is_indented = line.starts_with([' ', '\t']) && !line.trim().is_empty();
            if let Some(item) = blocks.last_mut().filter(|last| last.kind == Kind::Entry)
                && is_indented
            {
                item.text.extend(["\n", line]);
                continue;
            }
            is_code ^= number >= body_line && (line.starts_with("```") || line.starts_with("~~~"));
            let kind = match strip_list_marker(line) {
                _ if number < body_line => Kind::FrontMatter,
                Some(text) if is_code || !text.contains(char::is_alphanumeric) => Kind::Prose,
                Some(_) if name == INDEX && link(line).is_some() => Kind::Link,
                Some(_) => Kind::Entry,
                None => Kind::Prose,
            };
            blocks.push(Block::new(kind, line));
        }
        Self {
            name: name.to_owned(),
            blocks,
            has_bom,
            has_crlf,
        }
    }

    /// An empty page. `skill` is the folder's name, which the index's front matter must repeat.
    pub fn blank(name: &str, skill: &str) -> Self {
        let text = match name {
            INDEX => format!(
                "---\nname: \"{skill}\"\ndescription: What the agent has learned about this user, their \
                 preferences, facts and procedures. Use it in any task for them.\n---\n\n# Memory\n"
            ),
            _ => format!("# {name}\n"),
        };
        Self::parse(name, &text, false)
    }

    /// Adds the front matter that makes the folder a skill, if a hand-written index lacks it.
    pub fn add_front_matter(&mut self, skill: &str) {
        let is_matter = |block: &Block| block.kind == Kind::FrontMatter;
        if self.name == INDEX && !self.blocks.iter().any(is_matter) {
            let matter = Self::blank(INDEX, skill).blocks.into_iter();
            self.blocks.splice(..0, matter.filter(is_matter));
        }
    }

    /// Whether it is only what [`Page::blank`] gave.
    pub fn is_blank(&self) -> bool {
        let mut lines = self.blocks.iter().map(|block| block.text.trim());
        lines.all(|line| line.is_empty() || line.strip_prefix("# ") == Some(&self.name))
    }

    pub fn text(&self) -> String {
        let lines = self.blocks.iter().flat_map(|block| [&block.text, "\n"]);
        lines.collect()
    }

    pub fn body(&self) -> String {
        let blocks = self.blocks.iter().filter(|b| b.kind != Kind::FrontMatter);
        let lines: Vec<_> = blocks.map(|block| block.text.as_str()).collect();
        lines.join("\n").trim().to_owned()
    }

    pub fn bytes(&self) -> Vec<u8> {
        let bom = if self.has_bom { BOM } else { "" };
        let text = self.text();
        let text = text.replace('\n', if self.has_crlf { "\r\n" } else { "\n" });
        [bom, &text].concat().into_bytes()
    }

    pub fn items(&self) -> impl DoubleEndedIterator<Item = &str> {
        let entries = self.blocks.iter().filter(|block| block.kind == Kind::Entry);
        entries.map(|block| block.text.as_str())
    }

    pub fn position(&self, item: &str) -> Option<usize> {
        self.blocks.iter().position(|block| block.is_entry(item))
    }

    /// The item that stands straight after `item`, if one does.
    pub fn item_after(&self, item: &str) -> Option<&str> {
        let next = self.blocks.get(self.position(item)? + 1)?;
        (next.kind == Kind::Entry).then_some(&next.text)
    }

    pub fn remove(&mut self, item: &str) {
        self.blocks.retain(|block| !block.is_entry(item));
    }

    /// Adds `item`, unless it is there: in front of `before`, or else after the other entries.
    pub fn add(&mut self, item: &str, before: Option<&str>) {
        if self.position(item).is_some() {
            return;
        }
        let last = self.blocks.iter().rposition(|b| b.kind == Kind::Entry);
        let at = before.and_then(|next| self.position(next));
        let entry = Block::new(Kind::Entry, item);
        match at.or(last.map(|last| last + 1)) {
            Some(at) => self.blocks.insert(at, entry),
            None => {
                let links = self.blocks.iter().position(Block::is_links_heading);
                self.begin_paragraph(links.unwrap_or(self.blocks.len()), entry);
            }
        }
    }

    /// Puts `block` at `at`, with one blank line on each side that has text.
    fn begin_paragraph(&mut self, at: usize, block: Block) {
        let has_text = |block: &Block| !block.text.trim().is_empty();
        let start = self.blocks[..at].iter().rposition(has_text);
        let gap = |is_due: bool| is_due.then(|| Block::new(Kind::Prose, ""));
        let new = [
            gap(start.is_some()),
            Some(block),
            gap(at < self.blocks.len()),
        ];
        let blanks = start.map_or(0, |last| last + 1)..at;
        self.blocks.splice(blanks, new.into_iter().flatten());
    }

    /// What this index says of `page`, if it links to it.
    pub fn about(&self, page: &str) -> Option<&str> {
        let links = self.blocks.iter().filter(|block| block.kind == Kind::Link);
        let mut links = links.filter_map(|block| link(&block.text));
        links.find_map(|(to, about)| (to == page).then_some(about))
    }

    /// Makes this index link to `page`, or not.
    pub fn set_link(&mut self, page: &str, exists: bool) {
        if !exists {
            let is_it = |block: &Block| link(&block.text).is_some_and(|(to, _)| to == page);
            self.blocks.retain(|b| b.kind != Kind::Link || !is_it(b));
            let last = self.blocks.iter().rposition(|b| !b.text.trim().is_empty());
            if let Some(at) = last.filter(|&at| self.blocks[at].is_links_heading()) {
                self.blocks.truncate(at);
                self.blocks.pop_if(|block| block.text.trim().is_empty());
            }
        } else if self.about(page).is_none() {
            let new = Block::new(Kind::Link, format!("- [{page}]({page}.md)"));
            if let Some(last) = self.blocks.iter().rposition(|b| b.kind == Kind::Link) {
                return self.blocks.insert(last + 1, new);
            }
            if !self.blocks.iter().any(Block::is_links_heading) {
                self.begin_paragraph(self.blocks.len(), Block::new(Kind::Prose, LINKS_HEADING));
            }
            self.begin_paragraph(self.blocks.len(), new);
        }
    }
}
