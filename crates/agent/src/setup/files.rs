//! Reads the files that users write.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use tenon_kit::wildcard;

use super::SetupError;

/// How many folders deep `**` goes, so that a loop of links ends.
const DEEPEST: usize = 5;

/// `None` if there is no such file. A link that leads nowhere is an error: it may have been a guard.
pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>, SetupError> {
    if !is_there(path)? {
        return Ok(None);
    }
    let bytes = tenon_text::read_bytes(path, tenon_text::LARGEST_WRITTEN);
    bytes.map(Some).map_err(|error| SetupError::at(path, error))
}

pub(super) fn text(path: &Path, bytes: &[u8]) -> Result<String, SetupError> {
    let text = tenon_text::decode(bytes).map_err(|error| SetupError::at(path, error))?;
    Ok(tenon_text::unix_lines(&text))
}

pub(super) fn is_there(path: &Path) -> Result<bool, SetupError> {
    match fs::symlink_metadata(path) {
        Ok(_) => Ok(true),
        Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(false),
        Err(error) => Err(SetupError::at(path, error)),
    }
}

/// What is in `folder`, by name; nothing if there is no such folder.
pub(super) fn list(folder: &Path) -> Result<Vec<PathBuf>, SetupError> {
    if !is_there(folder)? {
        return Ok(Vec::new());
    }
    let paths = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = paths.map_err(|error| SetupError::at(folder, error))?;
    paths.sort();
    Ok(paths)
}

/// What is there of `path`, which ends in `name`. Wildcards count only in `name`, and match nothing
/// hidden. What cannot be looked at counts as there, so that it is reported and not passed over.
pub(super) fn matching(path: &Path, name: &str) -> Vec<PathBuf> {
    let patterns: Vec<_> = name.split('/').skip_while(|it| !it.contains('*')).collect();
    let mut found = Vec::new();
    if let Some(start) = path.ancestors().nth(patterns.len()) {
        collect_matching(start, &patterns, DEEPEST, &mut found);
    }
    found
}

fn collect_matching(path: &Path, patterns: &[&str], depth: usize, found: &mut Vec<PathBuf>) {
    let Some((&pattern, rest)) = patterns.split_first() else {
        if is_there(path).unwrap_or(true) {
            found.push(path.to_owned());
        }
        return;
    };
    if !pattern.contains('*') {
        return collect_matching(&path.join(pattern), rest, depth, found);
    }
    if pattern == "**" {
        collect_matching(path, rest, depth, found);
    }
    for entry in list(path).unwrap_or_default() {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with('.') || !wildcard::matches(pattern, &name) {
            continue;
        }
        if pattern != "**" {
            collect_matching(&entry, rest, depth, found);
        } else if depth > 0 && entry.is_dir() {
            collect_matching(&entry, patterns, depth - 1, found);
        }
    }
}

/// Every file at or under `path`, following links and skipping `.git`.
pub(super) fn walk(path: &Path) -> Result<Vec<PathBuf>, SetupError> {
    walk_except(path, |_| false)
}

/// The same, skipping more.
pub(super) fn walk_except(
    path: &Path,
    is_skipped: fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, SetupError> {
    const MOST: usize = 200_000;
    let mut files = Vec::new();
    let mut seen = std::collections::HashSet::new();
    let mut unvisited = vec![path.to_owned()];
    while let Some(next) = unvisited.pop() {
        if !next.is_dir() {
            files.push(next);
        } else if seen.insert(next.canonicalize().map_err(|e| SetupError::at(&next, e))?) {
            let inside = list(&next)?.into_iter().rev();
            unvisited.extend(inside.filter(|path| !path.ends_with(".git") && !is_skipped(path)));
        }
        if files.len() + seen.len() > MOST {
            return Err(SetupError::at(path, format!("it has over {MOST} files")));
        }
    }
    Ok(files)
}
