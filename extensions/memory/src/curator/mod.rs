//! Turning finished runs into entries.
//!
//! The curator works in a session of its own, one for each user and day. So its calls are
//! journaled and counted like any other, and it never holds a session in which a user talks.

mod answer;
mod edit;
mod pass;
mod prompt;
mod schedule;

use std::{fmt, sync::Arc, time::Duration};

use pass::{MAX_FAILURES, Pass};
pub(crate) use schedule::Schedule;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_core::{Agent, BoxError, Message, Run, RunOptions, Session, User, model::ModelErrorKind};

use crate::{
    command,
    error::{MemoryError, Result},
    exchange::Exchange,
    folder::{Changed, MemoryFolder, day_of, now},
    memory::{Memory, is_built_in},
};

/// The key in a run's metadata that makes `/memory` do a [`Job`].
const JOB: &str = "memory_job";
const LOCK_RETRY: Duration = Duration::from_millis(50);

/// Consolidates an agent's memory on demand.
#[derive(Clone)]
pub struct Curator(Arc<Memory>);

/// What came of consolidating one user's memory.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Consolidated {
    /// Whose it is.
    pub user: String,
    /// How many runs were read.
    pub runs: usize,
    /// What was changed.
    pub changes: Vec<Changed>,
    /// How many edits were left out, for a secret or for bringing back something forgotten.
    pub refused: usize,
    /// How many runs are still to be read.
    pub pending: usize,
    /// What went wrong. The runs that it concerns are kept for another try.
    pub problems: Vec<String>,
}

impl fmt::Display for Consolidated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = self.runs;
        let changes = self.changes.len();
        write!(f, "Read {runs} run(s), and made {changes} change(s).")?;
        if self.refused > 0 {
            write!(f, " Left out {} as secret or forgotten.", self.refused)?;
        }
        if self.pending > 0 {
            write!(f, " {} run(s) still wait.", self.pending)?;
        }
        self.changes
            .iter()
            .try_for_each(|change| write!(f, "\n{change}"))
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Job {
    /// Only exchanges from before this time.
    before: u64,
    is_background: bool,
}

impl Job {
    fn covers(&self, memory: &Memory, exchange: &Exchange) -> bool {
        // The built-in model serves one request at a time, so a background job on it would delay a
        // reply.
        let would_delay = || {
            let Ok(agent) = memory.host.agent() else {
                return false;
            };
            let preset = preset_for(memory, exchange);
            let model = agent.model(preset.as_deref().unwrap_or(agent.default_preset()));
            model.is_ok_and(|model| is_built_in(&model.info().provider))
        };
        exchange.at < self.before
            && !(self.is_background && (exchange.failures >= MAX_FAILURES || would_delay()))
    }
}

/// The curator's preset for an exchange. Unless one is configured it is the run's own, so that what
/// was said to one provider does not go to another. `None`, which means the agent's default, if
/// that preset no longer exists.
fn preset_for(memory: &Memory, exchange: &Exchange) -> Option<String> {
    let exists = |preset: &String| {
        let model = memory.host.agent().map(|agent| agent.model(preset));
        !matches!(model, Ok(Err(error)) if error.kind == ModelErrorKind::NotFound)
    };
    memory
        .preset
        .clone()
        .or_else(|| exchange.preset.clone().filter(exists))
}

impl Curator {
    pub(crate) fn new(memory: &Arc<Memory>) -> Self {
        Self(memory.clone())
    }

    /// The curator of `agent`, if it has a [`SkillMemory`](crate::SkillMemory) that is switched on.
    pub fn of(agent: &Agent) -> Option<Self> {
        agent
            .contributions::<Self>()
            .next()
            .map(|(_, curator)| curator.clone())
    }

    /// The users who have runs that are yet to be read, and the files that cannot be.
    pub async fn waiting_users(&self) -> Result<(Vec<String>, Vec<String>), MemoryError> {
        let root = self.0.root.clone();
        let list = move || {
            let mut users = Vec::new();
            let mut problems = Vec::new();
            for folder in MemoryFolder::with_pending(&root)? {
                let (pending, unreadable) = folder.pending()?;
                match pending.into_iter().next() {
                    Some(first) => users.push(first.user.id),
                    None => problems.extend(unreadable),
                }
            }
            Ok((users, problems))
        };
        tokio::task::spawn_blocking(list)
            .await
            .map_err(MemoryError::refused)?
    }

    /// Reads all of `user`'s waiting runs now, after any other curator that is at work on them.
    /// With none waiting, it calls no model.
    pub async fn consolidate(&self, user: &str) -> Result<Consolidated, MemoryError> {
        let job = Job {
            before: u64::MAX,
            is_background: false,
        };
        self.work(user, job).await
    }

    async fn work(&self, user: &str, job: Job) -> Result<Consolidated> {
        let memory = &self.0;
        let folder = self.0.folder(user);
        if memory.is_read_only {
            return Err(MemoryError::refused("this agent's memory is read-only"));
        }
        let mut report = Consolidated::default();
        user.clone_into(&mut report.user);
        let pending_files = folder.run_blocking(MemoryFolder::pending_files).await?;
        if pending_files.is_empty() {
            return Ok(report);
        }
        let _only_curator = loop {
            match folder.try_lock_for_curator()? {
                Some(lock) => break lock,
                None if job.is_background => return Ok(report),
                None => tokio::time::sleep(LOCK_RETRY).await,
            }
        };
        folder.run_blocking(MemoryFolder::recover).await?;
        let wanted = Exchange::load_pending(&folder, &memory.host).await;
        let (pending, unreadable) = wanted.map_err(MemoryError::refused)?;
        if let Some(latest) = pending.iter().rfind(|one| job.covers(memory, one)) {
            let done = self.in_own_session(&folder, &latest.user, job).await;
            report = done.map_err(MemoryError::refused)?;
        }
        report.problems.extend(unreadable);
        report.pending = folder
            .run_blocking(MemoryFolder::pending_files)
            .await?
            .len();
        Ok(report)
    }

    /// Does `job` in the curator's own session. It goes through `/memory`, since a command gets a
    /// `Run` that holds a session without starting the loop.
    async fn in_own_session(
        &self,
        folder: &MemoryFolder,
        user: &User,
        job: Job,
    ) -> Result<Consolidated, BoxError> {
        let agent = self.0.host.agent()?;
        let mut options = RunOptions::default();
        options.user = user.clone();
        options.metadata.insert(JOB.into(), json!(job));
        let mut id = format!("memory:{}:{}", folder.name(), day_of(now()));
        // Anyone who has had a run in that session may read its journal, so the curator uses
        // another.
        let existing = agent.store().session(&id).await?;
        if existing.is_some_and(|found| found.digest.run.is_some()) {
            id = format!("{id}:{}", Session::new_id());
        }
        let session = agent.session(&id).options(options);
        if agent.store().session(&id).await?.is_none() {
            let title = Message::user(format!("The curator of {}'s memory", user.id));
            session.start_from(command::NAME, vec![title]).await?;
        }
        let reply = session.command(command::NAME, "consolidate").await?;
        Ok(serde_json::from_str(&reply.text.unwrap_or_default())?)
    }
}

/// If `run` carries a curator's job, does it and returns the report as JSON.
pub(crate) async fn run_job(memory: &Memory, run: &Run) -> Result<Option<String>, BoxError> {
    let job = run.options().metadata.get(JOB);
    let Some(job) = job.filter(|_| run.session().starts_with("memory:") && !memory.is_read_only)
    else {
        return Ok(None);
    };
    let job = Job::deserialize(job)?;
    let closing = memory.host.closing();
    let mut pass = Pass {
        memory,
        run,
        folder: memory.folder(&run.user().id),
        report: Consolidated::default(),
    };
    // Cancelled here rather than by the caller, so that the attempt's usage is still journaled.
    let ended = closing.run_until_cancelled(pass.work(&job)).await;
    let mut report = pass.report;
    report.user.clone_from(&run.user().id);
    if let Some(Err(error)) = ended {
        report
            .problems
            .push(format!("the curator has stopped: {error}"));
    }
    // The entries' texts stay out of the journal, from which `forget` could not remove them.
    let runs = report.runs;
    let changes = report.changes.len();
    let mut summary = format!("read {runs} run(s), and made {changes} change(s)");
    for problem in &report.problems {
        summary.extend(["; ", problem]);
    }
    run.record("consolidated", json!({ "summary": summary }))?;
    Ok(Some(serde_json::to_string(&report)?))
}
