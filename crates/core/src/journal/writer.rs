//! A session's journal in use: its view, what is not yet written, and its mail.

use std::{mem::take, sync::Arc};

use futures_util::future::BoxFuture;
use parking_lot::{Mutex, MutexGuard};

use super::{Entry, Record, View, snapshot};
use crate::{
    Agent, Decision, RunEnd, Transcript, clock,
    mask::{Change, Masker, mask_stored},
    run::Owner,
    store::{Appended, Batch, Lease, Mail, Posted, Spending, Store, StoreError},
};

/// Called with the session's id after each append.
pub(crate) type OnStored = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct Journal {
    pub session: String,
    pub masker: Masker,
    store: Arc<dyn Store>,
    state: Mutex<State>,
    sink: tokio::sync::Mutex<Sink>,
}

#[derive(Default)]
pub(crate) struct State {
    pub view: View,
    /// Mail that is not consumed yet.
    pub mail: Vec<Posted>,
    pub inbox_seen: u64,
    pub is_leased: bool,
    /// Whoever started the run under way.
    pub owner: Option<Owner>,
    masker: Masker,
    unwritten: Vec<(u64, Record)>,
    consumed: Vec<u64>,
    /// What is not known to be in the ledger yet, oldest first. It goes with the next append.
    pub unbilled: Vec<Spending>,
}

enum Sink {
    Journal(Writer),
    /// Without the lease, records are left in the inbox for the next writer.
    Inbox,
    Nowhere,
}

struct Writer {
    agent: Agent,
    lease: Arc<dyn Lease>,
    position: u64,
    /// The position of the latest snapshot.
    snapshot: u64,
    /// Kept here, so that an append outlives a cancelled caller and the next one waits for it.
    in_flight: Option<BoxFuture<'static, Result<Appended, StoreError>>>,
    /// How much of the unbilled spending that append has.
    billing: usize,
    /// After a failed append the view is ahead of the store, so nothing more may be written.
    broken: Option<StoreError>,
    on_stored: OnStored,
}

impl State {
    /// Masks `record` first, so that the view is the same as the one which a resume will rebuild.
    pub fn log(&mut self, mut record: Record) {
        let changes = self.masker.apply(&mut record);
        self.note(changes);
        self.log_masked(record);
    }

    /// The same, unless this run has logged it already. A repeat is not searched for secrets again.
    pub fn log_once(&mut self, mut record: Record) {
        let mut fingerprint = clock::fingerprint(&record);
        if !self.view.run.unmasked.insert(fingerprint) {
            return;
        }
        let changes = self.masker.apply(&mut record);
        if !changes.is_empty() {
            fingerprint = clock::fingerprint(&record);
        }
        // After a resume, only its masked form is known.
        if self.view.run.journaled.insert(fingerprint) {
            self.note(changes);
            self.log_masked(record);
        }
    }

    fn note(&mut self, changes: Vec<Change>) {
        for change in changes {
            self.log_masked(change.into_record("the next entry"));
        }
    }

    /// For a record that has passed the masks.
    pub fn log_masked(&mut self, record: Record) {
        self.view.apply(&record);
        // What is logged without the lease comes here again, within the run that takes it in.
        if self.is_leased {
            crate::trace::hook(&record);
        }
        let at = clock::now();
        if let Some(owner) = &self.owner {
            owner.send_record(at, &record);
        }
        self.unwritten.push((at, record));
    }

    /// Logs what someone without the lease left. A call of theirs that outlasted a run was closed
    /// by that run, and keeps its one result.
    pub fn log_posted(&mut self, records: Vec<Record>) {
        for record in records {
            match &record {
                Record::CallResult { result, .. } if self.view.open_call(&result.id).is_none() => {}
                _ => self.log_masked(record),
            }
        }
    }

    /// Closes the question that a command waits on, and says whether there was one.
    pub fn withdraw_command(&mut self, why: &str) -> bool {
        let Some(request) = self.view.command_question() else {
            return false;
        };
        let record = Record::decided(request, Decision::deny("tenon").because(why));
        self.log(record);
        true
    }

    /// Whether the question `approval` is logged and not stored, so that nobody else knows of it.
    pub fn is_unwritten(&self, approval: &str) -> bool {
        let mut records = self.unwritten.iter().map(|(_, record)| record);
        records.any(|record| matches!(record, Record::Asked(asked) if asked.id == approval))
    }

    /// Takes mail out of the inbox, in the same transaction as the records that it leads to.
    pub fn consume(&mut self, wanted: impl Fn(&Mail) -> bool) -> Vec<Mail> {
        let taken = self.mail.extract_if(.., |posted| wanted(&posted.mail));
        let (ids, mail): (Vec<_>, Vec<_>) = taken.map(|posted| (posted.id, posted.mail)).unzip();
        self.consumed.extend(ids);
        mail
    }

    pub fn take_unwritten(&mut self) -> Vec<Record> {
        let records = take(&mut self.unwritten).into_iter();
        records.map(|(_, record)| record).collect()
    }

    fn receive(&mut self, mail: Vec<Posted>) {
        for posted in mail {
            if posted.id > self.inbox_seen {
                self.inbox_seen = posted.id;
                self.mail.push(posted);
            }
        }
    }
}

impl Journal {
    /// A journal that is never stored.
    pub fn unstored(agent: &Agent, store: Arc<dyn Store>, session: &str) -> Self {
        Self::new(agent, store, session, View::default(), Sink::Nowhere)
    }

    /// For someone without the lease, who sees the session as `view`.
    pub fn without_lease(agent: &Agent, session: &str, view: View) -> Self {
        Self::new(agent, agent.store().clone(), session, view, Sink::Inbox)
    }

    pub async fn read(agent: &Agent, session: &str) -> Result<snapshot::Loaded, StoreError> {
        snapshot::load(&**agent.store(), session, &Masker::of(agent, session)).await
    }

    /// Also gives how many entries it has.
    pub async fn open(
        agent: &Agent,
        session: &str,
        lease: Box<dyn Lease>,
    ) -> Result<(Self, u64), StoreError> {
        let loaded = Self::read(agent, session).await?;
        let position = loaded.position;
        let writer = Writer {
            agent: agent.clone(),
            lease: lease.into(),
            position,
            snapshot: loaded.snapshot,
            in_flight: None,
            billing: 0,
            broken: None,
            on_stored: agent.on_stored(),
        };
        let store = agent.store().clone();
        let journal = Self::new(agent, store, session, loaded.view, Sink::Journal(writer));
        journal.lock().is_leased = true;
        Ok((journal, position))
    }

    fn new(agent: &Agent, store: Arc<dyn Store>, session: &str, view: View, sink: Sink) -> Self {
        let masker = Masker::of(agent, session);
        Self {
            session: session.to_owned(),
            masker: masker.clone(),
            store,
            state: Mutex::new(State {
                view,
                masker,
                ..State::default()
            }),
            sink: sink.into(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// The whole transcript. The part that a snapshot stood for is read the first time.
    pub async fn whole_transcript(&self) -> Result<Transcript, StoreError> {
        let transcript = self.lock().view.transcript.clone();
        let unread = transcript.unread();
        if unread > 0 {
            let earlier = Transcript::default();
            let entries = self.store.read(&self.session, 0).await?.into_iter();
            for mut entry in entries.take_while(|entry| entry.position <= unread) {
                mask_stored(&mut entry.record, &self.masker);
                earlier.apply(&entry.record);
            }
            transcript.complete(&earlier);
        }
        Ok(transcript)
    }

    /// The preset that the session was last given, unless `agent` is another or cannot keep it.
    pub fn kept_model(&self, agent: &Agent) -> Option<String> {
        let state = self.lock();
        let last_run = state.view.run.start.as_ref();
        let is_same_agent = last_run.is_none_or(|start| start.agent == agent.name());
        let given = state.view.given_model.clone().filter(|_| is_same_agent);
        drop(state);
        given.filter(|preset| agent.can_keep(preset))
    }

    pub async fn fetch_mail(&self) -> Result<(), StoreError> {
        let seen = self.lock().inbox_seen;
        let mail = self.store.inbox(&self.session, seen).await?;
        self.lock().receive(mail);
        Ok(())
    }

    /// Moves notes and decisions from the inbox into the journal, and drops stale cancels. Says
    /// whether a call was decided.
    pub fn apply_mail(&self) -> bool {
        let mut state = self.lock();
        let open_run = state.view.open_run().cloned();
        let is_due = |mail: &Mail| match mail {
            Mail::Message { .. } => false,
            Mail::Cancel { run } => open_run.as_ref().is_none_or(|open| open.id != *run),
            Mail::Note { .. } | Mail::Decision { .. } => true,
        };
        let mut decided = false;
        for mail in state.consume(is_due) {
            match mail {
                Mail::Note { records } => state.log_posted(records),
                Mail::Decision { approval, decision }
                    if state.view.approvals().iter().any(|a| a.id == approval) =>
                {
                    state.log(Record::Decided { approval, decision });
                    decided = true;
                }
                _ => {}
            }
        }
        decided
    }

    /// Writes what was logged, in one transaction that also brings new mail.
    pub async fn flush(&self) -> Result<(), StoreError> {
        match &mut *self.sink.lock().await {
            Sink::Journal(writer) => self.write_logged(writer).await,
            Sink::Inbox => {
                let records = self.lock().take_unwritten();
                if !records.is_empty() {
                    let note = Mail::Note { records };
                    self.store.push(&self.session, &note, None).await?;
                }
                Ok(())
            }
            Sink::Nowhere => Ok(()),
        }
    }

    /// Ends the run, unless mail has come that it has not seen. Says whether it did. `end` has
    /// passed the masks, since its caller gets it too.
    pub async fn end_unless_mail(&self, end: &RunEnd) -> Result<bool, StoreError> {
        let inbox_seen = self.lock().inbox_seen;
        let Sink::Journal(writer) = &mut *self.sink.lock().await else {
            return Err(StoreError::Fenced(self.session.clone()));
        };
        self.write_logged(writer).await?;
        let record = Record::RunEnd(Box::new(end.clone()));
        let mut digest = self.lock().view.digest();
        digest.outcome = Some(end.outcome);
        let entry = Entry::new(writer.position + 1, clock::now(), record.clone());
        writer.start(Batch {
            entries: vec![entry],
            consumed: Vec::new(),
            spent: Vec::new(),
            digest: Some(digest),
            sync: true,
            inbox_seen,
            only_if_no_mail: true,
        });
        let written = self.finish(writer).await?;
        if written {
            writer.position += 1;
            self.lock().view.apply(&record);
        }
        Ok(written)
    }

    /// Frees the session, though extensions may still hold a `Run`.
    pub async fn release(&self) {
        let unbilled = {
            let mut sink = self.sink.lock().await;
            let mut state = self.lock();
            state.is_leased = false;
            state.owner = None;
            state.unwritten.clear();
            *sink = Sink::Inbox;
            take(&mut state.unbilled)
        };
        // It was spent even if the journal could not be written, as after a takeover.
        for spending in &unbilled {
            if let Some(ledger) = self.store.ledger()
                && let Err(error) = ledger.add(spending).await
            {
                tracing::warn!(%error, "a model call is missing from the ledger");
            }
        }
    }

    async fn write_logged(&self, writer: &mut Writer) -> Result<(), StoreError> {
        self.finish(writer).await?;
        let (batch, due_snapshot) = {
            let state = &mut *self.lock();
            if state.unwritten.is_empty() && state.consumed.is_empty() {
                return Ok(());
            }
            let sync = state.unwritten.iter().any(|(_, r)| r.needs_sync());
            let numbered = (writer.position + 1..).zip(take(&mut state.unwritten));
            let entries = numbered.map(|(position, (at, record))| Entry::new(position, at, record));
            let batch = Batch {
                entries: entries.collect(),
                consumed: take(&mut state.consumed),
                spent: state.unbilled.clone(),
                digest: take(&mut state.view.digest_changed).then(|| state.view.digest()),
                sync,
                inbox_seen: state.inbox_seen,
                only_if_no_mail: false,
            };
            // Only now does the view end where the journal will.
            let last = batch.entries.last();
            let due = last.and_then(|last| {
                snapshot::take(&mut state.view, last, writer.snapshot, &writer.agent)
            });
            (batch, due)
        };
        writer.position += batch.entries.len() as u64;
        writer.start(batch);
        self.finish(writer).await?;
        if let Some(text) = due_snapshot {
            writer.snapshot = writer.position;
            Box::pin(snapshot::save(&*self.store, &self.session, &text)).await;
        }
        Ok(())
    }

    async fn finish(&self, writer: &mut Writer) -> Result<bool, StoreError> {
        let Some(append) = &mut writer.in_flight else {
            return writer.broken.clone().map_or(Ok(true), Err);
        };
        let result = append.await;
        writer.in_flight = None;
        let appended = result.inspect_err(|error| writer.broken = Some(error.clone()))?;
        {
            let mut state = self.lock();
            state.receive(appended.mail);
            state.unbilled = state.unbilled.split_off(writer.billing);
        }
        (writer.on_stored)(&self.session);
        Ok(appended.written)
    }
}

impl Writer {
    fn start(&mut self, batch: Batch) {
        let lease = self.lease.clone();
        self.billing = batch.spent.len();
        self.in_flight = Some(Box::pin(async move { lease.append(batch).await }));
    }
}
