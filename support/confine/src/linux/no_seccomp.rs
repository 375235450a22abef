//! Stands in for `seccomp.rs` on processors whose system calls it does not know.

use std::io;

use crate::{Policy, Support};

pub(super) fn available() -> bool {
    false
}

pub(super) struct Filters;

impl Filters {
    pub(super) fn new(_: &Policy, _: Support) -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) fn apply(&mut self) -> io::Result<()> {
        Err(io::Error::from_raw_os_error(libc::ENOSYS))
    }
}
