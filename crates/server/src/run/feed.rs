//! What a run tells that its journal does not have, on its way to those who follow its session.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_agent::{
    Event,
    serving::{Job, Refusal},
};
use tokio::sync::{mpsc, oneshot};

use super::slots::Ticket;
use crate::live::{Item, Relay};

/// How far a follower may fall behind. Past that it gets the step's text from the journal.
pub(super) const BACKLOG: usize = 1024;

/// An event that is never stored, with its place among the journal's entries.
#[derive(Clone)]
pub(super) struct Live {
    pub run: Arc<str>,
    pub step: u32,
    pub data: Arc<Value>,
}

#[derive(Clone)]
pub(super) enum Notice {
    Live(Live),
    /// The session cannot be carried on, or is gone.
    Failed(Refusal),
}

type Registry = Mutex<HashMap<String, Weak<Feed>>>;

/// The sessions that this process carries on or follows.
#[derive(Default)]
pub(crate) struct Feeds(Arc<Registry>);

impl Feeds {
    pub fn open(&self, session: &str) -> Arc<Feed> {
        let mut all = self.0.lock();
        all.get(session).and_then(Weak::upgrade).unwrap_or_else(|| {
            let feed = Arc::new(Feed {
                session: session.to_owned(),
                registry: self.0.clone(),
                state: Mutex::default(),
                driver: Mutex::default(),
            });
            all.insert(session.to_owned(), Arc::downgrade(&feed));
            feed
        })
    }

    pub fn find(&self, session: &str) -> Option<Arc<Feed>> {
        self.0.lock().get(session)?.upgrade()
    }

    /// Some of what `node` told was lost.
    pub fn note_gap(&self, node: &str) {
        let all: Vec<_> = self.0.lock().values().filter_map(Weak::upgrade).collect();
        for feed in all {
            let mut state = feed.state.lock();
            if state.node.as_deref() == Some(node) {
                state.note_gap();
            }
        }
    }
}

pub(crate) struct Feed {
    pub session: String,
    registry: Arc<Registry>,
    state: Mutex<State>,
    /// Set while a task carries the session on.
    pub(super) driver: Mutex<Option<Driving>>,
}

#[derive(Default)]
pub(super) struct Driving {
    /// Mail has come since the task last looked.
    pub has_news: bool,
    pub tickets: Vec<Ticket>,
    /// In a worker: what a server asked for last, and those who wait for the end.
    pub job: Option<Job>,
    pub waiting: Vec<oneshot::Sender<Result<(), Refusal>>>,
}

#[derive(Default)]
struct State {
    listeners: Vec<mpsc::Sender<Notice>>,
    barrier: Option<mpsc::UnboundedSender<oneshot::Sender<()>>>,
    /// The process that has the run, unless that is this one.
    node: Option<Arc<str>>,
    run: Arc<str>,
    step: u32,
    /// The step's thinking and text so far, for a follower that comes late.
    draft: Option<[String; 2]>,
}

impl State {
    fn live(&self, data: Value) -> Notice {
        Notice::Live(Live {
            run: self.run.clone(),
            step: self.step,
            data: Arc::new(data),
        })
    }

    /// To a follower, a receiver that closes is a gap.
    fn note_gap(&mut self) {
        self.listeners.clear();
        self.draft = None;
    }

    fn tell(&mut self, notice: &Notice) {
        self.listeners
            .retain(|listener| listener.try_send(notice.clone()).is_ok());
    }
}

impl Feed {
    /// The receiver closes if it falls behind. With `from_start`, it first gets the step so far.
    pub(super) fn listen(&self, from_start: bool) -> mpsc::Receiver<Notice> {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        let mut state = self.state.lock();
        if let Some(draft) = state.draft.as_ref().filter(|_| from_start) {
            let start = json!({ "type": "step_start", "step": state.step });
            let texts = ["thinking", "text"].into_iter().zip(draft);
            let texts = texts.filter(|(_, text)| !text.is_empty());
            let texts = texts.map(|(kind, text)| json!({ "type": kind, "text": text }));
            for data in [start].into_iter().chain(texts) {
                _ = sender.try_send(state.live(data));
            }
        }
        state.listeners.retain(|listener| !listener.is_closed());
        state.listeners.push(sender);
        receiver
    }

    /// For a run in another process.
    pub fn publish_from(&self, node: &Arc<str>, run: Arc<str>, step: u32, event: &Event) {
        let mut state = self.state.lock();
        let before = state.node.replace(node.clone());
        if before.is_some_and(|before| before != *node) {
            state.note_gap();
        }
        if (&run, step) != (&state.run, state.step) {
            state.run = run;
            state.step = step;
            state.draft = None;
        }
        drop(state);
        self.publish(event, None);
    }

    pub fn publish(&self, event: &Event, relay: Option<&Relay>) {
        let mut state = self.state.lock();
        let mut extend = |index: usize, text| {
            state
                .draft
                .iter_mut()
                .for_each(|draft| draft[index].push_str(text));
        };
        match event {
            Event::Thinking { text, .. } => extend(0, text),
            Event::Text { text, .. } => extend(1, text),
            Event::StepStart { step, .. } => {
                state.step = *step;
                state.draft = Some(Default::default());
            }
            Event::Discard { .. } => state.draft = Some(Default::default()),
            Event::RunStart { id, .. } => {
                state.run = id.as_str().into();
                state.step = 0;
                state.draft = None;
                return;
            }
            Event::RunEnd(_) => return state.draft = None,
            Event::ToolCall { .. }
            | Event::ToolPreview { .. }
            | Event::ToolProgress { .. }
            | Event::Custom(_) => {}
            _ => return,
        }
        if let Some(relay) = relay {
            relay.send(&Item::Event {
                session: self.session.clone(),
                run: state.run.clone(),
                step: state.step,
                event: event.clone(),
            });
        }
        if !state.listeners.is_empty() && !state.run.is_empty() {
            let notice = state.live(json!(event));
            state.tell(&notice);
        }
    }

    pub fn fail(&self, why: Refusal) {
        self.state.lock().tell(&Notice::Failed(why));
    }

    /// For whoever publishes: each request is to be answered once no event is ready.
    pub fn take_barrier(&self) -> mpsc::UnboundedReceiver<oneshot::Sender<()>> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.state.lock().barrier = Some(sender);
        receiver
    }

    /// Waits until every event that the run has told by now is published.
    pub async fn level(&self) {
        let (done, is_done) = oneshot::channel();
        let barrier = self.state.lock().barrier.clone();
        if let Some(barrier) = barrier.filter(|barrier| barrier.send(done).is_ok()) {
            tokio::select! {
                _ = is_done => {}
                // A request sent just as the receiver goes stays queued, and is never answered.
                () = barrier.closed() => {}
            }
        }
    }

    pub fn is_driven(&self) -> bool {
        self.driver.lock().is_some()
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let mut all = self.registry.lock();
        if all
            .get(&self.session)
            .is_some_and(|feed| feed.strong_count() == 0)
        {
            all.remove(&self.session);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        sync::atomic::{AtomicUsize, Ordering::SeqCst},
        thread,
    };

    use futures_util::FutureExt;

    use super::Feeds;

    #[test]
    fn a_follower_goes_on_when_the_run_ends_just_as_it_asks() {
        let all = Feeds::default();
        let arrivals = AtomicUsize::new(0);
        let feeds: Vec<_> = (0..20_000).map(|n| all.open(&n.to_string())).collect();
        let barriers: Vec<_> = feeds.iter().map(|feed| feed.take_barrier()).collect();
        // Waking from a lock would part the threads by more than the race's width.
        let meet = |round: usize| {
            arrivals.fetch_add(1, SeqCst);
            while arrivals.load(SeqCst) < 2 * (round + 1) {
                thread::yield_now();
            }
        };
        let mut waiting = Vec::new();
        thread::scope(|scope| {
            scope.spawn(|| {
                for (round, barrier) in barriers.into_iter().enumerate() {
                    meet(round);
                    // Spreads the drops over the time that asking takes.
                    (0..round % 200).for_each(|_| std::hint::spin_loop());
                    drop(barrier);
                }
            });
            for (round, feed) in feeds.iter().enumerate() {
                let mut level = Box::pin(feed.level());
                meet(round);
                if (&mut level).now_or_never().is_none() {
                    waiting.push(level);
                }
            }
        });
        waiting.retain_mut(|level| level.now_or_never().is_none());
        assert_eq!(waiting.len(), 0);
    }
}
