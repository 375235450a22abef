//! What a client is told.

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_agent::{Event, RunEnd};

/// One event of the stream.
pub(crate) struct Frame {
    /// That of the entry which it completes.
    pub position: Option<u64>,
    pub data: Arc<Value>,
    pub mark: Mark,
}

pub(crate) enum Mark {
    None,
    Start(String),
    /// The message with this key joins the run, whose `run_start` is the frame's data. Its entry
    /// may be stored only with the step that answers it, so what was told of that comes along.
    Key(String, Vec<Value>),
    End(Box<RunEnd>),
}

impl Frame {
    pub fn new(data: Value) -> Self {
        Self {
            position: None,
            data: Arc::new(data),
            mark: Mark::None,
        }
    }

    pub fn end(end: RunEnd) -> Self {
        let end = Box::new(end);
        let mut frame = Self::new(json!(Event::RunEnd(end.clone())));
        frame.mark = Mark::End(end);
        frame
    }

    pub fn kind(&self) -> &str {
        self.data["type"].as_str().unwrap_or_default()
    }
}
