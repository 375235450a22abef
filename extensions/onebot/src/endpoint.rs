//! Lets an implementation in, and reads its connection.

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_core::async_trait;
use tenon_kit::serving::{
    Handshake, Refusal, RefusalKind, Server, Socket, SocketHandler, same_secret,
};

use crate::{
    NAME,
    connection::{Connection, Connections},
    event::{account, parse_event},
};

pub(crate) struct OneBotHandler {
    /// None if its variable is not set.
    pub token: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Universal,
    Api,
    Event,
}

/// The bot's account, and what the connection carries.
fn peer(handshake: &Handshake) -> Result<(String, Role), Refusal> {
    let bot = handshake
        .header("x-self-id")
        .and_then(|id| account(&id.trim().into()));
    let bot = bot.ok_or_else(|| {
        Refusal::of(
            RefusalKind::Invalid,
            "X-Self-ID must be the bot's QQ number",
        )
    })?;
    let role = handshake.header("x-client-role").unwrap_or("universal");
    let role = match role.trim().to_ascii_lowercase().as_str() {
        "universal" => Role::Universal,
        "api" => Role::Api,
        "event" => Role::Event,
        _ => {
            let why = "X-Client-Role must be Universal, API or Event";
            return Err(Refusal::of(RefusalKind::Invalid, why));
        }
    };
    Ok((bot, role))
}

/// The specification says `Bearer`; implementations that descend from CQHTTP say `Token`.
fn given_token(handshake: &Handshake) -> Option<&str> {
    let older = || handshake.header("authorization")?.strip_prefix("Token ");
    let in_header = handshake.bearer().or_else(older);
    in_header.or_else(|| handshake.query("access_token"))
}

#[async_trait]
impl SocketHandler for OneBotHandler {
    fn accept(&self, handshake: &Handshake) -> Result<(), Refusal> {
        let Some(token) = &self.token else {
            let why = "the variable that `access_token_env` names is not set on the server";
            return Err(Refusal::of(RefusalKind::Unavailable, why));
        };
        match given_token(handshake) {
            None => Err(Refusal::of(
                RefusalKind::Unauthorized,
                "the access token is missing",
            )),
            Some(given) if same_secret(given, token) => peer(handshake).map(drop),
            Some(_) => Err(Refusal::of(
                RefusalKind::Forbidden,
                "the access token is wrong",
            )),
        }
    }

    async fn serve(&self, mut socket: Socket, handshake: Handshake, server: Server) {
        let Ok((bot, role)) = peer(&handshake) else {
            return;
        };
        let connection = Arc::new(Connection::new(&bot, socket.sender()));
        let _registration = Registration::new(&server, &connection, role);
        while let Some(frame) = socket.recv().await {
            let Ok(frame @ Value::Object(_)) = serde_json::from_str(&frame) else {
                let fields = json!({ "bot": bot, "error": "a frame is not a JSON object" });
                tenon_chat::notify_admins(&server, NAME, "failed", fields);
                continue;
            };
            if frame.get("post_type").is_none() {
                connection.deliver_answer(frame);
            } else if role != Role::Api
                && let Some((conversation, event)) =
                    parse_event(&frame, &bot, &server.shared::<Connections>())
            {
                tenon_chat::receive(&server, conversation, event);
            }
        }
    }
}

/// A connection, listed until this is dropped: the server may drop `serve` where it waits.
struct Registration {
    server: Server,
    connection: Arc<Connection>,
}

impl Registration {
    fn new(server: &Server, connection: &Arc<Connection>, role: Role) -> Self {
        tenon_chat::notify_admins(server, NAME, "connected", json!({ "bot": connection.bot }));
        if role != Role::Event {
            server.shared::<Connections>().add(connection);
            let server = server.clone();
            tokio::spawn(async move { tenon_chat::connected(&server).await });
        }
        Self {
            server: server.clone(),
            connection: connection.clone(),
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.server.shared::<Connections>().remove(&self.connection);
        let fields = json!({ "bot": self.connection.bot });
        tenon_chat::notify_admins(&self.server, NAME, "disconnected", fields);
    }
}
