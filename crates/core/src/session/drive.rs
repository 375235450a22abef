//! Takes a session's lease, and works out from its journal and inbox which run is next.

use std::{sync::Arc, time::Duration};

use super::{Session, Submitted, UserMessage};
use crate::{
    Error, Event, Outcome, Reason, Run, RunEnd, RunOptions, agent_loop, clock,
    journal::{Journal, OpenCall, Record, RunStart, View},
    model::ModelErrorKind,
    run::{Outstanding, Owner, RunContext, end_without_resuming, run_to_end},
    store::{Choice, OpenRun, Posted, choose},
};

/// How long a run's owner waits for observers, so that what they print comes before what it does.
const OBSERVERS_GRACE: Duration = Duration::from_millis(250);

pub(super) async fn drive(
    session: Session,
    message: Option<UserMessage>,
    owner: Owner,
) -> Result<RunEnd, Error> {
    if let Some(message) = &message {
        session.check_message(message)?;
    }
    session.check_parent().await?;
    let _outstanding = session
        .agent
        .lineage()
        .map(|lineage| Outstanding(&lineage.parent).begin());
    // Each part is boxed, or the run would hold room for all of them to its end.
    let leasing = Box::pin(session.lease());
    let leased = owner.cancel.run_until_cancelled(leasing).await;
    let Some(leased) = leased.filter(|_| !owner.cancel.is_cancelled()) else {
        // It has done nothing yet, so whatever run is open there is not its to cancel.
        let submission = session.outside_run(View::default(), owner);
        let end = submission.end(Outcome::Cancelled, None);
        submission.announce(Event::RunEnd(Box::new(end.clone())));
        return Ok(end);
    };
    let journal = leased?;
    journal.lock().owner = Some(owner.clone());
    let driver = Driver {
        session: &session,
        journal: &journal,
        owner,
    };
    let driven = match message {
        Some(message) => Box::pin(driver.answer(message)).await,
        None => Box::pin(driver.resume()).await,
    };
    // Freed first, so that whoever hears of the end can start the next run.
    journal.release().await;
    let (run, end) = driven?;
    run.announce(Event::RunEnd(Box::new(end.clone())));
    let observers = &session.agent.shared().observers;
    observers.catch_up(OBSERVERS_GRACE).await;
    Ok(end)
}

impl Session {
    /// Opens a run that takes up this user's failed one, and leaves it as [work](crate::store::Work)
    /// for whichever process drives the session. [`Error::NothingToResume`] if there is none.
    pub fn reopen(&self) -> futures_util::future::BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            self.check_parent().await?;
            let journal = self.lease().await?;
            let driver = Driver {
                session: self,
                journal: &journal,
                owner: Owner::default(),
            };
            let reopened = driver.reopen().await;
            journal.release().await;
            reopened
        })
    }
}

struct Driver<'a> {
    session: &'a Session,
    journal: &'a Arc<Journal>,
    owner: Owner,
}

type Driven = Result<(Run, RunEnd), Error>;

impl Driver<'_> {
    async fn answer(&self, message: UserMessage) -> Driven {
        let view = self.journal.lock().view.outside_view();
        let submission = self.session.outside_run(view, self.owner.clone());
        self.check_preset(&submission)?;
        self.announce_session(&submission);
        let key = message.key.clone();
        let submitting = agent_loop::submit(&submission, message);
        let Some(submitted) = self.owner.cancel.run_until_cancelled(submitting).await else {
            submission.flush().await?;
            let end = submission.end(Outcome::Cancelled, None);
            return Ok((submission, end));
        };
        let submitted = submitted?;
        self.journal.fetch_mail().await?;
        match submitted {
            Submitted::Queued => self.run_queue(submission).await,
            Submitted::Duplicate => {
                self.answer_duplicate(submission, key.unwrap_or_default())
                    .await
            }
            Submitted::TurnedAway(end) => {
                self.journal.apply_mail();
                self.journal.flush().await?;
                if !end.text.is_empty() {
                    let text = end.text.clone();
                    submission.announce(Event::Text { text });
                }
                Ok((submission, *end))
            }
        }
    }

    /// A sender who tries again gets what came of that same message, and never another's answer.
    async fn answer_duplicate(&self, submission: Run, key: String) -> Driven {
        let is_own = |start: &Arc<RunStart>| start.options.user.id == submission.user().id;
        let latest = self.view(|view| {
            let start = view.run.start.clone().filter(is_own)?;
            let end = view.run.end.clone().filter(|_| view.open_run().is_none());
            view.run.keys.contains(&key).then_some((start, end))
        });
        match latest {
            Some((start, Some(end))) => Ok((self.handle(&start, self.owner.clone()), *end)),
            Some((_, None)) => self.run_queue(submission).await,
            None if self.is_queued(&key, &submission.user().id) => self.run_queue(submission).await,
            None => {
                let end = submission.end(Outcome::Done, Some(Reason::duplicate()));
                Ok((submission, end))
            }
        }
    }

    fn is_queued(&self, key: &str, user: &str) -> bool {
        let is_it = |posted: &Posted| {
            let sender = posted
                .mail
                .options()
                .map(|options| options.user.id.as_str());
            sender == Some(user) && posted.mail.has_key(key)
        };
        self.journal.lock().mail.iter().any(is_it)
    }

    /// A mistyped or missing preset must not waste a person's question or answer.
    fn check_preset(&self, run: &Run) -> Result<(), Error> {
        if !self.view(|view| view.open_calls().any(OpenCall::has_asked)) {
            return Ok(());
        }
        match self.session.agent.model(run.preset()) {
            Err(error) if error.kind == ModelErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Runs other users' earlier messages, whose events this user does not get, and then this user's.
    async fn run_queue(&self, submission: Run) -> Driven {
        while let Some(next) = self.next().await? {
            if next.start.options.user.id == submission.user().id {
                return Ok(self.execute(next, self.owner.clone()).await);
            }
            let without_events = Owner {
                cancel: self.owner.cancel.clone(),
                ..Owner::default()
            };
            let (run, end) = self.execute(next, without_events).await;
            run.announce(Event::RunEnd(Box::new(end.clone())));
            if end.outcome == Outcome::Waiting || self.owner.cancel.is_cancelled() {
                break;
            }
        }
        let cancelled = self.owner.cancel.is_cancelled();
        let outcome = if cancelled {
            Outcome::Cancelled
        } else {
            Outcome::Waiting
        };
        let end = submission.end(outcome, Some(Reason::queued()));
        Ok((submission, end))
    }

    async fn resume(&self) -> Driven {
        self.journal.fetch_mail().await?;
        if let Some(next) = self.next().await? {
            return Ok(self.execute(next, self.owner.clone()).await);
        }
        self.journal.flush().await?;
        let (start, end) = self.view(|view| (view.run.start.clone(), view.run.end.clone()));
        let nothing = || Error::NothingToResume(self.session.id.clone());
        let (start, end) = start.zip(end).ok_or_else(nothing)?;
        if end.outcome == Outcome::Done {
            return Ok((self.handle(&start, self.owner.clone()), *end));
        }
        self.session.check_guards(&start)?;
        let next = self.start(self.options_for(&start), true);
        Ok(self.execute(next, self.owner.clone()).await)
    }

    async fn reopen(&self) -> Result<(), Error> {
        let user = &self.session.options.user;
        let failed = self.view(|view| {
            let has_failed = view.run.end.as_ref()?.outcome == Outcome::Failed;
            let start = view.run.start.clone()?;
            (has_failed && start.options.user.id == user.id).then_some(start)
        });
        let start = failed.ok_or_else(|| Error::NothingToResume(self.session.id.clone()))?;
        self.session.check_guards(&start)?;
        let mut options = self.options_for(&start);
        // Their roles may have changed since.
        options.user = user.clone();
        self.start(options, true);
        Ok(self.journal.flush().await?)
    }

    /// The open run, unless its user has moved on; else a run for the inbox's first message.
    async fn next(&self) -> Result<Option<NextRun>, Error> {
        self.journal.apply_mail();
        if let Some(start) = self.view(|view| view.open_run().cloned()) {
            let run = self.handle(&start, Owner::default());
            let guards = self.session.check_guards(&start);
            // The caller asked for a run, so one that waits is resumed too: its gates decide again.
            if !matches!(self.choose(Some(&start), guards.is_ok()), Choice::Supersede) {
                guards?;
                self.check_preset(&run)?;
                let resumed = true;
                return Ok(Some(NextRun { start, resumed }));
            }
            let end =
                end_without_resuming(&run, Outcome::Stopped, Some(Reason::superseded())).await;
            run.announce(Event::RunEnd(Box::new(end)));
        }
        Ok(match self.choose(None, true) {
            Choice::Begin(options) => Some(self.start(*options, false)),
            _ => None,
        })
    }

    /// Without the open run's guards this agent cannot act on an answer, so none counts.
    fn choose(&self, open: Option<&RunStart>, has_guards: bool) -> Choice {
        let journal = self.journal.lock();
        let view = &journal.view;
        let open = open.map(|start| OpenRun {
            user: &start.options.user.id,
            waits_for: view.run.end.as_ref().map(|end| end.approvals.as_slice()),
            is_answered: has_guards && view.is_just_decided(),
        });
        choose(open, &journal.mail)
    }

    fn start(&self, mut options: RunOptions, continues: bool) -> NextRun {
        let agent = &self.session.agent;
        options.model = options.model.or_else(|| self.journal.kept_model(agent));
        if options.output_schema.is_none() {
            let (_, agents_options) = agent.prompt();
            options.output_schema = agents_options.output_schema;
        }
        let model = options.model.as_deref().unwrap_or(agent.default_preset());
        let start = RunStart {
            id: clock::new_id("run_"),
            agent: agent.name().to_owned(),
            origin: agent.0.origin.clone(),
            model: model.to_owned(),
            guards: agent.0.guards.clone(),
            parent: agent.lineage().map(|lineage| lineage.link.clone()),
            options,
            continues,
        };
        let record = Record::RunStart(Box::new(start.clone()));
        let mut journal = self.journal.lock();
        let question = journal.view.command_question();
        let command = question.and_then(|request| request.command.as_deref());
        if command.is_some_and(|command| command.options.user.id == start.options.user.id) {
            journal.withdraw_command("superseded");
        }
        journal.log(record);
        NextRun {
            start: Arc::new(start),
            resumed: false,
        }
    }

    async fn execute(&self, next: NextRun, owner: Owner) -> (Run, RunEnd) {
        self.journal.lock().owner = Some(owner.clone());
        let run = self.handle(&next.start, owner);
        self.announce_session(&run);
        let end = run_to_end(&run, next.resumed).await;
        (run, end)
    }

    fn handle(&self, start: &RunStart, owner: Owner) -> Run {
        let options = self.options_for(start);
        let context = RunContext::new(&self.session.agent, options, self.journal.clone());
        context.of_run(&start.id).owned_by(owner).into_run()
    }

    /// A run keeps its options, but its user may name others to get it going again.
    fn options_for(&self, start: &RunStart) -> RunOptions {
        let mut options = start.effective_options();
        let given = &self.session.options;
        if given.user.id == options.user.id {
            options.model = given.model.clone().or(options.model);
            options.max_steps = given.max_steps.or(options.max_steps);
            options.reasoning_effort = given.reasoning_effort.clone().or(options.reasoning_effort);
            options.tools = given.tools.clone().or(options.tools);
            options.output_schema = given.output_schema.clone().or(options.output_schema);
        }
        options
    }

    fn announce_session(&self, run: &Run) {
        let resumed = self.view(|view| !view.history.is_empty());
        self.session.agent.announce_session_start(run, resumed);
    }

    fn view<T>(&self, read: impl FnOnce(&View) -> T) -> T {
        read(&self.journal.lock().view)
    }
}

struct NextRun {
    start: Arc<RunStart>,
    resumed: bool,
}
