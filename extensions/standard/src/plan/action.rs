//! What a phase's calls did, in a verb and an object.

use std::{collections::HashSet, path::PathBuf};

use serde::{Deserialize, Serialize};
use tenon_core::{Audience, Returns, Run, ToolKind, point::ToolOutput};

/// One call that succeeded.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Action {
    kind: Kind,
    /// The file that it edited or read, so that each file is counted once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

/// In order of priority: a phase is described by the first kind that it has.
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

impl Action {
    pub fn of(call: &ToolOutput, run: &Run) -> Option<Self> {
        let path = call.args["path"].as_str();
        let profile = &call.profile;
        // A tool that is open to everyone, such as a skill's reader, names no file of the user's.
        let names_file = path.is_some() && profile.audience != Some(Audience::Everyone);
        let kind = match (profile.kind, profile.returns) {
            (ToolKind::WritesFiles, _) if names_file => Kind::Edit,
            (ToolKind::RunsCommands, _) => Kind::Command,
            (_, Some(Returns::Matches)) => Kind::Search,
            (ToolKind::ReachesOutside, Some(Returns::Document)) => Kind::Fetch,
            (ToolKind::ReadsFiles, Some(Returns::Document)) if names_file => Kind::Read,
            _ => Kind::Other,
        };
        let path = path.filter(|_| matches!(kind, Kind::Edit | Kind::Read));
        let path = path.map(|path| PathBuf::from_iter(run.folder().join(path).components()));
        let path = path.map(|path| path.to_string_lossy().into_owned());
        // A command that failed has still run.
        (!call.is_error || kind == Kind::Command).then_some(Self { kind, path })
    }
}

/// The verb and the object for the kind of highest priority among `actions`.
pub(super) fn summarize(actions: &[Action]) -> Option<(String, String)> {
    let kind = actions.iter().map(|action| action.kind).min()?;
    let mut seen = HashSet::new();
    let count = actions
        .iter()
        .filter(|action| action.kind == kind)
        .filter(|action| action.path.as_ref().is_none_or(|path| seen.insert(path)))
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
