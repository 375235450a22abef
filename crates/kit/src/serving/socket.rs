//! A WebSocket endpoint with authentication of its own, such as a chat platform's.

use std::{collections::BTreeMap, fmt, hint::black_box, sync::Arc};

use tenon_core::async_trait;
use tokio::sync::mpsc;

use crate::serving::{Refusal, Server};

/// A contribution: `handler` answers WebSocket requests for `path`. It takes `intercept`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Endpoint {
    /// From the server's root, such as `/onebot/v11/ws`. The server's own paths come first.
    pub path: String,
    /// Lets a peer in, and talks to it.
    pub handler: Arc<dyn SocketHandler>,
}

impl Endpoint {
    /// An endpoint at `path`.
    pub fn new(path: impl Into<String>, handler: impl SocketHandler) -> Self {
        Self {
            path: path.into(),
            handler: Arc::new(handler),
        }
    }
}

/// Authenticates and serves the connections of an [`Endpoint`].
#[async_trait]
pub trait SocketHandler: Send + Sync + 'static {
    /// Whether this peer may connect. After a reload the new agent's handler is asked about each
    /// open connection, which is closed if it refuses.
    fn accept(&self, handshake: &Handshake) -> Result<(), Refusal>;

    /// Talks to the peer. The connection closes when this returns.
    async fn serve(&self, socket: Socket, handshake: Handshake, server: Server);
}

/// The request that opens a connection.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Handshake {
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The query's parameters, decoded.
    pub query: BTreeMap<String, String>,
}

impl Handshake {
    /// The header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .get(&name.to_ascii_lowercase())
            .map(String::as_str)
    }

    /// The query's parameter of this name.
    pub fn query(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    /// The token of `Authorization: Bearer TOKEN`.
    pub fn bearer(&self) -> Option<&str> {
        let (scheme, token) = self.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
    }
}

/// Shows no values, since they hold credentials.
impl fmt::Debug for Handshake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handshake").finish_non_exhaustive()
    }
}

/// Compares in a time that does not tell how much of a guess was right.
pub fn same_secret(given: &str, real: &str) -> bool {
    let pairs = given.bytes().zip(real.bytes());
    let differences = pairs.fold(0, |all, (a, b)| black_box(all | (a ^ b)));
    differences == 0 && given.len() == real.len()
}

/// A connection's text messages.
#[derive(Debug)]
pub struct Socket {
    incoming: mpsc::Receiver<String>,
    outgoing: SocketSender,
}

impl Socket {
    /// A socket over two queues, whose other ends a server or a test holds.
    pub fn new(incoming: mpsc::Receiver<String>, outgoing: mpsc::Sender<String>) -> Self {
        let outgoing = SocketSender(outgoing);
        Self { incoming, outgoing }
    }

    /// The peer's next message; `None` once the connection has closed.
    pub async fn recv(&mut self) -> Option<String> {
        self.incoming.recv().await
    }

    /// Sends to the peer, from any task.
    pub fn sender(&self) -> SocketSender {
        self.outgoing.clone()
    }
}

/// The sending half of a [`Socket`].
#[derive(Debug, Clone)]
pub struct SocketSender(mpsc::Sender<String>);

impl SocketSender {
    /// Queues a message. False if the connection has closed.
    pub async fn send(&self, text: impl Into<String>) -> bool {
        self.0.send(text.into()).await.is_ok()
    }

    /// Whether the connection has closed.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}
