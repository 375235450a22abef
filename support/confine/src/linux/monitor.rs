//! The limits that hold for a whole group, which the kernel cannot enforce without cgroups.

use std::{
    io,
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use libc::pid_t;

use super::processes;
use crate::{Limit, Policy, group::signal_group};

const INTERVAL: Duration = Duration::from_millis(20);

/// Measures a group, and kills it when it passes a limit. On a thread, so that a busy runtime
/// does not delay it.
#[derive(Debug)]
pub(crate) struct Monitor {
    running: Option<(Sender<()>, JoinHandle<Option<Limit>>)>,
    exceeded: Option<Limit>,
}

impl Monitor {
    pub(crate) fn start(leader: pid_t, policy: &Policy) -> io::Result<Option<Self>> {
        let count = policy.processes;
        let memory = policy.memory;
        if count.is_none() && memory.is_none() {
            return Ok(None);
        }
        // Without `/proc`, every group would seem empty.
        std::fs::metadata(format!("/proc/{leader}"))?;
        let (stop, stopped) = mpsc::channel();
        let measure = move || {
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if let Some(limit) = exceeded_limit(leader, count, memory) {
                    signal_group(leader, libc::SIGKILL);
                    return Some(limit);
                }
            }
            None
        };
        let thread = thread::Builder::new()
            .name("monitor".into())
            .spawn(measure)?;
        Ok(Some(Self {
            running: Some((stop, thread)),
            exceeded: None,
        }))
    }

    pub(crate) fn stop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            self.exceeded = thread.join().ok().flatten();
        }
    }

    /// The limit that the group was killed for; known once stopped.
    pub(crate) fn exceeded(&self) -> Option<Limit> {
        self.exceeded
    }
}

fn exceeded_limit(leader: pid_t, count: Option<u64>, memory: Option<u64>) -> Option<Limit> {
    let members: Vec<_> = processes::in_session(leader).collect();
    if count.is_some_and(|limit| members.len() as u64 > limit) {
        return Some(Limit::Processes);
    }
    let limit = memory?;
    let over =
        |measure: fn(pid_t) -> u64| members.iter().copied().map(measure).sum::<u64>() > limit;
    // The cheap figure counts a page once for each process that shares it.
    (over(resident) && over(proportional)).then_some(Limit::Memory)
}

fn resident(process: pid_t) -> u64 {
    bytes(process, "status", ["RssAnon:", "RssShmem:"]).unwrap_or(0)
}

fn proportional(process: pid_t) -> u64 {
    bytes(process, "smaps_rollup", ["Pss_Anon:", "Pss_Shmem:"]).unwrap_or_else(|| resident(process))
}

fn bytes(process: pid_t, file: &str, fields: [&str; 2]) -> Option<u64> {
    let table = std::fs::read(format!("/proc/{process}/{file}")).ok()?;
    let table = String::from_utf8_lossy(&table);
    let field = |name| {
        let value = table.lines().find_map(|line| line.strip_prefix(name))?;
        Some(value.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
    };
    fields.into_iter().map(field).sum()
}
