//! Stands in for `group.rs` where there are no process groups: nothing can be started.

use std::process::ExitStatus;

use tokio::process::{Child, Command};

use crate::{Error, Exit, Missing, Policy};

pub(crate) enum Watchdog {}

#[derive(Debug)]
pub(crate) enum Group {}

impl Watchdog {
    pub(crate) fn attach(_: &mut Command) -> Result<Self, Error> {
        Err(Error::Unsupported(vec![Missing::ProcessGroups]))
    }

    pub(crate) fn watch(self, _: &Child, _: Option<&Policy>) -> Result<Group, Error> {
        match self {}
    }
}

impl Group {
    pub(crate) fn id(&self) -> u32 {
        match *self {}
    }

    pub(crate) fn is_empty(&self) -> bool {
        match *self {}
    }

    pub(crate) fn terminate(&self) {}

    pub(crate) fn kill(&self) {}

    pub(crate) fn end(&mut self) {}

    pub(crate) fn exit_for(&self, _: ExitStatus) -> Exit {
        match *self {}
    }
}
