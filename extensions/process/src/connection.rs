//! The conversation with one life of a process: requests in flight, and their callbacks.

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
    wire::{self, Refusal},
};

/// The bytes of callbacks that may wait to be served, and what each weighs besides its line.
const CALLBACK_BACKLOG: usize = 64 << 20;
const CALLBACK_WEIGHT: usize = 1024;

/// The points whose text a later hook may still redact. A process that crashes there may quote
/// it on stderr, and only that hook's own failure has such quotations cut out.
const UNRELEASED: [&str; 5] = ["input", "chunk", "response", "tool_output", "deliver"];

pub(crate) struct Connection {
    pub peer: Arc<Peer>,
    pub outbox: Outbox,
    state: Mutex<State>,
    suspected: Notify,
    stop: watch::Sender<Option<Stop>>,
    backlog: Arc<Semaphore>,
}

struct State {
    tokens: Tokens,
    waiting: BTreeMap<u64, Waiting>,
    /// Since when it has been silent, and the id of the `ping` that it was sent then.
    suspicion: Option<(Instant, u64)>,
    gave_up_on_unreleased: bool,
    sent_events: bool,
    /// What requests fail with, once the process is gone.
    down: Option<String>,
}

struct Waiting {
    /// Callbacks and the answer share a queue, so that what was sent first is served first.
    mail: mpsc::UnboundedSender<Mail>,
    is_replay: bool,
    is_unreleased: bool,
}

enum Mail {
    Callback(Callback),
    Answer(Result<Value, String>),
}

/// Why a process that is still running has to go, and how long it gets to do so by itself.
#[derive(Clone)]
pub(crate) struct Stop {
    pub why: String,
    pub patience: Duration,
}

/// How a life ended.
#[derive(Clone)]
pub(crate) struct Ending {
    pub why: String,
    /// A request failed of it, so it has not gone unnoticed.
    pub was_noticed: bool,
}

impl Connection {
    pub fn new(peer: Arc<Peer>) -> Arc<Self> {
        Arc::new(Self {
            peer,
            outbox: Outbox::default(),
            state: Mutex::new(State {
                tokens: Tokens::new(),
                waiting: BTreeMap::new(),
                suspicion: None,
                gave_up_on_unreleased: false,
                sent_events: false,
                down: None,
            }),
            suspected: Notify::new(),
            stop: watch::Sender::new(None),
            backlog: Arc::new(Semaphore::new(CALLBACK_BACKLOG)),
        })
    }

    /// Asks, and serves the request's callbacks until it is answered. With a context, `params`
    /// gets a token. Dropping the future cancels the request and its callbacks.
    pub async fn request(
        &self,
        method: &str,
        mut params: Value,
        context: Option<Context>,
    ) -> Result<Value, String> {
        let (mail, mut inbox) = mpsc::unbounded_channel();
        let point = params.get("point").and_then(Value::as_str);
        let waiting = Waiting {
            mail,
            is_replay: context.as_ref().is_some_and(Context::is_replay),
            is_unreleased: point.is_some_and(|point| UNRELEASED.contains(&point)),
        };
        let seen = &self.peer.has_seen_unreleased;
        seen.fetch_or(waiting.is_unreleased, std::sync::atomic::Ordering::SeqCst);
        let id = {
            let mut state = self.state.lock();
            if let Some(why) = &state.down {
                return Err(why.clone());
            }
            let id = state.tokens.next();
            state.waiting.insert(id, waiting);
            if context.is_some() {
                params["token"] = state.tokens.spell(id).into();
            }
            id
        };
        let _asked = Asked(self, id);
        self.outbox
            .request(id, wire::call(Some(id), method, &take(&mut params)));

        let context = context.unwrap_or_default();
        let (set_aside, mut aside) = mpsc::unbounded_channel();
        let in_order = async {
            loop {
                match inbox.recv().await {
                    Some(Mail::Callback(slow)) if callbacks::is_slow(&slow.method) => {
                        _ = set_aside.send(slow);
                    }
                    Some(Mail::Callback(quick)) => quick.serve(&context).await,
                    Some(Mail::Answer(result)) => return result,
                    None => return Err("the process is gone".into()),
                }
            }
        };
        let side_by_side = async {
            let slow = stream::poll_fn(|waker| aside.poll_recv(waker));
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

    pub fn is_awaited(&self) -> bool {
        !self.state.lock().waiting.is_empty()
    }

    /// Takes in an answer. One that nobody awaits is still a sign of life.
    pub fn answered(&self, id: Option<u64>, result: Result<Value, String>) {
        let mut state = self.state.lock();
        state.suspicion = None;
        let waiting = id.and_then(|id| state.waiting.remove(&id));
        drop(state);
        if let Some(waiting) = waiting {
            _ = waiting.mail.send(Mail::Answer(result));
        }
    }

    /// Fails every request in flight, for an answer that cannot be matched to its own.
    pub fn fail_all(&self, why: &str) {
        let waiting = take(&mut self.state.lock().waiting);
        for waiting in waiting.into_values() {
            _ = waiting.mail.send(Mail::Answer(Err(why.to_owned())));
        }
    }

    /// Hands a callback to the request whose token it quotes, or else serves it here.
    pub async fn called_back(
        self: &Arc<Self>,
        id: Option<Value>,
        method: String,
        mut params: Map<String, Value>,
        size: usize,
    ) {
        let token = params.shift_remove("token").unwrap_or_default();
        let weight = u32::try_from(size + CALLBACK_WEIGHT).unwrap_or(u32::MAX);
        let room = self.backlog.clone().try_acquire_many_owned(weight).ok();
        let mut callback = Callback {
            connection: self.clone(),
            id,
            method,
            params,
            room,
        };
        if callback.room.is_none() {
            let why = "too many callbacks are waiting: read their answers before sending more";
            return callback.answer(Err(Refusal::new(Refusal::FAILED, why)));
        }
        let (mail, owners) = {
            let state = self.state.lock();
            let number = token.as_str().and_then(|token| state.tokens.number(token));
            let (waiting, owners) = match number {
                Some(number) => (state.waiting.get(&number), state.tokens.owners(number)),
                // During a replay, leaving the token out must not reach the real state.
                None if token.is_null() => {
                    let replay = state.waiting.values().find(|waiting| waiting.is_replay);
                    (replay, Some(Owners::default()))
                }
                None => (None, None),
            };
            (waiting.map(|waiting| waiting.mail.clone()), owners)
        };
        match (mail, owners) {
            (Some(mail), _) => _ = mail.send(Mail::Callback(callback)),
            (None, Some(owners)) => callback.serve(&owners.into()).await,
            (None, None) => {
                let why = "this token is unknown, or its request has ended";
                callback.answer(Err(Refusal::new(Refusal::BAD_TOKEN, why)));
            }
        }
    }

    /// Returns once the process has answered nothing for `limit` since a request was given up.
    pub async fn hung(&self, limit: Duration) {
        loop {
            let silence = {
                let state = self.state.lock();
                let oldest = state.waiting.keys().next();
                // A plain loop may be rightly busy with an earlier request, such as a long tool.
                state.suspicion.map(|(since, ping)| match oldest {
                    Some(&oldest) if oldest < ping => Duration::ZERO,
                    _ => since.elapsed(),
                })
            };
            match silence {
                None => self.suspected.notified().await,
                Some(silence) if silence >= limit => return,
                Some(silence) => sleep(limit - silence).await,
            }
        }
    }

    /// Has the process ended. The first reason stands.
    pub fn stop(&self, why: impl Into<String>, patience: Duration) {
        let why = why.into();
        self.stop
            .send_modify(|stop| _ = stop.get_or_insert(Stop { why, patience }));
    }

    pub async fn stopped(&self) -> Stop {
        let mut stop = self.stop.subscribe();
        loop {
            if let Some(stop) = stop.borrow_and_update().clone() {
                return stop;
            }
            _ = stop.changed().await;
        }
    }

    /// Fails every request, now and from now on, saying that the process `did` something.
    pub fn end(&self, did: &str, stderr: &str) -> Ending {
        let full = match stderr {
            "" => format!("the process {did}"),
            _ => format!("the process {did}; its last lines on stderr: {stderr}"),
        };
        let mut state = self.state.lock();
        let waiting = take(&mut state.waiting);
        let unreleased = waiting.values().filter(|w| w.is_unreleased).count()
            + usize::from(state.gave_up_on_unreleased);
        let why = match unreleased {
            0 => full.clone(),
            _ => format!("the process {did}; its stderr is in the log"),
        };
        state
            .down
            .get_or_insert_with(|| format!("not running: {why}"));
        drop(state);
        self.outbox.close();
        let was_noticed = !waiting.is_empty();
        for waiting in waiting.into_values() {
            let is_own_text = waiting.is_unreleased && unreleased == 1;
            let told = if is_own_text { &full } else { &why };
            _ = waiting.mail.send(Mail::Answer(Err(told.clone())));
        }
        Ending { why, was_noticed }
    }

    fn give_up(&self, id: u64) {
        let mut state = self.state.lock();
        let Some(waiting) = state.waiting.remove(&id) else {
            return;
        };
        state.gave_up_on_unreleased |= waiting.is_unreleased;
        if !self.outbox.withdraw(id) {
            let params = json!({ "id": id, "token": state.tokens.spell(id) });
            self.outbox.send(wire::call(None, "cancel", &params));
        }
        if state.suspicion.is_none() {
            let ping = state.tokens.next();
            state.suspicion = Some((Instant::now(), ping));
            self.outbox.send(wire::call(Some(ping), "ping", &json!({})));
            self.suspected.notify_one();
        }
    }
}

/// Gives a request up if it is dropped unanswered.
struct Asked<'a>(&'a Connection, u64);

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        self.0.give_up(self.1);
    }
}

/// A call from the process. It is answered on every way out, since the process may be blocked on it.
struct Callback {
    connection: Arc<Connection>,
    id: Option<Value>,
    method: String,
    params: Map<String, Value>,
    room: Option<OwnedSemaphorePermit>,
}

impl Callback {
    async fn serve(mut self, context: &Context) {
        let params = take(&mut self.params).into();
        let served = callbacks::serve(&self.connection.peer, context, &self.method, params);
        // Boxed, so that a request's future does not carry room for every callback's.
        let result = Box::pin(served).await;
        self.answer(result);
    }

    fn answer(&mut self, result: Result<Value, Refusal>) {
        let connection = &self.connection;
        match (self.id.take(), result) {
            (Some(id), result) => {
                if !connection.outbox.send(wire::answer(id, result)) {
                    connection.stop("did not read its callbacks' answers", Duration::ZERO);
                }
            }
            // A notification has no answer, so its failure would go unnoticed.
            (None, Err(refusal)) => {
                let why = format!("`{}`: {}", self.method, refusal.message);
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
            self.answer(Err(Refusal::new(Refusal::BAD_TOKEN, why)));
        }
    }
}
