//! The point at which an attempt's usage is counted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    hook::{Flow, HookFailed, Point},
    journal::UsageRecord,
    model::Usage,
    store::Spending,
};

/// An attempt at a model call has ended, in whatever way. Unlike the `usage` event, the run waits
/// for these hooks, and cancelling it does not cut them short: what they count is never behind.
///
/// The `budget` extension defines it for scripts and processes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Charge {
    /// What the journal gets.
    #[serde(flatten)]
    pub record: UsageRecord,
    /// Rough counts, from the text, if the provider left out the input's or the output's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Usage>,
    /// What the ledger has got, if the store has one.
    #[serde(skip)]
    pub spending: Option<Spending>,
}

/// There is nothing to reply: the tokens are spent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ChargeReply {}

impl crate::hook::Reply for ChargeReply {}

impl Point for Charge {
    const NAME: &'static str = "charge";
    const ON_FAILURE: &'static str = "run failed";
    const ALLOWS_LAST: bool = false;
    type Reply = ChargeReply;
    type Outcome = Option<HookFailed>;
    compiled_here!();

    fn apply(&mut self, _: ChargeReply, _: &str, _: &mut Self::Outcome) -> Result<Flow, String> {
        Ok(Flow::Next)
    }

    fn fail(&mut self, failure: &HookFailed, outcome: &mut Self::Outcome) -> Flow {
        outcome.get_or_insert_with(|| failure.clone());
        Flow::Next
    }

    fn final_value(&self, _: &Self::Outcome) -> Option<Value> {
        None
    }
}
