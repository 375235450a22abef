//! Puts a server's form to the user as the run's own questions, one field at a time.

use serde_json::{Map, Value};
use tenon_core::{Error, QuestionKind, Run, UserQuestion};
use tenon_text::{one_line, shortened};

use crate::{Answer, Field, Question, config::Secrets, offer::content::text};

const LONGEST_MESSAGE: usize = 3000;

pub(crate) async fn fill_in(
    form: &Question,
    secrets: &Secrets,
    run: &Run,
) -> Result<Answer, Error> {
    let server = one_line(&form.server, 60);
    let message = shortened(&form.message, LONGEST_MESSAGE);
    let next = match (&form.url, form.fields.is_empty()) {
        (Some(_), _) => "\nOpen its page?",
        (None, false) => "\nAnswer it?",
        (None, true) => "",
    };
    let opening = format!("The server `{server}` says: {message}{next}");
    let mut opening = UserQuestion::new(QuestionKind::Confirm, opening);
    opening.url.clone_from(&form.url);
    if run.ask_user(opening).await?.is_none() {
        return Ok(Answer::Decline);
    }
    let is_done = format!("Are you done on the page of the server `{server}`?");
    if form.url.is_some() && !run.confirm(&is_done).await? {
        return Ok(Answer::Cancel);
    }
    let mut values = Map::new();
    for field in &form.fields {
        let asked = format!("For the server `{server}`: {}", describe(field));
        let asked = secrets.mask(asked);
        let mut question = question_about(field, &asked);
        let value = loop {
            let typed = run.ask_user(question.clone()).await?;
            match (field.parse(typed.as_deref().unwrap_or_default()), typed) {
                (Ok(value), _) => break value,
                (Err(_), None) => return Ok(Answer::Cancel),
                (Err(why), _) => {
                    question.text = format!("{asked}\nNot that: {}.", one_line(&why, 200))
                }
            }
        };
        values.extend(value.map(|value| (field.name.clone(), value)));
    }
    Ok(Answer::Accept(values))
}

fn question_about(field: &Field, asked: &str) -> UserQuestion {
    let choices = field.choices();
    let (values, labels): (Vec<_>, Vec<_>) = choices.iter().copied().unzip();
    let is_repeated = |(at, label): (usize, &&str)| labels[..at].contains(label);
    let shown = if labels.iter().enumerate().any(is_repeated) {
        &values
    } else {
        &labels
    };
    // A yes or no is not a confirmation, since it may also be left out.
    let (kind, shown) = match text(&field.schema, "type") {
        "boolean" => (QuestionKind::Text, &["yes", "no"][..]),
        "array" => (QuestionKind::Text, &shown[..]),
        _ if shown.is_empty() => (QuestionKind::Text, &[][..]),
        _ => (QuestionKind::Choose, &shown[..]),
    };
    UserQuestion::new(kind, asked).choices(shown.iter().copied())
}

fn describe(field: &Field) -> String {
    let schema = &field.schema;
    let kind = match schema["type"].as_str() {
        Some("boolean") => "yes or no",
        Some("array") => "several, with commas between",
        kind => schema["format"].as_str().or(kind).unwrap_or("string"),
    };
    let if_declined = match (&schema["default"], field.required) {
        (Value::Null, true) => "needed".into(),
        (Value::Null, false) => "optional".into(),
        (default, _) => format!("default {default}"),
    };
    let title = one_line(field.title(), 100);
    let heading = one_line(&format!("{title} ({kind}; {if_declined})"), 300);
    format!("{heading}\n{}", one_line(text(schema, "description"), 400))
}
