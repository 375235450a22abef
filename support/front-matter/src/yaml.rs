//! Reading YAML within bounds.

use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy, UserMessageFormatter};

pub(crate) struct Fault {
    /// Counted from 1, within the YAML.
    pub line: usize,
    pub why: String,
}

pub(crate) enum Aliases {
    Bounded,
    /// For reading field by field, where a bound on each would not bound the sum.
    Refused,
}

pub(crate) fn fields(yaml: &str, aliases: Aliases) -> Result<Map<String, Value>, Fault> {
    let options = serde_saphyr::options! {
        // They count what aliases expand to, so a small file cannot fill the memory.
        budget: serde_saphyr::budget! {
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
    match serde_saphyr::from_str_with_options(yaml, options) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err(Fault {
            line: 1,
            why: "expected `key: value` lines".into(),
        }),
        Err(error) => Err(Fault {
            line: error
                .location()
                .and_then(|at| usize::try_from(at.line()).ok())
                .map_or(1, |line| line_by_feeds(yaml, line)),
            why: match error.budget_breach() {
                Some(_) => {
                    "it is nested too deeply, or too large once its aliases are expanded".into()
                }
                None => without_position(&error.render_with_formatter(&UserMessageFormatter)),
            },
        }),
    }
}

/// To the parser a lone CR ends a line too, which it does not anywhere else in the file.
fn line_by_feeds(yaml: &str, line: usize) -> usize {
    let ends = yaml.match_indices(['\n', '\r']);
    let ends = ends.filter(|&(at, _)| !yaml[at..].starts_with("\r\n"));
    let before = ends.take(line.saturating_sub(1));
    1 + before.filter(|&(_, end)| end == "\n").count()
}

/// The parser counts lines from the start of the YAML, which is not the start of the file.
fn without_position(message: &str) -> String {
    let cut = message.split_once(" at line ");
    cut.map_or(message, |(why, _)| why).to_owned()
}
