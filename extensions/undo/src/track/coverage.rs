//! What a checkpoint does not cover, in words.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use tenon_kit::resolve_path;

use super::Work;
use crate::{
    error::Result,
    expendable::{is_expendable, is_listed},
    git::{self, Repositories, Role},
    report::name_of,
    scan::{Purpose, Scan},
    state::Gap,
    store::Owner,
};

/// Each read-only path costs a command a mount.
const MOST_SPARED_IN_A_FOLDER: usize = 8;

impl Work<'_> {
    /// Takes a run's checkpoint. Says what it leaves out against the user's expectation.
    pub fn checkpoint_and_check(&mut self, owner: &Owner) -> Result<Option<String>> {
        let mut gaps = Vec::new();
        self.checkpoint(owner)?.find_gaps(Path::new(""), &mut gaps);
        // The sandbox keeps commands from destroying objects, and large packs are common.
        let repositories = Repositories::of(&owner.folder);
        gaps.retain(|(path, gap)| gap.is_unexpected() && !is_object(&repositories, path));
        Ok(describe(&gaps, &owner.folder))
    }

    /// Why undo could not put back `paths`, were a command to destroy them.
    pub fn why_lost(
        &mut self,
        owner: &Owner,
        paths: &[PathBuf],
        spares_ignored: bool,
    ) -> Result<Option<String>> {
        let tree = self.tree(owner)?;
        let mut gaps = Vec::new();
        for path in paths.iter().map(|path| up_to_its_name(path)) {
            if path.symlink_metadata().is_err() {
                continue;
            }
            let Some((reached, entry)) = tree.nearest(&path) else {
                let name = name_of(&path, &owner.folder);
                return Ok(Some(format!("`{name}` is outside the workspace")));
            };
            if let Some(gap) = entry.gap() {
                gaps.push((reached, gap));
            } else if let Some(listing) = entry.listing().filter(|_| reached == path) {
                listing.find_gaps(&path, &mut gaps);
            }
        }
        let repositories = Repositories::of(&owner.folder);
        gaps.retain(|(path, gap)| {
            let is_spared = *gap == Gap::Ignored || is_object(&repositories, path);
            *gap != Gap::Special && !(spares_ignored && is_spared)
        });
        Ok(describe(&gaps, &owner.folder))
    }

    /// What has no copy and may be the user's only one, from the workspace. What a person was
    /// `asked` about is left out.
    pub fn irreplaceable(&mut self, owner: &Owner, asked: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let workspace = &owner.folder;
        let mut gaps = Vec::new();
        self.latest_tree(owner)?.find_gaps(Path::new(""), &mut gaps);
        let listed = &self.settings.expendable;
        gaps.retain(|(path, gap)| match gap {
            Gap::Ignored => !is_expendable(path, workspace, listed),
            Gap::TooLarge => !path.ancestors().any(|it| is_listed(it, listed)),
            _ => false,
        });
        if gaps.is_empty() {
            return Ok(Vec::new());
        }
        let repositories = Repositories::of(workspace);
        let mut by_folder: BTreeMap<&Path, Vec<&Path>> = BTreeMap::new();
        for (path, _) in &gaps {
            let changes = self.store.changes_to(path)?;
            let is_a_runs_own = changes
                .first()
                .is_some_and(|it| it.before.is_missing() && it.doubt.is_none());
            if !is_a_runs_own && repositories.around(path).is_none() {
                let folder = path.parent().unwrap_or(workspace);
                by_folder.entry(folder).or_default().push(path);
            }
        }
        let mut spared = Vec::new();
        for (folder, paths) in by_folder {
            if paths.len() > MOST_SPARED_IN_A_FOLDER && folder != workspace {
                spared.push(folder);
            } else {
                spared.extend(paths);
            }
        }
        for asked in asked.iter().map(|path| up_to_its_name(path)) {
            spared.retain(|path| !path.starts_with(&asked) && !asked.starts_with(path));
        }
        let inside = spared.iter().flat_map(|it| it.strip_prefix(workspace));
        Ok(inside.map(Path::to_owned).collect())
    }

    /// Why undo could not put back `paths`, were a file tool to replace them.
    pub fn why_lost_by_writing(&self, owner: &Owner, paths: &[PathBuf]) -> Result<Option<String>> {
        let mut scan = Scan::new(self.store, self.settings, Purpose::Paths);
        let mut gaps = Vec::new();
        for path in paths {
            let gap = scan.single(path)?.gap().filter(|gap| gap.is_unexpected());
            gaps.extend(gap.map(|gap| (path.clone(), gap)));
        }
        Ok(describe(&gaps, &owner.folder))
    }
}

/// Removing a link leaves what it leads to, so only the links on the way are followed.
fn up_to_its_name(path: &Path) -> PathBuf {
    let is_entered = path.as_os_str().as_encoded_bytes().ends_with(b"/");
    match path.parent().zip(path.file_name()).filter(|_| !is_entered) {
        Some((folder, name)) => resolve_path(folder, Path::new("")).join(name),
        None => resolve_path(path, Path::new("")),
    }
}

fn is_object(repositories: &Repositories, path: &Path) -> bool {
    let repository = repositories.around(path);
    repository.is_some_and(|repository| git::role(repository, path) == Role::Object)
}

fn describe(gaps: &[(PathBuf, Gap)], folder: &Path) -> Option<String> {
    let ((path, gap), others) = gaps.split_first()?;
    let mut text = format!("`{}` {}", name_of(path, folder), gap.reason());
    if !others.is_empty() {
        text += &format!(" (and {} more not covered)", others.len());
    }
    Some(text)
}
