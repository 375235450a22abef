//! A running server, as an extension holds it.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt,
    ops::Deref,
    sync::Arc,
};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;
use tenon_core::{Agent, Decision, RunEnd, RunOptions, User, UserMessage, async_trait};

use crate::serving::Refusal;

/// What a server does for an extension, with the same runtime and limits as its API. Who may ask
/// for what is the extension's to check.
#[async_trait]
pub trait Backend: Send + Sync + 'static {
    /// The agent for the next run. Do not keep it: that would keep it loaded past a reload.
    async fn agent(&self) -> Result<Agent, Refusal>;

    /// The options of a run that the server begins for `user`, whose message came by `channel`.
    async fn options(&self, user: User, channel: &str) -> Result<RunOptions, Refusal>;

    /// Stores `message`, and sets its session going.
    async fn send(
        &self,
        session: &str,
        options: RunOptions,
        message: UserMessage,
    ) -> Result<Turn, Refusal>;

    /// The same for what a person typed, which may name a command. If that starts no run, the end
    /// has no id, and has the command's reply or its question.
    async fn send_typed(
        &self,
        session: &str,
        options: RunOptions,
        message: UserMessage,
    ) -> Result<Turn, Refusal> {
        self.send(session, options, message).await
    }

    /// Stores the answer to an approval, and sets its run going again.
    async fn decide(&self, approval: &str, decision: Decision) -> Result<Turn, Refusal>;

    /// Cancels the session's run, and says whether there was one.
    async fn cancel(&self, session: &str) -> Result<bool, Refusal>;

    /// Broadcasts on the built-in channel `bot`, which only admins may read.
    fn notify_admins(&self, event: Value);
}

/// The server. It is a service of each agent that a server builds: `host.service::<Server>()`.
#[derive(Clone)]
pub struct Server {
    backend: Arc<dyn Backend>,
    shared: Arc<Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>>,
}

impl Server {
    /// A handle on `backend`.
    pub fn new(backend: impl Backend) -> Self {
        Self {
            backend: Arc::new(backend),
            shared: Arc::default(),
        }
    }

    /// The one value of this type, which outlasts reloads.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut all = self.shared.lock();
        let kept = all
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Arc::new(T::default()));
        kept.clone().downcast().unwrap_or_default()
    }
}

impl Deref for Server {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        &*self.backend
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Server")
    }
}

/// A stored message or decision. The run goes on whether or not this is kept.
pub struct Turn(BoxFuture<'static, Result<RunEnd, Refusal>>);

impl Turn {
    /// A turn that ends as `end` does.
    pub fn new(end: impl Future<Output = Result<RunEnd, Refusal>> + Send + 'static) -> Self {
        Self(Box::pin(end))
    }

    /// Waits until its run ends or waits. A run that failed is `Ok`, with that outcome.
    pub async fn end(self) -> Result<RunEnd, Refusal> {
        self.0.await
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Turn")
    }
}
