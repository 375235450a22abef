//! Shows what extensions log, and with `TENON_LOG` what Tenon itself does.

use std::{
    fmt::Debug,
    io::Write,
    sync::OnceLock,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tenon_kit::secrets::mask_log_line;
use tenon_otlp::Traced;
use tracing::{
    Event, Level, Metadata, Subscriber,
    field::{Field, Visit},
    span,
    subscriber::set_global_default,
};

use crate::{
    terminal::{self, Style},
    traces::{self, Exporting},
};

const TEMPORAL_INTERVAL: Duration = Duration::from_secs(30);

static SERVICE: OnceLock<Service> = OnceLock::new();

/// Gets each line's level, source and text.
type Sink = dyn Fn(Level, &str, &str) + Send + Sync;

struct Service {
    console: Box<Sink>,
    is_json: bool,
}

/// Spans are never enabled, so they cost nothing here.
struct Log {
    /// From `TENON_LOG`. Without it, only extensions' lines are shown.
    level: Option<Level>,
    last_temporal_line: Mutex<Option<Instant>>,
}

impl Log {
    /// Limits the rate of Temporal's lines, because its SDK logs every retry of every call.
    fn may_log_temporal(&self) -> bool {
        let mut last = self.last_temporal_line.lock();
        last.take_if(|then| then.elapsed() > TEMPORAL_INTERVAL);
        let is_due = last.is_none();
        last.get_or_insert_with(Instant::now);
        is_due || self.level.is_some()
    }
}

/// Sends the log to stderr, and spans to a collector if there is one. Keep the result to the end.
pub fn start(is_service: bool) -> Option<Exporting> {
    let level = std::env::var("TENON_LOG").ok().filter(|l| !l.is_empty());
    let level = level.map(|level| level.parse().unwrap_or(Level::DEBUG));
    let log = Log {
        level,
        last_temporal_line: Mutex::default(),
    };
    let exporting = traces::start(is_service);
    // This fails only if a subscriber is set already.
    _ = match &exporting {
        Ok(Some(Exporting(sender))) => set_global_default(Traced::new(log, sender.clone())),
        _ => set_global_default(log),
    };
    let warn = |why: &String| tracing::warn!(extension = "traces", "none are exported: {why}");
    exporting.inspect_err(warn).ok()?
}

/// Switches to the log of a server or a worker, which shows Tenon's own lines too. Returns the
/// buffer that the console reads. Call it before anything is logged.
#[cfg(feature = "server")]
pub fn as_a_service(is_json: bool) -> tenon_server::Logs {
    let logs = tenon_server::Logs::default();
    let buffer = logs.clone();
    let console = Box::new(move |level, source: &str, text: &str| buffer.push(level, source, text));
    SERVICE.get_or_init(|| Service { console, is_json });
    logs
}

/// Writes the line if the log's format is JSON. Returns whether it did.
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
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let is_from_extension = metadata.fields().field("extension").is_some();
        let is_notice = metadata.target() == tenon_agent::store::NOTICE;
        let is_shown = is_from_extension || is_notice || SERVICE.get().is_some();
        let level = self.level.or(is_shown.then_some(Level::INFO));
        // Only the SDK knows that a worker has lost Temporal.
        let is_from_temporal =
            metadata.target().starts_with("temporalio") && *metadata.level() <= Level::WARN;
        metadata.is_event()
            && (metadata.target().starts_with("tenon") || is_from_temporal)
            && level.is_some_and(|level| *metadata.level() <= level)
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = Fields::default();
        let metadata = event.metadata();
        let is_from_temporal = metadata.target().starts_with("temporalio");
        if is_from_temporal && !self.may_log_temporal() {
            return;
        }
        event.record(&mut line);
        let default_source = if is_from_temporal {
            "temporal"
        } else {
            "tenon"
        };
        let source = line.extension.as_deref().unwrap_or(default_source);
        let level = *metadata.level();
        let text = line.text();
        if let Some(Service { console, .. }) = SERVICE.get() {
            console(level, source, &text);
        }
        // A line for each run is too noisy for a terminal, unless `TENON_LOG` asks for it.
        let is_run_summary = self.level.is_none() && metadata.target() == "tenon_server::runs";
        if as_json(level, source, &line.message, line.others) || is_run_summary {
            return;
        }
        let style = if level <= Level::WARN {
            Style::YELLOW
        } else {
            Style::DIM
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

/// The fields of one log event.
#[derive(Default)]
struct Fields {
    extension: Option<String>,
    message: String,
    others: Map<String, Value>,
}

impl Fields {
    fn text(&self) -> String {
        let fields = self.others.iter().map(|(name, value)| match value {
            Value::String(text) => format!(" {name}={text}"),
            value => format!(" {name}={value}"),
        });
        self.message.clone() + &fields.collect::<String>()
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.others.insert(field.name().to_owned(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        let text = mask_log_line(format!("{value:?}"));
        match field.name() {
            "extension" => self.extension = Some(text),
            "message" => self.message = text,
            name => _ = self.others.insert(name.to_owned(), text.into()),
        }
    }
}
