//! Which files a process may open, and whom it may signal. See `landlock(7)`.

use std::{
    ffi::CStr,
    io,
    os::fd::{AsRawFd, OwnedFd},
    path::Path,
    ptr,
};

use super::{c_path, check, own};

/// The first version that can keep signals inside the confined processes.
pub(super) const SCOPES_SIGNALS: u32 = 6;

const EXECUTE: u64 = 1 << 0;
const WRITE_FILE: u64 = 1 << 1;
const READ_FILE: u64 = 1 << 2;
const READ_DIR: u64 = 1 << 3;
const MAKE_CHAR: u64 = 1 << 6;
const MAKE_BLOCK: u64 = 1 << 11;
const REFER: u64 = 1 << 13;
const TRUNCATE: u64 = 1 << 14;
const IOCTL_DEV: u64 = 1 << 15;
/// The rights that a rule for a single file can hold.
const ON_FILES: u64 = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV;
const SCOPE_SIGNAL: u64 = 1 << 1;

#[derive(Clone, Copy)]
pub(super) enum Access {
    Read,
    Write,
}

#[repr(C)]
struct RulesetAttr {
    handled_access_fs: u64,
    handled_access_net: u64,
    scoped: u64,
}

#[repr(C, packed)]
struct PathBeneathAttr {
    allowed_access: u64,
    parent_fd: i32,
}

pub(super) fn version() -> u32 {
    const ASK_VERSION: u32 = 1;
    let none = ptr::null::<RulesetAttr>();
    // SAFETY: this form of the call reads no memory.
    let version = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            none,
            0_usize,
            ASK_VERSION,
        )
    };
    version.try_into().unwrap_or(0)
}

pub(super) struct Ruleset {
    descriptor: OwnedFd,
    /// Every right that this version knows; each is denied where no rule allows it.
    handled: u64,
}

impl Ruleset {
    pub(super) fn new(version: u32) -> io::Result<Self> {
        let newest_right = match version {
            ..=1 => REFER >> 1,
            2 => REFER,
            3 | 4 => TRUNCATE,
            _ => IOCTL_DEV,
        };
        let handled = (newest_right << 1) - 1;
        let attr = RulesetAttr {
            handled_access_fs: handled,
            handled_access_net: 0,
            scoped: if version >= SCOPES_SIGNALS {
                SCOPE_SIGNAL
            } else {
                0
            },
        };
        let size = size_of::<RulesetAttr>();
        // SAFETY: `attr` is `size` bytes long, and the descriptor is new.
        let descriptor = unsafe {
            own(libc::syscall(
                libc::SYS_landlock_create_ruleset,
                &raw const attr,
                size,
                0,
            ))
        }?;
        Ok(Self {
            descriptor,
            handled,
        })
    }

    pub(super) fn allow(&self, path: &Path, access: Access) -> io::Result<()> {
        self.add(&open(&c_path(path)?)?, access, path.is_dir())
    }

    pub(super) fn allow_if_present(&self, path: &Path, access: Access) -> io::Result<()> {
        if path.exists() {
            self.allow(path, access)
        } else {
            Ok(())
        }
    }

    /// For the child: allows a folder that only it can name.
    pub(super) fn allow_now(&self, folder: &CStr, access: Access) -> io::Result<()> {
        self.add(&open(folder)?, access, true)
    }

    /// For the child: enforces the rules.
    pub(super) fn enter(&self) -> io::Result<()> {
        if let Ok(own_entry) = open(c"/proc/self") {
            self.add(&own_entry, Access::Read, true)?;
        }
        let ruleset = self.descriptor.as_raw_fd();
        // SAFETY: takes no pointers.
        check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) }).map(drop)
    }

    fn add(&self, target: &OwnedFd, access: Access, is_folder: bool) -> io::Result<()> {
        const PATH_BENEATH: u32 = 1;
        let rights = match access {
            Access::Read => EXECUTE | READ_FILE | READ_DIR,
            Access::Write => self.handled & !(MAKE_CHAR | MAKE_BLOCK),
        };
        let rule = PathBeneathAttr {
            allowed_access: if is_folder { rights } else { rights & ON_FILES },
            parent_fd: target.as_raw_fd(),
        };
        let ruleset = self.descriptor.as_raw_fd();
        // SAFETY: `rule` has the layout that `PATH_BENEATH` stands for.
        check(unsafe {
            libc::syscall(
                libc::SYS_landlock_add_rule,
                ruleset,
                PATH_BENEATH,
                &raw const rule,
                0,
            )
        })
        .map(drop)
    }
}

fn open(path: &CStr) -> io::Result<OwnedFd> {
    // SAFETY: `path` ends in NUL, and the descriptor is new.
    unsafe { own(libc::open(path.as_ptr(), libc::O_PATH | libc::O_CLOEXEC)) }
}
