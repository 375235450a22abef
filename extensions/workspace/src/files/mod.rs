//! `write_file`, and what it shares with `read_file` and `edit_file`.

#[cfg_attr(not(feature = "documents"), path = "no_documents.rs")]
mod document;
mod edit;
pub(crate) mod encoding;
mod nearest;
mod page;
mod preview;
mod read;
mod replace;
mod revision;
mod seen;

use std::{
    io::{self, ErrorKind, Read},
    path::Path,
};

pub(crate) use edit::EditFile;
use parking_lot::Mutex;
pub(crate) use read::ReadFile;
use revision::Revision;
use schemars::JsonSchema;
pub(crate) use seen::notes_to_keep;
use seen::{Act, Knowledge};
use serde::Deserialize;
use tenon_core::{Effects, Output, Run, ToolKind, ToolProfile};

use tenon_kit::{
    budget::note,
    files::{Replaced, open_regular, overwrite},
};

use crate::{
    blocking,
    path::ResolvedPath,
    tool::{Action, Shared},
};

/// The revision that a call's preview was made from.
#[derive(Default)]
struct RevisionSeenByGates(Mutex<Option<Revision>>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WriteFile {
    path: String,
    content: String,
}

impl Action for WriteFile {
    const NAME: &'static str = "write_file";
    const DESCRIPTION: &'static str = "Create a file, or overwrite one that you have read.";

    fn profile() -> ToolProfile {
        ToolProfile::new(ToolKind::WritesFiles)
            .title("Write file")
            .summary("{path}")
    }

    async fn effects(self, run: &Run) -> Result<Effects, String> {
        let path = ResolvedPath::for_gates(run, &self.path)?;
        let effects = Effects::default().write(&path.real);
        let effects = effects.revision(revision_for_gates(run, &path).await?);
        Ok(effects.preview(preview::of_write(run, path, self).await?))
    }

    async fn execute(self, run: &Run, shared: &Shared) -> Result<Output, String> {
        let path = ResolvedPath::for_execution(run, &self.path)?;
        let writing = shared.writing.clone();
        if self.path.ends_with('/') {
            return Err(path.cannot("write", "the path ends in `/`; add the file's name"));
        }
        let run = run.clone();
        blocking::run(move |stop| {
            let _writing = writing.lock();
            let over = Revision::of(&path.real);
            let knowledge = Knowledge::of(&run, &path.real);
            let old = path.real.symlink_metadata();
            if knowledge.is_for_model() && old.is_ok_and(|old| old.is_file() && old.len() > 0) {
                let basis = knowledge.basis(&path.real, &over, stop);
                basis.map_err(|why| path.cannot("write", why.advice()))?;
            }
            check_as_gates_saw_it(&run, &over).map_err(|why| path.cannot("write", why))?;
            let replaced = overwrite(&path.real, self.content.as_bytes())
                .map_err(|error| error_message(&path, "write", &error))?;
            let revision = Revision::of_written(&path.real, self.content.as_bytes());
            let basis = knowledge.is_for_model().then(Vec::new);
            seen::note(&run, &path.real, revision, Act::Wrote { over, basis });
            let verb = if replaced == Replaced::Nothing {
                "Created"
            } else {
                "Replaced"
            };
            let name = path.name();
            let size = self.content.len();
            Ok(with_link_note(
                format!("{verb} {name} ({size} bytes)."),
                replaced,
            ))
        })
        .await
    }
}

/// What an approval of the call holds for. It is taken before the preview, so it is never newer.
async fn revision_for_gates(run: &Run, path: &ResolvedPath) -> Result<String, String> {
    let real = path.real.clone();
    let revision = blocking::run(move |_| Ok(Revision::of(&real))).await?;
    *run.scratch::<RevisionSeenByGates>().0.lock() = Some(revision.clone());
    let knowledge = Knowledge::of(run, &path.real);
    Ok(knowledge.before_own_writes(revision).0)
}

/// A person who is asked in the middle of a run answers without the gates running again.
fn check_as_gates_saw_it(run: &Run, revision: &Revision) -> Result<(), &'static str> {
    match &*run.scratch::<RevisionSeenByGates>().0.lock() {
        Some(seen) if seen != revision => {
            Err("it has changed since the call was checked, so nothing was done. Read it again")
        }
        _ => Ok(()),
    }
}

/// A whole regular file, if it has at most `limit` bytes.
fn read_whole(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = open_regular(path)?;
    let size = file.metadata()?.len();
    let mut bytes = Vec::with_capacity(if size <= limit { size as usize + 1 } else { 0 });
    let fits = size <= limit && file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit;
    if fits {
        Ok(bytes)
    } else {
        let message = format!("it is larger than {} MB", limit >> 20);
        Err(io::Error::new(ErrorKind::FileTooLarge, message))
    }
}

fn error_message(path: &ResolvedPath, verb: &str, error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::IsADirectory => path.cannot(verb, "it is a folder; list it with glob"),
        _ => path.cannot(verb, error),
    }
}

fn with_link_note(mut report: String, replaced: Replaced) -> Output {
    if replaced == Replaced::HardLink {
        note(&mut report, "Its other hard links keep the old content.");
    }
    report.into()
}
