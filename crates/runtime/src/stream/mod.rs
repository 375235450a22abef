//! A session's events, for any number of clients.
//!
//! A run publishes its live events to the session's `Feed`. Each client has a [`Follower`], which
//! reads both that and the journal, and whose `Merger` makes one stream of the two. A [`Turn`] is
//! the part of that stream which answers one message or decision.

mod feed;
mod follower;
mod merger;
mod turn;

use std::sync::Arc;

pub use feed::{EventSink, RemoteEvent};
pub(crate) use feed::{Feed, Feeds};
pub use follower::Follower;
pub(crate) use turn::Cause;
pub use turn::Turn;

use crate::Event;

/// One event of a stream.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Update {
    /// The position of the journal entry that it completes, from which a client can resume.
    pub position: Option<u64>,
    /// What happened.
    pub event: Arc<Event>,
}

impl From<Event> for Update {
    fn from(event: Event) -> Self {
        Self {
            position: None,
            event: Arc::new(event),
        }
    }
}

/// What the model has written in a step that is not stored yet.
#[derive(Default)]
struct StepText {
    thinking: String,
    text: String,
}

impl StepText {
    fn is_empty(&self) -> bool {
        self.thinking.is_empty() && self.text.is_empty()
    }

    /// The events that give it to a client who has none of it.
    fn events(&self) -> impl Iterator<Item = Event> + use<> {
        let some = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        let thinking = some(&self.thinking).map(|text| Event::Thinking { text });
        let text = some(&self.text).map(|text| Event::Text { text });
        thinking.into_iter().chain(text)
    }
}
