//! Handles each conversation's events in order, and different conversations' side by side.

use std::collections::{HashMap, VecDeque, hash_map::Entry};

use parking_lot::Mutex;
use serde_json::json;
use tenon_kit::serving::Server;

use crate::{
    Conversation, Event,
    handler::{Handler, notify},
};

const MOST_WAITING: usize = 256;

/// By conversation. There is an entry for as long as a task drains it.
#[derive(Default)]
struct Queues(Mutex<HashMap<String, VecDeque<Event>>>);

/// Hands over what a platform received, from within a Tokio runtime. It returns at once, so the caller
/// can go on reading the connection that the answers need. Leave out what the bot itself wrote.
pub fn receive(server: &Server, conversation: Conversation, event: impl Into<Event>) {
    let queues = server.shared::<Queues>();
    let mut queues = queues.0.lock();
    match queues.entry(conversation.key()) {
        Entry::Occupied(queue) if queue.get().len() >= MOST_WAITING => {
            let error = "too many of this conversation's events wait";
            notify(server, &conversation, "failed", json!({ "error": error }));
        }
        Entry::Occupied(queue) => queue.into_mut().push_back(event.into()),
        Entry::Vacant(queue) => {
            queue.insert([event.into()].into());
            tokio::spawn(drain(server.clone(), conversation));
        }
    }
}

async fn drain(server: Server, conversation: Conversation) {
    let queues = server.shared::<Queues>();
    let key = conversation.key();
    while let Some(event) = queues.next(&key) {
        let task_server = server.clone();
        let task_conversation = conversation.clone();
        // A task of its own, so that a channel's panic does not block the conversation for good.
        let handled = tokio::spawn(async move {
            let handler = Handler::new(&task_server, task_conversation).await?;
            handler.handle(event).await
        });
        if let Err(error) = handled.await.unwrap_or_else(|panic| Err(panic.into())) {
            let error = error.to_string();
            notify(&server, &conversation, "failed", json!({ "error": error }));
        }
    }
}

impl Queues {
    fn next(&self, key: &str) -> Option<Event> {
        let mut queues = self.0.lock();
        let event = queues.get_mut(key)?.pop_front();
        if event.is_none() {
            queues.remove(key);
        }
        event
    }
}
