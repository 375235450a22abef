//! The point that can veto a compaction, or supply its summary.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_core::{
    History,
    hook::{Flow, HookFailed, Point, Reply},
};

/// The start of the history is about to be replaced with a summary.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Compact {
    /// Why now.
    pub trigger: Trigger,
    /// The messages that would be replaced.
    #[serde(default)]
    pub messages: History,
    /// What the user asked the summary to keep.
    #[serde(default)]
    pub instructions: String,
}

impl Compact {
    /// `messages` are about to be replaced.
    pub fn new(trigger: Trigger, messages: History, instructions: String) -> Self {
        Self {
            trigger,
            messages,
            instructions,
        }
    }
}

/// What starts a compaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trigger {
    /// The window is nearly full.
    Auto,
    /// The provider refused a request as too long.
    Overflow,
    /// The user asked.
    Manual,
}

/// Whether and how to compact.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CompactReply {
    /// The history stays as it is, for this reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub veto: Option<String>,
    /// The summary: the model is not asked for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
}

impl CompactReply {
    /// The history stays as it is, for this reason.
    pub fn veto(reason: impl Into<String>) -> Self {
        Self {
            veto: Some(reason.into()),
            summary: None,
        }
    }

    /// The summary: the model is not asked for one.
    pub fn summary(summary: impl Into<String>) -> Self {
        Self {
            veto: None,
            summary: Some(summary.into()),
        }
    }
}

impl Reply for CompactReply {
    fn reason(&self) -> Option<&str> {
        self.veto.as_deref()
    }
}

/// What the `compact` chain decided.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct CompactOutcome {
    /// Why the history stays as it is.
    pub veto: Option<String>,
    /// A hook's summary.
    pub summary: Option<String>,
}

impl Point for Compact {
    const NAME: &'static str = "compact";
    const ON_FAILURE: &'static str = "not compacted";
    const GUARDS: bool = false;
    type Reply = CompactReply;
    type Outcome = CompactOutcome;

    fn apply(
        &mut self,
        reply: CompactReply,
        by: &str,
        to: &mut CompactOutcome,
    ) -> Result<Flow, String> {
        if reply
            .summary
            .as_deref()
            .is_some_and(|text| text.trim().is_empty())
        {
            return Err("summary: it is empty".into());
        }
        to.summary = reply.summary.or(to.summary.take());
        let veto = reply.veto.map(|why| format!("vetoed by `{by}`: {why}"));
        to.veto = to.veto.take().or(veto);
        Ok(Flow::end_if(to.veto.is_some()))
    }

    fn fail(&mut self, failure: &HookFailed, outcome: &mut CompactOutcome) -> Flow {
        outcome.veto = Some(failure.to_string());
        Flow::End
    }

    /// The rebase is the journal's record of what came of it.
    fn final_value(&self, _: &CompactOutcome) -> Option<Value> {
        None
    }
}
