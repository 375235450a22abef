//! A report's rows, as a spreadsheet reads them.

use chrono::NaiveDate;

use super::Total;

/// Without the byte order mark, Excel takes the file for another encoding.
pub(super) const HEADER: &str =
    "\u{feff}day,user,model,session,calls,input,output,cache_read,cache_write,cost,partial\r\n";

pub(super) fn row(day: NaiveDate, names: &[String], total: &Total) -> String {
    let counts = [
        Some(total.calls),
        total.input,
        total.output,
        total.cache_read,
        total.cache_write,
    ];
    let mut cells = vec![day.to_string()];
    cells.extend(names.iter().map(|name| text(name)));
    cells.extend(counts.map(|count| count.map(|n| n.to_string()).unwrap_or_default()));
    cells.push(
        total
            .rounded_cost()
            .map(|cost| cost.to_string())
            .unwrap_or_default(),
    );
    cells.push(total.is_partial().to_string());
    cells.join(",") + "\r\n"
}

/// A spreadsheet would run `=…` as a formula, and turn `007`, `12e345678901` or `Mar-1` into a
/// number or a date. Whatever might be taken so begins with an apostrophe.
fn text(name: &str) -> String {
    const MONTHS: [&str; 12] = [
        "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
    ];
    let lower = name.to_lowercase();
    let is_date =
        MONTHS.iter().any(|month| lower.starts_with(month)) && name.contains(char::is_numeric);
    let is_plain = name.chars().next().is_none_or(char::is_alphabetic)
        && !is_date
        && !matches!(lower.trim(), "true" | "false");
    // Where the separator is `;` or a tab, a cell begins after each, whatever the quotes.
    let mut cell = String::from(if is_plain { "" } else { "'" });
    for c in name.chars() {
        cell.push(if c.is_control() { ' ' } else { c });
        if c == ';' {
            cell.push('\'');
        }
    }
    format!("\"{}\"", cell.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_a_spreadsheet() {
        for (name, cell) in [
            ("ann", "ann"),
            ("会话", "会话"),
            ("", ""),
            ("a,\"b\"", "a,\"\"b\"\""),
            ("=1+1", "'=1+1"),
            ("＝1", "'＝1"),
            ("@SUM(A1)", "'@SUM(A1)"),
            ("-2+3", "'-2+3"),
            ("\t=1", "' =1"),
            ("a\n=1", "a =1"),
            ("a;=1", "a;'=1"),
            ("007", "'007"),
            ("12e345678901", "'12e345678901"),
            ("Mar-1", "'Mar-1"),
            ("mary", "mary"),
            ("TRUE", "'TRUE"),
        ] {
            assert_eq!(text(name), format!("\"{cell}\""));
        }
    }
}
