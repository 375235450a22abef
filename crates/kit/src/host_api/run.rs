//! The methods that read a run, or have it do something.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_core::{
    Message, RunInfo, ToolResult,
    model::{Cut, ModelOptions, Request},
};

use super::{Caller, Context, Error, method::Params};

/// Gives the run's session, user, step, usage and so on, or null where there is no run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Info {}

impl Params for Info {
    type Output = Option<RunInfo>;

    async fn serve(self, caller: Caller) -> Result<Option<RunInfo>, Error> {
        Ok(match caller.context {
            Context::Run(run) => Some(run.info()),
            Context::Outside { run, .. } => run.as_deref().cloned(),
        })
    }
}

/// Gives the session's messages.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct History {
    /// Only this many of the latest.
    last: Option<usize>,
}

impl Params for History {
    type Output = Vec<Message>;

    async fn serve(self, caller: Caller) -> Result<Vec<Message>, Error> {
        let history = caller.run()?.history();
        let skipped = history
            .len()
            .saturating_sub(self.last.unwrap_or(usize::MAX));
        Ok(history[skipped..].to_vec())
    }
}

/// Calls a tool through every gate. A refusal is a result too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CallTool {
    name: String,
    #[serde(default = "no_args")]
    args: Value,
}

fn no_args() -> Value {
    json!({})
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Called {
    #[serde(flatten)]
    result: ToolResult,
    /// The text of `content`, which may be a list of parts.
    text: String,
}

impl Params for CallTool {
    type Output = Called;

    async fn serve(self, caller: Caller) -> Result<Called, Error> {
        let result = caller.run()?.call_tool(&self.name, self.args).await?;
        let text = result.content.text().into_owned();
        Ok(Called { result, text })
    }
}

/// Asks the model, outside the session's history.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Generate {
    /// A user's message, after `messages`.
    prompt: Option<String>,
    messages: Vec<Message>,
    instructions: String,
    /// A preset's name, if not the run's.
    model: String,
    /// What hooks see it as. The default is the extension's name.
    purpose: Option<String>,
    options: ModelOptions,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Generated {
    text: String,
    message: Message,
    cut: Option<Cut>,
}

impl Params for Generate {
    type Output = Generated;

    async fn serve(mut self, caller: Caller) -> Result<Generated, Error> {
        let run = caller.run()?;
        self.messages.extend(self.prompt.map(Message::user));
        if self.messages.is_empty() {
            return Err(Error::BadParams("give a `prompt`, or `messages`".into()));
        }
        let purpose = self.purpose.unwrap_or_else(|| run.host().name().to_owned());
        let mut request = Request::new(purpose, self.messages);
        request.instructions = self.instructions;
        request.model = self.model;
        request.options = self.options;
        let answer = run.generate(request).await?;
        Ok(Generated {
            text: answer.message.text().into_owned(),
            message: answer.message,
            cut: answer.cut,
        })
    }
}

/// Runs a point's hooks, and gives the event as they left it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Dispatch {
    point: String,
    event: Value,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Dispatched {
    event: Value,
    outcome: Value,
}

impl Params for Dispatch {
    type Output = Dispatched;

    async fn serve(self, caller: Caller) -> Result<Dispatched, Error> {
        let run = caller.run()?;
        let (event, outcome) = run.dispatch_json(&self.point, &self.event).await?;
        Ok(Dispatched { event, outcome })
    }
}
