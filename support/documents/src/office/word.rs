//! A Word file as Markdown, as it reads with all tracked changes accepted.

use std::{collections::HashMap, iter::successors};

use super::{
    drawing, emphasis,
    lists::Lists,
    package::{Package, Relations},
    xml::Element,
};
use crate::{Part, table};

/// Word's own limit on a table's width.
const MAX_COLUMNS: usize = 63;
/// Styles may be based on each other in a circle.
const MAX_STYLE_DEPTH: usize = 10;
/// For notes and headers, whose links are not among the document's.
static NO_RELATIONS: Relations = Relations::NONE;

pub(super) fn read(
    package: &mut Package<'_>,
    document: &Element,
    relations: &Relations,
) -> Result<Part, String> {
    let styles = package.related(relations, "styles")?;
    let numbering = package.related(relations, "numbering")?;
    let mut notes = HashMap::new();
    let footnotes = package.related(relations, "footnotes")?;
    let endnotes = package.related(relations, "endnotes")?;
    let comments = package.related(relations, "comments")?;
    for note in [&footnotes, &endnotes, &comments]
        .iter()
        .flat_map(|it| &it.children)
    {
        let id = note.attribute("id").unwrap_or_default();
        notes.insert(format!("{} {id}", note.name), note);
    }
    let styles = styles.children.iter();
    let mut reader = Reader {
        styles: styles
            .filter_map(|it| Some((it.attribute("styleId")?, it)))
            .collect(),
        lists: Lists::new(&numbering),
        notes,
        notes_shown: 0,
        package,
        relations,
        has_changes: false,
    };
    let body = reader.blocks(document)?;
    reader.relations = &NO_RELATIONS;
    let mut margins = Vec::new();
    for (kind, name) in [("header", "Header"), ("footer", "Footer")] {
        for part in relations.of_kind(kind) {
            let part = reader.package.part(part)?;
            let text = reader.blocks(&part)?.join(" ");
            let line = format!("[{name}: {text}]");
            // Mostly it is a page's number.
            if text.contains(char::is_alphabetic) && !margins.contains(&line) {
                margins.push(line);
            }
        }
    }
    let mut part = Part::new(None, [margins, body].concat().join("\n\n"));
    part.remark = (reader.has_changes).then(|| "has tracked changes, shown as if accepted".into());
    Ok(part)
}

struct Reader<'a, 'bytes> {
    package: &'a mut Package<'bytes>,
    relations: &'a Relations,
    styles: HashMap<&'a str, &'a Element>,
    lists: Lists<'a>,
    /// By kind and id. Each is taken out where it is first referred to.
    notes: HashMap<String, &'a Element>,
    notes_shown: usize,
    has_changes: bool,
}

/// A paragraph while it is read.
#[derive(Default)]
struct Paragraph {
    text: String,
    /// Its notes, text boxes and charts, which follow it so that a passage keeps them together.
    attached: Vec<String>,
}

impl Reader<'_, '_> {
    fn blocks(&mut self, parent: &Element) -> Result<Vec<String>, String> {
        let mut blocks = Vec::new();
        for element in &parent.children {
            match &*element.name {
                "p" => blocks.extend(self.paragraph(element)?),
                "tbl" => blocks.push(self.table(element)?),
                "del" | "moveFrom" => self.has_changes = true,
                _ => blocks.extend(self.blocks(element)?),
            }
        }
        blocks.retain(|block| !block.is_empty());
        Ok(blocks)
    }

    fn paragraph(&mut self, element: &Element) -> Result<Vec<String>, String> {
        let mut paragraph = Paragraph::default();
        self.inline(element, &mut paragraph)?;
        let text = paragraph.text.trim();
        if text.is_empty() && element.at("pPr/rPr/del").is_some() {
            return Ok(paragraph.attached);
        }
        let style_of = |id| self.styles.get(id).copied();
        let first = element.value("pPr/pStyle").and_then(style_of);
        let styles = successors(first, |style| style_of(style.value("basedOn")?));
        let sources: Vec<_> = [element]
            .into_iter()
            .chain(styles.take(MAX_STYLE_DEPTH))
            .collect();
        let property = |path| sources.iter().find_map(|source| source.value(path));
        let depth = property("pPr/numPr/ilvl").and_then(|it| it.parse().ok());
        let depth = depth.unwrap_or_default();
        let label = property("pPr/numPr/numId").and_then(|id| self.lists.next(id, depth));
        let heading = sources.iter().find_map(|source| heading_level(source));
        let line = match (heading.filter(|&level| level <= 9), label) {
            _ if text.is_empty() => String::new(),
            (Some(level), label) => {
                let title = format!("{} {text}", label.unwrap_or_default()).replace('\n', " ");
                format!("{} {}", "#".repeat(level.clamp(1, 6)), title.trim())
            }
            (None, Some(label)) => format!("{}{label} {text}", "  ".repeat(depth)),
            (None, None) => text.to_owned(),
        };
        Ok([vec![line], paragraph.attached].concat())
    }

    fn inline(&mut self, parent: &Element, to: &mut Paragraph) -> Result<(), String> {
        for element in &parent.children {
            match &*element.name {
                "t" => to.text += &element.text,
                "tab" | "ptab" => to.text.push('\t'),
                "br" | "cr" => to.text.push('\n'),
                "noBreakHyphen" => to.text.push('-'),
                "del" | "moveFrom" => self.has_changes = true,
                // Properties, and the pronunciation above a character.
                "pPr" | "rPr" | "rt" => {}
                "r" if element
                    .at("rPr/vanish")
                    .is_some_and(|it| it.flag("val") != Some(false)) => {}
                "txbxContent" => to.attached.extend(self.blocks(element)?),
                "chart" | "relIds" => {
                    let blocks = drawing::blocks(element, self.package, self.relations)?;
                    to.attached.extend(blocks);
                }
                "footnoteReference" => self.note("footnote", element, to)?,
                "endnoteReference" => self.note("endnote", element, to)?,
                "commentReference" => self.note("comment", element, to)?,
                name => {
                    self.has_changes |= matches!(name, "ins" | "moveTo");
                    let start = to.text.len();
                    let attached = to.attached.len();
                    self.inline(element, to)?;
                    // A note's own mark is raised too, and must match the note.
                    if name == "r" && to.attached.len() == attached {
                        let text = to.text.split_off(start);
                        to.text += &emphasis::mark(element, text);
                    }
                    if name == "hyperlink"
                        && let Some(address) = self.relations.named_by(element, "id")
                        && !["", address].contains(&to.text[start..].trim())
                    {
                        to.text.insert(start, '[');
                        to.text += &format!("]({address})");
                    }
                }
            }
        }
        Ok(())
    }

    fn note(&mut self, kind: &str, reference: &Element, to: &mut Paragraph) -> Result<(), String> {
        let id = reference.attribute("id");
        let Some(note) = self
            .notes
            .remove(&format!("{kind} {}", id.unwrap_or_default()))
        else {
            return Ok(());
        };
        let relations = std::mem::replace(&mut self.relations, &NO_RELATIONS);
        let text = self.blocks(note)?.join(" ");
        self.relations = relations;
        if let Some(author) = note.attribute("author") {
            to.attached.push(format!("[Comment by {author}: {text}]"));
        } else {
            self.notes_shown += 1;
            to.text += &format!("[^{}]", self.notes_shown);
            to.attached.push(format!("[^{}]: {text}", self.notes_shown));
        }
        Ok(())
    }

    fn table(&mut self, table: &Element) -> Result<String, String> {
        let mut rows: Vec<Vec<String>> = Vec::new();
        for row in table.all("tr") {
            if row.at("trPr/del").is_some() {
                self.has_changes = true;
                continue;
            }
            let span = |element: &Element, path| {
                let columns = element.at(path).and_then(|it| it.number("val"));
                columns.map(|columns| columns.min(MAX_COLUMNS))
            };
            let mut cells = vec![String::new(); span(row, "trPr/gridBefore").unwrap_or(0)];
            let stored = row.all("tc");
            for cell in &stored {
                let merge = cell.at("tcPr/vMerge");
                let continues = merge.is_some_and(|it| it.attribute("val") != Some("restart"));
                let above = rows.last().and_then(|above| above.get(cells.len()));
                let text = match above.filter(|_| continues) {
                    Some(above) => above.clone(),
                    None => on_one_line(&self.blocks(cell)?),
                };
                // A cell that is a whole row is a title, and is not repeated.
                let columns = span(cell, "tcPr/gridSpan").filter(|_| stored.len() > 1);
                cells.resize(cells.len() + columns.unwrap_or(1).max(1), text);
            }
            rows.push(cells);
        }
        Ok(table::markdown(rows))
    }
}

/// A cell's blocks, without the rule under the header of a table within it.
fn on_one_line(blocks: &[String]) -> String {
    let lines = blocks.iter().flat_map(|block| block.lines());
    let lines: Vec<_> = lines.filter(|line| !line.starts_with("|---|")).collect();
    lines.join(" ")
}

/// From 1; 10 marks ordinary text. A built-in style has its English name in every language.
fn heading_level(paragraph_or_style: &Element) -> Option<usize> {
    if let Some(level) = paragraph_or_style.at("pPr/outlineLvl") {
        return level.number("val")?.checked_add(1);
    }
    match &*paragraph_or_style.value("name")?.to_lowercase() {
        "title" => Some(1),
        name => name.strip_prefix("heading ")?.parse().ok(),
    }
}
