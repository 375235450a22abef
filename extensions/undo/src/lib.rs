//! Checkpoints of the workspace, so that a Tenon run can be taken back: see [`Undo`].

pub mod bundled;
mod change;
mod checkpoints;
mod commands;
mod conversation;
mod diff;
mod disk;
mod error;
mod expendable;
#[cfg(fuzzing)]
pub mod fuzzing;
mod git;
mod hooks;
mod records;
mod report;
mod revert;
mod routes;
mod scan;
mod settings;
mod state;
mod store;
mod timeline;
mod track;
mod tree;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub use checkpoints::{Checkpoints, Request, Rewound};
pub use commands::{parse_rewind, parse_since, with_advice};
pub use conversation::{EarlierMessage, earlier_messages};
pub use diff::{ChangeKind, ChangedFile, Changes, Origin};
pub use error::UndoError;
pub use report::{Left, Report};
use settings::{Settings, Table};
use tenon_core::{BoxError, Extension, Installer};
use tenon_kit::resolve_path;
use track::Tracker;

/// Records what each call of a run does to the files, so that [`Checkpoints`] can take it back.
///
/// It goes by what tools say of themselves: one that runs commands may change anything in the
/// run's folder, and one that writes files changes the paths of its effects.
///
/// ```
/// use tenon_core::{Agent, ToolKind, ToolProfile, tool};
/// use tenon_core::testing::{ScriptedModel, Turn};
/// use tenon_undo::{Checkpoints, Request, Undo};
///
/// /// Deletes a file.
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Delete {
///     path: std::path::PathBuf,
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let folder = tempfile::tempdir()?;
/// let notes = folder.path().join("notes.txt");
/// std::fs::write(&notes, "Buy tea.")?;
/// let delete = tool("delete", async |args: Delete| {
///     std::fs::remove_file(args.path)?;
///     Ok("Deleted.")
/// });
/// let agent = Agent::builder("helper")
///     .model(ScriptedModel::new([
///         Turn::call("delete", serde_json::json!({ "path": notes })),
///         Turn::text("Tidied."),
///     ]))
///     .with_tool(delete.with_profile(ToolProfile::new(ToolKind::WritesFiles)))
///     .with(Undo::temporary())
///     .build()?;
///
/// let session = agent.session("s1").folder(folder.path());
/// session.run("Tidy up.").await?;
/// Checkpoints::of(&agent)?.undo(&session, Request::latest()).await?;
/// assert_eq!(std::fs::read_to_string(&notes)?, "Buy tea.");
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Undo {
    settings: Settings,
}

impl Undo {
    /// Keeps the checkpoints in `folder`, which is made at the first change.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let folder = resolve_path(&folder.into(), Path::new(""));
        let settings = Settings::new(Some(folder.clone()));
        Self { settings }.exclude(folder)
    }

    /// Keeps them in a file with no name, which is gone with the agent.
    pub fn temporary() -> Self {
        let settings = Settings::new(None);
        Self { settings }
    }

    /// Never copies or restores what is at `path`, such as the program's own data.
    pub fn exclude(mut self, path: impl AsRef<Path>) -> Self {
        let real = resolve_path(path.as_ref(), Path::new(""));
        self.settings.excluded.push(real);
        self
    }
}

impl Extension for Undo {
    fn name(&self) -> &str {
        "undo"
    }

    /// A sub-agent's own copy would record each change a second time.
    fn identity(&self) -> Option<String> {
        Some(format!("{:?}", self.settings.folder))
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let settings = self.settings.with(ext.config::<Table>()?)?;
        let tracker = Arc::new(Tracker::new(settings));
        let checkpoints = Checkpoints::new(tracker.clone(), ext.host());
        hooks::install(ext, tracker);
        conversation::install(ext);
        commands::install(ext, &checkpoints);
        routes::install(ext, &checkpoints);
        ext.contribute(checkpoints);
        Ok(())
    }
}
