//! What a server sends unasked: changed lists, progress and questions.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use parking_lot::Mutex;
use rmcp::{
    ClientHandler, ErrorData, RoleClient,
    model::{
        ClientConfig, ClientJsonRpcMessage, ElicitRequestParams, ElicitResult, ElicitationAction,
        Implementation, ProgressNotificationParam, ProtocolVersion, RequestId,
        ServerJsonRpcMessage, ServerNotification,
    },
    service::{InboundStreamOrigin, RequestContext},
    transport::Transport,
};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

const BACKLOG: usize = 256;

pub(super) enum Signal {
    Progress(ProgressNotificationParam),
    Question(Value, oneshot::Sender<Value>),
}

struct Listener {
    session: String,
    request: Option<RequestId>,
    signals: mpsc::Sender<Signal>,
}

#[derive(Default)]
pub(crate) struct Inbox {
    stale: AtomicBool,
    listeners: Mutex<Vec<Listener>>,
}

impl Inbox {
    pub fn mark_stale(&self) {
        self.stale.store(true, Ordering::SeqCst);
    }

    /// Whether a list has changed since this was last asked.
    pub fn take_stale(&self) -> bool {
        self.stale.swap(false, Ordering::SeqCst)
    }

    /// For a request that is about to be sent, and a way to give its id once it has one.
    pub(super) fn listen(&self, session: &str) -> (mpsc::Receiver<Signal>, impl FnOnce(RequestId)) {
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

    /// Over stdio a question does not say which call it is for. It must not reach the wrong
    /// person, so it has no addressee while several sessions are calling.
    fn addressee(&self, origin: Option<&InboundStreamOrigin>) -> Option<mpsc::Sender<Signal>> {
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

    fn note(&self, notification: &ServerNotification) {
        match notification {
            ServerNotification::ToolListChangedNotification(_)
            | ServerNotification::PromptListChangedNotification(_) => self.mark_stale(),
            ServerNotification::ProgressNotification(progress) => {
                for listener in self.listeners.lock().iter() {
                    // Progress is only shown, so it may be dropped for a call that is behind.
                    let _ = listener
                        .signals
                        .try_send(Signal::Progress(progress.params.clone()));
                }
            }
            _ => {}
        }
    }
}

/// Notes notifications as they are read. A handler gets them in tasks of their own, which may run
/// only after the answer that followed them.
pub(super) struct Watched<T>(pub T, pub Arc<Inbox>);

impl<T: Transport<RoleClient>> Transport<RoleClient> for Watched<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.0.receive().await?;
        if let ServerJsonRpcMessage::Notification(message) = &message {
            self.1.note(&message.notification);
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.0.close().await
    }
}

pub(super) struct Handler(pub Arc<Inbox>);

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
        let Some(call) = self.0.addressee(context.extensions.get()) else {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        };
        let (sender, answer) = oneshot::channel();
        let question = serde_json::to_value(question).unwrap_or_default();
        let _ = call.send(Signal::Question(question, sender)).await;
        // The call's end cancels the question, even one that was queued just then.
        let answer = tokio::select! {
            biased;
            answer = answer => answer.unwrap_or_default(),
            () = call.closed() => Value::Null,
        };
        let answer = serde_json::from_value(answer);
        Ok(answer.unwrap_or_else(|_| ElicitResult::new(ElicitationAction::Cancel)))
    }
}
