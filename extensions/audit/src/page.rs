//! Lines for a terminal. Whatever came from a journal is made printable on its way in.

use std::time::{Duration, UNIX_EPOCH};

use tenon_text::{one_line, printable};

use crate::Verdict;

#[derive(Clone, Copy)]
pub(crate) enum Style {
    Plain,
    Bold,
    Dim,
    Name,
    Good,
    Notable,
    Bad,
}

impl From<Verdict> for Style {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Passed | Verdict::Added => Self::Plain,
            Verdict::Approved => Self::Good,
            _ if verdict >= Verdict::Withheld => Self::Bad,
            _ => Self::Notable,
        }
    }
}

pub(crate) struct Page {
    text: String,
    colour: bool,
}

impl Page {
    pub fn new(colour: bool) -> Self {
        let text = String::new();
        Self { text, colour }
    }

    /// Begins a line.
    pub fn line(&mut self, depth: usize) -> &mut Self {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(&"  ".repeat(depth));
        self
    }

    /// Adds to the line. No text can begin another, and pass for an entry.
    pub fn put(&mut self, style: Style, text: impl AsRef<str>) -> &mut Self {
        let text = printable(text.as_ref()).replace(['\n', '\t'], " ");
        let code = match style {
            Style::Plain => "",
            Style::Bold => "1",
            Style::Dim => "2",
            Style::Name => "36",
            Style::Good => "32",
            Style::Notable => "33",
            Style::Bad => "31",
        };
        if self.colour && !code.is_empty() && !text.is_empty() {
            self.text.push_str(&format!("\x1b[{code}m{text}\x1b[0m"))
        } else {
            self.text.push_str(&text)
        }
        self
    }

    pub fn plain(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.put(Style::Plain, text)
    }

    /// Adds a colon and the start of `text`, if there is any.
    pub fn quote(&mut self, text: &str, width: usize) -> &mut Self {
        match one_line(text, width) {
            line if line.is_empty() => self,
            line => self.plain(": ").plain(line),
        }
    }

    /// Adds those of `details` that are known, in brackets.
    pub fn details(&mut self, details: impl IntoIterator<Item = Option<String>>) -> &mut Self {
        let details: Vec<_> = details.into_iter().flatten().collect();
        if details.is_empty() {
            self
        } else {
            self.put(Style::Dim, format!("  ({})", details.join(", ")))
        }
    }

    pub fn finish(self) -> String {
        self.text + "\n"
    }
}

pub(crate) fn duration(micros: u64) -> String {
    let seconds = micros / 1_000_000;
    match micros {
        0..1_000 => format!("{micros} µs"),
        1_000..1_000_000 => format!("{} ms", micros / 1_000),
        1_000_000..60_000_000 => format!("{:.1} s", micros as f64 / 1e6),
        _ if seconds < 3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

pub(crate) fn millis(millis: u64) -> String {
    match millis {
        0 => "under 1 ms".into(),
        _ => duration(millis.saturating_mul(1000)),
    }
}

/// Milliseconds since the Unix epoch, as a date and time.
pub(crate) fn timestamp(at: u64) -> String {
    /// The end of the year 9999, past which there is no such form.
    const LATEST: u64 = 253_402_300_799_000;
    let time = UNIX_EPOCH + Duration::from_millis(at.min(LATEST));
    let text = humantime::format_rfc3339_seconds(time).to_string();
    text.replace('T', " ").replace('Z', " UTC")
}

pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
