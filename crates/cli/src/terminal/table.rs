//! Columns that line up, in Chinese too.

use chrono::{Local, TimeZone};
use unicode_width::UnicodeWidthStr;

use super::{line, print};
use crate::exit::Failure;

const WIDEST: usize = 160;

pub fn print_table(headings: &[&str], rows: &[Vec<String>]) -> Result<(), Failure> {
    let headings = headings.iter().map(|&text| text.to_owned()).collect();
    let harmless = |row: &Vec<String>| row.iter().map(|cell| line(cell, WIDEST)).collect();
    let rows: Vec<Vec<String>> = [headings]
        .into_iter()
        .chain(rows.iter().map(harmless))
        .collect();
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| Some(row.get(column)?.width()))
            .max()
    };
    let widths: Vec<_> = (0..rows[0].len()).filter_map(width).collect();
    let mut text = String::new();
    for row in &rows {
        let padded = |(cell, width): (&String, &usize)| {
            [cell.clone(), " ".repeat(width - cell.width())].concat()
        };
        let cells: Vec<_> = row.iter().zip(&widths).map(padded).collect();
        text = text + cells.join("  ").trim_end() + "\n";
    }
    print(&text)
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
