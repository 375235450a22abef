//! Cases that play a whole run: the real loop and hooks, with a script in the model's place.

use std::{collections::VecDeque, path::Path, sync::Arc};

use futures_util::StreamExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_agent::{
    Agent, ApprovalRequest, CommandReply, ConfigError, Decision, Error, Outcome, RunEnd, Session,
};
use tenon_runtime::{Answer, Event, FrontEnd, RunEvents, RunningCommand, Start};

use super::{
    compare::differences,
    file::{Case, Cases},
    run_case::{Actual, Mismatch, compare_with_expected},
    stand_ins::StandIns,
};
use crate::terminal::ask::{LOCAL_USER, is_no, is_yes};

/// Plays each step's message in one session, and stops at the first that does not go as expected.
pub async fn play(
    agent: &Agent,
    stand_ins: &StandIns,
    file: &Cases,
    case: &Case,
    folder: &Path,
) -> Result<Option<Mismatch>, ConfigError> {
    stand_ins.learn_tools(agent).await;
    for (key, step) in case.steps() {
        let mut options = file.options(case, step)?;
        options.folder = Some(folder.to_owned());
        options.attended = true;
        stand_ins.prepare(case, step);
        let mut user = ScriptedUser {
            session: agent.session("test").options(options),
            answers: stand_ins.answers.clone(),
            reply: String::new(),
            results: Vec::new(),
            ending: None,
            failure: None,
        };
        let actual = user.send(step.message.clone().unwrap_or_default()).await;
        let mut mismatch = compare_with_expected(step, actual);
        let mut compare = |key: &str, expected: &Value, actual: Value| {
            mismatch
                .differences
                .extend(differences(key, expected, &actual));
        };
        if let Some(expected) = &step.results {
            compare("results", expected, user.results.into());
        }
        if let Some(expected) = &step.sent {
            compare("sent", expected, stand_ins.last_request().into());
        }
        for (name, expected) in step.files_after.iter().flatten() {
            compare(&format!("files_after.{name}"), expected, read(folder, name));
        }
        if mismatch.differences.is_empty() {
            mismatch.why = mismatch.why.or_else(|| stand_ins.leftover());
        }
        if mismatch.why.is_some() || !mismatch.differences.is_empty() {
            mismatch.step = key;
            return Ok(Some(mismatch));
        }
    }
    Ok(None)
}

/// The file's text, or `false` if there is none.
fn read(folder: &Path, name: &str) -> Value {
    let path = tenon_kit::resolve_path(folder, name.as_ref());
    if !path.starts_with(tenon_kit::resolve_path(folder, "".as_ref())) {
        return "(a link out of the project)".into();
    }
    match tenon_text::read(&path) {
        Ok(text) => text.into(),
        Err(_) if !path.exists() => false.into(),
        Err(error) => format!("({error})").into(),
    }
}

/// The lines that the user types at the questions, in order.
#[derive(Clone, Default)]
pub struct Answers(pub Arc<Mutex<VecDeque<String>>>);

impl Answers {
    /// `Err` says why `request` has no answer.
    pub fn next(&self, request: &ApprovalRequest) -> Result<Decision, String> {
        let Some(line) = self.0.lock().pop_front() else {
            let asks = request
                .asks
                .iter()
                .map(|ask| format!("{}: {}", ask.by, ask.reason));
            let asks = asks.collect::<Vec<_>>().join("; ");
            return Err(format!(
                "it asks about `{}` ({asks}), and `answers` has no more",
                request.name
            ));
        };
        if let Some(question) = &request.question {
            return question.read(&line, LOCAL_USER);
        }
        Ok(match line.to_lowercase().as_str() {
            yes if is_yes(yes) => Decision::approve(LOCAL_USER),
            no if is_no(no) => Decision::deny(LOCAL_USER),
            _ => Decision::deny(LOCAL_USER).because(line),
        })
    }
}

struct ScriptedUser {
    session: Session,
    answers: Answers,
    /// A command's reply, or the run's answer.
    reply: String,
    results: Vec<Value>,
    /// Why the run did not simply answer.
    ending: Option<String>,
    /// The first thing that went wrong on the way, such as a hook's failure.
    failure: Option<String>,
}

impl ScriptedUser {
    async fn send(&mut self, message: String) -> Actual {
        let driven = tenon_runtime::drive(self, Start::Typed(message)).await;
        driven.map_err(|error| error.to_string())?;
        match self.failure.take().or(self.ending.take()) {
            Some(why) => Err(why),
            None => Ok(self.reply.clone().into()),
        }
    }
}

impl FrontEnd for ScriptedUser {
    async fn load_session(&mut self) -> Option<Session> {
        Some(self.session.clone())
    }

    async fn show_command(
        &mut self,
        _: &str,
        command: RunningCommand<'_>,
    ) -> Option<Result<CommandReply, Error>> {
        let reply = command.await;
        self.reply = reply
            .iter()
            .flat_map(|reply| reply.text.as_deref())
            .collect();
        Some(reply)
    }

    async fn show(&mut self, events: &mut RunEvents) {
        // Those that an extension made are not the script's.
        let mut nested_calls = Vec::new();
        while let Some(event) = events.next().await {
            match event {
                Event::ToolCall {
                    id,
                    caller: Some(_),
                    ..
                } => nested_calls.push(id),
                Event::ToolResult(result) if !nested_calls.contains(&result.id) => {
                    let content = result.content.text();
                    self.results
                        .push(json!({ "content": content, "is_error": result.is_error }));
                }
                Event::HookFailed(failure) => _ = self.failure.get_or_insert(failure.to_string()),
                _ => {}
            }
        }
    }

    async fn ask(&mut self, request: &ApprovalRequest, _: &[ApprovalRequest]) -> Answer {
        match self.answers.next(request) {
            Ok(decision) => Answer::Decided(decision),
            Err(why) => {
                self.failure.get_or_insert(why);
                Answer::Later
            }
        }
    }

    fn finish(&mut self, end: &RunEnd) -> bool {
        self.reply.clone_from(&end.text);
        if end.outcome != Outcome::Done {
            let reason = end.reason.as_ref().map(ToString::to_string);
            self.ending = Some(reason.unwrap_or_else(|| end.outcome.to_string()));
        }
        false
    }

    fn warn(&mut self, error: Error) {
        self.fail(error);
    }

    fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error.to_string());
    }
}
