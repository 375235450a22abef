//! Just enough JSON to build with no download. For more, `cargo add serde_json` and drop this file.

use std::{fmt, iter::Peekable, ops::Index, str::Chars};

#[derive(Debug, Clone, PartialEq)]
pub enum Json {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    pub fn parse(text: &str) -> Option<Self> {
        value(&mut text.chars().peekable())
    }

    /// An object with one key.
    pub fn entry(key: &str, value: impl Into<Self>) -> Self {
        Self::Object(vec![(key.to_owned(), value.into())])
    }

    /// Empty if it is not a text.
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            _ => "",
        }
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// A key that is not there is null.
impl Index<&str> for Json {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        let Self::Object(entries) = self else {
            return &Self::Null;
        };
        let entry = entries.iter().find(|(name, _)| name == key);
        entry.map_or(&Self::Null, |(_, value)| value)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => {
                let escape = |c: char| match c {
                    '"' | '\\' | '\0'..='\x1f' => format!("\\u{:04x}", u32::from(c)),
                    _ => c.to_string(),
                };
                write!(f, "\"{}\"", text.chars().map(escape).collect::<String>())
            }
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(f, "[{}]", items.join(","))
            }
            Self::Object(entries) => {
                let show =
                    |(key, value): &(String, Self)| format!("{}:{value}", Self::from(&**key));
                let entries: Vec<_> = entries.iter().map(show).collect();
                write!(f, "{{{}}}", entries.join(","))
            }
        }
    }
}

type Input<'a> = Peekable<Chars<'a>>;

/// Takes `wanted` if it comes next, after any spaces.
fn take(input: &mut Input, wanted: char) -> Option<char> {
    while input.next_if(char::is_ascii_whitespace).is_some() {}
    input.next_if_eq(&wanted)
}

fn value(input: &mut Input) -> Option<Json> {
    if take(input, '"').is_some() {
        return text(input).map(Json::Text);
    }
    if take(input, '[').is_some() {
        return until(input, ']', value).map(Json::List);
    }
    if take(input, '{').is_some() {
        return until(input, '}', entry).map(Json::Object);
    }
    let is_part = |c: &char| c.is_ascii_alphanumeric() || "+-.".contains(*c);
    let word: String = std::iter::from_fn(|| input.next_if(is_part)).collect();
    match word.as_str() {
        "null" => Some(Json::Null),
        "true" | "false" => Some(Json::Bool(word == "true")),
        number => number.parse().ok().map(Json::Number),
    }
}

fn entry(input: &mut Input) -> Option<(String, Json)> {
    take(input, '"')?;
    let key = text(input)?;
    take(input, ':')?;
    Some((key, value(input)?))
}

fn until<T>(input: &mut Input, end: char, item: fn(&mut Input) -> Option<T>) -> Option<Vec<T>> {
    let mut items = Vec::new();
    while take(input, end).is_none() {
        if !items.is_empty() {
            take(input, ',')?;
        }
        items.push(item(input)?);
    }
    Some(items)
}

/// In UTF-16, since two escapes may make one character.
fn text(input: &mut Input) -> Option<String> {
    let mut units = Vec::new();
    loop {
        match input.next()? {
            '"' => return String::from_utf16(&units).ok(),
            '\\' => units.push(match input.next()? {
                'b' => 8,
                't' => 9,
                'n' => 10,
                'f' => 12,
                'r' => 13,
                'u' => u16::from_str_radix(&input.take(4).collect::<String>(), 16).ok()?,
                plain => u16::try_from(plain).ok()?,
            }),
            plain => units.extend_from_slice(plain.encode_utf16(&mut [0; 2])),
        }
    }
}
