//! Each event, on the points that it spans.

pub(crate) mod after_call;
pub(crate) mod before_call;
pub(crate) mod session;
pub(crate) mod turn;

use std::{path::Path, sync::Arc};

use serde_json::json;

use crate::{
    handler::{Event, Handler},
    paths::Links,
    runner::{Job, Runner},
    tools::{CallView, TenonCall},
};

/// The event's handlers that match `call`, each with what it is shown.
fn matching(
    runner: &Runner,
    event: Event,
    call: TenonCall<'_>,
    links: Links,
) -> Vec<(Arc<Handler>, CallView)> {
    let applies = |handler: &Handler| {
        let names = call.names(handler.dialect);
        let holds = |condition: &crate::condition::Condition, project: &Path| {
            condition.holds(&call.for_hook(handler.dialect, links), project)
        };
        handler.matcher.matches_tool(&names)
            && handler
                .condition
                .iter()
                .all(|it| holds(it, &runner.project(call.folder)))
    };
    let with_input = |handler: Arc<Handler>| {
        let view = call.for_hook(handler.dialect, links);
        (handler, view)
    };
    let handlers = runner.handlers(event, applies);
    handlers.into_iter().map(with_input).collect()
}

fn call_job(handler: Arc<Handler>, view: &CallView, id: &str) -> Job {
    let fields = json!({
        "tool_name": view.names[0],
        "tool_input": view.input,
        "tool_use_id": id,
    });
    Job { handler, fields }
}
