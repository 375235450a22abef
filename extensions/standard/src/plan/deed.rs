//! What a phase's calls did, in a verb and an object.

use std::{collections::HashSet, path::PathBuf};

use serde::{Deserialize, Serialize};
use tenon_core::{Run, point::ToolOutput};

/// One call that succeeded.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Deed {
    kind: Kind,
    /// The file, so that it is counted once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

/// The most telling first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Edit,
    Command,
    Fetch,
    Read,
    Search,
    Other,
}

impl Deed {
    pub fn of(call: &ToolOutput, run: &Run) -> Option<Self> {
        let kind = match call.name.as_str() {
            "edit_file" | "write_file" => Kind::Edit,
            "bash" | "code_interpreter" => Kind::Command,
            "web_fetch" => Kind::Fetch,
            "read_file" => Kind::Read,
            "grep" | "glob" | "web_search" | "rag_search" | "wiki_search" => Kind::Search,
            _ => Kind::Other,
        };
        let path = call.args["path"].as_str();
        let path = path.filter(|_| matches!(kind, Kind::Edit | Kind::Read));
        let path = path.map(|path| PathBuf::from_iter(run.folder().join(path).components()));
        let path = path.map(|path| path.to_string_lossy().into_owned());
        // A command that failed has still run.
        (!call.is_error || kind == Kind::Command).then_some(Self { kind, path })
    }
}

/// The verb and the object for the most telling kind among `deeds`.
pub(super) fn sum_up(deeds: &[Deed]) -> Option<(String, String)> {
    let kind = deeds.iter().map(|deed| deed.kind).min()?;
    let mut seen = HashSet::new();
    let count = deeds
        .iter()
        .filter(|deed| deed.kind == kind)
        .filter(|deed| deed.path.as_ref().is_none_or(|path| seen.insert(path)))
        .count();
    let (verb, one, many) = match kind {
        Kind::Edit => ("edited", "file", "files"),
        Kind::Command => ("ran", "command", "commands"),
        Kind::Fetch => ("fetched", "page", "pages"),
        Kind::Read => ("read", "file", "files"),
        Kind::Search => ("ran", "search", "searches"),
        Kind::Other => ("made", "call", "calls"),
    };
    let noun = if count == 1 { one } else { many };
    Some((verb.to_owned(), format!("{count} {noun}")))
}
