//! "Always" as an answer: what is offered, and where it is saved.

use parking_lot::Mutex;
use tenon_agent::{Agent, ApprovalRequest, BoxError, Decision, RunOptions};
use tenon_kit::answers::{Answers, Lasting, rules_for};

use super::ask::LOCAL_USER;

/// The terminal has one session at a time, and questions reach it from any of that session's tasks.
static CURRENT: Mutex<Option<Keeper>> = Mutex::new(None);

#[derive(Clone)]
struct Keeper {
    answers: Answers,
    /// Empty outside any session.
    session: String,
    options: RunOptions,
}

/// Says whose answers the next ones are.
pub fn keep_for(agent: &Agent, session: &str, options: RunOptions) {
    *CURRENT.lock() = Answers::of(agent).map(|answers| Keeper {
        answers,
        session: session.to_owned(),
        options,
    });
}

/// The allow rules that would settle a question for good.
#[derive(Clone)]
pub struct Offer {
    pub rules: Vec<String>,
    keeper: Keeper,
}

impl Offer {
    pub fn of(request: &ApprovalRequest) -> Option<Self> {
        Some(Self {
            rules: rules_for(request)?,
            keeper: CURRENT.lock().clone()?,
        })
    }

    /// Each way that it can last, with the key that chooses it.
    pub fn choices(&self) -> &'static [(&'static str, Lasting)] {
        const ALL: &[(&str, Lasting)] = &[("a", Lasting::Session), ("p", Lasting::Project)];
        &ALL[usize::from(self.keeper.session.is_empty())..]
    }

    /// The choice that a typed answer, in lower case, makes.
    pub fn chosen(&self, answer: &str) -> Option<Lasting> {
        let lasting = lasting_named(answer)?;
        let mut choices = self.choices().iter();
        choices.any(|(_, it)| *it == lasting).then_some(lasting)
    }

    /// An approval, if the rules have been saved since the question came up, as they are when two
    /// calls of one message need the same rule.
    pub async fn saved_meanwhile(&self) -> Option<Decision> {
        let Keeper {
            answers,
            session,
            options,
        } = &self.keeper;
        let are_saved = answers.has_saved(&self.rules, session, options).await;
        are_saved.then(|| self.approval())
    }

    pub async fn save(&self, lasting: Lasting) -> Result<(), BoxError> {
        let Keeper {
            answers,
            session,
            options,
        } = &self.keeper;
        let saved = answers.save(&self.rules, lasting, session, options).await;
        Ok(saved.map_err(|error| format!("the answer was not saved: {error}"))?)
    }

    pub fn approval(&self) -> Decision {
        Decision::approve(LOCAL_USER).because(format!("always: {}", self.rules.join(", ")))
    }
}

pub fn lasting_named(answer: &str) -> Option<Lasting> {
    match answer {
        "a" | "always" | "session" | "总是" | "会话" => Some(Lasting::Session),
        "p" | "project" | "项目" => Some(Lasting::Project),
        _ => None,
    }
}

/// As in "allowed in this session".
pub fn place(lasting: Lasting) -> &'static str {
    match lasting {
        Lasting::Session => "in this session",
        Lasting::Project => "in this project",
    }
}
