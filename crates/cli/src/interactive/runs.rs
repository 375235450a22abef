//! The terminal as the runtime's front end: shows a run, asks its questions, and queues the
//! messages that are typed meanwhile.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, future::BoxFuture};
use tenon_agent::{ApprovalRequest, CommandReply, Error, Outcome, RunEnd, Session, Submitted};
use tenon_runtime::{
    Answer, Driven, Event, FrontEnd, RunEvents, RunningCommand, Start, parse_command,
};

use super::{App, shell, tty, ui::UserAction};
use crate::terminal::{self, screen, styled::Style};

/// A message on its way to the inbox. It is the last of those queued.
type Submitting = BoxFuture<'static, Result<Submitted, Error>>;

const WORKING: &str = "Working";
/// Ctrl-C ends the program if a run that was cancelled this long ago has not ended.
const FORCE_EXIT_AFTER: Duration = Duration::from_secs(10);

/// Whether `line` is a `/command` or a `!command`, and so no message.
fn is_command(line: &str) -> bool {
    parse_command(line).is_some() || shell::parse(line).is_some()
}

impl FrontEnd for App {
    async fn load_session(&mut self) -> Option<Session> {
        if !self.refresh().await || !self.follow_session().await {
            return None;
        }
        // Checked first, so that a missing key does not cost the message.
        if self.needs_model
            && let Err(error) = self.agent().model(&self.preset())
        {
            self.ui.transcript.error(&error.to_string());
            return None;
        }
        Some(self.session())
    }

    async fn show_command(
        &mut self,
        line: &str,
        command: RunningCommand<'_>,
    ) -> Option<Result<CommandReply, Error>> {
        let reply = self.ui.wait_for(WORKING, command).await;
        // It may have switched the mode, and may now begin a run.
        self.follow_session().await;
        let transcript = &mut self.ui.transcript;
        match &reply {
            None => transcript.note(Style::YELLOW, "Cancelled."),
            Some(Err(_)) => {}
            Some(Ok(reply)) => {
                transcript.note(Style::PLAIN, reply.text.as_deref().unwrap_or_default());
                // A skill's prompt is the line that was typed, which is on the screen already.
                let is_new = |prompt: &&String| parse_command(prompt) != parse_command(line);
                if let Some(prompt) = reply.prompt.as_ref().filter(is_new) {
                    transcript.echo(prompt);
                }
            }
        }
        reply
    }

    fn finish(&mut self, end: &RunEnd) -> bool {
        self.ui.transcript.finish(end);
        if end.outcome == Outcome::Cancelled {
            self.ui.transcript.note(Style::YELLOW, "Cancelled.");
        }
        self.ui.busy = None;
        std::mem::take(&mut self.has_queued) && self.ui.exit.is_none()
    }

    async fn show(&mut self, events: &mut RunEvents) {
        self.ui.busy.get_or_insert((WORKING, Instant::now()));
        let mut submitting = None::<Submitting>;
        let mut has_started = false;
        let mut cancelled_at = None;
        loop {
            // One at a time, and after the run's own message, so that they keep their order.
            if has_started && cancelled_at.is_none() && submitting.is_none() {
                submitting = self.submit_next();
            }
            tokio::select! {
                biased;
                action = self.ui.next() => if action == UserAction::Stop {
                    events.cancel();
                    self.ui.busy = self.ui.busy.map(|(_, since)| ("Cancelling", since));
                    if cancelled_at.get_or_insert_with(Instant::now).elapsed() >= FORCE_EXIT_AFTER {
                        tty::exit_now();
                    }
                },
                event = events.next() => {
                    let Some(event) = event else { break };
                    has_started |= matches!(event, Event::RunStart { .. });
                    self.show_event(&event, submitting.is_some());
                }
                Some(submitted) = async { Some(submitting.as_mut()?.await) } => {
                    submitting = None;
                    self.after_submit(Some(submitted));
                }
            }
        }
        if let Some(submitting) = submitting {
            let submitted = self.ui.wait_for(WORKING, submitting).await;
            self.after_submit(submitted);
        }
    }

    async fn ask(&mut self, request: &ApprovalRequest, _: &[ApprovalRequest]) -> Answer {
        let mut decision = None;
        if self.ui.exit.is_none() {
            let asking = self.approver.decide(request);
            decision = self.ui.wait_for(WORKING, asking).await.flatten();
        }
        match decision {
            Some(decision) => {
                self.ui.busy = Some((WORKING, Instant::now()));
                Answer::Decided(decision)
            }
            // Leaving keeps the question for next time; stopping it cancels the run.
            None if self.ui.exit.is_some() => Answer::Later,
            None => Answer::Cancel,
        }
    }

    fn warn(&mut self, error: Error) {
        self.ui.transcript.warn(&error.to_string());
    }

    fn fail(&mut self, error: Error) {
        self.ui.transcript.error(&error.to_string());
    }
}

impl App {
    /// Sends a message, or runs an extension's command.
    pub(super) async fn send(&mut self, text: String) {
        let driven = self.run(Start::Typed(text.clone())).await;
        // The reload before it was stopped, so nothing was sent.
        if matches!(driven, Some(Driven::Stopped)) && self.must_reload {
            self.ui.restore_input(&text);
        }
    }

    /// Has the runtime drive the session. `None` after an error, which is shown.
    pub(super) async fn run(&mut self, start: Start) -> Option<Driven> {
        self.needs_model = !matches!(&start, Start::Typed(text) if is_command(text));
        let began = Instant::now();
        let driven = tenon_runtime::drive(self, start).await;
        let was_stopped = match &driven {
            Ok(Driven::Ran(end)) => end.outcome == Outcome::Cancelled,
            other => matches!(other, Ok(Driven::Stopped)),
        };
        if !was_stopped && self.ui.exit.is_none() {
            terminal::ring_if_long(began);
        }
        self.ui.busy = None;
        if let Err(error) = &driven {
            self.ui.transcript.close();
            // A hook's failure has been shown as `hook_failed`.
            if !matches!(error, Error::Hook(_)) {
                self.ui.transcript.error(&error.to_string());
            }
        }
        if !self.ui.queued.is_empty() && matches!(self.session().has_messages().await, Ok(false)) {
            self.echo_queued(0);
        }
        for text in self.ui.queued.drain(..) {
            let text = format!("Queued for the session's next run: {text}");
            self.ui.transcript.note(Style::DIM, &text);
        }
        driven.ok()
    }

    fn show_event(&mut self, event: &Event, is_submitting: bool) {
        match event {
            // The observer in `connect_to_terminal` shows it.
            Event::HookFailed(_) => return,
            Event::RunStart { resumed: false, .. } | Event::StepStart { .. } => {
                self.echo_queued(usize::from(is_submitting));
            }
            _ => {}
        }
        self.ui.status.follow(event);
        self.ui.transcript.show(event);
    }

    /// Submits the next line that was typed. A command waits for the run's end, with all that
    /// follows it.
    fn submit_next(&mut self) -> Option<Submitting> {
        let text = self.ui.pending.pop_front_if(|text| !is_command(text))?;
        self.typed_line.set(&text);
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
                self.ui.transcript.add_reason(&end);
            }
            Some(Err(error)) => {
                self.ui.transcript.error(&format!("not queued: {error}"));
                self.ui.restore_input(&text);
            }
            _ => self.ui.restore_input(&text),
        }
    }

    /// Moves the queued messages that the model has read into the transcript: all but the last
    /// `unread`.
    fn echo_queued(&mut self, unread: usize) {
        let taken = self.ui.queued.len().saturating_sub(unread);
        for text in self.ui.queued.drain(..taken) {
            // A dumb terminal has echoed it already.
            if !screen::is_dumb() {
                self.ui.transcript.echo(&text);
            }
        }
    }
}
