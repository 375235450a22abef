//! Running git outside the sandbox, on a repository that a stranger may have made.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// Git is not looked for on a `PATH`, which may lead into the workspace.
const PROGRAMS: [&str; 5] = [
    "/usr/local/bin/git",
    "/opt/homebrew/bin/git",
    "/usr/bin/git",
    "/bin/git",
    "/run/current-system/sw/bin/git",
];

/// The git folder of the working tree at `root`. In a linked worktree, `.git` is a file that names it.
pub fn folder_of(root: &Path) -> Option<PathBuf> {
    let git = root.join(".git");
    if git.is_dir() {
        Some(git)
    } else {
        path_in(&git, "gitdir:")
    }
}

/// Where the path that a one-line file holds after `prefix` really leads.
pub fn path_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = tenon_text::read(file).ok()?;
    let path = text.strip_prefix(prefix)?.trim();
    file.parent()?.join(path).canonicalize().ok()
}

/// Git, if there is one, with its output piped. It has none of the user's settings, fetches nothing,
/// and runs no hook or monitor. A subcommand that reads the working tree's files would still run the
/// repository's filters.
pub fn command(git_folder: &Path, root: &Path) -> Option<Command> {
    let program = PROGRAMS.iter().find(|path| Path::new(path).is_file())?;
    let mut git = Command::new(program);
    git.env_clear()
        .env("GIT_DIR", git_folder)
        .env("GIT_WORK_TREE", root)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_ALLOW_PROTOCOL", "")
        .env("GIT_OPTIONAL_LOCKS", "0")
        .args(["-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"])
        .current_dir(root)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    Some(git)
}
