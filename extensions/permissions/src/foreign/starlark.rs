//! The part of Starlark that rule files are written in: calls, texts, lists, `+`, names and `for`.
//!
//! A statement with anything else is an error of its own, and the others still count.

use std::collections::HashMap;

/// Bounds the work on a file, in statements and in the texts that its values hold.
const BUDGET: usize = 1_000_000;
const MAX_DEPTH: usize = 16;
const UNKNOWN: &str =
    "Tenon reads only calls, texts, lists, `+`, names and `for`: write the rules out";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Text(String),
    List(Vec<Value>),
}

#[derive(Debug)]
pub(super) struct Call {
    pub line: usize,
    pub name: String,
    /// Each with its name, unless it is given by position.
    arguments: Vec<(Option<String>, Value)>,
}

#[derive(Debug)]
pub(super) struct Error {
    pub line: usize,
    pub why: String,
}

impl Value {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::List(_) => None,
        }
    }

    pub fn list(&self) -> Option<&[Self]> {
        match self {
            Self::Text(_) => None,
            Self::List(items) => Some(items),
        }
    }

    /// How much it takes of the budget, with each level of nesting costing more.
    fn size(&self, depth: usize) -> usize {
        match self {
            Self::Text(text) => 1 + text.len() / 16,
            Self::List(_) if depth > MAX_DEPTH => BUDGET,
            Self::List(items) => 1 + items.iter().map(|it| it.size(depth + 1)).sum::<usize>(),
        }
    }
}

impl Call {
    pub fn argument(&self, name: &str, position: Option<usize>) -> Option<&Value> {
        let mut arguments = self.arguments.iter().enumerate();
        let found = arguments.find(|(index, (key, _))| match key {
            Some(key) => key == name,
            None => position == Some(*index),
        });
        found.map(|(_, (_, value))| value)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(|(key, _)| key.as_deref())
    }
}

/// The calls that running `text` would make.
pub(super) fn calls(text: &str) -> Vec<Result<Call, Error>> {
    let mut run = Evaluation {
        names: HashMap::new(),
        calls: Vec::new(),
        budget: BUDGET,
    };
    run.block(&statements(text), 0);
    run.calls
}

struct Evaluation {
    names: HashMap<String, Value>,
    calls: Vec<Result<Call, Error>>,
    budget: usize,
}

impl Evaluation {
    fn block(&mut self, mut statements: &[Statement], depth: usize) {
        while let Some((statement, rest)) = statements.split_first() {
            let is_inside = |it: &&Statement| it.indent > statement.indent;
            let opens_block = statement.tokens.last() == Some(&Token::Mark(':'));
            let length = rest.iter().take_while(is_inside).count();
            let (body, after) = rest.split_at(if opens_block { length } else { 0 });
            if let Err(why) = self.statement(statement, body, depth) {
                let line = statement.line;
                let why = why.to_owned();
                self.calls.push(Err(Error { line, why }));
            }
            statements = if self.budget == 0 { &[] } else { after };
        }
    }

    fn statement(&mut self, statement: &Statement, body: &[Statement], depth: usize) -> Parsed<()> {
        use Token::{Mark, Name, Text};
        self.spend(statement.tokens.iter().map(Token::size).sum())?;
        match statement.tokens.as_slice() {
            [Text(_)] => {}
            [Name(name), Mark('='), value @ ..] => {
                // A name whose value is not understood must not keep an older one.
                let value = self.whole_value(value);
                self.names.remove(name);
                self.names.insert(name.clone(), value?);
            }
            [Name(start), Name(name), Name(within), list @ .., Mark(':')]
                if start == "for" && within == "in" && depth < MAX_DEPTH =>
            {
                for item in self.whole_value(list)?.list().ok_or(UNKNOWN)? {
                    self.spend(1)?;
                    self.names.insert(name.clone(), item.clone());
                    self.block(body, depth + 1);
                }
            }
            [Name(name), Mark('('), arguments @ .., Mark(')')] => {
                let arguments = self.arguments(arguments)?;
                self.calls.push(Ok(Call {
                    line: statement.line,
                    name: name.clone(),
                    arguments,
                }));
            }
            _ => return Err(UNKNOWN),
        }
        Ok(())
    }

    fn arguments(&mut self, mut tokens: &[Token]) -> Parsed<Vec<(Option<String>, Value)>> {
        let mut arguments = Vec::new();
        while !tokens.is_empty() {
            let mut key = None;
            if let [Token::Name(name), Token::Mark('='), rest @ ..] = tokens {
                key = Some(name.clone());
                tokens = rest;
            }
            arguments.push((key, self.value(&mut tokens, 0)?));
            if !take(&mut tokens, ',') && !tokens.is_empty() {
                return Err(UNKNOWN);
            }
        }
        Ok(arguments)
    }

    fn whole_value(&mut self, mut tokens: &[Token]) -> Parsed<Value> {
        let value = self.value(&mut tokens, 0)?;
        tokens.is_empty().then_some(value).ok_or(UNKNOWN)
    }

    fn value(&mut self, tokens: &mut &[Token], depth: usize) -> Parsed<Value> {
        let mut sum = self.term(tokens, depth)?;
        while take(tokens, '+') {
            match (&mut sum, self.term(tokens, depth)?) {
                (Value::Text(text), Value::Text(more)) => *text += &more,
                (Value::List(items), Value::List(more)) => items.extend(more),
                _ => return Err("a text and a list cannot be added"),
            }
        }
        Ok(sum)
    }

    fn term(&mut self, tokens: &mut &[Token], depth: usize) -> Parsed<Value> {
        let value = match tokens.split_off_first().ok_or(UNKNOWN)? {
            Token::Text(text) => Value::Text(text.clone()),
            Token::Name(name) => self.names.get(name).ok_or(UNKNOWN)?.clone(),
            Token::Mark('[') if depth < MAX_DEPTH => {
                let mut items = Vec::new();
                while !take(tokens, ']') {
                    items.push(self.value(tokens, depth + 1)?);
                    if !take(tokens, ',') && tokens.first() != Some(&Token::Mark(']')) {
                        return Err(UNKNOWN);
                    }
                }
                Value::List(items)
            }
            Token::Mark(_) => return Err(UNKNOWN),
        };
        self.spend(value.size(0))?;
        Ok(value)
    }

    fn spend(&mut self, cost: usize) -> Parsed<()> {
        self.budget = self.budget.saturating_sub(cost);
        let too_much = "the file is too large to read from here on";
        (self.budget > 0).then_some(()).ok_or(too_much)
    }
}

type Parsed<T> = Result<T, &'static str>;

fn take(tokens: &mut &[Token], mark: char) -> bool {
    let is_next = tokens.first() == Some(&Token::Mark(mark));
    is_next && tokens.split_off_first().is_some()
}

#[derive(PartialEq)]
enum Token {
    Name(String),
    Text(String),
    Mark(char),
}

impl Token {
    /// How much it takes of the budget. A name is copied each time that a loop passes it.
    fn size(&self) -> usize {
        match self {
            Self::Name(name) => 1 + name.len() / 16,
            Self::Text(_) | Self::Mark(_) => 1,
        }
    }
}

/// A line, with those that its open brackets take in.
struct Statement {
    line: usize,
    indent: usize,
    tokens: Vec<Token>,
}

fn statements(text: &str) -> Vec<Statement> {
    let mut statements: Vec<Statement> = Vec::new();
    let mut rest = text;
    let mut line = 1;
    let mut line_start = 0;
    let mut open_brackets = 0_usize;
    let mut is_continued = false;
    while let Some(first) = rest.chars().next() {
        let column = text.len() - rest.len() - line_start;
        let (token, length) = token(rest, first);
        match &token {
            Some(Token::Mark('(' | '[' | '{')) => open_brackets += 1,
            Some(Token::Mark(')' | ']' | '}')) => open_brackets = open_brackets.saturating_sub(1),
            // A bracket that is never closed must not take the later rules with it.
            Some(Token::Name(name)) if column == 0 && name.ends_with("_rule") => {
                open_brackets = 0;
                is_continued = false;
            }
            None if first == '\n' => {
                line_start = text.len() - rest.len() + 1;
                is_continued &= open_brackets > 0;
            }
            _ => {}
        }
        if let Some(token) = token {
            match statements.last_mut().filter(|_| is_continued) {
                Some(statement) => statement.tokens.push(token),
                None => statements.push(Statement {
                    line,
                    indent: column,
                    tokens: vec![token],
                }),
            }
            is_continued = true;
        }
        line += rest[..length].matches('\n').count();
        rest = &rest[length..];
    }
    statements
}

/// The token that `text` begins with, unless that is space or a comment, and its length.
fn token(text: &str, first: char) -> (Option<Token>, usize) {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let until = |end: &dyn Fn(char) -> bool| text.find(end).unwrap_or(text.len());
    match first {
        '#' => (None, until(&|c| c == '\n')),
        '\\' if text.starts_with("\\\n") => (None, 2),
        '"' | '\'' => string(text, false),
        'r' if text[1..].starts_with(['"', '\'']) => {
            let (token, length) = string(&text[1..], true);
            (token, length + 1)
        }
        _ if first.is_whitespace() => (None, first.len_utf8()),
        _ if is_in_name(first) => {
            let length = until(&|c| !is_in_name(c));
            (Some(Token::Name(text[..length].to_owned())), length)
        }
        _ => (Some(Token::Mark(first)), first.len_utf8()),
    }
}

/// One that is not closed, or has a rare escape, is a stray quote that no statement accepts.
fn string(text: &str, is_raw: bool) -> (Option<Token>, usize) {
    let triple = ["\"\"\"", "'''"]
        .into_iter()
        .find(|it| text.starts_with(it));
    let quote = triple.unwrap_or(&text[..1]);
    let mut content = Some(String::new());
    let mut characters = text.char_indices().skip(quote.len());
    while let Some((at, character)) = characters.next() {
        if text[at..].starts_with(quote) {
            let token = content.map_or(Token::Mark('"'), Token::Text);
            return (Some(token), at + quote.len());
        }
        let piece = match character {
            '\n' if triple.is_none() => return (Some(Token::Mark('"')), at),
            '\\' => match characters.next().map_or('\\', |(_, next)| next) {
                next if is_raw => Some(format!("\\{next}")),
                'n' => Some("\n".to_owned()),
                't' => Some("\t".to_owned()),
                'r' => Some("\r".to_owned()),
                '\n' => Some(String::new()),
                next @ ('\\' | '"' | '\'') => Some(next.into()),
                'x' | 'u' | 'U' | '0'..='7' | 'a' | 'b' | 'f' | 'v' => None,
                next => Some(format!("\\{next}")),
            },
            _ => Some(character.into()),
        };
        content = content.zip(piece).map(|(content, piece)| content + &piece);
    }
    (Some(Token::Mark('"')), text.len())
}
