//! The point where a hook may answer in a person's stead.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Ask, Decision, Effects,
    hook::{Flow, HookFailed, Point},
};

/// A gate, or the tool itself, asked for approval. With no reply, the run waits for a person. Calls
/// with a `human_only` ask never come here.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Approval {
    /// The call's id.
    #[serde(default)]
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments.
    pub args: Value,
    /// The tool says that this call changes nothing.
    #[serde(default)]
    pub read_only: bool,
    /// What the tool says that it will touch.
    #[serde(default)]
    pub effects: Effects,
    /// Who asked, and why.
    #[serde(default)]
    pub asks: Vec<Ask>,
    /// An earlier hook has approved it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub approved: bool,
}

reply! {
    /// An answer in a person's stead. Any denial wins.
    ApprovalReply
    reasons {
        /// Refuses the call, with a reason.
        deny,
    }
    flags {
        /// Lets the call run, unless another hook denies it or fails.
        approve,
    }
}

#[derive(Default, Serialize)]
pub struct ApprovalOutcome {
    pub(crate) decision: Option<Decision>,
    pub(crate) failed: bool,
}

impl Point for Approval {
    const NAME: &'static str = "approval";
    const ON_FAILURE: &'static str = "waits for a person";
    const GUARDS: bool = false;
    const INHERITED: bool = true;
    type Reply = ApprovalReply;
    type Outcome = ApprovalOutcome;
    compiled_here!();

    fn apply(
        &mut self,
        reply: ApprovalReply,
        by: &str,
        to: &mut ApprovalOutcome,
    ) -> Result<Flow, String> {
        if let Some(why) = reply.deny {
            to.decision = Some(Decision::deny(by).because(why));
            return Ok(Flow::End);
        }
        if reply.approve && !to.failed {
            to.decision.get_or_insert_with(|| Decision::approve(by));
            self.approved = true;
        }
        Ok(Flow::Next)
    }

    fn fail(&mut self, _: &HookFailed, outcome: &mut ApprovalOutcome) -> Flow {
        outcome.failed = true;
        self.approved = false;
        outcome.decision.take_if(|decision| decision.approve);
        Flow::Next
    }

    fn call(&self) -> Option<&str> {
        Some(&self.id)
    }

    fn final_value(&self, _: &ApprovalOutcome) -> Option<Value> {
        None
    }
}
