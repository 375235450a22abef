//! A process as a chat platform.

use std::{sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tenon_core::{BoxError, ConfigError, Host, Image, Installer, async_trait, store::StoreError};
use tenon_kit::{
    chat::{
        Channel, Conversation, Event, Incoming, Intake, Outgoing, Person, Platform, Quoted,
        SendError, add_channel, image_from,
    },
    host_api::{Caller, Context, Error},
    serving::Server,
};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{declaration::drop_nulls, supervisor::ProcessHandle};

pub(crate) const RECEIVE: &str = "chat_receive";
const CHAT_IS_OFF: &str = "the extension `chat` is off, so its messages are not answered";
const TIMEOUT: Duration = Duration::from_secs(60);
const POLL_TIMEOUT: Duration = Duration::from_secs(300);
/// So that a poll which does not wait cannot flood its platform.
const SHORTEST_POLL: Duration = Duration::from_millis(250);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// A chat platform, which is named as its extension is.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ChatDeclaration {
    /// The most characters in one message. Longer replies are split.
    max_chars: std::num::NonZeroUsize,
    /// One server at a time sends it `chat_poll`, again and again.
    #[serde(default)]
    poll: bool,
}

/// A group that a bot is in, or its private chat with one person.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ChatAddress {
    /// The bot's account.
    bot: String,
    /// The group's id, or the person's.
    id: String,
    is_group: bool,
}

/// Hands over what happened in a chat: one of `message`, `poke` and `recall`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ChatReceive {
    conversation: ChatAddress,
    message: Option<Incoming>,
    poke: Option<Poke>,
    /// The id of a message that was taken back.
    recall: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Poke {
    by: Person,
    time: u64,
}

/// The answer to `chat_send`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sent {
    /// The platform cannot take it now, so the reply waits.
    retry: bool,
}

pub(crate) fn install(
    handle: &Arc<ProcessHandle>,
    declared: &ChatDeclaration,
    ext: &mut Installer,
) -> Result<(), BoxError> {
    let channel = ProcessChannel {
        handle: handle.clone(),
        max_chars: declared.max_chars.get(),
    };
    add_channel(ext, channel)?;
    let host = ext.host();
    let handle = handle.clone();
    let polls = declared.poll;
    ext.task(async move {
        if host.service::<Server>().is_none() {
            return Ok(());
        }
        host.service::<Intake>().ok_or(CHAT_IS_OFF)?;
        if polls {
            host.closing()
                .run_until_cancelled(keep_polling(&handle, &host))
                .await;
        }
        Ok(())
    });
    Ok(())
}

async fn keep_polling(handle: &ProcessHandle, host: &Host) {
    let mut pause = FIRST_PAUSE;
    loop {
        let began = Instant::now();
        match poll(handle, host).await {
            Ok(()) => pause = FIRST_PAUSE,
            Err(error) => {
                host.report("chat_poll", error, "tried again later");
                sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
        sleep_until(began + SHORTEST_POLL).await;
    }
}

/// The lease keeps out other servers, and the process that a reload replaces.
async fn poll(handle: &ProcessHandle, host: &Host) -> Result<(), BoxError> {
    let store = host.store()?;
    let _lease = match store.lease(&format!("chat_poll:{}", host.name())).await {
        Err(StoreError::Busy(_)) => {
            sleep(FIRST_PAUSE).await;
            return Ok(());
        }
        leased => leased?,
    };
    let polled = handle.request_within(POLL_TIMEOUT, "chat_poll", json!({}), Context::default());
    polled.await.map(drop)
}

/// Serves the callback [`RECEIVE`].
pub(crate) fn receive(caller: &Caller, params: &Value) -> Result<Value, Error> {
    let mut params = params.clone();
    params.get_mut("message").into_iter().for_each(drop_nulls);
    let given: ChatReceive = ConfigError::parse(&params)?;
    let wrong = |why: &str| Error::BadParams(why.into());
    let event = match (given.message, given.poke, given.recall) {
        (Some(message), None, None) => message.into(),
        (None, Some(Poke { by, time }), None) => Event::Poke { by, time },
        (None, None, Some(message)) => Event::Recall { message },
        _ => return Err(wrong("give one of `message`, `poke` and `recall`")),
    };
    let host = caller.host()?;
    if caller.context.is_replay() {
        return Ok(Value::Null);
    }
    let server = host.service::<Server>();
    let server = server.ok_or_else(|| wrong("chat is answered only by `tenon serve`"))?;
    // Or it could write as the users of another extension's channel that has its name.
    let agent = host.agent()?;
    let mut platforms = agent.contributions::<Platform>();
    if !platforms.any(|(owner, _)| owner.name() == host.name()) {
        return Err(wrong("the extension does not declare `chat`"));
    }
    let intake = host.service::<Intake>().ok_or_else(|| wrong(CHAT_IS_OFF))?;
    let ChatAddress { bot, id, is_group } = given.conversation;
    let mut conversation = Conversation::private(host.name(), &bot, &id);
    conversation.is_group = is_group;
    let Intake(receive) = *intake;
    receive(&server, conversation, event);
    Ok(Value::Null)
}

struct ProcessChannel {
    handle: Arc<ProcessHandle>,
    max_chars: usize,
}

impl ProcessChannel {
    async fn ask<T: DeserializeOwned>(
        &self,
        method: &str,
        about: &Conversation,
        mut params: Value,
    ) -> Result<T, BoxError> {
        params["conversation"] = json!(ChatAddress {
            bot: about.bot.clone(),
            id: about.id.clone(),
            is_group: about.is_group,
        });
        let asking = self
            .handle
            .request_within(TIMEOUT, method, params, Context::default());
        let answer = ConfigError::parse(&asking.await?);
        answer.map_err(|error| format!("its answer to `{method}` is wrong: {error}").into())
    }
}

#[async_trait]
impl Channel for ProcessChannel {
    fn name(&self) -> &str {
        &self.handle.peer.guest.name
    }

    fn max_chars(&self) -> usize {
        self.max_chars
    }

    async fn send(&self, to: &Conversation, it: Outgoing, _: &Server) -> Result<(), SendError> {
        let params = match it {
            Outgoing::Text { text, reply_to, .. } => json!({ "text": text, "reply_to": reply_to }),
            Outgoing::Image(image) => json!({ "image": image }),
            _ => {
                return Err(SendError::Failed(
                    "a process cannot carry this kind of message".into(),
                ));
            }
        };
        let connection = self.handle.running().ok_or(SendError::Offline)?;
        match self.ask("chat_send", to, params).await {
            Ok(Some(Sent { retry: true })) => Err(SendError::Offline),
            Ok(_) => Ok(()),
            Err(_) if connection.is_down() => Err(SendError::Interrupted),
            Err(error) => Err(SendError::Failed(error.to_string())),
        }
    }

    async fn quoted(&self, at: &Conversation, id: &str, _: &Server) -> Result<Quoted, BoxError> {
        self.ask("chat_quoted", at, json!({ "id": id })).await
    }

    async fn fetch_image(
        &self,
        at: &Conversation,
        source: &str,
        server: &Server,
    ) -> Result<Image, BoxError> {
        image_from(&self.fetch_file(at, source, server).await?)
    }

    async fn fetch_file(
        &self,
        at: &Conversation,
        source: &str,
        _: &Server,
    ) -> Result<Vec<u8>, BoxError> {
        let data: String = self
            .ask("chat_download", at, json!({ "source": source }))
            .await?;
        let bytes = STANDARD.decode(data);
        bytes.map_err(|_| "its answer to `chat_download` is not base64".into())
    }
}
