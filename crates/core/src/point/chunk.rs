//! The point that rewrites text as it streams.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hook::{Flow, HookFailed, Point};

/// A piece of a stream arrives. What this chain emits is what viewers see and what is stored.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Chunk {
    /// Which stream it is part of.
    #[serde(default)]
    pub kind: ChunkKind,
    /// What this hook held last time, then the new piece.
    pub text: String,
    /// Nothing follows, so what is held now is emitted.
    #[serde(default)]
    pub done: bool,
}

/// The streams that pass [`Chunk`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChunkKind {
    /// The model's answer.
    #[default]
    Text,
    /// The model's reasoning.
    Thinking,
    /// What a tool shows before its result: its progress, and its preview.
    ToolProgress,
}

reply! {
    /// What to emit, and what to keep back.
    ChunkReply
    values {
        /// Emitted now. The default is the piece, less the `hold` at its end.
        text: String,
        /// Given back in front of this hook's next piece.
        hold: String,
    }
}

impl Chunk {
    /// Leaves what is emitted in `text`, and returns what is held.
    pub(crate) fn split(&mut self, reply: ChunkReply) -> String {
        let held = reply.hold.unwrap_or_default();
        match reply.text {
            Some(text) => self.text = text,
            None => {
                let before = self.text.strip_suffix(&held).map_or(0, str::len);
                self.text.truncate(before);
            }
        }
        if self.done {
            self.text.push_str(&held);
            return String::new();
        }
        held
    }
}

#[derive(Default, Serialize)]
pub struct ChunkOutcome {
    hold: String,
}

impl Point for Chunk {
    const NAME: &'static str = "chunk";
    const ON_FAILURE: &'static str = "run failed";
    const ALLOWS_LAST: bool = false;
    type Reply = ChunkReply;
    type Outcome = ChunkOutcome;
    compiled_here!();

    fn apply(&mut self, reply: ChunkReply, _: &str, to: &mut ChunkOutcome) -> Result<Flow, String> {
        to.hold.insert_str(0, &self.split(reply));
        Ok(Flow::Next)
    }

    fn fail(&mut self, _: &HookFailed, _: &mut ChunkOutcome) -> Flow {
        self.text.clear();
        Flow::End
    }

    fn unreleased_text(&self) -> Option<Cow<'_, str>> {
        Some(self.text.as_str().into())
    }

    fn final_value(&self, _: &ChunkOutcome) -> Option<Value> {
        None
    }
}
