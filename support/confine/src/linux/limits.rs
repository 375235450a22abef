//! The limits that the kernel enforces for each process.

use std::io;

use libc::{rlim_t, rlimit};

use super::check;
use crate::Policy;

/// Room for threads, and for the user's other programs to grow.
const SPARE_TASKS: u64 = 4096;

pub(super) struct Limits(Vec<(i32, rlimit)>);

impl Limits {
    pub(super) fn new(policy: &Policy) -> Self {
        let seconds = policy
            .cpu_time
            .map(|t| t.as_secs_f64().ceil().max(1.0) as u64);
        // This limit counts all of the user's threads and does not bind root, so the monitor does
        // the counting. It is a backstop against a burst of forks between two readings.
        let tasks = policy.processes.zip(tasks_on_system());
        let tasks = tasks.map(|(own, others)| own.saturating_add(others + SPARE_TASKS));
        let wanted = [
            // Not address space, of which Node and Go reserve gigabytes that they never use.
            (libc::RLIMIT_DATA, policy.memory, 0),
            // The hard limit is a second later, so that SIGXCPU shows the cause before SIGKILL.
            (libc::RLIMIT_CPU, seconds, 1),
            (libc::RLIMIT_FSIZE, policy.file_size, 0),
            (libc::RLIMIT_NOFILE, policy.open_files, 0),
            (libc::RLIMIT_NPROC, tasks, 0),
            (libc::RLIMIT_CORE, Some(0), 0),
        ];
        let limits = wanted.into_iter().filter_map(|(resource, soft, margin)| {
            let soft = rlim_t::try_from(soft?).unwrap_or(rlim_t::MAX);
            let limit = rlimit {
                rlim_cur: soft,
                rlim_max: soft.saturating_add(margin),
            };
            Some((resource as i32, limit))
        });
        Self(limits.collect())
    }

    /// For the child: lowers its limits. One that is already lower stays.
    pub(super) fn apply(&self) -> io::Result<()> {
        for &(resource, wanted) in &self.0 {
            let mut limit = wanted;
            // SAFETY: `limit` is valid for both calls.
            unsafe {
                check(libc::getrlimit(resource as _, &raw mut limit))?;
                limit.rlim_cur = limit.rlim_cur.min(wanted.rlim_cur);
                limit.rlim_max = limit.rlim_max.min(wanted.rlim_max);
                check(libc::setrlimit(resource as _, &raw const limit))?;
            }
        }
        Ok(())
    }
}

fn tasks_on_system() -> Option<u64> {
    let load = std::fs::read_to_string("/proc/loadavg").ok()?;
    load.split_once('/')?.1.split(' ').next()?.parse().ok()
}
