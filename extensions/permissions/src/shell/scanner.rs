//! Reads one word: its quotes, its expansions, and the commands inside them.
//!
//! `brush-parser` has a word parser too, but it backtracks without bound on nested expansions and
//! gives up quietly on some. This one reads each character once, and fails where it is unsure.

use brush_parser::Token;

use super::word::{Atom, is_name, is_name_character};

/// How deep quotes, substitutions and wrappers may nest.
pub(super) const MAX_DEPTH: usize = 24;
pub(super) const TOO_DEEP: &str = "it is nested too deeply";

/// Says why a text does not parse.
pub(super) type Parsed<T> = Result<T, &'static str>;

/// What the shell does while it expands a word.
pub(super) enum Nested {
    /// `$(…)`, `<(…)` or `>(…)`.
    Tokens(Vec<Token>),
    /// The text between backticks.
    Script(String),
    /// An expansion that can run a variable's value as code.
    MayEvaluate,
}

pub(super) struct Scanner<'a> {
    pub text: &'a str,
    pub position: usize,
    pub nested: Vec<Nested>,
    depth: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            position: 0,
            nested: Vec::new(),
            depth: 0,
        }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// The next character, past any escaped line breaks.
    pub fn peek(&mut self) -> Option<char> {
        while self.rest().starts_with("\\\n") {
            self.position += 2;
        }
        self.rest().chars().next()
    }

    fn take_raw(&mut self) -> Option<char> {
        let character = self.rest().chars().next()?;
        self.position += character.len_utf8();
        Some(character)
    }

    fn take(&mut self) -> Option<char> {
        self.peek()?;
        self.take_raw()
    }

    /// Moves past `wanted` if that comes next.
    pub fn eat(&mut self, wanted: &str) -> bool {
        let start = self.position;
        let found = wanted.chars().all(|next| self.take() == Some(next));
        if !found {
            self.position = start;
        }
        found
    }

    pub fn at_process_substitution(&mut self) -> bool {
        let start = self.position;
        let found = self.eat("<(") || self.eat(">(");
        self.position = start;
        found
    }

    pub fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads up to the next blank or operator.
    pub fn word(&mut self) -> Parsed<Vec<Atom>> {
        let mut atoms = Vec::new();
        while let Some(character) = self.peek() {
            if self.eat("<(") || self.eat(">(") {
                self.substitution()?;
                atoms.extend("/dev/fd/63".chars().map(Atom::Quoted));
                continue;
            }
            if " \t\n;&|()<>".contains(character) {
                break;
            }
            self.take();
            match character {
                '\\' => atoms.push(Atom::Quoted(self.take_raw().unwrap_or('\\'))),
                '\'' => self.single_quoted(&mut atoms)?,
                '"' => self.double_quoted(&mut atoms)?,
                '$' if self.eat("'") => self.ansi_quoted(&mut atoms)?,
                '$' if self.eat("\"") => self.double_quoted(&mut atoms)?,
                '$' => atoms.push(self.dollar(Atom::UnknownWords)?),
                '`' => atoms.push(self.backticks(false).map(|()| Atom::UnknownWords)?),
                _ => atoms.push(Atom::Bare(character)),
            }
        }
        Ok(atoms)
    }

    /// Reads all that is left as the body of a here-document, where quotes mean nothing.
    pub fn document(&mut self) -> Parsed<Vec<Atom>> {
        let mut atoms = Vec::new();
        while let Some(character) = self.take() {
            atoms.push(match character {
                '\\' => self.escape("$`\\"),
                '$' => self.dollar(Atom::Unknown)?,
                '`' => self.backticks(false).map(|()| Atom::Unknown)?,
                _ => Atom::Quoted(character),
            });
        }
        Ok(atoms)
    }

    fn escape(&mut self, escapable: &str) -> Atom {
        let escapes = self.rest().starts_with(|next| escapable.contains(next));
        let escaped = if escapes { self.take_raw() } else { None };
        Atom::Quoted(escaped.unwrap_or('\\'))
    }

    fn single_quoted(&mut self, atoms: &mut Vec<Atom>) -> Parsed<()> {
        let (inner, _) = self.rest().split_once('\'').ok_or("a `'` is not closed")?;
        self.position += inner.len() + 1;
        atoms.push(Atom::Quote);
        atoms.extend(inner.chars().map(Atom::Quoted));
        Ok(())
    }

    fn double_quoted(&mut self, atoms: &mut Vec<Atom>) -> Parsed<()> {
        atoms.push(Atom::Quote);
        loop {
            atoms.push(match self.take().ok_or("a `\"` is not closed")? {
                '"' => return Ok(()),
                '\\' => self.escape("$`\\\""),
                '$' => self.dollar(Atom::Unknown)?,
                '`' => self.backticks(true).map(|()| Atom::Unknown)?,
                character => Atom::Quoted(character),
            });
        }
    }

    /// Reads the rest of `$'…'`.
    fn ansi_quoted(&mut self, atoms: &mut Vec<Atom>) -> Parsed<()> {
        const OPEN: &str = "a `$'` is not closed";
        atoms.push(Atom::Quote);
        loop {
            let character = match self.take_raw().ok_or(OPEN)? {
                '\'' => return Ok(()),
                '\\' if self.rest().starts_with(|next: char| next.is_digit(8)) => self.code(8, 3),
                '\\' => match self.take_raw().ok_or(OPEN)? {
                    'x' => self.code(16, 2),
                    'u' => self.code(16, 4),
                    'U' => self.code(16, 8),
                    'n' => Some('\n'),
                    't' => Some('\t'),
                    'r' => Some('\r'),
                    same @ ('\\' | '\'' | '"' | '?') => Some(same),
                    _ => None,
                },
                character => Some(character),
            };
            match character {
                Some(character) => atoms.push(Atom::Quoted(character)),
                // A zero byte would drop what follows, so no part of the word is certain.
                None => atoms.push(Atom::UnknownWords),
            }
        }
    }

    /// Reads a character's number; `None` unless it is ASCII, which no locale changes.
    fn code(&mut self, radix: u32, most: usize) -> Option<char> {
        let rest = self.rest();
        let digits = rest.chars().take(most).take_while(|c| c.is_digit(radix));
        let length = digits.count();
        self.position += length;
        let code = u8::from_str_radix(&rest[..length], radix).ok()?;
        (1..128).contains(&code).then_some(char::from(code))
    }

    /// Reads what follows a `$`; `value` stands for the result if it is an expansion.
    fn dollar(&mut self, value: Atom) -> Parsed<Atom> {
        let start = self.position;
        if self.at_arithmetic() && self.eat("((") {
            self.deeper(|scanner| scanner.arithmetic('(', ')'))?;
            if !self.eat(")") {
                return Err("a `$((` is not closed");
            }
            return Ok(Atom::Unknown);
        } else if self.eat("[") {
            self.deeper(|scanner| scanner.arithmetic('[', ']'))?;
            return Ok(Atom::Unknown);
        } else if self.eat("(") {
            self.substitution()?;
            return Ok(value);
        } else if self.eat("{") {
            self.deeper(Self::parameter)?;
        } else if self
            .peek()
            .is_some_and(|c| c.is_ascii_digit() || "@*#?-$!".contains(c))
        {
            self.take();
        } else if self.peek().is_some_and(is_name_character) {
            while self.peek().is_some_and(is_name_character) {
                self.take();
            }
        } else {
            return Ok(Atom::Quoted('$'));
        }
        // `"$@"` and `"${list[@]}"` are many words even in quotes.
        let many = self.text[start..self.position].contains('@');
        Ok(if many { Atom::UnknownWords } else { value })
    }

    /// Whether a `((` that comes next ends in `))`. If not, it opens two subshells.
    pub fn at_arithmetic(&mut self) -> bool {
        let start = self.position;
        let mut open = usize::from(self.eat("(("));
        while open > 0 {
            match self.take() {
                Some('(') => open += 1,
                Some(')') => open -= 1,
                Some(_) if open <= MAX_DEPTH => {}
                _ => break,
            }
            if open == 0 {
                let closed = self.eat(")");
                self.position = start;
                return closed;
            }
        }
        self.position = start;
        false
    }

    /// Reads arithmetic, and the first `close` that has no `open`.
    pub fn arithmetic(&mut self, open: char, close: char) -> Parsed<()> {
        let start = self.position;
        let mut depth = 0_usize;
        loop {
            match self.take().ok_or("an arithmetic expansion is not closed")? {
                '$' => drop(self.dollar(Atom::Unknown)?),
                '`' => self.backticks(false)?,
                character if character == open => depth += 1,
                character if character == close && depth == 0 => break,
                character if character == close => depth -= 1,
                _ => {}
            }
        }
        // A variable's value is evaluated in turn, and a subscript in it can hold `$(…)`.
        if !is_plain_arithmetic(&self.text[start..self.position - 1]) {
            self.nested.push(Nested::MayEvaluate);
        }
        Ok(())
    }

    /// Reads the rest of `${…}`.
    fn parameter(&mut self) -> Parsed<()> {
        let start = self.position;
        let mut plain = true;
        loop {
            if self.eat("<(") || self.eat(">(") {
                self.substitution()?;
                continue;
            }
            match self.take().ok_or("a `${` is not closed")? {
                '}' => break,
                '\\' => drop(self.take_raw()),
                '"' => self.double_quoted(&mut Vec::new())?,
                '$' => drop(self.dollar(Atom::Unknown)?),
                '`' => self.backticks(false)?,
                // Whether it quotes depends on the operator, and on the quotes around.
                '\'' => plain = false,
                _ => {}
            }
        }
        if !plain || !is_plain_parameter(&self.text[start..self.position - 1]) {
            self.nested.push(Nested::MayEvaluate);
        }
        Ok(())
    }

    fn substitution(&mut self) -> Parsed<()> {
        // The inner words are read again, when their own commands are looked at.
        let outer = std::mem::take(&mut self.nested);
        let tokens = self.deeper(|scanner| scanner.tokens(true))?;
        self.nested = outer;
        self.nested.push(Nested::Tokens(tokens));
        Ok(())
    }

    fn backticks(&mut self, in_quotes: bool) -> Parsed<()> {
        let escapable = if in_quotes { "$`\\\"" } else { "$`\\" };
        let mut script = String::new();
        loop {
            match self.take().ok_or("a backtick is not closed")? {
                '`' => break,
                '\\' if self.rest().starts_with(|next| escapable.contains(next)) => {
                    script.extend(self.take_raw());
                }
                character => script.push(character),
            }
        }
        self.nested.push(Nested::Script(script));
        Ok(())
    }
}

pub(super) fn is_plain_arithmetic(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_digit() || " \t\n+-*/%()<>=!&|^~?:,".contains(c))
}

/// Whether the inside of a `${…}` only reads a variable and reshapes its text.
fn is_plain_parameter(inner: &str) -> bool {
    let inner = match inner.strip_prefix('#') {
        Some(measured) if measured.starts_with(is_name_character) => measured,
        _ => inner,
    };
    let mut rest = inner.trim_start_matches(is_name_character);
    if rest.len() == inner.len() {
        let Some(after) = inner.strip_prefix(['@', '*', '#', '?', '-', '$']) else {
            return false;
        };
        rest = after;
    } else if is_name(&inner[..inner.len() - rest.len()])
        && let Some((index, after)) = rest.strip_prefix('[').and_then(|r| r.split_once(']'))
        && (index == "@" || is_plain_arithmetic(index))
    {
        rest = after;
    }
    match rest.strip_prefix(':') {
        Some(after) if after.starts_with('=') => false,
        Some(after) => after.starts_with(['-', '+', '?']) || is_plain_arithmetic(after),
        None => rest.is_empty() || rest.starts_with(['-', '+', '?', '#', '%', '/', '^', ',']),
    }
}
