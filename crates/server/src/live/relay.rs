//! Sends live events to the clients of other processes, over the store's bus. They may be lost:
//! all that matters of them is in the journal too.

use std::{collections::HashMap, mem::take, sync::Arc, time::Duration};

use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_agent::{Session, store::Bus};
use tenon_runtime::RemoteEvent;
use tokio::sync::Notify;

use super::{Audience, Failure};
use crate::app::App;

/// What comes in this time goes in one message.
const BATCH_TIME: Duration = Duration::from_millis(30);
/// More than this that waits to be sent is dropped.
const BACKLOG_BYTES: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Relayed {
    /// A live event of a run on a worker.
    Event(RemoteEvent),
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
    items: Vec<Relayed>,
}

#[derive(Default)]
struct Unsent {
    /// Items in JSON, each followed by a comma.
    items: String,
    number: u64,
}

pub(crate) struct Relay {
    bus: Arc<dyn Bus>,
    node: String,
    unsent: Mutex<Unsent>,
    wake: Notify,
}

impl Relay {
    pub fn new(bus: Arc<dyn Bus>) -> Self {
        Self {
            bus,
            node: Session::new_id(),
            unsent: Mutex::default(),
            wake: Notify::new(),
        }
    }

    pub fn send(&self, item: &Relayed) {
        let item = serde_json::to_string(item);
        let mut unsent = self.unsent.lock();
        match item {
            Ok(item) if unsent.items.len() + item.len() < BACKLOG_BYTES => {
                unsent.items.extend([&item, ","]);
            }
            _ => {
                unsent.items.clear();
                unsent.number += 1;
            }
        }
        self.wake.notify_one();
    }

    pub async fn keep_sending(&self) {
        loop {
            self.wake.notified().await;
            let (items, number) = {
                let mut unsent = self.unsent.lock();
                unsent.number += 1;
                (take(&mut unsent.items), unsent.number)
            };
            let node = json!(self.node);
            let items = items.trim_end_matches(',');
            let batch = format!(r#"{{"node":{node},"number":{number},"items":[{items}]}}"#);
            // A store that is down says so itself.
            _ = self.bus.send(batch).await;
            tokio::time::sleep(BATCH_TIME).await;
        }
    }

    pub async fn keep_listening(&self, app: &App) {
        let mut batches = self.bus.listen();
        let mut latest = HashMap::new();
        while let Some(text) = batches.next().await {
            let batch = serde_json::from_str::<Batch>(&text).ok();
            let Some(batch) = batch.filter(|batch| *batch.node != self.node) else {
                continue;
            };
            if latest.insert(batch.node.clone(), batch.number).unwrap_or(0) + 1 != batch.number {
                app.runtime.note_gap(&batch.node);
            }
            for item in batch.items {
                match item {
                    Relayed::Event(event) => app.runtime.publish_remote(&batch.node, event),
                    Relayed::Message {
                        channel,
                        audience,
                        data,
                    } => app.hub.send(&channel, &audience, &data),
                    Relayed::Failure(failure) => app.activity.add_failure(failure),
                }
            }
        }
    }
}
