//! Tells, among what git ignores, what tools can make again from what may be the only copy.

use std::{os::unix::fs::PermissionsExt, path::Path};

use tenon_kit::wildcard;

/// Builds, installed packages, caches and logs, in lower case.
const NAMES: &str = "*build* *cache* *-packages *.egg-info *.log *_modules bazel-* bin \
    bower_components coverage deps deriveddata dist dist-* htmlcov library log logs obj out pods \
    site target temp tmp vendor venv zig-out";
/// Files that tools leave at the top of such a folder, whatever its name.
const MARKS: [&str; 5] = [
    "CACHEDIR.TAG",
    "CMakeCache.txt",
    "build.ninja",
    "conda-meta",
    "pyvenv.cfg",
];

/// Whether `path`, which git ignores, is or lies in something that can be made again. `listed` are
/// the user's own patterns of names.
pub(crate) fn is_expendable(path: &Path, workspace: &Path, listed: &[String]) -> bool {
    let inside = path.ancestors().take_while(|it| *it != workspace);
    inside
        .clone()
        .any(|it| is_listed(it, listed) || has_known_name(it))
        || inside.clone().any(has_mark)
        || is_program(path)
}

pub(crate) fn is_listed(path: &Path, patterns: &[String]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    patterns.iter().any(|it| wildcard::matches(it, &name))
}

fn has_known_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    // Nearly every tool keeps its state in a hidden folder.
    let is_tools_own = name.starts_with('.') && !name.contains("data") && path.is_dir();
    let mut known = NAMES.split_whitespace();
    is_tools_own || known.any(|it| wildcard::matches(it, &name))
}

fn has_mark(folder: &Path) -> bool {
    MARKS.iter().any(|mark| folder.join(mark).exists())
}

/// A program that was built has no ending, which tells it from data on a disk without modes.
fn is_program(path: &Path) -> bool {
    let runs = |file: std::fs::Metadata| file.is_file() && file.permissions().mode() & 0o100 != 0;
    path.extension().is_none() && path.symlink_metadata().is_ok_and(runs)
}
