//! Follows one session: its journal by the store's watch, and a local run's live events.

use std::{collections::VecDeque, sync::Arc};

use futures_util::future::BoxFuture;
use tenon_agent::{
    CancellationToken, Store,
    journal::{Entry, Record},
    serving::Refusal,
    store::StoreError,
};
use tokio::sync::mpsc;

use super::{
    feed::{BACKLOG, Feed, Live, Notice},
    frame::{Frame, Mark},
    teller::Teller,
};
use crate::owners;

pub(crate) struct Follower {
    pub(super) store: Arc<dyn Store>,
    pub(super) feed: Arc<Feed>,
    pub(super) teller: Teller,
    /// Entries up to here are not told.
    pub(super) after: u64,
    is_reconnection: bool,
    /// It ends if the session stops being this user's: an id can be deleted and taken again.
    owner: Option<String>,
    closed: CancellationToken,
    /// How far the journal has been read; none before the first time.
    cursor: Option<u64>,
    watching: Option<BoxFuture<'static, Result<Vec<Entry>, StoreError>>>,
    notices: mpsc::Receiver<Notice>,
    /// Live events that are ahead of the journal. `None` stands for some that were missed.
    early: VecDeque<Option<Live>>,
    failure: Option<Refusal>,
}

impl Follower {
    pub(super) fn new(
        store: Arc<dyn Store>,
        feed: Arc<Feed>,
        withholds_text: bool,
        closed: CancellationToken,
    ) -> Self {
        Self {
            store,
            teller: Teller::new(&feed.session, withholds_text),
            notices: feed.listen(true),
            feed,
            after: 0,
            is_reconnection: false,
            owner: None,
            closed,
            cursor: None,
            watching: None,
            early: VecDeque::new(),
            failure: None,
        }
    }

    /// For a client that has had the entries up to `position`, and perhaps some text after them.
    pub fn resuming(mut self, position: u64) -> Self {
        self.after = position;
        self.is_reconnection = true;
        self
    }

    pub fn while_owned_by(mut self, owner: Option<String>) -> Self {
        self.owner = owner;
        self
    }

    /// The next event. Without `waits` there is none once all that is stored has been told.
    pub async fn next(&mut self, waits: bool) -> Result<Option<Frame>, Refusal> {
        loop {
            match self.teller.out.pop_front() {
                Some(Frame {
                    mark: Mark::Key(..),
                    ..
                }) => {}
                Some(frame) => return Ok(Some(frame)),
                None if !waits && self.has_read() => return Ok(None),
                None => self.advance().await?,
            }
        }
    }

    pub(super) fn has_read(&self) -> bool {
        self.cursor.is_some()
    }

    /// Waits for news, and has the teller take it.
    pub(super) async fn advance(&mut self) -> Result<(), Refusal> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        let Some(cursor) = self.cursor else {
            return self.read().await;
        };
        let watching = self.watching.get_or_insert_with(|| {
            let store = self.store.clone();
            let session = self.feed.session.clone();
            Box::pin(async move { store.watch(&session, cursor).await })
        });
        tokio::select! {
            biased;
            entries = watching => return self.take_entries(entries?).await,
            notice = self.notices.recv(), if self.early.len() < BACKLOG => self.take_notice(notice),
            () = self.closed.cancelled() => {
                let why = "the server is stopping; a run that is not finished goes on when it is back";
                self.failure = Some(Refusal::new(503, why));
            }
        }
        self.tell_early();
        // What was stored before the failure comes first.
        match self.failure {
            Some(_) => self.read().await,
            None => Ok(()),
        }
    }

    pub(super) async fn read(&mut self) -> Result<(), Refusal> {
        let entries = self
            .store
            .read(&self.feed.session, self.cursor.unwrap_or(0));
        let entries = entries.await?;
        self.take_entries(entries).await
    }

    async fn take_entries(&mut self, entries: Vec<Entry>) -> Result<(), Refusal> {
        if let Some(owner) = &self.owner {
            owners::check_owner(&*self.store, &self.feed.session, owner).await?;
        }
        self.feed.level().await;
        loop {
            match self.notices.try_recv() {
                Ok(notice) => self.take_notice(Some(notice)),
                Err(mpsc::error::TryRecvError::Disconnected) => self.take_notice(None),
                Err(mpsc::error::TryRecvError::Empty) => break,
            }
        }
        let last = entries.last().map(|entry| entry.position);
        if self.cursor.is_none() {
            self.after = self.after.min(last.unwrap_or(0));
        }
        self.cursor = last.or(self.cursor).or(Some(0));
        self.watching = None;
        for entry in entries {
            let position = entry.position;
            if position > self.after && comes_after_live_events(&entry.record) {
                self.tell_early();
            }
            self.teller.take_entry(entry);
            if position <= self.after {
                self.teller.out.clear();
            }
            if position == self.after && self.is_reconnection {
                self.teller.note_reconnection();
            }
        }
        self.tell_early();
        Ok(())
    }

    fn take_notice(&mut self, notice: Option<Notice>) {
        match notice {
            Some(Notice::Live(live)) => self.early.push_back(Some(live)),
            Some(Notice::Failed(why)) => self.failure = Some(why),
            None => {
                self.early.push_back(None);
                self.notices = self.feed.listen(false);
            }
        }
    }

    fn tell_early(&mut self) {
        while let Some(first) = self.early.front() {
            match first {
                Some(live) if self.teller.take_live(live) => {}
                Some(_) => break,
                None => self.teller.note_gap(),
            }
            self.early.pop_front();
        }
    }
}

/// A message, in particular, comes before the live text of the step that answers it.
fn comes_after_live_events(record: &Record) -> bool {
    matches!(
        record,
        Record::Usage(_)
            | Record::Step { .. }
            | Record::Asked(_)
            | Record::CallStarted { .. }
            | Record::CallResult { .. }
            | Record::RunEnd(_)
    )
}
