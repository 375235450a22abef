//! Turns the rules about files into paths that a sandbox can keep a command from.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use tenon_kit::point::{Fence, FenceReply};

use super::Judge;
use super::files::{Operation, Target};
use crate::locations::PROTECTED_NAMES;

/// The most folder entries looked at for one command.
const MAX_ENTRIES: usize = 1_000_000;
/// Each exception costs the sandbox one mount.
const MAX_EXCEPTIONS: usize = 1000;
const MAX_INDEX: u64 = 64 << 20;

#[derive(Default)]
pub(crate) struct FencePlan {
    pub exceptions: FenceReply,
    /// Why these leave some rule unenforced, if they do.
    pub gap: Option<String>,
}

impl FencePlan {
    fn add_gap(&mut self, why: String) {
        self.gap.get_or_insert(why);
    }
}

impl Judge<'_> {
    pub fn fence(&self, fence: &Fence) -> FencePlan {
        let mut plan = FencePlan::default();
        if !fence.enforced {
            plan.add_gap("this system has no mount namespaces".into());
            return plan;
        }
        self.fence_known_paths(fence, &mut plan);
        self.fence_by_search(fence, &mut plan);
        let FenceReply {
            hide, read_only, ..
        } = &mut plan.exceptions;
        let count = [hide, read_only].map(|paths| {
            paths.sort();
            paths.dedup_by(|inner, outer| inner.starts_with(outer));
            let count = paths.len();
            paths.truncate(MAX_EXCEPTIONS);
            count
        });
        if count.iter().any(|&count| count > MAX_EXCEPTIONS) {
            plan.add_gap(format!("over {MAX_EXCEPTIONS} paths are restricted"));
        }
        if let Some(path) = tracked_by_git(&self.locations.workspace, &plan.exceptions.hide) {
            let path = self.locations.shown(path);
            plan.add_gap(format!("git may hold a copy of `{path}`"));
        }
        plan
    }

    /// The paths that are known without a search, some of which do not exist yet.
    fn fence_known_paths(&self, fence: &Fence, plan: &mut FencePlan) {
        let is_writable = |path: &Path| fence.write.iter().any(|root| path.starts_with(root));
        for own in &self.locations.own_folders {
            self.fence_path(fence, own, plan);
            if !own.exists() && is_writable(own) {
                let own = self.locations.shown(own);
                plan.add_gap(format!("Tenon's own folder `{own}` could be made"));
            }
        }
        for (_, pattern) in self.file_rules(Operation::Read).restrictions() {
            for path in pattern.into_iter().flat_map(|pattern| pattern.literal()) {
                self.fence_path(fence, path, plan);
            }
        }
        for (rule, pattern) in self.file_rules(Operation::Write).restrictions() {
            let reaches = |root: &PathBuf| pattern.is_none_or(|p| p.reaches_into(root));
            let paths = pattern.map_or(&[][..], |pattern| pattern.literal());
            let is_all_there = !paths.is_empty() && paths.iter().all(|path| path.exists());
            if fence.write.iter().any(reaches) && !is_all_there {
                plan.add_gap(format!("a new file could match {rule}"));
            }
            for path in paths.iter().filter(|path| is_writable(path)) {
                self.fence_path(fence, path, plan);
            }
        }
        for name in PROTECTED_NAMES {
            let path = self.locations.workspace.join(name);
            if !path.exists() && self.protected_name(&Target::real(&path)).is_some() {
                plan.exceptions.read_only.push(path.clone());
            }
            self.fence_path(fence, &path, plan);
        }
    }

    fn fence_by_search(&self, fence: &Fence, plan: &mut FencePlan) {
        let restriction_for =
            |operation, folder: &Path| self.file_rules(operation).restriction_under(folder);
        let mut pending = [&fence.read[..], &fence.write[..]].concat();
        pending.retain(|root| !self.fence_path(fence, root, plan) && root.is_dir());
        let mut seen = 0;
        while let Some(folder) = pending.pop() {
            let is_writable = fence.write.iter().any(|root| folder.starts_with(root));
            let has_rules = restriction_for(Operation::Read, &folder).is_some()
                || is_writable && restriction_for(Operation::Write, &folder).is_some();
            if !has_rules && !is_writable {
                continue;
            }
            let Ok(entries) = folder.read_dir() else {
                // The command could make it readable.
                plan.exceptions.hide.push(folder);
                continue;
            };
            for entry in entries.flatten() {
                seen += 1;
                if seen > MAX_ENTRIES {
                    return plan.add_gap(format!("there are over {MAX_ENTRIES} files to check"));
                }
                let name = entry.file_name();
                let is_protected = PROTECTED_NAMES.iter().any(|p| name.eq_ignore_ascii_case(p));
                let is_hidden =
                    (has_rules || is_protected) && self.fence_path(fence, &entry.path(), plan);
                if !is_hidden && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    pending.push(entry.path());
                }
            }
        }
    }

    /// Adds the exception that an existing path needs. Says whether it is hidden.
    fn fence_path(&self, fence: &Fence, path: &Path, plan: &mut FencePlan) -> bool {
        let target = Target::real(path);
        let hides = self.restriction(Operation::Read, &target).is_some();
        let is_named = |name: &str| {
            path.file_name()
                .is_some_and(|n| n.eq_ignore_ascii_case(name))
        };
        let is_read_only = || {
            self.is_restricted(Operation::Write, &target)
                || PROTECTED_NAMES.into_iter().any(is_named)
                    && self.protected_name(&target).is_some()
        };
        if !hides && !is_read_only() {
            return false;
        }
        let shown = self.locations.shown(path);
        if !hides && path.is_symlink() {
            plan.add_gap(format!("the link `{shown}` could be replaced"));
        }
        let Ok(real) = path.canonicalize() else {
            return hides;
        };
        if !hides {
            plan.exceptions.read_only.push(real);
        } else if fence
            .write
            .iter()
            .take(1)
            .any(|folder| folder.starts_with(&real))
        {
            plan.add_gap(format!("`{shown}` is restricted, and holds the workspace"));
        } else {
            plan.exceptions.hide.push(real);
        }
        hides
    }
}

/// One of the `hidden` paths that git's index may name, and whose content its objects then hold.
fn tracked_by_git<'a>(workspace: &Path, hidden: &'a [PathBuf]) -> Option<&'a Path> {
    let inside = |path: &'a PathBuf| Some((path.as_path(), path.strip_prefix(workspace).ok()?));
    let mut hidden = hidden.iter().filter_map(inside).peekable();
    hidden.peek()?;
    let path = Some(workspace.join(".git/index")).filter(|path| path.is_file())?;
    let mut index = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_INDEX).read_to_end(&mut index));
    // Version 4 shortens its names.
    let is_plain = read.is_ok_and(|size| (size as u64) < MAX_INDEX) && index.get(7) != Some(&4);
    let index = String::from_utf8_lossy(&index);
    let found = hidden.find(|(path, name)| {
        let end = if path.is_dir() { '/' } else { '\0' };
        !is_plain || index.contains(&format!("{}{end}", name.to_string_lossy()))
    });
    found.map(|(path, _)| path)
}
