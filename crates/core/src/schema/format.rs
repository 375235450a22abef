//! `format` and the `content*` keywords. Drafts up to 7 assert them; later ones only describe.

use std::net::{Ipv4Addr, Ipv6Addr};

use base64::{Engine, engine::general_purpose::STANDARD};
use fancy_regex::Regex;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Draft, compile::regex};

const LABEL: &str = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?";
const ATOM: &str = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~\-\x{80}-\x{10FFFF}]+";
const NOT_ASCII: &str = r"\x{A0}-\x{10FFFF}";
const SCHEME: &str = "[A-Za-z][A-Za-z0-9+.-]*:";
const POINTER: &str = "(/([^~]|~[01])*)?";
const TIME: &str = r"([01][0-9]|2[0-3]):[0-5][0-9]:([0-5][0-9]|60)(\.[0-9]+)?([Zz]|[+-]([01][0-9]|2[0-3]):[0-5][0-9])";

pub(super) struct Format {
    /// What is said of a string that is not of it, after the string.
    pub complaint: String,
    shape: Option<Regex>,
    test: fn(&str) -> bool,
}

impl Format {
    /// Those that `schema` asserts. An unknown name asserts nothing.
    pub fn asserted(schema: &Value, draft: Draft) -> Vec<Self> {
        if draft > Draft::V7 {
            return Vec::new();
        }
        let named = schema["format"]
            .as_str()
            .and_then(|name| Self::named(name, draft));
        let content = Self::content(schema).filter(|_| draft >= Draft::V6);
        named.into_iter().chain(content).collect()
    }

    pub fn accepts(&self, text: &str) -> bool {
        let has_shape = |shape: &Regex| shape.is_match(text).unwrap_or(false);
        let test = self.test;
        self.shape.as_ref().is_none_or(has_shape) && test(text)
    }

    fn named(name: &str, draft: Draft) -> Option<Self> {
        let mut test: fn(&str) -> bool = |_| true;
        let mut shape = None;
        match name {
            "date" => test = is_date,
            "time" => shape = Some(TIME.to_owned()),
            "date-time" => {
                shape = Some(format!(".{{10}}[Tt]{TIME}"));
                test = |text| text.get(..10).is_some_and(is_date);
            }
            "email" => {
                shape = Some(format!(
                    r#"({ATOM}(\.{ATOM})*|"[ -~]+")@({LABEL}(\.{LABEL})*|\[[!-Z]+\]|\[IPv6:[0-9a-fA-F:.]+\])"#
                ))
            }
            "hostname" => {
                shape = Some(format!(r"{LABEL}(\.{LABEL})*"));
                test = |text| text.len() <= 253;
            }
            "ipv4" => test = |text| text.parse::<Ipv4Addr>().is_ok(),
            "ipv6" => test = |text| text.parse::<Ipv6Addr>().is_ok(),
            "regex" => test = |text| regex(text).is_ok(),
            "uri" => shape = Some(format!("{SCHEME}{}", uri_reference(""))),
            "uri-reference" if draft >= Draft::V6 => {
                shape = Some(uri_reference(""));
                test = has_scheme_or_none;
            }
            "uri-template" if draft >= Draft::V6 => {
                shape = Some(r"([^{}\s%]|%[0-9A-Fa-f]{2}|\{[^{}\s]+\})*".to_owned())
            }
            "json-pointer" if draft >= Draft::V6 => shape = Some(POINTER.to_owned()),
            "relative-json-pointer" if draft >= Draft::V7 => {
                shape = Some(format!("(0|[1-9][0-9]*)(#|{POINTER})"))
            }
            "iri" if draft >= Draft::V7 => {
                shape = Some(format!("{SCHEME}{}", uri_reference(NOT_ASCII)))
            }
            "iri-reference" if draft >= Draft::V7 => {
                shape = Some(uri_reference(NOT_ASCII));
                test = has_scheme_or_none;
            }
            _ => return None,
        }
        let shape = shape.map(|shape| Regex::new(&format!("^(?:{shape})$")));
        Some(Self {
            complaint: format!("is not a \"{name}\""),
            shape: shape.transpose().ok()?,
            test,
        })
    }

    fn content(schema: &Value) -> Option<Self> {
        let is_json = schema["contentMediaType"] == "application/json";
        let is_base64 = schema["contentEncoding"] == "base64";
        let test: fn(&str) -> bool = match (is_json, is_base64) {
            (false, false) => return None,
            (false, true) => |text| STANDARD.decode(text).is_ok(),
            (true, false) => |text| is_json_text(text.as_bytes()),
            (true, true) => |text| {
                STANDARD
                    .decode(text)
                    .is_ok_and(|bytes| is_json_text(&bytes))
            },
        };
        let what = if is_json {
            "\"application/json\" media type"
        } else {
            "\"base64\" content encoding"
        };
        Some(Self {
            complaint: format!("is not compliant with {what}"),
            shape: None,
            test,
        })
    }
}

/// The characters that a URI may have, with `more`, and at most one fragment.
fn uri_reference(more: &str) -> String {
    let part = format!(r"([A-Za-z0-9\-._~:/?@!$&'()*+,;={more}]|%[0-9A-Fa-f]{{2}})*");
    format!(r"(([^/\s]*//)\[[0-9A-Fa-f:.]+\])?{part}(#{part})?")
}

/// A colon before any slash must end a scheme.
fn has_scheme_or_none(text: &str) -> bool {
    let first_segment = text.split(['/', '?', '#']).next().unwrap_or_default();
    first_segment.split_once(':').is_none_or(|(scheme, _)| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "+.-".contains(c);
        scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && scheme.chars().all(is_allowed)
    })
}

fn is_json_text(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

fn is_date(text: &str) -> bool {
    let number = |part: &str, length| {
        let is_digits = part.len() == length && part.bytes().all(|byte| byte.is_ascii_digit());
        part.parse::<u32>().ok().filter(|_| is_digits)
    };
    let [year, month, day] = Vec::from_iter(text.split('-'))[..] else {
        return false;
    };
    let (Some(year), Some(month), Some(day)) = (number(year, 4), number(month, 2), number(day, 2))
    else {
        return false;
    };
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match month {
        1 | 3 | 5 | 7 | 8 | 10 | 12 => 31,
        4 | 6 | 9 | 11 => 30,
        2 => 28 + u32::from(is_leap),
        _ => 0,
    };
    (1..=days).contains(&day)
}
