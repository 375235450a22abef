//! The extension `chat`.

use std::{sync::Arc, time::Duration};

use tenon_core::{
    Agent, BoxError, Extension, Hook, Host, Installer, Reason, Run, RunEnd, Scope, State,
    point::{Context, ContextReply},
};
use tenon_kit::{
    chat::{Intake, Platform},
    serving::Server,
};
use tokio::time::{Instant, sleep};

use crate::{
    Poke, ShouldRespond, conversation::Address, prompt, recent::ReadContext, settings::Settings,
};

/// How soon a reply is noticed that another process left, such as `tenon approve`.
const OUTBOX_POLL: Duration = Duration::from_secs(2);
const ARCHIVE_POLL: Duration = Duration::from_secs(60);

/// Answers the messages of every [`Channel`](crate::Channel), by the settings in `[ext.chat]`.
#[derive(Debug, Clone, Default)]
pub struct Chat {
    is_dormant: bool,
}

impl Chat {
    /// Unless the agent has a channel, it only defines the points, so that what hooks them loads.
    pub fn dormant() -> Self {
        Self { is_dormant: true }
    }
}

impl Extension for Chat {
    fn name(&self) -> &str {
        "chat"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let settings: Settings = ext.config()?;
        settings.check()?;
        ext.define::<ShouldRespond>().define::<Poke>();
        if self.is_dormant {
            ext.after_all(|ext| {
                if ext.has_contribution::<Platform>() {
                    Self::activate(ext, settings);
                }
            });
        } else {
            Self::activate(ext, settings);
        }
        Ok(())
    }
}

impl Chat {
    fn activate(ext: &mut Installer, settings: Settings) {
        let host = ext.host();
        let language = settings.language;
        let settings = Arc::new(settings);
        let chats = ChatState { host, settings };
        let ending = chats.clone();
        let telling = chats.clone();
        ext.contribute(chats.clone())
            .tool(ReadContext(chats.clone()))
            .on_with(
                Hook::new().guards_nothing(),
                async move |_: &Context, run: Run| {
                    let text = address_of(&run).map(|it| prompt::instructions(&it, language));
                    Ok(text.map(ContextReply::instructions))
                },
            )
            .finally(async move |end: &RunEnd, run: Run| {
                // A run that lost its lease seems to fail, but is answered wherever it goes on.
                let goes_on = end.reason.as_ref().is_some_and(Reason::is_fenced);
                if let Some(address) = address_of(&run).filter(|_| !run.is_replay() && !goes_on) {
                    ending.answer(&address, run.user(), end).await?;
                }
                Ok(())
            })
            .provide(Intake(|server, conversation, event| {
                crate::receive(server, conversation, event)
            }))
            .observe(&["user_notice"], move |observed| {
                telling.pass_on_notice(observed)
            })
            .task(chats.maintain());
    }
}

/// A sub-agent has its parent's options, but does not talk to the chat.
fn address_of(run: &Run) -> Option<Address> {
    Address::of(run.options()).filter(|address| address.conversation.owns(run.session()))
}

/// The settings and stored state of one agent's chats.
#[derive(Clone)]
pub(crate) struct ChatState {
    pub host: Host,
    pub settings: Arc<Settings>,
}

impl ChatState {
    pub fn of(agent: &Agent) -> Result<Self, BoxError> {
        let (_, chats) = agent
            .contributions::<Self>()
            .next()
            .ok_or("the extension `chat` is off: enable it")?;
        Ok(chats.clone())
    }

    /// One kind of record, apart from the others so that listing its keys stays cheap.
    pub fn table(&self, name: &str) -> State {
        let owner = format!("{}/{name}", self.host.agent_name());
        self.host.state(Scope::Agent, &owner)
    }

    /// None outside a server.
    pub fn server(&self) -> Option<Server> {
        self.host.service::<Server>().map(|it| Server::clone(&it))
    }

    async fn maintain(self) -> Result<(), BoxError> {
        let Some(server) = self.server() else {
            return Ok(());
        };
        let maintaining = async {
            let mut swept = Instant::now();
            let mut has_succeeded = true;
            loop {
                sleep(OUTBOX_POLL).await;
                let mut done = self.send_waiting(&server).await;
                if swept.elapsed() >= ARCHIVE_POLL.min(self.settings.archive_after) {
                    swept = Instant::now();
                    done = done.and(crate::sessions::archive_idle(&server).await);
                }
                let is_ok = done.is_ok();
                if has_succeeded && let Err(error) = done {
                    self.host.report("task", error, "tried again later");
                }
                has_succeeded = is_ok;
            }
        };
        self.host.closing().run_until_cancelled(maintaining).await;
        Ok(())
    }
}
