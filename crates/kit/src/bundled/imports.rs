//! The code that a project's script loads, as far as its text tells.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use crate::without_dots;

/// The search ends after this many files, so that a large program costs little at each start.
const MOST_FILES: usize = 200;
const LARGEST_SCRIPT: u64 = 1 << 20;
const LOADING_WORDS: [&str; 6] = [
    ".",
    "source",
    "import",
    "from",
    "require",
    "require_relative",
];
const ENDINGS: [&str; 7] = ["", ".js", ".ts", ".mjs", ".cjs", ".rb", "/index.js"];

/// What to [protect](crate::point::Protected) so that nobody changes what `script` does: its
/// folder, and what it loads from elsewhere in the project at `root`. The root itself stays
/// writable, so for a script there it is the file and its imports.
pub fn code_of_script(script: &Path, root: &Path) -> Vec<PathBuf> {
    let folder = script.parent().filter(|it| *it != root).unwrap_or(script);
    let mut code = imports_of_script(script, root);
    code.retain(|path| !path.starts_with(folder));
    code.insert(0, folder.to_owned());
    code
}

/// The files and packages in `root` that `script` loads, and those that they load. A Python module
/// is listed even if it is not there, since a file of that name would be loaded in its place.
pub fn imports_of_script(script: &Path, root: &Path) -> Vec<PathBuf> {
    let mut found = vec![script.to_owned()];
    let mut seen = HashSet::from([script.to_owned()]);
    let mut next = 0;
    while let Some(file) = found.get(next).filter(|_| next < MOST_FILES).cloned() {
        next += 1;
        let text = tenon_text::read_up_to(&file, LARGEST_SCRIPT).unwrap_or_default();
        let folder = file.parent().unwrap_or(root);
        for path in imports_in(&text, folder, root) {
            if path.starts_with(root) && path != root && seen.insert(path.clone()) {
                found.push(path);
            }
        }
    }
    found.split_off(1)
}

/// What `text`, a script in `folder`, loads itself.
pub fn imports_in(text: &str, folder: &Path, root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let searches_root = folder != root && text.contains("sys.path");
    for statement in text.split(['\n', ';']) {
        for module in python_modules(statement) {
            let names = [format!("{module}.py"), module.to_owned()];
            found.extend(names.iter().map(|name| folder.join(name)));
            let in_root = names.iter().map(|name| root.join(name));
            found.extend(in_root.filter(|path| searches_root && path.exists()));
        }
        for name in loaded_files(statement) {
            for base in [folder, root] {
                let spellings = ENDINGS.map(|end| without_dots(&base.join(format!("{name}{end}"))));
                found.extend(spellings.into_iter().filter(|path| path.is_file()));
            }
        }
    }
    found
}

/// The top-level modules of `import a.b, c` or `from a.b import c`.
fn python_modules(statement: &str) -> Vec<&str> {
    let code = statement.split('#').next().unwrap_or_default().trim();
    let list = match code.split_once(' ') {
        Some(("import", list)) if !list.contains(['"', '\'', '{']) => list,
        Some(("from", rest)) => rest.split_once(" import").map_or("", |(name, _)| name),
        _ => "",
    };
    let is_name =
        |name: &&str| !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    let items = list.split(',');
    let names = items.filter_map(|item| item.trim().split([' ', '.']).next());
    names.filter(is_name).collect()
}

/// The paths in a statement that loads files, without a variable or a command that they start with.
fn loaded_files(statement: &str) -> Vec<&str> {
    let is_separator = |it: char| it.is_whitespace() || "\"'`(){}".contains(it);
    let mut words = statement.split(is_separator);
    if !words.any(|word| LOADING_WORDS.contains(&word)) {
        return Vec::new();
    }
    let paths = words.filter_map(|word| match word.strip_prefix('$') {
        Some(variable) => Some(variable.split_once('/')?.1),
        None => Some(word.trim_start_matches('/')),
    });
    paths.filter(|path| path.contains(['/', '.'])).collect()
}
