//! Stands in for `seccomp.rs` on processors whose system calls it does not know.

use std::io;

use crate::{Policy, Support};

pub(super) fn available() -> bool {
    false
}

pub(super) struct Filter;

impl Filter {
    pub(super) fn new(_: &Policy, _: Support) -> Self {
        Self
    }

    pub(super) fn enter(&mut self) -> io::Result<()> {
        Err(io::Error::from_raw_os_error(libc::ENOSYS))
    }
}
