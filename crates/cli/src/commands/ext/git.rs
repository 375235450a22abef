//! Gets the files of one commit of a git repository.

use std::{ffi::OsStr, path::Path, process::Stdio};

use tenon_text::one_line;
use tokio::process::Command;

use super::isolated::scratch_folder;
use crate::{exit::Failure, terminal};

/// Git sets these in its hooks. They would point the commands here at the user's own repository.
const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
];

/// `scheme://…`, or `host:path` as for SSH.
pub fn is_url(source: &str) -> bool {
    source
        .split_once(':')
        .is_some_and(|(before, _)| before.len() > 1 && !before.contains('/'))
}

/// The URL without anything that may be a password or a token.
pub fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let rest = rest.split_once('?').map_or(rest, |(before, _)| before);
    let authority = rest.split('/').next().unwrap_or_default();
    match authority.rsplit_once('@') {
        Some((user, _)) if scheme != "ssh" || user.contains(':') => {
            format!("{scheme}://{}", &rest[user.len() + 1..])
        }
        _ => format!("{scheme}://{rest}"),
    }
}

/// Writes the files of `rev`, or of the default branch, into the new folder `to`. Returns the
/// commit.
pub async fn check_out(url: &str, rev: Option<&str>, to: &Path) -> Result<String, Failure> {
    let shown = without_credentials(url);
    let rev = rev.unwrap_or("HEAD");
    for (what, text) in [("URL", &*shown), ("revision", rev)] {
        if text.is_empty() || text.starts_with('-') || text.contains(char::is_control) {
            return Err(Failure::usage(format!("`{text}` is not a git {what}")));
        }
    }
    let scratch = scratch_folder()?;
    let repository = scratch.path().join("repository");
    let failed = |why: String| {
        let why = one_line(&why.replace(url, &shown), 600);
        Failure::failed(format!("cannot get {shown}: {why}"))
    };
    let clone = [
        "clone",
        "--quiet",
        "--bare",
        "--no-local",
        "--template=",
        "--",
        url,
    ];
    let clone = clone
        .map(OsStr::new)
        .into_iter()
        .chain([repository.as_os_str()]);
    run(git().args(clone)).await.map_err(failed)?;
    let git_in_clone = || {
        let mut git = git();
        git.arg("--git-dir").arg(&repository);
        git
    };
    let commit_of = async |rev: &str| {
        let commit = format!("{rev}^{{commit}}");
        run(git_in_clone().args(["rev-parse", "--verify", "--end-of-options", &commit])).await
    };
    let mut commit = commit_of(rev).await;
    // The commit may be on no branch, such as that of a pull request.
    if commit.is_err()
        && run(git_in_clone().args(["fetch", "--quiet", "--", url, rev]))
            .await
            .is_ok()
    {
        commit = commit_of("FETCH_HEAD").await;
    }
    let commit = commit
        .ok()
        .filter(|id| id.chars().all(|c| c.is_ascii_hexdigit()));
    let unknown = || Failure::usage(format!("{shown} has no branch, tag or commit `{rev}`"));
    let commit = commit.ok_or_else(unknown)?;
    std::fs::create_dir(to).map_err(|error| Failure::file_error(to, error))?;
    let mut read = git_in_clone();
    read.arg("--work-tree").arg(to).current_dir(to);
    run(read.args(["read-tree", "--reset", "-u", &commit]))
        .await
        .map_err(failed)?;
    if to.join(".gitmodules").exists() {
        terminal::warn("its submodules are not fetched");
    }
    Ok(commit)
}

fn git() -> Command {
    let mut git = Command::new("git");
    // Not `ext::`, which is a command to run.
    git.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
    for setting in [
        "core.hooksPath=/dev/null",
        "core.fsmonitor=false",
        "core.autocrlf=false",
        "submodule.recurse=false",
    ] {
        git.args(["-c", setting]);
    }
    for name in REPOSITORY_VARIABLES {
        git.env_remove(name);
    }
    if !terminal::can_ask() {
        git.env("GIT_TERMINAL_PROMPT", "0");
    }
    git.stdin(Stdio::null()).kill_on_drop(true);
    git
}

async fn run(git: &mut Command) -> Result<String, String> {
    let ran = git
        .output()
        .await
        .map_err(|e| format!("cannot run git ({e}): install it"))?;
    if ran.status.success() {
        Ok(String::from_utf8_lossy(&ran.stdout).trim().to_owned())
    } else {
        Err(String::from_utf8_lossy(&ran.stderr).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_url_has_no_credentials() {
        for (url, shown) in [
            (
                "https://ann:p@ss@example.test/a@b.git",
                "https://example.test/a@b.git",
            ),
            (
                "https://token@example.test/a?key=1",
                "https://example.test/a",
            ),
            ("ssh://git@example.test/a", "ssh://git@example.test/a"),
            ("git@example.test:a.git", "git@example.test:a.git"),
        ] {
            assert!(is_url(url));
            assert_eq!(without_credentials(url), shown);
        }
        assert!(!is_url("./a:b") && !is_url(r"C:\a"));
    }
}
