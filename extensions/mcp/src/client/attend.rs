//! Passes a request's progress and questions to its run, and keeps the request while one waits.
//!
//! A call that waits for an answer is run again from its start. If this process still has its
//! request, that goes on, so that the server does nothing twice. Otherwise it is sent anew, and the
//! server's questions find their answers in the journal.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;
use tenon_core::Run;
use tokio::{
    sync::{mpsc, oneshot},
    time::Instant,
};

use super::{Connection, Method};
use crate::{Error, elicit, remote::ServerContext};

/// How long a request is kept. Meanwhile a stdio server's questions for other sessions are declined.
const KEPT_FOR: Duration = Duration::from_secs(15 * 60);

type Question = (Value, oneshot::Sender<Value>);

enum Signal {
    Progress(String),
    Question(Question),
}

/// A request's way to whichever run attends to it.
pub(super) struct Caller {
    pub session: String,
    pub context: Arc<ServerContext>,
    signals: mpsc::UnboundedSender<Signal>,
}

impl Caller {
    pub fn progress(&self, line: String) {
        _ = self.signals.send(Signal::Progress(line));
    }

    /// From the parameters of `elicitation/create` to its result.
    pub async fn elicit(&self, params: &Value) -> Value {
        let (sender, answer) = oneshot::channel();
        _ = self
            .signals
            .send(Signal::Question((params.clone(), sender)));
        answer.await.unwrap_or_default()
    }
}

/// A request under way. Dropping it tells the server to stop.
pub(crate) struct Request {
    pub connection: Arc<Connection>,
    work: BoxFuture<'static, Result<Value, Error>>,
    signals: mpsc::UnboundedReceiver<Signal>,
    answered: Vec<Value>,
    unanswered: Option<Question>,
}

impl Request {
    pub fn new(
        connection: Arc<Connection>,
        context: &Arc<ServerContext>,
        method: Method,
        params: Value,
        run: &Run,
    ) -> Self {
        let (sender, signals) = mpsc::unbounded_channel();
        let caller = Caller {
            session: run.session().to_owned(),
            context: context.clone(),
            signals: sender,
        };
        let used = connection.clone();
        Self {
            connection,
            work: Box::pin(async move { used.ask(method, &params, &caller).await }),
            signals,
            answered: Vec::new(),
            unanswered: None,
        }
    }

    /// Gives its result, or `None` if it waits for the user.
    pub async fn attend(
        &mut self,
        context: &ServerContext,
        run: &Run,
    ) -> Option<Result<Value, Error>> {
        // The run counts its questions, to tell a repeated one from the one before.
        for params in &self.answered {
            elicit::ask(params, context, run).await?;
        }
        loop {
            if let Some((params, _)) = &self.unanswered {
                let result = elicit::ask(params, context, run).await?;
                let (params, answer) = self.unanswered.take()?;
                self.answered.push(params);
                _ = answer.send(result);
            }
            let signal = tokio::select! {
                biased;
                Some(signal) = self.signals.recv() => signal,
                result = &mut self.work => {
                    while let Ok(Signal::Progress(line)) = self.signals.try_recv() {
                        run.progress(line).await;
                    }
                    return Some(result);
                }
            };
            match signal {
                Signal::Progress(line) => run.progress(line).await,
                Signal::Question(question) => self.unanswered = Some(question),
            }
        }
    }
}

/// What tells a request from any other when its call or its command is run again.
#[derive(PartialEq)]
pub(crate) struct Key {
    session: String,
    call: Option<String>,
    params: Value,
}

impl Key {
    pub fn new(run: &Run, params: &Value) -> Self {
        Self {
            session: run.session().to_owned(),
            call: run.call_id().map(str::to_owned),
            params: params.clone(),
        }
    }
}

/// The requests that wait for an answer, and since when.
#[derive(Default)]
pub(crate) struct WaitingRequests(Arc<Mutex<Vec<(Key, Instant, Request)>>>);

impl WaitingRequests {
    pub fn keep(&self, key: Key, request: Request) {
        self.0.lock().push((key, Instant::now(), request));
        let all = Arc::downgrade(&self.0);
        tokio::spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            if let Some(all) = all.upgrade() {
                all.lock()
                    .retain(|(_, since, _)| since.elapsed() < KEPT_FOR);
            }
        });
    }

    pub fn take(&self, key: &Key) -> Option<Request> {
        let mut all = self.0.lock();
        let at = all.iter().position(|(own, ..)| own == key)?;
        let (.., request) = all.remove(at);
        request.connection.is_open().then_some(request)
    }

    /// Gives up those of `session`, whose run has ended.
    pub fn forget(&self, session: &str) {
        self.0.lock().retain(|(key, ..)| key.session != session);
    }
}
