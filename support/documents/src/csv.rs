//! Separated values as a table. Each value is kept as it is written.

use csv::{ReaderBuilder, StringRecord};

use crate::{
    Document, Origin, decode_text,
    table::{self, Row},
};

/// In rising order of preference, since a comma is the likeliest to be part of a value.
const SEPARATORS: [u8; 4] = *b"|,;\t";
const SAMPLE_RECORDS: usize = 100;

pub(crate) fn read(bytes: &[u8]) -> Result<Document, String> {
    let text = decode_text(bytes, Origin::default())?;
    let text = text.trim_start_matches('\u{feff}');
    // Excel's way to name the separator.
    let named = match text.as_bytes() {
        [b's', b'e', b'p', b'=', separator, b'\n', ..] => Some(*separator),
        _ => None,
    };
    let guess = || SEPARATORS.into_iter().max_by_key(|&it| fit(text, it));
    let separator = named.or_else(guess).unwrap_or(b',');
    let rows = records(text, separator).skip(usize::from(named.is_some()));
    let rows = rows.map(|record| Row {
        number: first_line(text, &record),
        cells: record.iter().map(str::to_owned).collect(),
    });
    Ok(vec![table::part(rows.collect())].into())
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true);
    // Text in memory, with rows of any length, has no way to fail.
    builder
        .from_reader(text.as_bytes())
        .into_records()
        .flatten()
}

/// A record's position is where the last one ended, before any empty lines.
fn first_line(text: &str, record: &StringRecord) -> usize {
    record.position().map_or(1, |position| {
        let rest = text.bytes().skip(position.byte() as usize);
        position.line() as usize + rest.take_while(|&byte| byte == b'\n').count()
    })
}

/// How many of the first records `separator` divides into the same number of values, and that number.
fn fit(text: &str, separator: u8) -> (usize, usize) {
    let sample = records(text, separator).take(SAMPLE_RECORDS);
    let widths: Vec<_> = sample.map(|record| record.len()).collect();
    let count = |width| widths.iter().filter(|&&other| other == width).count();
    let divided = widths.iter().filter(|&&width| width > 1);
    let best = divided.map(|&width| (count(width), width)).max();
    // A file of one column may have a few of any sign in its values.
    let is_usual = |&(records, _): &(usize, usize)| separator == b',' || records * 4 > widths.len();
    best.filter(is_usual)
        .unwrap_or((0, usize::from(separator == b',')))
}
