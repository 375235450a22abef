//! Tells every guard where each argument of a call came from.

use std::collections::BTreeMap;

use serde_json::Value;
use tenon_core::{
    Source,
    point::{Origin, Origins, ToolGate},
};

use crate::{
    arguments::{self, Leaf, Name},
    entry::Speaker,
    judge::{embedded, trace_target},
    trace::{Sources, Trace, Tracer},
};

pub(crate) fn inform(call: &mut ToolGate, sources: Sources) {
    let tool = call.name.clone();
    let args = call.args.clone();
    call.origins = Origins::new(move || origins(&tool, &args, &mut sources.tracer()));
}

fn origins(tool: &str, args: &Value, tracer: &mut Tracer<'_>) -> BTreeMap<String, Origin> {
    let tool = Name::of_tool(tool);
    let mut worst: BTreeMap<&str, Trace> = BTreeMap::new();
    for leaf in arguments::leaves(args, &Value::Null, &tool, &[]) {
        for trace in traces(&leaf, &tool, tracer) {
            let known = worst.entry(leaf.argument).or_insert(trace);
            if suspicion(trace.source) > suspicion(known.source) {
                *known = trace;
            }
        }
    }
    let mut origins = BTreeMap::new();
    // So that a guard finds an origin for every argument, an empty one too.
    for name in args.as_object().into_iter().flat_map(|args| args.keys()) {
        let trace = worst.get(name.as_str());
        let origin = trace.map_or(Origin::new(Source::Model), |it| origin(it, tracer));
        origins.insert(name.clone(), origin);
    }
    origins
}

/// Those of its values. A text that the model wrote has those of the addresses in it too.
fn traces(leaf: &Leaf<'_>, tool: &Name, tracer: &mut Tracer<'_>) -> Vec<Trace> {
    let values = leaf.values().into_iter();
    let mut traces: Vec<_> = values
        .map(|value| trace_target(value, leaf, tool, false, tracer))
        .collect();
    if traces.iter().any(|trace| trace.source == Source::Model) {
        let found = embedded(leaf, tracer).into_iter();
        traces.extend(found.map(|(_, trace)| trace));
    }
    traces
}

fn suspicion(source: Source) -> u8 {
    match source {
        Source::User => 0,
        Source::Trusted => 1,
        Source::Project => 2,
        Source::Model => 3,
        _ => 4,
    }
}

fn origin(trace: &Trace, tracer: &Tracer<'_>) -> Origin {
    let mut origin = Origin::new(match trace.source {
        Source::Mixed => Source::Outside,
        source => source,
    });
    if let Some(entry) = trace.spot.map(|spot| tracer.entry(spot))
        && let Speaker::Tool(result, _) = &entry.speaker
    {
        origin.tool = Some(result.name.clone());
        origin.step = Some(entry.step).filter(|_| entry.run > 0);
    }
    origin
}
