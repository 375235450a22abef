//! The keys of `config.toml`.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tenon_core::{
    Limits,
    model::{Price, PriceTier},
};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Keys {
    pub model: Option<String>,
    pub store: Option<String>,
    #[serde(deserialize_with = "crate::setup::retention::keep_sessions")]
    pub keep_sessions: Option<Duration>,
    pub instructions: Option<String>,
    pub models: BTreeMap<String, Preset>,
    pub limits: Limits,
    pub ext: BTreeMap<String, Map<String, Value>>,
}

/// All optional, since a layer may change one key of a preset.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Preset {
    pub api: Option<Api>,
    pub provider: Option<String>,
    pub base_url: Option<String>,
    pub name: Option<String>,
    pub path: Option<PathBuf>,
    pub api_key_env: Option<String>,
    pub api_key_command: Option<String>,
    #[serde(with = "humantime_serde")]
    pub api_key_lifetime: Option<Duration>,
    pub context_window: Option<u64>,
    pub max_output: Option<u64>,
    pub takes_images: Option<bool>,
    pub takes_tools: Option<bool>,
    pub takes_temperature: Option<bool>,
    pub fallback: Vec<String>,
    pub price: Option<Price>,
    pub price_tiers: Option<Vec<PriceTier>>,
    #[serde(with = "humantime_serde")]
    pub thinking_timeout: Option<Duration>,
    #[serde(with = "humantime_serde")]
    pub idle_timeout: Option<Duration>,
    pub headers: BTreeMap<String, String>,
    pub headers_env: BTreeMap<String, String>,
    pub body: Map<String, Value>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub max_tokens: Option<u64>,
    pub reasoning_effort: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Api {
    ChatCompletions,
    Anthropic,
    Responses,
    Local,
}
