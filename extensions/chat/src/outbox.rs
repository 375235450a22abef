//! Replies on their way. They are stored first, so that they outlast a lost connection, a reload
//! and a restart, and can come from a process that has no connection.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_core::{BoxError, Image, Session, store::StoreError};
use tenon_kit::serving::Server;

use crate::{
    Channel, Conversation, Outgoing, SendError,
    conversation::Address,
    extension::ChatState,
    handler::{channel, notify},
    now,
    recent::keep_latest,
    since,
    split::split,
};

const OUTBOX: &str = "outbox";
const MOST_REPLIES: usize = 100;
/// A message may itself be what breaks the connection.
const MOST_INTERRUPTIONS: u32 = 3;

/// One conversation's replies, oldest first.
#[derive(Serialize, Deserialize)]
struct Outbox {
    to: Conversation,
    #[serde(rename = "letters")]
    replies: VecDeque<Reply>,
}

/// What is left to send of one reply.
#[derive(Clone, Serialize, Deserialize)]
struct Reply {
    id: String,
    at: u64,
    text: String,
    images: VecDeque<Image>,
    reply_to: Option<String>,
    interruptions: u32,
}

impl Reply {
    fn take_piece(&mut self, most: usize) -> Option<Outgoing> {
        self.interruptions = 0;
        while !self.text.is_empty() {
            let (text, rest) = split(&self.text, most);
            let text = text.to_owned();
            self.text = rest.to_owned();
            if !text.is_empty() {
                let reply_to = self.reply_to.take();
                return Some(Outgoing::text(text, reply_to));
            }
        }
        self.images.pop_front().map(Outgoing::Image)
    }

    fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.images.is_empty()
    }
}

/// The outboxes that a task is sending, and whether it must look again before it ends.
#[derive(Default)]
struct Senders(Mutex<HashMap<String, bool>>);

/// Says that a channel can send again, so that the replies which wait go out at once.
pub async fn connected(server: &Server) {
    if let Some(chats) = server
        .agent()
        .await
        .ok()
        .and_then(|agent| ChatState::of(&agent).ok())
    {
        // The next poll tries again, and reports it.
        let _ = chats.send_waiting(server).await;
    }
}

impl ChatState {
    pub async fn say(&self, to: &Address, text: String) -> Result<(), BoxError> {
        self.post(to, text, Vec::new()).await
    }

    pub async fn post(
        &self,
        to: &Address,
        text: String,
        images: Vec<Image>,
    ) -> Result<(), BoxError> {
        let reply = Reply {
            id: Session::new_id(),
            at: now(),
            text,
            images: images.into(),
            reply_to: to.message.clone().filter(|_| to.conversation.is_group),
            interruptions: 0,
        };
        if reply.is_empty() {
            return Ok(());
        }
        let mut was_full = false;
        let adding = self.change_outbox(&to.conversation, |replies| {
            was_full = replies.len() >= MOST_REPLIES;
            replies.push_back(reply.clone());
            keep_latest(replies, MOST_REPLIES);
        });
        adding.await?;
        if was_full {
            self.report_loss(&to.conversation, "too many replies wait");
        }
        if let Some(server) = self.server() {
            self.start_sending(&server, to.conversation.key());
        }
        Ok(())
    }

    pub async fn send_waiting(&self, server: &Server) -> Result<(), BoxError> {
        for key in self.table(OUTBOX).keys().await? {
            self.start_sending(server, key);
        }
        Ok(())
    }

    /// There is one task for each outbox, across reloads, so that its messages go in order and once.
    fn start_sending(&self, server: &Server, key: String) {
        let senders = server.shared::<Senders>();
        if senders.0.lock().insert(key.clone(), true).is_some() {
            return;
        }
        let server = server.clone();
        let host = self.host.clone();
        tokio::spawn(async move {
            while senders.should_send_again(&key) {
                let sent = tokio::spawn(send_outbox(server.clone(), key.clone())).await;
                if let Err(error) = sent.unwrap_or_else(|panic| Err(panic.into())) {
                    host.report("send", error, "tried again later");
                }
            }
        });
    }

    /// Sends the reply's next piece, and gives what is left; nothing if the reply must wait.
    async fn send_piece(
        &self,
        server: &Server,
        channel: &dyn Channel,
        to: &Conversation,
        reply: &Reply,
    ) -> Option<Reply> {
        let mut rest = reply.clone();
        let Some(piece) = rest.take_piece(channel.max_chars()) else {
            return Some(rest);
        };
        let event = match &piece {
            Outgoing::Text { text, .. } => json!({ "text": text }),
            Outgoing::Image(image) => json!({ "image": image.media_type }),
            _ => json!({}),
        };
        match channel.send(to, piece, server).await {
            Ok(()) => notify(server, to, "sent", event),
            Err(SendError::Interrupted) if reply.interruptions + 1 < MOST_INTERRUPTIONS => {
                rest.clone_from(reply);
                rest.interruptions += 1;
            }
            Err(SendError::Interrupted) => self.report_loss(to, "the connection broke each time"),
            Err(SendError::Failed(why)) => self.report_loss(to, &why),
            Err(_) => return None,
        }
        Some(rest)
    }

    fn report_loss(&self, to: &Conversation, why: &str) {
        let error = format!("to {}: {why}", to.key());
        self.host.report("send", error, "reply dropped");
        if let Some(server) = self.server() {
            notify(&server, to, "failed", json!({ "error": why }));
        }
    }

    async fn change_outbox(
        &self,
        to: &Conversation,
        mut how: impl FnMut(&mut VecDeque<Reply>),
    ) -> Result<(), BoxError> {
        let table = self.table(OUTBOX);
        let key = to.key();
        let changing = table.update(&key, |outbox: Option<Outbox>| {
            let mut replies = outbox.map(|outbox| outbox.replies).unwrap_or_default();
            how(&mut replies);
            let to = to.clone();
            Outbox { to, replies }
        });
        Ok(changing.await.map(drop)?)
    }
}

impl Senders {
    fn should_send_again(&self, key: &str) -> bool {
        let mut all = self.0.lock();
        let again = all.get_mut(key).is_some_and(std::mem::take);
        if !again {
            all.remove(key);
        }
        again
    }
}

async fn send_outbox(server: Server, key: String) -> Result<(), BoxError> {
    // While the server stops, or chat is switched off, the replies wait.
    let Ok(agent) = server.agent().await else {
        return Ok(());
    };
    let Ok(chats) = ChatState::of(&agent) else {
        return Ok(());
    };
    // Every server of the store may be able to reach the platform, and only one must send.
    let _lease = match agent.store().lease(&format!("outbox:{key}")).await {
        Err(StoreError::Busy(_)) => return Ok(()),
        leased => leased?,
    };
    let table = chats.table(OUTBOX);
    while let Some(outbox) = table.get::<Outbox>(&key).await? {
        let Some(reply) = outbox.replies.front() else {
            table.replace(&key, Some(&json!(outbox)), None).await?;
            continue;
        };
        let mut rest = None;
        if since(reply.at) > chats.settings.reply_lifetime {
            chats.report_loss(
                &outbox.to,
                "the bot was not connected within `reply_lifetime`",
            );
        } else {
            let Some(channel) = channel(&agent, &outbox.to.channel) else {
                break;
            };
            let Some(left) = chats
                .send_piece(&server, &*channel, &outbox.to, reply)
                .await
            else {
                break;
            };
            rest = Some(left).filter(|left| !left.is_empty());
        }
        let updating = chats.change_outbox(&outbox.to, |replies| {
            if replies.pop_front_if(|first| first.id == reply.id).is_some()
                && let Some(rest) = &rest
            {
                replies.push_front(rest.clone());
            }
        });
        updating.await?;
    }
    Ok(())
}
