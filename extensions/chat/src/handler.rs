//! The context in which one incoming event is handled.

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_core::{Agent, BoxError, RunOptions, User, point::Deliver};
use tenon_kit::{chat::Platform, serving::Server};

use crate::{
    ADMIN_ROLE, Channel, Conversation, Person, USER_ROLE, conversation::Address,
    extension::ChatState, phrases::Language,
};

/// Made anew for each event, since keeping it would keep its agent loaded past a reload.
pub(crate) struct Handler {
    pub server: Server,
    pub agent: Agent,
    pub chats: ChatState,
    pub channel: Arc<dyn Channel>,
    pub address: Address,
}

impl Handler {
    pub async fn new(server: &Server, conversation: Conversation) -> Result<Self, BoxError> {
        let agent = server.agent().await?;
        let name = &conversation.channel;
        let channel =
            channel(&agent, name).ok_or_else(|| format!("no channel is named `{name}`"))?;
        Ok(Self {
            server: server.clone(),
            chats: ChatState::of(&agent)?,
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

    pub fn phrases(&self) -> Language {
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
        // A question would hold up a whole group, and no `deliver` hook would see it.
        options.attended = !self.conversation().is_group
            && !self
                .agent
                .standalone(options.clone())
                .is_hooked::<Deliver>();
        Ok(options)
    }

    pub async fn say(&self, text: String) -> Result<(), BoxError> {
        self.chats.say(&self.address, text).await
    }

    pub fn notify(&self, kind: &str, fields: Value) {
        notify(&self.server, self.conversation(), kind, fields);
    }
}

pub(crate) fn channel(agent: &Agent, name: &str) -> Option<Arc<dyn Channel>> {
    let mut all = agent
        .contributions::<Platform>()
        .map(|(_, it)| it.channel());
    all.find(|channel| channel.name() == name).cloned()
}

/// Tells the server's admins of an event in a conversation. Never give it what a user wrote, which
/// the `input` hooks may have yet to redact.
pub(crate) fn notify(server: &Server, about: &Conversation, kind: &str, mut fields: Value) {
    fields["conversation"] = json!(about.key());
    crate::notify_admins(server, &about.channel, kind, fields);
}
