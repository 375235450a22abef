//! From a message to its answer, through questions, queued messages and Ctrl-C.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, future::BoxFuture};
use tenon_agent::{Error, Event, Outcome, RunEnd, RunHandle, Submitted};

use super::{Chat, commands, tty, ui::Intent};
use crate::terminal::{screen, styled::Ink};

/// A message on its way to the inbox. It is the last of those queued.
type Submitting = BoxFuture<'static, Result<Submitted, Error>>;

const WORKING: &str = "Working";
/// Ctrl-C ends the program if a run that was cancelled this long ago has not ended.
const STUCK: Duration = Duration::from_secs(10);

impl Chat {
    pub(super) async fn send(&mut self, text: String) {
        if !self.refresh().await {
            return self.ui.give_back(&text);
        }
        // Checked first, so that a missing key does not cost the message.
        if let Err(error) = self.agent().model(self.preset()) {
            return self.ui.transcript.error(&error.to_string());
        }
        self.carry_on(self.session().run(text)).await;
    }

    /// Shows `run` to its end, and then a run for any message that it left in the inbox.
    pub(super) async fn carry_on(&mut self, mut run: RunHandle) {
        self.ui.doing = Some((WORKING, Instant::now()));
        loop {
            let end = match self.watch(run).await {
                Ok(end) => end,
                Err(Error::Failed(end)) => *end,
                Err(error) => {
                    self.ui.transcript.close();
                    self.ui.transcript.error(&error.to_string());
                    break;
                }
            };
            let is_answered = !end.approvals.is_empty() && self.put_questions(&end).await;
            if !is_answered {
                self.ui.transcript.finish(&end);
                if !self.wind_up(&end).await {
                    break;
                }
            }
            run = self.session().resume();
        }
        self.ui.doing = None;
        for text in self.ui.queued.drain(..) {
            let text = format!("Queued for the session's next run: {text}");
            self.ui.transcript.say(Ink::DIM, &text);
        }
    }

    /// Says whether a queued message needs a run of its own.
    async fn wind_up(&mut self, end: &RunEnd) -> bool {
        let session = self.session();
        let mut outcome = end.outcome;
        // Leaving keeps a question for next time; stopping it cancels the run.
        if !end.approvals.is_empty() && self.ui.leaving.is_none() {
            match session.cancel().await {
                Ok(_) => outcome = Outcome::Cancelled,
                Err(error) => self.ui.transcript.error(&error.to_string()),
            }
        }
        if outcome == Outcome::Cancelled {
            self.ui.transcript.say(Ink::YELLOW, "Cancelled.");
        }
        let has_queued = std::mem::take(&mut self.has_queued);
        if !has_queued || self.ui.leaving.is_some() || outcome == Outcome::Waiting {
            return false;
        }
        if matches!(session.has_messages().await, Ok(false)) {
            self.echo_queued(0);
            return false;
        }
        self.ui.doing = Some((WORKING, Instant::now()));
        self.refresh().await
    }

    async fn watch(&mut self, mut run: RunHandle) -> Result<RunEnd, Error> {
        let mut submitting = None::<Submitting>;
        let mut has_begun = false;
        let mut stopped = None;
        loop {
            // One at a time, and after the run's own message, so that they keep their order.
            if has_begun && stopped.is_none() && submitting.is_none() {
                submitting = self.submit_next();
            }
            tokio::select! {
                biased;
                intent = self.ui.next() => if intent == Intent::Stop {
                    run.cancel();
                    self.ui.doing = self.ui.doing.map(|(_, since)| ("Cancelling", since));
                    if stopped.get_or_insert_with(Instant::now).elapsed() >= STUCK {
                        tty::end_now();
                    }
                },
                event = run.next() => {
                    let Some(event) = event else { break };
                    if matches!(event, Event::RunStart { resumed: false, .. } | Event::StepStart { .. }) {
                        self.echo_queued(usize::from(submitting.is_some()));
                    }
                    has_begun |= matches!(event, Event::RunStart { .. });
                    self.ui.status.follow(&event);
                    if !matches!(event, Event::HookFailed(_)) {
                        self.ui.transcript.show(&event);
                    }
                }
                Some(submitted) = async { Some(submitting.as_mut()?.await) } => {
                    submitting = None;
                    self.after_submit(Some(submitted));
                }
            }
        }
        let end = run.await;
        if let Some(submitting) = submitting {
            let submitted = self.ui.attend(WORKING, submitting).await;
            self.after_submit(submitted);
        }
        end
    }

    /// A command waits for the run's end, and so does all that was typed after it.
    fn submit_next(&mut self) -> Option<Submitting> {
        let text = self
            .ui
            .typed
            .pop_front_if(|text| commands::parse(text).is_none())?;
        self.ui.queued.push(text.clone());
        let session = self.session();
        Some(Box::pin(async move { session.submit(text).await }))
    }

    fn after_submit(&mut self, submitted: Option<Result<Submitted, Error>>) {
        if matches!(
            submitted,
            Some(Ok(Submitted::Queued | Submitted::Duplicate))
        ) {
            self.has_queued = true;
            return;
        }
        let text = self.ui.queued.pop().unwrap_or_default();
        match submitted {
            Some(Ok(Submitted::TurnedAway(end))) => {
                self.ui.transcript.echo(&text);
                self.ui.transcript.answer(&end.text);
                self.ui.transcript.give_reason(&end);
            }
            Some(Err(error)) => {
                self.ui.transcript.error(&format!("not queued: {error}"));
                self.ui.give_back(&text);
            }
            _ => self.ui.give_back(&text),
        }
    }

    /// The model has taken in the queued messages, but for the last `on_their_way`.
    fn echo_queued(&mut self, on_their_way: usize) {
        let taken = self.ui.queued.len().saturating_sub(on_their_way);
        for text in self.ui.queued.drain(..taken).filter(|_| !screen::is_dumb()) {
            self.ui.transcript.echo(&text);
        }
    }

    /// Says whether all that the run waits for is now answered.
    async fn put_questions(&mut self, end: &RunEnd) -> bool {
        let session = self.session();
        let approver = self.approver.clone();
        let rules: Vec<_> = end.approvals.iter().map(|r| approver.rule_for(r)).collect();
        for (request, rule) in end.approvals.iter().zip(rules) {
            if self.ui.leaving.is_some() {
                return false;
            }
            let asked = self
                .ui
                .attend(WORKING, approver.decide(request, rule))
                .await;
            let Some(decision) = asked.flatten() else {
                return false;
            };
            match session.decide(&request.id, decision).await {
                Ok(()) => {}
                // It expired, or was answered elsewhere: the resume finds out which.
                Err(error @ Error::NoSuchApproval(_)) => {
                    self.ui.transcript.warn(&error.to_string())
                }
                Err(error) => {
                    self.ui.transcript.error(&error.to_string());
                    return false;
                }
            }
        }
        self.ui.doing = Some((WORKING, Instant::now()));
        true
    }
}
