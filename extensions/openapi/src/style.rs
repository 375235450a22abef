//! How a value is written in a path, a query, a header, a cookie or a form.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// With `allowReserved`. What would end the value or the query is still escaped.
const ESCAPED_LESS: &AsciiSet = &ESCAPED
    .remove(b':')
    .remove(b'/')
    .remove(b'?')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b';');

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

impl Location {
    pub fn named(name: &Value) -> Option<Self> {
        Some(match name.as_str()? {
            "path" => Self::Path,
            "query" => Self::Query,
            "header" => Self::Header,
            "cookie" => Self::Cookie,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Delimited(&'static str),
    Label,
    Matrix,
    DeepObject,
    Json,
}

#[derive(Clone, Copy)]
pub(crate) struct Style {
    kind: Kind,
    explode: bool,
    /// `None` where nothing is escaped: in headers and multipart bodies.
    escaped: Option<&'static AsciiSet>,
}

/// A text as it is, nothing for null, and anything else as JSON.
pub(crate) fn to_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        // Models write `5.0` for an integer, and schemas allow it.
        Value::Number(n) if n.is_f64() => n.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}

pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

impl Style {
    /// The style of a parameter, or of a form field's `encoding`.
    pub fn of(from: &Value, location: Location, is_swagger: bool) -> Self {
        let usual = match location {
            _ if is_swagger => "csv",
            Location::Query | Location::Cookie => "form",
            Location::Path | Location::Header => "simple",
        };
        let name = from["style"]
            .as_str()
            .or(from["collectionFormat"].as_str())
            .unwrap_or(usual);
        let mut media = from["content"]
            .as_object()
            .into_iter()
            .flat_map(|all| all.keys());
        let kind = match name {
            _ if media.any(|media| media.contains("json")) => Kind::Json,
            "label" => Kind::Label,
            "matrix" => Kind::Matrix,
            "deepObject" => Kind::DeepObject,
            "spaceDelimited" | "ssv" => Kind::Delimited(" "),
            "pipeDelimited" | "pipes" => Kind::Delimited("|"),
            "tsv" => Kind::Delimited("\t"),
            _ => Kind::Delimited(","),
        };
        Self {
            kind,
            explode: from["explode"]
                .as_bool()
                .unwrap_or(matches!(name, "form" | "multi")),
            escaped: match location {
                Location::Header => None,
                Location::Query if from["allowReserved"] == true => Some(ESCAPED_LESS),
                _ => Some(ESCAPED),
            },
        }
    }

    pub fn unescaped(self) -> Self {
        Self {
            escaped: None,
            ..self
        }
    }

    fn text(self, text: &str) -> String {
        self.escaped.map_or_else(
            || text.to_owned(),
            |set| utf8_percent_encode(text, set).to_string(),
        )
    }

    /// The value's items, each with its key if it is an object's.
    fn items(self, value: &Value) -> Vec<(Option<String>, String)> {
        let text = |value| self.text(&to_text(value));
        match value {
            _ if self.kind == Kind::Json => vec![(None, self.text(&value.to_string()))],
            Value::Array(items) => items.iter().map(|item| (None, text(item))).collect(),
            Value::Object(fields) => {
                let set = fields.iter().filter(|(_, value)| !value.is_null());
                set.map(|(key, value)| (Some(self.text(key)), text(value)))
                    .collect()
            }
            one => vec![(None, text(one))],
        }
    }

    fn joined(self, value: &Value) -> String {
        let delimiter = match self.kind {
            Kind::Delimited(other) if other != "," => self.text(other),
            _ => ",".into(),
        };
        let items = self.items(value).into_iter();
        let flat: Vec<_> = items
            .flat_map(|(key, item)| key.into_iter().chain([item]))
            .collect();
        flat.join(&delimiter)
    }

    /// For a query, a cookie or a form: names and values, escaped.
    pub fn pairs(self, name: &str, value: &Value) -> Vec<(String, String)> {
        let deep = |(key, value): (&str, &Value)| self.pairs(&format!("{name}[{key}]"), value);
        match value {
            Value::Null => Vec::new(),
            Value::Object(fields) if self.kind == Kind::DeepObject => fields
                .iter()
                .flat_map(|(key, value)| deep((key, value)))
                .collect(),
            Value::Array(items) if self.kind == Kind::DeepObject => {
                let each = items.iter().enumerate();
                each.flat_map(|(index, item)| deep((&index.to_string(), item)))
                    .collect()
            }
            _ if self.explode => {
                let items = self.items(value).into_iter();
                items
                    .map(|(key, item)| (key.unwrap_or_else(|| self.text(name)), item))
                    .collect()
            }
            _ => vec![(self.text(name), self.joined(value))],
        }
    }

    /// For a path or a header.
    pub fn single(self, name: &str, value: &Value) -> String {
        let (prefix, between) = match self.kind {
            Kind::Matrix => {
                let each = self
                    .pairs(name, value)
                    .into_iter()
                    .map(|(name, value)| match &*value {
                        "" => format!(";{name}"),
                        _ => format!(";{name}={value}"),
                    });
                return each.collect();
            }
            Kind::Label => (".", "."),
            _ => ("", ","),
        };
        if !self.explode {
            return [prefix, &self.joined(value)].concat();
        }
        let items = self.items(value).into_iter();
        let items: Vec<_> = items
            .map(|(key, item)| key.map_or(item.clone(), |key| format!("{key}={item}")))
            .collect();
        [prefix, &items.join(between)].concat()
    }
}
