//! Gives an event that was read from JSON what its tools say about themselves.

use std::{any::Any, sync::Arc};

use serde_json::Value;

use super::{Request, ToolGate, ToolOutput, inform};
use crate::Run;

/// A profile is not part of an event's JSON, yet guards judge by it. A `kind` or a fact that
/// is `given` counts, so that a test can speak of a tool or a history that the agent does not have.
pub(crate) async fn fill_profiles(
    event: &mut (dyn Any + Send),
    given: &Value,
    run: &Run,
) -> Result<(), String> {
    let agent = run.agent();
    let profile = |name: &str| agent.tool_profile(name).unwrap_or_default();
    if let Some(gate) = event.downcast_mut::<ToolGate>() {
        gate.profile = profile(&gate.name);
        if given.get("kind").is_none() {
            gate.kind = gate.profile.kind;
        } else {
            Arc::make_mut(&mut gate.profile).kind = gate.kind;
        }
        let tool = agent.0.all.toolbox.last_known(&gate.name);
        gate.spec = tool.map(|tool| tool.spec.clone());
        fill_facts(gate, given, run).await?;
    } else if let Some(output) = event.downcast_mut::<ToolOutput>() {
        output.profile = profile(&output.name);
    } else if let Some(request) = event.downcast_mut::<Request>() {
        for tool in &mut request.tools {
            Arc::make_mut(tool).profile = profile(agent.real_tool_name(&tool.name));
        }
    }
    Ok(())
}

async fn fill_facts(gate: &mut ToolGate, given: &Value, run: &Run) -> Result<(), String> {
    let as_given = gate.clone();
    inform(gate, run)
        .await
        .map_err(|failure| failure.to_string())?;
    if given.get("outside_seen").is_some() {
        gate.outside_seen = as_given.outside_seen;
    }
    if given.get("origins").is_some() {
        gate.origins = as_given.origins;
    }
    gate.only_reads = as_given.only_reads.or(gate.only_reads);
    Ok(())
}
