//! Shows what extensions log, and with `TENON_LOG` what Tenon itself does.

use std::{
    fmt::{Debug, Write},
    sync::OnceLock,
};

use tenon_server::Logs;
use tracing::{
    Event, Level, Metadata, Subscriber,
    field::{Field, Visit},
    span,
};

use crate::terminal::{self, Style};

static CONSOLE: OnceLock<Logs> = OnceLock::new();

/// Spans are never enabled, so they cost nothing here.
struct Log {
    /// Without one, only extensions' lines are shown.
    level: Option<Level>,
}

pub fn to_stderr() {
    let level = std::env::var("TENON_LOG").ok().filter(|l| !l.is_empty());
    let level = level.map(|level| level.parse().unwrap_or(Level::DEBUG));
    // It fails only if there is one already.
    let _ = tracing::subscriber::set_global_default(Log { level });
}

/// For a server, which shows its own lines too. Call it before anything is logged.
pub fn also_for_the_console() -> Logs {
    CONSOLE.get_or_init(Logs::default).clone()
}

impl Subscriber for Log {
    fn enabled(&self, about: &Metadata<'_>) -> bool {
        let is_extensions = about.fields().field("extension").is_some();
        let is_shown = is_extensions || CONSOLE.get().is_some();
        let level = self.level.or(is_shown.then_some(Level::INFO));
        about.is_event()
            && about.target().starts_with("tenon")
            && level.is_some_and(|level| *about.level() <= level)
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = Line::default();
        event.record(&mut line);
        let source = line.extension.as_deref().unwrap_or("tenon");
        let text = line.message + &line.fields;
        if let Some(console) = CONSOLE.get() {
            console.push(*event.metadata().level(), source, &text);
        }
        // A line for each run is the console's to show, unless it was asked for.
        if self.level.is_none() && event.metadata().target() == "tenon_server::runs" {
            return;
        }
        let text = format!("[{source}] {text}");
        let is_problem = *event.metadata().level() <= Level::WARN;
        let style = if is_problem {
            Style::Warning
        } else {
            Style::Dim
        };
        terminal::note(&style.paint(&text));
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}

#[derive(Default)]
struct Line {
    extension: Option<String>,
    message: String,
    fields: String,
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        match field.name() {
            "extension" => self.extension = Some(format!("{value:?}")),
            "message" => self.message = format!("{value:?}"),
            name => _ = write!(self.fields, " {name}={value:?}"),
        }
    }
}
