//! What a model is told of a value that breaks a rule.

use std::cmp::Ordering::Less;

use serde_json::Value;

use super::{Rule, Type};

/// How many of an `enum`'s values are named.
const OPTIONS_SHOWN: usize = 3;

impl Rule {
    /// For the rules that have nothing to add to the fact that `value` breaks them.
    pub(super) fn complaint(&self, value: &Value) -> String {
        match self {
            Self::Type(types) => {
                let names = types.iter().map(|it| format!("\"{}\"", it.name()));
                let names = Vec::from_iter(names).join(", ");
                format!("{value} is not of type{} {names}", plural(types.len()))
            }
            Self::Const(expected) => format!("{expected} was expected"),
            Self::Enum(options) => not_one_of(value, options),
            Self::Bound {
                limit,
                refuses,
                is_exclusive,
            } => {
                let (side, bound) = match refuses {
                    Less => ("less", "minimum"),
                    _ => ("greater", "maximum"),
                };
                let or_equal = if *is_exclusive { " or equal to" } else { "" };
                format!("{value} is {side} than{or_equal} the {bound} of {limit}")
            }
            Self::MultipleOf(factor) => format!("{value} is not a multiple of {factor}"),
            Self::Size { of, limit, refuses } => {
                let verb = match (of, refuses) {
                    (Type::String, Less) => "is shorter",
                    (Type::String, _) => "is longer",
                    (_, Less) => "has less",
                    _ => "has more",
                };
                format!("{value} {verb} than {}", counted(*limit, *of))
            }
            Self::Pattern(pattern, _) => format!("{value} does not match \"{pattern}\""),
            Self::Format(format) => format!("{value} {}", format.complaint),
            Self::UniqueItems => format!("{value} has non-unique elements"),
            Self::AnyOf(_) => under(value, "not valid under any", "anyOf"),
            Self::Not(_, schema) => format!("{schema} is not allowed for {value}"),
            _ => format!("False schema does not allow {value}"),
        }
    }
}

pub(super) fn one_of(value: &Value, fitting: usize) -> String {
    match fitting {
        0 => under(value, "not valid under any", "oneOf"),
        _ => under(value, "valid under more than one", "oneOf"),
    }
}

/// The sentence that lists a tool's arguments; empty if its schema names none.
pub(crate) fn arguments_of(schema: &Value) -> String {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let mut arguments = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let types = match &property["type"] {
            Value::Array(types) => types.as_slice(),
            one => std::slice::from_ref(one),
        };
        let types = types.iter().filter_map(Value::as_str);
        let mut facts = Vec::from_iter(types.filter(|it| *it != "null"));
        facts.extend(required.iter().any(|it| it == name).then_some("required"));
        arguments.push(match facts.as_slice() {
            [] => name.clone(),
            _ => format!("{name} ({})", facts.join(", ")),
        });
    }
    if arguments.is_empty() {
        return String::new();
    }
    let list = tenon_text::one_line(&arguments.join(", "), 1000);
    format!(". Valid arguments: {list}")
}

fn under(value: &Value, verdict: &str, keyword: &str) -> String {
    format!("{value} is {verdict} of the schemas listed in the '{keyword}' keyword")
}

/// `found` items fit, which is less than `min` or more than `max`.
pub(super) fn contains(
    value: &Value,
    found: usize,
    min: Option<usize>,
    max: Option<usize>,
) -> String {
    let (side, limit) = match (min, max) {
        (_, Some(max)) if found > max => ("more", max),
        (Some(min), _) => ("less", min),
        _ => return format!("None of {value} are valid under the given schema"),
    };
    let limit = counted(limit, Type::Array);
    format!("{value} has {side} than {limit} valid under the given schema")
}

/// `what` is such as `Additional properties`.
pub(super) fn not_allowed(what: &str, names: &[String]) -> String {
    let verb = if names.len() == 1 { "was" } else { "were" };
    format!(
        "{what} are not allowed ('{}' {verb} unexpected)",
        names.join("', '")
    )
}

fn not_one_of(value: &Value, options: &[Value]) -> String {
    let mut names = Vec::from_iter(options.iter().take(OPTIONS_SHOWN).map(Value::to_string));
    let Some(mut last) = names.pop() else {
        return format!("Empty \"enum\" does not allow {value}");
    };
    if options.len() > OPTIONS_SHOWN {
        last = format!("{} other candidates", options.len() - names.len());
    }
    let or = if names.is_empty() { "" } else { " or " };
    format!("{value} is not one of {}{or}{last}", names.join(", "))
}

fn counted(count: usize, of: Type) -> String {
    match of {
        Type::String => format!("{count} character{}", plural(count)),
        Type::Array => format!("{count} item{}", plural(count)),
        _ if count == 1 => "1 property".to_owned(),
        _ => format!("{count} properties"),
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
