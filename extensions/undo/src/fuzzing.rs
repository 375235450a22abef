//! The way in for `fuzz/`.

use std::path::Path;

use crate::git::index::{self, Tracked};

/// A digest of what a git index stages, if it can be read.
pub fn staged(index: &[u8]) -> Option<[u8; 32]> {
    index::digest(index)
}

/// For each path, whether a git index has it or anything below it.
pub fn reached(index: &[u8], paths: &[&str]) -> Vec<bool> {
    let tracked = Tracked::of(index);
    let paths = paths.iter().map(Path::new);
    paths.map(|path| tracked.reaches(path)).collect()
}
