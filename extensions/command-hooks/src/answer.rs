//! What a command's exit code and output mean.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tenon_core::ConfigError;

use crate::{handler::Event, launch::Output};

/// The most characters of one text that reach the model or the user.
const LONGEST_TEXT: usize = 10_000;
/// A guard that misspells one of these would let through what it means to stop.
const DECIDING_KEYS: [&str; 5] = [
    "decision",
    "permissionDecision",
    "hookSpecificOutput",
    "updatedInput",
    "continue",
];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Answer {
    /// `continue: false`, with its reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub halt: Option<String>,
    /// Exit code 2, `block` or `deny`, with its reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ask: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    #[serde(skip)]
    pub input: Option<Map<String, Value>>,
    #[serde(skip)]
    pub output: Option<Value>,
    /// For the user.
    #[serde(skip)]
    pub message: Option<String>,
    /// An error that, by the protocol, stops nothing.
    #[serde(skip)]
    pub warning: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct JsonReply {
    r#continue: Option<bool>,
    stop_reason: Option<String>,
    system_message: Option<String>,
    decision: Option<Decision>,
    reason: Option<String>,
    hook_specific_output: Option<HookSpecificOutput>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HookSpecificOutput {
    permission_decision: Option<Decision>,
    permission_decision_reason: Option<String>,
    updated_input: Option<Map<String, Value>>,
    additional_context: Option<String>,
    updated_tool_output: Option<Value>,
    #[serde(rename = "updatedMCPToolOutput")]
    updated_mcp_tool_output: Option<Value>,
}

/// From the mildest to the strictest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Decision {
    #[serde(alias = "approve")]
    Allow,
    #[serde(alias = "defer")]
    Ask,
    #[serde(alias = "block")]
    Deny,
}

impl Answer {
    /// An error means that the command meant to decide something, and it is unclear what.
    pub fn read(event: Event, output: &Output) -> Result<Self, String> {
        let mut answer = match (parse(&output.stdout), output.code) {
            (Ok(Some(json)), _) => Self::from_json(event, json),
            (_, 2) => Self::default(),
            (Err(why), _) => return Err(format!("its reply is not valid: {why}")),
            (Ok(None), 0) => {
                let is_context = matches!(event, Event::UserPromptSubmit | Event::SessionStart);
                Self {
                    context: bounded_text(is_context.then(|| output.stdout.clone())),
                    ..Self::default()
                }
            }
            (Ok(None), code) => Self {
                warning: Some(exit_message(code, &output.stderr)),
                ..Self::default()
            },
        };
        if output.code == 2 {
            answer.block = bounded_text(answer.block).or(bounded_text(Some(output.stderr.clone())));
            answer.block.get_or_insert_default();
            answer.allow = false;
            answer.ask = None;
        }
        if matches!(event, Event::SessionStart | Event::SessionEnd)
            && let Some(why) = answer.halt.take().or(answer.block.take())
        {
            answer.warning = Some(format!("{} cannot be blocked: {why}", event.name()));
        }
        Ok(answer)
    }

    fn from_json(event: Event, json: JsonReply) -> Self {
        let specific = json.hook_specific_output.unwrap_or_default();
        let is_gate = event == Event::PreToolUse;
        let permission = specific.permission_decision.filter(|_| is_gate);
        let decision = permission.max(json.decision);
        let reason =
            bounded_text(specific.permission_decision_reason).or(bounded_text(json.reason));
        let reason_for = |wanted| (decision == Some(wanted)).then(|| reason.clone());
        let output = specific.updated_tool_output;
        Self {
            halt: (json.r#continue == Some(false))
                .then(|| bounded_text(json.stop_reason).unwrap_or_default()),
            block: reason_for(Decision::Deny).map(Option::unwrap_or_default),
            ask: reason_for(Decision::Ask)
                .filter(|_| is_gate)
                .map(Option::unwrap_or_default),
            allow: is_gate && decision == Some(Decision::Allow),
            context: bounded_text(specific.additional_context),
            input: specific.updated_input.filter(|_| is_gate),
            output: output
                .or(specific.updated_mcp_tool_output)
                .filter(|_| event == Event::PostToolUse),
            message: bounded_text(json.system_message),
            warning: None,
        }
    }

    /// What it does, with none of the command's own text: that may quote what is not yet redacted.
    pub fn summary(&self) -> String {
        let actions = [
            self.halt.as_ref().map(|_| "said to stop"),
            self.block.as_ref().map(|_| "blocked"),
            self.ask.as_ref().map(|_| "asked"),
            self.allow.then_some("allowed"),
            self.input.as_ref().map(|_| "updated the input"),
            self.output.as_ref().map(|_| "updated the output"),
            self.context.as_ref().map(|_| "added context"),
            self.message.as_ref().map(|_| "showed a message"),
            self.warning.as_ref().map(|_| "gave an error"),
        ];
        let actions: Vec<_> = actions.into_iter().flatten().collect();
        if actions.is_empty() {
            "passed".into()
        } else {
            actions.join(", ")
        }
    }
}

pub(crate) fn exit_message(code: i32, stderr: &str) -> String {
    match stderr {
        "" => format!("exit code {code}"),
        _ => format!("exit code {code}: {}", tenon_text::one_line(stderr, 300)),
    }
}

/// `None` for plain text.
fn parse(stdout: &str) -> Result<Option<JsonReply>, String> {
    if !stdout.starts_with('{') {
        return Ok(None);
    }
    let mut json: Value = match serde_json::from_str(stdout) {
        Ok(json) => json,
        Err(error) if stdout.contains("ecision\"") => return Err(error.to_string()),
        Err(_) => return Ok(None),
    };
    let objects = [&json, &json["hookSpecificOutput"]].map(Value::as_object);
    for key in objects.into_iter().flatten().flat_map(Map::keys) {
        let is_meant = |meant: &&str| (1..=2).contains(&strsim::osa_distance(key, meant));
        if let Some(meant) = DECIDING_KEYS.into_iter().find(is_meant) {
            return Err(format!("unknown key `{key}`; did you mean `{meant}`?"));
        }
    }
    // Hooks often put these keys at the top level by mistake.
    if json["hookSpecificOutput"].is_null() {
        json["hookSpecificOutput"] = json.clone();
    }
    ConfigError::parse(&json).map_err(|error| error.to_string())
}

fn bounded_text(text: Option<String>) -> Option<String> {
    let mut text = text.filter(|text| !text.trim().is_empty())?;
    if let Some((at, _)) = text.char_indices().nth(LONGEST_TEXT) {
        text.truncate(at);
        text.push_str("\n[The rest of the hook's output is left out.]");
    }
    Some(text)
}
