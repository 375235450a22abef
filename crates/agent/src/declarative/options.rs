//! A file's `model.options`, translated for each API.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tenon_core::{ConfigError, model::ModelOptions};
use tenon_models::Api;

use super::schema::flag;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Options {
    temperature: Option<f64>,
    top_p: Option<f64>,
    top_k: Option<u64>,
    max_output_tokens: Option<u64>,
    frequency_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    seed: Option<i64>,
    stop_sequences: Option<Vec<String>>,
    allow_multiple_tool_calls: Option<Value>,
    chat_tool_mode: Option<String>,
    additional_properties: Map<String, Value>,
}

const TOOL_MODE: &str = "chatToolMode";

#[derive(PartialEq)]
pub(super) enum ToolMode<'a> {
    Auto,
    None,
    Any,
    Only(&'a str),
}

pub(super) fn wrong(option: &str, why: impl Into<String>) -> ConfigError {
    ConfigError::new(["model", "options", option], why)
}

impl Options {
    pub fn tool_mode(&self) -> ToolMode<'_> {
        let more = self
            .additional_properties
            .get(TOOL_MODE)
            .and_then(Value::as_str);
        match self.chat_tool_mode.as_deref().or(more) {
            None | Some("auto") => ToolMode::Auto,
            Some("none") => ToolMode::None,
            Some("required" | "require_any") => ToolMode::Any,
            Some(tool) => ToolMode::Only(tool),
        }
    }

    pub fn for_api(&self, api: Api) -> Result<ModelOptions, ConfigError> {
        let mut options = ModelOptions::default();
        options.temperature = self.temperature;
        options.top_p = self.top_p;
        options.max_tokens = self.max_output_tokens;
        // Its name here, in Chat Completions, and in Anthropic's API. Responses has none of them.
        for (option, value, chat, anthropic) in [
            ("topK", json!(self.top_k), "top_k", Some("top_k")),
            (
                "frequencyPenalty",
                json!(self.frequency_penalty),
                "frequency_penalty",
                None,
            ),
            (
                "presencePenalty",
                json!(self.presence_penalty),
                "presence_penalty",
                None,
            ),
            ("seed", json!(self.seed), "seed", None),
            (
                "stopSequences",
                json!(self.stop_sequences),
                "stop",
                Some("stop_sequences"),
            ),
        ] {
            if value.is_null() || value == json!([]) {
                continue;
            }
            let field = match api {
                Api::Anthropic => anthropic.ok_or("Anthropic's API has no such option: remove it"),
                Api::Responses => {
                    Err("the Responses API has no such option: remove it, or set `apiType: Chat`")
                }
                _ => Ok(chat),
            };
            let field = field.map_err(|why| wrong(option, why))?;
            options.extra.insert(field.into(), value);
        }
        let more = self.additional_properties.clone().into_iter();
        options
            .extra
            .extend(more.filter(|(name, _)| name != TOOL_MODE));
        Ok(options)
    }

    /// The fields that steer a request with tools. A call is forced only in the `first` step, or
    /// the model could never answer.
    pub fn tool_choice(&self, api: Api, first: bool) -> Result<Map<String, Value>, ConfigError> {
        let allows_several = self
            .allow_multiple_tool_calls
            .as_ref()
            .map_or(Some(true), flag);
        let allows_several = allows_several
            .ok_or_else(|| wrong("allowMultipleToolCalls", "expected true or false"))?;
        let mut choice = match (self.tool_mode(), api) {
            _ if !first => Value::Null,
            (ToolMode::Auto | ToolMode::None, _) => Value::Null,
            (ToolMode::Any, Api::Anthropic) => json!({ "type": "any" }),
            (ToolMode::Any, _) => json!("required"),
            (ToolMode::Only(name), Api::Anthropic) => json!({ "type": "tool", "name": name }),
            (ToolMode::Only(name), Api::Responses) => json!({ "type": "function", "name": name }),
            (ToolMode::Only(name), _) => {
                json!({ "type": "function", "function": { "name": name } })
            }
        };
        let mut fields = Map::new();
        if !allows_several && api == Api::Anthropic {
            choice["type"] = choice["type"].as_str().unwrap_or("auto").into();
            choice["disable_parallel_tool_use"] = true.into();
        } else if !allows_several {
            fields.insert("parallel_tool_calls".into(), false.into());
        }
        fields.extend((!choice.is_null()).then(|| ("tool_choice".into(), choice)));
        Ok(fields)
    }
}
