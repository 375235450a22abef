//! How a candidate differs from the version that is installed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tenon_agent::process::Packages;

use super::{grants::Grants, locations};

/// Of one file's diff.
const MOST_LINES: usize = 200;

/// The lines that were granted and are no more, and the other way round.
pub fn of_grants(old: &[String], new: &Grants) -> Vec<String> {
    let gone = old.iter().filter(|line| !new.lines.contains(line));
    let added = new.lines.iter().filter(|line| !old.contains(line));
    let gone = gone.map(|line| format!("- {line}"));
    gone.chain(added.map(|line| format!("+ {line}"))).collect()
}

/// For each file that differs, a heading and its diff.
pub fn of_files(old: &Path, new: &Path) -> Vec<String> {
    let old_packages = Packages::of(old);
    let mut old = files_of(old);
    let new = files_of(new);
    // The installer writes these again, so the source's lack of them is no change.
    old.retain(|name, path| new.contains_key(name) || !path.starts_with(old_packages.folder()));
    let mut lines = Vec::new();
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let before = old.get(name).map(|path| content(path));
        let after = new.get(name).map(|path| content(path));
        let shown = name.display().to_string();
        let verb = match (&before, &after) {
            _ if before == after => continue,
            (None, _) => "New",
            (_, None) => "Removed",
            _ => "Changed",
        };
        lines.push(format!("{verb}: {shown}"));
        let text = |(_, bytes): &(bool, Vec<u8>)| tenon_text::decode(bytes).ok();
        if let Some(after) = after.as_ref().and_then(text) {
            let before = before.as_ref().and_then(text);
            let diff = tenon_kit::diff::unified(&shown, before.as_deref(), &after);
            let mut rows = diff.lines().skip_while(|row| !row.starts_with("@@"));
            lines.extend(rows.by_ref().take(MOST_LINES).map(|row| format!("  {row}")));
            let more = rows.count();
            lines.extend((more > 0).then(|| format!("  … and {more} more lines")));
        }
    }
    lines
}

/// Whether it can be run, and its bytes; of a link, where it leads.
fn content(path: &Path) -> (bool, Vec<u8>) {
    if let Ok(target) = path.read_link() {
        return (
            false,
            format!("a link to {}", target.display()).into_bytes(),
        );
    }
    let runs = path
        .metadata()
        .is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
    (runs, fs::read(path).unwrap_or_default())
}

/// By their paths from the folder of extensions, without what installing or running it adds.
fn files_of(extension: &Path) -> BTreeMap<PathBuf, PathBuf> {
    let folder = extension.parent().unwrap_or(extension);
    let origin = locations::origin_file(extension);
    let mut pending = locations::side_files(extension);
    pending.push(extension.to_owned());
    let mut files = BTreeMap::new();
    while let Some(path) = pending.pop() {
        let is_added = path == origin || path.ends_with("__pycache__");
        if is_added || Packages::is_installed_tree(&path) {
            continue;
        }
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => {
                let inside = fs::read_dir(&path).into_iter().flatten().flatten();
                pending.extend(inside.map(|entry| entry.path()));
            }
            Ok(_) => _ = files.insert(path.strip_prefix(folder).unwrap_or(&path).to_owned(), path),
            Err(_) => {}
        }
    }
    files
}
