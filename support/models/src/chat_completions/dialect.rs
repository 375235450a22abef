//! Where providers differ in what they want to be sent.

use tenon_core::model::ModelInfo;
use tenon_http::reqwest::Url;

use crate::wire::{Origin, is_openai_reasoner, provider_at};

pub(super) struct Dialect {
    pub model: String,
    pub origin: Origin,
    /// Names everything that a message's wire form depends on.
    pub format: String,
    pub max_tokens_field: &'static str,
    pub schemas: Schemas,
    /// Refuses a message with calls that has no `reasoning_content`.
    pub needs_reasoning: bool,
    /// Refuses a message whose first call has no signature.
    pub needs_signature: bool,
    /// Refuses tools unless `reasoning_effort` is `none`.
    pub tools_exclude_reasoning: bool,
    pub think_tags: (&'static str, &'static str),
}

/// What a provider does with `response_format`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Schemas {
    /// Shows the schema to the model, which can still call tools.
    Native,
    /// Knows only `json_object`.
    AnyJson,
    /// May only constrain sampling: the model never sees the schema, and cannot call tools.
    Grammar,
}

impl Dialect {
    pub fn new(url: &Url, info: &ModelInfo) -> Self {
        let model = info.name.as_str();
        let origin = Origin::new("", url, model);
        // `OPENAI_BASE_URL` leads to all kinds of servers, so that provider's name says nothing.
        let provider = match info.provider.as_str() {
            known @ ("deepseek" | "gemini" | "qwen" | "kimi") => known,
            _ if is_openai_reasoner(model) => "openai",
            _ => provider_at(url),
        };
        Self {
            model: model.to_owned(),
            format: format!("chat {provider} {origin}"),
            origin,
            max_tokens_field: match provider {
                "openai" | "kimi" => "max_completion_tokens",
                _ => "max_tokens",
            },
            schemas: match provider {
                "openai" | "gemini" => Schemas::Native,
                "deepseek" | "qwen" => Schemas::AnyJson,
                _ => Schemas::Grammar,
            },
            needs_reasoning: matches!(provider, "deepseek" | "kimi"),
            needs_signature: provider == "gemini",
            tools_exclude_reasoning: ["gpt-5.6", "gpt-6-sol", "gpt-6-luna"]
                .iter()
                .any(|family| model.starts_with(family)),
            think_tags: match provider {
                "gemini" => ("<thought>", "</thought>"),
                _ => ("<think>", "</think>"),
            },
        }
    }
}
