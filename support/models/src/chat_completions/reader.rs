//! Turns chunks into deltas.

use std::borrow::Cow;
use std::mem::take;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use tenon_core::model::{Cut, Delta, ModelErrorKind as Kind};

use super::calls::{Call, Calls};
use super::chunk::{self, Choice, Chunk};
use super::dialect::Dialect;
use super::envelope::Envelope;
use super::extra::{self, Details, REASONING_DETAILS, REASONING_FIELD};
use super::think::{Side, ThinkTag};
use super::usage;
use crate::transport::{Deltas, Event, Fault, Progress, Reader};
use crate::wire::{self, Fields, MAX_ID, Text, unreadable, utf8};

const FILTER_REASONS: [&str; 6] = [
    "safety",
    "recitation",
    "sensitive",
    "refusal",
    "prohibited_content",
    "blocklist",
];

pub(super) struct ChatReader {
    dialect: Arc<Dialect>,
    progress: Progress,
    envelope: Envelope,
    think: ThinkTag,
    /// The field that reasoning came in, if it came outside the content.
    reasoning_field: Option<&'static str>,
    details: Details,
    extra: Fields,
    calls: Calls,
    cut: Option<Cut>,
    refusal: Option<String>,
}

impl Reader for ChatReader {
    fn event(&mut self, event: Event, out: &mut Deltas) -> Result<(), Fault> {
        let data = utf8(event.data);
        match event.name {
            b"error" => Err(Fault::refusal(None, &data)),
            // Such as pings, and a gateway's own progress.
            name if !matches!(name, b"" | b"message")
                && !data.contains("\"choices\"")
                && !data.contains("[DONE]") =>
            {
                Ok(())
            }
            _ => self.data(data.trim(), out),
        }
    }

    fn document(&mut self, body: &[u8], out: &mut Deltas) -> Result<(), Fault> {
        let body = utf8(body);
        // By way of a `Value`, which takes a repeated key.
        let value: Value =
            serde_json::from_str(&body).map_err(|error| unreadable(&error, &body))?;
        let chunk = Chunk::deserialize(&value).map_err(|error| unreadable(&error, &body))?;
        let has_reply = chunk
            .choices
            .iter()
            .flatten()
            .flatten()
            .any(|choice| choice.message.is_some());
        self.chunk(chunk, &body, out)?;
        self.progress = Progress::Ended;
        if has_reply {
            Ok(())
        } else {
            Err(Fault::unreadable(&body))
        }
    }

    fn progress(&self) -> Progress {
        self.progress
    }

    fn partial_calls(&self) -> usize {
        self.calls.argument_bytes()
    }

    fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    fn finish(&mut self, out: &mut Deltas) {
        self.think.finish(&mut emitter(self.reasoning_field, out));
        let mut signature = Fields::new();
        let mut extra = take(&mut self.extra);
        if let Some(field) = self.reasoning_field {
            signature.insert(REASONING_FIELD.into(), field.into());
        }
        if !self.details.0.is_empty() {
            // They repeat the reasoning, so they must be dropped with it if a hook rewrites it.
            let holder = if self.reasoning_field.is_some() {
                &mut signature
            } else {
                &mut extra
            };
            holder.insert(REASONING_DETAILS.into(), take(&mut self.details.0).into());
        }
        if !signature.is_empty() {
            out.push_back(Delta::Signature(self.dialect.origin.mark(signature)));
        }
        if !extra.is_empty() {
            out.push_back(Delta::Opaque(self.dialect.origin.mark(extra)));
        }
        out.extend(
            take(&mut self.calls)
                .finish()
                .into_iter()
                .map(|call| Delta::Call(self.call(call))),
        );
        out.extend(self.cut.map(Delta::Cut));
    }
}

impl ChatReader {
    pub fn new(dialect: Arc<Dialect>) -> Self {
        Self {
            think: ThinkTag::new(dialect.think_tags),
            dialect,
            progress: Progress::Partial,
            envelope: Envelope::default(),
            reasoning_field: None,
            details: Details::default(),
            extra: Fields::new(),
            calls: Calls::default(),
            cut: None,
            refusal: None,
        }
    }

    fn data(&mut self, data: &str, out: &mut Deltas) -> Result<(), Fault> {
        if data == "[DONE]" {
            self.progress = Progress::Ended;
            return Ok(());
        }
        if let Some(text) = self.envelope.open(data) {
            self.content(&text, out);
            return Ok(());
        }
        match serde_json::from_str(data) {
            Ok(chunk) => {
                self.envelope.learn(&chunk, data);
                self.chunk(chunk, data, out)
            }
            // Nothing, or an end marker that was cut off.
            Err(_) if data == "null" || "[DONE]".starts_with(data) => Ok(()),
            // Only the counts were cut off.
            Err(error) if error.is_eof() && self.progress > Progress::Partial => Ok(()),
            // The server left out the blank lines between its events.
            Err(error) if error.is_syntax() && data.contains('\n') => data
                .lines()
                .try_for_each(|line| self.data(line.trim(), out)),
            Err(error) => match wire::without_repeated_keys(&error, data) {
                Some(plain) => self.data(&plain, out),
                None => Err(unreadable(&error, data)),
            },
        }
    }

    fn chunk(&mut self, chunk: Chunk, json: &str, out: &mut Deltas) -> Result<(), Fault> {
        if chunk.error.as_deref().is_some_and(is_error) {
            return Err(Fault::refusal(None, json));
        }
        if chunk.choices.is_none() && chunk.usage.is_none() {
            // vLLM and others send an error's fields with no `error` around them.
            let fault = Fault::unreadable(json);
            return if fault.kind == Kind::Protocol {
                Ok(())
            } else {
                Err(fault)
            };
        }
        for choice in chunk.choices.into_iter().flatten().flatten() {
            self.choice(choice, out)?;
        }
        if let Some(reported) = &chunk.usage {
            out.extend(usage::read(reported).map(Delta::Usage));
            out.extend(wire::reported_cost(reported).map(Delta::Cost));
        }
        Ok(())
    }

    fn choice(&mut self, choice: Choice, out: &mut Deltas) -> Result<(), Fault> {
        if let Some(error) = choice.error.filter(|error| is_error(error)) {
            return Err(Fault::refusal(None, &error.to_string()));
        }
        // A whole message is the reply if no delta came before it, and otherwise only repeats them.
        let is_first =
            self.think.is_untouched() && self.calls.len() == 0 && self.reasoning_field.is_none();
        if let Some(message) = choice.message.filter(|_| is_first) {
            self.delta(*message, true, out)?;
        } else if let Some(delta) = choice.delta {
            self.delta(delta, false, out)?;
        }
        out.extend(
            choice
                .usage
                .as_deref()
                .and_then(usage::read)
                .map(Delta::Usage),
        );
        match choice.finish_reason.as_str() {
            "" | "null" => Ok(()),
            reason => self.stop(reason),
        }
    }

    fn delta(&mut self, delta: chunk::Delta, whole: bool, out: &mut Deltas) -> Result<(), Fault> {
        self.reasoning(&delta, out);
        for detail in delta.reasoning_details.into_iter().flatten() {
            if let Value::Object(detail) = detail {
                self.details.push(detail);
            }
        }
        self.content(&delta.content, out);
        if !delta.refusal.as_str().is_empty() {
            *self.refusal.get_or_insert_default() += delta.refusal.as_str();
        }
        if let Some(value) = delta.extra_content {
            extra::merge(
                &mut self.extra,
                Fields::from_iter([("extra_content".to_owned(), *value)]),
            );
        }
        for call in delta.tool_calls.into_iter().flatten().flatten() {
            self.calls.push(call, whole);
            wire::check_count(self.calls.len(), "tool calls")?;
        }
        Ok(())
    }

    /// Servers send the same reasoning under several names, so only the first that has any counts.
    fn reasoning(&mut self, delta: &chunk::Delta, out: &mut Deltas) {
        let (field, text): (_, String) =
            match (delta.reasoning_content.as_str(), delta.reasoning.as_str()) {
                ("", "")
                    if self
                        .reasoning_field
                        .is_some_and(|field| field != REASONING_DETAILS) =>
                {
                    return;
                }
                ("", "") => {
                    let details = delta.reasoning_details.iter().flatten();
                    (
                        REASONING_DETAILS,
                        details
                            .filter_map(|detail| extra::detail_text(detail.as_object()?))
                            .collect(),
                    )
                }
                ("", text) => ("reasoning", text.to_owned()),
                (text, _) => ("reasoning_content", text.to_owned()),
            };
        if !text.is_empty() {
            self.reasoning_field.get_or_insert(field);
            out.push_back(Delta::Thinking(text));
        }
    }

    fn content(&mut self, content: &Text, out: &mut Deltas) {
        let parts = match content {
            Text::String(text) if text.is_empty() => return,
            Text::String(text) => {
                return self
                    .think
                    .push(text, &mut emitter(self.reasoning_field, out));
            }
            Text::Other(parts) => parts
                .as_array()
                .map_or(std::slice::from_ref(&**parts), Vec::as_slice),
        };
        for part in parts {
            let thoughts = part["thinking"]
                .as_array()
                .map_or(std::slice::from_ref(&part["thinking"]), Vec::as_slice);
            out.extend(
                thoughts
                    .iter()
                    .filter_map(part_text)
                    .map(|text| Delta::Thinking(text.into_owned())),
            );
            self.content(&Text::String(part_text(part).unwrap_or_default()), out);
        }
    }

    fn stop(&mut self, reason: &str) -> Result<(), Fault> {
        let failed = |kind| Err(Fault::new(kind, "the server gave up on its reply", reason));
        match reason.to_lowercase().as_str() {
            "length" | "max_tokens" | "model_length" => self.cut = Some(Cut::Length),
            "insufficient_system_resource" => return failed(Kind::Overloaded),
            "error" | "network_error" | "abort" | "aborted" => return failed(Kind::Server),
            other if other.contains("malformed_function_call") => return failed(Kind::Server),
            other if other.starts_with("content_filter") || FILTER_REASONS.contains(&other) => {
                self.refusal
                    .get_or_insert_with(|| format!("{} ({reason})", wire::FILTERED_REPLY));
            }
            _ => {}
        }
        if self.progress == Progress::Partial {
            self.progress = Progress::Complete;
        }
        Ok(())
    }

    fn call(&self, call: Call) -> tenon_core::Call {
        let mut read = wire::read_call(call.name, &call.arguments, self.cut);
        // A long id is marked as this server's, so that it gets it back unshortened.
        if !call.extra.is_empty() || call.id.len() > MAX_ID {
            read.opaque = Some(self.dialect.origin.mark(call.extra));
        }
        read.provider_id = Some(call.id).filter(|id| !id.is_empty());
        read
    }
}

/// Tagged reasoning is dropped if the server also sent it in a field.
fn emitter(reasoning_field: Option<&str>, out: &mut Deltas) -> impl FnMut(Side, &str) {
    move |side, text| match side {
        _ if text.is_empty() => {}
        Side::Answer => out.push_back(Delta::Text(text.to_owned())),
        Side::Reasoning if reasoning_field.is_none() => {
            out.push_back(Delta::Thinking(text.to_owned()))
        }
        Side::Reasoning => {}
    }
}

/// The text of a content part. Some servers send a token that is all digits as a number.
fn part_text(part: &Value) -> Option<Cow<'_, str>> {
    match part.get("text").unwrap_or(part) {
        Value::String(text) => Some(Cow::Borrowed(text)),
        Value::Number(number) => Some(Cow::Owned(number.to_string())),
        _ => None,
    }
}

/// Some servers put an empty `error` in every chunk.
fn is_error(error: &Value) -> bool {
    match error {
        Value::Object(fields) => fields.values().any(is_error),
        other => !(other.is_null() || *other == false || *other == "" || *other == 0),
    }
}
