//! Where providers differ in what they want to be sent.

use tenon_core::Opaque;
use tenon_core::model::ModelInfo;
use tenon_http::reqwest::Url;

pub(super) struct Dialect {
    pub model: String,
    /// Names the server and model that opaque data came from, and may go back to.
    pub origin: String,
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
        let host = url.host_str().unwrap_or_default();
        let port = url
            .port()
            .map(|port| format!(":{port}"))
            .unwrap_or_default();
        let origin = format!("{host}{port}/{model}");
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

    /// Marks `data` as this server's.
    pub fn opaque(&self, data: impl Into<serde_json::Value>) -> Opaque {
        Opaque::new(&self.origin, data.into())
    }

    /// The fields of `opaque`, if it is this server's.
    pub fn own<'a>(&self, opaque: Option<&'a Opaque>) -> Option<&'a super::extra::Fields> {
        opaque
            .filter(|opaque| opaque.provider == self.origin)?
            .data
            .as_object()
    }
}

/// The provider's name if the host is known, and otherwise the host.
pub(super) fn provider_at(url: &Url) -> &str {
    const DOMAINS: &[(&str, &str)] = &[
        ("openai.com", "openai"),
        ("openai.azure.com", "openai"),
        ("deepseek.com", "deepseek"),
        ("openrouter.ai", "openrouter"),
        ("generativelanguage.googleapis.com", "gemini"),
        ("aliyuncs.com", "qwen"),
        ("moonshot.ai", "kimi"),
        ("moonshot.cn", "kimi"),
        ("kimi.com", "kimi"),
    ];
    let host = url.host_str().unwrap_or_default();
    let is_under = |domain| {
        host.strip_suffix(domain)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    DOMAINS
        .iter()
        .find(|(domain, _)| is_under(*domain))
        .map_or(host, |(_, provider)| provider)
}

/// The o-series, and GPT-5 and later. They refuse `max_tokens` through any gateway.
fn is_openai_reasoner(model: &str) -> bool {
    matches!(
        model.as_bytes(),
        [b'o', b'1'..=b'9', ..] | [b'g', b'p', b't', b'-', b'5'..=b'9', ..]
    )
}
