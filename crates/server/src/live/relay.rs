//! News for the clients of other processes, over the store's bus. None of it is stored, and all
//! that matters of it is in the journal too, so it may be lost.

use std::{collections::HashMap, mem::take, sync::Arc, time::Duration};

use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_agent::{Event, Session, store::Bus};
use tokio::sync::Notify;

use super::{Audience, Failure};
use crate::app::App;

/// What comes in this time goes in one message.
const GATHER: Duration = Duration::from_millis(30);
/// More than this that waits to be sent is dropped.
const BACKLOG_BYTES: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Item {
    /// What a run tells as it goes.
    Event {
        session: String,
        run: Arc<str>,
        step: u32,
        event: Event,
    },
    /// A broadcast.
    Message {
        channel: String,
        audience: Audience,
        data: Value,
    },
    Failure(Failure),
}

#[derive(Deserialize)]
struct Batch {
    node: Arc<str>,
    /// From 1. One that is skipped was lost.
    number: u64,
    items: Vec<Item>,
}

#[derive(Default)]
struct Waiting {
    /// Items in JSON, each followed by a comma.
    items: String,
    number: u64,
}

pub(crate) struct Relay {
    bus: Arc<dyn Bus>,
    node: String,
    waiting: Mutex<Waiting>,
    wake: Notify,
}

impl Relay {
    pub fn new(bus: Arc<dyn Bus>) -> Self {
        Self {
            bus,
            node: Session::new_id(),
            waiting: Mutex::default(),
            wake: Notify::new(),
        }
    }

    pub fn send(&self, item: &Item) {
        let item = serde_json::to_string(item);
        let mut waiting = self.waiting.lock();
        match item {
            Ok(item) if waiting.items.len() + item.len() < BACKLOG_BYTES => {
                waiting.items.extend([&item, ","]);
            }
            _ => {
                waiting.items.clear();
                waiting.number += 1;
            }
        }
        self.wake.notify_one();
    }

    pub async fn keep_sending(&self) {
        loop {
            self.wake.notified().await;
            let (items, number) = {
                let mut waiting = self.waiting.lock();
                waiting.number += 1;
                (take(&mut waiting.items), waiting.number)
            };
            let node = json!(self.node);
            let items = items.trim_end_matches(',');
            let batch = format!(r#"{{"node":{node},"number":{number},"items":[{items}]}}"#);
            // A store that is down says so itself.
            _ = self.bus.send(batch).await;
            tokio::time::sleep(GATHER).await;
        }
    }

    pub async fn keep_listening(&self, app: &App) {
        let mut heard = self.bus.listen();
        let mut latest = HashMap::new();
        while let Some(text) = heard.next().await {
            let batch = serde_json::from_str::<Batch>(&text).ok();
            let Some(batch) = batch.filter(|batch| *batch.node != self.node) else {
                continue;
            };
            if latest.insert(batch.node.clone(), batch.number).unwrap_or(0) + 1 != batch.number {
                app.runner.feeds.note_gap(&batch.node);
            }
            for item in batch.items {
                match item {
                    Item::Event {
                        session,
                        run,
                        step,
                        event,
                    } => {
                        if let Some(feed) = app.runner.feeds.find(&session) {
                            feed.publish_from(&batch.node, run, step, &event);
                        }
                    }
                    Item::Message {
                        channel,
                        audience,
                        data,
                    } => app.hub.send(&channel, &audience, &data),
                    Item::Failure(failure) => app.news.tell_failure(failure),
                }
            }
        }
    }
}
