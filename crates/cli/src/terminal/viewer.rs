//! A run's events, for a person or as JSON.

use std::{
    io::{IsTerminal, stderr, stdout},
    mem::{Discriminant, discriminant},
};

use serde_json::Value;
use tenon_agent::{Event, Outcome, Part, ReasonKind, RunEnd, event::Custom};

use super::{
    Style, calls, end_line, labelled, line, note, print_json, print_text, stream, stream_aside,
    warn,
};
use crate::exit::Failure;

pub struct Viewer {
    json: bool,
    streams_answer: bool,
    streams_aside: bool,
    last: Option<Discriminant<Event>>,
    has_streamed: bool,
}

impl Viewer {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            streams_answer: stdout().is_terminal(),
            streams_aside: stderr().is_terminal(),
            last: None,
            has_streamed: false,
        }
    }

    pub fn show(&mut self, event: &Event) -> Result<(), Failure> {
        if self.json {
            return print_json(event);
        }
        if self.last.replace(discriminant(event)) != self.last {
            end_line();
        }
        match event {
            Event::StepStart { .. } => self.has_streamed = false,
            Event::Text { text, .. } if self.streams_answer => {
                self.has_streamed = true;
                stream(text)?;
            }
            Event::Thinking { text, .. } | Event::ToolProgress { text, .. }
                if self.streams_aside =>
            {
                stream_aside(Style::Dim, text);
            }
            Event::Discard { .. } if std::mem::take(&mut self.has_streamed) => {
                note(&Style::Warning.paint("(That attempt failed: disregard the text above.)"));
            }
            Event::ToolCall { name, args, .. } => {
                note(&Style::Bold.paint(&format!("→ {}", calls::summary(name, args))));
            }
            Event::ToolResult(result) => note(&calls::result(result)),
            Event::HookFailed(failure) => warn(failure),
            Event::Custom(event) => note(&Style::Dim.paint(&custom(event))),
            _ => {}
        }
        Ok(())
    }

    /// The answer, unless it was streamed, and why the run ended if that is not plain.
    pub fn finish(&self, end: &RunEnd) -> Result<(), Failure> {
        end_line();
        if !self.json && !self.has_streamed {
            print_text(&end.text)?;
        }
        for part in end.attachments.iter().filter(|_| !self.json) {
            match part {
                Part::Text { text } => print_text(text)?,
                _ => warn("the answer has an image, which only --json prints"),
            }
        }
        let is_plain = |kind| matches!(kind, ReasonKind::Answered | ReasonKind::Ignored);
        match (
            end.outcome,
            end.reason.as_ref().filter(|reason| !is_plain(reason.kind)),
        ) {
            (Outcome::Failed, Some(reason)) => labelled(Style::Bad, "error", reason),
            (Outcome::Stopped, Some(reason)) => labelled(Style::Warning, "stopped", reason),
            (_, Some(reason)) => warn(reason),
            _ => {}
        }
        Ok(())
    }
}

/// An extension's own event, whatever its fields are.
fn custom(event: &Custom) -> String {
    let field = |(name, value): (&String, &Value)| {
        let text = value.get("message").unwrap_or(value);
        let text = text
            .as_str()
            .map_or_else(|| text.to_string(), str::to_owned);
        format!("{name} {}", line(&text, 200))
    };
    let fields: Vec<_> = event.fields.iter().map(field).collect();
    line(
        &format!("· {}: {}", event.name.replace('_', " "), fields.join(", ")),
        400,
    )
}
