//! Input past each limit, and disks that take no more, under caps that only a blow-up reaches.
#![allow(unsafe_code, reason = "a child's caps are set between fork and exec")]

mod disk;
mod expansion;
mod files;
mod server;
mod traffic;

use std::{os::unix::process::CommandExt, process::Command};

use rustix::process::{Resource, Rlimit, setrlimit};

use crate::support::*;

const QUESTION: &str = "When do quinces ripen?";
const RUN: [&str; 4] = ["run", QUESTION, "--trust", "--approve=all"];
const WIKI: &str = "[ext.wiki]\nembeddings.enabled = false";
const RAG: &str = "[ext.rag]\npaths = [\"docs\"]\nembeddings.enabled = false";

fn exactly(most: u64) -> Rlimit {
    Rlimit {
        current: Some(most),
        maximum: Some(most),
    }
}

fn cap(command: &mut Command) -> &mut Command {
    // SAFETY: only system calls are made.
    unsafe {
        command.pre_exec(|| {
            // A wait on a pipe takes no CPU time.
            libc::alarm(PATIENCE.as_secs() as u32);
            setrlimit(Resource::Core, exactly(0))?;
            setrlimit(Resource::Data, exactly(1 << 30))?;
            Ok(setrlimit(Resource::Cpu, exactly(40))?)
        })
    }
}

impl Sandbox {
    fn capped(&self, args: &[&str]) -> Ran {
        ran(cap(&mut self.command(args)))
    }
}

fn answering() -> Sandbox {
    Sandbox::with(MockServer::answering(|_| Reply::text("Done.")))
}
