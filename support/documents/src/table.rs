//! Rows of cells as Markdown tables, each under the row that names its columns.

use crate::Part;

/// How many rows are looked at to find the header.
const SAMPLE_ROWS: usize = 30;

pub(crate) struct Row {
    /// Its number in the file. A gap stands for empty rows.
    pub number: usize,
    pub cells: Vec<String>,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &str> {
        let cells = self.cells.iter().map(String::as_str);
        cells.filter(|cell| !cell.is_empty())
    }

    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    fn has_only_names(&self) -> bool {
        !self.filled().any(is_figure)
    }
}

/// A table of a document or a slide, whose rows have no numbers.
pub(crate) fn markdown(rows: Vec<Vec<String>>) -> String {
    let rows = rows.into_iter().zip(1..);
    part(rows.map(|(cells, number)| Row { number, cells }).collect()).text
}

/// A sheet, which may have titles above its header, and one table below another.
pub(crate) fn part(mut rows: Vec<Row>) -> Part {
    for cell in rows.iter_mut().flat_map(|row| &mut row.cells) {
        *cell = cell.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    rows.retain(|row| row.filled().next().is_some());
    let mut part = Part::default();
    let mut start = 0;
    for end in 1..=rows.len() {
        if end == rows.len() || starts_another_table(&rows[start..end], &rows[end..]) {
            write_table(&rows[start..end], &mut part);
            start = end;
        }
    }
    part.text.truncate(part.text.trim_end().len());
    part
}

/// A number, an amount, a date or a time, as against a word.
fn is_figure(cell: &str) -> bool {
    let digits = cell.chars().filter(char::is_ascii_digit).count();
    digits > cell.chars().filter(|c| c.is_alphabetic()).count()
}

/// An empty row alone means little. It takes names where there were figures, and figures again
/// under those.
fn starts_another_table(above: &[Row], below: &[Row]) -> bool {
    let ([.., before, last], [first, ..]) = (above, below) else {
        return false;
    };
    let ends_table = before.filled().count() > 1 && !last.has_only_names();
    if first.number == last.number.saturating_add(1) || !ends_table {
        return false;
    }
    let has_title = first.filled().count() == 1;
    let [names, values, ..] = &below[usize::from(has_title)..] else {
        return false;
    };
    let is_named = |column| !names.cell(column).is_empty() && is_figure(values.cell(column));
    let had_figure = |column| !names.cell(column).is_empty() && is_figure(last.cell(column));
    let columns = 0..names.cells.len();
    names.has_only_names()
        && names.filled().count() > 1
        && columns.clone().any(is_named)
        && (has_title || columns.clone().any(had_figure))
}

/// The first row that is most of the table's width. Those above it are titles.
fn header_index(rows: &[Row]) -> usize {
    let sample = &rows[..rows.len().min(SAMPLE_ROWS)];
    let widths = sample.iter().map(|row| row.filled().count());
    let widest = widths.max().unwrap_or_default();
    let is_header = |row: &Row| {
        let width = row.filled().count();
        // The corner above a column of rows' names is often empty.
        let has_corner = width + 1 == widest && row.cell(0).is_empty();
        width * 2 > widest || has_corner
    };
    sample.iter().position(is_header).unwrap_or_default()
}

fn write_table(rows: &[Row], part: &mut Part) {
    let mut write = |number: usize, line: &str| {
        part.text.push_str(line);
        part.text.push('\n');
        part.rows.push(number);
    };
    let (titles, table) = rows.split_at(header_index(rows));
    for title in titles {
        write(title.number, &title.filled().collect::<Vec<_>>().join(" "));
        write(title.number, "");
    }
    let Some((header, mut body)) = table.split_first() else {
        return;
    };
    let columns = used_columns(table);
    let cells_of = |row: &Row| -> Vec<String> {
        let cells = columns.iter().map(|&column| row.cell(column));
        cells.map(|cell| cell.replace('|', "\\|")).collect()
    };
    let line = |cells: &[String]| format!("| {} |", cells.join(" | "));
    let mut names = cells_of(header);
    // A name that spans columns has finer names under it.
    while let [finer, next, ..] = body
        && finer.has_only_names()
        && (!next.has_only_names() || finer.cell(columns[0]) == header.cell(columns[0]))
        && splits_a_name(&names, &cells_of(finer))
    {
        for (name, finer) in names.iter_mut().zip(cells_of(finer)) {
            if !name.ends_with(&finer) {
                *name = format!("{name} {finer}").trim().to_owned();
            }
        }
        body = &body[1..];
    }
    write(header.number, &line(&names));
    write(header.number, &format!("|{}", "---|".repeat(names.len())));
    for row in body {
        write(row.number, &line(&cells_of(row)));
    }
    write(body.last().unwrap_or(header).number, "");
}

fn splits_a_name(names: &[String], finer: &[String]) -> bool {
    let mut pairs = names.windows(2).zip(finer.windows(2));
    pairs.any(|(name, finer)| !name[0].is_empty() && name[0] == name[1] && finer[0] != finer[1])
}

fn used_columns(rows: &[Row]) -> Vec<usize> {
    let width = rows.iter().map(|row| row.cells.len()).max();
    let is_used = |column: &usize| rows.iter().any(|row| !row.cell(*column).is_empty());
    (0..width.unwrap_or_default()).filter(is_used).collect()
}
