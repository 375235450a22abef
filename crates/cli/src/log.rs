//! Shows what extensions log, and with `TENON_LOG` what Tenon itself does.

use std::{
    fmt::Debug,
    io::Write,
    sync::OnceLock,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tenon_server::Logs;
use tracing::{
    Event, Level, Metadata, Subscriber,
    field::{Field, Visit},
    span,
};

use crate::terminal::{self, Style};

const TEMPORAL_PAUSE: Duration = Duration::from_secs(30);

static SERVICE: OnceLock<Service> = OnceLock::new();

struct Service {
    console: Logs,
    is_json: bool,
}

/// Spans are never enabled, so they cost nothing here.
struct Log {
    /// Without one, only extensions' lines are shown.
    level: Option<Level>,
    temporal_spoke: Mutex<Option<Instant>>,
}

impl Log {
    /// Its SDK has a line for each retry of each call.
    fn lets_temporal_speak(&self) -> bool {
        let mut spoke = self.temporal_spoke.lock();
        spoke.take_if(|then| then.elapsed() > TEMPORAL_PAUSE);
        let may = spoke.is_none();
        spoke.get_or_insert_with(Instant::now);
        may || self.level.is_some()
    }
}

pub fn to_stderr() {
    let level = std::env::var("TENON_LOG").ok().filter(|l| !l.is_empty());
    let level = level.map(|level| level.parse().unwrap_or(Level::DEBUG));
    // It fails only if there is one already.
    let _ = tracing::subscriber::set_global_default(Log {
        level,
        temporal_spoke: Mutex::default(),
    });
}

/// For a server or a worker, which shows its own lines too. Call it before anything is logged.
pub fn as_a_service(is_json: bool) -> Logs {
    let console = Logs::default();
    SERVICE
        .get_or_init(|| Service { console, is_json })
        .console
        .clone()
}

/// Writes the line as JSON if the log is that, and says whether it did.
pub fn as_json(level: Level, source: &str, message: &str, fields: Map<String, Value>) -> bool {
    if !SERVICE.get().is_some_and(|service| service.is_json) {
        return false;
    }
    let time = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true);
    let level = level.as_str().to_ascii_lowercase();
    let mut line = json!({ "time": time, "level": level, "source": source, "message": message });
    for (name, value) in fields {
        if line.get(&name).is_none() {
            line[name] = value;
        }
    }
    // With stderr closed there is nowhere to say so.
    _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
    true
}

impl Subscriber for Log {
    fn enabled(&self, about: &Metadata<'_>) -> bool {
        let is_extensions = about.fields().field("extension").is_some();
        let is_shown = is_extensions || SERVICE.get().is_some();
        let level = self.level.or(is_shown.then_some(Level::INFO));
        // Only the SDK knows that a worker has lost Temporal.
        let is_temporals =
            about.target().starts_with("temporalio") && *about.level() <= Level::WARN;
        about.is_event()
            && (about.target().starts_with("tenon") || is_temporals)
            && level.is_some_and(|level| *about.level() <= level)
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = Line::default();
        let about = event.metadata();
        let is_temporals = about.target().starts_with("temporalio");
        if is_temporals && !self.lets_temporal_speak() {
            return;
        }
        event.record(&mut line);
        let own = if is_temporals { "temporal" } else { "tenon" };
        let source = line.extension.as_deref().unwrap_or(own);
        let level = *about.level();
        let text = line.text();
        if let Some(service) = SERVICE.get() {
            service.console.push(level, source, &text);
        }
        // A line for each run is too much for a person, unless it was asked for.
        let is_too_much = self.level.is_none() && about.target() == "tenon_server::runs";
        if as_json(level, source, &line.message, line.fields) || is_too_much {
            return;
        }
        let style = if level <= Level::WARN {
            Style::Warning
        } else {
            Style::Dim
        };
        terminal::note(&style.paint(&format!("[{source}] {text}")));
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
    fields: Map<String, Value>,
}

impl Line {
    fn text(&self) -> String {
        let fields = self.fields.iter().map(|(name, value)| match value {
            Value::String(text) => format!(" {name}={text}"),
            value => format!(" {name}={value}"),
        });
        self.message.clone() + &fields.collect::<String>()
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.fields.insert(field.name().to_owned(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        let text = format!("{value:?}");
        match field.name() {
            "extension" => self.extension = Some(text),
            "message" => self.message = text,
            name => _ = self.fields.insert(name.to_owned(), text.into()),
        }
    }
}
