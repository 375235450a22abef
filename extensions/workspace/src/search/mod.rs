//! `grep` and `glob`.

mod lines;
mod listing;
mod names;
mod walk;

use lines::LineSearch;
use listing::Listing;
use names::NameSearch;
use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{Effects, Output, Returns, Run, ToolKind, ToolProfile};

use crate::{
    path::ResolvedPath,
    tool::{Action, Shared},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Grep {
    /// Start with (?i) to ignore case.
    pattern: String,
    /// A folder or file.
    path: Option<String>,
    /// Only such files, as in *.rs
    glob: Option<String>,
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
        let search = LineSearch::new(&self.pattern, self.glob.as_deref())?;
        let kind = root
            .real
            .metadata()
            .map_err(|error| root.cannot("search", error))?;
        if !kind.is_dir() && !kind.is_file() {
            return Err(root.cannot("search", "it is a pipe, socket or device"));
        }
        let listing =
            walk::search(run, root, None, Box::new(search), Listing::new(self.offset)).await?;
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
        root.real
            .read_dir()
            .map_err(|error| root.cannot("list", error))?;
        let depth = search.depth;
        let listing = walk::search(
            run,
            root,
            depth,
            Box::new(search),
            Listing::new(self.offset),
        )
        .await?;
        let if_none = match depth {
            Some(_) => "No matches. Ignored files are not listed; **/ looks in subfolders.",
            None => "No matches. Ignored files are not listed.",
        };
        Ok(listing.finish(if_none).into())
    }
}
