//! Calls to an implementation's API, each matched to its answer by `echo`.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_kit::serving::SocketSender;
use tenon_text::one_line;
use tokio::sync::oneshot;

/// One connection. A call takes its answer only from the connection that it was sent on.
pub(crate) struct Connection {
    pub bot: String,
    sender: SocketSender,
    calls: AtomicU64,
    /// By echo. None once it has closed.
    waiting: Mutex<Option<HashMap<String, oneshot::Sender<Value>>>>,
}

/// The connections that take calls, oldest first. They outlast reloads.
#[derive(Default)]
pub(crate) struct Connections(Mutex<Vec<Arc<Connection>>>);

pub(crate) enum CallError {
    Offline,
    Interrupted,
    TimedOut,
    Refused(String),
}

impl CallError {
    pub fn describe(&self, action: &str) -> String {
        match self {
            Self::Offline => format!("{action}: the bot has no API connection"),
            Self::Interrupted => format!("{action}: the connection closed"),
            Self::TimedOut => format!("{action} got no answer in time"),
            Self::Refused(why) => format!("{action} failed with {why}"),
        }
    }
}

impl Connection {
    pub fn new(bot: &str, sender: SocketSender) -> Self {
        Self {
            bot: bot.to_owned(),
            sender,
            calls: AtomicU64::new(0),
            waiting: Mutex::new(Some(HashMap::new())),
        }
    }

    /// An answer that nobody waits for, such as a late one, is dropped.
    pub fn deliver_answer(&self, answer: Value) {
        if let Some(caller) = answer["echo"].as_str().and_then(|echo| self.forget(echo)) {
            let _ = caller.send(answer);
        }
    }

    fn forget(&self, echo: &str) -> Option<oneshot::Sender<Value>> {
        self.waiting.lock().as_mut()?.remove(echo)
    }

    async fn call(&self, action: &str, params: Value, limit: Duration) -> Result<Value, CallError> {
        let echo = format!("tenon-{}", self.calls.fetch_add(1, Ordering::Relaxed));
        let (caller, answer) = oneshot::channel();
        self.waiting
            .lock()
            .as_mut()
            .ok_or(CallError::Offline)?
            .insert(echo.clone(), caller);
        let request = json!({ "action": action, "params": params, "echo": echo }).to_string();
        let asking = async {
            if self.sender.send(request).await {
                answer.await.map_err(|_| CallError::Interrupted)
            } else {
                Err(CallError::Offline)
            }
        };
        let answer = tokio::time::timeout(limit, asking).await;
        self.forget(&echo);
        data(answer.map_err(|_| CallError::TimedOut)??)
    }
}

/// `async` means that it was taken, and that no further answer comes.
fn data(mut answer: Value) -> Result<Value, CallError> {
    if matches!(answer["status"].as_str(), Some("ok" | "async")) {
        return Ok(answer["data"].take());
    }
    // Not in the specification, but most implementations explain themselves in one of these.
    let mut texts = ["wording", "message", "msg"]
        .iter()
        .filter_map(|key| answer[key].as_str());
    let text = texts.find(|text| !text.is_empty()).unwrap_or_default();
    let why = format!("retcode {} {text}", answer["retcode"]);
    Err(CallError::Refused(one_line(&why, 200)))
}

impl Connections {
    pub fn add(&self, connection: &Arc<Connection>) {
        self.0.lock().push(connection.clone());
    }

    /// Its calls that wait end as interrupted.
    pub fn remove(&self, connection: &Arc<Connection>) {
        self.0
            .lock()
            .retain(|other| !Arc::ptr_eq(other, connection));
        connection.waiting.lock().take();
    }

    /// A bot reconnects before its dead connection is noticed, so the newest is the one to use.
    pub fn newest(&self, bot: &str) -> Option<Arc<Connection>> {
        self.0
            .lock()
            .iter()
            .rfind(|connection| connection.bot == bot)
            .cloned()
    }

    /// Gives the answer's `data`.
    pub async fn call(
        &self,
        bot: &str,
        action: &str,
        params: Value,
        limit: Duration,
    ) -> Result<Value, CallError> {
        let connection = self.newest(bot).ok_or(CallError::Offline)?;
        let answer = connection.call(action, params, limit).await;
        let is_replaced = self
            .newest(bot)
            .is_some_and(|new| !Arc::ptr_eq(&new, &connection));
        match answer {
            Err(CallError::TimedOut) if is_replaced => Err(CallError::Interrupted),
            other => other,
        }
    }
}
