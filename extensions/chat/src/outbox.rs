//! Replies on their way. They are stored first, so that they outlast a lost connection, a reload
//! and a restart, and can come from a process that has no connection.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_core::{BoxError, Image, Session};
use tenon_kit::serving::Server;

use crate::{
    Channel, Conversation, Outgoing, SendError,
    conversation::Address,
    desk::{channel, tell},
    extension::Chats,
    now,
    recent::keep_latest,
    since,
    split::split,
};

const OUTBOX: &str = "outbox";
const MOST_LETTERS: usize = 100;
/// A message may itself be what breaks the connection.
const MOST_INTERRUPTIONS: u32 = 3;

/// One conversation's letters, oldest first.
#[derive(Serialize, Deserialize)]
struct Tray {
    to: Conversation,
    letters: VecDeque<Letter>,
}

/// What is left to send of one reply.
#[derive(Clone, Serialize, Deserialize)]
struct Letter {
    id: String,
    at: u64,
    text: String,
    images: VecDeque<Image>,
    reply_to: Option<String>,
    interruptions: u32,
}

impl Letter {
    fn take_piece(&mut self, most: usize) -> Option<Outgoing> {
        self.interruptions = 0;
        while !self.text.is_empty() {
            let (text, rest) = split(&self.text, most);
            let text = text.to_owned();
            self.text = rest.to_owned();
            if !text.is_empty() {
                let reply_to = self.reply_to.take();
                return Some(Outgoing::Text { text, reply_to });
            }
        }
        self.images.pop_front().map(Outgoing::Image)
    }

    fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.images.is_empty()
    }
}

/// The trays that a task is sending, and whether it must look again before it ends.
#[derive(Default)]
struct Couriers(Mutex<HashMap<String, bool>>);

/// Says that a channel can send again, so that the replies which wait go out at once.
pub async fn connected(server: &Server) {
    if let Some(chats) = server
        .agent()
        .await
        .ok()
        .and_then(|agent| Chats::of(&agent).ok())
    {
        // The next poll tries again, and reports it.
        let _ = chats.send_waiting(server).await;
    }
}

impl Chats {
    pub async fn say(&self, to: &Address, text: String) -> Result<(), BoxError> {
        self.post(to, text, Vec::new()).await
    }

    pub async fn post(
        &self,
        to: &Address,
        text: String,
        images: Vec<Image>,
    ) -> Result<(), BoxError> {
        let letter = Letter {
            id: Session::new_id(),
            at: now(),
            text,
            images: images.into(),
            reply_to: to.message.clone().filter(|_| to.conversation.is_group),
            interruptions: 0,
        };
        if letter.is_empty() {
            return Ok(());
        }
        let mut was_full = false;
        let adding = self.change_tray(&to.conversation, |letters| {
            was_full = letters.len() >= MOST_LETTERS;
            letters.push_back(letter.clone());
            keep_latest(letters, MOST_LETTERS);
        });
        adding.await?;
        if was_full {
            self.report_loss(&to.conversation, "too many replies wait");
        }
        if let Some(server) = self.server() {
            self.dispatch(&server, to.conversation.key());
        }
        Ok(())
    }

    pub async fn send_waiting(&self, server: &Server) -> Result<(), BoxError> {
        for key in self.table(OUTBOX).keys().await? {
            self.dispatch(server, key);
        }
        Ok(())
    }

    /// One task a tray, across reloads, so that its messages go in order and once.
    fn dispatch(&self, server: &Server, key: String) {
        let couriers = server.shared::<Couriers>();
        if couriers.0.lock().insert(key.clone(), true).is_some() {
            return;
        }
        let server = server.clone();
        let host = self.host.clone();
        tokio::spawn(async move {
            while couriers.has_round(&key) {
                let sent = tokio::spawn(send_tray(server.clone(), key.clone())).await;
                if let Err(error) = sent.unwrap_or_else(|panic| Err(panic.into())) {
                    host.report("send", error, "tried again later");
                }
            }
        });
    }

    /// Sends the letter's next piece, and gives what is left; nothing if the letter must wait.
    async fn send_piece(
        &self,
        server: &Server,
        channel: &dyn Channel,
        to: &Conversation,
        letter: &Letter,
    ) -> Option<Letter> {
        let mut rest = letter.clone();
        let Some(piece) = rest.take_piece(channel.max_chars()) else {
            return Some(rest);
        };
        let news = match &piece {
            Outgoing::Text { text, .. } => json!({ "text": text }),
            Outgoing::Image(image) => json!({ "image": image.media_type }),
        };
        match channel.send(to, piece, server).await {
            Ok(()) => tell(server, to, "sent", news),
            Err(SendError::Offline) => return None,
            Err(SendError::Interrupted) if letter.interruptions + 1 < MOST_INTERRUPTIONS => {
                rest.clone_from(letter);
                rest.interruptions += 1;
            }
            Err(SendError::Interrupted) => self.report_loss(to, "the connection broke each time"),
            Err(SendError::Failed(why)) => self.report_loss(to, &why),
        }
        Some(rest)
    }

    fn report_loss(&self, to: &Conversation, why: &str) {
        let error = format!("to {}: {why}", to.key());
        self.host.report("send", error, "reply dropped");
        if let Some(server) = self.server() {
            tell(&server, to, "failed", json!({ "error": why }));
        }
    }

    async fn change_tray(
        &self,
        to: &Conversation,
        mut how: impl FnMut(&mut VecDeque<Letter>),
    ) -> Result<(), BoxError> {
        let table = self.table(OUTBOX);
        let key = to.key();
        let changing = table.update(&key, |tray: Option<Tray>| {
            let mut letters = tray.map(|tray| tray.letters).unwrap_or_default();
            how(&mut letters);
            let to = to.clone();
            Tray { to, letters }
        });
        Ok(changing.await.map(drop)?)
    }
}

impl Couriers {
    fn has_round(&self, key: &str) -> bool {
        let mut all = self.0.lock();
        let again = all.get_mut(key).is_some_and(std::mem::take);
        if !again {
            all.remove(key);
        }
        again
    }
}

async fn send_tray(server: Server, key: String) -> Result<(), BoxError> {
    // While the server stops, or chat is switched off, the letters wait.
    let Ok(agent) = server.agent().await else {
        return Ok(());
    };
    let Ok(chats) = Chats::of(&agent) else {
        return Ok(());
    };
    let table = chats.table(OUTBOX);
    while let Some(tray) = table.get::<Tray>(&key).await? {
        let Some(letter) = tray.letters.front() else {
            table.replace(&key, Some(&json!(tray)), None).await?;
            continue;
        };
        let mut rest = None;
        if since(letter.at) > chats.settings.reply_lifetime {
            chats.report_loss(
                &tray.to,
                "the bot was not connected within `reply_lifetime`",
            );
        } else {
            let Some(channel) = channel(&agent, &tray.to.channel) else {
                break;
            };
            let Some(left) = chats.send_piece(&server, &*channel, &tray.to, letter).await else {
                break;
            };
            rest = Some(left).filter(|left| !left.is_empty());
        }
        let settling = chats.change_tray(&tray.to, |letters| {
            if letters
                .pop_front_if(|first| first.id == letter.id)
                .is_some()
                && let Some(rest) = &rest
            {
                letters.push_front(rest.clone());
            }
        });
        settling.await?;
    }
    Ok(())
}
