//! What comes of one message or one decision: the part of a session's stream that answers it.

use serde_json::json;
use tenon_agent::{
    Outcome, RunEnd,
    journal::Record,
    serving::Refusal,
    store::{Mail, Posted},
};

use super::{
    follow::Follower,
    frame::{Frame, Mark},
    slots::Ticket,
    work::Next,
};

pub(super) enum Cause {
    Message { key: String, is_repeat: bool },
    Decision { approval: String },
}

pub(crate) struct Turn {
    follower: Follower,
    cause: Cause,
    ticket: Ticket,
    /// The stream has come to the run that answers it.
    is_reached: bool,
    is_over: bool,
    /// An `input` hook gave its end, so no run will.
    pub is_turned_away: bool,
}

impl Turn {
    pub(super) fn new(follower: Follower, cause: Cause, ticket: Ticket) -> Self {
        Self {
            is_reached: matches!(cause, Cause::Decision { .. }),
            follower,
            cause,
            ticket,
            is_over: false,
            is_turned_away: false,
        }
    }

    pub(super) fn turn_away(&mut self, end: RunEnd) {
        self.ticket.give_back();
        self.is_turned_away = true;
        self.end_with(end);
    }

    pub fn is_repeat(&self) -> bool {
        matches!(
            self.cause,
            Cause::Message {
                is_repeat: true,
                ..
            }
        )
    }

    pub fn session(&self) -> &str {
        &self.follower.feed.session
    }

    /// The last is its `run_end`, or a refusal.
    pub async fn next(&mut self) -> Option<Result<Frame, Refusal>> {
        if self.is_over {
            return None;
        }
        let next = self.next_frame().await;
        self.is_over |= next.is_err();
        Some(next)
    }

    pub async fn end(mut self) -> Result<RunEnd, Refusal> {
        loop {
            if let (Mark::End(end), true) = (self.next_frame().await?.mark, self.is_over) {
                return Ok(*end);
            }
        }
    }

    async fn next_frame(&mut self) -> Result<Frame, Refusal> {
        loop {
            let Some(frame) = self.follower.teller.out.pop_front() else {
                if self.is_reached || !self.gives_up().await? {
                    self.follower.advance().await?;
                }
                continue;
            };
            match (&frame.mark, &self.cause) {
                (Mark::Key(given, so_far), Cause::Message { key, .. }) if given == key => {
                    let out = &mut self.follower.teller.out;
                    so_far
                        .iter()
                        .rev()
                        .for_each(|data| out.push_front(Frame::new(data.clone())));
                    self.is_reached = true;
                }
                (Mark::Key(..), _) => continue,
                _ if !self.is_reached => continue,
                (Mark::End(end), _) if self.is_overtaken(end) => continue,
                (Mark::End(_), _) => {
                    self.is_over = true;
                    self.ticket.give_back();
                }
                // Another message's, which an `input` hook turned away.
                _ if frame.kind() == "run_end" => continue,
                _ => {}
            }
            return Ok(frame);
        }
    }

    /// Whether a wait is known to be over already.
    fn is_overtaken(&self, end: &RunEnd) -> bool {
        let mut later = self.follower.teller.out.iter();
        let is_of_it = |frame: &Frame| match &frame.mark {
            Mark::Start(run) => *run == end.id,
            Mark::End(other) => other.id == end.id,
            _ => false,
        };
        end.outcome == Outcome::Waiting
            && match &self.cause {
                Cause::Decision { approval } => end.approvals.iter().any(|a| a.id == *approval),
                Cause::Message { is_repeat, .. } => *is_repeat && later.any(is_of_it),
            }
    }

    /// Ends the turn if no run is going to take its message. True if there are frames now.
    async fn gives_up(&mut self) -> Result<bool, Refusal> {
        let Cause::Message { key, is_repeat } = &self.cause else {
            return Ok(false);
        };
        let follower = &mut self.follower;
        if !follower.has_read() || !(*is_repeat || follower.teller.is_waiting) {
            return Ok(false);
        }
        let store = follower.store.clone();
        let session = follower.feed.session.clone();
        let is_stalled = !matches!(Next::find(&store, &session).await?, Next::Work(..));
        let inbox = store.inbox(&session, 0).await?;
        let (outcome, kind, why) = if inbox.iter().any(|posted| has_key(posted, key)) {
            if !is_stalled {
                return Ok(false);
            }
            let why = "the message is stored, and waits until another user's run has ended";
            ("waiting", "queued", why)
        } else {
            // It may have moved to the journal just now.
            follower.read().await?;
            if !follower.teller.out.is_empty() {
                return Ok(true);
            }
            (
                "done",
                "ignored",
                "the session has had a message with this key already",
            )
        };
        let end = serde_json::from_value(json!({
            "id": "", "session": session, "outcome": outcome, "text": "", "steps": 0, "usage": {},
            "reason": { "kind": kind, "message": why },
        }));
        self.end_with(end.map_err(|error| Refusal::new(500, error))?);
        Ok(true)
    }

    fn end_with(&mut self, end: RunEnd) {
        let out = &mut self.follower.teller.out;
        if !end.text.is_empty() {
            out.push_back(Frame::new(json!({ "type": "text", "text": end.text })));
        }
        out.push_back(Frame::end(end));
        self.is_reached = true;
    }
}

fn has_key(posted: &Posted, wanted: &str) -> bool {
    let is_it = |record: &Record| matches!(record, Record::MessageKey { key, .. } if key == wanted);
    matches!(&posted.mail, Mail::Message { records, .. } if records.iter().any(is_it))
}
