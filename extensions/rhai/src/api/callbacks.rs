//! What a script can ask of the run that it serves.

use std::sync::LazyLock;

use rhai::{Dynamic, Map, Module};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_core::{
    Message, RunInfo, ToolResult,
    model::{Cut, ModelOptions, Request},
};

use super::read;
use crate::{
    Fallible,
    call::{Site, current},
    shape::{Shape, schema},
    value,
};

static RESULT: LazyLock<Shape> = LazyLock::new(shape_of::<ToolResult>);
static ANSWER: LazyLock<Shape> = LazyLock::new(shape_of::<Answer>);
static DISPATCHED: LazyLock<Shape> = LazyLock::new(shape_of::<Dispatched>);
static MESSAGES: LazyLock<Shape> = LazyLock::new(shape_of::<Vec<Message>>);
static RUN: LazyLock<Shape> = LazyLock::new(shape_of::<RunInfo>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Question {
    prompt: Option<String>,
    messages: Vec<Message>,
    instructions: String,
    model: String,
    purpose: Option<String>,
    options: ModelOptions,
}

#[derive(Serialize, JsonSchema)]
struct Answer {
    text: String,
    cut: Option<Cut>,
    message: Message,
}

#[derive(Serialize, JsonSchema)]
struct Dispatched {
    event: Value,
    outcome: Value,
}

pub(super) fn register(module: &mut Module) {
    module.set_native_fn("call_tool", call_tool);
    module.set_native_fn("call_tool", |name: String| call_tool(name, Map::new()));
    module.set_native_fn("generate", |prompt: String| {
        generate(Question {
            prompt: Some(prompt),
            ..Question::default()
        })
    });
    module.set_native_fn("generate", |question: Map| {
        generate(read("the request for `generate`", &question.into())?)
    });
    module.set_native_fn("dispatch", dispatch);
    module.set_native_fn("emit", emit);
    module.set_native_fn("emit", |name: String| emit(name, Dynamic::UNIT));
    module.set_native_fn("progress", progress);
    module.set_native_fn("record", record);
    module.set_native_fn("records", |kind: &str| {
        let records = current()?.run("records")?.records(kind);
        Ok(value::from_json(&records.into(), None))
    });
    module.set_native_fn("history", || {
        let call = current()?;
        call.need_thread()?;
        give(call.run("history")?.history(), &MESSAGES)
    });
    module.set_native_fn("run_info", || match &current()?.site {
        Site::Load | Site::Web { .. } => Ok(Dynamic::UNIT),
        Site::Run(run) => give(run.info(), &RUN),
        Site::Outside { run, .. } => give(run, &RUN),
    });
}

fn shape_of<T: JsonSchema>() -> Shape {
    Shape::new(|| vec![schema::<T>()])
}

fn give(result: impl Serialize, shape: &Shape) -> Fallible<Dynamic> {
    let json = serde_json::to_value(result).map_err(|error| error.to_string())?;
    Ok(value::from_json(&json, Some(shape)))
}

fn call_tool(name: String, args: Map) -> Fallible<Dynamic> {
    let call = current()?;
    let args = args.into();
    let run = call.run("call_tool")?;
    call.hand_over(&args)?;
    let args = value::to_json(&args)?;
    let result = call.wait(async move { run.call_tool(&name, args).await })?;
    give(result, &RESULT)
}

fn generate(mut question: Question) -> Fallible<Dynamic> {
    let call = current()?;
    let run = call.run("generate")?;
    question.messages.extend(question.prompt.map(Message::user));
    if question.messages.is_empty() {
        return Err("`generate` needs a `prompt` or `messages`".into());
    }
    let purpose = question.purpose.unwrap_or_else(|| "script".into());
    let mut request = Request::new(purpose, question.messages);
    request.model = question.model;
    request.instructions = question.instructions;
    request.options = question.options;
    let generated = call.wait(async move { run.generate(request).await })?;
    let answer = Answer {
        text: generated.message.text().into_owned(),
        cut: generated.cut,
        message: generated.message,
    };
    give(answer, &ANSWER)
}

fn dispatch(point: String, event: Dynamic) -> Fallible<Dynamic> {
    let call = current()?;
    let run = call.run("dispatch")?;
    let event = value::to_json(&event)?;
    let (event, outcome) = call.wait(async move { run.dispatch_json(&point, &event).await })?;
    give(Dispatched { event, outcome }, &DISPATCHED)
}

fn emit(name: String, fields: Dynamic) -> Fallible<()> {
    let call = current()?;
    call.hand_over(&fields)?;
    let fields = value::to_json(&fields)?;
    match call.site.clone() {
        Site::Load => Err("`emit` does not work while the script loads".into()),
        Site::Run(run) => call.wait(async move { run.emit_json(&name, fields) }),
        Site::Outside { host, .. } | Site::Web { host, .. } => {
            call.wait(async move { host.emit(&name, fields) })
        }
    }
}

fn progress(text: Dynamic) -> Fallible<()> {
    let call = current()?;
    let run = call.run("progress")?;
    call.hand_over(&text)?;
    let text = value::to_text(&text);
    call.wait(async move {
        run.progress(text).await;
        Ok(())
    })
}

fn record(kind: String, data: Dynamic) -> Fallible<()> {
    let call = current()?;
    let run = call.run("record")?;
    call.hand_over(&data)?;
    let data = value::to_json(&data)?;
    call.wait(async move { run.record(&kind, data) })
}
