//! A second platform, and the least that a server does.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::Mutex;
pub use serde_json::{Value, json};
pub use tenon_chat::*;
pub use tenon_core::testing::{ScriptedModel, Turn};
use tenon_core::{
    Agent, AgentBuilder, Decision, Error, RunOptions, Submitted, User, UserMessage, async_trait,
    store::Filter,
};
use tenon_kit::serving::{Backend, Refusal, Server};
use tokio::sync::mpsc;

/// Only ever waited out by a test that fails.
const PATIENCE: Duration = Duration::from_secs(60);

struct Radio {
    sent: mpsc::UnboundedSender<(String, Outgoing)>,
    faults: Arc<Mutex<Vec<SendError>>>,
}

#[async_trait]
impl Channel for Radio {
    fn name(&self) -> &str {
        "radio"
    }

    fn max_chars(&self) -> usize {
        300
    }

    async fn send(&self, to: &Conversation, it: Outgoing, _: &Server) -> Result<(), SendError> {
        let mut faults = self.faults.lock();
        match faults.last() {
            Some(SendError::Offline) => Err(SendError::Offline),
            Some(_) => Err(faults.pop().unwrap()),
            None => {
                self.sent.send((to.id.clone(), it)).unwrap();
                Ok(())
            }
        }
    }
}

struct TestBackend(Arc<OnceLock<Agent>>, mpsc::UnboundedSender<Value>);

impl TestBackend {
    fn carry(session: tenon_core::Session) -> tenon_kit::serving::Turn {
        let run = tokio::spawn(async move { session.patience(PATIENCE).resume().await });
        tenon_kit::serving::Turn::new(async move {
            match run.await.unwrap() {
                Err(Error::Failed(end)) => Ok(*end),
                other => Ok(other?),
            }
        })
    }
}

#[async_trait]
impl Backend for TestBackend {
    async fn agent(&self) -> Result<Agent, Refusal> {
        Ok(self.0.get().unwrap().clone())
    }

    async fn options(&self, user: User, channel: &str) -> Result<RunOptions, Refusal> {
        let mut options = RunOptions::default();
        options.user = user;
        options.channel = Some(channel.into());
        Ok(options)
    }

    async fn send(
        &self,
        session: &str,
        options: RunOptions,
        message: UserMessage,
    ) -> Result<tenon_kit::serving::Turn, Refusal> {
        let session = self.agent().await?.session(session).options(options);
        Ok(match session.submit(message).await? {
            Submitted::TurnedAway(end) => tenon_kit::serving::Turn::new(async { Ok(*end) }),
            _ => Self::carry(session),
        })
    }

    async fn decide(
        &self,
        id: &str,
        decision: Decision,
    ) -> Result<tenon_kit::serving::Turn, Refusal> {
        let agent = self.agent().await?;
        let all = agent.store().approvals(&Filter::default()).await?;
        let session = agent.session(&all.iter().find(|it| it.id == id).unwrap().session);
        session.decide(id, decision).await?;
        Ok(Self::carry(session))
    }

    async fn cancel(&self, session: &str) -> Result<bool, Refusal> {
        Ok(self.agent().await?.session(session).cancel().await?)
    }

    fn notify_admins(&self, data: Value) {
        let _ = self.1.send(data);
    }
}

pub struct Station {
    pub agent: Agent,
    pub server: Server,
    pub model: ScriptedModel,
    /// What the next sends end in, last first. `Offline` stays until it is taken out.
    pub faults: Arc<Mutex<Vec<SendError>>>,
    sent: mpsc::UnboundedReceiver<(String, Outgoing)>,
    admin_event: mpsc::UnboundedReceiver<Value>,
    messages: u32,
}

/// Answers with the first part of the latest message.
pub fn parrot() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let text = request.messages.last().unwrap().text().into_owned();
        let text = text.split("\n<chat_info>").next().unwrap();
        Turn::text(format!("re: {text}")).and(Turn::usage(30, 10))
    })
}

/// An id that begins with `#` is a group's.
pub fn place(id: &str) -> Conversation {
    if id.starts_with('#') {
        Conversation::group("radio", "base", id)
    } else {
        Conversation::private("radio", "base", id)
    }
}

impl Station {
    pub fn new(settings: Value, model: ScriptedModel) -> Self {
        Self::with(settings, model, |agent| agent)
    }

    pub fn with(
        settings: Value,
        model: ScriptedModel,
        more: impl FnOnce(AgentBuilder) -> AgentBuilder,
    ) -> Self {
        let (to_air, sent) = mpsc::unbounded_channel();
        let (to_admins, admin_event) = mpsc::unbounded_channel();
        let slot = Arc::new(OnceLock::new());
        let faults = Arc::<Mutex<_>>::default();
        let server = Server::new(TestBackend(slot.clone(), to_admins));
        let radio = Radio {
            sent: to_air,
            faults: Arc::clone(&faults),
        };
        let agent = Agent::builder("operator")
            .model(model.clone())
            .provide(server.clone())
            .with(Chat::default())
            .config("chat", settings)
            .install(|ext| add_channel(ext, radio).unwrap());
        let agent = slot.get_or_init(|| more(agent).build().unwrap()).clone();
        Self {
            agent,
            server,
            model,
            faults,
            sent,
            admin_event,
            messages: 0,
        }
    }

    /// A text that begins with `@` mentions the bot.
    pub fn message(&mut self, from: &str, text: &str) -> Incoming {
        self.messages += 1;
        let id = self.messages.to_string();
        let mut message = Incoming::new(id, Person::new(from), text.trim_start_matches('@'));
        message.mentions_bot = text.starts_with('@');
        message
    }

    pub fn write(&mut self, at: &str, from: &str, text: &str) {
        let message = self.message(from, text);
        receive(&self.server, place(at), message);
    }

    pub async fn next(&mut self) -> (String, Outgoing) {
        let sent = tokio::time::timeout(PATIENCE, self.sent.recv()).await;
        sent.expect("nothing was sent").unwrap()
    }

    /// The next text, and where it went.
    pub async fn text(&mut self) -> (String, String) {
        match self.next().await {
            (to, Outgoing::Text { text, .. }) => (to, text),
            other => panic!("{other:?}"),
        }
    }

    /// The next `N` texts, which may come in any order, sorted.
    pub async fn texts<const N: usize>(&mut self) -> [String; N] {
        let mut all = Vec::new();
        for _ in 0..N {
            let (to, text) = self.text().await;
            all.push(format!("{to} {text}"));
        }
        all.sort();
        all.try_into().unwrap()
    }

    /// Writes, and gives the next text, which must go to the same place.
    pub async fn ask(&mut self, at: &str, from: &str, text: &str) -> String {
        self.write(at, from, text);
        let (to, answer) = self.text().await;
        assert_eq!(to, at, "{answer}");
        answer
    }

    /// What the server's admins are next told of this kind.
    pub async fn admin_event(&mut self, kind: &str) -> Value {
        loop {
            let admin_event = tokio::time::timeout(PATIENCE, self.admin_event.recv()).await;
            let admin_event = admin_event.expect(kind).unwrap();
            if admin_event["type"] == kind {
                return admin_event;
            }
        }
    }

    pub async fn session_ids(&self) -> Vec<String> {
        let all = self.agent.store().sessions(&Filter::default()).await;
        let mut ids: Vec<_> = all.unwrap().into_iter().map(|it| it.id).collect();
        ids.sort();
        ids
    }

    /// The texts of the model's latest request.
    pub fn history(&self) -> Vec<String> {
        let request = self.model.requests().pop().unwrap();
        request.messages.iter().map(|it| it.text().into()).collect()
    }
}
