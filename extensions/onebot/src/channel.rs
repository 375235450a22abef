//! OneBot as a [`Channel`].

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use tenon_chat::{Channel, Conversation, Outgoing, Quoted, SendError};
use tenon_core::{BoxError, Image, async_trait};
use tenon_kit::{chat::image_from, serving::Server};

use crate::{
    NAME,
    connection::{CallError, Connections},
    downloads::Downloads,
    event::{id_in, person},
    message::{Content, split_source},
};

/// The conversation waits meanwhile, and an implementation may ignore a call that it does not know.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct QqChannel {
    pub max_chars: usize,
    pub timeout: Duration,
    pub downloads: Downloads,
}

#[async_trait]
impl Channel for QqChannel {
    fn name(&self) -> &str {
        NAME
    }

    fn realm(&self) -> &str {
        "qq"
    }

    fn max_chars(&self) -> usize {
        self.max_chars
    }

    /// Always as an array of segments, in which no text is searched for CQ codes.
    async fn send(
        &self,
        to: &Conversation,
        it: Outgoing,
        server: &Server,
    ) -> Result<(), SendError> {
        let (action, key) = if to.is_group {
            ("send_group_msg", "group_id")
        } else {
            ("send_private_msg", "user_id")
        };
        let (content, reply_to) = match it {
            Outgoing::Text { text, reply_to, .. } => (segment("text", "text", text), reply_to),
            Outgoing::Image(image) => {
                let file = format!("base64://{}", image.data);
                (segment("image", "file", file), None)
            }
            _ => {
                return Err(SendError::Failed(
                    "OneBot cannot carry this kind of message".into(),
                ));
            }
        };
        let connections = server.shared::<Connections>();
        let params = |message: Value| json!({ key: number(&to.id), "message": message });
        let mut sent = None;
        if let Some(id) = reply_to {
            let message = json!([segment("reply", "id", id), content]);
            sent = Some(
                connections
                    .call(&to.bot, action, params(message), self.timeout)
                    .await,
            );
        }
        let sent = match sent {
            // The quoted message may have been recalled, or forgotten by the implementation.
            None | Some(Err(CallError::Refused(_))) => {
                connections
                    .call(&to.bot, action, params(json!([content])), self.timeout)
                    .await
            }
            Some(sent) => sent,
        };
        sent.map(drop).map_err(|error| match error {
            CallError::Offline => SendError::Offline,
            CallError::Interrupted => SendError::Interrupted,
            other => SendError::Failed(other.describe(action)),
        })
    }

    async fn quoted(
        &self,
        at: &Conversation,
        id: &str,
        server: &Server,
    ) -> Result<Quoted, BoxError> {
        let connections = server.shared::<Connections>();
        let params = json!({ "message_id": number(id) });
        let found = connections
            .call(&at.bot, "get_msg", params, self.timeout)
            .await;
        let found = found.map_err(|error| error.describe("get_msg"))?;
        let id = id_in(&found["sender"]["user_id"]).unwrap_or_default();
        // Ids are the bot's own, across all its chats. The specification's answer names no group,
        // but implementations' do.
        let is_here = match (at.is_group, found["message_type"].as_str()) {
            (true, Some("group")) => id_in(&found["group_id"]).is_none_or(|group| group == at.id),
            (false, Some("private")) => id == at.id || id == at.bot,
            _ => false,
        };
        if !is_here {
            return Err("get_msg gave no message of this conversation".into());
        }
        let content = Content::read(&found["message"], &at.bot);
        let sender = person(id, &found["sender"]);
        let mut quoted = Quoted::new(sender, content.text, content.images);
        quoted.files = content.files;
        quoted.shared = content.shared;
        Ok(quoted)
    }

    async fn fetch_image(
        &self,
        at: &Conversation,
        source: &str,
        server: &Server,
    ) -> Result<Image, BoxError> {
        let (url, name) = split_source(source);
        // An address that has expired may answer with a page about that.
        match self
            .download(url)
            .await
            .and_then(|bytes| image_from(&bytes))
        {
            Ok(image) => Ok(image),
            Err(error) => image_from(&self.ask_for("get_image", name, error, at, server).await?),
        }
    }

    async fn fetch_file(
        &self,
        at: &Conversation,
        source: &str,
        server: &Server,
    ) -> Result<Vec<u8>, BoxError> {
        let (url, id) = split_source(source);
        match self.download(url).await {
            Ok(bytes) => Ok(bytes),
            Err(error) => self.ask_for("get_file", id, error, at, server).await,
        }
    }
}

impl QqChannel {
    async fn download(&self, url: &str) -> Result<Vec<u8>, BoxError> {
        let fetched = tokio::time::timeout(self.timeout, self.downloads.fetch(url)).await;
        fetched.map_err(|_| format!("it did not arrive within {:?}", self.timeout))?
    }

    /// Asks the implementation for what could not be downloaded because of `error`.
    async fn ask_for(
        &self,
        action: &str,
        id: &str,
        error: BoxError,
        at: &Conversation,
        server: &Server,
    ) -> Result<Vec<u8>, BoxError> {
        if id.is_empty() {
            return Err(error);
        }
        let connections = server.shared::<Connections>();
        let params = json!({ "file": id, "file_id": id });
        let limit = self.timeout.min(LOOKUP_TIMEOUT);
        let answer = connections.call(&at.bot, action, params, limit).await;
        let found = match answer {
            Ok(answer) => self.content_of(&answer).await,
            Err(refused) => Err(refused.describe(action).into()),
        };
        found.map_err(|also| format!("{error}; from the implementation: {also}").into())
    }

    /// The path in such an answer is on the implementation's machine, and is never opened.
    async fn content_of(&self, answer: &Value) -> Result<Vec<u8>, BoxError> {
        let inline = answer["file"]
            .as_str()
            .and_then(|file| file.strip_prefix("base64://"));
        let data = answer["base64"].as_str().filter(|data| !data.is_empty());
        let Some(data) = data.or(inline) else {
            let url = answer["url"].as_str().filter(|url| url.starts_with("http"));
            let advice =
                "it gave only a path: have it send base64 (NapCat's `enableLocalFile2Url`)";
            return self.download(url.ok_or(advice)?).await;
        };
        let bytes = STANDARD.decode(data)?;
        if bytes.len() > self.downloads.max_bytes {
            return Err("it is larger than `max_image_bytes`".into());
        }
        Ok(bytes)
    }
}

fn segment(kind: &str, key: &str, value: String) -> Value {
    json!({ "type": kind, "data": { key: value } })
}

fn number(id: &str) -> Value {
    id.parse::<i64>().map_or_else(|_| id.into(), Value::from)
}
