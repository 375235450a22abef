//! Follows one session: its journal by the store's watch, and its feed's live events.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tenon_core::{
    CancellationToken, Store,
    journal::{Entry, Record},
    store::{SessionSummary, StoreError},
};
use tokio::sync::mpsc::{self, error::TryRecvError};

use super::{
    Update,
    feed::{BACKLOG, Feed, LiveEvent, Notice},
    merger::{Merged, Merger},
};
use crate::Error;

/// How many entries before a client's position are read at first, to find the start of its run.
const LOOK_BACK: u64 = 256;

/// How soon a follower with nothing to send learns that another process has deleted its session.
const RECHECK: Duration = Duration::from_secs(10);

enum Pending {
    Event(LiveEvent),
    /// Some live events were missed here.
    Gap,
}

/// One client's stream of a session's events: those that are stored, and then the new ones.
pub struct Follower {
    pub(super) store: Arc<dyn Store>,
    pub(super) feed: Arc<Feed>,
    pub(super) merger: Merger,
    /// Entries up to this position are not sent.
    after: u64,
    is_reconnection: bool,
    /// When the one session that it follows was created.
    created: Option<u64>,
    closed: CancellationToken,
    /// How far the journal has been read; `None` before the first time.
    cursor: Option<u64>,
    watching: Option<BoxFuture<'static, Result<Vec<Entry>, StoreError>>>,
    notices: mpsc::Receiver<Notice>,
    /// What came live, and is ahead of the journal.
    pending: VecDeque<Pending>,
    failure: Option<Error>,
}

impl Follower {
    pub(crate) fn new(
        store: Arc<dyn Store>,
        feed: Arc<Feed>,
        withholds_text: bool,
        closed: CancellationToken,
    ) -> Self {
        Self {
            store,
            merger: Merger::new(&feed.session, withholds_text),
            notices: feed.listen(true),
            feed,
            after: 0,
            is_reconnection: false,
            created: None,
            closed,
            cursor: None,
            watching: None,
            pending: VecDeque::new(),
            failure: None,
        }
    }

    pub(crate) fn after(mut self, position: u64) -> Self {
        self.after = position;
        self
    }

    /// For a client that has had the entries up to `position`, and perhaps some text after them.
    pub fn resuming(mut self, position: u64) -> Self {
        self.is_reconnection = true;
        self.after(position)
    }

    /// Ends with [`Error::Deleted`] once `session` is gone, whichever process deleted it. Its id
    /// can be taken again, even by another user.
    pub fn only(mut self, session: &SessionSummary) -> Self {
        self.created = Some(session.created);
        self
    }

    async fn check_same_session(&mut self) -> Result<(), Error> {
        let Some(created) = self.created else {
            return Ok(());
        };
        match self.store.session(&self.feed.session).await? {
            Some(present) if present.created == created => Ok(()),
            _ => Err(Error::Deleted),
        }
    }

    /// The next event. Without `waits` there is none once all that is stored has been given.
    pub async fn next(&mut self, waits: bool) -> Result<Option<Update>, Error> {
        loop {
            match self.merger.output.pop_front() {
                Some(Merged::Joined { .. }) => {}
                Some(Merged::Update(update) | Merged::TurnedAway(update)) => {
                    return Ok(Some(update));
                }
                None if !waits && self.has_read() => return Ok(None),
                None => self.advance().await?,
            }
        }
    }

    pub(super) fn has_read(&self) -> bool {
        self.cursor.is_some()
    }

    /// Waits for new entries or a live event, and gives them to the merger.
    pub(super) async fn advance(&mut self) -> Result<(), Error> {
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
            entries = watching => return self.add_entries(entries?).await,
            notice = self.notices.recv(), if self.pending.len() < BACKLOG => self.add_notice(notice),
            () = self.closed.cancelled() => self.failure = Some(Error::Stopped),
            () = tokio::time::sleep(RECHECK), if self.created.is_some() => {
                // A store that is down says nothing either way.
                if let Err(Error::Deleted) = self.check_same_session().await {
                    return Err(Error::Deleted);
                }
            }
        }
        self.offer_pending();
        // What was stored before the failure comes first.
        if self.failure.is_some() {
            self.read().await?;
        }
        Ok(())
    }

    pub(super) async fn read(&mut self) -> Result<(), Error> {
        let entries = match self.cursor {
            Some(cursor) => self.store.read(&self.feed.session, cursor).await?,
            None => read_from_run(&*self.store, &self.feed.session, self.after).await?,
        };
        self.add_entries(entries).await
    }

    async fn add_entries(&mut self, entries: Vec<Entry>) -> Result<(), Error> {
        self.check_same_session().await?;
        // The live events that came before these entries must be here before them.
        self.feed.flush().await;
        loop {
            match self.notices.try_recv() {
                Ok(notice) => self.add_notice(Some(notice)),
                Err(TryRecvError::Disconnected) => self.add_notice(None),
                Err(TryRecvError::Empty) => break,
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
                self.offer_pending();
            }
            self.merger.add_entry(entry);
            if position <= self.after {
                self.merger.output.clear();
            }
            if position == self.after && self.is_reconnection {
                self.merger.note_reconnection();
            }
        }
        self.offer_pending();
        Ok(())
    }

    /// `None` says that the feed has dropped this follower, which fell behind.
    fn add_notice(&mut self, notice: Option<Notice>) {
        match notice {
            Some(Ok(live)) => self.pending.push_back(Pending::Event(live)),
            Some(Err(error)) => self.failure = Some(error),
            None => {
                self.pending.push_back(Pending::Gap);
                self.notices = self.feed.listen(false);
            }
        }
    }

    fn offer_pending(&mut self) {
        while let Some(first) = self.pending.front() {
            match first {
                Pending::Event(live) if self.merger.offer_live(live) => {}
                Pending::Event(_) => break,
                Pending::Gap => self.merger.note_gap(),
            }
            self.pending.pop_front();
        }
    }
}

/// The journal, from the start of some run that began by `position`. What the merger makes of an
/// entry depends on nothing before its run.
async fn read_from_run(
    store: &dyn Store,
    session: &str,
    position: u64,
) -> Result<Vec<Entry>, StoreError> {
    let mut look_back = LOOK_BACK;
    while look_back < position {
        let mut entries = store.read(session, position - look_back).await?;
        let mut earlier = entries.iter().take_while(|it| it.position <= position);
        if let Some(start) = earlier.position(|it| matches!(it.record, Record::RunStart(_))) {
            entries.drain(..start);
            return Ok(entries);
        }
        look_back = look_back.saturating_mul(8);
    }
    store.read(session, 0).await
}

/// Other entries go first: a message comes before the live text of the step that answers it.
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
