//! When the curator works in the background.

use std::{
    collections::{BTreeSet, HashMap},
    mem::take,
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tenon_core::{BoxError, CancellationToken, Event, Installer, Run};
use tokio::sync::Notify;

use super::{Curator, Job};
use crate::{
    exchange::Exchange,
    folder::{MemoryFolder, now},
    memory::Memory,
};

/// A program that exits straight after its run should not pay for a request that it then drops.
const START_DELAY: Duration = Duration::from_millis(500);

pub(crate) struct Schedule {
    memory: Arc<Memory>,
    state: Mutex<State>,
    wake: Notify,
    unloading: CancellationToken,
}

#[derive(Default)]
struct State {
    /// When this agent's first run began.
    began: Option<u64>,
    /// The users whose runs are to be read.
    due: BTreeSet<String>,
    /// By session: the users who have had runs in it.
    authors: HashMap<String, BTreeSet<String>>,
}

impl Schedule {
    pub fn install(memory: Arc<Memory>, ext: &mut Installer) -> Arc<Self> {
        let schedule = Arc::new(Self {
            memory,
            state: Mutex::default(),
            wake: Notify::new(),
            unloading: CancellationToken::new(),
        });
        if !schedule.memory.is_read_only {
            let observing = schedule.clone();
            let working = schedule.clone();
            ext.observe(&["session_end", "unloading"], move |observed| {
                match &*observed.event {
                    Event::SessionEnd { session, .. } => observing.session_ended(session),
                    Event::Unloading => observing.unloading.cancel(),
                    _ => {}
                }
                Ok(())
            });
            ext.task(async move { working.work().await });
        }
        schedule
    }

    /// Starts the work that earlier processes left. That waits for a real run, so that listing
    /// tools or a replay calls no model.
    pub fn run_began(&self) {
        let mut state = self.state.lock();
        if state.began.is_none() && self.memory.every > 0 {
            state.began = Some(now());
            self.wake.notify_one();
        }
    }

    pub fn run_ended(&self, run: &Run, waiting: usize) {
        if self.memory.every == 0 || waiting == 0 {
            return;
        }
        let mut state = self.state.lock();
        let user = &run.user().id;
        let authors = state.authors.entry(run.session().to_owned()).or_default();
        authors.insert(user.clone());
        if waiting >= self.memory.every {
            state.due.insert(user.clone());
            self.wake.notify_one();
        }
    }

    fn session_ended(&self, session: &str) {
        let mut state = self.state.lock();
        if let Some(users) = state.authors.remove(session) {
            state.due.extend(users);
            self.wake.notify_one();
        }
    }

    async fn work(&self) -> Result<(), BoxError> {
        let closing = self.memory.host.closing();
        let mut has_caught_up = false;
        while closing
            .run_until_cancelled(self.wake.notified())
            .await
            .is_some()
        {
            let began = self.state.lock().began;
            if let Some(began) = began.filter(|_| !has_caught_up) {
                has_caught_up = true;
                self.catch_up(began).await;
            }
            if !self.state.lock().due.is_empty() {
                closing
                    .run_until_cancelled(tokio::time::sleep(START_DELAY))
                    .await;
                let due = take(&mut self.state.lock().due);
                self.curate(due, u64::MAX).await;
            }
        }
        self.drop_deleted_sessions().await
    }

    async fn catch_up(&self, began: u64) {
        match Curator::new(&self.memory).waiting_users().await {
            Ok((users, problems)) => {
                problems.into_iter().for_each(|why| self.report(why));
                self.curate(users, began).await;
            }
            Err(error) => self.report(error),
        }
    }

    async fn curate(&self, users: impl IntoIterator<Item = String>, before: u64) {
        let curator = Curator::new(&self.memory);
        let job = Job {
            before,
            is_background: true,
        };
        let is_over = || self.unloading.is_cancelled() || self.memory.host.closing().is_cancelled();
        for user in users {
            if is_over() {
                return;
            }
            match curator.work(&user, job).await {
                Ok(done) => done.problems.into_iter().for_each(|why| self.report(why)),
                Err(_) if is_over() => {}
                Err(error) => self.report(error),
            }
        }
    }

    fn report(&self, why: impl Into<BoxError>) {
        self.memory
            .host
            .report("curator", why, "the runs are kept for another try");
    }

    /// Runs at shutdown, so that a program which deletes a session and exits leaves no copy of its
    /// text.
    async fn drop_deleted_sessions(&self) -> Result<(), BoxError> {
        let root = self.memory.root.clone();
        let listing = tokio::task::spawn_blocking(move || MemoryFolder::with_pending(&root));
        for folder in listing.await?? {
            Exchange::load_pending(&folder, &self.memory.host).await?;
        }
        Ok(())
    }
}
