//! What the model is told at a step, beside the history.

use serde_json::json;

use super::{Attempts, add_extension_message};
use crate::{History, Run, hook::Point, model::Request, point::Context};

pub(crate) async fn context(run: &Run) -> Attempts {
    let agent = &run.agent().0;
    let mut request = Request::new(Request::STEP, History::default());
    (request.instructions, request.options) = run.agent().prompt();
    if let Some(schema) = &run.options().output_schema {
        request.options.output_schema = Some(schema.clone());
    }
    if let Some(effort) = &run.options().reasoning_effort {
        request.options.reasoning_effort = Some(effort.clone());
    }
    if run.is_hooked::<Context>() {
        add_context(run, &mut request).await;
    }
    let tools = agent.all.toolbox.offered(run).await;
    request.tools = tools.iter().map(|tool| tool.spec.clone()).collect();
    Attempts::of_step(run, request)
}

async fn add_context(run: &Run, request: &mut Request) {
    let mut event = run.view(|view| Context {
        input: view.run.input.clone(),
        first: view.run.steps == 0,
    });
    let added = run.ask(&mut event).await;
    for (by, content) in added.attach {
        add_extension_message(run, by, content.parts().to_vec(), true);
    }
    for (key, texts) in [
        ("instructions", &added.instructions),
        ("notes", &added.notes),
    ] {
        if !texts.is_empty() {
            run.log_final_value(Context::NAME, None, json!({ key: texts }));
        }
    }
    for instructions in added.instructions {
        if !request.instructions.is_empty() {
            request.instructions.push_str("\n\n");
        }
        request.instructions.push_str(&instructions);
    }
    request.notes = added.notes;
}
