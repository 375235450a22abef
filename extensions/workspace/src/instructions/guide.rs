//! Which instructions a run has been through, and which its latest calls make due.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use tenon_core::Run;

use super::{
    collect::{Collection, PathRule, collect},
    places::{self, InstructionFiles, Place, Role, down_to, repository_root},
    touched,
};
use crate::{blocking, path::may_show};

/// One run's way through the project's folders.
#[derive(Clone)]
pub(super) struct Guide {
    files: Arc<InstructionFiles>,
    folder: PathBuf,
    root: PathBuf,
    /// False for a server's ordinary users, who are not the one whose machine this is.
    with_personal: bool,
    visited: HashSet<PathBuf>,
    waiting: Vec<Arc<PathRule>>,
}

impl Guide {
    /// For a run in `folder`, which has no links in it, with the files that it starts with. It blocks.
    pub fn new(
        files: Arc<InstructionFiles>,
        folder: PathBuf,
        with_personal: bool,
    ) -> (Self, Vec<Place>) {
        let mut places = Vec::new();
        if with_personal {
            places = files.of_user();
        }
        let mut guide = Self {
            files,
            root: repository_root(&folder).unwrap_or(&folder).to_owned(),
            folder: folder.clone(),
            with_personal,
            visited: HashSet::new(),
            waiting: Vec::new(),
        };
        places.extend(guide.visit(&folder));
        (guide, places)
    }

    /// The files of the folders down to `folder` that have not been visited.
    fn visit(&mut self, folder: &Path) -> Vec<Place> {
        let mut places = Vec::new();
        for folder in down_to(&self.root, folder) {
            if self.visited.insert(folder.to_owned()) {
                places.extend(places::of_folder(folder, &self.root, self.with_personal));
            }
        }
        places
    }

    /// Reads `places` with no regard to rules. It blocks.
    pub fn read_all(&self, places: &[Place]) -> Collection {
        collect(places, &self.root, &self.files, &HashSet::new())
    }

    /// Reads those of `places` that the `may_read` hooks do not hide.
    pub async fn read(&mut self, places: Vec<Place>, run: &Run) -> Result<Collection, String> {
        let mut hidden = HashSet::new();
        let mut asked = HashSet::new();
        while !places.is_empty() {
            let input = (
                places.clone(),
                self.root.clone(),
                self.files.clone(),
                hidden.clone(),
            );
            let work = move |_: &_| Ok(collect(&input.0, &input.1, &input.2, &input.3));
            let mut collection = blocking::run(work).await?;
            let known = hidden.len();
            for section in &collection.sections {
                if !self.is_always_shown(&section.place, &section.real)
                    && asked.insert(section.real.clone())
                    && !may_show(run, &section.real, "workspace").await?
                {
                    hidden.insert(section.real.clone());
                }
            }
            // Otherwise they are read again, so that what a hidden file imports is left out too.
            if hidden.len() == known {
                self.waiting
                    .extend(collection.rules.drain(..).map(Arc::new));
                return Ok(collection);
            }
        }
        Ok(Collection::default())
    }

    /// A rule as wide as `ask = ["read_file"]` is not meant to take these away.
    fn is_always_shown(&self, place: &Place, real: &Path) -> bool {
        match &place.folder {
            None => !matches!(place.role, Role::Import(_)),
            Some(folder) => {
                place.role == Role::Main && place.path == real && self.folder.starts_with(folder)
            }
        }
    }

    /// The instructions of the folders that `names` are the first to enter, and the rules for them.
    pub async fn follow(&mut self, names: Vec<String>, run: &Run) -> Result<Collection, String> {
        if self.has_nothing_new_for(&names) {
            return Ok(Collection::default());
        }
        let folder = self.folder.clone();
        let root = self.root.clone();
        let find = move |_: &_| {
            let paths = touched::paths(&names, &folder, &root).into_iter();
            Ok(paths.map(|path| (path.is_dir(), path)).collect::<Vec<_>>())
        };
        let paths = blocking::run(find).await?;
        let folders = paths.iter().filter_map(|(is_folder, path)| {
            let folder = if *is_folder { path } else { path.parent()? };
            (!self.visited.contains(folder)).then(|| folder.to_owned())
        });
        let folders: Vec<_> = folders.collect();
        let mut places = Vec::new();
        if !folders.is_empty() {
            let mut guide = self.clone();
            let visit = move |_: &_| {
                let places = folders
                    .iter()
                    .flat_map(|folder| guide.visit(folder))
                    .collect();
                Ok((guide, places))
            };
            (*self, places) = blocking::run(visit).await?;
        }
        let mut collection = self.read(places, run).await?;

        let (due, waiting) = std::mem::take(&mut self.waiting)
            .into_iter()
            .partition(|rule| paths.iter().any(|(_, path)| self.is_for(rule, path)));
        self.waiting = waiting;
        let due: Vec<_> = due.iter().map(|rule| rule.place.clone()).collect();
        let rules = self.read(due, run).await?;
        collection.sections.extend(rules.sections);
        collection.problems.extend(rules.problems);
        Ok(collection)
    }

    /// Most calls name a file in a folder that has been visited. Seeing that here costs less than
    /// going to a blocking thread.
    fn has_nothing_new_for(&self, names: &[String]) -> bool {
        const MOST_NAMES: usize = 4;
        let is_known = |name: &String| {
            let path = self.folder.join(name);
            path.parent().is_some_and(|it| self.visited.contains(it))
                && !path.symlink_metadata().is_ok_and(|it| !it.is_file())
        };
        self.waiting.is_empty() && names.len() <= MOST_NAMES && names.iter().all(is_known)
    }

    fn is_for(&self, rule: &PathRule, path: &Path) -> bool {
        let fits_from = |base: &Path| {
            path.strip_prefix(base)
                .is_ok_and(|rest| rule.paths.covers(rest))
        };
        match &rule.place.folder {
            Some(folder) => fits_from(folder),
            None => fits_from(&self.root) || fits_from(&self.folder),
        }
    }
}
