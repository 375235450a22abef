//! What a server sends unasked: changed lists, progress and questions.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use parking_lot::Mutex;
use rmcp::{
    ClientHandler, ErrorData, RoleClient,
    model::{
        ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, Implementation,
        ProgressNotificationParam, ProtocolVersion, RequestId, ServerNotification,
    },
    service::{InboundStreamOrigin, RequestContext},
};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

const BACKLOG: usize = 256;

pub(super) enum Incoming {
    Progress(ProgressNotificationParam),
    Question(Value, oneshot::Sender<Value>),
}

struct Listener {
    session: String,
    request: Option<RequestId>,
    signals: mpsc::Sender<Incoming>,
}

/// Routes what a server sends to the calls that are waiting for an answer.
#[derive(Default)]
pub(crate) struct Dispatcher {
    stale: AtomicBool,
    listeners: Mutex<Vec<Listener>>,
}

impl Dispatcher {
    pub fn mark_stale(&self) {
        self.stale.store(true, Ordering::SeqCst);
    }

    /// Whether a list has changed since this was last asked.
    pub fn take_stale(&self) -> bool {
        self.stale.swap(false, Ordering::SeqCst)
    }

    /// Registers a request that is about to be sent. Call the returned function with its id.
    pub(super) fn listen(
        &self,
        session: &str,
    ) -> (mpsc::Receiver<Incoming>, impl FnOnce(RequestId)) {
        let (signals, receiver) = mpsc::channel(BACKLOG);
        let mut listeners = self.listeners.lock();
        listeners.retain(|listener| !listener.signals.is_closed());
        listeners.push(Listener {
            session: session.to_owned(),
            request: None,
            signals: signals.clone(),
        });
        let identify = move |id| {
            let mut listeners = self.listeners.lock();
            let mut own = listeners.iter_mut();
            if let Some(own) = own.find(|listener| listener.signals.same_channel(&signals)) {
                own.request = Some(id);
            }
        };
        (receiver, identify)
    }

    /// The call that a question belongs to. Over stdio a question does not say, and it must not
    /// reach the wrong person, so there is none while several sessions have calls.
    fn recipient(&self, origin: Option<&InboundStreamOrigin>) -> Option<mpsc::Sender<Incoming>> {
        let mut listeners = self.listeners.lock();
        listeners.retain(|listener| !listener.signals.is_closed());
        if let Some(InboundStreamOrigin::OutboundRequest(id)) = origin {
            let may_be_it = |l: &&Listener| l.request.as_ref().is_none_or(|own| own == id);
            let mut candidates = listeners.iter().filter(may_be_it);
            let known = candidates.clone().find(|l| l.request.is_some());
            let only = candidates.next().filter(|_| candidates.next().is_none());
            return known.or(only).map(|listener| listener.signals.clone());
        }
        let last = listeners.last()?;
        let is_one_session = listeners.iter().all(|other| other.session == last.session);
        is_one_session.then(|| last.signals.clone())
    }

    pub(super) fn notify(&self, notification: &ServerNotification) {
        match notification {
            ServerNotification::ToolListChangedNotification(_)
            | ServerNotification::PromptListChangedNotification(_) => self.mark_stale(),
            ServerNotification::ProgressNotification(progress) => {
                for listener in self.listeners.lock().iter() {
                    // Progress is only shown, so it may be dropped for a call that is behind.
                    let _ = listener
                        .signals
                        .try_send(Incoming::Progress(progress.params.clone()));
                }
            }
            _ => {}
        }
    }
}

pub(super) struct Handler(pub Arc<Dispatcher>);

impl ClientHandler for Handler {
    /// Elicitation is declared even if nobody can answer: servers list tools by it, and a run may
    /// be resumed where there is no terminal.
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config.client_info = Implementation::new("tenon", env!("CARGO_PKG_VERSION"));
        let modes = json!({ "form": {}, "url": {} });
        config.capabilities.elicitation = serde_json::from_value(modes).ok();
        config
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let Some(call) = self.0.recipient(context.extensions.get()) else {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        };
        let (sender, answer) = oneshot::channel();
        let question = serde_json::to_value(question).unwrap_or_default();
        let _ = call.send(Incoming::Question(question, sender)).await;
        // The question is cancelled if its call ends, even while it is still queued.
        let answer = tokio::select! {
            biased;
            answer = answer => answer.unwrap_or_default(),
            () = call.closed() => Value::Null,
        };
        let answer = serde_json::from_value(answer);
        Ok(answer.unwrap_or_else(|_| ElicitResult::new(ElicitationAction::Cancel)))
    }
}
