//! What the model is told about the folder that it works in.

use std::{
    fmt::Write,
    io::{self, Read},
    path::{Path, PathBuf},
};

use crate::{
    budget::{note, to_boundary},
    files::open,
};

const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const PER_FILE: usize = 32 << 10;
const IN_ALL: usize = 96 << 10;

/// One folder's instructions, or why they cannot be used.
pub(crate) struct Instructions {
    pub(crate) path: PathBuf,
    /// Where `path` leads, if it is a link.
    pub(crate) target: Option<PathBuf>,
    pub(crate) text: Result<String, String>,
}

/// The nearest folder, from `folder` upwards, that has a `.git`. In a work tree that is a file.
pub(crate) fn repository_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// The instructions from the repository's root down to `folder`, which has no links in it.
pub(crate) fn find(folder: &Path) -> Vec<Instructions> {
    let root = repository_root(folder).unwrap_or(folder);
    let (mut found, mut room) = (Vec::new(), IN_ALL);
    // Upwards, so that the most specific files are the last to run out of room.
    for above in folder.ancestors().take_while(|above| above.starts_with(root)) {
        let mut candidates = NAMES.into_iter().map(|name| above.join(name));
        let Some(path) = candidates.find(|path| path.symlink_metadata().is_ok()) else {
            continue;
        };
        let real = path.canonicalize();
        let target = real.as_ref().ok().filter(|&real| *real != path).cloned();
        let text = real.and_then(|real| read(&real, root, room.min(PER_FILE)));
        room = room.saturating_sub(text.as_ref().map_or(0, String::len));
        let text = text.map_err(|error| error.to_string());
        found.push(Instructions { path, target, text });
    }
    found.reverse();
    found
}

fn read(real: &Path, root: &Path, room: usize) -> io::Result<String> {
    // A cloned repository could otherwise have any of the user's files sent to the model.
    if !real.starts_with(root) || real.starts_with(root.join(".git")) {
        return Err(io::Error::other("it is a link that leads out of the project's files"));
    }
    let mut bytes = Vec::new();
    let file = open::as_utf8(open::regular(real)?);
    file.take(room as u64 + 1).read_to_end(&mut bytes)?;
    let cut = bytes.len() > room;
    let kept = if cut { to_boundary(&bytes[..room]) } else { &bytes };
    let text = tenon_text::decode(kept).map_err(io::Error::other)?;
    let mut text = text.replace("\r\n", "\n").trim_end().to_owned();
    if cut {
        note(&mut text, "The file is too long to show whole. Read the rest with read_file.");
    }
    Ok(text)
}

/// The addition to the system prompt. The date goes last, since it is what changes.
pub(crate) fn prompt(folder: &Path, found: &[Instructions], date: &str) -> String {
    let mut prompt = String::new();
    for Instructions { path, text, .. } in found {
        let path = path.display();
        // Writing to a string cannot fail.
        let _ = match text {
            Ok(text) if text.is_empty() => Ok(()),
            Ok(text) => writeln!(prompt, "Project instructions from {path}:\n\n{text}\n"),
            Err(why) => writeln!(prompt, "The project instructions in {path} could not be read: {why}.\n"),
        };
    }
    format!("{prompt}Working folder: {}\nDate: {date}", folder.display())
}
