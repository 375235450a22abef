//! Finding the skills in their folders.

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
};

use crate::{Listing, Scope, Skill, Skipped, command, files, skill::SKILL_FILE, sources::Source};

/// Levels of folders below a source, so that skills can be grouped.
const DEEPEST: usize = 5;
/// The most folders that are searched in one source.
const MOST_FOLDERS: usize = 10_000;
const LINK_LEADS_OUT: &str = "it is a link that leads out of the project's files; \
    to use it, add its real folder to `paths` in [ext.skills]";

/// All that `sources` hold, in their order. Names may repeat.
pub(crate) fn scan(sources: &[Source], presets: &[String]) -> Listing {
    let mut found = Listing::default();
    let mut seen = HashSet::new();
    for source in sources {
        if source.scope != Scope::Configured && source.folder.symlink_metadata().is_err() {
            continue;
        }
        let first = found.skills.len();
        if source.has_commands {
            command::scan(source, presets, &mut found);
        } else {
            let mut scan = Scan {
                source,
                presets,
                found: &mut found,
                seen: &mut seen,
                visited: 0,
            };
            scan.visit(&source.folder, None, 0);
            if scan.visited > MOST_FOLDERS {
                let why = format!("only its first {MOST_FOLDERS} folders were searched");
                found.skipped.push(Skipped::fault(&source.folder, why));
            }
        }
        if let Some(plugin) = &source.plugin {
            for skill in &mut found.skills[first..] {
                skill.name = format!("{plugin}:{}", skill.name);
            }
        }
    }
    found
}

struct Scan<'a> {
    source: &'a Source,
    presets: &'a [String],
    found: &'a mut Listing,
    /// Real folders, so that a cycle ends and a skill that is linked twice counts once.
    seen: &'a mut HashSet<PathBuf>,
    visited: usize,
}

impl Scan<'_> {
    /// Says whether `folder` is accounted for: by a skill, by a fault, or by an earlier visit.
    fn visit(&mut self, folder: &Path, above: Option<&Path>, depth: usize) -> bool {
        self.visited += 1;
        if self.visited > MOST_FOLDERS {
            return true;
        }
        self.enter(folder, above, depth).unwrap_or_else(|why| {
            self.found.skipped.push(Skipped::fault(folder, why));
            true
        })
    }

    fn enter(&mut self, folder: &Path, above: Option<&Path>, depth: usize) -> Result<bool, String> {
        let real = self.follow(folder, above)?;
        if self.seen.contains(&real) {
            return Ok(true);
        }
        let entries = files::entries(folder).map_err(|error| error.to_string())?;
        let is_skill_file = |path: &&PathBuf| {
            path.file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE))
        };
        // Capitals sort first, so the right spelling wins.
        let file = entries.iter().find(is_skill_file);
        self.seen.insert(real.clone());
        match file {
            Some(path)
                if depth > 0
                    || self.source.scope == Scope::Configured
                    || self.source.plugin.is_some() =>
            {
                let file = self.follow(path, Some(&real));
                match file.and_then(|file| Skill::read(self.source, path, file, real, self.presets))
                {
                    Ok(skill) => self.found.skills.push(skill),
                    Err(why) => self.found.skipped.push(Skipped::fault(path, why)),
                }
                return Ok(true);
            }
            Some(path) => {
                let why = "a skill needs a folder of its own";
                self.found.skipped.push(Skipped::fault(path, why));
            }
            None => {}
        }
        let mut has_skill = false;
        for inner in entries.iter().filter(|_| depth < DEEPEST) {
            let is_broken_link = inner.is_symlink() && !inner.exists();
            if !files::is_hidden_or_generated(inner) && (inner.is_dir() || is_broken_link) {
                has_skill |= self.visit(inner, Some(&real), depth + 1);
            }
        }
        if depth == 1 && !has_skill {
            // It may hold what several skills share, so no run warns of it.
            self.found.skipped.push(Skipped {
                is_fault: false,
                ..Skipped::fault(folder, format!("it has no {SKILL_FILE}"))
            });
        }
        Ok(has_skill)
    }

    /// Where `path` really is. `above` is its folder's real path, which saves resolving that again.
    fn follow(&self, path: &Path, above: Option<&Path>) -> Result<PathBuf, String> {
        let real = match above.zip(path.file_name()) {
            Some((above, name)) if !path.is_symlink() => Ok(above.join(name)),
            _ => path.canonicalize(),
        };
        let real = real.map_err(|error| match error.kind() {
            _ if path.is_symlink() => format!("it is a link that leads nowhere: {error}"),
            io::ErrorKind::NotFound => "there is no such folder".to_owned(),
            _ => error.to_string(),
        })?;
        if self.source.may_lead_to(&real) {
            Ok(real)
        } else {
            Err(LINK_LEADS_OUT.into())
        }
    }
}
