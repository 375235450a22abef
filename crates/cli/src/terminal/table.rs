//! Tables of plain text, aligned by display width.

use chrono::{Local, TimeZone};
use tenon_text::one_line;
use unicode_width::UnicodeWidthStr;

use super::print;
use crate::exit::Failure;

const MAX_CELL: usize = 160;

pub fn print_table(headings: &[&str], rows: &[Vec<String>]) -> Result<(), Failure> {
    print(&format_table(headings, rows, MAX_CELL))
}

/// Each cell is escaped, and cut to `max_cell` characters.
pub fn format_table(headings: &[&str], rows: &[Vec<String>], max_cell: usize) -> String {
    let mut table: Vec<Vec<String>> = vec![headings.iter().map(|&text| text.to_owned()).collect()];
    for row in rows {
        table.push(row.iter().map(|cell| one_line(cell, max_cell)).collect());
    }
    let column_width = |column: usize| {
        let cells = table.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.width()).max()
    };
    let widths: Vec<_> = (0..headings.len()).filter_map(column_width).collect();
    let mut text = String::new();
    for row in &table {
        let mut padded = String::new();
        for (cell, width) in row.iter().zip(&widths) {
            padded += cell;
            padded += &" ".repeat(width + 2 - cell.width());
        }
        text += padded.trim_end();
        text += "\n";
    }
    text
}

/// Milliseconds since the Unix epoch, in the user's time zone.
pub fn local_time(millis: u64) -> String {
    let time = Local
        .timestamp_millis_opt(millis.try_into().unwrap_or(0))
        .single();
    time.map_or_else(String::new, |time| {
        time.format("%Y-%m-%d %H:%M").to_string()
    })
}
