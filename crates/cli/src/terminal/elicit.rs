//! An MCP server's question, put to the person one line at a time.

use std::sync::Arc;

use serde_json::{Map, Value};
use tenon_agent::mcp::{Answer, Asker, Field, Question};
use tokio::sync::Mutex;

use super::{ask, browser, line, note, screen};

/// For a terminal that reads whole lines.
pub fn plain() -> Asker {
    asker(|lines: Vec<String>, prompt: String| async move {
        let _paused = screen::Paused::begin();
        lines.iter().for_each(|text| note(text));
        ask::read_answer(&prompt).await
    })
}

/// `read` shows some lines and a prompt, and gives what was typed, or nothing to cancel.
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
            interview(&question, &*read).await.unwrap_or(Answer::Cancel)
        }
    })
}

async fn interview<F: Future<Output = Option<String>>>(
    question: &Question,
    read: &impl Fn(Vec<String>, String) -> F,
) -> Option<Answer> {
    let server = line(&question.server, 60);
    let mut lines = vec![format!("The MCP server `{server}` asks:")];
    let words = question.message.lines().take(40);
    lines.extend(words.map(|text| format!("  | {}", line(text, 2000))));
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
            let prompt = format!("{}:", line(field.title(), 40));
            match field.parse(&read(lines, prompt).await?) {
                Ok(value) => break value,
                Err(why) => lines = vec![format!("  {}", line(&why, 200))],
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
    let blank = match (&schema["default"], field.required) {
        (Value::Null, true) => "needed".into(),
        (Value::Null, false) => "optional".into(),
        (default, _) => format!("default {default}"),
    };
    let about = schema["description"].as_str().unwrap_or(field.title());
    let mut lines = vec![format!(
        "  {}",
        line(&format!("{about} ({kind}; {blank})"), 400)
    )];
    let choices = field.choices().into_iter().zip(1..);
    lines.extend(choices.map(|((_, label), number)| format!("    {number}. {}", line(label, 100))));
    lines
}
