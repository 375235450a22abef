//! What went wrong in a script, and where.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use rhai::{EvalAltResult, Position};

use crate::value;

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
    /// the way out of a function, and `fallback` stands in.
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
        other => other.to_string(),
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
