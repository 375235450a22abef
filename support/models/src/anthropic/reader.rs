//! Turns a message's events into deltas.

use std::collections::VecDeque;
use std::mem::take;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::model::{Cut, Delta, Usage};

use super::dialect::Dialect;
use crate::transport::{Deltas, Event, Fault, Progress, Reader};
use crate::wire::{self, Fields, Text, list, push, string, utf8};

/// Any event. Text is borrowed from it unless it has escapes, and anything may be missing or null.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Data<'a> {
    #[serde(borrow, rename = "type")]
    kind: Text<'a>,
    index: Option<u64>,
    #[serde(borrow)]
    delta: Option<Piece<'a>>,
    content_block: Value,
    message: Value,
    usage: Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Piece<'a> {
    #[serde(borrow)]
    text: Text<'a>,
    #[serde(borrow)]
    thinking: Text<'a>,
    #[serde(borrow)]
    signature: Text<'a>,
    #[serde(borrow)]
    partial_json: Text<'a>,
    #[serde(borrow)]
    stop_reason: Text<'a>,
    stop_details: Option<Box<Value>>,
}

struct ToolUse {
    index: Option<u64>,
    id: String,
    name: String,
    /// From the block's start: all of the arguments if none are streamed.
    input: Value,
    streamed: String,
    has_stopped: bool,
}

struct Thinking {
    index: Option<u64>,
    signature: String,
}

pub(super) struct MessageReader {
    dialect: Arc<Dialect>,
    progress: Progress,
    blocks: usize,
    /// The latest block to start, which is the only one that a cut can have hit.
    latest: Option<u64>,
    /// Calls not yet given, in order.
    calls: VecDeque<ToolUse>,
    thinking: Option<Thinking>,
    /// Thinking was given that no signature covers.
    has_unsigned: bool,
    usage: Usage,
    cut: Option<Cut>,
    refusal: Option<String>,
}

impl Reader for MessageReader {
    fn event(&mut self, event: Event, out: &mut Deltas) -> Result<(), Fault> {
        let json = utf8(event.data);
        let name = utf8(event.name);
        let data: Data = match serde_json::from_str(&json) {
            _ if name == "error" => return Err(Fault::refusal(None, &json)),
            Ok(data) => data,
            Err(_) if name == "ping" || "[DONE]".starts_with(json.trim()) => return Ok(()),
            Err(error) if error.is_eof() && self.progress > Progress::Partial => return Ok(()),
            Err(error) => {
                let plain = wire::without_repeated_keys(&error, &json);
                let plain = plain.ok_or_else(|| wire::unreadable(&error, &json))?;
                let data = plain.as_bytes();
                return self.event(Event { data, ..event }, out);
            }
        };
        let piece = data.delta.unwrap_or_default();
        match &*wire::or_else(data.kind.as_str().into(), &name) {
            "content_block_delta" => self.piece(data.index, &piece, out),
            "content_block_start" => self.start(data.index, data.content_block, out)?,
            "content_block_stop" => self.stop(data.index, out),
            "message_start" => self.count(&data.message["usage"], out),
            "message_delta" => {
                self.count(&data.usage, out);
                self.end(
                    piece.stop_reason.as_str(),
                    &piece.stop_details.unwrap_or_default(),
                );
            }
            "message_stop" => self.progress = Progress::Ended,
            "error" => return Err(Fault::refusal(None, &json)),
            "" => wire::untyped(&json)?,
            // Pings, and whatever the API adds.
            _ => {}
        }
        Ok(())
    }

    fn document(&mut self, body: &[u8], out: &mut Deltas) -> Result<(), Fault> {
        let body = utf8(body);
        let message: Value =
            serde_json::from_str(&body).map_err(|error| wire::unreadable(&error, &body))?;
        if !message["content"].is_array() {
            return Err(Fault::unreadable(&body));
        }
        for (index, block) in (0..).zip(list(&message["content"])) {
            self.start(Some(index), block.clone(), out)?;
            self.stop(Some(index), out);
        }
        self.count(&message["usage"], out);
        self.end(string(&message["stop_reason"]), &message["stop_details"]);
        self.progress = Progress::Ended;
        Ok(())
    }

    fn progress(&self) -> Progress {
        self.progress
    }

    fn partial_calls(&self) -> usize {
        self.calls.iter().map(|call| call.streamed.len()).sum()
    }

    fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    fn finish(&mut self, out: &mut Deltas) {
        self.sign(out);
        for call in take(&mut self.calls) {
            let cut = self.cut.filter(|_| call.index == self.latest);
            out.push_back(self.call(call, cut));
        }
        out.extend(self.cut.map(Delta::Cut));
    }
}

impl MessageReader {
    pub fn new(dialect: Arc<Dialect>) -> Self {
        Self {
            dialect,
            progress: Progress::Partial,
            blocks: 0,
            latest: None,
            calls: VecDeque::new(),
            thinking: None,
            has_unsigned: false,
            usage: Usage::default(),
            cut: None,
            refusal: None,
        }
    }

    fn start(
        &mut self,
        index: Option<u64>,
        mut block: Value,
        out: &mut Deltas,
    ) -> Result<(), Fault> {
        self.blocks += 1;
        wire::check_count(self.blocks, "blocks")?;
        self.latest = index;
        // Finished calls are emitted now, so that they keep their order among signed thinking.
        while let Some(call) = self.calls.pop_front_if(|call| call.has_stopped) {
            out.push_back(self.call(call, None));
        }
        match string(&block["type"]) {
            "text" => push(out, Delta::Text, string(&block["text"])),
            "thinking" => {
                self.close_thinking(out);
                self.thinking = Some(Thinking {
                    index,
                    signature: string(&block["signature"]).into(),
                });
                self.think(string(&block["thinking"]), out);
            }
            "redacted_thinking" => {
                self.close_thinking(out);
                out.push_back(self.signature(json!({ "redacted": block["data"] })));
            }
            "tool_use" => self.calls.push_back(ToolUse {
                index,
                id: string(&block["id"]).into(),
                name: string(&block["name"]).into(),
                input: block["input"].take(),
                streamed: String::new(),
                has_stopped: false,
            }),
            _ => {}
        }
        Ok(())
    }

    fn piece(&mut self, index: Option<u64>, piece: &Piece, out: &mut Deltas) {
        self.think(piece.thinking.as_str(), out);
        push(out, Delta::Text, piece.text.as_str());
        if let Some(thinking) = self.thinking.as_mut().filter(|block| block.index == index) {
            thinking.signature += piece.signature.as_str();
        }
        if let Some(call) = self.calls.iter_mut().rfind(|call| call.index == index) {
            call.streamed += &piece.partial_json.or_json();
        }
    }

    fn stop(&mut self, index: Option<u64>, out: &mut Deltas) {
        if self
            .thinking
            .as_ref()
            .is_some_and(|block| block.index == index)
        {
            self.sign(out);
        }
        if let Some(call) = self.calls.iter_mut().rfind(|call| call.index == index) {
            call.has_stopped = true;
        }
    }

    fn think(&mut self, text: &str, out: &mut Deltas) {
        self.has_unsigned |= !text.is_empty();
        push(out, Delta::Thinking, text);
    }

    fn sign(&mut self, out: &mut Deltas) {
        if let Some(block) = self
            .thinking
            .take()
            .filter(|block| !block.signature.is_empty())
        {
            self.has_unsigned = false;
            out.push_back(self.signature(json!({ "signature": block.signature })));
        }
    }

    /// Ends unsigned thinking with an empty signature, so that the next block's signature does not
    /// cover it.
    fn close_thinking(&mut self, out: &mut Deltas) {
        self.sign(out);
        if take(&mut self.has_unsigned) {
            out.push_back(self.signature(Fields::new().into()));
        }
    }

    fn signature(&self, data: Value) -> Delta {
        Delta::Signature(self.dialect.origin.mark(data))
    }

    fn call(&self, call: ToolUse, cut: Option<Cut>) -> Delta {
        // A server that does not stream the arguments closes them up when they are cut.
        let arguments = if call.streamed.trim().is_empty() && cut.is_none() {
            call.input.to_string()
        } else {
            call.streamed
        };
        let mut read = wire::read_call(call.name, &arguments, cut);
        read.provider_id = Some(call.id).filter(|id| !id.is_empty());
        read.opaque = Some(self.dialect.origin.mark(Fields::new()));
        Delta::Call(read)
    }

    /// Counts are cumulative, and `input_tokens` leaves the cached ones out.
    fn count(&mut self, reported: &Value, out: &mut Deltas) {
        let usage = &mut self.usage;
        let input = reported["input_tokens"].as_u64();
        let read = reported["cache_read_input_tokens"].as_u64();
        let write = reported["cache_creation_input_tokens"].as_u64();
        // No real request is free of input: all zeros stand for "not counted here".
        if input.max(read).max(write) > Some(0) {
            usage.input = input.or(usage.input);
            usage.cache_read = read.or(usage.cache_read);
            usage.cache_write = write.or(usage.cache_write);
        }
        usage.output = reported["output_tokens"].as_u64().max(usage.output);
        if usage.input.is_some() || usage.output > Some(0) {
            out.push_back(Delta::Usage(*usage));
        }
    }

    fn end(&mut self, reason: &str, details: &Value) {
        match reason {
            "" => return,
            "max_tokens" | "model_context_window_exceeded" => self.cut = Some(Cut::Length),
            "refusal" => {
                let why = details["explanation"]
                    .as_str()
                    .or(details["category"].as_str());
                self.refusal = Some(why.unwrap_or_default().to_owned());
            }
            _ => {}
        }
        self.progress = Progress::Complete;
    }
}
