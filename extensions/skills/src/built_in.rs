//! The skill that is part of the program.

use tenon_core::Run;
use tenon_kit::{serving::is_owner, small_model};

use crate::{Scope, Skill};

const NAME: &str = "write-extension";

pub(crate) fn skill() -> Skill {
    Skill {
        name: NAME.into(),
        description: "Write and test a Tenon extension: a guard, tool or command for this agent."
            .into(),
        scope: Scope::Bundled,
        is_command: false,
        path: "(bundled)".into(),
        folder: "(bundled)".into(),
        model_invocable: true,
        user_invocable: true,
        warnings: Vec::new(),
        ignored: Vec::new(),
        project: None,
        file: "(bundled)".into(),
        argument_hint: Some("[what it should do]".into()),
        has_guards: false,
    }
}

/// Only the program's owner can install an extension, and the built-in model cannot write one.
pub(crate) fn suits(run: &Run) -> bool {
    is_owner(run.options()) && run.parent().is_none() && !small_model::serves(run)
}

pub(crate) fn instructions(arguments: Option<&str>) -> String {
    let text = include_str!("write-extension.md").trim_end();
    match arguments.filter(|arguments| !arguments.trim().is_empty()) {
        Some(arguments) => format!("{text}\n\nARGUMENTS: {arguments}"),
        None => text.into(),
    }
}
