//! Lines of styled text. They escape what is put in them, and know their width on the screen.

use tenon_text::printable;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// How text looks. The colours are the terminal's own, so they suit a light theme and a dark one.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Style {
    colour: u8,
    /// Bit N stands for the SGR code N.
    attributes: u16,
}

impl Style {
    pub const PLAIN: Self = Self::colour(0);
    pub const BOLD: Self = Self::attribute(1);
    pub const DIM: Self = Self::attribute(2);
    pub const ITALIC: Self = Self::attribute(3);
    pub const UNDERLINE: Self = Self::attribute(4);
    pub const STRIKETHROUGH: Self = Self::attribute(9);
    pub const RED: Self = Self::colour(31);
    pub const GREEN: Self = Self::colour(32);
    pub const YELLOW: Self = Self::colour(33);
    pub const BLUE: Self = Self::colour(94);
    pub const MAGENTA: Self = Self::colour(35);
    pub const CYAN: Self = Self::colour(36);

    const fn colour(colour: u8) -> Self {
        Self {
            colour,
            attributes: 0,
        }
    }

    const fn attribute(code: u8) -> Self {
        let attributes = 1 << code;
        Self {
            colour: 0,
            attributes,
        }
    }

    pub const fn and(self, other: Self) -> Self {
        Self {
            colour: match other.colour {
                0 => self.colour,
                colour => colour,
            },
            attributes: self.attributes | other.attributes,
        }
    }

    /// `text`, escaped, and in this style if stderr takes colour.
    pub fn paint(self, text: &str) -> String {
        self.paint_if(super::takes_colour(&std::io::stderr()), text)
    }

    pub fn paint_if(self, colour: bool, text: &str) -> String {
        self.apply(colour, &printable(text))
    }

    fn apply(self, colour: bool, text: &str) -> String {
        if !colour || self == Self::PLAIN {
            return text.to_owned();
        }
        let attributes = (1..10).filter(|code| self.attributes & (1 << code) != 0);
        let codes = attributes.chain((self.colour != 0).then_some(self.colour));
        let codes: Vec<_> = codes.map(|code| code.to_string()).collect();
        format!("\x1b[{}m{text}\x1b[0m", codes.join(";"))
    }

    pub fn line(self, text: &str) -> Line {
        Line::default().with(self, text)
    }

    /// Each line of `text`, wrapped to `width`.
    pub fn paragraphs(self, text: &str, width: usize) -> Vec<Line> {
        let wrapped = |text| self.line(text).wrap(width);
        text.lines().flat_map(wrapped).collect()
    }
}

/// One line of styled text. Control characters that are put in it are escaped.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Line(Vec<(Style, String)>);

type Cell<'a> = (Style, &'a str);

impl Line {
    pub fn push(&mut self, style: Style, text: &str) {
        let mut text = printable(text);
        if text.contains(['\t', '\n']) {
            text = text.replace('\t', "    ").replace('\n', " ").into();
        }
        self.push_escaped(style, &text);
    }

    fn push_escaped(&mut self, style: Style, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, so_far)) if *last == style => so_far.push_str(text),
            _ => self.0.push((style, text.to_owned())),
        }
    }

    pub fn with(mut self, style: Style, text: &str) -> Self {
        self.push(style, text);
        self
    }

    pub fn followed_by(mut self, more: &Self) -> Self {
        for (style, text) in &more.0 {
            self.push_escaped(*style, text);
        }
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
        spans.flat_map(|(style, text)| text.graphemes(true).map(|cell| (*style, cell)))
    }

    fn from_cells(cells: &[Cell<'_>]) -> Self {
        let mut line = Self::default();
        for (style, cell) in cells {
            line.push_escaped(*style, cell);
        }
        line
    }

    /// At most `width` columns of it, ending in `…` if it was cut.
    pub fn truncate_to(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut used = 0;
        let fits = |(_, cell): &Cell<'_>| {
            used += cell.width();
            used < width
        };
        Self::from_cells(&self.cells().take_while(fits).collect::<Vec<_>>()).with(Style::DIM, "…")
    }

    /// In rows of at most `width` columns, broken anywhere, with every space kept.
    pub fn hard_wrap(&self, width: usize) -> Vec<Self> {
        let mut rows = Vec::new();
        let mut row = Self::default();
        let mut used = 0;
        for (style, cell) in self.cells() {
            if used + cell.width() > width && used > 0 {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
            row.push_escaped(style, cell);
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
            let Some(limit) = rest.iter().position(overflows).map(|limit| limit.max(1)) else {
                rows.extend((rows.is_empty() || !rest.is_empty()).then(|| Self::from_cells(rest)));
                return rows;
            };
            let may_break =
                |&at: &usize| at == rest.len() || can_break_between(rest[at - 1].1, rest[at].1);
            let (row, after) = rest.split_at((1..=limit).rev().find(may_break).unwrap_or(limit));
            let is_word = |(_, cell): &Cell<'_>| *cell != " ";
            let end = row.iter().rposition(is_word).map_or(0, |last| last + 1);
            rows.extend((end > 0).then(|| Self::from_cells(&row[..end])));
            rest = &after[after.iter().position(is_word).unwrap_or(after.len())..];
        }
    }

    /// Wrapped after `prefix`, with later rows indented to line up under the first.
    pub fn hanging_wrap(&self, prefix: &Self, width: usize) -> Vec<Self> {
        let indent = Style::PLAIN.line(&" ".repeat(prefix.width()));
        prefix_rows(
            prefix,
            &indent,
            self.wrap(width.saturating_sub(prefix.width())),
        )
    }

    /// Parses text that Tenon itself has coloured, and wraps it so that each row keeps its indent.
    pub fn from_ansi(coloured: &str, width: usize) -> Vec<Self> {
        let text = coloured.trim_start_matches(' ');
        let mut parts = text.split("\x1b[");
        let mut line = Style::PLAIN.line(parts.next().unwrap_or_default());
        let mut style = Style::PLAIN;
        for (codes, text) in parts.filter_map(|part| part.split_once('m')) {
            style = codes
                .split(';')
                .fold(style, |style, code| match code.parse() {
                    Ok(code @ 1..10) => style.and(Style::attribute(code)),
                    Ok(colour @ (30..38 | 90..98)) => style.and(Style::colour(colour)),
                    _ => Style::PLAIN,
                });
            line.push(style, text);
        }
        let indent = (coloured.len() - text.len()).min(width / 2);
        let first = Style::PLAIN.line(&" ".repeat(indent));
        let later = Style::PLAIN.line(&" ".repeat(indent + 2));
        prefix_rows(&first, &later, line.wrap(width.saturating_sub(indent + 2)))
    }

    pub fn render(&self, colour: bool) -> String {
        let spans = self.0.iter();
        spans
            .map(|(style, text)| style.apply(colour, text))
            .collect()
    }
}

/// Puts `first` before the first row, and `later` before the others.
pub fn prefix_rows(first: &Line, later: &Line, rows: Vec<Line>) -> Vec<Line> {
    let prefixes = [first].into_iter().chain(std::iter::repeat(later));
    prefixes
        .zip(rows)
        .map(|(prefix, row)| prefix.clone().followed_by(&row))
        .collect()
}

/// Whether a row may end between these two graphemes.
fn can_break_between(before: &str, after: &str) -> bool {
    let is_attached_punctuation =
        "，。、；：？！）》」』】”’…,.;:?!)".contains(after) || "（《「『【“‘(".contains(before);
    before == " "
        || after == " "
        || (!is_attached_punctuation && (before.width() > 1 || after.width() > 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        let rows = Style::PLAIN.line(text).wrap(width);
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
