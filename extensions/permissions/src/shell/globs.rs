//! Finds the files that a glob in a shell word may name.

use std::path::Path;

use tenon_kit::wildcard;

use super::Word;

const MAX_MATCHES: usize = 2_000;

/// The words that a program in `folder` gets. A glob gives at least the names that bash would
/// find, or an unknown word if they cannot be listed by looking at `entries` more folder entries.
pub(crate) fn expand(word: &Word, folder: Option<&Path>, entries: &mut usize) -> Vec<Word> {
    let Some(glob) = word.glob.as_deref().filter(|_| word.is_known()) else {
        return vec![word.clone()];
    };
    let folder = folder.or(glob.starts_with('/').then_some(Path::new("/")));
    let Some(mut names) = folder.and_then(|folder| matches(glob, folder, entries)) else {
        return vec![Word::unknown(&word.source)];
    };
    if names.is_empty() {
        names.push(word.text.clone());
    }
    names.iter().map(|name| Word::literal(name)).collect()
}

fn matches(glob: &str, folder: &Path, entries: &mut usize) -> Option<Vec<String>> {
    let mut found = vec![String::new()];
    for segment in glob.split_inclusive('/') {
        let pattern = segment.trim_end_matches('/');
        if !pattern.contains('*') {
            found.iter_mut().for_each(|path| path.push_str(segment));
            continue;
        }
        for parent in std::mem::take(&mut found) {
            let Ok(listing) = folder.join(&parent).read_dir() else {
                continue;
            };
            // Before version 5.2, bash lets `.*` match `..`.
            let listing = listing.flatten().map(|entry| entry.file_name());
            for name in listing.chain(["..".into()]) {
                *entries = entries.checked_sub(1)?;
                let shown = name.to_string_lossy();
                let hidden = shown.starts_with('.') && !pattern.starts_with('.');
                if !hidden && wildcard::matches(pattern, &shown) {
                    found.push([&parent, name.to_str()?, &segment[pattern.len()..]].concat());
                }
                if found.len() > MAX_MATCHES {
                    return None;
                }
            }
        }
    }
    found.retain(|path| folder.join(path).symlink_metadata().is_ok());
    found.sort();
    Some(found)
}
