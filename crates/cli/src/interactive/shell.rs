//! `!command`. It runs as a call of `bash`, so the rules, the sandbox and the redactor hold as they
//! do for the model's own. Its output goes with the next message, as an attachment: those never
//! count as the user's own words.

use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_agent::{
    BoxError, Extension, Hook, Installer, Part, Run, Source,
    point::{Input, InputReply},
};

use super::typed::{self, TypedLine};

/// Before all other hooks, since the line is no message.
const RUN_PRIORITY: i32 = -1000;
/// After the hooks that may reject a message, so that no output is spent on a rejected one.
const ATTACH_PRIORITY: i32 = 800;
const RAN: &str = "ran";
const ATTACHED: &str = "attached";

pub struct Shell(pub TypedLine);

#[derive(Serialize, Deserialize)]
struct Ran {
    command: String,
    output: String,
    summary: String,
}

/// So many of the session's commands have gone with a message.
#[derive(Serialize, Deserialize)]
struct Attached {
    commands: usize,
    summary: String,
}

/// The command in `line`. A message may begin with a Markdown image, or with `!!!`.
pub fn parse(line: &str) -> Option<&str> {
    let command = line
        .strip_prefix('!')
        .filter(|rest| !rest.starts_with(['[', '!']))?;
    Some(command.trim()).filter(|command| !command.is_empty())
}

impl Extension for Shell {
    fn name(&self) -> &str {
        super::TYPED_COMMAND
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let line = self.0;
        let hook = |priority| Hook::new().priority(priority).guards_nothing();
        ext.on_with(hook(RUN_PRIORITY), async move |input: &Input, run: Run| {
            run_if_typed(&input.text, &line, &run).await
        });
        ext.on_with(hook(ATTACH_PRIORITY), attach_outputs);
        typed::approve_typed_calls(ext);
        Ok(())
    }
}

async fn run_if_typed(
    text: &str,
    line: &TypedLine,
    run: &Run,
) -> Result<Option<InputReply>, BoxError> {
    let Some(command) = parse(text).filter(|_| line.get() == text) else {
        return Ok(None);
    };
    // The same text from anyone else must not run it again.
    line.set("");
    run.attest(Source::User, command)?;
    let result = typed::call(run, "bash", json!({ "command": command })).await?;
    let ran = Ran {
        command: command.to_owned(),
        output: result.content.text().into_owned(),
        summary: "kept the output for the next message".into(),
    };
    run.record(RAN, ran)?;
    Ok(Some(InputReply::ignore()))
}

async fn attach_outputs(input: &Input, run: Run) -> Result<Option<InputReply>, BoxError> {
    // With no text before it, an attachment would pass for the message itself.
    if run.info().depth > 0 || run.is_replay() || input.text.is_empty() {
        return Ok(None);
    }
    let all = run.records(RAN);
    let attached = run
        .records(ATTACHED)
        .pop()
        .map(Attached::deserialize)
        .transpose()?;
    let new = all
        .get(attached.map_or(0, |it| it.commands)..)
        .unwrap_or_default();
    if new.is_empty() {
        return Ok(None);
    }
    let mut parts = input.attachments.clone();
    for record in new {
        let Ran {
            command, output, ..
        } = Ran::deserialize(record)?;
        parts.push(Part::text(format!(
            "\n\n[Before this message, the user ran a command.]\n<shell>\n$ {command}\n{}\n</shell>",
            output.trim_end()
        )));
    }
    let attached = Attached {
        commands: all.len(),
        summary: "attached the output of typed commands".into(),
    };
    run.record(ATTACHED, attached)?;
    Ok(Some(InputReply::attachments(parts)))
}
