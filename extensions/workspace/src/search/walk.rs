//! The order and the rules by which both searches visit files.

use std::path::Path;

use ignore::{Walk, WalkBuilder};

use super::Finding;
use crate::instructions::repository_root;

/// All under `root` that no ignore file excludes, by name. Links are listed but not followed.
pub(super) fn walk(root: &Path, depth: Option<usize>) -> Walk {
    WalkBuilder::new(root)
        .hidden(false)
        // In a repository, this keeps the ignore files of the folders above it from applying.
        .require_git(repository_root(root).is_some())
        .filter_entry(|entry| entry.file_name() != ".git")
        .max_depth(depth)
        .sort_by_file_name(Ord::cmp)
        .build()
}

/// The place that could not be visited. A faulty line in an ignore file is passed over, as by git.
pub(super) fn failure(error: &ignore::Error) -> Option<Finding> {
    match error {
        ignore::Error::WithDepth { err, .. } => failure(err),
        ignore::Error::WithPath { path, err } => Some(Finding::Skipped {
            path: path.clone(),
            why: err.io_error()?.kind().to_string(),
        }),
        _ => None,
    }
}
