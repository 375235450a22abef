//! A client's messages, as a session's start.
//!
//! Nothing in them is taken on trust. Calls and results become plain text, so there is nothing that
//! could be run or count as approved; and what is not the assistant's passes the `input` hooks.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_agent::{
    Agent, Error, Message, Part, Role, RunOptions, UserMessage, kit::chat::image_from,
};

use crate::{
    api::image,
    wire::{ApiError, api_error},
};

const FILE_TIME: Duration = Duration::from_secs(30);

#[derive(Deserialize, JsonSchema)]
pub(super) struct ChatMessage {
    role: String,
    /// A text, or a list of `text`, `image_url` and `file` parts, which carry their own data.
    content: Option<Value>,
    tool_calls: Option<Vec<Value>>,
}

pub(super) struct Conversation {
    pub earlier: Vec<(Role, UserMessage)>,
    /// The message to answer.
    pub last: UserMessage,
    /// That is a tool's result, and not what the user typed.
    pub is_last_outside: bool,
}

pub(super) async fn read(mut all: Vec<ChatMessage>) -> Result<Conversation, ApiError> {
    let mut begun = String::new();
    while let Some(message) = all.pop_if(|last| last.role == "assistant") {
        begun.insert_str(0, &message.read().await?.1.text);
    }
    let is_last_outside = all
        .last()
        .is_some_and(|last| matches!(&*last.role, "tool" | "function"));
    let mut earlier = Vec::new();
    for message in all {
        earlier.push(message.read().await?);
    }
    let Some((_, mut last)) = earlier.pop().filter(|(_, last)| !is_empty(last)) else {
        return Err(api_error(
            400,
            "`messages` must end with a user's message that is not empty, or with the start of the answer to one",
        ));
    };
    // Few providers let a request end with the assistant's turn.
    if !begun.trim().is_empty() {
        let note = "[Your answer has already begun as follows. Write only what comes next, from exactly where it ends.]";
        attach_text(&mut last, format!("{note}\n{begun}"));
    }
    Ok(Conversation {
        earlier,
        last,
        is_last_outside,
    })
}

/// A message's first text counts as its user's own words, so this must not become that.
fn attach_text(message: &mut UserMessage, text: String) {
    if message.text.trim().is_empty() {
        message.text = "[no text]".into();
    }
    message.attachments.push(Part::text(text));
}

/// Passes the earlier messages through the `input` hooks.
pub(super) async fn screen(
    all: Vec<(Role, UserMessage)>,
    agent: &Agent,
    options: &RunOptions,
) -> Result<Vec<Message>, Error> {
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
    Ok(earlier)
}

fn is_empty(message: &UserMessage) -> bool {
    message.text.trim().is_empty() && message.attachments.is_empty()
}

impl ChatMessage {
    async fn read(self) -> Result<(Role, UserMessage), ApiError> {
        let mut message = content(self.content.unwrap_or_default()).await?;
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

async fn content(given: Value) -> Result<UserMessage, ApiError> {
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
    let texts = parts
        .iter()
        .filter_map(|part| match part["type"].as_str()? {
            kind @ ("text" | "refusal") => part[kind].as_str(),
            _ => None,
        });
    let mut message = UserMessage::new(Vec::from_iter(texts).join("\n"));
    for part in &parts {
        match part["type"].as_str() {
            Some("text" | "refusal") => {}
            Some("image_url") => {
                let url = part["image_url"]["url"].as_str().unwrap_or_default();
                let why = "give an image as a `data:` address in base64: the server fetches none";
                let (media_type, data) = split_data_url(url).ok_or_else(|| api_error(400, why))?;
                message = message.attach(image(media_type, data)?);
            }
            Some("file") => attach_file(&mut message, &part["file"]).await?,
            _ => {
                return Err(api_error(
                    400,
                    "a part's `type` is `text`, `image_url` or `file`",
                ));
            }
        }
    }
    Ok(message)
}

/// Its media type, and its base64.
fn split_data_url(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}

async fn attach_file(message: &mut UserMessage, file: &Value) -> Result<(), ApiError> {
    let name = tenon_text::one_line(file["filename"].as_str().unwrap_or("file"), 200);
    let wrong = |why: &str| api_error(400, format!("the file {name:?} cannot be read: {why}"));
    let data = file["file_data"].as_str();
    let data =
        data.ok_or_else(|| wrong("give its `file_data`, since the server keeps no files"))?;
    let data = split_data_url(data).map_or(data, |(_, data)| data);
    let bytes = STANDARD.decode(data.replace(['\r', '\n'], ""));
    let bytes = bytes.map_err(|_| wrong("its `file_data` is not base64"))?;
    if let Ok(image) = image_from(&bytes) {
        message.attachments.push(image.into());
        return Ok(());
    }
    let text = tenon_documents::text_of(&name, bytes, FILE_TIME).await;
    let text = text.map_err(|why| wrong(&why))?.content;
    attach_text(message, format!("[The attached file {name:?}]\n{text}"));
    Ok(())
}
