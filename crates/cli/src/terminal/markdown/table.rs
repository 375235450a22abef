//! Tables, fitted to the window.

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag};

use super::inline;
use crate::terminal::styled::{Line, Style};

const GAP: usize = 2;
/// With less room than this for each column, a table is shown a record at a time.
const MIN_COLUMN: usize = 8;

/// Whether the two lines are a table's header and the separator under it.
pub(super) fn begins(head: &str, separator: &str) -> bool {
    alignments(head, separator).is_some()
}

fn alignments(head: &str, separator: &str) -> Option<Vec<Alignment>> {
    let source = format!("{}\n{}\n", head.trim(), separator.trim());
    match Parser::new_ext(&source, Options::ENABLE_TABLES).next()? {
        Event::Start(Tag::Table(alignments)) => Some(alignments),
        _ => None,
    }
}

/// Cells past the last column join it. A Markdown parser would drop them, and with them the end of
/// any row that has a `|` in its code.
fn cells(line: &str, columns: usize, style: Style) -> Vec<Line> {
    let line = line.trim();
    let line = line.strip_prefix('|').unwrap_or(line);
    let line = line
        .strip_suffix('|')
        .filter(|l| !l.ends_with('\\'))
        .unwrap_or(line);
    let mut cells = Vec::new();
    let mut start = 0;
    for (at, _) in line.match_indices('|') {
        if !line[..at].ends_with('\\') && cells.len() + 1 < columns {
            cells.push(&line[std::mem::replace(&mut start, at + 1)..at]);
        }
    }
    cells.push(&line[start..]);
    cells.resize(columns, "");
    let shown = |cell: &str| inline(&cell.replace("\\|", "|").replace("<br>", " "), style);
    cells.into_iter().map(shown).collect()
}

pub(super) fn render(lines: &[String], width: usize) -> Vec<Line> {
    let [head, separator, body @ ..] = lines else {
        return Vec::new();
    };
    let alignments = alignments(head, separator).unwrap_or_else(|| vec![Alignment::None]);
    let columns = alignments.len();
    let head = cells(head, columns, Style::BOLD);
    let body: Vec<_> = body
        .iter()
        .map(|line| cells(line, columns, Style::PLAIN))
        .collect();
    lay_out(head, body, &alignments, width)
}

/// A table of the program's own. Each row has a cell for each heading.
pub fn grid(headings: &[&str], body: Vec<Vec<Line>>, width: usize) -> Vec<Line> {
    let head = headings.iter().map(|text| Style::BOLD.line(text)).collect();
    lay_out(head, body, &vec![Alignment::None; headings.len()], width)
}

fn lay_out(
    head: Vec<Line>,
    body: Vec<Vec<Line>>,
    alignments: &[Alignment],
    width: usize,
) -> Vec<Line> {
    let columns = alignments.len();
    let widest = |column: usize| {
        let rows = body.iter().chain([&head]);
        rows.map(|row| row[column].width()).max().unwrap_or(0)
    };
    let mut widths: Vec<_> = (0..columns).map(widest).collect();
    let room = width.saturating_sub(GAP * columns.saturating_sub(1));
    let total = |limit: usize| widths.iter().map(|&width| width.min(limit)).sum::<usize>();
    let Some(limit) = (MIN_COLUMN..=room)
        .rev()
        .find(|&limit| total(limit) <= room)
    else {
        return records(&head, &body, width);
    };
    for width in &mut widths {
        *width = limit.min(*width);
    }
    let separator: Vec<_> = widths
        .iter()
        .map(|&w| Style::DIM.line(&"─".repeat(w)))
        .collect();
    let rows = [&head, &separator].into_iter().chain(&body);
    rows.flat_map(|cells| row(cells, &widths, alignments))
        .collect()
}

fn row(cells: &[Line], widths: &[usize], alignments: &[Alignment]) -> Vec<Line> {
    let wrapped: Vec<_> = cells.iter().zip(widths).map(|(c, &w)| c.wrap(w)).collect();
    let line = |index: usize| {
        let mut line = Line::default();
        let mut start = 0;
        for ((rows, width), alignment) in wrapped.iter().zip(widths).zip(alignments) {
            if let Some(text) = rows.get(index).filter(|text| !text.is_empty()) {
                let spare = width.saturating_sub(text.width());
                let at = match alignment {
                    Alignment::Right => start + spare,
                    Alignment::Center => start + spare / 2,
                    _ => start,
                };
                let padding = " ".repeat(at.saturating_sub(line.width()));
                line = line.with(Style::PLAIN, &padding).followed_by(text);
            }
            start += width + GAP;
        }
        line
    };
    let height = wrapped.iter().map(Vec::len).max().unwrap_or(0);
    (0..height).map(line).collect()
}

fn records(head: &[Line], body: &[Vec<Line>], width: usize) -> Vec<Line> {
    if body.is_empty() {
        return head.iter().flat_map(|name| name.wrap(width)).collect();
    }
    let record = |cells: &Vec<Line>| {
        let field =
            |(name, cell): (&Line, _)| name.clone().with(Style::DIM, ": ").followed_by(cell);
        let fields = head.iter().zip(cells).map(field);
        fields.flat_map(|field| field.wrap(width)).collect()
    };
    let records: Vec<Vec<_>> = body.iter().map(record).collect();
    records.join(&Line::default())
}
