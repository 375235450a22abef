//! Reads a server's error and decides its kind. The status alone does not tell: providers use 400
//! for a bad key or an overflow, and 429 both for "wait" and for "pay".

use serde_json::Value;
use tenon_core::model::ModelErrorKind as Kind;

use super::{Fault, retry_after};

const OVERFLOW: &[&str] = &[
    "context length", // OpenAI, DeepSeek, OpenRouter, vLLM, Ollama, LM Studio
    "context size",   // llama.cpp
    "context window",
    "context limit",                    // Anthropic, counting `max_tokens` in
    "maximum number of tokens allowed", // Gemini
    "range of input length",            // Qwen
    "model token limit",                // Kimi
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "maximum prompt length",
    "maximum model length",
    "reduce the length of the messages",
    "input tokens exceed",
];

const NO_CREDIT: &[&str] = &[
    "insufficient quota",     // OpenAI
    "insufficient balance",   // DeepSeek
    "insufficient credit",    // OpenRouter
    "free-models-per-day",    // OpenRouter
    "exceeded current quota", // Kimi
    "arrearage",              // Qwen
    "freetieronly",           // Qwen
    "perday",                 // Gemini, in the quota's id
    "limit: 0,",              // Gemini, for a model outside the plan
    "api usage limits",       // Anthropic
    "billing error",
    "credit balance",
    "credits are depleted",
    "billing hard limit",
    "billing not active",
];

/// Qwen calls its limit on tokens per minute `insufficient_quota` too.
const PER_MINUTE_QUOTA: &[&str] = &["allocated quota exceeded", "#token-limit"];

const BAD_KEY: &[&str] = &[
    "api key not valid",
    "valid api key",
    "api key invalid",
    "api key expired",
    "incorrect api key",
];
const NO_MODEL: &[&str] = &["model not found", "model not exist", "not a valid model"];

/// llama.cpp answers these with 500.
const UNSUPPORTED: &[&str] = &["requires --jinja", "input is not supported"];

impl Fault {
    /// The server's own report of a failure: the body of an error status, or an error event.
    pub fn refusal(status: Option<u16>, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or(Value::Null);
        let error = error_object(&json);
        let detail = message(error).unwrap_or_else(|| match page_title(body) {
            Some(title) => format!("it sent a web page, \"{title}\""),
            None => body.to_owned(),
        });
        let details = error["details"].as_array().map_or(&[][..], Vec::as_slice);
        let labels = [&error["code"], &error["type"], &error["status"]];
        let mut words = detail.clone();
        for label in labels.into_iter().chain(details) {
            words += &format!(" {label}");
        }
        let kind = kind(
            status.or_else(|| labels.into_iter().find_map(as_status)),
            &words,
        );
        let retry_after = details.iter().find_map(|detail| {
            retry_after::seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?)
        });
        Self {
            status,
            retry_after,
            ..Self::new(kind, cause(kind), detail)
        }
    }

    /// A successful status, with a body that is no reply: an error in disguise, or something else.
    pub fn unreadable(body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or(Value::Null);
        let fault = Self::refusal(None, body);
        if message(error_object(&json)).is_some() {
            return fault;
        }
        Self::new(Kind::Protocol, cause(Kind::Protocol), fault.detail)
    }
}

fn error_object(json: &Value) -> &Value {
    // Gemini wraps it in a list.
    let json = json.get(0).unwrap_or(json);
    json.get("error")
        .filter(|error| error.is_object())
        .unwrap_or(json)
}

fn message(error: &Value) -> Option<String> {
    let places = [
        error,
        &error["message"],
        &error["error"],
        &error["msg"],
        &error["detail"],
        &error["detail"]["message"],
    ];
    let message = places
        .into_iter()
        .find_map(|place| place.as_str().filter(|text| !text.is_empty()))?;
    // OpenRouter's own message only says that the upstream failed.
    Some(match error["metadata"]["raw"].as_str() {
        Some(upstream) => format!("{message}: {upstream}"),
        None => message.to_owned(),
    })
}

/// The title of an HTML page, or failing that its first text.
fn page_title(body: &str) -> Option<&str> {
    if !body
        .trim_start_matches('\u{feff}')
        .trim_start()
        .starts_with('<')
    {
        return None;
    }
    let lower = body.to_ascii_lowercase();
    let from = lower
        .find("<title")
        .or_else(|| lower.find("<body"))
        .unwrap_or(0);
    let mut texts = body[from..]
        .split('<')
        .filter_map(|tagged| Some(tagged.split_once('>')?.1.trim()));
    Some(texts.find(|text| !text.is_empty()).unwrap_or_default())
}

fn as_status(code: &Value) -> Option<u16> {
    let code = code.as_u64().or_else(|| code.as_str()?.parse().ok())?;
    u16::try_from(code)
        .ok()
        .filter(|code| (400..600).contains(code))
}

fn kind(status: Option<u16>, words: &str) -> Kind {
    let words = words.to_lowercase().replace('_', " ");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    match status {
        Some(401) => Kind::Auth,
        Some(402) => Kind::Quota,
        _ if says(NO_CREDIT) && !says(PER_MINUTE_QUOTA) => Kind::Quota,
        Some(403) => Kind::Auth,
        // One request is over the whole allowance for a minute, so waiting cannot help.
        Some(429) if says(&["request too large"]) => Kind::Overflow,
        Some(429) => Kind::RateLimit,
        Some(413) => Kind::Overflow,
        _ if says(OVERFLOW) => Kind::Overflow,
        Some(400) | None if says(BAD_KEY) => Kind::Auth,
        _ if says(NO_MODEL) => Kind::NotFound,
        _ if says(UNSUPPORTED) => Kind::InvalidRequest,
        Some(300..=399 | 404 | 405 | 410) => Kind::NotFound,
        Some(407 | 501 | 505 | 511) => Kind::Other,
        Some(408 | 409 | 425) => Kind::Server,
        Some(400..=499) => Kind::InvalidRequest,
        Some(503 | 529) => Kind::Overloaded,
        Some(_) => Kind::Server,
        None if says(&["rate limit", "too many requests", "resource exhausted"])
            || says(PER_MINUTE_QUOTA) =>
        {
            Kind::RateLimit
        }
        None if says(&["request too large"]) => Kind::Overflow,
        None if says(&["not found error"]) => Kind::NotFound,
        None if says(&["overloaded"]) => Kind::Overloaded,
        None if says(&["authentication", "unauthorized", "permission"]) => Kind::Auth,
        None if says(&[
            "invalid request",
            "invalid parameter",
            "invalid prompt",
            "invalid image",
            "invalid base64",
            "image too",
            "policy",
            "content filter",
            "inspection failed",
        ]) =>
        {
            Kind::InvalidRequest
        }
        None => Kind::Server,
    }
}

fn cause(kind: Kind) -> &'static str {
    match kind {
        Kind::Overflow => "the request is too long for the model",
        Kind::Auth => "authentication failed",
        Kind::Quota => "the account's quota or credit is used up",
        Kind::NotFound => "the model or its address was not found",
        Kind::Protocol => "the reply is not in the API's format",
        Kind::RateLimit => "rate limited",
        Kind::Overloaded => "the server is overloaded",
        Kind::Server => "the server failed",
        _ => "the request was refused",
    }
}
