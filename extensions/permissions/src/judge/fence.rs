//! Turns the rules about files into paths that a sandbox can keep a command from.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use tenon_kit::point::{Fence, FenceReply};

use super::Judge;
use super::files::{Target, Touch};
use crate::place::PROTECTED_NAMES;

/// The most folder entries looked at for one command.
const MAX_ENTRIES: usize = 1_000_000;
/// Each takes a mount.
const MAX_EXCEPTIONS: usize = 1000;
const MAX_INDEX: u64 = 64 << 20;

#[derive(Default)]
pub(crate) struct Fenced {
    pub exceptions: FenceReply,
    /// Why these leave some rule unenforced, if they do.
    pub gap: Option<String>,
}

impl Fenced {
    fn leave(&mut self, why: String) {
        self.gap.get_or_insert(why);
    }
}

impl Judge<'_> {
    pub fn fence(&self, fence: &Fence) -> Fenced {
        let mut fenced = Fenced::default();
        if !fence.enforced {
            fenced.leave("this system has no mount namespaces".into());
            return fenced;
        }
        self.fence_named(fence, &mut fenced);
        self.fence_found(fence, &mut fenced);
        let FenceReply {
            hide, read_only, ..
        } = &mut fenced.exceptions;
        let count = [hide, read_only].map(|paths| {
            paths.sort();
            paths.dedup_by(|inner, outer| inner.starts_with(outer));
            let count = paths.len();
            paths.truncate(MAX_EXCEPTIONS);
            count
        });
        if count.iter().any(|&count| count > MAX_EXCEPTIONS) {
            fenced.leave(format!("over {MAX_EXCEPTIONS} paths are restricted"));
        }
        if let Some(path) = tracked(&self.place.workspace, &fenced.exceptions.hide) {
            let path = self.place.shown(path);
            fenced.leave(format!("git may hold a copy of `{path}`"));
        }
        fenced
    }

    /// The paths that are known without a search, some of which do not exist yet.
    fn fence_named(&self, fence: &Fence, fenced: &mut Fenced) {
        let is_writable = |path: &Path| fence.write.iter().any(|root| path.starts_with(root));
        for own in &self.place.own_folders {
            self.fence_path(fence, own, fenced);
            if !own.exists() && is_writable(own) {
                let own = self.place.shown(own);
                fenced.leave(format!("Tenon's own folder `{own}` could be made"));
            }
        }
        for (_, pattern) in self.file_rules(Touch::Read).restrictions() {
            for path in pattern.into_iter().flat_map(|pattern| pattern.literal()) {
                self.fence_path(fence, path, fenced);
            }
        }
        for (rule, pattern) in self.file_rules(Touch::Write).restrictions() {
            let reaches = |root: &PathBuf| pattern.is_none_or(|p| p.reaches_into(root));
            let paths = pattern.map_or(&[][..], |pattern| pattern.literal());
            let is_all_there = !paths.is_empty() && paths.iter().all(|path| path.exists());
            if fence.write.iter().any(reaches) && !is_all_there {
                fenced.leave(format!("a new file could match {rule}"));
            }
            for path in paths.iter().filter(|path| is_writable(path)) {
                self.fence_path(fence, path, fenced);
            }
        }
        for name in PROTECTED_NAMES {
            let path = self.place.workspace.join(name);
            if !path.exists() && self.protector(&Target::real(&path)).is_some() {
                fenced.exceptions.read_only.push(path.clone());
            }
            self.fence_path(fence, &path, fenced);
        }
    }

    fn fence_found(&self, fence: &Fence, fenced: &mut Fenced) {
        let is_ruled = |touch, folder: &Path| self.file_rules(touch).restriction_under(folder);
        let mut pending = [&fence.read[..], &fence.write[..]].concat();
        pending.retain(|root| !self.fence_path(fence, root, fenced) && root.is_dir());
        let mut seen = 0;
        while let Some(folder) = pending.pop() {
            let is_writable = fence.write.iter().any(|root| folder.starts_with(root));
            let has_rules = is_ruled(Touch::Read, &folder).is_some()
                || is_writable && is_ruled(Touch::Write, &folder).is_some();
            if !has_rules && !is_writable {
                continue;
            }
            let Ok(entries) = folder.read_dir() else {
                // The command could make it readable.
                fenced.exceptions.hide.push(folder);
                continue;
            };
            for entry in entries.flatten() {
                seen += 1;
                if seen > MAX_ENTRIES {
                    return fenced.leave(format!("there are over {MAX_ENTRIES} files to check"));
                }
                let name = entry.file_name();
                let is_protected = PROTECTED_NAMES.iter().any(|p| name.eq_ignore_ascii_case(p));
                let is_hidden =
                    (has_rules || is_protected) && self.fence_path(fence, &entry.path(), fenced);
                if !is_hidden && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    pending.push(entry.path());
                }
            }
        }
    }

    /// Adds the exception that an existing path needs. Says whether it is hidden.
    fn fence_path(&self, fence: &Fence, path: &Path, fenced: &mut Fenced) -> bool {
        let target = Target::real(path);
        let hides = self.restriction(Touch::Read, &target).is_some();
        let is_named = |name: &str| {
            path.file_name()
                .is_some_and(|n| n.eq_ignore_ascii_case(name))
        };
        let freezes = || {
            self.file_rules(Touch::Write).restriction(&target).is_some()
                || PROTECTED_NAMES.into_iter().any(is_named) && self.protector(&target).is_some()
        };
        if !hides && !freezes() {
            return false;
        }
        let shown = self.place.shown(path);
        if !hides && path.is_symlink() {
            fenced.leave(format!("the link `{shown}` could be replaced"));
        }
        let Ok(real) = path.canonicalize() else {
            return hides;
        };
        if !hides {
            fenced.exceptions.read_only.push(real);
        } else if fence
            .write
            .iter()
            .take(1)
            .any(|folder| folder.starts_with(&real))
        {
            fenced.leave(format!("`{shown}` is restricted, and holds the workspace"));
        } else {
            fenced.exceptions.hide.push(real);
        }
        hides
    }
}

/// One of the `hidden` paths that git's index may name, and whose content its objects then hold.
fn tracked<'a>(workspace: &Path, hidden: &'a [PathBuf]) -> Option<&'a Path> {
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
