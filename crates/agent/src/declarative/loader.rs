//! Reads and checks an agent file.

use std::{path::Path, sync::Arc};

use serde::Deserialize;
use serde_json::Value;
use tenon_core::ConfigError;
use tenon_kit::Variables;

use super::{
    AgentFile, Contents, Equipment, FileError,
    document::{self, KeyLines},
    formulas,
    model::{AZURE_KEY, ModelKeys},
    options::{self, ToolMode},
    schema, tools,
};

const LARGEST: u64 = 1 << 20;
/// Keys of the format that would change what the agent does, and have no counterpart.
const UNSUPPORTED: [&str; 2] = ["inputSchema", "template"];

/// Reads agent files with other variables than the process's, or with more kinds of tool.
#[derive(Clone, Default)]
#[must_use]
pub struct Loader {
    variables: Variables,
    kinds: tools::Kinds,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Keys {
    kind: String,
    name: Option<String>,
    display_name: Option<String>,
    description: Option<String>,
    metadata: Value,
    instructions: Option<String>,
    additional_instructions: Option<String>,
    model: ModelKeys,
    output_schema: Option<Value>,
    tools: Vec<Value>,
    #[serde(rename = "$schema")]
    schema: Value,
}

impl Loader {
    /// Reads `=Env.NAME` and the providers' usual variables through `variables`.
    pub fn variables(
        mut self,
        variables: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.variables = Variables::new(variables);
        self
    }

    /// Serves the entries of `tools` with this `kind`. `read` gets the entry with its formulas
    /// worked out, and its error's key starts inside the entry.
    pub fn tool_kind(
        mut self,
        kind: &str,
        read: impl Fn(&Value) -> Result<Equipment, ConfigError> + Send + Sync + 'static,
    ) -> Self {
        self.kinds.insert(kind.to_lowercase(), Arc::new(read));
        self
    }

    /// Reads the file at `path`.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<AgentFile, FileError> {
        let path = path.as_ref();
        let bytes = tenon_text::read_bytes(path, LARGEST);
        let bytes = bytes.map_err(|error| FileError::new(path, None, error))?;
        self.parse(path, &bytes)
    }

    /// Reads `bytes`, which errors say are the file at `path`.
    pub fn parse(&self, path: impl AsRef<Path>, bytes: &[u8]) -> Result<AgentFile, FileError> {
        let path = path.as_ref();
        if bytes.len() as u64 > LARGEST {
            return Err(FileError::new(path, None, "it is larger than 1 MB"));
        }
        let (root, lines) = document::parse(path, bytes)?;
        let lines = Arc::new(lines);
        let contents = self.interpret(root, &lines);
        contents
            .map(|contents| AgentFile(Arc::new(contents)))
            .map_err(|e| lines.locate(&e))
    }

    fn interpret(&self, mut root: Value, lines: &Arc<KeyLines>) -> Result<Contents, ConfigError> {
        check_kind(&root)?;
        let mut evaluated = formulas::evaluate(&mut root, &self.variables);
        // Another model may be chosen, so an error about the file's own waits until it is used.
        let is_about_model = |error: &ConfigError| match &error.key[..] {
            [model, key, ..] => model == "model" && key != "options",
            _ => false,
        };
        if let Some(error) = evaluated.errors.iter().find(|e| !is_about_model(e)) {
            return Err(error.clone());
        }
        let keys: Keys = ConfigError::parse(&root)?;
        let stem = lines
            .path
            .file_stem()
            .map(|stem| stem.to_string_lossy().into_owned());
        let name = keys.name.or(keys.display_name).or(stem).unwrap_or_default();
        let name = tenon_text::one_line(&name, 100);
        let variable = |name: &str| {
            let value = self.variables.get(name)?.trim().to_owned();
            (!value.is_empty()).then_some(value)
        };
        let model = match evaluated.errors.into_iter().next() {
            Some(error) => Err(error),
            None => keys.model.wanted(&super::preset_of(&name), variable),
        };
        evaluated.key_variables.push(AZURE_KEY.into());
        evaluated.keys.extend(variable(AZURE_KEY));
        let output_schema = keys
            .output_schema
            .as_ref()
            .map(schema::of_object)
            .transpose();
        let instructions = [keys.instructions, keys.additional_instructions].into_iter();
        Ok(Contents {
            name,
            description: keys.description,
            instructions: instructions.flatten().collect::<Vec<_>>().join("\n\n"),
            output_schema: output_schema.map_err(|error| error.under(["outputSchema"]))?,
            tools: self.tools(&keys.tools, &keys.model.options.tool_mode())?,
            options: keys.model.options,
            model,
            key_variables: evaluated.key_variables,
            keys: evaluated.keys,
            lines: lines.clone(),
        })
    }

    fn tools(
        &self,
        entries: &[Value],
        mode: &ToolMode<'_>,
    ) -> Result<Vec<tools::ToolEntry>, ConfigError> {
        let mut all = Vec::new();
        let mut names = Vec::new();
        for (at, entry) in entries.iter().enumerate() {
            let here = |error: ConfigError| error.under(["tools", &at.to_string()]);
            let tool = tools::read(entry, &self.kinds).map_err(here)?;
            if let Some((name, _)) = &tool.function {
                if names.contains(name) {
                    let why = format!("there is a tool `{name}` already");
                    return Err(here(ConfigError::new(["name"], why)));
                }
                names.push(name.clone());
            }
            all.push(tool);
        }
        match mode {
            ToolMode::Only(name) if !names.iter().any(|known| known == name) => {
                let why = format!("`{name}` is not `auto`, `none`, `required` or a function here");
                Err(options::wrong("chatToolMode", why))
            }
            _ => Ok(all),
        }
    }
}

fn check_kind(root: &Value) -> Result<(), ConfigError> {
    let why = match root["kind"].as_str() {
        Some(kind) if kind.eq_ignore_ascii_case("prompt") => None,
        Some(kind) => Some(format!("`{kind}` is not supported: only `kind: Prompt` is")),
        None => Some("an agent file needs `kind: Prompt` at its top level".into()),
    };
    if let Some(why) = why {
        return Err(ConfigError::new(root.get("kind").map(|_| "kind"), why));
    }
    match UNSUPPORTED.iter().find(|key| root.get(key).is_some()) {
        Some(key) => Err(ConfigError::new([key], "this is not supported: remove it")),
        None => Ok(()),
    }
}
