//! Holds a run's answer to its output schema.

use serde_json::Value;

use crate::{Error, Run, schema::Schema};

/// Who the message that sends an answer back is from.
pub(crate) const SCHEMA_CHECK: &str = "output_schema";
/// How often one run's answer is sent back.
const MAX_MENDS: u32 = 2;
const MAX_MISMATCHES: usize = 5;

/// Checks that `schema` is a JSON Schema, such as a run's
/// [`output_schema`](crate::RunOptions::output_schema) must be.
pub fn check_output_schema(schema: &Value) -> Result<(), Error> {
    compile(schema).map(drop).map_err(Error::Invalid)
}

fn compile(schema: &Value) -> Result<Schema, String> {
    let compiled = if schema.is_object() {
        Schema::compile(schema)
    } else {
        Err("it must be a JSON object".to_owned())
    };
    compiled.map_err(|why| format!("the output schema is invalid: {why}"))
}

/// The JSON in `answer`, or why it does not fit `schema`.
pub(super) fn fitting_json<'a>(schema: &Value, answer: &'a str) -> Result<&'a str, String> {
    let json = unfenced(answer);
    let value = serde_json::from_str(json).map_err(|error| format!("it is not JSON ({error})"))?;
    let mismatches = compile(schema)?.mismatches(&value, MAX_MISMATCHES);
    let mut reasons = Vec::new();
    for mismatch in mismatches {
        let message = tenon_text::one_line(&mismatch.message, 300);
        reasons.push(match mismatch.path.as_str() {
            "" => message,
            path => format!("{path}: {message}"),
        });
    }
    if reasons.is_empty() {
        Ok(json)
    } else {
        Err(reasons.join("; "))
    }
}

/// What to tell the model, if its last answer misses the schema and it may try again.
pub(super) fn request_to_mend(run: &Run) -> Option<String> {
    let schema = run.options().output_schema.as_ref()?;
    let (answer, _) = run.view(|view| {
        let may_try_again = view.run.mends < MAX_MENDS;
        view.run.last_answer.clone().filter(|_| may_try_again)
    })?;
    let why = fitting_json(schema, &answer.text()).err()?;
    Some(format!(
        "Your answer does not fit the output schema: {why}. \
         Answer again, with nothing but JSON that fits this schema:\n{schema}"
    ))
}

/// Models often put JSON in a Markdown code block.
pub(crate) fn unfenced(text: &str) -> &str {
    let text = text.trim();
    let inner = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"));
    let json = inner.map(|inner| inner.strip_prefix("json").unwrap_or(inner));
    json.map_or(text, str::trim)
}
