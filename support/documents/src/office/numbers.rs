//! A number or a date as its cell's format shows it.

use ssfmt::{DateSystem, FormatOptions, NumberFormat};

/// Stands in a code for the Chinese day of the week, which the library does not know.
const WEEKDAY: char = '\u{e000}';
const SECONDS_A_DAY: f64 = 86_400.0;
/// From here on a cell's digits are not all its own, and the library's overflow.
const TOO_LARGE: f64 = 1e15;

#[derive(Default)]
pub(super) struct Format {
    /// `None` for the general format, and for one that is not understood.
    code: Option<NumberFormat>,
    options: FormatOptions,
    has_whole_seconds: bool,
    /// It shows thousands or millions, as `#,##0,` does.
    is_scaled: bool,
}

impl Format {
    pub fn new(code: &str, counts_from_1904: bool) -> Self {
        let mut options = FormatOptions::default();
        if counts_from_1904 {
            options.date_system = DateSystem::Date1904;
        }
        let code = simplified(code);
        let is_general = code.eq_ignore_ascii_case("general") || code == "@";
        let parsed = NumberFormat::parse(&code).ok().filter(|_| !is_general);
        let is_date = parsed.as_ref().is_some_and(NumberFormat::is_date_format);
        Self {
            has_whole_seconds: is_date && !code.contains(".0"),
            is_scaled: is_scaled(&code),
            code: parsed,
            options,
        }
    }

    /// `stored` is the number as the file spells it.
    pub fn show(&self, stored: &str) -> String {
        match stored.trim().parse() {
            Ok(number) => self.by_code(number).unwrap_or_else(|| general(number)),
            Err(_) => stored.to_owned(),
        }
    }

    fn by_code(&self, mut number: f64) -> Option<String> {
        let code = self.code.as_ref().filter(|_| number.abs() < TOO_LARGE)?;
        if self.has_whole_seconds {
            // Just before midnight, the day must go up with the time.
            number = (number * SECONDS_A_DAY).round() / SECONDS_A_DAY;
        } else if number.fract() != 0.0 && number.abs() < 1e12 {
            // A spreadsheet rounds 1.005 up, although the nearest binary number is just below it.
            number *= 1.0 + 2.0 * f64::EPSILON;
        } else if self.is_scaled && number.abs() < 1e14 {
            number = with_fraction(number, code);
        }
        let mut shown = code.try_format(number, &self.options).ok()?;
        if shown.contains(WEEKDAY) {
            let first_days = match self.options.date_system {
                DateSystem::Date1900 => "六日一二三四五",
                DateSystem::Date1904 => "五六日一二三四",
            };
            let day = first_days.chars().nth(number as usize % 7)?;
            shown = shown.replace(WEEKDAY, &day.to_string());
        }
        if shown.starts_with("-0") && !shown.contains(|c| ('1'..='9').contains(&c)) {
            shown.remove(0);
        }
        // Digits past the fifteenth would be the binary number's, and not the cell's.
        let digits: String = shown.chars().filter(char::is_ascii_digit).collect();
        let is_exact = code.is_date_format() || digits.trim_matches('0').len() <= 15;
        (is_exact && !shown.trim().is_empty()).then_some(shown)
    }
}

/// A comma after the last digit divides by a thousand.
fn is_scaled(code: &str) -> bool {
    const DIGITS: [char; 3] = ['0', '#', '?'];
    let mut commas = code.match_indices(',');
    commas.any(|(at, _)| code[..at].ends_with(DIGITS) && !code[at + 1..].starts_with(DIGITS))
}

/// The library cuts a whole number's thousands, and rounds any other's. This is next to `number`,
/// on the same side of the code's conditions.
fn with_fraction(number: f64, code: &NumberFormat) -> f64 {
    let is_alike = |near: &f64| {
        let mut conditions = code.sections().iter().filter_map(|it| it.condition);
        conditions.all(|it| it.evaluate(*near) == it.evaluate(number))
    };
    let neighbours = [2.0, -2.0].map(|steps| number * (1.0 + steps * f64::EPSILON));
    neighbours.into_iter().find(is_alike).unwrap_or(number)
}

/// `code` without what only East Asian editions write. Digits stay Arabic, and hours count to 24.
fn simplified(mut code: &str) -> String {
    while (code.starts_with("[DBNum") || code.starts_with("[$-"))
        && let Some((_, rest)) = code.split_once(']')
    {
        code = rest;
    }
    let code = code.replace("上午/下午", "").replace("!.", "\\.");
    let code = code.replace("AAAA", "aaaa").replace("AAA", "aaa");
    let code = code.replace("aaaa", &format!("\"星期{WEEKDAY}\""));
    code.replace("aaa", &format!("\"{WEEKDAY}\""))
}

/// All fifteen digits that a spreadsheet keeps, where a narrow column would show fewer.
fn general(number: f64) -> String {
    let rounded = format!("{number:.14e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-9..1e21).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:E}")
    }
}

/// The code of a format that files name only by its number.
pub(super) fn built_in(id: usize) -> &'static str {
    match id {
        // These follow each reader's own settings, so the order that nobody misreads is used.
        14 | 30 => "yyyy-mm-dd",
        22 => "yyyy-mm-dd h:mm",
        // Amounts in the reader's own currency.
        5 | 6 | 41 | 42 => "#,##0",
        7 | 8 | 43 | 44 => "#,##0.00",
        47 => "mm:ss.0",
        // Those of East Asian editions, as the Chinese one shows them.
        27 | 36 | 50 | 52 | 57 => "yyyy\"年\"m\"月\"",
        28 | 29 | 51 | 53 | 54 | 58 => "m\"月\"d\"日\"",
        31 => "yyyy\"年\"m\"月\"d\"日\"",
        32 | 34 | 55 => "h\"时\"mm\"分\"",
        33 | 35 | 56 => "h\"时\"mm\"分\"ss\"秒\"",
        _ => u32::try_from(id)
            .ok()
            .and_then(ssfmt::format_code_from_id)
            .unwrap_or("General"),
    }
}
