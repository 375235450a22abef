//! The server, for extensions.

use std::sync::{Arc, Weak};

use serde_json::Value;
use tenon_agent::{
    Agent, Decision, RunOptions, User, UserMessage, async_trait,
    serving::{Backend, Refusal, Turn},
};
use tokio::sync::watch;

use crate::{app::App, live::News};

pub(crate) struct Handle {
    /// Extensions' tasks start with the first agent, before there is an app.
    pub app: watch::Receiver<Option<Weak<App>>>,
    pub news: Arc<News>,
}

impl Handle {
    async fn app(&self) -> Result<Arc<App>, Refusal> {
        let mut app = self.app.clone();
        let app = app.wait_for(Option::is_some).await.ok();
        let app = app.and_then(|app| app.as_ref()?.upgrade());
        app.ok_or_else(|| Refusal::new(503, "the server has stopped"))
    }
}

#[async_trait]
impl Backend for Handle {
    async fn agent(&self) -> Result<Agent, Refusal> {
        Ok(self.app().await?.agents.fresh().await.agent.clone())
    }

    async fn options(&self, user: User, channel: &str) -> Result<RunOptions, Refusal> {
        Ok(self.app().await?.agents.options(user, channel))
    }

    async fn send(
        &self,
        session: &str,
        options: RunOptions,
        message: UserMessage,
    ) -> Result<Turn, Refusal> {
        let app = self.app().await?;
        app.rates
            .count(&options.user, &app.agents.current().settings)?;
        let turn = app.runner.send(session, options, message).await?;
        Ok(Turn::new(turn.end()))
    }

    async fn decide(&self, approval: &str, decision: Decision) -> Result<Turn, Refusal> {
        let runner = self.app().await?.runner.clone();
        let request = runner.approval(approval).await?;
        Ok(Turn::new(runner.decide(request, decision).await?.end()))
    }

    async fn cancel(&self, session: &str) -> Result<bool, Refusal> {
        self.app().await?.runner.cancel(session).await
    }

    fn tell_bot(&self, data: Value) {
        self.news.tell_bot(data);
    }
}
