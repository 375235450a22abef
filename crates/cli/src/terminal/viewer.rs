//! A run's events, for a person or as JSON.

use std::{
    io::{IsTerminal, stderr, stdout},
    mem::{Discriminant, discriminant},
    time::Instant,
};

use tenon_agent::{Event, Outcome, Part, RunEnd};

use super::{
    Style, calls, end_line,
    ending::Ending,
    labelled, news, note, print_json, print_text,
    screen::{self, Live},
    stream, stream_aside,
    styled::Line,
    takes_colour,
    transcript::{FRAME, Transcript},
    warn,
};
use crate::exit::Failure;

pub struct Viewer {
    json: bool,
    streams_answer: bool,
    streams_aside: bool,
    last: Option<Discriminant<Event>>,
    has_streamed: bool,
    ending: Ending,
    /// With both streams on a terminal that takes colour, it looks as it does in `tenon` itself.
    rich: Option<Rich>,
}

struct Rich {
    transcript: Transcript,
    began: Instant,
    drawn: Instant,
    /// Held only while the run goes, so that a question or a hint has the terminal to itself.
    screen: Option<screen::InUse>,
}

impl Rich {
    fn show(&mut self, event: &Event) {
        self.screen.get_or_insert_with(screen::InUse::begin);
        self.transcript.show(event);
        let is_piece = matches!(
            event,
            Event::Text { .. } | Event::Thinking { .. } | Event::ToolProgress { .. }
        );
        if let Event::RunEnd(end) = event {
            end.approvals
                .iter()
                .for_each(|request| self.transcript.asks_about(request));
            self.transcript.draw(Live::default());
            self.screen = None;
        } else if !is_piece || self.drawn.elapsed() >= FRAME {
            self.draw();
        }
    }

    fn draw(&mut self) {
        let doing = Some(("Working", self.began));
        let mut rows = self
            .transcript
            .live(doing, screen::size().1.saturating_sub(1));
        // The terminal still echoes keys, and may stop the program, so the cursor rests below.
        let cursor = Some((rows.len(), 0));
        rows.push(Line::default());
        self.transcript.draw(Live { rows, cursor });
        self.drawn = Instant::now();
    }

    fn finish(&mut self, end: &RunEnd) {
        let _screen = self.screen.take().unwrap_or_else(screen::InUse::begin);
        self.transcript.finish(end);
        self.transcript.draw(Live::default());
    }
}

impl Viewer {
    pub fn new(json: bool) -> Self {
        let is_rich = !json && takes_colour(&stdout()) && takes_colour(&stderr());
        Self {
            rich: is_rich.then(|| Rich {
                transcript: Transcript::default(),
                began: Instant::now(),
                drawn: Instant::now(),
                screen: None,
            }),
            json,
            streams_answer: stdout().is_terminal(),
            streams_aside: stderr().is_terminal(),
            last: None,
            has_streamed: false,
            ending: Ending::default(),
        }
    }

    /// Whether it has a spinner to turn.
    pub fn is_live(&self) -> bool {
        self.rich.as_ref().is_some_and(|rich| rich.screen.is_some())
    }

    pub fn tick(&mut self) {
        self.rich.iter_mut().for_each(Rich::draw);
    }

    pub fn show(&mut self, event: &Event) -> Result<(), Failure> {
        if let Some(rich) = &mut self.rich {
            rich.show(event);
            return Ok(());
        }
        if self.json {
            return print_json(event);
        }
        self.ending.note(event);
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
            Event::Custom(event) => match news::plan(event) {
                Some(steps) => news::checklist(&steps, usize::MAX)
                    .iter()
                    .for_each(|row| note(&row.render(takes_colour(&stderr())))),
                None => note(&Style::Dim.paint(&format!("· {}", news::sentence(event).1))),
            },
            _ => {}
        }
        Ok(())
    }

    /// The answer, unless it was streamed, and why the run ended if that is not plain.
    pub fn finish(&mut self, end: &RunEnd) -> Result<(), Failure> {
        if let Some(rich) = &mut self.rich {
            rich.finish(end);
            return Ok(());
        }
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
        match (end.outcome, self.ending.reason(end)) {
            (Outcome::Failed, Some(reason)) => labelled(Style::Bad, "error", &reason),
            (Outcome::Stopped, Some(reason)) => labelled(Style::Warning, "stopped", &reason),
            (_, Some(reason)) => warn(reason),
            _ => {}
        }
        Ok(())
    }
}
