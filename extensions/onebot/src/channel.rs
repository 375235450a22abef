//! OneBot as a [`Channel`].

use std::time::Duration;

use serde_json::{Value, json};
use tenon_chat::{Channel, Conversation, Outgoing, Quoted, SendError};
use tenon_core::{BoxError, Image, async_trait};
use tenon_kit::serving::Server;

use crate::{
    NAME,
    connection::{CallError, Connections},
    event::{id_in, person},
    images::Images,
    message::Content,
};

pub(crate) struct QqChannel {
    pub max_chars: usize,
    pub timeout: Duration,
    pub images: Images,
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
        Ok(Quoted::new(sender, content.text, content.images))
    }

    async fn image(&self, source: &str) -> Result<Image, BoxError> {
        let fetched = tokio::time::timeout(self.timeout, self.images.fetch(source)).await;
        fetched.map_err(|_| format!("an image did not arrive within {:?}", self.timeout))?
    }
}

fn segment(kind: &str, key: &str, value: String) -> Value {
    json!({ "type": kind, "data": { key: value } })
}

fn number(id: &str) -> Value {
    id.parse::<i64>().map_or_else(|_| id.into(), Value::from)
}
