//! Front matter as YAML, read within limits.

use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use crate::yaml;

pub(crate) enum Aliases {
    Bounded,
    /// For reading field by field, where a limit on each field would not limit their sum.
    Refused,
}

pub(crate) struct Invalid {
    /// Counted from 1, within the YAML.
    pub line: usize,
    pub why: String,
}

pub(crate) fn parse(text: &str, aliases: Aliases) -> Result<Map<String, Value>, Invalid> {
    let options = yaml::options! {
        budget: yaml::budget! {
            max_depth: 32,
            max_nodes: 20_000,
            max_total_scalar_bytes: 4 << 20,
            max_aliases: match aliases {
                Aliases::Bounded => 1_000,
                Aliases::Refused => 0,
            },
        },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        // `no`, `007` and a hash such as `12e999` are meant as text.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    };
    match yaml::parse(text, options).map(yaml::Node::into_json) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err(Invalid {
            line: 1,
            why: "expected `key: value` lines".into(),
        }),
        Err(error) => Err(Invalid {
            line: error.line.map_or(1, |line| file_line(text, line as usize)),
            why: without_position(&error.message),
        }),
    }
}

/// Converts the parser's line number, which also counts a lone CR, to one that counts only LF.
fn file_line(text: &str, line: usize) -> usize {
    let ends = text.match_indices(['\n', '\r']);
    let ends = ends.filter(|&(at, _)| !text[at..].starts_with("\r\n"));
    let before = ends.take(line.saturating_sub(1));
    1 + before.filter(|&(_, end)| end == "\n").count()
}

/// The parser counts lines from the start of the YAML, which is not the start of the file.
fn without_position(message: &str) -> String {
    let cut = message.split_once(" at line ");
    cut.map_or(message, |(why, _)| why).to_owned()
}
