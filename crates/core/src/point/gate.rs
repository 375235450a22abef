//! The points that decide whether a call may run.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Ask, Decision, Effects, Reason, ToolKind, ToolProfile,
    call::Refusal,
    hook::{Flow, HookFailed, Point, Reply},
};

/// A call with its final, valid arguments: exactly what will run.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolGate {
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
    /// What the tool says that it acts on.
    #[serde(default)]
    pub kind: ToolKind,
    /// All that the tool says about itself.
    #[serde(skip)]
    pub profile: Arc<ToolProfile>,
    /// What the tool says that it will touch.
    #[serde(default)]
    pub effects: Effects,
    /// Every call of the same message, this one included, as the model wrote them.
    #[serde(default)]
    pub batch: Arc<[BatchCall]>,
    /// The gates have seen this call before, and something may have changed since.
    #[serde(default)]
    pub recheck: bool,
    /// The extension that made the call, if the model did not.
    #[serde(default)]
    pub caller: Option<String>,
}

/// One call of a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BatchCall {
    /// The call's id.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments.
    pub args: Value,
}

/// A guard's word on a call. Any denial wins, and nothing undoes it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "VerdictKeys", into = "VerdictKeys")]
#[non_exhaustive]
pub enum Verdict {
    /// No objection.
    #[default]
    Pass,
    /// It needs approval, for this reason. The chain goes on.
    Ask(String),
    /// It needs a person's approval, for this reason: no hook or flag can answer.
    AskHuman(String),
    /// It does not run, for this reason.
    Deny(String),
    /// It does not run, and the run ends, for this reason.
    Abort(String),
}

impl Verdict {
    /// [`Verdict::Ask`].
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::Ask(reason.into())
    }

    /// [`Verdict::AskHuman`].
    pub fn ask_human(reason: impl Into<String>) -> Self {
        Self::AskHuman(reason.into())
    }

    /// [`Verdict::Deny`].
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::Deny(reason.into())
    }

    /// [`Verdict::Abort`].
    pub fn abort(reason: impl Into<String>) -> Self {
        Self::Abort(reason.into())
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct VerdictKeys {
    /// The call does not run, for this reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    deny: Option<String>,
    /// The call needs approval, for this reason. The chain goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    ask: Option<String>,
    /// With `ask`: no hook or flag can answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    human_only: Option<bool>,
    /// The call does not run, and the run ends, for this reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    abort: Option<String>,
}

impl TryFrom<VerdictKeys> for Verdict {
    type Error = &'static str;

    fn try_from(keys: VerdictKeys) -> Result<Self, Self::Error> {
        let human_only = keys.human_only.unwrap_or(false);
        Ok(match (keys.abort, keys.deny, keys.ask) {
            (Some(reason), ..) => Self::Abort(reason),
            (_, Some(reason), _) => Self::Deny(reason),
            (.., Some(reason)) if human_only => Self::AskHuman(reason),
            (.., Some(reason)) => Self::Ask(reason),
            _ if human_only => return Err("`human_only` needs `ask`, with a reason"),
            _ => Self::Pass,
        })
    }
}

impl From<Verdict> for VerdictKeys {
    fn from(verdict: Verdict) -> Self {
        let mut keys = Self::default();
        match verdict {
            Verdict::Pass => {}
            Verdict::Ask(reason) => keys.ask = Some(reason),
            Verdict::AskHuman(reason) => {
                keys.ask = Some(reason);
                keys.human_only = Some(true);
            }
            Verdict::Deny(reason) => keys.deny = Some(reason),
            Verdict::Abort(reason) => keys.abort = Some(reason),
        }
        keys
    }
}

impl Reply for Verdict {
    fn keys(&self) -> Vec<String> {
        match self {
            Self::Pass => Vec::new(),
            Self::Ask(_) => vec!["ask".into()],
            Self::AskHuman(_) => vec!["ask".into(), "human_only".into()],
            Self::Deny(_) => vec!["deny".into()],
            Self::Abort(_) => vec!["abort".into()],
        }
    }

    fn is_pass(&self) -> bool {
        matches!(self, Self::Pass)
    }

    fn reason(&self) -> Option<&str> {
        match self {
            Self::Pass => None,
            Self::Ask(why) | Self::AskHuman(why) | Self::Deny(why) | Self::Abort(why) => Some(why),
        }
    }
}

#[derive(Default, Serialize)]
pub struct GateOutcome {
    pub(crate) asks: Vec<Ask>,
    pub(crate) refusal: Option<Refusal>,
    pub(crate) abort: Option<Reason>,
}

impl Point for ToolGate {
    const NAME: &'static str = "tool_gate";
    const ON_FAILURE: &'static str = "call denied";
    const ALLOWS_LAST: bool = false;
    type Reply = Verdict;
    type Outcome = GateOutcome;
    compiled_here!();

    fn apply(&mut self, verdict: Verdict, by: &str, to: &mut GateOutcome) -> Result<Flow, String> {
        let human_only = matches!(verdict, Verdict::AskHuman(_));
        if let Verdict::Abort(why) = &verdict {
            to.abort.get_or_insert_with(|| Reason::aborted_by(by, why));
        }
        match verdict {
            Verdict::Pass => {}
            Verdict::Ask(reason) | Verdict::AskHuman(reason) => to.asks.push(Ask {
                by: by.to_owned(),
                reason,
                human_only,
            }),
            Verdict::Deny(why) | Verdict::Abort(why) => {
                to.refusal.get_or_insert_with(|| Refusal::denied(by, &why));
            }
        }
        Ok(Flow::end_if(to.refusal.is_some()))
    }

    fn fail(&mut self, failure: &HookFailed, outcome: &mut GateOutcome) -> Flow {
        outcome.refusal.get_or_insert_with(|| failure.into());
        Flow::End
    }

    fn call(&self) -> Option<&str> {
        Some(&self.id)
    }

    fn final_value(&self, _: &GateOutcome) -> Option<Value> {
        None
    }
}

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
        }
        Ok(Flow::Next)
    }

    fn fail(&mut self, _: &HookFailed, outcome: &mut ApprovalOutcome) -> Flow {
        outcome.failed = true;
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
