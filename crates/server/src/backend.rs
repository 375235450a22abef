//! The server as its extensions use it, chat above all.

use std::sync::{Arc, Weak};

use serde_json::Value;
use tenon_agent::{
    Agent, Decision, RunOptions, User, UserMessage, async_trait,
    event::Observed,
    serving::{Backend, Refusal, RefusalKind, Turn},
};
use tokio::sync::watch;

use crate::{app::App, live::Activity};

pub(crate) struct AppBackend {
    /// Extensions' tasks start with the first agent, before there is an app.
    pub app: watch::Receiver<Option<Weak<App>>>,
    pub activity: Arc<Activity>,
}

impl AppBackend {
    async fn app(&self) -> Result<Arc<App>, Refusal> {
        let mut app = self.app.clone();
        let app = app.wait_for(Option::is_some).await.ok();
        let app = app.and_then(|app| app.as_ref()?.upgrade());
        app.ok_or_else(|| Refusal::of(RefusalKind::Unavailable, "the server has stopped"))
    }

    /// Counts a message against its user's rate.
    async fn admit(&self, options: &RunOptions) -> Result<Arc<App>, Refusal> {
        let app = self.app().await?;
        app.rates
            .count(&options.user, &app.agents.current().settings)?;
        Ok(app)
    }
}

/// Passes on the notices from outside any run, which no journal has.
pub(crate) fn pass_on_notice(app: &watch::Receiver<Option<Weak<App>>>, observed: &Observed) {
    let app = app.borrow().as_ref().and_then(Weak::upgrade);
    if let (Some(app), None) = (app, &observed.run) {
        let event = tenon_agent::Event::clone(&observed.event);
        app.runtime.publish_notice(&event.into());
    }
}

fn for_extension(turn: tenon_runtime::Turn) -> Turn {
    Turn::new(async move { Ok(turn.end().await?) })
}

#[async_trait]
impl Backend for AppBackend {
    async fn agent(&self) -> Result<Agent, Refusal> {
        Ok(self.app().await?.agents.fresh().await.agent.clone())
    }

    async fn options(&self, user: User, channel: &str) -> Result<RunOptions, Refusal> {
        Ok(self.app().await?.runtime.options(user, channel))
    }

    async fn send(
        &self,
        session: &str,
        options: RunOptions,
        message: UserMessage,
    ) -> Result<Turn, Refusal> {
        let app = self.admit(&options).await?;
        let turn = app.runtime.send(session, options, message).await?;
        Ok(for_extension(turn))
    }

    async fn send_typed(
        &self,
        session: &str,
        options: RunOptions,
        message: UserMessage,
    ) -> Result<Turn, Refusal> {
        let runtime = self.admit(&options).await?.runtime.clone();
        Ok(for_extension(
            runtime.send_typed(session, options, message).await?,
        ))
    }

    async fn decide(&self, approval: &str, decision: Decision) -> Result<Turn, Refusal> {
        let runtime = self.app().await?.runtime.clone();
        let request = runtime.approval(approval).await?;
        Ok(for_extension(runtime.decide(request, decision).await?))
    }

    async fn cancel(&self, session: &str) -> Result<bool, Refusal> {
        Ok(self.app().await?.runtime.cancel(session).await?)
    }

    fn notify_admins(&self, event: Value) {
        self.activity.add_bot_event(event);
    }
}
