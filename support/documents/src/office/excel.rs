//! A workbook's sheets as tables, with each value as its cell shows it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    drawing,
    numbers::{self, Format},
    package::{Package, Relations},
    xml::Element,
};
use crate::{
    Label, Part,
    table::{self, Row},
};

/// For a sheet, with the empty cells between its values.
const MAX_CELLS: usize = 20_000_000;

/// The values by row and column, counted from 1.
type Grid = BTreeMap<usize, BTreeMap<usize, String>>;

/// What the sheets share.
struct Workbook {
    strings: Vec<String>,
    /// By a cell's style.
    formats: Vec<Format>,
    /// Set by programs that write formulas without working them out.
    needs_calculation: bool,
}

pub(super) fn read(
    package: &mut Package<'_>,
    root: &Element,
    relations: &Relations,
) -> Result<Vec<Part>, String> {
    let is_set = |element, flag| root.child(element).and_then(|it| it.flag(flag)) == Some(true);
    let styles = package.related(relations, "styles")?;
    let mut workbook = Workbook {
        strings: Vec::new(),
        formats: formats(&styles, is_set("workbookPr", "date1904")),
        needs_calculation: is_set("calcPr", "fullCalcOnLoad"),
    };
    if let Some(name) = relations
        .of_kind("sharedStrings")
        .find(|it| package.has(it))
    {
        package.filtered_part(name, &mut |element| {
            let is_string = element.name == "si";
            workbook
                .strings
                .extend(is_string.then(|| unescape(&element.runs())));
            !is_string
        })?;
    }
    let mut parts = Vec::new();
    for sheet in root.all("sheet") {
        let title = tenon_text::one_line(sheet.attribute("name").unwrap_or_default(), 100);
        let Some(name) = relations.named_by(sheet, "id") else {
            continue;
        };
        let mut part = workbook.sheet(package, name)?;
        let is_hidden = sheet.attribute("state").is_some_and(|it| it != "visible");
        part.remark = is_hidden.then(|| "is hidden".into());
        part.label = Some(Label::Sheet(title));
        parts.push(part);
    }
    Ok(parts)
}

fn formats(styles: &Element, counts_from_1904: bool) -> Vec<Format> {
    let children = |name| styles.child(name).into_iter().flat_map(|it| &it.children);
    let own: HashMap<_, _> = children("numFmts")
        .filter_map(|it| Some((it.number("numFmtId")?, it.attribute("formatCode")?)))
        .collect();
    let format = |style: &Element| {
        let id = style.number("numFmtId").unwrap_or_default();
        let code = own.get(&id).copied().unwrap_or(numbers::built_in(id));
        Format::new(code, counts_from_1904)
    };
    children("cellXfs").map(format).collect()
}

impl Workbook {
    fn sheet(&self, package: &mut Package<'_>, name: &str) -> Result<Part, String> {
        let mut grid = Grid::new();
        let mut number = 0_usize;
        let sheet = package.filtered_part(name, &mut |element| {
            // The anchor of a control has a `row` too, with no cells.
            let is_row = element.name == "row";
            if is_row {
                number = element.number("r").unwrap_or(number.saturating_add(1));
                let values = self.values(element);
                grid.extend((!values.is_empty()).then_some((number, values)));
            }
            !is_row
        })?;
        let relations = package.relations(name)?;
        let columns: BTreeSet<_> = grid.values().flat_map(BTreeMap::keys).copied().collect();
        if grid.len().saturating_mul(columns.len()) > MAX_CELLS {
            return Err(format!("one of its sheets has more than {MAX_CELLS} cells"));
        }
        for merge in sheet.all("mergeCell") {
            fill_merged(&mut grid, &columns, merge);
        }
        let mut part = table::part(rows(grid, &columns, notes(package, &relations)?));
        for name in relations.of_kind("drawing") {
            let shapes = package.part(name)?;
            let relations = package.relations(name)?;
            for block in drawing::blocks(&shapes, package, &relations)? {
                part.text += &format!("\n\n{block}");
            }
        }
        Ok(part)
    }

    fn values(&self, row: &Element) -> BTreeMap<usize, String> {
        let mut values = BTreeMap::new();
        let mut column = 0_usize;
        for cell in row.children.iter().filter(|it| it.name == "c") {
            let given = cell.attribute("r").and_then(position);
            column = given.map_or(column.saturating_add(1), |(_, column)| column);
            let value = self.value(cell);
            values.extend((!value.trim().is_empty()).then_some((column, value)));
        }
        values
    }

    fn value(&self, cell: &Element) -> String {
        let stored = cell.child("v").map_or("", |it| &it.text);
        let kind = cell.attribute("t").unwrap_or("n");
        let is_unknown =
            kind == "n" && (stored.is_empty() || self.needs_calculation && stored == "0");
        match (kind, cell.child("f")) {
            (_, Some(formula)) if is_unknown => format!("={}", formula.text),
            ("s", _) => {
                let string = stored
                    .trim()
                    .parse()
                    .ok()
                    .and_then(|n: usize| self.strings.get(n));
                string.cloned().unwrap_or_default()
            }
            ("inlineStr", _) => unescape(&cell.runs()),
            ("b", _) if stored == "0" => "FALSE".into(),
            ("b", _) if stored == "1" => "TRUE".into(),
            ("n", _) => match self.formats.get(cell.number("s").unwrap_or_default()) {
                Some(format) => format.show(stored),
                None => Format::default().show(stored),
            },
            _ => unescape(stored),
        }
    }
}

/// The row and the column of a reference such as `AB12`.
fn position(reference: &str) -> Option<(usize, usize)> {
    let (letters, digits) = reference.split_at(reference.find(|c: char| c.is_ascii_digit())?);
    let column = letters.chars().try_fold(0_usize, |column, letter| {
        let value = letter.to_digit(36)?.checked_sub(9)?;
        column.checked_mul(26)?.checked_add(value as usize)
    });
    Some((digits.parse().ok()?, column?))
}

/// Gives each of the merged cells their value, so that any row can be read alone.
fn fill_merged(grid: &mut Grid, columns: &BTreeSet<usize>, merge: &Element) -> Option<()> {
    let (first, last) = merge.attribute("ref")?.split_once(':')?;
    let (top, left) = position(first)?;
    let (bottom, right) = position(last)?;
    let first_row = grid.get(&top)?;
    let is_title = first_row.len() == 1 && left < right;
    if is_title || bottom < top || right < left {
        return None;
    }
    let value = first_row.get(&left)?.clone();
    for (_, row) in grid.range_mut(top..=bottom) {
        row.extend(columns.range(left..=right).map(|&it| (it, value.clone())));
    }
    Some(())
}

/// The notes and comments, by row and column.
fn notes(package: &mut Package<'_>, relations: &Relations) -> Result<Grid, String> {
    let plain = package.related(relations, "comments")?;
    let threads = package.related(relations, "threadedComment")?;
    let threads = threads.all("threadedComment");
    let threaded: BTreeSet<_> = threads.iter().map(|it| it.attribute("ref")).collect();
    // A thread is also stored as a plain note, for older programs.
    let plain = plain.all("comment").into_iter();
    let plain = plain.filter(|it| !threaded.contains(&it.attribute("ref")));
    let mut notes = Grid::new();
    for note in plain.chain(threads.iter().copied()) {
        if let Some((row, column)) = note.attribute("ref").and_then(position)
            && let Some(text) = note.child("text")
        {
            let cell = notes.entry(row).or_default().entry(column).or_default();
            *cell += &format!(" [Note: {}]", (text.runs() + &text.text).trim());
        }
    }
    Ok(notes)
}

/// Only the columns that hold something take room.
fn rows(mut grid: Grid, columns: &BTreeSet<usize>, notes: Grid) -> Vec<Row> {
    let mut columns = columns.clone();
    for (row, notes) in notes {
        for (column, note) in notes {
            *grid.entry(row).or_default().entry(column).or_default() += &note;
            columns.insert(column);
        }
    }
    let row = |(number, mut values): (usize, BTreeMap<usize, String>)| Row {
        number,
        cells: columns
            .iter()
            .map(|it| values.remove(it).unwrap_or_default())
            .collect(),
    };
    grid.into_iter().map(row).collect()
}

/// A character that XML cannot hold is written as `_x000D_`.
fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("_x") {
        let digits = after.get(..5).and_then(|it| it.strip_suffix('_'));
        let code = digits.and_then(|it| u32::from_str_radix(it, 16).ok());
        plain += before;
        rest = after;
        match code.and_then(char::from_u32) {
            Some(letter) => {
                plain.push(letter);
                rest = &after[5..];
            }
            None => plain += "_x",
        }
    }
    plain + rest
}
