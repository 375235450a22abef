//! The tool with which the model asks its user.

use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::{
    Audience, BoxError, Changes, Extension, Installer, Output, QuestionKind, Run, Source, Tool,
    ToolProfile, UserQuestion, async_trait,
};

/// Offers the model `ask_user`, in runs that are [attended](tenon_core::RunOptions::attended).
#[derive(Debug, Clone, Copy, Default)]
pub struct AskUser;

#[derive(Deserialize)]
struct Args {
    question: String,
    #[serde(default)]
    choices: Vec<String>,
}

impl Extension for AskUser {
    fn name(&self) -> &str {
        "ask-user"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        ext.tool(AskUserTool);
        Ok(())
    }
}

struct AskUserTool;

#[async_trait]
impl Tool for AskUserTool {
    fn name(&self) -> &str {
        "ask_user"
    }

    fn description(&self) -> &str {
        "Asks the user one question. Only for what you cannot find out or decide yourself."
    }

    fn parameters(&self) -> Value {
        json!({
            "type": "object",
            "properties": {
                "question": { "type": "string" },
                "choices": { "type": "array", "items": { "type": "string" } },
            },
            "required": ["question"],
        })
    }

    fn profile(&self) -> ToolProfile {
        let profile = ToolProfile::default().title("Ask").summary("{question}");
        profile
            .audience(Audience::Everyone)
            .changes(Changes::Nothing)
    }

    fn read_only(&self, _: &Value) -> bool {
        true
    }

    /// A sub-agent talks to the model that started it.
    fn enabled(&self, run: &Run) -> bool {
        run.options().attended && run.parent().is_none()
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let Args { question, choices } = serde_json::from_value(args)?;
        let question = UserQuestion::new(QuestionKind::Text, question).choices(&choices);
        let Some(answer) = run.ask_user(question).await? else {
            return Ok("The user did not answer.".into());
        };
        // A choice is in the model's words, which a page may have given it.
        if choices.contains(&answer) {
            return Ok(answer.into());
        }
        // What is typed here reaches the model as a message does, so the same hooks see it.
        let Some(typed) = run.screen_input(answer.into()).await? else {
            return Ok(Output::error("An `input` hook refused the user's answer."));
        };
        run.set_source(Source::User)?;
        Ok(typed.text.into())
    }
}
