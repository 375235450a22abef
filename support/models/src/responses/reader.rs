//! Turns a response's events into deltas. The API sends everything three times: in pieces, as a
//! whole item, and in the final response. Compatible servers may leave out any of them, so
//! whichever comes first is used.

use std::mem::{replace, take};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tenon_core::model::{Cut, Delta, ModelErrorKind, Usage};

use super::dialect::Dialect;
use crate::transport::{Deltas, Event, Fault, Progress, Reader};
use crate::wire::{self, Fields, Text, list, push, string, utf8};

/// Any event. Text is borrowed from it unless it has escapes, and anything may be missing or null.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Data<'a> {
    #[serde(borrow, rename = "type")]
    kind: Text<'a>,
    output_index: Option<u64>,
    summary_index: Option<u64>,
    #[serde(borrow)]
    item_id: Text<'a>,
    #[serde(borrow)]
    delta: Text<'a>,
    #[serde(borrow)]
    arguments: Text<'a>,
    item: Value,
    /// Left unread until the last, since each repeats the instructions and tools.
    #[serde(borrow)]
    response: Option<&'a RawValue>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Response {
    status: Value,
    output: Value,
    usage: Value,
    error: Value,
    incomplete_details: Value,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Message,
    Reasoning,
    Call,
}

#[derive(Default)]
struct Item {
    kind: Kind,
    index: Option<u64>,
    id: String,
    call_id: String,
    name: String,
    arguments: String,
    /// Some of its text has been given.
    has_text: bool,
    /// It is reasoning in full, not a summary.
    is_plain: bool,
    summary_index: Option<u64>,
    /// Its signature or phase has been given.
    is_closed: bool,
    /// It has come as a whole item.
    is_done: bool,
    /// The server said that nothing of it is missing.
    is_complete: bool,
}

pub(super) struct ResponseReader {
    dialect: Arc<Dialect>,
    progress: Progress,
    items: Vec<Item>,
    has_answer: bool,
    /// The item whose reasoning was given last, if no signature covers it.
    unsigned: Option<usize>,
    cut: Option<Cut>,
    refusal: Option<String>,
}

impl Reader for ResponseReader {
    fn event(&mut self, event: Event, out: &mut Deltas) -> Result<(), Fault> {
        let json = utf8(event.data);
        let name = utf8(event.name);
        let data: Data = match serde_json::from_str(&json) {
            _ if name == "error" => return Err(Fault::refusal(None, &json)),
            Ok(data) => data,
            Err(_) if name == "ping" || "[DONE]".starts_with(json.trim()) => return Ok(()),
            Err(error) => {
                let plain = wire::without_repeated_keys(&error, &json);
                let plain = plain.ok_or_else(|| wire::unreadable(&error, &json))?;
                let data = plain.as_bytes();
                return self.event(Event { data, ..event }, out);
            }
        };
        let kind = wire::or_else(data.kind.as_str().into(), &name);
        match kind.strip_prefix("response.").unwrap_or(&kind) {
            "refusal.delta" => *self.refusal.get_or_insert_default() += data.delta.as_str(),
            "output_text.delta" => {
                let at = self.item_for(Kind::Message, &data)?;
                self.answer(at, data.delta.as_str(), out);
            }
            event @ ("reasoning_summary_text.delta"
            | "reasoning_text.delta"
            | "reasoning.delta") => {
                let at = self.item_for(Kind::Reasoning, &data)?;
                let item = &mut self.items[at];
                item.is_plain |= !event.contains("summary");
                if replace(&mut item.summary_index, data.summary_index) != data.summary_index
                    && item.has_text
                {
                    self.think(at, "\n\n", out);
                }
                self.think(at, data.delta.as_str(), out);
            }
            "function_call_arguments.delta" => {
                let at = self.item_for(Kind::Call, &data)?;
                self.items[at].arguments += &data.delta.or_json();
            }
            "function_call_arguments.done" if !data.arguments.or_json().is_empty() => {
                let at = self.item_for(Kind::Call, &data)?;
                self.items[at].arguments = data.arguments.or_json().into();
            }
            "output_item.added" => self.added(&data)?,
            "output_item.done" => self.done(&data, out)?,
            status @ ("completed" | "incomplete" | "failed" | "done") => {
                let response = data.response.map_or("{}", RawValue::get);
                let response = serde_json::from_str(response)
                    .map_err(|error| wire::unreadable(&error, &json))?;
                self.end(status, &response, out)?;
            }
            "error" => return Err(Fault::refusal(None, &json)),
            "" => wire::untyped(&json)?,
            _ => {}
        }
        Ok(())
    }

    fn document(&mut self, body: &[u8], out: &mut Deltas) -> Result<(), Fault> {
        let body = utf8(body);
        let response: Response =
            serde_json::from_str(&body).map_err(|error| wire::unreadable(&error, &body))?;
        if !response.output.is_array() {
            return Err(Fault::unreadable(&body));
        }
        self.end("", &response, out)
    }

    fn progress(&self) -> Progress {
        self.progress
    }

    fn partial_calls(&self) -> usize {
        self.items.iter().map(|item| item.arguments.len()).sum()
    }

    fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    fn finish(&mut self, out: &mut Deltas) {
        for item in take(&mut self.items)
            .into_iter()
            .filter(|item| item.kind == Kind::Call)
        {
            let cut = self
                .cut
                .filter(|_| !item.is_complete || !item.arguments.trim().is_empty());
            let mut call = wire::read_call(item.name, &item.arguments, cut);
            call.provider_id = Some(item.call_id).filter(|id| !id.is_empty());
            call.opaque = Some(self.dialect.origin.mark(Fields::new()));
            out.push_back(Delta::Call(call));
        }
        out.extend(self.cut.map(Delta::Cut));
    }
}

impl ResponseReader {
    pub fn new(dialect: Arc<Dialect>) -> Self {
        Self {
            dialect,
            progress: Progress::Partial,
            items: Vec::new(),
            has_answer: false,
            unsigned: None,
            cut: None,
            refusal: None,
        }
    }

    fn add(&mut self, kind: Kind, index: Option<u64>, id: &str) -> Result<usize, Fault> {
        self.items.push(Item {
            kind,
            index,
            id: id.into(),
            ..Item::default()
        });
        wire::check_count(self.items.len(), "items")?;
        Ok(self.items.len() - 1)
    }

    /// llama.cpp sends no index, and names a call by its `call_id`; some gateways change the id in each event.
    fn find(&self, kind: Kind, index: Option<u64>, id: &str) -> Option<usize> {
        let last = |matches: &dyn Fn(&Item) -> bool| {
            self.items
                .iter()
                .rposition(|item| item.kind == kind && matches(item))
        };
        last(&|item| !id.is_empty() && (item.id == id || item.call_id == id)).or_else(|| {
            last(&|item| {
                if index.is_some() {
                    item.index == index
                } else {
                    id.is_empty() || item.id.is_empty()
                }
            })
        })
    }

    /// The item that a piece belongs to.
    fn item_for(&mut self, kind: Kind, data: &Data) -> Result<usize, Fault> {
        let id = data.item_id.as_str();
        self.find(kind, data.output_index, id)
            .map_or_else(|| self.add(kind, data.output_index, id), Ok)
    }

    fn added(&mut self, data: &Data) -> Result<(), Fault> {
        if let Some(kind) = kind_of(&data.item) {
            let at = self.add(kind, data.output_index, string(&data.item["id"]))?;
            self.items[at].identify(&data.item);
        }
        Ok(())
    }

    fn done(&mut self, data: &Data, out: &mut Deltas) -> Result<(), Fault> {
        let Some(kind) = kind_of(&data.item) else {
            return Ok(());
        };
        let id = string(&data.item["id"]);
        let guess = self.find(kind, data.output_index, id);
        let is_open = |item: &Item| item.kind == kind && !item.is_done;
        let known = guess
            .filter(|&at| self.items[at].is_same_call(&data.item))
            .or_else(|| {
                self.items
                    .iter()
                    .position(|item| is_open(item) && item.is_same_call(&data.item))
            })
            .or(guess.filter(|&at| is_open(&self.items[at])));
        let at = known.map_or_else(|| self.add(kind, data.output_index, id), Ok)?;
        self.read_item(at, &data.item, out);
        Ok(())
    }

    /// Takes what is new in a whole item.
    fn read_item(&mut self, at: usize, whole: &Value, out: &mut Deltas) {
        let item = &mut self.items[at];
        item.is_done = true;
        match item.kind {
            Kind::Call => {
                item.identify(whole);
                item.is_complete = whole["status"] == "completed";
                match &whole["arguments"] {
                    Value::String(text) if !text.is_empty() => text.clone_into(&mut item.arguments),
                    object @ Value::Object(_) => item.arguments = object.to_string(),
                    _ => {}
                }
            }
            Kind::Message => self.message(at, whole, out),
            Kind::Reasoning => self.reasoning(at, whole, out),
        }
    }

    fn message(&mut self, at: usize, whole: &Value, out: &mut Deltas) {
        let mut parts = list(&whole["content"]).iter();
        if let Some(why) =
            parts.find_map(|part| part["refusal"].as_str().filter(|why| !why.is_empty()))
        {
            self.refusal = Some(why.to_owned());
        }
        if !self.items[at].has_text {
            self.answer(at, &texts(&whole["content"], ""), out);
        }
        if whole["phase"].is_string()
            && self.items[at].has_text
            && !replace(&mut self.items[at].is_closed, true)
        {
            out.push_back(Delta::Opaque(
                self.dialect.origin.mark(json!({ "phase": whole["phase"] })),
            ));
        }
    }

    fn reasoning(&mut self, at: usize, whole: &Value, out: &mut Deltas) {
        if self.items[at].is_closed {
            return;
        }
        if !self.items[at].has_text {
            let plain = texts(&whole["content"], "");
            self.items[at].is_plain = !plain.is_empty();
            self.think(
                at,
                &wire::or_else(plain.into(), &texts(&whole["summary"], "\n\n")),
                out,
            );
        }
        let item = &self.items[at];
        let signature = match string(&whole["encrypted_content"]) {
            "" if item.is_plain && self.unsigned == Some(at) => {
                json!({ "plain_id": whole["id"].as_str().unwrap_or(&item.id) })
            }
            "" => return,
            encrypted => json!({ "encrypted_content": encrypted }),
        };
        self.switch_reasoning_item(at, out);
        self.items[at].is_closed = true;
        self.unsigned = None;
        out.push_back(Delta::Signature(self.dialect.origin.mark(signature)));
    }

    fn answer(&mut self, at: usize, text: &str, out: &mut Deltas) {
        if text.is_empty() {
            return;
        }
        if !replace(&mut self.items[at].has_text, true) && replace(&mut self.has_answer, true) {
            push(out, Delta::Text, "\n\n");
        }
        push(out, Delta::Text, text);
    }

    fn think(&mut self, at: usize, text: &str, out: &mut Deltas) {
        if !text.is_empty() {
            self.switch_reasoning_item(at, out);
            self.items[at].has_text = true;
            push(out, Delta::Thinking, text);
        }
    }

    /// Ends another item's unsigned reasoning with an empty signature, so that this item's does not
    /// cover it.
    fn switch_reasoning_item(&mut self, at: usize, out: &mut Deltas) {
        if let Some(other) = self.unsigned.replace(at).filter(|&other| other != at) {
            let item = &mut self.items[other];
            item.is_closed = true;
            out.push_back(Delta::Signature(self.dialect.origin.mark(Fields::new())));
        }
    }

    fn end(&mut self, event: &str, response: &Response, out: &mut Deltas) -> Result<(), Fault> {
        out.extend(usage(&response.usage).map(Delta::Usage));
        out.extend(wire::reported_cost(&response.usage).map(Delta::Cost));
        let status = string(&response.status);
        if !string(&response.error["message"]).is_empty()
            || !string(&response.error["code"]).is_empty()
        {
            return Err(Fault::refusal(None, &response.error.to_string()));
        }
        if event == "failed" || matches!(status, "failed" | "cancelled") {
            return Err(Fault::new(
                ModelErrorKind::Server,
                "the server gave up on its reply",
                status,
            ));
        }
        if event.is_empty() && matches!(status, "queued" | "in_progress") {
            return Err(Fault::incomplete());
        }
        if event == "incomplete" || status == "incomplete" {
            if response.incomplete_details["reason"] == "content_filter" {
                self.refusal
                    .get_or_insert_with(|| wire::FILTERED_REPLY.into());
            }
            self.cut = Some(Cut::Length);
        }
        // Ids may differ from the stream's, so items are matched by their order within their kind.
        let mut passed = [0; 3];
        for whole in list(&response.output) {
            let Some(kind) = kind_of(whole) else { continue };
            let mut of_kind = (0..self.items.len()).filter(|&at| self.items[at].kind == kind);
            let guess = of_kind.nth(passed[kind as usize]);
            passed[kind as usize] += 1;
            let is_same = |item: &Item| item.kind == kind && item.is_same_call(whole);
            let known = guess
                .filter(|&at| is_same(&self.items[at]))
                .or_else(|| {
                    self.items
                        .iter()
                        .position(|item| !item.call_id.is_empty() && is_same(item))
                })
                .or(guess);
            let at = known.map_or_else(|| self.add(kind, None, string(&whole["id"])), Ok)?;
            self.read_item(at, whole, out);
        }
        self.progress = Progress::Ended;
        Ok(())
    }
}

impl Item {
    /// Also true of two items that are not calls.
    fn is_same_call(&self, whole: &Value) -> bool {
        self.call_id == string(&whole["call_id"])
    }

    fn identify(&mut self, whole: &Value) {
        for (known, name) in [(&mut self.call_id, "call_id"), (&mut self.name, "name")] {
            if !string(&whole[name]).is_empty() {
                string(&whole[name]).clone_into(known);
            }
        }
    }
}

fn kind_of(item: &Value) -> Option<Kind> {
    match string(&item["type"]) {
        "message" => Some(Kind::Message),
        "reasoning" => Some(Kind::Reasoning),
        "function_call" => Some(Kind::Call),
        _ => None,
    }
}

fn texts(parts: &Value, between: &str) -> String {
    let texts = list(parts).iter().filter_map(|part| part["text"].as_str());
    texts.collect::<Vec<_>>().join(between)
}

/// `input_tokens` includes the cached ones.
fn usage(reported: &Value) -> Option<Usage> {
    let input = reported["input_tokens"].as_u64();
    let mut usage = Usage::default();
    usage.output = reported["output_tokens"].as_u64();
    usage.cache_read = reported["input_tokens_details"]["cached_tokens"].as_u64();
    usage.cache_write = reported["input_tokens_details"]["cache_write_tokens"].as_u64();
    let cached = [usage.cache_read, usage.cache_write].into_iter().flatten();
    usage.input = input.map(|input| cached.fold(input, u64::saturating_sub));
    // No real request is free of tokens: all zeros stand for "not counted".
    (input.max(usage.output) > Some(0)).then_some(usage)
}
