//! The near match of a path that is not there.

use std::path::{Path, PathBuf};

use tenon_core::Run;
use tenon_kit::resolve_path;
use unicode_normalization::UnicodeNormalization;

use crate::{
    blocking,
    path::{ResolvedPath, may_show},
};

/// How many names of one folder are compared.
const MOST_NAMES: usize = 50_000;

/// The end of an error, which names what `path` may have been meant for. It is empty if `path` is
/// there, or if `by` may not show the near match.
pub(crate) async fn hint(run: &Run, path: &ResolvedPath, by: &str) -> String {
    let wanted = path.clone();
    let Ok(Some(near)) = blocking::run(move |_| Ok(near_path(&wanted))).await else {
        return String::new();
    };
    for shown in [&near, &resolve_path(&near, Path::new(""))] {
        if may_show(run, shown, by).await != Ok(true) {
            return String::new();
        }
    }
    let name = path.name_of(&near);
    let typed = path.name();
    let mut hint = format!("; did you mean `{name}`?");
    // A model cannot tell these from the characters that they look like.
    let is_odd = |c: char| !c.is_ascii() && !c.is_alphanumeric() && !typed.contains(c);
    if name.contains(is_odd) {
        hint += " As a JSON string, that is \"";
        for character in name.chars() {
            if is_odd(character) {
                let units = character.encode_utf16(&mut [0; 2]).to_vec();
                hint.extend(units.iter().map(|unit| format!("\\u{unit:04x}")));
            } else {
                hint.push(character);
            }
        }
        hint += "\".";
    }
    hint
}

fn near_path(path: &ResolvedPath) -> Option<PathBuf> {
    let is_there = |path: &Path| path.symlink_metadata().is_ok();
    let mut near = path.real.ancestors().find(|at| is_there(at))?.to_owned();
    let mut rest = path.real.strip_prefix(&near).ok()?.iter();
    // No gate has let the call see what else a folder outside holds, nor what is behind a link.
    let allows_typos = near.starts_with(&path.folder);
    while !near.is_symlink()
        && let Some(name) = rest.next()
    {
        if is_there(&near.join(name)) {
            near.push(name);
        } else {
            near.push(near_name(&near, name.to_str()?, allows_typos)?);
        }
    }
    near.extend(rest);
    (near != path.real).then_some(near)
}

fn near_name(folder: &Path, wanted: &str, allows_typos: bool) -> Option<String> {
    let entries = folder.read_dir().ok()?.flatten().take(MOST_NAMES);
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.collect();
    names.sort();
    let names = names.iter().map(String::as_str);
    let letters = letters_of(wanted);
    let mut alike = names
        .clone()
        .filter(|name| !letters.is_empty() && letters_of(name) == letters);
    let mistyped = || tenon_text::nearest(wanted, names.clone()).filter(|_| allows_typos);
    alike.next().or_else(mistyped).map(str::to_owned)
}

/// A name without what is easily typed otherwise: case, composition, width, spaces and punctuation.
fn letters_of(name: &str) -> String {
    let letters = name.nfkc().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}
