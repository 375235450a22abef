//! What went wrong in a script, and where.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use rhai::{EvalAltResult, Position};

use crate::value;

const ABSENT: &str = "a value is absent, as is an argument that a call does not have. \
    Check for `()` first, or give a default with `??`";
const USAGES: [&str; 7] = [
    "on(name, [options], fn)",
    "tool(name, description, schema, [options], fn)",
    "command(name, description, fn)",
    "follow(fn)",
    "route(method, path, [options], fn)",
    "page(name, options)",
    "channel(name, [options], [fn])",
];

/// A script cannot be read, is wrong, or failed. It prints as `file:line:column: message`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScriptError {
    /// The script.
    pub path: PathBuf,
    /// The line and the column, from 1, unless it is about the whole file.
    pub position: Option<(usize, usize)>,
    /// What is wrong.
    pub message: String,
}

impl ScriptError {
    pub(crate) fn new(path: &Path, at: Position, message: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            position: line_and_column(at),
            message: message.to_string(),
        }
    }

    /// Points to the innermost place that `error` knows. Rhai drops the place of a broken limit on
    /// the way out of a function, and then `fallback` is used.
    pub(crate) fn from_eval(path: &Path, mut error: EvalAltResult, fallback: Position) -> Self {
        let mut at = fallback;
        loop {
            at = error.take_position().or_else(at);
            match error {
                EvalAltResult::ErrorInFunctionCall(_, _, inner, _) => error = *inner,
                innermost => return Self::new(path, at, describe(&innermost)),
            }
        }
    }
}

fn describe(error: &EvalAltResult) -> String {
    match error {
        EvalAltResult::ErrorRuntime(thrown, _) if !thrown.is_unit() => value::to_text(thrown),
        EvalAltResult::ErrorDataTooLarge(what, _) => {
            format!("over the memory limit: {}", what.to_lowercase())
        }
        EvalAltResult::ErrorStackOverflow(_) => crate::meter::TOO_DEEP.into(),
        EvalAltResult::ErrorFunctionNotFound(signature, _) => no_function(signature),
        EvalAltResult::ErrorDotExpr(why, _) if why.ends_with("'()'") => {
            let field = why.split('\'').nth(1).unwrap_or_default();
            format!("cannot read `.{field}`: {ABSENT}")
        }
        EvalAltResult::ErrorIndexingType(kind, _) if kind.starts_with("()") => {
            format!("cannot index: {ABSENT}")
        }
        EvalAltResult::ErrorMismatchDataType(wanted, kind, _) if kind == "()" => {
            format!("expected {wanted}: {ABSENT}")
        }
        other => other.to_string(),
    }
}

/// Rhai gives only the name and the types, in Rust's terms: `contains ((), &str | String)`.
fn no_function(signature: &str) -> String {
    let Some((name, types)) = signature.split_once(" (") else {
        return format!("there is no function `{signature}`");
    };
    let types = types.strip_suffix(')').unwrap_or(types).split(", ");
    let types = types
        .filter(|kind| !kind.is_empty())
        .map(|kind| match kind {
            "i64" => "integer",
            "f64" => "float",
            "Fn" => "function",
            _ if kind.contains("String") => "string",
            _ => kind,
        });
    let types: Vec<_> = types.collect();
    let usage = USAGES
        .iter()
        .find(|usage| usage.split('(').next() == Some(name));
    match (types.join(", "), usage) {
        (given, Some(usage)) => format!("`{name}` cannot take ({given}): write `{usage}`"),
        (given, _) if types.contains(&"()") => format!("`{name}` cannot take ({given}): {ABSENT}"),
        (given, _) if given.is_empty() => {
            format!("there is no function `{name}` without arguments")
        }
        (given, _) => format!("there is no function `{name}` that takes ({given})"),
    }
}

fn line_and_column(at: Position) -> Option<(usize, usize)> {
    Some((at.line()?, at.position().unwrap_or(1)))
}

/// `file:line:column`.
pub(crate) fn place(path: &Path, at: Position) -> String {
    format_place(path, line_and_column(at))
}

fn format_place(path: &Path, position: Option<(usize, usize)>) -> String {
    match position {
        Some((line, column)) => format!("{}:{line}:{column}", path.display()),
        None => path.display().to_string(),
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = format_place(&self.path, self.position);
        write!(f, "{place}: {}", self.message)
    }
}

impl std::error::Error for ScriptError {}
