//! One conversation, and what can be done to it.
//!
//! The body of an `async fn` is compiled again in each crate that awaits it, so the large ones
//! here return a boxed future.

mod command;
mod delete;
mod drive;
mod handle;
mod message;
mod prune;
mod upkeep;

use std::{path::PathBuf, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
pub use handle::{RunHandle, RunUpdate};
pub use message::{Submitted, UserMessage};
pub use prune::Pruned;
use tokio::time::{Instant, sleep};
pub use upkeep::HeldSession;

use crate::{
    Agent, Decision, Error, Event, History, Message, Outcome, Run, RunOptions, Store, User,
    agent_loop,
    history::check_pairing,
    journal::{Entry, Journal, Record, RunStart, View},
    mask::Masker,
    point::Input,
    run::{Owner, RunContext, end_without_resuming},
    store::{Mail, StoreError},
};

const LONGEST_ID: usize = 128;
/// Long enough for a run that was just cancelled to release its lease.
const USUAL_PATIENCE: Duration = Duration::from_millis(500);
const LEASE_RETRY: Duration = Duration::from_millis(25);

/// A session of an agent, with the options for the runs that are started through it. It holds
/// nothing: any number of these, in any number of processes, may name the same session.
#[derive(Debug, Clone)]
pub struct Session {
    agent: Agent,
    id: String,
    options: RunOptions,
    patience: Duration,
    /// The length that its journal must have when the lease is taken.
    position: Option<u64>,
}

impl Session {
    pub(crate) fn new(agent: Agent, id: String) -> Self {
        Self {
            agent,
            id,
            options: RunOptions::default(),
            patience: USUAL_PATIENCE,
            position: None,
        }
    }

    /// A session id that no other has.
    pub fn new_id() -> String {
        crate::clock::new_id("")
    }

    /// Checks that `id` can name a session.
    pub fn check_id(id: &str) -> Result<(), Error> {
        let is_plain = |c: char| c.is_alphanumeric() || "-_.:@".contains(c);
        let is_valid = (1..=LONGEST_ID).contains(&id.len()) && id.chars().all(is_plain);
        let invalid = || Error::InvalidSessionId(tenon_text::one_line(id, LONGEST_ID));
        is_valid.then_some(()).ok_or_else(invalid)
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The agent that runs it.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// Sets all the options of its runs.
    pub fn options(self, options: RunOptions) -> Self {
        Self { options, ..self }
    }

    /// Sets whom its runs are for.
    pub fn user(mut self, user: User) -> Self {
        self.options.user = user;
        self
    }

    /// Sets its runs' working folder.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.folder = Some(folder.into());
        self
    }

    /// Sets its runs' preset.
    pub fn model(mut self, preset: impl Into<String>) -> Self {
        self.options.model = Some(preset.into());
        self
    }

    /// Sets how long to wait for another writer to finish before giving [`StoreError::Busy`].
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Sends `message`, and runs until it is answered. If the session has another writer, nothing
    /// is stored.
    pub fn run(&self, message: impl Into<UserMessage>) -> RunHandle {
        RunHandle::new(self.clone(), Some(message.into()))
    }

    /// Goes on from the journal: with a run that waits or whose process died, else with the
    /// inbox's next message, else with a run that was cancelled, stopped or failed. If there is
    /// none of these, it gives the last run's end again.
    pub fn resume(&self) -> RunHandle {
        RunHandle::new(self.clone(), None)
    }

    /// The same, if the journal still ends at `position`; else [`StoreError::Busy`]. Whoever saw
    /// work there thus never takes up a run that another process has ended since.
    pub fn resume_at(&self, position: u64) -> RunHandle {
        let position = Some(position);
        RunHandle::new(
            Self {
                position,
                ..self.clone()
            },
            None,
        )
    }

    /// Passes `message` through `input` into the inbox. Its author's run takes it in at the next
    /// step; if none is going, [`Session::resume`] starts one.
    pub async fn submit(&self, message: impl Into<UserMessage>) -> Result<Submitted, Error> {
        self.submit_message(message.into()).await
    }

    fn submit_message(&self, message: UserMessage) -> BoxFuture<'_, Result<Submitted, Error>> {
        Box::pin(async move {
            self.check_message(&message)?;
            self.check_parent().await?;
            let view = match self.agent.0.all.chains.links::<Input>() {
                [] => View::default(),
                _ => self.read().await?.outside_view(),
            };
            self.store()?;
            agent_loop::submit(&self.outside_run(view, Owner::default()), message).await
        })
    }

    fn check_message(&self, message: &UserMessage) -> Result<(), Error> {
        message.check()?;
        let schema = self.options.output_schema.as_ref();
        schema.map_or(Ok(()), crate::check_output_schema)
    }

    /// Whether messages wait in the inbox.
    pub async fn has_messages(&self) -> Result<bool, Error> {
        let inbox = self.store()?.inbox(&self.id, 0).await?;
        Ok(inbox
            .iter()
            .any(|posted| matches!(posted.mail, Mail::Message { .. })))
    }

    /// Stores the answer to a run's approval or question; [`Session::resume`] acts on it. Of two
    /// answers at the same instant, one counts and the other is an error.
    pub fn decide<'a>(
        &'a self,
        approval: &'a str,
        decision: Decision,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            self.check_parent().await?;
            let view = self.read().await?;
            let unknown = || Error::NoSuchApproval(tenon_text::one_line(approval, LONGEST_ID));
            let mut waiting = view.approvals().into_iter();
            let request = waiting.find(|it| it.id == approval && !it.is_expired());
            let (request, start) = request.zip(view.open_run()).ok_or_else(unknown)?;
            self.check_guards(start)?;
            let decision = request.checked(decision, &Masker::of(&self.agent, &self.id))?;
            let is_first = Mail::decide(&**self.store()?, &self.id, approval, decision).await?;
            is_first.then_some(()).ok_or_else(unknown)
        })
    }

    /// Cancels the run that is going or waiting, in whatever process. Says whether there was one.
    pub fn cancel(&self) -> BoxFuture<'_, Result<bool, Error>> {
        Box::pin(async move {
            let journal = match self.clone().patience(Duration::ZERO).lease().await {
                Err(Error::Store(StoreError::Busy(_))) => {
                    let Some(run) = self.read().await?.open_run().map(|start| start.id.clone())
                    else {
                        return Ok(false);
                    };
                    self.store()?
                        .push(&self.id, &Mail::Cancel { run }, None)
                        .await?;
                    return Ok(true);
                }
                leased => leased?,
            };
            let open = journal.lock().view.open_run().cloned();
            let had_question = journal.lock().withdraw_command("cancelled");
            journal.flush().await?;
            let mut ended = None;
            if let Some(start) = open {
                let context =
                    RunContext::new(&self.agent, start.effective_options(), journal.clone());
                let run = context.of_run(&start.id).into_run();
                ended = Some((
                    end_without_resuming(&run, Outcome::Cancelled, None).await,
                    run,
                ));
            }
            journal.release().await;
            let Some((end, run)) = ended else {
                return Ok(had_question);
            };
            run.announce(Event::RunEnd(Box::new(end.clone())));
            match end.outcome {
                Outcome::Failed => Err(Error::Failed(Box::new(end))),
                _ => Ok(true),
            }
        })
    }

    /// The model's view of it.
    pub async fn history(&self) -> Result<History, Error> {
        Ok(self.read().await?.history)
    }

    /// Its whole journal.
    pub async fn entries(&self) -> Result<Vec<Entry>, Error> {
        Ok(self.store()?.read(&self.id, 0).await?)
    }

    /// Starts the new session `id` from this one's finished steps, with its folder and its model.
    pub async fn fork(&self, id: impl Into<String>) -> Result<Self, Error> {
        let first = self
            .read()
            .await?
            .fork(&self.id, self.options.model.clone());
        let fork = Self {
            id: id.into(),
            ..self.clone()
        };
        fork.start_with(first).await?;
        Ok(fork)
    }

    /// Starts this new session from `messages`, which came from `source`. Their calls must have
    /// their results; none is ever run.
    pub fn start_from<'a>(
        &'a self,
        source: &'a str,
        messages: Vec<Message>,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            check_pairing(&messages).map_err(Error::Invalid)?;
            let first = Record::Fork {
                from: source.to_owned(),
                messages,
                folder: None,
                model: None,
            };
            self.start_with(first).await
        })
    }

    /// Makes `first` the first entry of this new session.
    pub(crate) fn start_with(&self, first: Record) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            self.check_parent().await?;
            let journal = self.lease().await?;
            if self.store()?.session(&self.id).await?.is_some() {
                let why = format!("there is a session `{}` already", self.id);
                return Err(Error::Invalid(why));
            }
            journal.lock().log(first);
            Ok(journal.flush().await?)
        })
    }

    /// Announces `session_end`. The session stays stored.
    pub fn end(&self) {
        self.agent.announce_session_end(&self.id);
    }

    /// On its own, a child session would run without the guards above it.
    async fn check_parent(&self) -> Result<(), Error> {
        if self.agent.lineage().is_some() || !self.id.starts_with(crate::child::PREFIX) {
            return Ok(());
        }
        let id = &self.id;
        let prefix = crate::child::PREFIX;
        let parent = self
            .store()?
            .session(id)
            .await?
            .and_then(|s| s.digest.parent);
        Err(Error::Invalid(match parent.filter(|id| !id.is_empty()) {
            Some(parent) => format!(
                "session `{id}` is a sub-agent's, and runs only under its parent: go on with `{parent}`"
            ),
            None => format!("an id that begins with `{prefix}` is a sub-agent's: use another"),
        }))
    }

    fn store(&self) -> Result<&Arc<dyn Store>, Error> {
        Self::check_id(&self.id)?;
        self.agent.start();
        Ok(self.agent.store())
    }

    fn read(&self) -> BoxFuture<'_, Result<View, Error>> {
        Box::pin(async move {
            // Checks the id, and starts the agent.
            self.store()?;
            Ok(Journal::read(&self.agent, &self.id).await?.view)
        })
    }

    async fn lease(&self) -> Result<Arc<Journal>, Error> {
        let store = self.store()?;
        let began = Instant::now();
        let lease = loop {
            match store.lease(&self.id).await {
                Err(StoreError::Busy(_)) if began.elapsed() < self.patience => {
                    sleep(LEASE_RETRY).await;
                }
                leased => break leased?,
            }
        };
        let opening = Journal::open(&self.agent, &self.id, lease);
        let (journal, position) = opening.await?;
        if let Err(error) = self.check_position(position).await {
            journal.release().await;
            return Err(error);
        }
        Ok(Arc::new(journal))
    }

    /// Damage is told from a race, or whoever drives the session would try again for ever.
    async fn check_position(&self, position: u64) -> Result<(), Error> {
        if self.position == Some(position) {
            return Ok(());
        }
        self.store()?.check_length(&self.id, position).await?;
        match self.position {
            Some(_) => Err(StoreError::Busy(self.id.clone()).into()),
            None => Ok(()),
        }
    }

    /// The handle that `input` hooks get. It needs no lease: what they record goes to the inbox.
    fn outside_run(&self, view: View, owner: Owner) -> Run {
        let journal = Journal::without_lease(&self.agent, &self.id, view);
        let context = RunContext::new(&self.agent, self.options.clone(), Arc::new(journal));
        context.owned_by(owner).into_run()
    }

    fn check_guards(&self, start: &RunStart) -> Result<(), Error> {
        let is_missing = |name: &&String| !self.agent.0.guards.contains(name);
        let missing: Vec<_> = start.guards.iter().filter(is_missing).cloned().collect();
        if missing.is_empty() {
            Ok(())
        } else {
            Err(Error::MissingGuards(missing))
        }
    }
}
