//! Handles each conversation's events in order, and different conversations' side by side.

use std::collections::{HashMap, VecDeque, hash_map::Entry};

use parking_lot::Mutex;
use serde_json::json;
use tenon_kit::serving::Server;

use crate::{
    Conversation, Event,
    desk::{Desk, tell},
};

const MOST_WAITING: usize = 256;

/// By conversation. There is an entry for as long as a task works it off.
#[derive(Default)]
struct Lanes(Mutex<HashMap<String, VecDeque<Event>>>);

/// Hands over what a platform heard, from within a Tokio runtime. It returns at once, so the caller
/// can go on reading the connection that the answers need. Leave out what the bot itself wrote.
pub fn receive(server: &Server, conversation: Conversation, event: impl Into<Event>) {
    let lanes = server.shared::<Lanes>();
    let mut lanes = lanes.0.lock();
    match lanes.entry(conversation.key()) {
        Entry::Occupied(lane) if lane.get().len() >= MOST_WAITING => {
            let error = "too many of this conversation's events wait";
            tell(server, &conversation, "failed", json!({ "error": error }));
        }
        Entry::Occupied(lane) => lane.into_mut().push_back(event.into()),
        Entry::Vacant(lane) => {
            lane.insert([event.into()].into());
            tokio::spawn(work_off(server.clone(), conversation));
        }
    }
}

async fn work_off(server: Server, conversation: Conversation) {
    let lanes = server.shared::<Lanes>();
    let key = conversation.key();
    while let Some(event) = lanes.next(&key) {
        let own = server.clone();
        let here = conversation.clone();
        // A task of its own, so that a channel's panic does not block the conversation for good.
        let handled = tokio::spawn(async move {
            let desk = Desk::open(&own, here).await?;
            desk.handle(event).await
        });
        if let Err(error) = handled.await.unwrap_or_else(|panic| Err(panic.into())) {
            let error = error.to_string();
            tell(&server, &conversation, "failed", json!({ "error": error }));
        }
    }
}

impl Lanes {
    fn next(&self, key: &str) -> Option<Event> {
        let mut lanes = self.0.lock();
        let event = lanes.get_mut(key)?.pop_front();
        if event.is_none() {
            lanes.remove(key);
        }
        event
    }
}
