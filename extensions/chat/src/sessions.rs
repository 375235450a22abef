//! Which session a conversation is in. They are numbered, and at most the latest is open.

use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_core::{Agent, BoxError};
use tenon_kit::serving::Server;

use crate::{
    Conversation,
    extension::ChatState,
    handler::{Handler, notify},
    now, since,
};

const OPEN: &str = "open";
const COUNTS: &str = "sessions";

#[derive(Serialize, Deserialize)]
struct OpenSession {
    conversation: Conversation,
    session: String,
    last_message: u64,
}

pub(crate) struct Sessions<'a> {
    server: &'a Server,
    agent: &'a Agent,
    chats: &'a ChatState,
    conversation: &'a Conversation,
}

impl Handler {
    pub fn sessions(&self) -> Sessions<'_> {
        Sessions {
            server: &self.server,
            agent: &self.agent,
            chats: &self.chats,
            conversation: self.conversation(),
        }
    }
}

impl Sessions<'_> {
    /// The session for a message that comes now.
    pub async fn current(&self) -> Result<String, BoxError> {
        let key = self.conversation.key();
        let session = match self.open().await? {
            Some(session) => session,
            None => {
                let counts = self.chats.table(COUNTS);
                let number = counts.update(&key, |count| count.unwrap_or(0) + 1).await?;
                self.conversation.session(number)
            }
        };
        let open = OpenSession {
            conversation: self.conversation.clone(),
            session,
            last_message: now(),
        };
        self.chats.table(OPEN).set(&key, &open).await?;
        Ok(open.session)
    }

    /// The open session. One that has been idle for too long is archived instead.
    pub async fn open(&self) -> Result<Option<String>, BoxError> {
        match self.record().await? {
            Some(open) if self.is_idle(&open).await? => self.close(open).await.map(|()| None),
            open => Ok(open.map(|open| open.session)),
        }
    }

    /// How many there have been.
    pub async fn count(&self) -> Result<u64, BoxError> {
        let count = self.chats.table(COUNTS).get(&self.conversation.key()).await;
        Ok(count?.unwrap_or(0))
    }

    /// The session stays stored, and a run in it still gets its answer through.
    pub async fn archive(&self) -> Result<(), BoxError> {
        match self.record().await? {
            Some(open) => self.close(open).await,
            None => Ok(()),
        }
    }

    async fn record(&self) -> Result<Option<OpenSession>, BoxError> {
        Ok(self.chats.table(OPEN).get(&self.conversation.key()).await?)
    }

    async fn is_idle(&self, open: &OpenSession) -> Result<bool, BoxError> {
        let is_long_ago = |time| since(time) >= self.chats.settings.archive_after;
        if !is_long_ago(open.last_message) {
            return Ok(false);
        }
        let session = self.agent.store().session(&open.session).await?;
        Ok(session.is_none_or(|session| {
            let is_running = session.digest.run.is_some() && session.digest.outcome.is_none();
            !is_running && is_long_ago(session.updated)
        }))
    }

    /// Does nothing if a message came meanwhile.
    async fn close(&self, open: OpenSession) -> Result<(), BoxError> {
        let table = self.chats.table(OPEN);
        let key = self.conversation.key();
        if table.replace(&key, Some(&json!(open)), None).await? {
            self.agent.session(&open.session).end();
            let fields = json!({ "session": open.session });
            notify(self.server, self.conversation, "archived", fields);
        }
        Ok(())
    }
}

pub(crate) async fn archive_idle(server: &Server) -> Result<(), BoxError> {
    let agent = server.agent().await?;
    let Ok(chats) = ChatState::of(&agent) else {
        return Ok(());
    };
    let table = chats.table(OPEN);
    for key in table.keys().await? {
        if let Some(OpenSession { conversation, .. }) = table.get(&key).await? {
            let sessions = Sessions {
                server,
                agent: &agent,
                chats: &chats,
                conversation: &conversation,
            };
            sessions.open().await?;
        }
    }
    Ok(())
}
