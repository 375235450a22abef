//! A run's events, as a completion or as its chunks.

use std::sync::Arc;

use axum::response::{IntoResponse, Response, sse};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tenon_agent::{
    Outcome, ReasonKind, RunEnd,
    serving::{Refusal, RefusalKind, Settings},
};
use tenon_runtime::{Event, Turn};

use super::client::Client;
use crate::{
    app::App,
    wire::{ApiError, ApiResult, ErrorBody, event_stream, json},
};

const SESSION: &str = "x-tenon-session";

pub(super) struct Completion {
    pub app: Arc<App>,
    pub client: Client,
    pub session: String,
    pub model: String,
    pub created: u64,
}

/// What a run that has no answer says instead, and the `finish_reason`.
fn conclusion(
    end: &RunEnd,
    settings: &Settings,
) -> Result<(Option<String>, &'static str), Refusal> {
    let reason = end.reason.as_ref();
    let why = reason.map(|reason| reason.message.clone());
    Ok(match (end.outcome, reason.map(|reason| reason.kind)) {
        (Outcome::Failed, _) => return Err(Refusal::new(502, why.unwrap_or_default())),
        (Outcome::Cancelled, _) => return Err(Refusal::new(409, "the run was cancelled")),
        (Outcome::Waiting, _) => {
            let calls = end.approvals.iter().map(|request| {
                let call = format!("`{}` ({})", request.name, request.id);
                if settings.lets_user_approve(request) {
                    call
                } else {
                    call + " by an admin"
                }
            });
            let calls = calls.collect::<Vec<_>>().join(", ");
            let session = &end.session;
            let notice = format!(
                "Waiting for approval: {calls}. Decide in the console, or with POST /api/approvals/ID; \
                 the run then goes on in session {session}."
            );
            (Some(notice), "stop")
        }
        (_, Some(ReasonKind::Cut)) => (None, "length"),
        (_, Some(ReasonKind::Suppressed | ReasonKind::Ignored)) => (None, "content_filter"),
        (_, Some(ReasonKind::Rejected)) => (why, "content_filter"),
        (Outcome::Done, _) => (None, "stop"),
        (_, Some(ReasonKind::StepLimit)) => (why, "length"),
        _ => (why, "stop"),
    })
}

fn usage(end: &RunEnd) -> Value {
    let used = end.usage;
    let prompt: u64 = [used.input, used.cache_read, used.cache_write]
        .into_iter()
        .flatten()
        .sum();
    let output = used.output.unwrap_or(0);
    json!({
        "prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output,
        "prompt_tokens_details": { "cached_tokens": used.cache_read.unwrap_or(0) },
    })
}

impl Completion {
    fn object(&self, kind: &str, choices: Value) -> Value {
        json!({
            "id": format!("chatcmpl-{}", self.session), "object": kind,
            "created": self.created, "model": self.model, "choices": choices,
        })
    }

    fn chunk(&self, delta: Value, finish: Option<&str>) -> Value {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish });
        self.object("chat.completion.chunk", json!([choice]))
    }

    pub async fn whole(mut self, turn: Turn) -> ApiResult {
        let ended = turn.end().await;
        self.client.answered();
        // A retry would only get the same failure.
        let headers = [
            (SESSION, self.session.as_str()),
            ("x-should-retry", "false"),
        ];
        let completed = ended.map_err(Refusal::from).and_then(|end| {
            let (notice, finish) = conclusion(&end, &self.app.agents.current().settings)?;
            let message =
                json!({ "role": "assistant", "content": notice.as_ref().unwrap_or(&end.text) });
            let choice = json!({ "index": 0, "message": message, "finish_reason": finish });
            let mut completion = self.object("chat.completion", json!([choice]));
            completion["usage"] = usage(&end);
            Ok(json(&completion))
        });
        Ok((headers, completed.map_err(ApiError)).into_response())
    }

    pub fn streamed(mut self, turn: Turn, wants_usage: bool) -> Response {
        self.client.streams();
        let headers = [(SESSION, self.session.clone())];
        let first = self.chunk(json!({ "role": "assistant", "content": "" }), None);
        let chunker = Chunker {
            completion: self,
            wants_usage,
            has_text: false,
            step_has_text: false,
        };
        let rest = stream::unfold(Some((chunker, turn)), async |state| {
            let (mut chunker, mut turn) = state?;
            let update = turn.next().await?.map_err(Refusal::from);
            let chunks = update.and_then(|update| chunker.chunks_for(&update.event));
            Some(match chunks {
                Ok(chunks) => (chunks, Some((chunker, turn))),
                Err(refusal) => {
                    // Any other failure leaves a run that nobody reads, and so cancels it.
                    if refusal.kind() == RefusalKind::Unavailable {
                        chunker.completion.client.answered();
                    }
                    (vec![json!(ErrorBody::from(&refusal))], None)
                }
            })
        });
        let chunks = stream::iter([first]).chain(rest.flat_map(stream::iter));
        let lines = chunks
            .map(|chunk| chunk.to_string())
            .chain(stream::iter(["[DONE]".into()]));
        (
            headers,
            event_stream(lines.map(|line| sse::Event::default().data(line))),
        )
            .into_response()
    }
}

struct Chunker {
    completion: Completion,
    wants_usage: bool,
    has_text: bool,
    step_has_text: bool,
}

impl Chunker {
    fn chunks_for(&mut self, event: &Event) -> Result<Vec<Value>, Refusal> {
        Ok(match event {
            Event::Text { text } => vec![self.text(text)],
            Event::Thinking { text } => {
                let delta = json!({ "reasoning_content": text });
                vec![self.completion.chunk(delta, None)]
            }
            // The format cannot take text back, and a second attempt after it would read as one answer.
            Event::Discard { reason } if self.step_has_text => {
                return Err(Refusal::new(502, format!("the answer broke off: {reason}")));
            }
            Event::StepEnd { .. } => {
                self.step_has_text = false;
                Vec::new()
            }
            Event::RunEnd(end) => self.last_chunks(end)?,
            _ => Vec::new(),
        })
    }

    fn last_chunks(&mut self, end: &RunEnd) -> Result<Vec<Value>, Refusal> {
        self.completion.client.answered();
        self.step_has_text = false;
        let current = self.completion.app.agents.current();
        let (notice, finish) = conclusion(end, &current.settings)?;
        let mut chunks = Vec::from_iter(notice.map(|notice| self.text(&notice)));
        chunks.push(self.completion.chunk(json!({}), Some(finish)));
        if self.wants_usage {
            let mut last = self.completion.object("chat.completion.chunk", json!([]));
            last["usage"] = usage(end);
            chunks.push(last);
        }
        Ok(chunks)
    }

    /// Each step's text is a paragraph.
    fn text(&mut self, text: &str) -> Value {
        let gap = if self.has_text && !self.step_has_text {
            "\n\n"
        } else {
            ""
        };
        self.has_text = true;
        self.step_has_text = true;
        self.completion
            .chunk(json!({ "content": format!("{gap}{text}") }), None)
    }
}
