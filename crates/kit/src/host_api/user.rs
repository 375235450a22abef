//! The methods that ask or tell the user.

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{QuestionKind, UserQuestion};

use super::{Caller, Context, Error, method::Params};

/// Asks the user for a yes or a no. Until they answer it fails, and the handler is later run again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Confirm {
    text: String,
}

impl Params for Confirm {
    type Output = bool;

    async fn serve(self, caller: Caller) -> Result<bool, Error> {
        Ok(caller.run()?.confirm(&self.text).await?)
    }
}

/// Has the user pick one of `choices`, as `confirm` asks. It gives null if they decline.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Choose {
    text: String,
    choices: Vec<String>,
}

impl Params for Choose {
    type Output = Option<String>;

    async fn serve(self, caller: Caller) -> Result<Option<String>, Error> {
        let question = UserQuestion::new(QuestionKind::Choose, self.text).choices(self.choices);
        Ok(caller.run()?.ask_user(question).await?)
    }
}

/// Has the user type an answer, as `confirm` asks. It gives null if they decline.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AskText {
    text: String,
    /// Answers to suggest.
    #[serde(default)]
    choices: Vec<String>,
}

impl Params for AskText {
    type Output = Option<String>;

    async fn serve(self, caller: Caller) -> Result<Option<String>, Error> {
        let question = UserQuestion::new(QuestionKind::Text, self.text).choices(self.choices);
        Ok(caller.run()?.ask_user(question).await?)
    }
}

/// Shows the user a notice, which the model does not see.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Notify {
    text: String,
}

impl Params for Notify {
    type Output = ();

    async fn serve(self, caller: Caller) -> Result<(), Error> {
        match &caller.context {
            Context::Run(run) => run.notify(&self.text).await?,
            outside => caller.host()?.notify(watched_session(outside), &self.text),
        }
        Ok(())
    }
}

/// Sets the extension's part of the status line. An empty text removes it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SetStatus {
    text: String,
}

impl Params for SetStatus {
    type Output = ();

    async fn serve(self, caller: Caller) -> Result<(), Error> {
        match &caller.context {
            Context::Run(run) => run.set_status(&self.text).await?,
            outside => caller
                .host()?
                .set_status(watched_session(outside), &self.text),
        }
        Ok(())
    }
}

fn watched_session(context: &Context) -> &str {
    match context {
        Context::Run(run) => run.session(),
        Context::Outside { owners, .. } => owners.session.as_deref().unwrap_or_default(),
    }
}
