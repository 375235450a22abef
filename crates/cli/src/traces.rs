//! Exports spans, if the `OTEL_*` variables ask for that.

use std::time::Duration;

use tenon_otlp::{Sender, Settings};

/// How long the program's end waits for the collector.
const PATIENCE: Duration = Duration::from_secs(1);

/// Sends the last spans when it is dropped.
pub struct Exporting(pub Sender);

impl Drop for Exporting {
    fn drop(&mut self) {
        self.0.finish(PATIENCE);
    }
}

/// `None` if traces are off.
pub fn start(is_service: bool) -> Result<Option<Exporting>, String> {
    let Some(mut settings) = Settings::read(&|name| std::env::var(name).ok())? else {
        return Ok(None);
    };
    if is_service {
        settings = settings.without_parent();
    }
    if settings.has_content {
        tenon_agent::trace::include_content();
    }
    Ok(Some(Exporting(Sender::start(settings)?)))
}
