//! The part of a session's stream that answers one message or one decision.

use tenon_core::{Outcome, Reason, RunEnd, store::Next};

use super::{Follower, Update, merger::Merged};
use crate::{Error, Event, slots::Permit};

pub(crate) enum Cause {
    Message { key: String, is_repeat: bool },
    Decision { approval: String },
    Command,
}

/// What comes of one message or decision. Its run goes on whether or not this is kept.
pub struct Turn {
    follower: Follower,
    cause: Cause,
    permit: Permit,
    /// What the command that gave its message has replied.
    preface: Option<Event>,
    /// The stream has come to the run that answers it.
    has_begun: bool,
    is_over: bool,
    is_turned_away: bool,
}

impl Turn {
    pub(crate) fn new(follower: Follower, cause: Cause, permit: Permit) -> Self {
        Self {
            has_begun: matches!(cause, Cause::Decision { .. }),
            follower,
            cause,
            permit,
            preface: None,
            is_over: false,
            is_turned_away: false,
        }
    }

    /// For a command that has ended without a run: what it stored, and then `end`.
    pub(crate) async fn of_command(
        mut follower: Follower,
        permit: Permit,
        end: RunEnd,
    ) -> Result<Self, Error> {
        follower.read().await?;
        // Another message's run may have come just before or after it.
        let is_commands = |merged: &Merged| match merged {
            Merged::Update(update) => match &*update.event {
                Event::UserNotice(_) | Event::StatusLine(_) | Event::Decided(_) => true,
                Event::ApprovalNeeded(request) => request.command.is_some(),
                _ => false,
            },
            _ => false,
        };
        follower.merger.output.retain(is_commands);
        let mut turn = Self::new(follower, Cause::Command, permit);
        turn.turn_away(end);
        Ok(turn)
    }

    pub(crate) fn begin_with(&mut self, event: Option<Event>) {
        self.preface = event;
    }

    pub(crate) fn turn_away(&mut self, end: RunEnd) {
        self.permit.release();
        self.is_turned_away = true;
        self.end_without_run(end);
    }

    /// Whether a command or an `input` hook has dealt with the message, so that it gets no run.
    pub fn is_turned_away(&self) -> bool {
        self.is_turned_away
    }

    /// Whether the session had a message with the same key, whose events these are.
    pub fn is_repeat(&self) -> bool {
        matches!(self.cause, Cause::Message { is_repeat, .. } if is_repeat)
    }

    /// The session's id.
    pub fn session(&self) -> &str {
        &self.follower.feed.session
    }

    /// The next event. The last is a `run_end`, or an error.
    pub async fn next(&mut self) -> Option<Result<Update, Error>> {
        if self.is_over {
            return None;
        }
        if let Some(event) = self.preface.take() {
            return Some(Ok(event.into()));
        }
        let next = self.next_update().await;
        self.is_over |= next.is_err();
        Some(next)
    }

    /// Waits until the run ends or waits. A run that failed is `Ok`, with that outcome.
    pub async fn end(mut self) -> Result<RunEnd, Error> {
        loop {
            if let Event::RunEnd(end) = &*self.next_update().await?.event {
                return Ok(RunEnd::clone(end));
            }
        }
    }

    async fn next_update(&mut self) -> Result<Update, Error> {
        loop {
            let output = &mut self.follower.merger.output;
            let update = match (output.pop_front(), &self.cause) {
                (None, _) => {
                    if self.has_begun || !self.end_if_stuck().await? {
                        self.follower.advance().await?;
                    }
                    continue;
                }
                (Some(Merged::Joined { key, catch_up }), Cause::Message { key: own, .. })
                    if key == *own =>
                {
                    for update in catch_up.into_iter().rev() {
                        output.push_front(Merged::Update(update));
                    }
                    self.has_begun = true;
                    continue;
                }
                (Some(Merged::Update(update)), _) if self.has_begun => update,
                // It is about another message.
                (Some(_), _) => continue,
            };
            if let Event::RunEnd(end) = &*update.event {
                if self.is_past_wait(end) {
                    continue;
                }
                self.is_over = true;
                self.permit.release();
            }
            return Ok(update);
        }
    }

    /// Whether `end` begins a wait that is known to be over already.
    fn is_past_wait(&self, end: &RunEnd) -> bool {
        if end.outcome != Outcome::Waiting {
            return false;
        }
        let is_of_same_run = |later: &Merged| match later {
            Merged::Update(update) => match &*update.event {
                Event::RunStart { id, .. } => *id == end.id,
                Event::RunEnd(other) => other.id == end.id,
                _ => false,
            },
            _ => false,
        };
        match &self.cause {
            Cause::Decision { approval } => end.approvals.iter().any(|it| it.id == *approval),
            Cause::Command => false,
            Cause::Message { is_repeat, .. } => {
                *is_repeat && self.follower.merger.output.iter().any(is_of_same_run)
            }
        }
    }

    /// Ends the turn if no run is going to take its message. True if there is new output.
    async fn end_if_stuck(&mut self) -> Result<bool, Error> {
        let Cause::Message { key, is_repeat } = &self.cause else {
            return Ok(false);
        };
        let follower = &mut self.follower;
        if !follower.has_read() || !(*is_repeat || follower.merger.is_waiting) {
            return Ok(false);
        }
        let store = follower.store.clone();
        let session = follower.feed.session.clone();
        let has_work = matches!(store.next_work(&session).await?, Next::Work(..));
        let inbox = store.inbox(&session, 0).await?;
        let end = if inbox.iter().any(|posted| posted.mail.has_key(key)) {
            if has_work {
                return Ok(false);
            }
            RunEnd::new("", &session, Outcome::Waiting, Some(Reason::queued()))
        } else {
            // It may have moved to the journal just now.
            follower.read().await?;
            if !follower.merger.output.is_empty() {
                return Ok(true);
            }
            RunEnd::new("", &session, Outcome::Done, Some(Reason::duplicate()))
        };
        self.end_without_run(end);
        Ok(true)
    }

    fn end_without_run(&mut self, end: RunEnd) {
        let merger = &mut self.follower.merger;
        if !end.text.is_empty() {
            let text = end.text.clone();
            merger.send(Event::Text { text });
        }
        merger.send(Event::RunEnd(Box::new(end)));
        self.has_begun = true;
    }
}
