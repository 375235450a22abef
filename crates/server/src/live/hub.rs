//! Who is subscribed to which channel. Sending never waits.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use axum::extract::ws::Utf8Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_agent::{
    Agent, CancellationToken, Host, User,
    serving::{ADMIN, Broadcast, Channel, Web},
};
use tokio::sync::{
    OwnedSemaphorePermit, Semaphore,
    broadcast::{Receiver, error::RecvError},
    mpsc,
};

use super::{Relay, Relayed};

/// How far a client may fall behind before it is dropped.
const BACKLOG_BYTES: u32 = 4 << 20;
/// What a queued message costs beside its text.
const OVERHEAD: usize = 128;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Audience {
    Everyone,
    Admins,
    /// This user, and admins.
    User(String),
}

/// A message, and its share of the client's backlog.
pub(super) type Queued = (Utf8Bytes, OwnedSemaphorePermit);

pub(super) struct Client {
    pub user: User,
    pub dropped: CancellationToken,
    queue: mpsc::UnboundedSender<Queued>,
    room: Arc<Semaphore>,
}

impl Client {
    pub fn new(user: User) -> (Arc<Self>, mpsc::UnboundedReceiver<Queued>) {
        let (queue, receiver) = mpsc::unbounded_channel();
        let client = Self {
            user,
            dropped: CancellationToken::new(),
            queue,
            room: Arc::new(Semaphore::new(BACKLOG_BYTES as usize)),
        };
        (Arc::new(client), receiver)
    }

    fn is_among(&self, audience: &Audience) -> bool {
        match audience {
            Audience::Everyone => true,
            Audience::User(id) if *id == self.user.id => true,
            _ => self.user.has_role(ADMIN),
        }
    }

    fn offer(&self, text: &Utf8Bytes) {
        let size = u32::try_from(text.len() + OVERHEAD).unwrap_or(u32::MAX);
        let room = self
            .room
            .clone()
            .try_acquire_many_owned(size.min(BACKLOG_BYTES / 2));
        if !room.is_ok_and(|room| self.queue.send((text.clone(), room)).is_ok()) {
            self.dropped.cancel();
        }
    }
}

#[derive(Default)]
pub(crate) struct Hub {
    clients: Mutex<HashMap<String, Vec<Arc<Client>>>>,
    /// Set if the store has a bus.
    pub relay: OnceLock<Arc<Relay>>,
    /// A worker has no clients, so its broadcasts go to the servers.
    is_worker: bool,
}

impl Hub {
    pub fn new(is_worker: bool) -> Self {
        Self {
            is_worker,
            ..Self::default()
        }
    }

    /// Sends to the clients of other processes too.
    pub fn send_everywhere(&self, channel: &str, audience: Audience, data: &impl Serialize) {
        self.send(channel, &audience, data);
        if let Some(relay) = self.relay.get() {
            let channel = channel.to_owned();
            relay.send(&Relayed::Message {
                channel,
                audience,
                data: json!(data),
            });
        }
    }

    pub fn send(&self, channel: &str, audience: &Audience, data: &impl Serialize) {
        let clients = self
            .clients
            .lock()
            .get(channel)
            .cloned()
            .unwrap_or_default();
        if clients.is_empty() {
            return;
        }
        let text = json!({ "type": "message", "channel": channel, "data": data });
        let text = Utf8Bytes::from(text.to_string());
        let wanted = clients.iter().filter(|client| client.is_among(audience));
        wanted.for_each(|client| client.offer(&text));
    }

    pub(super) fn subscribe(&self, channel: &str, client: &Arc<Client>) {
        let mut all = self.clients.lock();
        let clients = all.entry(channel.to_owned()).or_default();
        if !clients.iter().any(|other| Arc::ptr_eq(other, client)) {
            clients.push(client.clone());
        }
    }

    /// From `channel`, or with `None` from all.
    pub(super) fn unsubscribe(&self, channel: Option<&str>, client: &Arc<Client>) {
        self.clients.lock().retain(|name, clients| {
            if channel.is_none_or(|channel| channel == name) {
                clients.retain(|other| !Arc::ptr_eq(other, client));
            }
            !clients.is_empty()
        });
    }

    /// Passes on what the agent's extensions broadcast, until it unloads.
    pub fn forward_broadcasts(self: &Arc<Self>, agent: &Agent) {
        for (host, web) in agent.contributions::<Web>() {
            let passing =
                self.clone()
                    .forward_from(host.clone(), web.channels.clone(), web.subscribe());
            tokio::spawn(host.closing().run_until_cancelled_owned(passing));
        }
    }

    async fn forward_from(
        self: Arc<Self>,
        host: Host,
        channels: Vec<Channel>,
        mut sent: Receiver<Broadcast>,
    ) {
        let full_name = |channel: &Channel| format!("{}/{}", host.name(), channel.name);
        loop {
            let Broadcast { channel, data, .. } = match sent.recv().await {
                Ok(broadcast) => broadcast,
                Err(RecvError::Closed) => return,
                Err(RecvError::Lagged(count)) => {
                    host.report(
                        "broadcast",
                        format!("{count} messages came too fast"),
                        "subscribers dropped",
                    );
                    // They have missed something, and get a fresh snapshot when they come back.
                    let all = self.clients.lock();
                    let clients = channels
                        .iter()
                        .filter_map(|channel| all.get(&full_name(channel)));
                    clients.flatten().for_each(|client| client.dropped.cancel());
                    continue;
                }
            };
            match channels.iter().find(|declared| declared.name == channel) {
                Some(channel) => {
                    let audience = if channel.admin {
                        Audience::Admins
                    } else {
                        Audience::Everyone
                    };
                    if self.is_worker {
                        self.send_everywhere(&full_name(channel), audience, &data)
                    } else {
                        self.send(&full_name(channel), &audience, &data)
                    }
                }
                None => host.report(
                    "broadcast",
                    format!("it declares no channel `{channel}`"),
                    "not sent",
                ),
            }
        }
    }
}
