//! Exceptions inside the paths that a policy allows.
//!
//! Landlock can only add rights, so each exception is a mount on top of its path.

use std::{
    collections::BTreeMap,
    ffi::CString,
    io,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    ptr::null,
};

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_RECURSIVE, syscall};

use super::{
    c_path, check,
    mounts::{CLONE_TREE, FROM_DESCRIPTOR},
    own,
};

/// Weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cover {
    /// A mount point cannot be renamed, which would move what it holds to a name with no cover.
    Pin,
    ReadOnly,
    HiddenFile,
    HiddenFolder,
}

/// Outermost first.
#[derive(Default)]
pub(super) struct Covers(Vec<(CString, Cover)>);

impl Covers {
    /// All paths are real ones.
    pub(super) fn new(
        read_only: &[PathBuf],
        hidden: &[PathBuf],
        write: &[PathBuf],
    ) -> io::Result<Self> {
        let hiding = |path: &Path| {
            if path.is_dir() {
                Cover::HiddenFolder
            } else {
                Cover::HiddenFile
            }
        };
        let read_only = read_only.iter().map(|path| (path, Cover::ReadOnly));
        let mut covers = BTreeMap::new();
        for (path, cover) in read_only.chain(hidden.iter().map(|path| (path, hiding(path)))) {
            let is_movable = |folder: &&Path| {
                let parent = folder.parent();
                parent.is_some_and(|parent| write.iter().any(|root| parent.starts_with(root)))
            };
            for folder in path.ancestors().skip(1).filter(is_movable) {
                covers.entry(folder).or_insert(Cover::Pin);
            }
            let known = covers.entry(path.as_path()).or_insert(cover);
            *known = cover.max(*known);
        }
        let is_hidden = |path: &Path| covers.get(path) == Some(&Cover::HiddenFolder);
        let reachable = covers
            .iter()
            .filter(|(path, _)| !path.ancestors().skip(1).any(is_hidden));
        let covers = reachable.map(|(path, &cover)| Ok((c_path(path)?, cover)));
        covers.collect::<io::Result<_>>().map(Self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For the child, once it has mounts of its own.
    pub(super) fn enter(&self) -> io::Result<()> {
        const READ_ONLY: u64 = 1;
        const NO_DEVICES: u64 = 4;
        let empty = c"".as_ptr();
        for (path, cover) in &self.0 {
            let path = path.as_ptr();
            let (source, flags) = match cover {
                Cover::Pin => (path, 0),
                Cover::ReadOnly => (path, READ_ONLY),
                // A device where none is allowed: opening it fails, even for root.
                Cover::HiddenFile => (c"/dev/null".as_ptr(), READ_ONLY | NO_DEVICES),
                Cover::HiddenFolder => {
                    let kind = c"tmpfs".as_ptr();
                    let options = c"mode=0".as_ptr();
                    // SAFETY: every string ends in NUL.
                    check(unsafe {
                        libc::mount(null(), path, kind, libc::MS_RDONLY, options.cast())
                    })?;
                    continue;
                }
            };
            let attr: [u64; 4] = [flags, 0, 0, 0];
            // SAFETY: every string ends in NUL, `attr` is a `struct mount_attr`, and the
            // descriptor is new.
            unsafe {
                let tree = own(syscall(libc::SYS_open_tree, AT_FDCWD, source, CLONE_TREE))?;
                let copy = tree.as_raw_fd();
                let whole = AT_EMPTY_PATH | AT_RECURSIVE;
                let (attr, size) = (&raw const attr, size_of_val(&attr));
                check(syscall(
                    libc::SYS_mount_setattr,
                    copy,
                    empty,
                    whole,
                    attr,
                    size,
                ))?;
                check(syscall(
                    libc::SYS_move_mount,
                    copy,
                    empty,
                    AT_FDCWD,
                    path,
                    FROM_DESCRIPTOR,
                ))?;
            }
        }
        Ok(())
    }
}
