//! Passes a run's live events, which the journal does not have, to its session's followers.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tenon_core::Event as CoreEvent;
use tokio::sync::{mpsc, oneshot};

use super::StepText;
use crate::{Error, Event};

/// How far a follower may fall behind. Past that it gets the step's text from the journal.
pub(super) const BACKLOG: usize = 1024;

/// A live event on its way from a worker to [`Runtime::publish_remote`](crate::Runtime::publish_remote).
#[derive(Debug, Serialize, Deserialize)]
pub struct RemoteEvent {
    pub(crate) session: String,
    run: Arc<str>,
    step: u32,
    event: CoreEvent,
}

/// Takes a worker's live events to the dispatchers. It must not wait, and may lose them.
pub type EventSink = Box<dyn Fn(RemoteEvent) + Send + Sync>;

/// An event that is never stored, with its place among the journal's entries.
#[derive(Clone)]
pub(super) struct LiveEvent {
    pub run: Arc<str>,
    pub step: u32,
    pub event: Arc<Event>,
}

/// An error says that the session cannot go on, or is gone.
pub(super) type Notice = Result<LiveEvent, Error>;

type Registry = Mutex<HashMap<String, Weak<Feed>>>;

/// The feeds of the sessions that this process drives or follows.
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
            });
            all.insert(session.to_owned(), Arc::downgrade(&feed));
            feed
        })
    }

    pub fn find(&self, session: &str) -> Option<Arc<Feed>> {
        self.0.lock().get(session)?.upgrade()
    }

    /// Some of `node`'s events were lost.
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
}

#[derive(Default)]
struct State {
    listeners: Vec<mpsc::Sender<Notice>>,
    /// Reaches the task that publishes, if the run is in this process.
    flush_requests: Option<mpsc::UnboundedSender<oneshot::Sender<()>>>,
    /// The process that has the run, unless that is this one.
    node: Option<Arc<str>>,
    run: Arc<str>,
    step: u32,
    /// For a follower that comes late. `None` outside a step, or if some of it was lost.
    step_text: Option<StepText>,
}

impl State {
    fn live(&self, event: Event) -> Notice {
        Ok(LiveEvent {
            run: self.run.clone(),
            step: self.step,
            event: Arc::new(event),
        })
    }

    /// A follower takes the closing of its receiver for a gap.
    fn note_gap(&mut self) {
        self.listeners.clear();
        self.step_text = None;
    }

    fn send(&mut self, notice: &Notice) {
        self.listeners
            .retain(|listener| listener.try_send(notice.clone()).is_ok());
    }

    /// Keeps track of the run's progress, and says whether followers need `event` live.
    fn track(&mut self, event: &CoreEvent) -> bool {
        match (event, &mut self.step_text) {
            (CoreEvent::Thinking { text, .. }, Some(so_far)) => so_far.thinking.push_str(text),
            (CoreEvent::Text { text, .. }, Some(so_far)) => so_far.text.push_str(text),
            (CoreEvent::StepStart { step, .. }, _) => {
                self.step = *step;
                self.step_text = Some(StepText::default());
            }
            (CoreEvent::Discard { .. }, _) => self.step_text = Some(StepText::default()),
            (CoreEvent::RunStart { id, .. }, _) => {
                self.run = id.as_str().into();
                self.step = 0;
                self.step_text = None;
            }
            (CoreEvent::RunEnd(_), _) => self.step_text = None,
            _ => {}
        }
        matches!(
            event,
            CoreEvent::StepStart { .. }
                | CoreEvent::Thinking { .. }
                | CoreEvent::Text { .. }
                | CoreEvent::Discard { .. }
                | CoreEvent::ToolCall { .. }
                | CoreEvent::ToolProgress { .. }
                | CoreEvent::Custom(_)
        )
    }
}

impl Feed {
    /// The receiver closes if it falls behind. With `from_start`, it first gets the step so far.
    pub(super) fn listen(&self, from_start: bool) -> mpsc::Receiver<Notice> {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        let mut state = self.state.lock();
        if from_start && let Some(so_far) = &state.step_text {
            let start = Event::StepStart { step: state.step };
            for event in [start].into_iter().chain(so_far.events()) {
                _ = sender.try_send(state.live(event));
            }
        }
        state.listeners.retain(|listener| !listener.is_closed());
        state.listeners.push(sender);
        receiver
    }

    /// For a run in the process `node`.
    pub fn publish_remote(&self, node: &Arc<str>, remote: RemoteEvent) {
        let mut state = self.state.lock();
        let before = state.node.replace(node.clone());
        if before.is_some_and(|before| before != *node) {
            state.note_gap();
        }
        if remote.run != state.run || remote.step != state.step {
            state.run = remote.run;
            state.step = remote.step;
            state.step_text = None;
        }
        drop(state);
        self.publish(remote.event, None);
    }

    pub fn publish(&self, event: CoreEvent, sink: Option<&EventSink>) {
        let mut state = self.state.lock();
        if !state.track(&event) {
            return;
        }
        if let Some(sink) = sink {
            sink(RemoteEvent {
                session: self.session.clone(),
                run: state.run.clone(),
                step: state.step,
                event: event.clone(),
            });
        }
        if !state.listeners.is_empty() && !state.run.is_empty() {
            let notice = state.live(event.into());
            state.send(&notice);
        }
    }

    /// For a notice from outside any run.
    pub fn publish_notice(&self, event: Event) {
        let mut state = self.state.lock();
        let notice = state.live(event);
        state.send(&notice);
    }

    pub fn fail(&self, error: Error) {
        self.state.lock().send(&Err(error));
    }

    /// For the task that publishes, which must answer each request once no event is ready.
    pub fn flush_requests(&self) -> mpsc::UnboundedReceiver<oneshot::Sender<()>> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.state.lock().flush_requests = Some(sender);
        receiver
    }

    /// Waits until every event that the run has emitted by now is published.
    pub(super) async fn flush(&self) {
        let (request, flushed) = oneshot::channel();
        let requests = self.state.lock().flush_requests.clone();
        if let Some(requests) = requests
            && requests.send(request).is_ok()
        {
            tokio::select! {
                _ = flushed => {}
                // A request sent just as the receiver goes stays queued, and is never answered.
                () = requests.closed() => {}
            }
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let mut all = self.registry.lock();
        // A new feed may have taken this one's place already.
        let registered = all.get(&self.session);
        if registered.is_some_and(|feed| feed.strong_count() == 0) {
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
        let receivers: Vec<_> = feeds.iter().map(|feed| feed.flush_requests()).collect();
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
                for (round, receiver) in receivers.into_iter().enumerate() {
                    meet(round);
                    // Spreads the drops over the time that asking takes.
                    (0..round % 200).for_each(|_| std::hint::spin_loop());
                    drop(receiver);
                }
            });
            for (round, feed) in feeds.iter().enumerate() {
                let mut flush = Box::pin(feed.flush());
                meet(round);
                if (&mut flush).now_or_never().is_none() {
                    waiting.push(flush);
                }
            }
        });
        waiting.retain_mut(|flush| flush.now_or_never().is_none());
        assert_eq!(waiting.len(), 0);
    }
}
