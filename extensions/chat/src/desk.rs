//! All that handling one event takes.

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_core::{Agent, BoxError, RunOptions, User};
use tenon_kit::serving::Server;

use crate::{
    ADMIN_ROLE, Channel, Conversation, Person, USER_ROLE, channel::Platform, conversation::Address,
    extension::Chats, words::Language,
};

/// It keeps its agent loaded, so it lasts for one event only.
pub(crate) struct Desk {
    pub server: Server,
    pub agent: Agent,
    pub chats: Chats,
    pub channel: Arc<dyn Channel>,
    pub address: Address,
}

impl Desk {
    pub async fn open(server: &Server, conversation: Conversation) -> Result<Self, BoxError> {
        let agent = server.agent().await?;
        let name = &conversation.channel;
        let channel =
            channel(&agent, name).ok_or_else(|| format!("no channel is named `{name}`"))?;
        Ok(Self {
            server: server.clone(),
            chats: Chats::of(&agent)?,
            address: Address {
                conversation,
                realm: channel.realm().to_owned(),
                message: None,
            },
            agent,
            channel,
        })
    }

    pub fn conversation(&self) -> &Conversation {
        &self.address.conversation
    }

    pub fn words(&self) -> Language {
        self.chats.settings.language
    }

    /// The options of a run for `person`.
    pub async fn options(&self, person: &Person) -> Result<RunOptions, BoxError> {
        let mut user = User::new(self.address.user_id(&person.id)).with_role(USER_ROLE);
        if self.chats.settings.admins.contains(&user.id) {
            user = user.with_role(ADMIN_ROLE);
        }
        let mut options = self.server.options(user, self.channel.name()).await?;
        self.address.put_in(&mut options);
        Ok(options)
    }

    pub async fn say(&self, text: String) -> Result<(), BoxError> {
        self.chats.say(&self.address, text).await
    }

    pub fn tell(&self, kind: &str, more: Value) {
        tell(&self.server, self.conversation(), kind, more);
    }
}

pub(crate) fn channel(agent: &Agent, name: &str) -> Option<Arc<dyn Channel>> {
    let mut all = agent.contributions::<Platform>().map(|(_, it)| &it.0);
    all.find(|channel| channel.name() == name).cloned()
}

/// Never give it what a user wrote, which the `input` hooks may have yet to redact.
pub(crate) fn tell(server: &Server, about: &Conversation, kind: &str, mut more: Value) {
    more["conversation"] = json!(about.key());
    crate::tell(server, &about.channel, kind, more);
}
