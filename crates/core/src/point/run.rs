//! The points at a run's boundaries: its input, the end of each step, its answer and its errors.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reply::set;
use crate::{
    Part, Reason, ReasonKind,
    hook::{Flow, HookFailed, Point},
    message::check_content,
};

/// A user message arrives. Nothing of it is stored before this chain has run.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Input {
    /// What the user wrote.
    pub text: String,
    /// Images and further texts.
    #[serde(default)]
    pub attachments: Vec<Part>,
}

reply! {
    /// What to do with a user message.
    InputReply
    values {
        /// Replaces the text.
        text: String,
        /// Replaces the attachments.
        attachments: Vec<Part>,
        /// Answers without the model. The message stays out of the history.
        answer: String,
    }
    reasons {
        /// Refuses the message, with a reason.
        reject,
    }
    flags {
        /// Drops the message silently.
        ignore,
    }
}

#[derive(Default, Serialize)]
pub struct InputOutcome {
    pub(crate) answer: Option<(String, String)>,
    pub(crate) refused: Option<Reason>,
}

impl Point for Input {
    const NAME: &'static str = "input";
    const ON_FAILURE: &'static str = "message rejected";
    const GUARDS: bool = false;
    type Reply = InputReply;
    type Outcome = InputOutcome;
    compiled_here!();

    fn apply(
        &mut self,
        reply: InputReply,
        by: &str,
        to: &mut InputOutcome,
    ) -> Result<Flow, String> {
        check_content(reply.attachments.as_deref().unwrap_or_default())?;
        set(&mut self.text, reply.text);
        set(&mut self.attachments, reply.attachments);
        let rejected = |why| Reason::from_hook(ReasonKind::Rejected, by, "rejected", why);
        let ignored = || Reason::from_hook(ReasonKind::Ignored, by, "ignored", "");
        let refused = reply.reject.as_deref().map(rejected);
        to.refused = to.refused.take().or(refused);
        to.refused = to.refused.take().or(reply.ignore.then(ignored));
        if let Some(answer) = reply.answer {
            to.answer = Some((by.to_owned(), answer));
        }
        Ok(Flow::end_if(to.refused.is_some() || to.answer.is_some()))
    }

    fn fail(&mut self, failure: &HookFailed, outcome: &mut InputOutcome) -> Flow {
        outcome.refused = Some(failure.into());
        Flow::End
    }

    fn unreleased_text(&self) -> Option<Cow<'_, str>> {
        Some(with_attachments(&self.text, &self.attachments))
    }

    fn final_value(&self, _: &InputOutcome) -> Option<Value> {
        None
    }
}

fn with_attachments<'a>(text: &'a str, attachments: &[Part]) -> Cow<'a, str> {
    let mut all = Cow::Borrowed(text);
    for part in attachments {
        if let Part::Text { text } = part {
            all.to_mut().push_str(text);
        }
    }
    all
}

/// A step's calls are settled.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StepEnd {
    /// The step, from 1.
    #[serde(default)]
    pub step: u32,
    /// The model made no call, so the run is about to end.
    #[serde(rename = "final", default)]
    pub is_final: bool,
}

reply! {
    /// Whether the run goes on.
    StepEndReply
    values {
        /// A message to the model that keeps the run going.
        go_on: String,
    }
    reasons {
        /// Stops the run, with a reason.
        stop,
    }
    flags {
        /// Ends the run now, as done.
        finish,
    }
}

#[derive(Default, Serialize)]
pub struct StepEndOutcome {
    pub(crate) go_on: Vec<(String, String)>,
    pub(crate) finish: bool,
    pub(crate) stop: Option<Reason>,
}

impl Point for StepEnd {
    const NAME: &'static str = "step_end";
    const ON_FAILURE: &'static str = "run stopped";
    const GUARDS: bool = false;
    type Reply = StepEndReply;
    type Outcome = StepEndOutcome;
    compiled_here!();

    fn apply(
        &mut self,
        reply: StepEndReply,
        by: &str,
        to: &mut StepEndOutcome,
    ) -> Result<Flow, String> {
        if reply.go_on.as_deref().is_some_and(|m| m.trim().is_empty()) {
            return Err("go_on: the message is empty".into());
        }
        to.go_on
            .extend(reply.go_on.map(|message| (by.to_owned(), message)));
        to.finish |= reply.finish;
        let stop = reply.stop.map(|why| Reason::stopped_by(by, &why));
        to.stop = to.stop.take().or(stop);
        Ok(Flow::end_if(to.finish || to.stop.is_some()))
    }

    fn fail(&mut self, failure: &HookFailed, outcome: &mut StepEndOutcome) -> Flow {
        outcome.stop = Some(failure.into());
        Flow::End
    }

    fn final_value(&self, _: &StepEndOutcome) -> Option<Value> {
        None
    }
}

/// The final answer, on its way to the user. The history keeps its own.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Deliver {
    /// The answer.
    pub text: String,
    /// Images and further texts that go with it.
    #[serde(default)]
    pub attachments: Vec<Part>,
}

reply! {
    /// What the user gets.
    DeliverReply
    values {
        /// Replaces the text.
        text: String,
        /// Replaces the attachments.
        attachments: Vec<Part>,
    }
    flags {
        /// The user gets nothing.
        suppress,
    }
}

impl Point for Deliver {
    const NAME: &'static str = "deliver";
    const ON_FAILURE: &'static str = "answer suppressed";
    compiled_here!();
    /// A child's answer is a tool's result, which passes `tool_output` instead.
    const INHERITED: bool = false;
    type Reply = DeliverReply;
    /// Why the answer is suppressed.
    type Outcome = Option<Reason>;

    fn apply(
        &mut self,
        reply: DeliverReply,
        by: &str,
        suppressed: &mut Option<Reason>,
    ) -> Result<Flow, String> {
        check_content(reply.attachments.as_deref().unwrap_or_default())?;
        set(&mut self.text, reply.text);
        set(&mut self.attachments, reply.attachments);
        if reply.suppress {
            let reason = || Reason::from_hook(ReasonKind::Suppressed, by, "suppressed", "");
            suppressed.get_or_insert_with(reason);
        }
        Ok(Flow::end_if(suppressed.is_some()))
    }

    fn fail(&mut self, failure: &HookFailed, suppressed: &mut Option<Reason>) -> Flow {
        *suppressed = Some(failure.into());
        Flow::End
    }

    fn unreleased_text(&self) -> Option<Cow<'_, str>> {
        Some(with_attachments(&self.text, &self.attachments))
    }

    fn final_value(&self, _: &Option<Reason>) -> Option<Value> {
        None
    }
}

/// The run hit an error or a panic.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Recover {
    /// What went wrong.
    pub error: Reason,
}

reply! {
    /// Whether to carry on.
    RecoverReply
    flags {
        /// Carries on from the journal, as after a crash.
        resume,
    }
}

#[derive(Default, Serialize)]
pub struct RecoverOutcome {
    pub(crate) resumed_by: Option<String>,
    pub(crate) failed: bool,
}

impl Point for Recover {
    const NAME: &'static str = "recover";
    const ON_FAILURE: &'static str = "run failed";
    const GUARDS: bool = false;
    type Reply = RecoverReply;
    type Outcome = RecoverOutcome;
    compiled_here!();

    fn apply(
        &mut self,
        reply: RecoverReply,
        by: &str,
        outcome: &mut RecoverOutcome,
    ) -> Result<Flow, String> {
        if reply.resume {
            outcome.resumed_by = Some(by.to_owned());
        }
        Ok(Flow::Next)
    }

    fn fail(&mut self, _: &HookFailed, outcome: &mut RecoverOutcome) -> Flow {
        outcome.failed = true;
        Flow::End
    }

    fn final_value(&self, _: &RecoverOutcome) -> Option<Value> {
        None
    }
}
