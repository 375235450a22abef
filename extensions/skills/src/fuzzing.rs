//! The way in for `fuzz/`.

use tenon_kit::markdown::pieces;

use crate::arguments::{Target, Values};

/// The text for the model, with the arguments that were typed.
pub fn prompt(template: &str, arguments: Option<&str>) -> Result<String, String> {
    values(template, arguments).fill(template, Target::Prompt)
}

/// The same for a line that the shell is to run.
pub fn shell_line(template: &str, arguments: &str) -> Result<String, String> {
    values(template, Some(arguments)).fill(template, Target::Shell)
}

fn values(template: &str, arguments: Option<&str>) -> Values {
    let names = Vec::from_iter(template.contains("$who").then(|| "who".to_owned()));
    Values::new(arguments, names, Vec::new(), &pieces(template))
}
