//! The file of test cases.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Map, Value};
use tenon_agent::{ConfigError, Output, RunOptions, schema_of};
use toml::de::{DeTable, DeValue};

use super::keys::check_keys;
use crate::{
    commands::ext::config_file::{line_at, read_bytes},
    exit::Failure,
};

pub type Table = Map<String, Value>;
/// Texts, by their paths in the project's folder.
pub type Files = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cases {
    pub with: Vec<PathBuf>,
    pub config: Table,
    pub run: Table,
    pub files: Files,
    pub case: Vec<Case>,
}

/// A case, or one of its steps.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub name: Option<String>,
    pub config: Option<Table>,
    pub files: Files,
    pub step: Vec<Case>,
    pub run: Table,
    pub tools: BTreeMap<String, Output>,
    pub model: Option<String>,

    pub on: Option<String>,
    pub event: Option<Table>,
    pub tool: Option<String>,
    pub args: Option<Table>,
    pub command: Option<String>,
    pub message: Option<String>,
    pub script: Option<Vec<ScriptedTurn>>,
    pub answers: Option<Vec<String>>,

    pub reply: Option<Value>,
    pub passes: Option<bool>,
    pub result: Option<Value>,
    pub fails: Option<Value>,
    pub calls: Option<Vec<ExpectedCall>>,
    pub results: Option<Value>,
    pub sent: Option<Value>,
    pub files_after: Option<Table>,
}

/// One reply of the scripted model.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScriptedTurn {
    pub say: Option<String>,
    pub call: Option<String>,
    pub args: Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedCall {
    pub name: String,
    pub args: Option<Table>,
}

/// The path to a key in the file.
pub type Key = Vec<String>;

pub struct CaseFile {
    pub path: PathBuf,
    text: String,
    pub cases: Cases,
}

impl CaseFile {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let text = tenon_text::decode(&read_bytes(path)?)
            .map_err(|error| Failure::bad_file(path, error))?;
        let mut file = Self {
            path: path.to_owned(),
            text: tenon_text::unix_lines(&text),
            cases: Cases::default(),
        };
        tenon_text::check_toml_depth(&file.text)
            .map_err(|(line, why)| Failure::bad_line(path, line, why))?;
        let table: toml::Table = toml::from_str(&file.text).map_err(|error| {
            let line = line_at(&file.text, error.span().map_or(0, |span| span.start));
            Failure::bad_line(path, line, error.message())
        })?;
        let cases = ConfigError::parse::<Cases>(&to_json(table.into()));
        let cases = cases.and_then(|cases| cases.check().map(|()| cases));
        file.cases = cases.map_err(|error| file.locate(&error))?;
        Ok(file)
    }

    pub fn locate(&self, error: &ConfigError) -> Failure {
        // The line says which case it is.
        let is_case_index = |part: &&String| {
            matches!(part.as_str(), "case" | "step") || part.parse::<usize>().is_ok()
        };
        let inside = ConfigError::new(error.key.iter().skip_while(is_case_index), &error.message);
        let line = self.line_of(&error.key);
        let hint = if error.key == ["case"] {
            ": begin each case with [[case]]"
        } else {
            ""
        };
        Failure::bad_line(&self.path, line, format!("{inside}{hint}"))
    }

    /// The line of `key`, or else of the nearest one around it.
    pub fn line_of(&self, key: &[String]) -> usize {
        let Ok(root) = DeTable::parse(&self.text) else {
            return 1;
        };
        let root = DeValue::Table(root.into_inner());
        let mut value = &root;
        let mut offset = 0;
        for part in key {
            let inner = match part.parse::<usize>() {
                Ok(index) if value.is_array() => value.get(index),
                _ => value.get(part.as_str()),
            };
            let Some(inner) = inner else { break };
            value = inner.get_ref();
            offset = inner.span().start;
        }
        line_at(&self.text, offset)
    }
}

fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(k, v)| (k, to_json(v))).collect(),
    }
}

impl Cases {
    /// The `run` of `step`, over its case's and the file's.
    pub fn options(&self, case: &Case, step: &Case) -> Result<RunOptions, ConfigError> {
        let mut run = self.run.clone();
        run.extend(case.run.clone().into_iter().chain(step.run.clone()));
        ConfigError::parse(&run.into())
    }

    fn check(&self) -> Result<(), ConfigError> {
        check_paths("files", self.files.keys())?;
        check_run(&self.run)?;
        check_config(&self.config)?;
        let mut cases = self.case.iter().enumerate();
        cases.try_for_each(|(index, case)| case.check().map_err(|e| e.under(key_of(index))))
    }
}

pub fn key_of(case: usize) -> Key {
    vec!["case".into(), case.to_string()]
}

fn check_run(run: &Table) -> Result<(), ConfigError> {
    let run = Value::Object(run.clone());
    let checked = check_keys(&run, &schema_of::<RunOptions>());
    checked
        .and_then(|()| ConfigError::parse::<RunOptions>(&run))
        .map(drop)
        .map_err(|error| error.under(["run"]))
}

fn check_paths<'a>(
    key: &str,
    mut paths: impl Iterator<Item = &'a String>,
) -> Result<(), ConfigError> {
    let is_name = |part: Component| matches!(part, Component::Normal(_));
    let is_inside = |path: &str| !path.is_empty() && Path::new(path).components().all(is_name);
    let why = "expected a path inside the project, such as \"src/a.txt\"";
    let outside = paths.find(|path| !is_inside(path));
    outside.map_or(Ok(()), |path| Err(ConfigError::new([key, path], why)))
}

fn check_config(config: &Table) -> Result<(), ConfigError> {
    match ["unconfined", "enabled"]
        .iter()
        .find(|key| config.contains_key(**key))
    {
        Some(key) => Err(ConfigError::new(["config", key], "a test cannot set this")),
        None => Ok(()),
    }
}

impl Case {
    /// Each step, with its key relative to the case. A case without steps is its own only step.
    pub fn steps(&self) -> Vec<(Key, &Self)> {
        let steps = self.step.iter().enumerate();
        if self.step.is_empty() {
            vec![(Key::new(), self)]
        } else {
            steps
                .map(|(n, step)| (vec!["step".into(), n.to_string()], step))
                .collect()
        }
    }

    /// Whether it plays a run, and does not try one hook, tool or command alone.
    pub fn is_scripted(&self) -> bool {
        self.step.first().unwrap_or(self).message.is_some()
    }

    fn keys_given(&self) -> Vec<&'static str> {
        let keys = [
            ("on", self.on.is_some()),
            ("tool", self.tool.is_some()),
            ("command", self.command.is_some()),
            ("message", self.message.is_some()),
            ("script", self.script.is_some()),
            ("answers", self.answers.is_some()),
            ("results", self.results.is_some()),
            ("sent", self.sent.is_some()),
            ("files_after", self.files_after.is_some()),
            ("event", self.event.is_some()),
            ("args", self.args.is_some()),
            ("reply", self.reply.is_some()),
            ("passes", self.passes.is_some()),
            ("result", self.result.is_some()),
            ("fails", self.fails.is_some()),
            ("calls", self.calls.is_some()),
        ];
        keys.iter().filter(|key| key.1).map(|key| key.0).collect()
    }

    fn check(&self) -> Result<(), ConfigError> {
        self.config.as_ref().map_or(Ok(()), check_config)?;
        check_paths("files", self.files.keys())?;
        if self.step.is_empty() {
            return self.check_step();
        }
        check_run(&self.run)?;
        if let Some(key) = self.keys_given().first() {
            return Err(ConfigError::new(
                [key],
                "in a case with steps, this goes in a step",
            ));
        }
        self.steps()
            .into_iter()
            .try_for_each(|(key, step)| self.check_inner(step).map_err(|error| error.under(key)))
    }

    fn check_inner(&self, step: &Self) -> Result<(), ConfigError> {
        let in_case = "this goes in the case, before its steps";
        let (key, why) = if step.config.is_some() {
            ("config", in_case)
        } else if !step.files.is_empty() {
            ("files", in_case)
        } else if !step.step.is_empty() {
            ("step", "a step has no steps")
        } else if step.is_scripted() != self.is_scripted() {
            ("message", "either all of a case's steps have this, or none")
        } else {
            return step.check_step();
        };
        Err(ConfigError::new([key], why))
    }

    fn check_step(&self) -> Result<(), ConfigError> {
        let missing = |what: String| Err(ConfigError::new([""; 0], format!("it needs {what}")));
        let keys_given = self.keys_given();
        let (kind, other_keys, expectation_keys): (_, &[_], &[_]) = match keys_given.first() {
            Some(&"on") => (
                "on",
                &["event", "calls", "answers"],
                &["reply", "passes", "fails"],
            ),
            Some(&"tool") => ("tool", &["args", "calls", "answers"], &["result", "fails"]),
            Some(&"command") => ("command", &["calls", "answers"], &["result", "fails"]),
            Some(&"message") => (
                "message",
                &["script", "answers", "results", "sent", "files_after"],
                &["result", "passes", "fails"],
            ),
            _ => {
                return missing(
                    "`on` (a point, such as \"tool_gate\"), `tool`, `command` or `message`".into(),
                );
            }
        };
        let is_allowed = |key: &&&str| {
            **key == kind || other_keys.contains(key) || expectation_keys.contains(key)
        };
        if let Some(key) = keys_given.iter().find(|key| !is_allowed(key)) {
            return Err(ConfigError::new(
                [key],
                format!("this does not go with `{kind}`"),
            ));
        }
        let expected: Vec<_> = keys_given
            .iter()
            .filter(|key| expectation_keys.contains(key))
            .collect();
        match expected.as_slice() {
            [] => {
                return missing(format!(
                    "what is expected: `{}`",
                    expectation_keys.join("` or `")
                ));
            }
            [first, second, ..] => {
                let why = format!("expect either this or `{first}`");
                return Err(ConfigError::new([second], why));
            }
            [_] => {}
        }
        if self.passes == Some(false) {
            let why = "only `true` has a meaning: say what is expected with `reply` or `fails`";
            return Err(ConfigError::new(["passes"], why));
        }
        if !matches!(
            self.fails,
            None | Some(Value::Bool(true) | Value::String(_))
        ) {
            let why = "expected `true`, or a part of the error's text";
            return Err(ConfigError::new(["fails"], why));
        }
        let is_empty = |turn: &ScriptedTurn| turn.say.is_none() && turn.call.is_none();
        if self.script.iter().flatten().any(is_empty) {
            return Err(ConfigError::new(
                ["script"],
                "each turn needs `say` or `call`",
            ));
        }
        check_paths("files_after", self.files_after.iter().flat_map(Map::keys))?;
        check_run(&self.run)
    }
}
