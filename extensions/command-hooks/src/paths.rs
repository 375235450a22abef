//! The spelling of a path that hooks expect.

use std::path::{Path, PathBuf};

use tenon_kit::{resolve_path, without_dots};

/// What becomes of symbolic links.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Links {
    Kept,
    Followed,
}

/// `typed` as an absolute path with no `~`, `.` or `..`.
pub(crate) fn absolute(folder: &Path, typed: &str, links: Links) -> PathBuf {
    let typed = Path::new(typed);
    let path = match typed.strip_prefix("~").ok().zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => folder.join(typed),
    };
    match links {
        Links::Kept => without_dots(&path),
        Links::Followed => resolve_path(folder, &path),
    }
}
