//! The branch and the uncommitted changes of the repository that a folder is in.

use std::{fs, path::Path, time::Duration};

use tenon_core::Run;
use tenon_kit::git;

use super::repository_root;
use crate::path::may_show;

/// About 20,000 files. Beyond that, `git status` would be felt at the start of each session.
const LARGEST_INDEX: u64 = 2 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(2);
const MOST_NAMES: usize = 4;
const LONGEST_NAME: usize = 60;
/// The files that git keeps while an operation is unfinished.
const UNFINISHED: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// One line, or `None` outside a repository.
pub(super) async fn describe(run: &Run, folder: &Path) -> Option<String> {
    let root = repository_root(folder)?;
    let git_folder = git::folder_of(root)?;
    let head = tenon_text::read(&git_folder.join("HEAD")).ok()?;
    let mut parts = vec![match head.trim().strip_prefix("ref: refs/heads/") {
        // With reftables, the file names no real branch.
        Some(branch) if is_plain(branch) && branch != ".invalid" => format!("on branch {branch}"),
        Some(_) => "on a branch".to_owned(),
        None => "HEAD is detached".to_owned(),
    }];
    let is_there = |(file, _): &(&str, &str)| git_folder.join(file).exists();
    let unfinished = UNFINISHED.into_iter().find(is_there);
    parts.extend(unfinished.map(|(_, what)| format!("a {what} is unfinished")));
    parts.push(match status(&git_folder, root, folder).await {
        Some(status) => changes(&status, root, folder, run).await,
        None => "changes not checked".to_owned(),
    });
    Some(parts.join("; "))
}

async fn changes(status: &str, root: &Path, folder: &Path, run: &Run) -> String {
    let entries = status.split_terminator('\0');
    let count = entries.clone().count();
    if count == 0 {
        return "nothing uncommitted".to_owned();
    }
    let mut named = Vec::new();
    let entries = entries.filter_map(|entry| entry.split_at_checked(3));
    for (code, name) in entries.take(MOST_NAMES) {
        let path = root.join(name);
        let name = path.strip_prefix(folder).ok().and_then(Path::to_str);
        if let Some(name) = name.filter(|name| is_plain(name))
            && may_show(run, &path, "git status").await == Ok(true)
        {
            named.push(format!("{} {name}", code.trim()));
        }
    }
    named.extend((named.len() < count).then(|| "…".to_owned()));
    format!("{count} uncommitted ({})", named.join(", "))
}

/// A stranger may have chosen the name, and it must not read as a sentence of the prompt.
fn is_plain(name: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || "._-/+@#".contains(c);
    (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_allowed)
}

async fn status(git_folder: &Path, root: &Path, folder: &Path) -> Option<String> {
    let index = git_folder.join("index").metadata();
    if index.is_ok_and(|index| index.len() > LARGEST_INDEX) {
        return None;
    }
    let stand_in = without_config(git_folder)?;
    let mut git = git::command(git_folder, root)?;
    git.env("GIT_COMMON_DIR", stand_in.path())
        .args(["-c", "core.fileMode=false", "-c", "core.autocrlf=input"])
        .args(["-c", "core.precomposeUnicode=true"])
        .args(["status", "--porcelain", "-z", "--no-renames"])
        .args(["--ignore-submodules=all", "--", "."])
        .current_dir(folder);
    let mut git = tokio::process::Command::from(git);
    let listing = tokio::time::timeout(TIME_LIMIT, git.kill_on_drop(true).output());
    let listed = listing.await.ok()?.ok()?;
    let text = String::from_utf8_lossy(&listed.stdout).into_owned();
    listed.status.success().then_some(text)
}

/// A folder for git to take as the repository's, which lacks its config. That can name filters, which
/// `git status` would run outside the sandbox.
fn without_config(git_folder: &Path) -> Option<tempfile::TempDir> {
    let common = git::path_in(&git_folder.join("commondir"), "");
    let common = common.as_deref().unwrap_or(git_folder);
    let stand_in = tempfile::tempdir().ok()?;
    fs::create_dir(stand_in.path().join("info")).ok()?;
    // Elsewhere git finds no objects, and fails.
    #[cfg(unix)]
    for name in ["objects", "refs", "packed-refs", "info/exclude"] {
        std::os::unix::fs::symlink(common.join(name), stand_in.path().join(name)).ok()?;
    }
    Some(stand_in)
}
