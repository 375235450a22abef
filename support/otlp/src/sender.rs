//! The queue of finished spans, and the thread that sends them.

use std::{
    io::Write,
    mem::{replace, take},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use flate2::{Compression, write::GzEncoder};
use parking_lot::{Condvar, Mutex};
use tenon_http::reqwest::{Client, header, redirect::Policy};
use tokio::runtime::Runtime;

use crate::{Settings, protobuf, protobuf::Span};

/// The pause after each failed try of a batch but the last.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
/// Collectors refuse a request of more than a few megabytes.
const LARGEST_REQUEST: usize = 3 << 20;

/// Sends spans in batches, from a thread of its own.
#[derive(Clone)]
pub struct Sender(Arc<Shared>);

struct Shared {
    settings: Settings,
    state: Mutex<State>,
    is_due: Condvar,
}

#[derive(Default)]
struct State {
    spans: Vec<Span>,
    dropped: u64,
    /// The latest try failed.
    is_down: bool,
    /// Set once the program ends. It is dropped when all is sent.
    closing: Option<mpsc::Sender<()>>,
}

struct Failure {
    why: String,
    is_passing: bool,
}

impl Sender {
    /// Starts the thread.
    pub fn start(settings: Settings) -> Result<Self, String> {
        // A redirect would take the headers, which hold keys, to another host.
        let builder = tenon_http::builder().map(|it| it.redirect(Policy::none()));
        let client = builder
            .and_then(tenon_http::build)
            .map_err(|it| it.to_string())?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let runtime = runtime.map_err(|error| error.to_string())?;
        let shared = Arc::new(Shared {
            settings,
            state: Mutex::default(),
            is_due: Condvar::new(),
        });
        let own = shared.clone();
        let thread = thread::Builder::new().name("tenon-traces".into());
        let started = thread.spawn(move || own.send_until_closed(&client, &runtime));
        started.map_err(|error| format!("cannot start a thread: {error}"))?;
        Ok(Self(shared))
    }

    /// Sends what is left, and waits for that at most for `patience`: not at all for a collector
    /// that is known to be down.
    pub fn finish(&self, patience: Duration) {
        let (closing, closed) = mpsc::channel();
        let mut state = self.0.state.lock();
        state.closing = Some(closing);
        let is_down = state.is_down;
        drop(state);
        self.0.is_due.notify_one();
        if !is_down && closed.recv_timeout(patience) == Err(mpsc::RecvTimeoutError::Timeout) {
            warn("the collector did not answer in time, so the last spans may be lost");
        }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn add(&self, span: Span) {
        let mut state = self.0.state.lock();
        if state.spans.len() >= self.0.settings.queue {
            state.dropped += 1;
            return;
        }
        state.spans.push(span);
        if self.0.is_full(&state) {
            self.0.is_due.notify_one();
        }
    }
}

impl Shared {
    fn is_full(&self, state: &State) -> bool {
        state.spans.len() >= self.settings.batch.min(self.settings.queue)
    }

    /// Waits until `time` has passed, the program ends or `is_ready`.
    fn pause(&self, time: Duration, is_ready: impl Fn(&State) -> bool) {
        let waits = |state: &mut State| state.closing.is_none() && !is_ready(state);
        self.is_due
            .wait_while_for(&mut self.state.lock(), waits, time);
    }

    fn send_until_closed(&self, client: &Client, runtime: &Runtime) {
        let delay = self.settings.delay.max(Duration::from_millis(10));
        loop {
            self.pause(delay, |state| self.is_full(state));
            let mut state = self.state.lock();
            if state.spans.is_empty() && state.closing.take().is_some() {
                return;
            }
            let spans = take(&mut state.spans);
            let dropped = take(&mut state.dropped);
            let is_down = state.is_down;
            drop(state);
            if dropped > 0 && !is_down {
                warn(&format!(
                    "{dropped} spans were dropped: see OTEL_BSP_MAX_QUEUE_SIZE"
                ));
            }
            for batch in spans.chunks(self.settings.batch) {
                self.send(batch, client, runtime);
            }
        }
    }

    fn send(&self, spans: &[Span], client: &Client, runtime: &Runtime) {
        let body = protobuf::request(&self.settings.resource, spans);
        if body.len() > LARGEST_REQUEST && spans.len() > 1 {
            let (first, second) = spans.split_at(spans.len() / 2);
            self.send(first, client, runtime);
            return self.send(second, client, runtime);
        }
        let mut pauses = PAUSES.into_iter();
        loop {
            let sent = runtime.block_on(self.post(client, &body));
            let mut state = self.state.lock();
            let was_down = replace(&mut state.is_down, sent.is_err());
            let is_closing = state.closing.is_some();
            drop(state);
            let Err(failure) = sent else { return };
            if !was_down {
                warn(&format!("spans cannot be sent: {}", failure.why));
            }
            match pauses.next().filter(|_| failure.is_passing && !is_closing) {
                Some(pause) => self.pause(pause, |_| false),
                None => return,
            }
        }
    }

    async fn post(&self, client: &Client, body: &[u8]) -> Result<(), Failure> {
        let settings = &self.settings;
        let mut request = client.post(settings.url.clone());
        request = request.header(header::CONTENT_TYPE, "application/x-protobuf");
        request = request.headers(settings.headers.clone());
        if !settings.timeout.is_zero() {
            request = request.timeout(settings.timeout);
        }
        request = match settings.gzip.then(|| gzipped(body)).flatten() {
            Some(body) => request.header(header::CONTENT_ENCODING, "gzip").body(body),
            None => request.body(body.to_vec()),
        };
        let response = request.send().await.map_err(|error| Failure {
            why: tenon_http::describe(&error),
            is_passing: !tenon_http::is_permanent(&error),
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        Err(Failure {
            why: format!(
                "{} answered {status}",
                tenon_http::public_url(&settings.url)
            ),
            is_passing: matches!(status.as_u16(), 429 | 502..=504),
        })
    }
}

fn gzipped(body: &[u8]) -> Option<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(body).ok()?;
    encoder.finish().ok()
}

fn warn(text: &str) {
    tracing::warn!(extension = "traces", "{text}");
}
