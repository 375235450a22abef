//! An agent's start and its end.

use std::{
    collections::BTreeSet,
    mem::take,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::{runtime::Handle, task::JoinSet};

use super::{Agent, Parts};
use crate::{CancellationToken, Event, Run, journal::OnStored};

#[derive(Default)]
pub(super) struct Life {
    tasks: Mutex<JoinSet<()>>,
    /// They end before the tasks do, since a task may be what serves their last entries.
    followers: Mutex<JoinSet<()>>,
    last_pass: CancellationToken,
    /// Those that have had `session_start` and not `session_end`.
    sessions: Mutex<BTreeSet<String>>,
    unloaded: AtomicBool,
}

impl Agent {
    /// Starts its extensions' tasks, and announces `loaded`. Its first run does this too. Outside a
    /// Tokio runtime it does nothing.
    pub fn start(&self) {
        let shared = self.shared();
        let Ok(runtime) = Handle::try_current() else {
            return;
        };
        if shared.runtime.set(runtime).is_err() {
            return;
        }
        let mut tasks = self.0.life.tasks.lock();
        for task in take(&mut *self.0.all.tasks.lock()) {
            tasks.spawn(task.run());
        }
        for follower in &self.0.all.followers {
            let following = follower.clone().run(self.0.life.last_pass.clone());
            self.0.life.followers.lock().spawn(following);
        }
        shared.observers.send(&Event::Loaded, || None);
    }

    /// Unloads now, and waits for observers, followers and tasks, each for at most
    /// `limits.shutdown_timeout`. Call it before the program exits, once its runs have ended.
    pub async fn shutdown(&self) {
        if let Some(unloading) = self.0.unload() {
            unloading.await;
        }
    }

    pub(crate) fn on_stored(&self) -> OnStored {
        let followers = self.levels().iter().flat_map(|level| &level.all.followers);
        let followers: Vec<_> = followers.cloned().collect();
        Arc::new(move |session| followers.iter().for_each(|f| f.notify(session)))
    }

    pub(crate) fn meet_session(&self, run: &Run, resumed: bool) {
        let session = run.session().to_owned();
        if self.lineage().is_none() && self.0.life.sessions.lock().insert(session.clone()) {
            run.announce(Event::SessionStart { session, resumed });
        }
    }

    pub(crate) fn leave_session(&self, session: &str) {
        if let Some(session) = self.0.life.sessions.lock().take(session) {
            let observers = &self.shared().observers;
            observers.send(&Event::SessionEnd { session }, || None);
        }
    }
}

impl Parts {
    fn unload(&self) -> Option<impl Future<Output = ()> + use<>> {
        let shared = self.app.shared().clone();
        if shared.runtime.get().is_none() || self.life.unloaded.swap(true, Ordering::SeqCst) {
            return None;
        }
        for session in take(&mut *self.life.sessions.lock()) {
            shared
                .observers
                .send(&Event::SessionEnd { session }, || None);
        }
        shared.observers.send(&Event::Unloading, || None);
        shared.observers.close();
        let mut tasks = take(&mut *self.life.tasks.lock());
        let mut followers = take(&mut *self.life.followers.lock());
        let last_pass = self.life.last_pass.clone();
        Some(async move {
            let limit = shared.limits.shutdown_timeout;
            shared.observers.catch_up_afresh(limit).await;
            last_pass.cancel();
            let level = async { while followers.join_next().await.is_some() {} };
            if tokio::time::timeout(limit, level).await.is_err() {
                tracing::warn!(
                    "a follower of the journal is behind, and goes on at the next start"
                );
            }
            drop(followers);
            shared.closing.cancel();
            let ended = async { while tasks.join_next().await.is_some() {} };
            if tokio::time::timeout(limit, ended).await.is_err() {
                tracing::warn!(
                    "{} tasks did not end in time, and were dropped",
                    tasks.len()
                );
            }
        })
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        let shared = self.app.shared();
        let kept = self.app.shared().clone();
        let drop_services = move || {
            let services = take(&mut *kept.services.write());
            drop(services);
        };
        if let (Some(unloading), Some(runtime)) = (self.unload(), shared.runtime.get()) {
            runtime.spawn(async move {
                unloading.await;
                drop_services();
            });
        } else {
            shared.observers.close();
            drop_services();
        }
    }
}
