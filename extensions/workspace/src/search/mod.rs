//! `grep` and `glob`.

mod lines;
mod listing;
mod matches;
mod names;
mod walk;

use lines::LineSearch;
use listing::Listing;
use matches::Report;
use names::NameSearch;
use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{Effects, Output, Returns, Run, ToolKind, ToolProfile};

use crate::{
    missing,
    path::ResolvedPath,
    tool::{Action, Shared},
};

const MOST_CONTEXT_LINES: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Grep {
    /// Start with (?i) to ignore case.
    pattern: String,
    /// A folder or file.
    path: Option<String>,
    /// Only such files, as in *.rs
    glob: Option<String>,
    /// Lines around each match.
    context: Option<usize>,
    files_only: Option<bool>,
    /// Matches for each file.
    count: Option<bool>,
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    /// Results to skip.
    offset: Option<u64>,
}

impl Action for Grep {
    const NAME: &'static str = "grep";
    const DESCRIPTION: &'static str = "Search inside files with a regular expression.";

    fn profile() -> ToolProfile {
        ToolProfile::new(ToolKind::ReadsFiles)
            .title("Search in files")
            .summary("{pattern} {path} {glob}")
            .returns(Returns::Matches)
    }

    async fn effects(self, run: &Run) -> Result<Effects, String> {
        let root = ResolvedPath::for_gates(run, &self.path.unwrap_or_default())?;
        Ok(Effects::default().read(root.real))
    }

    async fn execute(self, run: &Run, _: &Shared) -> Result<Output, String> {
        let root = ResolvedPath::for_execution(run, &self.path.unwrap_or_default())?;
        let report = if self.count == Some(true) {
            Report::Counts
        } else if self.files_only == Some(true) {
            Report::Files
        } else {
            let context = self.context.unwrap_or(0).min(MOST_CONTEXT_LINES);
            Report::Lines { context }
        };
        let search = LineSearch::new(&self.pattern, self.glob.as_deref(), report)?;
        let kind = match root.real.metadata() {
            Ok(kind) => kind,
            Err(error) => {
                let hint = missing::hint(run, &root, Self::NAME).await;
                return Err(root.cannot("search", error) + &hint);
            }
        };
        if !kind.is_dir() && !kind.is_file() {
            return Err(root.cannot("search", "it is a pipe, socket or device"));
        }
        let listing = Listing::new(self.offset, self.limit);
        let listing = walk::search(run, root, None, Box::new(search), listing).await?;
        Ok(listing
            .finish("No matches. Ignored and binary files are not searched.")
            .into())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Glob {
    pattern: String,
    /// The folder to start in.
    path: Option<String>,
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    /// Results to skip.
    offset: Option<u64>,
}

impl Action for Glob {
    const NAME: &'static str = "glob";
    const DESCRIPTION: &'static str = "List files by a name pattern such as **/*.rs";

    fn profile() -> ToolProfile {
        ToolProfile::new(ToolKind::ReadsFiles)
            .title("List files")
            .summary("{pattern} {path}")
            .returns(Returns::Matches)
    }

    async fn effects(self, run: &Run) -> Result<Effects, String> {
        let (folder, _) = names::split(self.path.as_deref(), &self.pattern);
        Ok(Effects::default().read(ResolvedPath::for_gates(run, &folder)?.real))
    }

    async fn execute(self, run: &Run, _: &Shared) -> Result<Output, String> {
        let (folder, pattern) = names::split(self.path.as_deref(), &self.pattern);
        let root = ResolvedPath::for_execution(run, &folder)?;
        let search = NameSearch::new(pattern)?;
        if let Some(error) = root.real.read_dir().err() {
            let hint = missing::hint(run, &root, Self::NAME).await;
            return Err(root.cannot("list", error) + &hint);
        }
        let depth = search.depth;
        let listing = Listing::new(self.offset, self.limit);
        let listing = walk::search(run, root.clone(), depth, Box::new(search), listing).await?;
        let mut hint = String::new();
        if listing.is_empty() && !pattern.contains(names::WILDCARDS) {
            let real = root.real.join(pattern);
            hint = missing::hint(run, &ResolvedPath { real, ..root }, Self::NAME).await;
        }
        let if_none = match depth {
            _ if !hint.is_empty() => &format!("No matches{hint}"),
            Some(_) => "No matches. Ignored files are not listed; **/ looks in subfolders.",
            None => "No matches. Ignored files are not listed.",
        };
        Ok(listing.finish(if_none).into())
    }
}
