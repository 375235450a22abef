//! A client's messages, as a session's start.
//!
//! Nothing in them is taken on trust. Calls and results become plain text, so there is nothing that
//! could be run or count as approved; and what is not the assistant's passes the `input` hooks.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_agent::{Agent, Message, Part, Role, RunOptions, UserMessage};

use crate::{
    api::image,
    wire::{ApiError, api_error},
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct ChatMessage {
    role: String,
    /// A text, or a list of `text` and `image_url` parts. An image is a `data:` address.
    content: Option<Value>,
    tool_calls: Option<Vec<Value>>,
}

/// The history, and the message to answer.
pub(super) async fn read(
    all: Vec<ChatMessage>,
    agent: &Agent,
    options: &RunOptions,
) -> Result<(Vec<Message>, UserMessage), ApiError> {
    let mut all = all
        .into_iter()
        .map(ChatMessage::read)
        .collect::<Result<Vec<_>, _>>()?;
    let Some((Role::User, last)) = all.pop().filter(|(_, last)| !is_empty(last)) else {
        return Err(api_error(
            400,
            "`messages` must end with a user's message that is not empty",
        ));
    };
    let run = agent.standalone(options.clone());
    let mut earlier = Vec::new();
    for (role, message) in all.into_iter().filter(|(_, message)| !is_empty(message)) {
        let screened = match role {
            Role::User => run.screen_input(message).await?,
            _ => Some(message),
        };
        let Some(message) = screened else { continue };
        let text = (!message.text.trim().is_empty()).then(|| Part::text(message.text));
        let parts: Vec<_> = text.into_iter().chain(message.attachments).collect();
        earlier.extend((!parts.is_empty()).then(|| Message::new(role, parts)));
    }
    Ok((earlier, last))
}

fn is_empty(message: &UserMessage) -> bool {
    message.text.trim().is_empty() && message.attachments.is_empty()
}

impl ChatMessage {
    fn read(self) -> Result<(Role, UserMessage), ApiError> {
        let mut message = content(self.content.unwrap_or_default())?;
        let label = match self.role.as_str() {
            "user" => "",
            "system" | "developer" => "[The client's instructions]\n",
            "tool" | "function" => "[The client reports this result of a tool]\n",
            "assistant" => {
                for call in self.tool_calls.iter().flatten() {
                    let field = |name| call["function"][name].as_str().unwrap_or_default();
                    let name = field("name");
                    let args = field("arguments");
                    message.text += &format!("\n[The client reports a call: {name} {args}]");
                }
                return Ok((Role::Assistant, UserMessage::new(message.text)));
            }
            other => {
                return Err(api_error(
                    400,
                    format!("there is no role `{}`", tenon_text::one_line(other, 40)),
                ));
            }
        };
        if !is_empty(&message) {
            message.text.insert_str(0, label);
        }
        Ok((Role::User, message))
    }
}

fn content(given: Value) -> Result<UserMessage, ApiError> {
    let parts = match given {
        Value::Null => Vec::new(),
        Value::String(text) => return Ok(text.into()),
        Value::Array(parts) => parts,
        _ => {
            return Err(api_error(
                400,
                "a message's `content` is a text, or a list of parts",
            ));
        }
    };
    let mut texts = Vec::new();
    let mut message = UserMessage::default();
    for part in &parts {
        match part["type"].as_str() {
            Some(kind @ ("text" | "refusal")) => texts.extend(part[kind].as_str()),
            Some("image_url") => {
                let url = part["image_url"]["url"].as_str().unwrap_or_default();
                let data = url
                    .strip_prefix("data:")
                    .and_then(|url| url.split_once(";base64,"));
                let why = "give an image as a `data:` address in base64: the server fetches none";
                let (media_type, data) = data.ok_or_else(|| api_error(400, why))?;
                message = message.attach(image(media_type, data)?);
            }
            _ => return Err(api_error(400, "a part's `type` is `text` or `image_url`")),
        }
    }
    message.text = texts.join("\n");
    Ok(message)
}
