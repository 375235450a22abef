//! A file's `tools`.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::Value;
use tenon_core::{ConfigError, Offer};
use tenon_kit::bundled::Equipment;

use super::schema;

/// The format's kinds that an extension of Tenon's could serve.
const SERVED_BY_EXTENSIONS: [&str; 4] = ["mcp", "openapi", "web_search", "code_interpreter"];

pub(super) type Kinds =
    BTreeMap<String, Arc<dyn Fn(&Value) -> Result<Equipment, ConfigError> + Send + Sync>>;

/// One entry of a file's `tools`.
pub(super) struct ToolEntry {
    pub equipment: Equipment,
    /// For a function: the model's name for it, and the tools of which one must be loaded.
    pub function: Option<(String, Vec<String>)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Function {
    name: String,
    description: Option<String>,
    bindings: Option<Value>,
    parameters: Option<Value>,
    #[serde(rename = "kind")]
    _kind: String,
    /// Arguments are always checked against the schema.
    #[serde(rename = "strict")]
    _strict: Option<Value>,
}

pub(super) fn read(entry: &Value, kinds: &Kinds) -> Result<ToolEntry, ConfigError> {
    let kind = entry["kind"].as_str().map(str::to_lowercase);
    let kind =
        kind.ok_or_else(|| ConfigError::new([""; 0], "it needs a `kind`, such as `function`"))?;
    match kinds.get(&kind) {
        Some(read) => Ok(ToolEntry {
            equipment: read(entry)?,
            function: None,
        }),
        None if kind == "function" => function(ConfigError::parse(entry)?),
        None => {
            let why = if SERVED_BY_EXTENSIONS.contains(&kind.as_str()) {
                "need an extension that this build does not have"
            } else {
                "are not supported"
            };
            let known = ["function"]
                .into_iter()
                .chain(kinds.keys().map(String::as_str));
            let known = known.collect::<Vec<_>>().join(", ");
            let why = format!("tools of kind `{kind}` {why}. It has: {known}");
            Err(ConfigError::new(["kind"], why))
        }
    }
}

fn function(keys: Function) -> Result<ToolEntry, ConfigError> {
    let mut tools = match &keys.bindings {
        None => Some(Vec::new()),
        Some(Value::Object(by_name)) => Some(by_name.keys().cloned().collect()),
        Some(Value::Array(list)) => list
            .iter()
            .map(|binding| binding["name"].as_str().map(str::to_owned))
            .collect(),
        Some(_) => None,
    }
    .ok_or_else(|| {
        ConfigError::new(
            ["bindings"],
            "expected `TOOL: TOOL`, or a list with a `name` each",
        )
    })?;
    check_name("name", &keys.name)?;
    tools
        .iter()
        .try_for_each(|tool| check_name("bindings", tool))?;
    if !tools.contains(&keys.name) {
        tools.push(keys.name.clone());
    }
    let parameters = keys.parameters.as_ref().map(schema::of_object).transpose();
    let parameters = parameters.map_err(|error| error.under(["parameters"]))?;
    let offer = |tool: &String| {
        let offer = Offer::tool(tool).named(&keys.name);
        let offer = keys.description.iter().fold(offer, Offer::description);
        parameters.iter().cloned().fold(offer, Offer::parameters)
    };
    Ok(ToolEntry {
        equipment: Equipment::offering(tools.iter().map(offer)),
        function: Some((keys.name, tools)),
    })
}

fn check_name(key: &str, name: &str) -> Result<(), ConfigError> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if (1..=64).contains(&name.len()) && name.chars().all(is_plain) {
        return Ok(());
    }
    let why =
        format!("`{name}` is not a tool name: use up to 64 ASCII letters, digits, `_` and `-`");
    Err(ConfigError::new([key], why))
}
