//! An extension's questions for its user.
//!
//! No future waits for the answer. The question is journaled, whatever the asker then returns is
//! dropped, and it is run again once there is an answer, which the same question now finds.

use std::{mem::take, sync::Arc};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::Run;
use crate::{
    ApprovalRequest, Decision, Effects, Error, Host, QuestionKind, Trust, UserQuestion,
    WaitingCommand, hook::Clock, journal::Record,
};

/// What is being run, and will be run again.
pub(crate) enum Asker {
    /// A call's gates. Their answers lapse when the call comes to touch something else.
    Gates(Effects),
    Tool(Host),
    Command {
        /// The same for each run of one use of the command.
        id: String,
        name: String,
        command: Box<WaitingCommand>,
    },
}

/// The questions of one run of a tool, a command or a call's gates.
pub(crate) struct Asking {
    asker: Asker,
    can_wait: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Those so far: a question that is put twice gets two answers.
    asked: Vec<ApprovalRequest>,
    unanswered: Vec<ApprovalRequest>,
    /// The tool, command or gate under way has put one of `unanswered`.
    is_waiting: bool,
    /// Why a question of the one under way could not be put.
    failure: Option<String>,
}

impl Run {
    /// Asks the user for a yes or a no. See [`Run::ask_user`].
    pub async fn confirm(&self, text: &str) -> Result<bool, Error> {
        let question = UserQuestion::new(QuestionKind::Confirm, text);
        Ok(self.ask_user(question).await?.is_some())
    }

    /// Has the user pick one of `choices`. See [`Run::ask_user`].
    pub async fn choose(&self, text: &str, choices: &[&str]) -> Result<Option<String>, Error> {
        let question = UserQuestion::new(QuestionKind::Choose, text);
        let question = question.choices(choices.iter().copied());
        self.ask_user(question).await
    }

    /// Has the user type an answer. See [`Run::ask_user`].
    pub async fn ask_text(&self, text: &str) -> Result<Option<String>, Error> {
        let question = UserQuestion::new(QuestionKind::Text, text);
        self.ask_user(question).await
    }

    /// From a tool, a `tool_gate` hook or a command: gives the user's answer, or `None` if they
    /// declined or the question expired. It takes `contribute`.
    ///
    /// Until there is one it gives [`Error::Waiting`]: return that. The tool, hook or command is
    /// later run again from its start, perhaps by another process, so ask before you change
    /// anything, and in the same words each time. After any other error, a `tool_gate` hook has
    /// failed, whatever it returns.
    pub fn ask_user(&self, question: UserQuestion) -> BoxFuture<'_, Result<Option<String>, Error>> {
        Box::pin(async move {
            let answer = self.answer_to(&question).await;
            if let (Err(error), Some(asking)) = (&answer, &self.asking)
                && !matches!(error, Error::Waiting)
            {
                asking.state.lock().failure = Some(error.to_string());
            }
            answer
        })
    }

    async fn answer_to(&self, question: &UserQuestion) -> Result<Option<String>, Error> {
        self.host.require(Trust::Contribute, "asking the user")?;
        let shown = self
            .masker()
            .masked(question.shown().map_err(Error::Invalid)?);
        let decision = match self.rehearsal() {
            Some(rehearsal) => rehearsal.answer_stand_in(&shown).map_err(Error::Invalid)?,
            None => self.decision_on(&shown).await?,
        };
        if !decision.approve {
            return Ok(None);
        }
        let answer = decision.answer.unwrap_or_else(|| "yes".into());
        // A choice goes back as the asker wrote it, and not as it was shown.
        let chosen = shown.choices.iter().position(|choice| *choice == answer);
        Ok(Some(
            chosen.map_or(answer, |at| question.choices[at].clone()),
        ))
    }

    async fn decision_on(&self, question: &UserQuestion) -> Result<Decision, Error> {
        self.check_not_waiting()?;
        let asking = self
            .asking
            .as_deref()
            .filter(|it| it.is_open_to(&self.host));
        let misplaced = "only a tool, a `tool_gate` hook or a command can ask the user";
        let asking = asking.ok_or_else(|| Error::Invalid(misplaced.into()))?;
        let request = asking.request(self, question);
        let repeats = asking.count(&request);
        let earlier = self.view(|view| {
            let open = view.asker(&request.call)?;
            let mut same = open.questions.iter().filter(|old| is_same(old, &request));
            let old = same.nth(repeats)?;
            Some((old.clone(), open.decision(&old.id).cloned()))
        });
        let unanswered = match earlier {
            Some((_, Some(decision))) => return Ok(decision),
            Some((old, None)) if old.is_expired() => {
                self.log(Record::decided(&old, Decision::expired()));
                return Ok(Decision::expired());
            }
            Some((old, None)) => old,
            None if asking.can_wait => request,
            None => return self.ask_approver(request).await,
        };
        let mut state = asking.state.lock();
        state.unanswered.push(unanswered);
        state.is_waiting = true;
        Err(Error::Waiting)
    }

    /// Work that cannot be run again, such as a nested call, needs a person at hand.
    async fn ask_approver(&self, request: ApprovalRequest) -> Result<Decision, Error> {
        let _pause = self.clock.as_ref().map(Clock::pause);
        let mut decision = None;
        if let Some(approver) = &self.agent().root().approver
            && !self.agent().is_unattended()
        {
            decision = approver(request.clone()).await;
        }
        let nobody = "nobody is here to answer, and this work cannot wait for an answer";
        let decision = decision.ok_or_else(|| Error::Invalid(nobody.into()))?;
        request.check_answer(&decision)?;
        let decided = Record::decided(&request, decision.clone());
        self.log(Record::Asked(Box::new(request)));
        self.log(decided);
        Ok(decision)
    }

    /// A handle whose holder may ask. Follow its work with [`Run::journal_questions`].
    pub(crate) fn asking_as(&self, asker: Asker, can_wait: bool) -> Self {
        let mut run = self.clone();
        run.asking = Some(Arc::new(Asking {
            asker,
            can_wait,
            state: Mutex::default(),
        }));
        run
    }

    /// An asker that swallows [`Error::Waiting`] must not go on as if it had its answer.
    pub(super) fn check_not_waiting(&self) -> Result<(), Error> {
        match &self.asking {
            Some(asking) if asking.state.lock().is_waiting => Err(Error::Waiting),
            _ => Ok(()),
        }
    }

    /// The text of the question that the gate which has just run is waiting on.
    pub(crate) fn take_gates_question(&self) -> Option<String> {
        let is_of_gates = |asking: &&Asking| matches!(asking.asker, Asker::Gates(_));
        let mut state = self.asking.as_deref().filter(is_of_gates)?.state.lock();
        let is_waiting = take(&mut state.is_waiting);
        let request = state.unanswered.last().filter(|_| is_waiting)?;
        Some(request.question.as_ref()?.text.clone())
    }

    /// Why the gate which has just run could not put its question.
    pub(crate) fn take_question_failure(&self) -> Option<String> {
        self.asking.as_deref()?.state.lock().failure.take()
    }

    /// Journals the questions that have no answer yet, and gives the last of them.
    pub(crate) fn journal_questions(&self) -> Option<ApprovalRequest> {
        let mut unanswered = take(&mut self.asking.as_ref()?.state.lock().unanswered);
        for request in &unanswered {
            let is_journaled = self.view(|view| {
                let open = view.asker(&request.call);
                open.is_some_and(|open| open.questions.iter().any(|old| old.id == request.id))
            });
            if is_journaled {
                continue;
            }
            if request.command.is_some() {
                self.journal().lock().withdraw_command("superseded");
            }
            self.log(Record::Asked(Box::new(request.clone())));
        }
        unanswered.pop()
    }
}

impl Asking {
    /// A tool's handle also reaches the hooks that see its progress.
    fn is_open_to(&self, host: &Host) -> bool {
        !matches!(&self.asker, Asker::Tool(own) if own.name() != host.name())
    }

    fn request(&self, run: &Run, question: &UserQuestion) -> ApprovalRequest {
        let mut request = run.question(&question.text);
        for ask in &mut request.asks {
            run.host.name().clone_into(&mut ask.by);
        }
        request.question = Some(question.clone());
        match &self.asker {
            Asker::Gates(effects) => request.effects = effects.clone(),
            Asker::Tool(_) => {}
            Asker::Command { id, name, command } => {
                request.call.clone_from(id);
                request.name = format!("/{name}");
                request.args = serde_json::json!({});
                request.command = Some(command.clone());
            }
        }
        request
    }

    /// Notes `request`, and says how often it has been put before in this run.
    fn count(&self, request: &ApprovalRequest) -> usize {
        let asked = &mut self.state.lock().asked;
        let repeats = asked.iter().filter(|old| is_same(old, request)).count();
        asked.push(request.clone());
        repeats
    }
}

fn is_same(old: &ApprovalRequest, new: &ApprovalRequest) -> bool {
    old.question == new.question && old.covers(&new.args, &new.effects, &new.asks)
}
