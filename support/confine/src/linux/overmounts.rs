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
    owned_fd,
};

/// Weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Overmount {
    /// A mount point cannot be renamed, so a protected path inside it cannot be moved away.
    Pin,
    ReadOnly,
    HiddenFile,
    HiddenFolder,
}

/// Outermost first.
#[derive(Default)]
pub(super) struct Overmounts(Vec<(CString, Overmount)>);

impl Overmounts {
    /// All paths must be canonical.
    pub(super) fn new(
        read_only: &[PathBuf],
        hidden: &[PathBuf],
        write: &[PathBuf],
    ) -> io::Result<Self> {
        let hiding = |path: &Path| {
            if path.is_dir() {
                Overmount::HiddenFolder
            } else {
                Overmount::HiddenFile
            }
        };
        let read_only = read_only.iter().map(|path| (path, Overmount::ReadOnly));
        let mut overmounts = BTreeMap::new();
        for (path, kind) in read_only.chain(hidden.iter().map(|path| (path, hiding(path)))) {
            let is_movable = |folder: &&Path| {
                let parent = folder.parent();
                parent.is_some_and(|parent| write.iter().any(|root| parent.starts_with(root)))
            };
            for folder in path.ancestors().skip(1).filter(is_movable) {
                overmounts.entry(folder).or_insert(Overmount::Pin);
            }
            let known = overmounts.entry(path.as_path()).or_insert(kind);
            *known = kind.max(*known);
        }
        let is_hidden = |path: &Path| overmounts.get(path) == Some(&Overmount::HiddenFolder);
        let reachable = overmounts
            .iter()
            .filter(|(path, _)| !path.ancestors().skip(1).any(is_hidden));
        let overmounts = reachable.map(|(path, &kind)| Ok((c_path(path)?, kind)));
        overmounts.collect::<io::Result<_>>().map(Self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For the child, once it has mounts of its own.
    pub(super) fn apply(&self) -> io::Result<()> {
        const READ_ONLY: u64 = 1;
        const NO_DEVICES: u64 = 4;
        let empty = c"".as_ptr();
        for (path, kind) in &self.0 {
            let path = path.as_ptr();
            let (source, flags) = match kind {
                Overmount::Pin => (path, 0),
                Overmount::ReadOnly => (path, READ_ONLY),
                // A device where none is allowed: opening it fails, even for root.
                Overmount::HiddenFile => (c"/dev/null".as_ptr(), READ_ONLY | NO_DEVICES),
                Overmount::HiddenFolder => {
                    let tmpfs = c"tmpfs".as_ptr();
                    let options = c"mode=0".as_ptr();
                    // SAFETY: every string ends in NUL.
                    check(unsafe {
                        libc::mount(null(), path, tmpfs, libc::MS_RDONLY, options.cast())
                    })?;
                    continue;
                }
            };
            let attr: [u64; 4] = [flags, 0, 0, 0];
            // SAFETY: every string ends in NUL, `attr` is a `struct mount_attr`, and the
            // descriptor is new.
            unsafe {
                let tree = owned_fd(syscall(libc::SYS_open_tree, AT_FDCWD, source, CLONE_TREE))?;
                let copy = tree.as_raw_fd();
                let whole = AT_EMPTY_PATH | AT_RECURSIVE;
                let size = size_of_val(&attr);
                let attr = &raw const attr;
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
