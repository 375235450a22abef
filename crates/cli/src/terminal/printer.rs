//! Prints the events of `tenon run`: as JSON, as plain lines, or with a live region.

use std::{
    io::{IsTerminal, stderr, stdout},
    mem::{Discriminant, discriminant},
    time::Instant,
};

use serde_json::Value;
use tenon_agent::{Agent, CommandReply, Outcome, Part, RunEnd};
use tenon_runtime::Event;
use tracing::Level;

use super::{
    Style,
    call_rows::{NOT_YET_RUN, UNNAMED},
    calls, custom_events, diff, end_line, labelled, note,
    notices::StatusParts,
    print_json, print_text,
    screen::{self, LiveRegion},
    shown_failures::ShownFailures,
    stream, stream_stderr,
    styled::Line,
    takes_colour,
    transcript::{FRAME, Transcript},
    warn,
};
use crate::exit::Failure;

pub struct Printer {
    agent: Agent,
    json: bool,
    streams_answer: bool,
    streams_progress: bool,
    last_kind: Option<Discriminant<Event>>,
    has_streamed: bool,
    /// The calls that have no result yet.
    open_calls: Vec<OpenCall>,
    shown_failures: ShownFailures,
    /// Used if stdout and stderr are both a terminal that takes colour. It looks as `tenon` does.
    live: Option<LiveView>,
}

struct OpenCall {
    id: String,
    summary: String,
    /// What it will write, until that is printed.
    preview: Option<String>,
}

struct LiveView {
    transcript: Transcript,
    status: StatusParts,
    began: Instant,
    drawn: Instant,
    /// Held only while the run goes, so that a question or a hint has the terminal to itself.
    screen: Option<screen::Guard>,
}

impl LiveView {
    fn show(&mut self, event: &Event) {
        self.screen.get_or_insert_with(screen::Guard::begin);
        self.transcript.show(event);
        if let Event::StatusLine(part) = event {
            self.status.set(part.clone());
        }
        let is_chunk = matches!(
            event,
            Event::Text { .. } | Event::Thinking { .. } | Event::ToolProgress { .. }
        );
        if let Event::RunEnd(end) = event {
            for request in &end.approvals {
                self.transcript.mark_asked(request);
            }
            self.transcript.draw(LiveRegion::default());
            self.screen = None;
        } else if !is_chunk || self.drawn.elapsed() >= FRAME {
            self.draw();
        }
    }

    fn draw(&mut self) {
        let busy = Some(("Working", self.began));
        let (width, height) = screen::size();
        let status = self.status.rows(width);
        let mut rows = self
            .transcript
            .live(busy, height.saturating_sub(1 + status.len()));
        rows.extend(status);
        // The terminal still echoes keys, and may stop the program, so the cursor rests below.
        let cursor = Some((rows.len(), 0));
        rows.push(Line::default());
        self.transcript.draw(LiveRegion { rows, cursor });
        self.drawn = Instant::now();
    }

    fn finish(&mut self, end: &RunEnd) {
        let _screen = self.screen.take().unwrap_or_else(screen::Guard::begin);
        self.transcript.finish(end);
        self.transcript.draw(LiveRegion::default());
    }
}

impl Printer {
    pub fn new(agent: &Agent, json: bool) -> Self {
        let mut transcript = Transcript::default();
        transcript.agent = Some(agent.clone());
        let is_live = !json && takes_colour(&stdout()) && takes_colour(&stderr());
        Self {
            agent: agent.clone(),
            live: is_live.then(|| LiveView {
                transcript,
                status: StatusParts::default(),
                began: Instant::now(),
                drawn: Instant::now(),
                screen: None,
            }),
            json,
            streams_answer: stdout().is_terminal(),
            streams_progress: stderr().is_terminal(),
            last_kind: None,
            has_streamed: false,
            open_calls: Vec::new(),
            shown_failures: ShownFailures::default(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// A call on one short line, as its tool describes it.
    pub fn summary(&self, name: &str, args: &Value) -> String {
        let profile = self.agent.tool_profile(name).unwrap_or_default();
        calls::summary(name, args, &profile)
    }

    /// Whether a spinner is on the screen, which needs [`Self::tick`].
    pub fn is_live(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.screen.is_some())
    }

    pub fn tick(&mut self) {
        self.live.iter_mut().for_each(LiveView::draw);
    }

    /// Prints what a command said: as the answer, or as a note if a run will answer.
    pub fn show_reply(&mut self, reply: &CommandReply) -> Result<(), Failure> {
        // It will be run again once the question is answered.
        if reply.question.is_some() {
            return Ok(());
        }
        let text = reply.text.as_deref().unwrap_or_default();
        if self.json {
            return print_json(&serde_json::json!({ "type": "command", "text": text }));
        }
        if reply.prompt.is_none() {
            return print_text(text);
        }
        if !text.is_empty() {
            note(&Style::DIM.paint(text));
        }
        Ok(())
    }

    pub fn show(&mut self, event: &Event) -> Result<(), Failure> {
        // The person typed the message and gave the answer, and a step's end shows nothing.
        if matches!(
            event,
            Event::Message { .. } | Event::StepEnd { .. } | Event::Decided(_)
        ) {
            return Ok(());
        }
        if let Some(live) = &mut self.live {
            live.show(event);
            return Ok(());
        }
        if self.json {
            return print_json(event);
        }
        self.shown_failures.record(event);
        let kind = discriminant(event);
        if self.last_kind.replace(kind) != Some(kind) {
            end_line();
        }
        match event {
            Event::StepStart { .. } => self.has_streamed = false,
            Event::Text { text, .. } if self.streams_answer => {
                self.has_streamed = true;
                stream(text)?;
            }
            Event::Thinking { text, .. } | Event::ToolProgress { text, .. }
                if self.streams_progress =>
            {
                stream_stderr(Style::DIM, text);
            }
            Event::Discard { .. } if std::mem::take(&mut self.has_streamed) => {
                note(&Style::YELLOW.paint("(That attempt failed: disregard the text above.)"));
            }
            Event::ToolCall { id, name, args, .. } => {
                let summary = self.summary(name, args);
                note(&Style::BOLD.paint(&format!("→ {summary}")));
                self.open_calls.push(OpenCall {
                    id: id.clone(),
                    summary,
                    preview: None,
                });
            }
            Event::ToolPreview { id, text, .. } => {
                let preview = Some(text.clone());
                match self.open_calls.iter_mut().find(|call| call.id == *id) {
                    Some(call) => call.preview = preview,
                    None => self.open_calls.push(OpenCall {
                        id: id.clone(),
                        summary: UNNAMED.to_owned(),
                        preview,
                    }),
                }
            }
            Event::ToolResult(result) => {
                self.open_calls.retain(|call| call.id != result.id);
                note(&calls::result(result));
            }
            Event::RunEnd(end) if !end.approvals.is_empty() => self.print_previews(),
            Event::HookFailed(failure) => warn(failure),
            Event::Custom(event) => match custom_events::plan(event) {
                Some(steps) => custom_events::checklist(&steps, usize::MAX)
                    .iter()
                    .for_each(|row| note(&row.render(takes_colour(&stderr())))),
                None => note(&Style::DIM.paint(&format!("· {}", custom_events::sentence(event).1))),
            },
            _ => {}
        }
        Ok(())
    }

    /// Before a question: what the earlier calls of its message will write.
    fn print_previews(&mut self) {
        for call in &mut self.open_calls {
            if let Some(preview) = call.preview.take() {
                note(&format!("○ {} · {NOT_YET_RUN}", call.summary));
                for row in diff::rows(&preview, true, usize::MAX) {
                    note(&row.render(takes_colour(&stderr())));
                }
            }
        }
    }

    /// Prints the answer, unless it was streamed, and the reason if the run did not simply answer.
    pub fn finish(&mut self, end: &RunEnd) -> Result<(), Failure> {
        if let Some(live) = &mut self.live {
            live.finish(end);
            return Ok(());
        }
        end_line();
        // A command's question has no run, whose events would have told of it.
        if self.json && end.approvals.iter().any(|it| it.command.is_some()) {
            print_json(&Event::RunEnd(Box::new(end.clone())))?;
        }
        if !self.json && !self.has_streamed {
            print_text(&end.text)?;
        }
        for part in end.attachments.iter().filter(|_| !self.json) {
            match part {
                Part::Text { text } => print_text(text)?,
                _ => warn("the answer has an image, which only --json prints"),
            }
        }
        match (end.outcome, self.shown_failures.reason(end)) {
            (Outcome::Failed, Some(reason)) => labelled(Level::ERROR, "error", &reason),
            (Outcome::Stopped, Some(reason)) => labelled(Level::WARN, "stopped", &reason),
            (_, Some(reason)) => warn(reason),
            _ => {}
        }
        Ok(())
    }
}
