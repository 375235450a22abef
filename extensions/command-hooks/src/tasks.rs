//! What a task runner such as `make` or `npm run` would run.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// Programs, and the files in which they look for tasks.
const RUNNERS: [(&str, &str); 3] = [
    ("make gmake", "GNUmakefile makefile Makefile"),
    ("just", "justfile Justfile .justfile"),
    ("npm pnpm yarn bun", "package.json"),
];

pub(crate) struct TaskFile {
    pub path: PathBuf,
    /// The shell lines of the tasks that the command names, and of those that they need.
    pub lines: Vec<String>,
}

/// The files that `program`, started in `folder` with `args`, takes its tasks from.
pub(crate) fn files(program: &str, args: &[String], folder: &Path) -> Vec<TaskFile> {
    let runs = |programs: &str| programs.split(' ').any(|known| known == program);
    let Some((_, names)) = RUNNERS.iter().find(|(programs, _)| runs(programs)) else {
        return Vec::new();
    };
    let value_of = |options: &[&str]| {
        let pair = args.windows(2).find(|pair| options.contains(&&*pair[0]))?;
        Some(pair[1].as_str())
    };
    let folder = folder.join(value_of(&["-C", "--prefix", "--dir", "--cwd"]).unwrap_or("."));
    let names = match value_of(&["-f", "--file", "--justfile"]) {
        Some(name) => vec![name],
        None => names.split(' ').collect(),
    };
    let read = |name: &str| {
        let path = tenon_kit::without_dots(&folder.join(name));
        let bytes = tenon_text::read_bytes(&path, tenon_text::LARGEST_WRITTEN).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let lines = if name.ends_with(".json") {
            package_scripts(&text, args)
        } else {
            recipes(&text, args)
        };
        Some(TaskFile { path, lines })
    };
    names.into_iter().filter_map(read).collect()
}

fn package_scripts(text: &str, tasks: &[String]) -> Vec<String> {
    let package: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let with_its_hooks = |task| ["pre", "", "post"].map(|prefix| format!("{prefix}{task}"));
    let script = |task: String| package["scripts"][task].as_str().map(String::from);
    let all = tasks.iter().flat_map(with_its_hooks);
    all.filter_map(script).collect()
}

/// A rule of a Makefile, or a recipe of a justfile.
struct Recipe<'a> {
    names: Vec<&'a str>,
    needs: Vec<&'a str>,
    lines: Vec<&'a str>,
}

/// `words` are the command's. If they name no task, the first is meant.
fn recipes(text: &str, words: &[String]) -> Vec<String> {
    let mut all: Vec<Recipe<'_>> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        if line.starts_with(['\t', ' ']) {
            let command = line.trim_start_matches(['\t', ' ', '@', '-']);
            all.last_mut()
                .into_iter()
                .for_each(|it| it.lines.push(command));
        } else if let Some((names, rest)) = line.split_once(':')
            && !names.contains('=')
            && !rest.starts_with('=')
        {
            let (needs, command) = rest.split_once(';').unwrap_or((rest, ""));
            all.push(Recipe {
                names: names.trim_start_matches('@').split_whitespace().collect(),
                needs: needs.split([' ', '\t', '(', ')']).collect(),
                lines: vec![command],
            });
        }
    }
    let mut wanted: Vec<&str> = words.iter().skip(1).map(String::as_str).collect();
    let mut names = all.iter().flat_map(|recipe| &recipe.names);
    if !names.clone().any(|name| wanted.contains(name)) {
        wanted.extend(names.find(|name| !name.starts_with('.')));
    }
    let mut lines = Vec::new();
    while let Some(task) = wanted.pop() {
        for recipe in all.extract_if(.., |recipe| recipe.names.contains(&task)) {
            wanted.extend(recipe.needs);
            lines.extend(recipe.lines.into_iter().map(String::from));
        }
    }
    lines
}
