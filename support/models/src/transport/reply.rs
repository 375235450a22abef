//! Drives one request, and hands its reply to a wire format's [`Reader`].

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use tenon_core::model::{Delta, ModelStream};
use tenon_http::reqwest::{self, Response};
use tokio::time::{Instant, Sleep, sleep, timeout, timeout_at};

use super::flood::{self, Pace};
use super::sse::{BOM, Decoder, Event, MAX_EVENT};
use super::{Body, Endpoint, Fault};

/// How long to wait for the usage, and the end marker, of a reply that is already whole.
const TRAILER_TIMEOUT: Duration = Duration::from_secs(5);

/// How long to wait for the body to end after the end marker. Only then can its connection be reused.
const REUSE_TIMEOUT: Duration = Duration::from_millis(50);

/// How much of a body to keep, to quote if it turns out to hold no event.
const MAX_OPENING: usize = 16 << 10;

/// A bound on a reply that never ends. It counts all that is sent, some hundred bytes a token.
const MAX_REPLY: usize = 256 << 20;

/// How much more of the arguments is worth telling of, in case the run is cancelled.
const ARGUMENTS_STEP: usize = 4 << 10;

pub(crate) type Deltas = VecDeque<Delta>;

/// How far a reply has come.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Progress {
    /// To end here would lose some of it.
    Partial,
    /// It is whole, though counts may follow.
    Complete,
    /// Nothing follows.
    Ended,
}

/// Turns one reply of a wire format into deltas.
pub(crate) trait Reader: Send + 'static {
    /// Reads one event of a stream.
    fn event(&mut self, event: Event, out: &mut Deltas) -> Result<(), Fault>;

    /// Reads the body from a server that did not stream.
    fn document(&mut self, body: &[u8], out: &mut Deltas) -> Result<(), Fault>;

    fn progress(&self) -> Progress;

    /// The bytes of arguments that it holds for calls which it has not given.
    fn partial_calls(&self) -> usize;

    /// Why the model or a filter declined to go on, if one did. It may be empty.
    fn refusal(&self) -> Option<&str>;

    /// Emits what had to wait for the end. Called once, and only for a complete reply.
    fn finish(&mut self, out: &mut Deltas);
}

/// Posts `body` when first polled. Dropping the stream closes the connection.
pub(crate) fn stream(endpoint: Arc<Endpoint>, body: Body, reader: Box<dyn Reader>) -> ModelStream {
    // Boxed, because `unfold` moves its state for each delta.
    let reply = Box::new(Reply::new(endpoint, body, reader));
    let deltas = futures_util::stream::unfold(reply, |mut reply| async move {
        loop {
            if let Some(delta) = reply.out.pop_front() {
                return Some((Ok(delta), reply));
            }
            if let Some(fault) = reply.fault.take() {
                return Some((Err(reply.endpoint.explain(fault)), reply));
            }
            let step = match reply.body.take() {
                Some(body) => Box::pin(reply.start(body)).await,
                None if reply.response.is_some() => reply.advance().await,
                None => return None,
            };
            if let Err(mut fault) = step {
                reply.response = None;
                match fault.rejected_call.take() {
                    Some(call) => reply.out.push_back(Delta::Call(*call)),
                    None => {
                        reply.tell_partial_calls(1);
                        reply.fault = Some(fault);
                    }
                }
            }
        }
    });
    deltas.fuse().boxed()
}

#[cfg(feature = "testing")]
pub(crate) fn recorded(
    endpoint: Arc<Endpoint>,
    bytes: &[u8],
    reader: Box<dyn Reader>,
) -> Result<Vec<Delta>, tenon_core::model::ModelError> {
    let mut reply = Reply::new(endpoint, Body::default(), reader);
    let mut packets = bytes.chunks(MAX_OPENING).map(Some).chain([None]);
    let read = packets.try_for_each(|packet| reply.read(packet));
    read.map_err(|fault| reply.endpoint.explain(fault))?;
    Ok(reply.out.into())
}

struct Reply {
    endpoint: Arc<Endpoint>,
    reader: Box<dyn Reader>,
    /// The request's, until it is sent.
    body: Option<Body>,
    /// Kept, since moving a timer on is cheaper than making one for each packet.
    idle_timer: Option<Pin<Box<Sleep>>>,
    /// Set while there is more to read.
    response: Option<Response>,
    decoder: Decoder,
    /// The start of the body, until an event is found in it.
    opening: Option<Vec<u8>>,
    /// The bytes so far. Comments and blank lines count, or they could come for ever.
    size: usize,
    /// When the first packet came that has brought no more of the reply.
    stalled_since: Option<Instant>,
    /// When to stop reading a whole reply, however many keep-alives come.
    deadline: Option<Instant>,
    pace: Pace,
    /// What the last [`Delta::PartialCalls`] said.
    partial_calls: usize,
    out: Deltas,
    /// Comes after the deltas in `out`.
    fault: Option<Fault>,
}

impl Reply {
    fn new(endpoint: Arc<Endpoint>, body: Body, reader: Box<dyn Reader>) -> Self {
        Self {
            endpoint,
            reader,
            body: Some(body),
            idle_timer: None,
            response: None,
            decoder: Decoder::default(),
            opening: Some(Vec::new()),
            size: 0,
            stalled_since: None,
            deadline: None,
            pace: Pace::default(),
            partial_calls: 0,
            out: Deltas::new(),
            fault: None,
        }
    }

    /// Tells a stream from a document by its first character, since content types are often wrong.
    async fn start(&mut self, body: Body) -> Result<(), Fault> {
        let mut response = self.endpoint.post(body).await?;
        // They would keep the connection's first buffer for as long as the reply takes.
        response.headers_mut().clear();
        self.response = Some(response);
        let mut body = Vec::new();
        while BOM.starts_with(&body)
            && let Some(bytes) = self.packet().await?
        {
            body.extend_from_slice(&bytes);
            body.drain(..body.len() - skip_blanks(&body).len());
        }
        if !matches!(body.first(), Some(b'{' | b'[')) {
            return self.read(Some(&body));
        }
        while let Some(bytes) = self.packet().await? {
            body.extend_from_slice(&bytes);
            if !bytes.trim_ascii().is_empty() {
                self.stalled_since = None;
            }
            if body.len() > MAX_EVENT {
                return Err(Fault::too_large("its body", MAX_EVENT));
            }
        }
        self.reader.document(&body, &mut self.out)?;
        self.finish()
    }

    async fn advance(&mut self) -> Result<(), Fault> {
        match self.reader.progress() {
            Progress::Partial => {
                let packet = self.packet().await?;
                self.read(packet.as_deref())?;
                let is_flood = self.pace.is_flood;
                if is_flood {
                    Box::pin(self.read_flood()).await?;
                }
                self.pace.count(self.out.len());
                if is_flood {
                    flood::join(&mut self.out);
                }
                Ok(())
            }
            Progress::Complete => {
                let deadline = *self
                    .deadline
                    .get_or_insert_with(|| Instant::now() + TRAILER_TIMEOUT);
                // The reply has arrived, so a broken or silent connection only ends it.
                let packet = timeout_at(deadline, self.packet())
                    .await
                    .ok()
                    .and_then(Result::ok);
                self.read(packet.flatten().as_deref())
            }
            Progress::Ended => {
                let _ = timeout(REUSE_TIMEOUT, async {
                    while let Ok(Some(_)) = self.packet().await {}
                })
                .await;
                self.finish()
            }
        }
    }

    async fn read_flood(&mut self) -> Result<(), Fault> {
        let Some(response) = self.response.take() else {
            return Ok(());
        };
        let gathered = flood::gather(response).await;
        let gathered = gathered.ok_or_else(Fault::incomplete)?;
        self.response = Some(gathered.response);
        self.size += gathered.bytes.len();
        self.read(Some(&gathered.bytes))?;
        match gathered.error {
            Some(error) if self.reader.progress() == Progress::Partial => Err(self.broken(error)),
            // The reply has arrived, so a broken connection only ends it.
            Some(_) => self.read(None),
            None => Ok(()),
        }
    }

    fn broken(&self, error: reqwest::Error) -> Fault {
        error.with_url(self.endpoint.url.clone()).into()
    }

    async fn packet(&mut self) -> Result<Option<Bytes>, Fault> {
        let Some(response) = &mut self.response else {
            return Ok(None);
        };
        let idle = self.endpoint.idle_timeout;
        let idle_timer = self.idle_timer.get_or_insert_with(|| Box::pin(sleep(idle)));
        let now = Instant::now();
        let patience = self.endpoint.thinking_timeout;
        if now - *self.stalled_since.get_or_insert(now) > patience {
            return Err(Fault::only_keep_alives(patience));
        }
        // A limit too large for the clock means no limit.
        if let Some(deadline) = now.checked_add(idle) {
            idle_timer.as_mut().reset(deadline);
        }
        let packet = tokio::select! {
            biased;
            packet = response.chunk() => packet,
            () = idle_timer => return Err(Fault::timed_out(idle)),
        };
        let packet = packet.map_err(|error| self.broken(error))?;
        self.size += packet.as_ref().map_or(0, Bytes::len);
        if self.size > MAX_REPLY {
            Err(Fault::too_large("the stream", MAX_REPLY))
        } else {
            Ok(packet)
        }
    }

    /// Reads the next bytes of an event stream, or its end.
    fn read(&mut self, packet: Option<&[u8]>) -> Result<(), Fault> {
        // The opening is judged at the same byte, wherever the packets end.
        if let Some((opening, bytes)) = self.opening.as_ref().zip(packet)
            && (1..bytes.len()).contains(&(MAX_OPENING - opening.len()))
        {
            let (head, tail) = bytes.split_at(MAX_OPENING - opening.len());
            self.read(Some(head))?;
            return self.read(Some(tail));
        }
        match packet {
            Some(bytes) => self.decoder.push(bytes),
            None => self.decoder.close(),
        }
        while self.reader.progress() < Progress::Ended
            && let Some(event) = self
                .decoder
                .next()
                .map_err(|_| Fault::too_large("one event", MAX_EVENT))?
        {
            self.opening = None;
            let given = self.out.len();
            let data = event.data;
            self.reader.event(event, &mut self.out)?;
            if self.out.len() > given {
                self.stalled_since = None;
            } else if has_arguments(data) {
                self.stalled_since = None;
                self.tell_partial_calls(ARGUMENTS_STEP);
            }
        }
        let Some(bytes) = packet else {
            return self.finish();
        };
        if let Some(opening) = &mut self.opening {
            opening.extend(bytes.iter().take(MAX_OPENING - opening.len()));
            if opening.len() == MAX_OPENING && !could_be_events(opening) {
                return self.finish();
            }
        }
        Ok(())
    }

    /// Gives a delta if the arguments have changed by at least `step` bytes since the last.
    fn tell_partial_calls(&mut self, step: usize) {
        let bytes = self.reader.partial_calls();
        if bytes.abs_diff(self.partial_calls) >= step {
            self.partial_calls = bytes;
            self.out.push_back(Delta::PartialCalls(bytes));
        }
    }

    fn finish(&mut self) -> Result<(), Fault> {
        self.response = None;
        if self.reader.progress() >= Progress::Complete {
            if let Some(explanation) = self.reader.refusal() {
                return Err(Fault::declined(explanation));
            }
            self.reader.finish(&mut self.out);
            return Ok(());
        }
        Err(match &self.opening {
            Some(body) if !could_be_events(body) => {
                Fault::unreadable(&String::from_utf8_lossy(body))
            }
            _ => Fault::incomplete(),
        })
    }
}

/// A call's arguments are progress too, though they give no delta until they are whole.
fn has_arguments(event: &[u8]) -> bool {
    let signs: [&[u8]; 2] = [b"arguments", b"partial_json"];
    signs
        .iter()
        .any(|sign| memchr::memmem::find(event, sign).is_some())
}

/// Some servers keep a slow request alive with blank lines, before or after a BOM.
fn skip_blanks(mut bytes: &[u8]) -> &[u8] {
    while let Some(rest) = bytes.trim_ascii_start().strip_prefix(BOM) {
        bytes = rest;
    }
    bytes.trim_ascii_start()
}

fn could_be_events(body: &[u8]) -> bool {
    let fields: [&[u8]; 5] = [b":", b"data", b"event", b"id:", b"retry:"];
    fields
        .iter()
        .any(|field| body.starts_with(field) || field.starts_with(body))
}
