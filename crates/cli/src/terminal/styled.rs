//! Lines of styled text that are harmless by construction, and know how wide they are.

use std::fmt::Write;

use tenon_text::printable;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// How text looks. The colours are the terminal's own, so they suit a light theme and a dark one.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Ink {
    colour: u8,
    /// Bit N stands for the SGR code N.
    marks: u16,
}

impl Ink {
    pub const PLAIN: Self = Self::colour(0);
    pub const BOLD: Self = Self::mark(1);
    pub const DIM: Self = Self::mark(2);
    pub const ITALIC: Self = Self::mark(3);
    pub const UNDERLINE: Self = Self::mark(4);
    pub const STRUCK: Self = Self::mark(9);
    pub const RED: Self = Self::colour(31);
    pub const GREEN: Self = Self::colour(32);
    pub const YELLOW: Self = Self::colour(33);
    pub const BLUE: Self = Self::colour(94);
    pub const MAGENTA: Self = Self::colour(35);
    pub const CYAN: Self = Self::colour(36);

    const fn colour(colour: u8) -> Self {
        Self { colour, marks: 0 }
    }

    const fn mark(code: u8) -> Self {
        let marks = 1 << code;
        Self { colour: 0, marks }
    }

    pub const fn and(self, other: Self) -> Self {
        Self {
            colour: match other.colour {
                0 => self.colour,
                colour => colour,
            },
            marks: self.marks | other.marks,
        }
    }

    pub fn line(self, text: &str) -> Line {
        Line::default().with(self, text)
    }

    /// A line for each of `text`'s, wrapped to `width`.
    pub fn paragraphs(self, text: &str, width: usize) -> Vec<Line> {
        let wrapped = |text| self.line(text).wrap(width);
        text.lines().flat_map(wrapped).collect()
    }
}

/// One line. Whatever is put in is shown, never obeyed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Line(Vec<(Ink, String)>);

type Cell<'a> = (Ink, &'a str);

impl Line {
    pub fn push(&mut self, ink: Ink, text: &str) {
        if text.contains(['\t', '\n']) {
            self.put(
                ink,
                &printable(text).replace('\t', "    ").replace('\n', " "),
            )
        } else {
            self.put(ink, &printable(text))
        }
    }

    fn put(&mut self, ink: Ink, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, so_far)) if *last == ink => so_far.push_str(text),
            _ => self.0.push((ink, text.to_owned())),
        }
    }

    pub fn with(mut self, ink: Ink, text: &str) -> Self {
        self.push(ink, text);
        self
    }

    pub fn then(mut self, more: &Self) -> Self {
        more.0.iter().for_each(|(ink, text)| self.put(*ink, text));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn width(&self) -> usize {
        self.cells().map(|(_, cell)| cell.width()).sum()
    }

    fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let spans = self.0.iter();
        spans.flat_map(|(ink, text)| text.graphemes(true).map(|cell| (*ink, cell)))
    }

    fn of(cells: &[Cell<'_>]) -> Self {
        let mut line = Self::default();
        cells.iter().for_each(|(ink, cell)| line.put(*ink, cell));
        line
    }

    /// At most `width` columns of it, ending in `…` if it was cut.
    pub fn cut(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut used = 0;
        let fits = |(_, cell): &Cell<'_>| {
            used += cell.width();
            used < width
        };
        Self::of(&self.cells().take_while(fits).collect::<Vec<_>>()).with(Ink::DIM, "…")
    }

    /// In rows of at most `width` columns, broken anywhere, with every space kept.
    pub fn fold(&self, width: usize) -> Vec<Self> {
        let mut rows = Vec::new();
        let mut row = Self::default();
        let mut used = 0;
        for (ink, cell) in self.cells() {
            if used + cell.width() > width && used > 0 {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
            row.put(ink, cell);
            used += cell.width();
        }
        rows.push(row);
        rows
    }

    /// In rows of at most `width` columns, broken between words, or between Chinese characters.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        let cells: Vec<_> = self.cells().collect();
        let mut rows = Vec::new();
        let mut rest = &cells[..];
        loop {
            let mut used = 0;
            let overflows = |(_, cell): &Cell<'_>| {
                used += cell.width();
                used > width
            };
            let Some(most) = rest.iter().position(overflows).map(|most| most.max(1)) else {
                rows.extend((rows.is_empty() || !rest.is_empty()).then(|| Self::of(rest)));
                return rows;
            };
            let may_break = |&at: &usize| at == rest.len() || parts(rest[at - 1].1, rest[at].1);
            let (row, after) = rest.split_at((1..=most).rev().find(may_break).unwrap_or(most));
            let is_word = |(_, cell): &Cell<'_>| *cell != " ";
            let end = row.iter().rposition(is_word).map_or(0, |last| last + 1);
            rows.extend((end > 0).then(|| Self::of(&row[..end])));
            rest = &after[after.iter().position(is_word).unwrap_or(after.len())..];
        }
    }

    /// Wrapped behind `mark`, with later rows lined up under the first.
    pub fn hang(&self, mark: &Self, width: usize) -> Vec<Self> {
        let indent = Ink::PLAIN.line(&" ".repeat(mark.width()));
        behind(mark, &indent, self.wrap(width.saturating_sub(mark.width())))
    }

    /// From text that the program itself has coloured, in rows that keep its indent.
    pub fn reflow(coloured: &str, width: usize) -> Vec<Self> {
        let text = coloured.trim_start_matches(' ');
        let mut parts = text.split("\x1b[");
        let mut line = Ink::PLAIN.line(parts.next().unwrap_or_default());
        let mut ink = Ink::PLAIN;
        for (codes, text) in parts.filter_map(|part| part.split_once('m')) {
            ink = codes.split(';').fold(ink, |ink, code| match code.parse() {
                Ok(mark @ 1..10) => ink.and(Ink::mark(mark)),
                Ok(colour @ (30..38 | 90..98)) => ink.and(Ink::colour(colour)),
                _ => Ink::PLAIN,
            });
            line.push(ink, text);
        }
        let indent = (coloured.len() - text.len()).min(width / 2);
        let [first, later] = [indent, indent + 2].map(|n| Ink::PLAIN.line(&" ".repeat(n)));
        behind(&first, &later, line.wrap(width.saturating_sub(indent + 2)))
    }

    pub fn render(&self, colour: bool) -> String {
        let mut text = String::new();
        for (ink, span) in &self.0 {
            if !colour || *ink == Ink::PLAIN {
                text += span;
                continue;
            }
            let marks = (1..10).filter(|code| ink.marks & (1 << code) != 0);
            let codes = marks.chain((ink.colour != 0).then_some(ink.colour));
            let codes: Vec<_> = codes.map(|code| code.to_string()).collect();
            let _ = write!(text, "\x1b[{}m{span}\x1b[0m", codes.join(";"));
        }
        text
    }
}

/// Puts `first` before the first row, and `later` before the others.
pub fn behind(first: &Line, later: &Line, rows: Vec<Line>) -> Vec<Line> {
    let marks = [first].into_iter().chain(std::iter::repeat(later));
    marks
        .zip(rows)
        .map(|(mark, row)| mark.clone().then(&row))
        .collect()
}

/// Whether a row may end between the two.
fn parts(before: &str, after: &str) -> bool {
    let clings =
        "，。、；：？！）》」』】”’…,.;:?!)".contains(after) || "（《「『【“‘(".contains(before);
    before == " " || after == " " || (!clings && (before.width() > 1 || after.width() > 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        let rows = Ink::PLAIN.line(text).wrap(width);
        rows.iter().map(|row| row.render(false)).collect()
    }

    #[test]
    fn rows_break_between_words_and_never_before_a_chinese_comma() {
        assert_eq!(wrapped("one two three", 7), ["one two", "three"]);
        assert_eq!(wrapped("abcdefgh", 3), ["abc", "def", "gh"]);
        assert_eq!(wrapped("你好世界，再见", 8), ["你好世", "界，再见"]);
    }

    #[test]
    fn wrapping_loses_nothing_and_fits_at_any_width() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["a", "word", " ", "  ", "汉", "，", "👩‍💻", "e\u{301}"];
        for _ in 0..500 {
            let piece = |_| pieces[random.usize(..pieces.len())];
            let text: String = (0..30).map(piece).collect();
            let width = random.usize(0..20);
            let rows = wrapped(&text, width);
            assert_eq!(rows.concat().replace(' ', ""), text.replace(' ', ""));
            assert!(rows.iter().all(|row| row.width() <= width.max(2)));
        }
    }
}
