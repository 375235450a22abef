//! Gives an event that was read from JSON what its tools say about themselves.

use std::{any::Any, sync::Arc};

use serde_json::Value;

use super::{Request, ToolGate, ToolOutput};
use crate::Agent;

/// A profile is not part of an event's JSON, yet guards judge by it. A `kind` that is `given`
/// counts, so that a test can speak of a tool that the agent does not have.
pub(crate) fn fill_profiles(event: &mut dyn Any, given: &Value, agent: &Agent) {
    let profile = |name: &str| agent.tool_profile(name).unwrap_or_default();
    if let Some(gate) = event.downcast_mut::<ToolGate>() {
        gate.profile = profile(&gate.name);
        if given.get("kind").is_none() {
            gate.kind = gate.profile.kind;
        } else {
            Arc::make_mut(&mut gate.profile).kind = gate.kind;
        }
    } else if let Some(output) = event.downcast_mut::<ToolOutput>() {
        output.profile = profile(&output.name);
    } else if let Some(request) = event.downcast_mut::<Request>() {
        for tool in &mut request.tools {
            Arc::make_mut(tool).profile = profile(agent.real_tool_name(&tool.name));
        }
    }
}
