//! A server's questions for the user, in a form that any front end can show.

use std::{fmt, sync::Arc};

use futures_util::future::BoxFuture;
use serde_json::{Map, Value, json};
use tenon_core::{Run, RunInfo};

use crate::{
    form,
    offer::content::{items, text},
    remote::ServerContext,
};

/// A service that answers servers' questions itself. Without one they are the run's own
/// [questions](Run::ask_user) if it is attended, and are otherwise declined.
///
/// ```
/// use tenon_core::Agent;
/// use tenon_mcp::{Answer, Asker};
///
/// let builder = Agent::builder("helper").provide(Asker::new(|question| async move {
///     println!("{} asks: {}", question.server, question.message);
///     Answer::Decline
/// }));
/// ```
#[derive(Clone)]
pub struct Asker(Arc<dyn Fn(Question) -> BoxFuture<'static, Answer> + Send + Sync>);

impl Asker {
    /// The call's time limit stands still while `ask` runs.
    pub fn new<F>(ask: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        Self(Arc::new(move |question| Box::pin(ask(question))))
    }
}

impl fmt::Debug for Asker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Asker")
    }
}

/// What a server wants to know. All its texts are the server's: show them as such.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Question {
    /// The run whose call led to it, and so whom to ask.
    pub run: RunInfo,
    /// The server's name in the config.
    pub server: String,
    /// Why it asks.
    pub message: String,
    /// The form to fill in. With none, it wants only a yes or a no.
    pub fields: Vec<Field>,
    /// An `http` or `https` page to visit instead. Accept once the user has been there.
    pub url: Option<String>,
}

/// What the user said.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Answer {
    /// Yes, with these values by field name. A field that is left out gets its default.
    Accept(Map<String, Value>),
    /// No.
    Decline,
    /// Neither.
    Cancel,
}

/// One value of a form.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Field {
    /// Its key in the answer.
    pub name: String,
    /// Whether it must have a value.
    pub required: bool,
    /// Its JSON Schema, with any `title`, `description` and `default`.
    pub schema: Value,
}

impl Field {
    /// What to call it.
    pub fn title(&self) -> &str {
        self.schema["title"].as_str().unwrap_or(&self.name)
    }

    /// The values to choose among, each with its label.
    pub fn choices(&self) -> Vec<(&str, &str)> {
        let schema = self.schema.get("items").unwrap_or(&self.schema);
        let labels = items(schema, "enumNames");
        let plain = items(schema, "enum").iter().enumerate();
        let plain = plain.map(|(index, value)| (value, labels.get(index).unwrap_or(value)));
        let titled = items(schema, "oneOf").iter().chain(items(schema, "anyOf"));
        let titled = titled.map(|one| (&one["const"], one.get("title").unwrap_or(&one["const"])));
        plain
            .chain(titled)
            .filter_map(|(value, label)| value.as_str().zip(label.as_str()))
            .collect()
    }

    /// Reads what a person typed; nothing means the default, or no value. The error says what to
    /// type instead. A choice is its value, label or number; several are parted by commas.
    pub fn parse(&self, typed: &str) -> Result<Option<Value>, String> {
        let typed = typed.trim();
        if typed.is_empty() {
            let default = self.schema.get("default").cloned();
            if self.required && default.is_none() {
                return Err("it is needed".into());
            }
            return Ok(default);
        }
        let value = match text(&self.schema, "type") {
            "boolean" => match typed.to_lowercase().as_str() {
                "y" | "yes" | "true" | "是" | "好" => true.into(),
                "n" | "no" | "false" | "否" | "不" => false.into(),
                _ => return Err("answer yes or no".into()),
            },
            kind @ ("integer" | "number") => {
                let number = typed.parse::<serde_json::Number>().ok();
                let number = number.filter(|number| kind == "number" || !number.is_f64());
                let whole = if kind == "number" { "" } else { "whole " };
                let number = number.ok_or(format!("give a {whole}number"))?;
                self.check_bounds(
                    number.as_f64().unwrap_or_default(),
                    ["minimum", "maximum"],
                    "",
                )?;
                number.into()
            }
            "array" => {
                let chosen = typed
                    .split([',', '，', '、'])
                    .map(|one| self.choice(one.trim()));
                let chosen = chosen.collect::<Result<Vec<_>, _>>()?;
                self.check_bounds(chosen.len() as f64, ["minItems", "maxItems"], " choices")?;
                chosen.into()
            }
            _ => {
                self.check_bounds(
                    typed.chars().count() as f64,
                    ["minLength", "maxLength"],
                    " characters",
                )?;
                self.choice(typed)?
            }
        };
        Ok(Some(value))
    }

    fn choice(&self, typed: &str) -> Result<Value, String> {
        let choices = self.choices();
        let by_value = choices.iter().find(|(value, _)| *value == typed);
        let by_label = || {
            choices
                .iter()
                .find(|(_, label)| label.eq_ignore_ascii_case(typed))
        };
        let by_number = || choices.get(typed.parse::<usize>().ok()?.checked_sub(1)?);
        match by_value.or_else(by_label).or_else(by_number) {
            Some((value, _)) => Ok((*value).into()),
            None if choices.is_empty() => Ok(typed.into()),
            None => Err(format!("`{typed}` is not among the choices")),
        }
    }

    /// Checks `amount` against the lower and the upper bound that the schema has under `keywords`.
    fn check_bounds(&self, amount: f64, keywords: [&str; 2], unit: &str) -> Result<(), String> {
        match keywords.map(|keyword| self.schema[keyword].as_f64()) {
            [Some(least), _] if amount < least => Err(format!("give at least {least}{unit}")),
            [_, Some(most)] if amount > most => Err(format!("give at most {most}{unit}")),
            _ => Ok(()),
        }
    }
}

/// From the parameters of `elicitation/create` to its result; `None` while it waits for the user.
pub(crate) async fn ask(params: &Value, context: &ServerContext, run: &Run) -> Option<Value> {
    let declined = |why: &str| {
        let why = format!("`{}` has a question for the user, {why}", context.name);
        run.report_failure("elicitation", why, "declined", "");
        Some(json!({ "action": "decline" }))
    };
    let asker = run.host().service::<Asker>();
    if asker.is_none() && !run.options().attended {
        return declined("and nobody is here to answer");
    }
    let url = match params["url"].as_str().map(url::Url::parse) {
        None => None,
        Some(Ok(url)) if matches!(url.scheme(), "http" | "https") => Some(url.to_string()),
        Some(_) => return declined("at an address that is not a web page"),
    };
    let form = &params["requestedSchema"];
    let field = |(name, schema): (&String, &Value)| Field {
        name: name.clone(),
        required: items(form, "required").contains(&json!(name)),
        schema: schema.clone(),
    };
    let fields = form["properties"].as_object().into_iter().flatten();
    let fields: Vec<_> = fields.map(field).collect();
    let is_form = url.is_none();
    let question = Question {
        run: run.info(),
        server: context.name.clone(),
        message: context.secrets.mask(text(params, "message").to_owned()),
        fields: fields.clone(),
        url,
    };
    let answer = match asker {
        Some(asker) => asker.0(question).await,
        None => match form::fill_in(&question, &context.secrets, run).await {
            Ok(answer) => answer,
            Err(tenon_core::Error::Waiting) => return None,
            Err(error) => return declined(&format!("which cannot be asked: {error}")),
        },
    };
    Some(match answer {
        Answer::Accept(mut values) if is_form => {
            for field in fields {
                if let Some(default) = field.schema.get("default") {
                    values.entry(field.name).or_insert(default.clone());
                }
            }
            json!({ "action": "accept", "content": values })
        }
        Answer::Accept(_) => json!({ "action": "accept" }),
        Answer::Decline => json!({ "action": "decline" }),
        Answer::Cancel => json!({ "action": "cancel" }),
    })
}
