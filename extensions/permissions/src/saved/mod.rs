//! What users have decided: a session's answers and mode in the store, and a project's in a file.

mod project_file;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tenon_core::{BoxError, Host, Run, RunOptions, Scope, State, async_trait};
use tenon_kit::answers::{AnswerStore, Lasting};

use crate::policy::Policy;
use crate::rule::Level;
use project_file::ProjectFile;

const READ_ONLY: &str = "read_only";
const SESSION_ANSWERS: &str = "session_answers";
const MAX_REMEMBERED_RUNS: usize = 1024;

#[derive(Debug)]
pub(crate) struct Saved {
    host: Host,
    file: Option<PathBuf>,
    /// The mode of a session whose user has not switched it.
    starts_read_only: bool,
    modes: Mutex<Modes>,
}

/// So that a run reads its session's mode from the store once.
#[derive(Debug, Default)]
struct Modes {
    by_run: HashMap<String, bool>,
    switches: u64,
}

impl Saved {
    pub fn new(host: Host, file: Option<PathBuf>, starts_read_only: bool) -> Self {
        Self {
            host,
            file,
            starts_read_only,
            modes: Mutex::default(),
        }
    }

    /// The rules that hold in a run. What cannot be read allows nothing, and is reported.
    pub async fn rules_of(&self, run: &Run) -> Vec<String> {
        let top = run.outermost();
        let read = async |lasting| {
            let saved = self.saved(lasting, top.session(), run.options()).await;
            let report = |error| run.report_failure("saved answers", error, "not used", "");
            saved.map_err(report).unwrap_or_default()
        };
        let of_project = read(Lasting::Project).await;
        let of_session = read(Lasting::Session).await;
        [of_project, journaled(run, SESSION_ANSWERS, of_session)].concat()
    }

    pub async fn is_run_read_only(&self, run: &Run) -> Result<bool, BoxError> {
        let switches = {
            let modes = self.modes.lock();
            if let Some(known) = modes.by_run.get(run.id()).filter(|_| !run.is_replay()) {
                return Ok(*known);
            }
            modes.switches
        };
        let stored = self.is_read_only(run.outermost().session()).await?;
        let is_read_only = journaled(run, READ_ONLY, stored);
        let mut modes = self.modes.lock();
        if modes.by_run.len() >= MAX_REMEMBERED_RUNS {
            modes.by_run.clear();
        }
        if modes.switches == switches {
            modes.by_run.insert(run.id().to_owned(), is_read_only);
        }
        Ok(is_read_only)
    }

    /// `None` outside any session.
    fn state(&self, session: &str) -> Option<State> {
        (!session.is_empty()).then(|| self.host.state(Scope::Session, session))
    }

    fn project_file(&self, options: &RunOptions) -> Option<ProjectFile> {
        let folder = options.folder.clone().unwrap_or_else(|| ".".into());
        Some(ProjectFile::new(
            self.file.clone()?,
            folder,
            &options.user.id,
        ))
    }

    /// Applies `change` to a list of rules, atomically. Gives its result.
    async fn change(
        &self,
        lasting: Lasting,
        session: &str,
        options: &RunOptions,
        change: impl Fn(&mut Vec<String>) -> bool + Send + Sync + 'static,
    ) -> Result<bool, BoxError> {
        if lasting == Lasting::Project {
            let file = self.project_file(options);
            let file = file.ok_or("this program has no file for a project's answers")?;
            return tokio::task::spawn_blocking(move || file.change(&change)).await?;
        }
        let state = self
            .state(session)
            .ok_or("there is no session to keep it in")?;
        let mut has_changed = false;
        let update = |rules: Option<Vec<String>>| {
            let mut rules = rules.unwrap_or_default();
            has_changed = change(&mut rules);
            rules
        };
        let rules = state.update(&rules_key(options), update).await?;
        // A session that is in use journals them itself, when it next reads them.
        _ = self.journal_now(session, rules).await;
        Ok(has_changed)
    }

    /// So that a replay has the rules before it checks the waiting call again.
    async fn journal_now(&self, session: &str, rules: Vec<String>) -> Result<(), BoxError> {
        let agent = self.host.agent()?;
        if agent.store().session(session).await?.is_some() {
            let session = agent.session(session).patience(Duration::ZERO);
            let held = session.hold(&self.host).await?;
            journaled(held.run(), SESSION_ANSWERS, rules);
            held.release().await?;
        }
        Ok(())
    }
}

/// Gives `stored`, and journals it if it has changed. A replay has no store, and gets what was
/// journaled at that point instead.
fn journaled<T>(run: &Run, kind: &str, stored: T) -> T
where
    T: Default + PartialEq + Serialize + DeserializeOwned,
{
    let last = run.last_record(kind);
    let last: Option<T> = last.and_then(|last| serde_json::from_value(last).ok());
    if run.is_replay() {
        return last.unwrap_or(stored);
    }
    if last.unwrap_or_default() != stored {
        // Lists of texts and flags are always JSON.
        _ = run.record(kind, &stored);
    }
    stored
}

/// Several users may talk in one session, as in a group chat.
fn rules_key(options: &RunOptions) -> String {
    format!("allow:{}", options.user.id)
}

#[async_trait]
impl AnswerStore for Saved {
    async fn save(
        &self,
        rules: &[String],
        lasting: Lasting,
        session: &str,
        options: &RunOptions,
    ) -> Result<(), BoxError> {
        for rule in rules {
            Policy::default().add(Level::Allow, rule)?;
        }
        let rules = rules.to_vec();
        let add = move |saved: &mut Vec<String>| {
            let before = saved.len();
            for rule in &rules {
                if !saved.contains(rule) {
                    saved.push(rule.clone());
                }
            }
            saved.len() > before
        };
        self.change(lasting, session, options, add).await.map(drop)
    }

    async fn saved(
        &self,
        lasting: Lasting,
        session: &str,
        options: &RunOptions,
    ) -> Result<Vec<String>, BoxError> {
        match (lasting, self.project_file(options), self.state(session)) {
            (Lasting::Project, Some(file), _) => {
                tokio::task::spawn_blocking(move || file.rules()).await?
            }
            (Lasting::Session, _, Some(state)) => {
                Ok(state.get(&rules_key(options)).await?.unwrap_or_default())
            }
            _ => Ok(Vec::new()),
        }
    }

    async fn remove(
        &self,
        rule: &str,
        lasting: Lasting,
        session: &str,
        options: &RunOptions,
    ) -> Result<bool, BoxError> {
        let saved = self.saved(lasting, session, options).await?;
        if !saved.iter().any(|other| other == rule) {
            return Ok(false);
        }
        let rule = rule.to_owned();
        let remove = move |saved: &mut Vec<String>| {
            let before = saved.len();
            saved.retain(|other| *other != rule);
            saved.len() < before
        };
        self.change(lasting, session, options, remove).await
    }

    async fn set_read_only(&self, session: &str, read_only: bool) -> Result<(), BoxError> {
        let state = self.state(session).ok_or("there is no session to switch")?;
        state.set(READ_ONLY, read_only).await?;
        {
            let mut modes = self.modes.lock();
            modes.by_run.clear();
            modes.switches += 1;
        }
        // A job keeps the mounts that it began with, so it could go on writing.
        if read_only && let Some(jobs) = self.host.service::<tenon_kit::jobs::Jobs>() {
            jobs.stop(session).await;
        }
        Ok(())
    }

    async fn is_read_only(&self, session: &str) -> Result<bool, BoxError> {
        let chosen = match self.state(session) {
            Some(state) => state.get(READ_ONLY).await?,
            None => None,
        };
        Ok(chosen.unwrap_or(self.starts_read_only))
    }
}
