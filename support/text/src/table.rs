//! Finds Markdown's tables, so that a piece of one can be given its header row.

use std::ops::Range;

/// Where a table is in a text, in whole lines.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Table {
    /// The row of names, and the row of dashes under it.
    pub header: Range<usize>,
    /// The other rows.
    pub body: Range<usize>,
}

/// The tables of `markdown`, in order.
pub fn tables(markdown: &str) -> Vec<Table> {
    let mut tables: Vec<Table> = Vec::new();
    let mut row_above = None;
    let mut end = 0;
    for line in markdown.split_inclusive('\n') {
        let start = end;
        end += line.len();
        if !line.contains('|') {
            row_above = None;
        } else if let Some(table) = tables.last_mut().filter(|table| table.body.end == start) {
            table.body.end = end;
        } else if let Some(names) = row_above.filter(|_| is_dashes(line)) {
            tables.push(Table {
                header: names..end,
                body: end..end,
            });
        } else {
            row_above = Some(start);
        }
    }
    tables
}

/// The row of names of the table whose body holds the byte `at`.
pub fn header_row_at(markdown: &str, at: usize) -> Option<&str> {
    let mut tables = tables(markdown).into_iter();
    let table = tables.find(|table| table.body.contains(&at))?;
    markdown[table.header].lines().next()
}

fn is_dashes(line: &str) -> bool {
    line.contains('-') && line.chars().all(|c| "|-:> \t\r\n".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_has_the_header_of_its_own_table() {
        let text =
            "a | b\n\n| 名 | n |\r\n|:--|--:|\r\n| - | - |\n| x | 1 |\n\nc | d\n--|--\ny | 2\nend";
        let header_at = |needle| header_row_at(text, text.find(needle).unwrap());
        assert_eq!(header_at("x"), Some("| 名 | n |"));
        assert_eq!(header_at("y"), Some("c | d"));
        assert_eq!(["a", "名", "end"].map(header_at), [None; 3]);
    }
}
