//! What waits to be written to a process. Adding to it never blocks.

use std::{collections::VecDeque, mem::take};

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;

use crate::wire;

/// With this many bytes unread, events are counted instead of kept.
const EVENT_BACKLOG: usize = 8 << 20;
/// With this many, the process is calling back without reading the answers.
const BACKLOG: usize = 64 << 20;

#[derive(Default)]
pub(crate) struct Outbox {
    queue: Mutex<Queue>,
    wake: Notify,
}

#[derive(Default)]
struct Queue {
    /// Each line, with its id if it is a request.
    lines: VecDeque<(Option<u64>, Vec<u8>)>,
    /// Requests do not count: each is withdrawn when it is cancelled.
    bytes: usize,
    missed: u64,
    closed: bool,
}

impl Queue {
    fn push(&mut self, line: Vec<u8>) {
        self.bytes += line.len();
        self.lines.push_back((None, line));
    }

    fn queue_missed_event(&mut self) {
        if self.missed > 0 {
            let event = json!({ "type": "missed", "count": take(&mut self.missed), "run": null });
            let params = json!({ "name": "missed", "event": event, "token": null });
            self.push(wire::call(None, "event", &params));
        }
    }
}

impl Outbox {
    pub fn request(&self, id: u64, line: Vec<u8>) {
        self.add(|queue| queue.lines.push_back((Some(id), line)));
    }

    /// Takes a request back, and says whether it was still unsent.
    pub fn withdraw(&self, id: u64) -> bool {
        let lines = &mut self.queue.lock().lines;
        let at = lines.iter().position(|(own, _)| *own == Some(id));
        at.and_then(|at| lines.remove(at)).is_some()
    }

    /// Adds a line that must not be lost, and says whether the backlog is still within its limit.
    pub fn send(&self, line: Vec<u8>) -> bool {
        let mut fits = true;
        self.add(|queue| {
            fits = queue.bytes < BACKLOG;
            if fits {
                queue.push(line);
            }
        });
        fits
    }

    pub fn event(&self, line: Vec<u8>) {
        self.add(|queue| {
            if queue.bytes < EVENT_BACKLOG {
                queue.queue_missed_event();
                queue.push(line);
            } else {
                queue.missed += 1;
            }
        });
    }

    pub fn missed(&self, count: u64) {
        self.add(|queue| queue.missed += count);
    }

    /// Refuses new lines. Those in the queue are still written.
    pub fn close(&self) {
        self.add(|queue| queue.closed = true);
    }

    /// The next line; `None` once it is closed and empty.
    pub async fn next(&self) -> Option<Vec<u8>> {
        loop {
            {
                let mut queue = self.queue.lock();
                if queue.lines.is_empty() {
                    queue.queue_missed_event();
                }
                if let Some((id, line)) = queue.lines.pop_front() {
                    queue.bytes -= if id.is_none() { line.len() } else { 0 };
                    return Some(line);
                }
                if queue.closed {
                    return None;
                }
            }
            self.wake.notified().await;
        }
    }

    fn add(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = self.queue.lock();
        if !queue.closed {
            change(&mut queue);
            drop(queue);
            self.wake.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_full_backlog_counts_events_but_still_takes_requests() {
        let outbox = Outbox::default();
        for _ in 0..5 {
            outbox.event(vec![b'e'; EVENT_BACKLOG / 2]);
        }
        outbox.request(1, b"given up".into());
        outbox.request(2, b"request".into());
        assert!(outbox.withdraw(1));
        outbox.close();
        let mut lines = Vec::new();
        while let Some(line) = outbox.next().await {
            lines.push(String::from_utf8(line).unwrap());
        }
        assert_eq!((lines.len(), &*lines[2]), (4, "request"));
        assert!(lines[3].contains(r#""type":"missed","count":3"#));
    }
}
