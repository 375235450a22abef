//! Connects a script's functions to points, events and the journal.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tenon_core::{
    BoxError, Event, Followed, Host, Installer, Named, RunInfo, event::Observed, hook::PointInfo,
    journal::Entry,
};
use tenon_kit::host_api::{Context, HookOptions, Owners};

use crate::{
    error::place,
    handler::{Handler, ResultUse},
    shape::{Shape, schema, variant},
    statements::returns_only_maps,
};

/// The field that the core adds to every event.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct RunField {
    run: RunInfo,
}

#[derive(Serialize, JsonSchema)]
struct SessionEntry<'a> {
    session: &'a str,
    #[serde(flatten)]
    entry: &'a Entry,
}

struct Observer {
    event: String,
    handler: Handler,
    time: Duration,
}

/// Registers what was given to `on`, now that every point and event is known.
pub(crate) fn install(ext: &mut Installer, listeners: Vec<(String, HookOptions, Handler)>) {
    let host = ext.host();
    let mut observers = Vec::new();
    for (name, options, mut handler) in listeners {
        ext.at(place(&handler.program.script.parsed.path, handler.at()));
        match ext.lookup(&name) {
            None => {}
            Some(Named::Point(point)) => hook(ext, point, &options, handler),
            Some(_) if options.priority.is_some() || options.always || options.allow_progress => {
                ext.refuse(format!(
                    "`{name}` is an event: its only option is `timeout`"
                ));
            }
            Some(Named::Event(custom)) => {
                handler.argument = Some(event_shape(name.clone(), custom));
                handler.result_use = ResultUse::Nothing;
                observers.push(Observer {
                    event: name,
                    handler,
                    time: options.timeout.unwrap_or(host.limits().hook_timeout),
                });
            }
        }
    }
    // One observer serves them all, so that the script sees its events in order.
    let events: Vec<_> = observers
        .iter()
        .map(|observer| observer.event.clone())
        .collect();
    if !events.is_empty() {
        let events: Vec<_> = events.iter().map(String::as_str).collect();
        ext.observe(&events, move |observed| {
            observe(&host, &observers, observed)
        });
    }
}

fn hook(ext: &mut Installer, point: PointInfo, options: &HookOptions, mut handler: Handler) {
    if let Some(function) = &handler.function {
        let pointer = &function.pointer;
        let parsed = &handler.program.script.parsed;
        let parameters = pointer.curry().len() + usize::from(function.takes_argument);
        if returns_only_maps(parsed, pointer.fn_name(), parameters) {
            handler.result_use = ResultUse::OnlyMaps;
        }
    }
    let name = point.name.clone();
    let schemas = move || vec![point.event_schema(), schema::<RunField>()];
    handler.argument = Some(Shape::new(schemas));
    ext.on_json(&name, options.to_hook(), handler);
}

fn event_shape(name: String, custom: Option<Value>) -> Shape {
    Shape::new(move || {
        let bundled = || variant(schema::<Event>(), &name);
        vec![custom.clone().unwrap_or_else(bundled), schema::<RunField>()]
    })
}

fn observe(host: &Host, observers: &[Observer], observed: &Observed) -> Result<(), BoxError> {
    let name = observed.event.name();
    let mut matching = observers
        .iter()
        .filter(|observer| observer.event == name)
        .peekable();
    if let (None, Event::Missed { count, .. }) = (matching.peek(), &*observed.event) {
        return Err(format!("it fell behind, and missed {count} events").into());
    }
    let runtime = host.runtime().ok_or("the agent has not started")?;
    let event = serde_json::to_value(observed)?;
    let context = Context::Outside {
        owners: Owners::of_event(observed),
        run: observed.run.clone(),
    };
    let mut failures = Vec::new();
    for Observer { handler, time, .. } in matching {
        let called = runtime.block_on(handler.call(event.clone(), context.clone(), Some(*time)));
        failures.extend(called.err().map(|error| error.to_string()));
    }
    if failures.is_empty() {
        Ok(())
    } else {
        Err(failures.join("; ").into())
    }
}

pub(crate) fn follow(ext: &mut Installer, mut handler: Handler) {
    handler.argument = Some(Shape::new(|| vec![schema::<SessionEntry>()]));
    handler.result_use = ResultUse::Nothing;
    let handler = Arc::new(handler);
    ext.follow(
        move |Followed {
                  session, entries, ..
              }| async move {
            let context = Context::from(Owners::session(&session));
            for entry in &entries {
                let session = session.as_str();
                let entry = serde_json::to_value(SessionEntry { session, entry })?;
                handler.call(entry, context.clone(), None).await?;
                tokio::task::yield_now().await;
            }
            Ok(())
        },
    );
}
