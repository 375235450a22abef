//! What the rules hide from a search, worked out once for all the files that it meets.

use std::path::{Path, PathBuf};

use globset::{GlobSet, GlobSetBuilder};
use tenon_kit::point::PathFilter;

use super::Judge;
use super::files::{Operation, is_own_file};
use crate::path_pattern::AnchoredPattern;

impl Judge<'_> {
    /// Says the same as [`Judge::hides`] of a path that has no links, without looking at the disk.
    pub fn filter(&self) -> PathFilter {
        let restrictions = self.file_rules(Operation::Read).restrictions();
        let patterns = restrictions.map(|(_, pattern)| pattern.map(AnchoredPattern::owned));
        let Some(patterns) = patterns.collect::<Option<Vec<_>>>() else {
            return Box::new(|_| true);
        };
        let own_folders = self.locations.own_folders.clone();
        let suspects = Suspects::of(&patterns, &own_folders);
        Box::new(move |path| {
            suspects.as_ref().is_none_or(|it| it.include(path))
                && (patterns.iter().any(|pattern| pattern.matches(path))
                    || is_own_file(&own_folders, Operation::Read, path))
        })
    }
}

/// A quick test that clears most paths, however many rules there are.
struct Suspects {
    prefixes: Vec<Vec<u8>>,
    globs: GlobSet,
}

impl Suspects {
    /// `None` if the globs are too many for one set.
    fn of(patterns: &[AnchoredPattern<'_>], own_folders: &[PathBuf]) -> Option<Self> {
        let mut globs = GlobSetBuilder::new();
        for pattern in patterns {
            for glob in pattern.loose_globs().ok()? {
                globs.add(glob);
            }
        }
        let literals = patterns.iter().flat_map(AnchoredPattern::literal);
        // Paths are compared as bytes, so each needs its one spelling.
        let spelled = |path: &PathBuf| PathBuf::from_iter(path).into_os_string();
        let prefixes = literals.chain(own_folders).map(spelled);
        Some(Self {
            prefixes: prefixes.map(|it| it.into_encoded_bytes()).collect(),
            globs: globs.build().ok()?,
        })
    }

    fn include(&self, path: &Path) -> bool {
        let bytes = path.as_os_str().as_encoded_bytes();
        self.prefixes.iter().any(|prefix| bytes.starts_with(prefix)) || self.globs.is_match(path)
    }
}
