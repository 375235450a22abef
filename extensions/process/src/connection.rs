//! The JSON-RPC connection to one instance of a process: requests in flight, and their callbacks.

use std::{collections::BTreeMap, future::pending, mem::take, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tenon_kit::host_api::{Context, Owners};
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc, watch},
    time::{Instant, sleep},
};

use crate::{
    callbacks,
    outbox::Outbox,
    peer::Peer,
    tokens::Tokens,
    wire::{self, RpcError},
};

/// The bytes of callbacks that may wait to be served, and what each counts besides its line.
const CALLBACK_BACKLOG: usize = 64 << 20;
const CALLBACK_OVERHEAD: usize = 1024;

/// The points whose text a later hook may still redact. A process that crashes there may quote
/// it on stderr, and only that hook's own failure has such quotations cut out.
const UNREDACTED_POINTS: [&str; 5] = ["input", "chunk", "response", "tool_output", "deliver"];

pub(crate) struct Connection {
    pub peer: Arc<Peer>,
    pub outbox: Outbox,
    state: Mutex<State>,
    ping_sent: Notify,
    stop: watch::Sender<Option<StopRequest>>,
    backlog: Arc<Semaphore>,
}

struct State {
    tokens: Tokens,
    waiting: BTreeMap<u64, PendingRequest>,
    /// The time and id of the `ping` sent after a cancelled request. Any answer clears it.
    unanswered_ping: Option<(Instant, u64)>,
    /// A request with unredacted text was cancelled, so stderr may quote that too.
    cancelled_unredacted: bool,
    sent_events: bool,
    /// What requests fail with, once the process is gone.
    down: Option<String>,
}

struct PendingRequest {
    /// Callbacks and the answer share a queue, so that what was sent first is served first.
    sender: mpsc::UnboundedSender<Delivery>,
    is_replay: bool,
    is_unredacted: bool,
}

enum Delivery {
    Callback(Callback),
    Answer(Result<Value, String>),
}

/// Why a running process must stop, and how long it gets to exit by itself.
#[derive(Clone)]
pub(crate) struct StopRequest {
    pub why: String,
    pub grace: Duration,
}

/// How an instance ended.
#[derive(Clone)]
pub(crate) struct ExitReport {
    pub why: String,
    /// A request failed because of it, which already reports it.
    pub was_reported: bool,
}

impl Connection {
    pub fn new(peer: Arc<Peer>) -> Arc<Self> {
        Arc::new(Self {
            peer,
            outbox: Outbox::default(),
            state: Mutex::new(State {
                tokens: Tokens::new(),
                waiting: BTreeMap::new(),
                unanswered_ping: None,
                cancelled_unredacted: false,
                sent_events: false,
                down: None,
            }),
            ping_sent: Notify::new(),
            stop: watch::Sender::new(None),
            backlog: Arc::new(Semaphore::new(CALLBACK_BACKLOG)),
        })
    }

    /// Sends a request, and serves its callbacks until it is answered. With a context, `params`
    /// gets a token. Dropping the future cancels the request and its callbacks.
    pub async fn request(
        &self,
        method: &str,
        mut params: Value,
        context: Option<Context>,
    ) -> Result<Value, String> {
        let (sender, mut inbox) = mpsc::unbounded_channel();
        let point = params.get("point").and_then(Value::as_str);
        let waiting = PendingRequest {
            sender,
            is_replay: context.as_ref().is_some_and(Context::is_replay),
            is_unredacted: point.is_some_and(|point| UNREDACTED_POINTS.contains(&point)),
        };
        let seen = &self.peer.has_seen_unredacted;
        seen.fetch_or(waiting.is_unredacted, std::sync::atomic::Ordering::SeqCst);
        let id = {
            let mut state = self.state.lock();
            if let Some(why) = &state.down {
                return Err(why.clone());
            }
            let id = state.tokens.next();
            state.waiting.insert(id, waiting);
            if context.is_some() {
                params["token"] = state.tokens.format(id).into();
            }
            id
        };
        let _cancel = CancelOnDrop(self, id);
        self.outbox
            .request(id, wire::call(Some(id), method, &take(&mut params)));

        let context = context.unwrap_or_default();
        let (slow_sender, mut slow_queue) = mpsc::unbounded_channel();
        let in_order = async {
            loop {
                match inbox.recv().await {
                    Some(Delivery::Callback(slow)) if callbacks::is_slow(&slow.method) => {
                        _ = slow_sender.send(slow);
                    }
                    Some(Delivery::Callback(quick)) => quick.serve(&context).await,
                    Some(Delivery::Answer(result)) => return result,
                    None => return Err("the process is gone".into()),
                }
            }
        };
        let side_by_side = async {
            let slow = stream::poll_fn(|waker| slow_queue.poll_recv(waker));
            slow.for_each_concurrent(None, |callback: Callback| callback.serve(&context))
                .await;
            pending().await
        };
        tokio::select! {
            biased;
            result = in_order => result,
            never = side_by_side => never,
        }
    }

    /// Sends an event, and says whether the process is there to get it.
    pub fn event(&self, name: &str, event: Value, owners: Owners) -> bool {
        let mut params = json!({ "name": name });
        params["event"] = event;
        {
            let mut state = self.state.lock();
            if state.down.is_some() {
                return false;
            }
            state.sent_events = true;
            params["token"] = state.tokens.for_event(owners).into();
        }
        self.outbox.event(wire::call(None, "event", &params));
        true
    }

    pub fn sent_events(&self) -> bool {
        self.state.lock().sent_events
    }

    pub fn is_down(&self) -> bool {
        self.state.lock().down.is_some()
    }

    pub fn is_awaited(&self) -> bool {
        !self.state.lock().waiting.is_empty()
    }

    /// Delivers an answer. One that nobody awaits still shows that the process is not hung.
    pub fn on_answer(&self, id: Option<u64>, result: Result<Value, String>) {
        let mut state = self.state.lock();
        state.unanswered_ping = None;
        let waiting = id.and_then(|id| state.waiting.remove(&id));
        drop(state);
        if let Some(waiting) = waiting {
            _ = waiting.sender.send(Delivery::Answer(result));
        }
    }

    /// Fails every request in flight, for an answer that cannot be matched to its own.
    pub fn fail_all(&self, why: &str) {
        let waiting = take(&mut self.state.lock().waiting);
        for request in waiting.into_values() {
            _ = request.sender.send(Delivery::Answer(Err(why.to_owned())));
        }
    }

    /// Hands a callback to the request whose token it quotes, or else serves it here.
    pub async fn on_callback(
        self: &Arc<Self>,
        id: Option<Value>,
        method: String,
        mut params: Map<String, Value>,
        size: usize,
    ) {
        let token = params.shift_remove("token").unwrap_or_default();
        let cost = u32::try_from(size + CALLBACK_OVERHEAD).unwrap_or(u32::MAX);
        let permit = self.backlog.clone().try_acquire_many_owned(cost).ok();
        let mut callback = Callback {
            connection: self.clone(),
            id,
            method,
            params,
            permit,
        };
        if callback.permit.is_none() {
            let why = "too many callbacks are waiting: read their answers before sending more";
            return callback.answer(Err(RpcError::new(RpcError::FAILED, why)));
        }
        let (sender, owners) = {
            let state = self.state.lock();
            let number = token.as_str().and_then(|token| state.tokens.parse(token));
            let (waiting, owners) = match number {
                Some(number) => (state.waiting.get(&number), state.tokens.owners(number)),
                // During a replay, leaving the token out must not reach the real state.
                None if token.is_null() => {
                    let replay = state.waiting.values().find(|waiting| waiting.is_replay);
                    (replay, Some(Owners::default()))
                }
                None => (None, None),
            };
            (waiting.map(|waiting| waiting.sender.clone()), owners)
        };
        match (sender, owners) {
            (Some(sender), _) => _ = sender.send(Delivery::Callback(callback)),
            // It may wait for one of this process's hooks, whose answer must still be read.
            (None, Some(owners)) if callbacks::is_slow(&callback.method) => {
                tokio::spawn(async move { callback.serve(&owners.into()).await });
            }
            (None, Some(owners)) => callback.serve(&owners.into()).await,
            (None, None) => {
                let why = "this token is unknown, or its request has ended";
                callback.answer(Err(RpcError::new(RpcError::BAD_TOKEN, why)));
            }
        }
    }

    /// Returns once the process has answered nothing for `limit` since a request was cancelled.
    pub async fn wait_until_hung(&self, limit: Duration) {
        loop {
            let silence = {
                let state = self.state.lock();
                let oldest = state.waiting.keys().next();
                // A process that serves one request at a time may still be busy with an earlier one.
                state.unanswered_ping.map(|(since, ping)| match oldest {
                    Some(&oldest) if oldest < ping => Duration::ZERO,
                    _ => since.elapsed(),
                })
            };
            match silence {
                None => self.ping_sent.notified().await,
                Some(silence) if silence >= limit => return,
                Some(silence) => sleep(limit - silence).await,
            }
        }
    }

    /// Asks for the process to be stopped. The first reason is kept.
    pub fn stop(&self, why: impl Into<String>, grace: Duration) {
        let why = why.into();
        self.stop
            .send_modify(|stop| _ = stop.get_or_insert(StopRequest { why, grace }));
    }

    pub async fn stopped(&self) -> StopRequest {
        let mut stop = self.stop.subscribe();
        loop {
            if let Some(stop) = stop.borrow_and_update().clone() {
                return stop;
            }
            _ = stop.changed().await;
        }
    }

    /// Fails every request, now and from now on, with `what_happened` to the process.
    pub fn end(&self, what_happened: &str, stderr: &str) -> ExitReport {
        let full = match stderr {
            "" => format!("the process {what_happened}"),
            _ => format!("the process {what_happened}; its last lines on stderr: {stderr}"),
        };
        let mut state = self.state.lock();
        let waiting = take(&mut state.waiting);
        let unredacted = waiting
            .values()
            .filter(|request| request.is_unredacted)
            .count()
            + usize::from(state.cancelled_unredacted);
        let why = match unredacted {
            0 => full.clone(),
            _ => format!("the process {what_happened}; its stderr is in the log"),
        };
        state
            .down
            .get_or_insert_with(|| format!("not running: {why}"));
        drop(state);
        self.outbox.close();
        let was_reported = !waiting.is_empty();
        for request in waiting.into_values() {
            let is_own_text = request.is_unredacted && unredacted == 1;
            let message = if is_own_text { &full } else { &why };
            _ = request.sender.send(Delivery::Answer(Err(message.clone())));
        }
        ExitReport { why, was_reported }
    }

    fn cancel(&self, id: u64) {
        let mut state = self.state.lock();
        let Some(waiting) = state.waiting.remove(&id) else {
            return;
        };
        state.cancelled_unredacted |= waiting.is_unredacted;
        if !self.outbox.withdraw(id) {
            let params = json!({ "id": id, "token": state.tokens.format(id) });
            self.outbox.send(wire::call(None, "cancel", &params));
        }
        if state.unanswered_ping.is_none() {
            let ping = state.tokens.next();
            state.unanswered_ping = Some((Instant::now(), ping));
            self.outbox.send(wire::call(Some(ping), "ping", &json!({})));
            self.ping_sent.notify_one();
        }
    }
}

/// Cancels a request whose future is dropped before the answer.
struct CancelOnDrop<'a>(&'a Connection, u64);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.0.cancel(self.1);
    }
}

/// A call from the process. It is answered even if dropped, since the process may block on it.
struct Callback {
    connection: Arc<Connection>,
    id: Option<Value>,
    method: String,
    params: Map<String, Value>,
    /// Its share of the backlog.
    permit: Option<OwnedSemaphorePermit>,
}

impl Callback {
    async fn serve(mut self, context: &Context) {
        let params = take(&mut self.params).into();
        let served = callbacks::serve(&self.connection.peer, context, &self.method, params);
        // Boxed, so that a request's future does not carry room for every callback's.
        let result = Box::pin(served).await;
        self.answer(result);
    }

    fn answer(&mut self, result: Result<Value, RpcError>) {
        let connection = &self.connection;
        match (self.id.take(), result) {
            (Some(id), result) => {
                if !connection.outbox.send(wire::answer(id, result)) {
                    connection.stop("did not read its callbacks' answers", Duration::ZERO);
                }
            }
            // A notification has no answer, so its failure would go unnoticed.
            (None, Err(error)) => {
                let why = format!("`{}`: {}", self.method, error.message);
                connection.peer.report("callback", &why, "not done");
            }
            (None, Ok(_)) => {}
        }
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        if self.id.is_some() {
            let why = "its request ended before it was served";
            self.answer(Err(RpcError::new(RpcError::BAD_TOKEN, why)));
        }
    }
}
