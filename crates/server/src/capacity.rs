//! Shares the process's file descriptors out, so that a run which is accepted has those it needs.

/// Its connection to the model, and its client's.
const FILES_PER_RUN: usize = 2;
/// For the store, the log, extensions and the runtime itself.
const FIXED_FILES: usize = 64;
/// A confined command's pipes, supervisor and private network.
const FILES_PER_COMMAND: usize = 12;
/// Tools get this many, and one in eight of all.
const FIXED_TOOL_FILES: usize = 128;
/// Of those, what is not for running commands: the networks that idle sessions keep.
const IDLE_TOOL_FILES: usize = 80;
/// The most connections beyond one for each run: for listings, health checks and refusals.
const MOST_SPARE_CONNECTIONS: usize = 512;
/// The shares of tools and of spare connections where files are short.
const LEAN_TOOL_FILES: usize = 384;
const LEAN_SPARE_CONNECTIONS: usize = 128;
/// The most connections that are kept free of streams.
const MOST_KEPT_FREE: usize = 32;
const FEWEST_FILES: usize = 256;
/// Stands for a system that sets no limit.
const PLENTY: usize = 1 << 24;
const HOW_TO_RAISE: &str = "use `ulimit -n`, or `LimitNOFILE` in a systemd unit";

/// How much a server takes on at once.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Capacity {
    files: usize,
    pub runs: usize,
    pub connections: usize,
    pub commands: usize,
}

impl Capacity {
    pub fn of_this_process() -> Result<Self, String> {
        Self::of(open_file_limit().unwrap_or(PLENTY).min(PLENTY))
    }

    fn of(files: usize) -> Result<Self, String> {
        if files < FEWEST_FILES {
            return Err(format!(
                "the limit on open files is {files}, and a server needs at least {FEWEST_FILES}: {HOW_TO_RAISE}"
            ));
        }
        let for_tools = FIXED_TOOL_FILES + files / 8;
        let spare_connections = MOST_SPARE_CONNECTIONS.min(files / 16);
        Ok(Self::beside(files, for_tools, spare_connections))
    }

    /// Gives runs and their clients what is left.
    fn beside(files: usize, for_tools: usize, spare_connections: usize) -> Self {
        let runs = (files - FIXED_FILES - for_tools - spare_connections) / FILES_PER_RUN;
        Self {
            files,
            runs,
            connections: runs + spare_connections,
            commands: (for_tools - IDLE_TOOL_FILES) / FILES_PER_COMMAND,
        }
    }

    /// Makes more room for runs, if `max_runs` do not fit. It is taken from commands and
    /// connections, since those wait where a run would be refused.
    pub fn stretched_to(self, max_runs: usize) -> Self {
        if self.runs >= max_runs {
            return self;
        }
        let for_tools = LEAN_TOOL_FILES.min(FIXED_TOOL_FILES + self.files / 8);
        let spare_connections = LEAN_SPARE_CONNECTIONS.min(self.connections - self.runs);
        let mut lean = Self::beside(self.files, for_tools, spare_connections);
        // Not every run has a client that stays for its answer.
        let lacking = max_runs.saturating_sub(lean.runs);
        if lacking <= lean.runs / 10 {
            lean.runs += lacking;
            lean.connections -= lacking;
        }
        lean
    }

    /// How many connections may stay open without end. The rest are for messages and health checks.
    pub fn streams(self) -> usize {
        self.connections - MOST_KEPT_FREE.min(self.connections / 6)
    }

    /// What to tell an operator whose settings allow `max_runs`, if that many do not fit with
    /// their clients.
    pub fn shortfall(self, max_runs: usize) -> Option<String> {
        let Self {
            files,
            runs,
            connections,
            commands,
        } = self;
        if runs >= max_runs && connections > max_runs {
            return None;
        }
        let fixed = FIXED_FILES + FIXED_TOOL_FILES + MOST_SPARE_CONNECTIONS;
        let needed = (PLENTY.min(max_runs) * FILES_PER_RUN + fixed).div_ceil(7) * 8;
        Some(format!(
            "the limit of {files} open files leaves room for {runs} runs, {connections} connections \
             and {commands} commands at once; for the {max_runs} runs of `ext.server.max_runs`, \
             allow {needed}: {HOW_TO_RAISE}"
        ))
    }
}

#[cfg(unix)]
fn open_file_limit() -> Option<usize> {
    use rustix::process::{Resource, getrlimit};
    getrlimit(Resource::Nofile).current?.try_into().ok()
}

#[cfg(not(unix))]
fn open_file_limit() -> Option<usize> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_admitted_fits_and_the_advised_limit_is_enough() {
        assert!(Capacity::of(FEWEST_FILES - 1).is_err());
        for files in [FEWEST_FILES, 1024, 20_000, PLENTY] {
            let capacity = Capacity::of(files).unwrap().stretched_to(50_000);
            assert!(0 < capacity.runs && capacity.runs < capacity.connections);
            assert!(capacity.commands > 0);
            let for_runs = capacity.runs + capacity.connections;
            let for_tools = capacity.commands * FILES_PER_COMMAND + IDLE_TOOL_FILES;
            assert!(for_runs + for_tools + FIXED_FILES <= files);
        }
        let advice = Capacity::of(1024).unwrap().shortfall(2000).unwrap();
        let (_, rest) = advice.split_once("allow ").unwrap();
        let advised = rest.split(':').next().unwrap().parse().unwrap();
        assert_eq!(Capacity::of(advised).unwrap().shortfall(2000), None);
    }

    #[test]
    fn ten_thousand_runs_fit_in_twenty_thousand_files() {
        let usual = Capacity::of(20_000).unwrap();
        assert_eq!(usual.stretched_to(2000).commands, usual.commands);
        let stretched = usual.stretched_to(10_000);
        assert_eq!((stretched.runs, stretched.connections), (10_000, 9552));
        assert!(stretched.shortfall(10_000).is_some());
        let beyond = usual.stretched_to(50_000);
        assert_eq!((beyond.runs, beyond.connections), (9712, 9840));
    }
}
