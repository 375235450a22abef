//! One connection to a server.

mod exchange;
mod http;
mod inbox;
mod process;

use std::{collections::HashSet, sync::Arc, time::Duration};

pub(crate) use exchange::Caller;
use inbox::{Handler, Inbox, Watched};
use parking_lot::Mutex;
use process::Process;
use rmcp::{
    ClientLifecycleMode, ClientServiceExt, Peer, RoleClient,
    model::{ClientRequest, ProtocolVersion, SubscriptionFilter},
    service::RunningService,
    transport::Transport,
};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::{
    Error, Server,
    error::Kind,
    offer::content::{items, text},
    remote::Identity,
};

const MOST_PAGES: usize = 1000;
const MOST_LISTED_BYTES: usize = 64 << 20;
const GOODBYE: Duration = Duration::from_secs(1);
const RESUBSCRIBE: Duration = Duration::from_secs(5);
const METHOD_NOT_FOUND: i32 = -32601;

pub(crate) struct Connection {
    peer: Peer<RoleClient>,
    service: Mutex<Option<RunningService<RoleClient, Handler>>>,
    process: Option<Process>,
    pub inbox: Arc<Inbox>,
    /// Its revision, capabilities and instructions.
    pub about: Value,
    /// Held for reading while a cancellation is on its way.
    cancelling: Arc<tokio::sync::RwLock<()>>,
}

impl Connection {
    /// `server` has its variables filled in.
    pub async fn open(server: &Server, identity: &Arc<Identity>) -> Result<Self, Error> {
        use ClientLifecycleMode::{Auto, Discover, Initialize};
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        // Many older programs exit, or stay silent, unless `initialize` comes first.
        let (first, second) = match server.command {
            Some(_) => (Initialize, Discover { preferred_versions }),
            None => {
                let legacy_version = None;
                let auto = Auto {
                    preferred_versions,
                    legacy_version,
                };
                (auto, Initialize)
            }
        };
        match Self::open_as(server, identity, first).await {
            Err(error) if matches!(error.kind, Kind::Refused(..) | Kind::Other) => {
                let again = Self::open_as(server, identity, second).await;
                let keeps_first = |new: &Error| server.command.is_some() && !new.is_unauthorized();
                again.map_err(|new| if keeps_first(&new) { error } else { new })
            }
            opened => opened,
        }
    }

    async fn open_as(
        server: &Server,
        identity: &Arc<Identity>,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Self, Error> {
        if server.command.is_some() {
            let (process, pipes) = Process::start(server, identity)?;
            return Self::greet(pipes, lifecycle, Some(process)).await;
        }
        let (client, config) = http::prepare(server)?;
        match crate::oauth::authorized(server, identity).await? {
            Some(manager) => {
                let client = rmcp::transport::AuthClient::new(client, manager);
                Self::greet(http::transport(client, config), lifecycle, None).await
            }
            None => Self::greet(http::transport(client, config), lifecycle, None).await,
        }
    }

    async fn greet(
        transport: impl Transport<RoleClient> + 'static,
        lifecycle: ClientLifecycleMode,
        process: Option<Process>,
    ) -> Result<Self, Error> {
        let inbox = Arc::new(Inbox::default());
        let watched = Watched(transport, inbox.clone());
        let greeting = Handler(inbox.clone()).serve_with_lifecycle(watched, lifecycle);
        let service = match greeting.await {
            Ok(service) => service,
            Err(error) => return Err(explained(error.into(), process.as_ref()).await),
        };
        let connection = Self {
            about: serde_json::to_value(service.peer_info()).unwrap_or_default(),
            peer: service.peer().clone(),
            service: Mutex::new(Some(service)),
            process,
            inbox,
            cancelling: Arc::default(),
        };
        connection.subscribe();
        Ok(connection)
    }

    /// From 2026-07-28 on, a server tells of changed lists only those who ask.
    fn subscribe(&self) {
        let announces = |list: &str| self.about["capabilities"][list]["listChanged"] == true;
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
        let inbox = self.inbox.clone();
        tokio::spawn(async move {
            while let Ok(mut changes) = peer.listen(filter.clone()).await {
                while let Ok(Some(_)) = changes.next().await {}
                sleep(RESUBSCRIBE).await;
                inbox.mark_stale();
            }
        });
    }

    pub fn has(&self, capability: &str) -> bool {
        self.about["capabilities"][capability].is_object()
    }

    pub fn is_open(&self) -> bool {
        !self.peer.is_transport_closed() && !self.process.as_ref().is_some_and(Process::has_ended)
    }

    /// Every page of `key`; nothing if the server has no such method.
    pub async fn list(&self, method: &str, key: &str) -> Result<Vec<Value>, Error> {
        let mut all = Vec::new();
        let mut cursors = HashSet::new();
        let mut seen = HashSet::new();
        let mut params = json!({});
        let mut bytes = 0;
        while cursors.len() < MOST_PAGES && bytes < MOST_LISTED_BYTES {
            let page = self.peer.send_request(request(method, &params)?).await;
            let page = match page.map_err(Error::from) {
                Ok(page) => serde_json::to_value(page).unwrap_or_default(),
                Err(error) if matches!(error.kind, Kind::Refused(METHOD_NOT_FOUND, _)) => {
                    return Ok(all);
                }
                Err(error) => return Err(explained(error, self.process.as_ref()).await),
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
        Err(Error::new(format!("its answer to `{method}` never ends")))
    }

    /// Ends the session or the program, politely at first.
    pub async fn close(&self) {
        let _ = timeout(GOODBYE, self.cancelling.write()).await;
        let service = self.service.lock().take();
        if let Some(mut service) = service {
            let _ = service.close_with_timeout(GOODBYE).await;
        }
        if let Some(process) = &self.process {
            process.stop().await;
        }
    }
}

fn request(method: &str, params: &Value) -> Result<ClientRequest, Error> {
    let request = serde_json::from_value(json!({ "method": method, "params": params }));
    request.map_err(|error| Error::new(format!("cannot ask for `{method}`: {error}")))
}

/// A broken pipe says little; how the program ended says more.
async fn explained(mut error: Error, process: Option<&Process>) -> Error {
    if let (Kind::Lost, Some(process)) = (&error.kind, process) {
        error.message = process.last_words().await;
    }
    error
}
