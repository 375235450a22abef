//! The files outside a repository's own folder that git runs, or takes settings from.

use std::path::{Path, PathBuf};

use tenon_kit::without_dots;

use super::{CONFIG_FILES, Git, Repository, Settings};
use crate::{
    paths::{entries, read_line},
    stamp,
};

/// As deep as git goes.
const MAX_INCLUDES: usize = 10;
/// A file that includes itself a few times would otherwise be read millions of times.
const MAX_INCLUDED_FILES: usize = 1000;
const INTERPRETERS: &str = "sh bash zsh source . python python3 node ruby perl";
/// Hook managers, and the files from which they take commands.
const MANAGERS: [(&str, &str); 2] = [
    ("pre_commit", ".pre-commit-config.yaml"),
    (
        "lefthook",
        "lefthook.yml lefthook.yaml .lefthook.yml lefthook-local.yml",
    ),
];
/// A hook's tools are installed and replaced there like any package.
const INSTALLED: [&str; 3] = ["node_modules", ".venv", "venv"];

/// They need not exist.
#[derive(Default)]
pub(crate) struct Runs {
    pub paths: Vec<PathBuf>,
    /// The folder of its hooks.
    pub hooks: PathBuf,
}

impl Repository {
    pub fn runs(&self, git: &Git, home: &Path, users: &Settings) -> Runs {
        let mut runs = Runs {
            paths: Vec::new(),
            hooks: self.common.join("hooks"),
        };
        let place = |base: &Path, value: &str| match value.strip_prefix("~/") {
            Some(rest) => home.join(rest),
            None => without_dots(&base.join(value)),
        };
        let [shared, own] = CONFIG_FILES;
        let mut pending = vec![(self.git.join(own), 0), (self.common.join(shared), 0)];
        let mut all = vec![(home.to_owned(), 0, users.clone())];
        let mut included = 0;
        while let Some((base, depth, settings)) = all.pop().or_else(|| {
            let (file, depth) = pending.pop()?;
            let real = file.canonicalize().ok();
            let settings = real.and_then(|real| git.settings_in(&real));
            let base = file.parent()?.to_owned();
            runs.paths.push(file);
            Some((base, depth, settings.unwrap_or_default()))
        }) {
            for (key, value) in &settings {
                if key.starts_with("include") && key.ends_with(".path") && depth < MAX_INCLUDES {
                    if included < MAX_INCLUDED_FILES {
                        included += 1;
                        pending.push((place(&base, value), depth + 1));
                    }
                } else if key == "core.hookspath" {
                    runs.hooks = place(&self.top, value);
                    runs.paths.push(runs.hooks.clone());
                } else {
                    runs.paths
                        .extend(self.scripts_named_in(value.trim_start_matches('!')));
                }
            }
        }
        self.add_hooks(&mut runs);
        // Its own folder is guarded as a whole, and its top cannot be.
        runs.paths.retain(|path| !self.top.starts_with(path));
        runs
    }

    fn add_hooks(&self, runs: &mut Runs) {
        let mut folders = vec![runs.hooks.clone()];
        // Husky's generated hooks run those of the folder above them.
        if runs.hooks.ends_with("_") {
            folders.extend(runs.hooks.parent().map(Path::to_owned));
        }
        let hooks = folders.iter().flat_map(|folder| entries(folder));
        for hook in hooks.filter(|hook| hook.extension().is_none()) {
            let text = read_line(&hook).unwrap_or_default();
            let code = text
                .lines()
                .filter(|line| !line.trim_start().starts_with('#'));
            runs.paths
                .extend(code.flat_map(|line| self.scripts_named_in(line)));
            for (_, files) in MANAGERS.iter().filter(|(name, _)| text.contains(name)) {
                runs.paths
                    .extend(files.split(' ').map(|file| self.top.join(file)));
            }
            if hook.is_symlink() {
                runs.paths.push(hook);
            }
        }
        runs.paths.extend(folders);
    }

    fn scripts_named_in(&self, line: &str) -> Vec<PathBuf> {
        let words = line.split(|c: char| c.is_whitespace() || "\"'`()=;".contains(c));
        let mut scripts = Vec::new();
        let mut is_interpreted = false;
        for word in words.filter(|word| !word.is_empty()) {
            // What stands before the slash, such as `$ROOT`, is most likely the top.
            let inner = match word.split_once('/') {
                Some((start, rest)) if start.is_empty() || start.starts_with('$') => rest,
                _ => word,
            };
            let is_absolute = Path::new(word).starts_with(&self.top);
            let path = without_dots(&self.top.join(if is_absolute { word } else { inner }));
            let is_script = stamp::is_executable(&path) || is_interpreted && path.is_file();
            if is_script
                && !path
                    .iter()
                    .any(|part| INSTALLED.iter().any(|name| part == *name))
            {
                scripts.push(path);
            }
            is_interpreted = INTERPRETERS.split(' ').any(|name| name == word)
                || is_interpreted && word.starts_with(['-', '$']);
        }
        scripts
    }
}
