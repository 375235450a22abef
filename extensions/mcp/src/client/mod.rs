//! One connection to a server.

mod attend;
mod dispatcher;
mod exchange;
mod http;
mod method;
mod process;
mod sandbox;
mod transport;

use std::{collections::HashSet, sync::Arc, time::Duration};

pub(crate) use attend::{Key, Request, WaitingRequests};
use dispatcher::{Dispatcher, Handler};
pub(crate) use method::Method;
use parking_lot::Mutex;
use process::Process;
use rmcp::{
    ClientLifecycleMode, ClientServiceExt, Peer, RoleClient,
    model::{ProtocolVersion, SubscriptionFilter},
    service::RunningService,
};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use transport::{Channel, ServerTransport};

use crate::{
    Error, Server,
    error::Kind,
    offer::content::{items, text},
    remote::ServerContext,
};

const MAX_PAGES: usize = 1000;
const MAX_LISTED_BYTES: usize = 64 << 20;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const RESUBSCRIBE_DELAY: Duration = Duration::from_secs(5);
const METHOD_NOT_FOUND: i32 = -32601;

pub(crate) struct Connection {
    peer: Peer<RoleClient>,
    service: Mutex<Option<RunningService<RoleClient, Handler>>>,
    process: Option<Process>,
    pub dispatcher: Arc<Dispatcher>,
    /// The server's protocol revision, capabilities and instructions.
    pub server_info: Value,
    /// Read-locked while a cancellation is being sent, so that `close` can wait for it.
    cancelling: Arc<tokio::sync::RwLock<()>>,
}

impl Connection {
    /// `server` has its variables filled in.
    pub async fn open(server: &Server, context: &Arc<ServerContext>) -> Result<Self, Error> {
        use ClientLifecycleMode::{Auto, Discover, Initialize};
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        // Many older programs exit, or stay silent, unless `initialize` comes first.
        let (first, second) = match server.command {
            Some(_) => (Initialize, Discover { preferred_versions }),
            None => {
                let auto = Auto {
                    preferred_versions,
                    legacy_version: None,
                };
                (auto, Initialize)
            }
        };
        match Self::open_as(server, context, first).await {
            Err(error) if matches!(error.kind, Kind::Rpc(..) | Kind::Other) => {
                let again = Self::open_as(server, context, second).await;
                let keeps_first = |new: &Error| server.command.is_some() && !new.is_unauthorized();
                again.map_err(|new| if keeps_first(&new) { error } else { new })
            }
            opened => opened,
        }
    }

    /// What the user must know about its program's protection.
    pub fn notice(&self) -> Option<&str> {
        self.process.as_ref()?.notice.as_deref()
    }

    async fn open_as(
        server: &Server,
        context: &Arc<ServerContext>,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Self, Error> {
        let (channel, process) = if server.command.is_some() {
            let (process, pipes) = Process::start(server, context).await?;
            (Channel::Pipes(Box::new(pipes)), Some(process))
        } else {
            (Channel::Http(http::transport(server, context).await?), None)
        };
        let dispatcher = Arc::new(Dispatcher::default());
        let transport = ServerTransport {
            channel,
            dispatcher: dispatcher.clone(),
        };
        let handshake = Handler(dispatcher.clone()).serve_with_lifecycle(transport, lifecycle);
        let service = match handshake.await {
            Ok(service) => service,
            Err(error) => return Err(with_exit_report(error.into(), process.as_ref()).await),
        };
        let connection = Self {
            server_info: serde_json::to_value(service.peer_info()).unwrap_or_default(),
            peer: service.peer().clone(),
            service: Mutex::new(Some(service)),
            process,
            dispatcher,
            cancelling: Arc::default(),
        };
        connection.subscribe();
        Ok(connection)
    }

    /// From revision 2026-07-28 on, a server announces changed lists only to subscribers.
    fn subscribe(&self) {
        let announces = |list: &str| self.server_info["capabilities"][list]["listChanged"] == true;
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = announces("tools").then_some(true);
        filter.prompts_list_changed = announces("prompts").then_some(true);
        let is_modern = self
            .peer
            .peer_info()
            .is_some_and(|i| !i.protocol_version.has_initialize());
        if !is_modern || !(announces("tools") || announces("prompts")) {
            return;
        }
        let peer = self.peer.clone();
        let dispatcher = self.dispatcher.clone();
        tokio::spawn(async move {
            while let Ok(mut changes) = peer.listen(filter.clone()).await {
                while let Ok(Some(_)) = changes.next().await {}
                sleep(RESUBSCRIBE_DELAY).await;
                dispatcher.mark_stale();
            }
        });
    }

    pub fn has(&self, capability: &str) -> bool {
        self.server_info["capabilities"][capability].is_object()
    }

    pub fn is_open(&self) -> bool {
        !self.peer.is_transport_closed() && !self.process.as_ref().is_some_and(Process::has_ended)
    }

    /// The items under `key` on all pages. Empty if the server has no such method.
    pub async fn list(&self, method: Method, key: &str) -> Result<Vec<Value>, Error> {
        let mut all = Vec::new();
        let mut cursors = HashSet::new();
        let mut seen = HashSet::new();
        let mut params = json!({});
        let mut bytes = 0;
        while cursors.len() < MAX_PAGES && bytes < MAX_LISTED_BYTES {
            let page = self.peer.send_request(method.request(&params)?).await;
            let page = match page.map_err(Error::from) {
                Ok(page) => serde_json::to_value(page).unwrap_or_default(),
                Err(error) if matches!(error.kind, Kind::Rpc(METHOD_NOT_FOUND, _)) => {
                    return Ok(all);
                }
                Err(error) => return Err(with_exit_report(error, self.process.as_ref()).await),
            };
            bytes += page.to_string().len();
            let id = |item| ["name", "uri", "uriTemplate"].map(|key| text(item, key).to_owned());
            let new = items(&page, key).iter().filter(|i| seen.insert(id(i)));
            all.extend(new.cloned());
            match page["nextCursor"].as_str() {
                Some(next) if cursors.insert(next.to_owned()) => params["cursor"] = next.into(),
                _ => return Ok(all),
            }
        }
        Err(Error::new(format!(
            "its answer to `{}` never ends",
            method.name()
        )))
    }

    /// Closes the session, and stops the program if it does not exit by itself.
    pub async fn close(&self) {
        let _ = timeout(CLOSE_TIMEOUT, self.cancelling.write()).await;
        let service = self.service.lock().take();
        if let Some(mut service) = service {
            let _ = service.close_with_timeout(CLOSE_TIMEOUT).await;
        }
        if let Some(process) = &self.process {
            process.stop().await;
        }
    }
}

/// Replaces the message of a broken pipe with how the program ended.
async fn with_exit_report(mut error: Error, process: Option<&Process>) -> Error {
    if let (Kind::Disconnected, Some(process)) = (&error.kind, process) {
        error.message = process.exit_report().await;
    }
    error
}
