//! Asks the user about calls, from any task, and keeps the rules that "always" has added.

use std::{path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use tenon_agent::{Agent, ApprovalRequest, Decision, permissions::PermissionsHandle};
use tokio::sync::mpsc::UnboundedSender;

use super::{
    question::{Answer, Question, Subject},
    ui::Input,
};
use crate::terminal::{self, ask::LOCAL_USER};

#[derive(Clone)]
pub struct Approver {
    inputs: UnboundedSender<Input>,
    folder: PathBuf,
    always: Arc<Mutex<AddedRules>>,
}

#[derive(Default)]
struct AddedRules {
    /// The current agent's permissions, unless they are switched off.
    handle: Option<PermissionsHandle>,
    rules: Vec<String>,
}

impl Approver {
    pub fn new(inputs: UnboundedSender<Input>, folder: PathBuf) -> Self {
        let always = Arc::default();
        Self {
            inputs,
            folder,
            always,
        }
    }

    /// Gives a new agent the rules so far.
    pub fn adopt(&self, agent: &Agent) {
        let mut always = self.always.lock();
        let handle = agent.contributions::<PermissionsHandle>().next();
        always.handle = handle.map(|(_, handle)| handle.clone());
        for rule in &always.rules {
            always.apply(rule);
        }
    }

    pub fn rules(&self) -> Vec<String> {
        self.always.lock().rules.clone()
    }

    /// `None` if the screen has gone.
    pub async fn ask(&self, subject: Subject) -> Option<Answer> {
        let (question, answer) = Question::new(subject);
        self.inputs.send(Input::Question(Box::new(question))).ok()?;
        answer.await.ok()
    }

    /// For MCP servers' questions.
    #[cfg(feature = "mcp")]
    pub fn asker(&self) -> tenon_agent::mcp::Asker {
        let approver = self.clone();
        terminal::elicitation::asker(move |lines, prompt| {
            let approver = approver.clone();
            async move {
                match approver.ask(Subject::Text { lines, prompt }).await? {
                    Answer::Typed(text) => Some(text),
                    _ => None,
                }
            }
        })
    }

    /// The rule that "always" would add for this call.
    pub fn rule_for(&self, request: &ApprovalRequest) -> Option<String> {
        let handle = self.always.lock().handle.clone();
        let handle = handle.filter(|_| !request.asks.iter().any(|ask| ask.human_only))?;
        handle.suggest(request, &self.folder)
    }

    pub async fn decide(
        &self,
        request: &ApprovalRequest,
        rule: Option<String>,
    ) -> Option<Decision> {
        let always = |rule: &str| Decision::approve(LOCAL_USER).because(format!("always: {rule}"));
        if let Some(rule) = rule.as_ref().filter(|rule| self.rules().contains(rule)) {
            return Some(always(rule));
        }
        let subject = Subject::Call {
            request: Box::new(request.clone()),
            rule: rule.clone(),
        };
        Some(match (self.ask(subject).await?, rule) {
            (Answer::No(why), _) => Decision::deny(LOCAL_USER).because(why),
            (Answer::Always, Some(rule)) => {
                let mut kept = self.always.lock();
                kept.apply(&rule);
                kept.rules.push(rule.clone());
                always(&rule)
            }
            _ => Decision::approve(LOCAL_USER),
        })
    }
}

impl AddedRules {
    fn apply(&self, rule: &str) {
        if let Some(Err(error)) = self.handle.as_ref().map(|handle| handle.allow(rule)) {
            terminal::warn(format!("cannot allow {rule}: {error}"));
        }
    }
}
