//! Asks an MCP server's question (an elicitation) in the terminal, one field at a time.

use std::sync::Arc;

use serde_json::{Map, Value};
use tenon_agent::mcp::{Answer, Asker, Field, Question};
use tenon_text::one_line;
use tokio::sync::Mutex;

use super::{ask, browser, note, screen};

/// For a terminal that reads whole lines.
pub fn plain() -> Asker {
    asker(|lines: Vec<String>, prompt: String| async move {
        let _paused = screen::Pause::begin();
        lines.iter().for_each(|text| note(text));
        ask::read_answer(&prompt).await
    })
}

/// `read` shows some lines and a prompt, and returns what was typed, or `None` to cancel.
pub fn asker<F>(read: impl Fn(Vec<String>, String) -> F + Send + Sync + 'static) -> Asker
where
    F: Future<Output = Option<String>> + Send,
{
    let read = Arc::new(Mutex::new(read));
    Asker::new(move |question| {
        let read = read.clone();
        async move {
            // One form at a time.
            let read = read.lock().await;
            fill_in_form(&question, &*read)
                .await
                .unwrap_or(Answer::Cancel)
        }
    })
}

async fn fill_in_form<F: Future<Output = Option<String>>>(
    question: &Question,
    read: &impl Fn(Vec<String>, String) -> F,
) -> Option<Answer> {
    let server = one_line(&question.server, 60);
    let mut lines = vec![format!("The MCP server `{server}` asks:")];
    let words = question.message.lines().take(40);
    lines.extend(words.map(|text| format!("  | {}", one_line(text, 2000))));
    lines.extend(question.url.clone());
    let prompt = match (&question.url, question.fields.is_empty()) {
        (Some(_), _) => "Open this page? [y/N]",
        (None, true) => "Agree? [y/N]",
        (None, false) => "Answer it? [y/N]",
    };
    if !ask::is_yes(&read(lines, prompt.into()).await?.to_lowercase()) {
        return Some(Answer::Decline);
    }
    if let Some(url) = &question.url {
        browser::open(url);
        read(Vec::new(), "Press Enter when you are done there.".into()).await?;
    }
    let mut values = Map::new();
    for field in &question.fields {
        let mut lines = describe(field);
        let value = loop {
            let prompt = format!("{}:", one_line(field.title(), 40));
            match field.parse(&read(lines, prompt).await?) {
                Ok(value) => break value,
                Err(why) => lines = vec![format!("  {}", one_line(&why, 200))],
            }
        };
        values.extend(value.map(|value| (field.name.clone(), value)));
    }
    Some(Answer::Accept(values))
}

fn describe(field: &Field) -> Vec<String> {
    let schema = &field.schema;
    let kind = match schema["type"].as_str() {
        Some("boolean") => "yes or no",
        Some("array") => "several, with commas between",
        kind => schema["format"].as_str().or(kind).unwrap_or("string"),
    };
    let if_empty = match (&schema["default"], field.required) {
        (Value::Null, true) => "needed".into(),
        (Value::Null, false) => "optional".into(),
        (default, _) => format!("default {default}"),
    };
    let description = schema["description"].as_str().unwrap_or(field.title());
    let mut lines = vec![format!(
        "  {}",
        one_line(&format!("{description} ({kind}; {if_empty})"), 400)
    )];
    let choices = field.choices().into_iter().zip(1..);
    lines.extend(
        choices.map(|((_, label), number)| format!("    {number}. {}", one_line(label, 100))),
    );
    lines
}
