//! The handle with which a run's owner awaits, streams or cancels it.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures_util::{Stream, future::BoxFuture};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio::{
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
    task::JoinHandle,
};
use tokio_util::sync::DropGuard;
use tracing::Instrument;

use super::{Session, UserMessage, drive::drive};
use crate::{
    CancellationToken, Error, Event, Outcome, ReasonKind, RunEnd, journal::Record, run::Owner,
    schema_of, turn::unfenced,
};

type Task = JoinHandle<Result<RunEnd, Error>>;

/// A run. Await it for its end; or read it as a stream of [`Event`]s, and then await it. It starts
/// when it is first used, and dropping it cancels it.
///
/// Awaiting gives `Ok` for a run that is done, waiting, stopped or cancelled, and
/// [`Error::Failed`] for one that failed. A run that could not start has no events.
#[must_use = "a run does nothing until it is awaited, streamed or detached"]
pub struct RunHandle {
    unstarted: Option<(Session, Option<UserMessage>)>,
    task: Option<Task>,
    events: Option<UnboundedReceiver<Box<RunUpdate>>>,
    records: Option<fn(&Record) -> bool>,
    cancel: DropGuard,
}

/// What the owner of a run hears, in the order in which it happened.
#[derive(Debug)]
#[non_exhaustive]
pub enum RunUpdate {
    /// An event.
    Event(Event),
    /// A record that [`RunHandle::with_records`] asked for. It is stored with the run's next write.
    Record {
        /// When, in milliseconds since the Unix epoch.
        at: u64,
        /// The record.
        record: Box<Record>,
    },
}

impl RunHandle {
    pub(super) fn new(session: Session, message: Option<UserMessage>) -> Self {
        let parent = session
            .agent
            .lineage()
            .map(|lineage| lineage.parent.cancellation());
        Self {
            unstarted: Some((session, message)),
            task: None,
            events: None,
            records: None,
            cancel: parent.unwrap_or_default().drop_guard(),
        }
    }

    /// Cancels the run. It still gives each call its result, and ends as `cancelled`.
    pub fn cancel(&self) {
        self.cancel.token().cancel();
    }

    /// Cancels the run from elsewhere.
    pub fn cancellation(&self) -> CancellationToken {
        self.cancel.token().clone()
    }

    /// Has [`poll_update`](Self::poll_update) give the journal's records that `is_wanted` accepts,
    /// with no read of the store. Call it before the run is first used.
    pub fn with_records(mut self, is_wanted: fn(&Record) -> bool) -> Self {
        self.records = Some(is_wanted);
        self
    }

    /// The next event or record. There is none after the run's end.
    pub fn poll_update(&mut self, context: &mut Context<'_>) -> Poll<Option<RunUpdate>> {
        self.start(true);
        let Some(events) = &mut self.events else {
            return Poll::Ready(None);
        };
        let update = ready!(events.poll_recv(context)).map(|update| *update);
        // An extension that keeps its `Run` keeps the channel open.
        if matches!(update, Some(RunUpdate::Event(Event::RunEnd(_)))) {
            self.events = None;
        }
        Poll::Ready(update)
    }

    /// Lets the run go on by itself.
    pub fn detach(mut self) {
        self.start(false);
        self.cancel.disarm();
    }

    /// Like awaiting it, but a run that failed gives its end too: `Err` means that it has none.
    pub async fn ended(self) -> Result<RunEnd, Error> {
        match self.await {
            Err(Error::Failed(end)) => Ok(*end),
            ended => ended,
        }
    }

    /// Asks the model for an answer that fits `T`, and reads it as one.
    pub async fn typed<T: DeserializeOwned + JsonSchema>(mut self) -> Result<T, Error> {
        if let Some((session, _)) = &mut self.unstarted {
            session.options.output_schema = Some(schema_of::<T>());
        }
        let end = Box::new(self.ended().await?);
        let answer = match (end.outcome, &end.reason) {
            (Outcome::Done, _) => {
                serde_json::from_str(unfenced(&end.text)).map_err(|e| e.to_string())
            }
            (_, Some(reason)) if reason.kind == ReasonKind::Schema => Err(reason.to_string()),
            (Outcome::Failed, _) => return Err(Error::Failed(end)),
            (outcome, _) => Err(format!("it is {outcome}")),
        };
        answer.map_err(|why| Error::NoAnswer { why, end })
    }

    fn start(&mut self, streamed: bool) {
        if let Some((session, message)) = self.unstarted.take() {
            let (sender, receiver) = streamed.then(unbounded_channel).unzip();
            let owner = Owner {
                cancel: self.cancellation(),
                events: sender,
                records: self.records,
            };
            self.events = receiver;
            self.task = Some(tokio::spawn(
                drive(session, message, owner).in_current_span(),
            ));
        }
    }
}

impl Stream for RunHandle {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        loop {
            match ready!(self.poll_update(context)) {
                Some(RunUpdate::Event(event)) => return Poll::Ready(Some(event)),
                Some(RunUpdate::Record { .. }) => {}
                None => return Poll::Ready(None),
            }
        }
    }
}

impl IntoFuture for RunHandle {
    type Output = Result<RunEnd, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(mut self) -> Self::IntoFuture {
        Box::pin(async move {
            self.start(false);
            self.events = None;
            let ended = match self.task.as_mut() {
                Some(task) => task
                    .await
                    .map_err(|error| Error::Panic(error.to_string()))?,
                None => Err(Error::Invalid("the run has no task".into())),
            };
            match ended? {
                end if end.outcome == Outcome::Failed => Err(Error::Failed(Box::new(end))),
                end => Ok(end),
            }
        })
    }
}
