//! Runs one case, on an agent and a state of its own.

use std::{collections::HashMap, path::Path};

use serde::Serialize;
use serde_json::{Value, json};
use tenon_agent::{
    Agent, Call, ConfigError,
    journal::Record,
    rehearsal::{Activity, Rehearsal, RehearsedCall, StandIns},
};

use super::{
    compare::{Difference, differences},
    file::{Case, Cases, Key},
    keys::check_keys,
};

const CALL_POINTS: [&str; 5] = [
    "tool_args",
    "tool_gate",
    "approval",
    "tool_run",
    "tool_output",
];

/// How a step went other than expected.
#[derive(Default, Serialize)]
pub struct Mismatch {
    /// The step's key, relative to its case.
    #[serde(skip)]
    pub step: Key,
    pub why: Option<String>,
    pub differences: Vec<Difference>,
}

/// A hook's replies, or a tool's or a command's result; or the message that it failed with.
pub type Actual = Result<Value, String>;

pub struct CaseRunner<'a> {
    agent: &'a Agent,
    name: &'a str,
    rehearsal: Rehearsal,
    /// Steps whose events have the same `id` are one call, and share its scratch data.
    calls: HashMap<String, RehearsedCall>,
    /// What a `chunk` hook holds back, by the kind of stream.
    held: HashMap<String, String>,
    /// The step needed a callback that a test does not serve.
    unsupported: Option<String>,
}

impl<'a> CaseRunner<'a> {
    pub fn new(agent: &'a Agent, name: &'a str) -> Self {
        let mut rehearsal = agent.rehearsal("test");
        let all = agent.extensions().iter().map(|info| info.name.clone());
        rehearsal.leave_out(all.filter(|other| other != name).collect());
        Self {
            agent,
            name,
            rehearsal,
            calls: HashMap::new(),
            held: HashMap::new(),
            unsupported: None,
        }
    }

    /// Stops at the first step that does not go as expected. An `Err` means that the case itself is
    /// wrong.
    pub async fn run(
        &mut self,
        file: &Cases,
        case: &Case,
        folder: &Path,
    ) -> Result<Option<Mismatch>, ConfigError> {
        let mut current = None;
        for (key, step) in case.steps() {
            let mut options = file.options(case, step)?;
            options.folder.get_or_insert_with(|| folder.to_owned());
            // New options begin a new run, with new scratch data.
            if current.as_ref() != Some(&options) {
                self.rehearsal.set_options(options.clone());
                self.calls.clear();
                current = Some(options);
            }
            let mut stand_ins = StandIns::default();
            stand_ins
                .tools
                .extend(case.tools.clone().into_iter().chain(step.tools.clone()));
            stand_ins.model = step.model.clone().or(case.model.clone());
            stand_ins.answers = step.answers.clone().unwrap_or_default();
            self.rehearsal.stand_in(stand_ins);
            let mut mismatch = self.step(step).await.map_err(|error| error.under(&key))?;
            if mismatch.why.is_some() || !mismatch.differences.is_empty() {
                mismatch.step = key;
                return Ok(Some(mismatch));
            }
        }
        Ok(None)
    }

    async fn step(&mut self, step: &Case) -> Result<Mismatch, ConfigError> {
        let (actual, activity) = match (&step.on, &step.tool, &step.command) {
            (Some(point), ..) => self.hook(point, step).await?,
            (_, Some(tool), _) => (self.tool(tool, step).await?, self.rehearsal.take_activity()),
            (.., line) => {
                let actual = self.command(line.as_deref().unwrap_or_default(), step);
                (actual.await?, self.rehearsal.take_activity())
            }
        };
        let mut mismatch = compare_with_expected(step, actual);
        if let Some(why) = self.unsupported.take() {
            mismatch.differences.clear();
            mismatch.why = Some(why);
        }
        if let Some(why) = &mut mismatch.why
            && activity.lacked_stand_in
        {
            why.push_str("; give what it gets in the case's `tools` or `model`");
        }
        if let Some(calls) = &step.calls {
            let mut actual = Vec::new();
            for (index, call) in activity.calls.iter().enumerate() {
                let shows_args = calls.get(index).is_none_or(|call| call.args.is_some());
                actual.push(json!({ "name": call.name, "args": shows_args.then_some(&call.args) }));
            }
            let expected = calls
                .iter()
                .map(|c| json!({ "name": c.name, "args": c.args }));
            let found = differences("calls", &expected.collect(), &actual.into());
            mismatch.differences.extend(found);
        }
        Ok(mismatch)
    }

    async fn hook(&mut self, point: &str, step: &Case) -> Result<(Actual, Activity), ConfigError> {
        let mut event = Value::Object(step.event.clone().unwrap_or_default());
        self.check_against_point(point, &event, step)?;
        let stream = event["kind"].as_str().unwrap_or("text").to_owned();
        if let (Some(text), "chunk") = (event["text"].as_str(), point) {
            event["text"] = (self.held.remove(&stream).unwrap_or_default() + text).into();
        }
        if point == "tool_args" && event.get("original_args").is_none() {
            event["original_args"] = event["args"].clone();
        }
        let rehearsed = if CALL_POINTS.contains(&point) {
            let mut call = Call::new(
                event["name"].as_str().unwrap_or_default(),
                event["args"].clone(),
            );
            let next = format!("call_{}", self.calls.len() + 1);
            call.id = event["id"].as_str().map_or(next, str::to_owned);
            if event.get("id").is_none() {
                event["id"] = call.id.clone().into();
            }
            let rehearsed_call = match self.calls.remove(&call.id) {
                Some(known) => known,
                None => self.rehearsal.call(&call, 0).await,
            };
            let rehearsed = rehearsed_call.dispatch(point, &event).await;
            self.calls.insert(call.id, rehearsed_call);
            rehearsed
        } else {
            self.rehearsal.dispatch(point, &event).await
        };
        let rehearsed = rehearsed.map_err(|e| ConfigError::new(["event"], e.to_string()))?;
        if let (Some(held), "chunk") = (rehearsed.outcome["hold"].as_str(), point) {
            self.held.insert(stream, held.to_owned());
        }
        self.unsupported = rehearsed.unable.into_iter().next().map(|(_, why)| why);
        let activity = self.rehearsal.take_activity();
        let failure = rehearsed.records.iter().find_map(|record| match record {
            Record::HookFailed(failure) => Some(failure.to_string()),
            _ => None,
        });
        let replies = match step.reply {
            Some(Value::Array(_)) => activity.replies.clone().into(),
            _ => activity
                .replies
                .iter()
                .filter_map(Value::as_object)
                .flatten()
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        };
        Ok((failure.map_or(Ok(replies), Err), activity))
    }

    fn check_against_point(
        &self,
        name: &str,
        event: &Value,
        step: &Case,
    ) -> Result<(), ConfigError> {
        let points = self.agent.points();
        let Some(point) = points.iter().find(|point| point.name == name) else {
            let hint = tenon_text::did_you_mean(name, points.iter().map(|point| &*point.name));
            return Err(ConfigError::new(
                ["on"],
                format!("there is no point `{name}`{hint}"),
            ));
        };
        if !point.hooks.iter().any(|hook| hook.extension == self.name) {
            let why = format!("`{}` has no hook at `{name}`", self.name);
            return Err(ConfigError::new(["on"], why));
        }
        if event.get("run").is_some() {
            let why = "`run` is a key of the case, beside `event`";
            return Err(ConfigError::new(["event", "run"], why));
        }
        check_keys(event, &point.event_schema()).map_err(|error| error.under(["event"]))?;
        // Only a reply's own keys: what is in them may be a matcher.
        let schema = point.reply_schema();
        let keys = schema["properties"].as_object().into_iter().flatten();
        let keys = keys.map(|(key, _)| key.as_str()).chain(["last"]);
        let keys = json!({ "properties": keys.map(|key| (key, json!({}))).collect::<Value>() });
        for reply in step.reply.iter().flat_map(one_or_many) {
            if !reply.is_object() {
                let why = "expected a table, such as { deny = \"why\" }";
                return Err(ConfigError::new(["reply"], why));
            }
            check_keys(reply, &keys).map_err(|error| error.under(["reply"]))?;
        }
        Ok(())
    }

    async fn tool(&self, name: &str, step: &Case) -> Result<Actual, ConfigError> {
        let tools = self.rehearsal.tools().await;
        let own = tools.iter().filter(|(owner, _)| owner == self.name);
        self.check_has("tool", name, own.map(|(_, tool)| &*tool.name).collect())?;
        if let Some(result) = &step.result {
            let keys = json!({ "properties": { "content": {}, "is_error": {}, "contains": {} } });
            check_keys(result, &keys).map_err(|error| error.under(["result"]))?;
        }
        let call = Call::new(name, step.args.clone().unwrap_or_default().into());
        let output = self.rehearsal.run_tool(&call).await;
        let output = output.map_err(|error| ConfigError::new(["tool"], error.to_string()))?;
        let expects_flag = step
            .result
            .as_ref()
            .is_some_and(|r| r.get("is_error").is_some());
        Ok(if output.is_error && !expects_flag {
            Err(output.content.text().into_owned())
        } else {
            Ok(json!(output))
        })
    }

    async fn command(&self, line: &str, step: &Case) -> Result<Actual, ConfigError> {
        let line = line.trim().trim_start_matches('/');
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let own = self.agent.commands().filter(|c| c.extension == self.name);
        self.check_has("command", name, own.map(|command| &*command.name).collect())?;
        let expected = step.result.as_ref().unwrap_or(&Value::Null);
        let keys = json!({ "properties": { "text": {}, "prompt": {}, "contains": {} } });
        check_keys(expected, &keys).map_err(|error| error.under(["result"]))?;
        let is_text = expected.is_string() || expected.get("contains").is_some();
        let reply = self.rehearsal.run_command(name, rest.trim_start()).await;
        Ok(reply.map(|reply| {
            if is_text && reply.prompt.is_none() {
                reply.text.unwrap_or_default().into()
            } else {
                json!(reply)
            }
        }))
    }

    fn check_has(&self, kind: &str, name: &str, own: Vec<&str>) -> Result<(), ConfigError> {
        if own.contains(&name) {
            return Ok(());
        }
        let hint = tenon_text::did_you_mean(name, own);
        let why = format!("`{}` has no {kind} `{name}`{hint}", self.name);
        Err(ConfigError::new([kind], why))
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub fn compare_with_expected(step: &Case, actual: Actual) -> Mismatch {
    let mut mismatch = Mismatch::default();
    let key = step.on.as_ref().map_or("result", |_| "reply");
    let pass = json!({});
    match (&step.fails, actual) {
        // Any answer will do.
        (None, Ok(_)) if step.message.is_some() && step.passes.is_some() => {}
        (None, Ok(actual)) => {
            let expected = step.reply.as_ref().or(step.result.as_ref());
            mismatch.differences = differences(key, expected.unwrap_or(&pass), &actual);
        }
        (None, Err(error)) => mismatch.why = Some(format!("it failed: {error}")),
        (Some(_), Ok(actual)) if actual == pass => {
            mismatch.why = Some("it should have failed, but it passed".into());
        }
        (Some(_), Ok(actual)) => {
            mismatch.why = Some(format!("it should have failed, but its {key} was {actual}"));
        }
        (Some(Value::String(part)), Err(error)) => {
            mismatch.differences =
                differences("fails", &json!({ "contains": part }), &error.into());
        }
        (Some(_), Err(_)) => {}
    }
    mismatch
}
