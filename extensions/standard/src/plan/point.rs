//! The points where a phase of a plan starts and ends.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_core::hook::{Flow, HookFailed, Point, Reply};

use super::label;

/// A step of the plan is starting.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PhaseStart {
    /// Its name.
    pub phase: String,
    /// Its place in the plan, from 1.
    #[serde(default)]
    pub number: usize,
}

/// Another name for a phase.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PhaseStartReply {
    /// The name that people see. The model keeps its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
}

impl PhaseStartReply {
    /// The name that people see. The model keeps its own.
    pub fn phase(phase: impl Into<String>) -> Self {
        let phase = Some(phase.into());
        Self { phase }
    }
}

impl Reply for PhaseStartReply {}

impl Point for PhaseStart {
    const NAME: &'static str = "phase_start";
    const ON_FAILURE: &'static str = "skipped";
    const GUARDS: bool = false;
    type Reply = PhaseStartReply;
    type Outcome = ();

    fn apply(&mut self, reply: PhaseStartReply, _: &str, (): &mut ()) -> Result<Flow, String> {
        match reply.phase.as_deref().map(label) {
            Some(phase) if phase.is_empty() => return Err("phase: it is empty".into()),
            Some(phase) => self.phase = phase,
            None => {}
        }
        Ok(Flow::Next)
    }

    fn fail(&mut self, _: &HookFailed, (): &mut ()) -> Flow {
        Flow::Next
    }
}

/// A step of the plan is done.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PhaseEnd {
    /// Its name, as `phase_start` left it.
    pub phase: String,
    /// Its place in the plan, from 1.
    #[serde(default)]
    pub number: usize,
    /// What was done, such as `edited`; empty if it made no call.
    #[serde(default)]
    pub verb: String,
    /// To what, such as `3 files`.
    #[serde(default)]
    pub object: String,
}

/// Other words for what a phase did.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PhaseEndReply {
    /// Replaces the verb.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verb: Option<String>,
    /// Replaces the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
}

impl PhaseEndReply {
    /// Replaces both the verb and the object.
    pub fn new(verb: impl Into<String>, object: impl Into<String>) -> Self {
        Self {
            verb: Some(verb.into()),
            object: Some(object.into()),
        }
    }
}

impl Reply for PhaseEndReply {}

impl Point for PhaseEnd {
    const NAME: &'static str = "phase_end";
    const ON_FAILURE: &'static str = "skipped";
    const GUARDS: bool = false;
    type Reply = PhaseEndReply;
    type Outcome = ();

    fn apply(&mut self, reply: PhaseEndReply, _: &str, (): &mut ()) -> Result<Flow, String> {
        self.verb = label(reply.verb.as_ref().unwrap_or(&self.verb));
        self.object = label(reply.object.as_ref().unwrap_or(&self.object));
        Ok(Flow::Next)
    }

    fn fail(&mut self, _: &HookFailed, (): &mut ()) -> Flow {
        Flow::Next
    }
}
