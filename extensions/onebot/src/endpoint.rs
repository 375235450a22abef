//! Lets an implementation in, and reads its connection.

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_core::async_trait;
use tenon_kit::serving::{Handshake, Refusal, Server, Socket, SocketHandler, same_secret};

use crate::{
    NAME,
    event::{account, heard},
    link::{Link, Links},
};

pub(crate) struct Door {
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
    let bot = bot.ok_or_else(|| Refusal::new(400, "X-Self-ID must be the bot's QQ number"))?;
    let role = handshake.header("x-client-role").unwrap_or("universal");
    let role = match role.trim().to_ascii_lowercase().as_str() {
        "universal" => Role::Universal,
        "api" => Role::Api,
        "event" => Role::Event,
        _ => {
            let why = "X-Client-Role must be Universal, API or Event";
            return Err(Refusal::new(400, why));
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
impl SocketHandler for Door {
    fn accept(&self, handshake: &Handshake) -> Result<(), Refusal> {
        let Some(token) = &self.token else {
            let why = "the variable that `access_token_env` names is not set on the server";
            return Err(Refusal::new(503, why));
        };
        match given_token(handshake) {
            None => Err(Refusal::new(401, "the access token is missing")),
            Some(given) if same_secret(given, token) => peer(handshake).map(drop),
            Some(_) => Err(Refusal::new(403, "the access token is wrong")),
        }
    }

    async fn serve(&self, mut socket: Socket, handshake: Handshake, server: Server) {
        let Ok((bot, role)) = peer(&handshake) else {
            return;
        };
        let link = Arc::new(Link::new(&bot, socket.sender()));
        let _open = Open::new(&server, &link, role);
        while let Some(frame) = socket.recv().await {
            let Ok(frame @ Value::Object(_)) = serde_json::from_str(&frame) else {
                let news = json!({ "bot": bot, "error": "a frame is not a JSON object" });
                tenon_chat::tell(&server, NAME, "failed", news);
                continue;
            };
            if frame.get("post_type").is_none() {
                link.settle(frame);
            } else if role != Role::Api
                && let Some((conversation, event)) = heard(&frame, &bot, &server.shared::<Links>())
            {
                tenon_chat::receive(&server, conversation, event);
            }
        }
    }
}

/// A connection, listed until this is dropped: the server may drop `serve` where it waits.
struct Open {
    server: Server,
    link: Arc<Link>,
}

impl Open {
    fn new(server: &Server, link: &Arc<Link>, role: Role) -> Self {
        tenon_chat::tell(server, NAME, "connected", json!({ "bot": link.bot }));
        if role != Role::Event {
            server.shared::<Links>().add(link);
            let server = server.clone();
            tokio::spawn(async move { tenon_chat::connected(&server).await });
        }
        Self {
            server: server.clone(),
            link: link.clone(),
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.server.shared::<Links>().remove(&self.link);
        let news = json!({ "bot": self.link.bot });
        tenon_chat::tell(&self.server, NAME, "disconnected", news);
    }
}
