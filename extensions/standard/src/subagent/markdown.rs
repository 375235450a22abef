//! One agent of `.claude/agents`: front matter, and its instructions below.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tenon_front_matter::Document;
use tenon_kit::bundled::Unapplied;

use super::is_tool_name;

const LONGEST_DESCRIPTION: usize = 1024;
/// The keys that limit an agent. A slip in their spelling must not lift the limit.
const GUARDS: [(&str, &str); 6] = [
    ("tools", "tools"),
    ("allowedtools", "tools"),
    ("disallowedtools", "disallowedTools"),
    ("permissionmode", "permissionMode"),
    ("maxturns", "maxTurns"),
    ("hooks", "hooks"),
];
const APPLIED: &str = "name description skills tools disallowedTools maxTurns hooks";
/// They say something about the file, or how its name is shown.
const DESCRIPTIVE: &str = "color license metadata version author tags";

#[derive(Debug)]
pub(super) struct AgentFile {
    pub name: String,
    pub tool_name: String,
    pub description: String,
    pub instructions: String,
    /// As it was found.
    pub path: PathBuf,
    pub real: PathBuf,
    /// The project's folder that it belongs to.
    pub project: Option<PathBuf>,
    /// The only tools that it has.
    pub tools: Option<Vec<String>>,
    pub disallowed: Vec<String>,
    pub is_read_only: bool,
    pub max_steps: Option<u32>,
    pub model: Option<String>,
    pub hooks: Option<Value>,
    /// Its keys that have no effect.
    pub ignored: Vec<Unapplied>,
}

fn guard_named(key: &str) -> Option<&'static str> {
    let letters = key.to_lowercase().replace(['-', '_', ' '], "");
    GUARDS
        .iter()
        .find(|(plain, _)| *plain == letters)
        .map(|(_, name)| *name)
}

impl AgentFile {
    /// `presets` are the models that it may name. A file with a limit that cannot be held is refused.
    pub fn read(path: &Path, real: PathBuf, presets: &[String]) -> Result<Self, Unapplied> {
        let skipped = |why: &str| Unapplied::new(path, why);
        let text = tenon_text::read(&real).map_err(|error| skipped(&error.to_string()))?;
        let text = tenon_text::unix_lines(&text);
        let mut document = tenon_front_matter::parse(&text);
        let Some(description) = document.text("description") else {
            return Err(skipped(
                "it has no `description` in front matter between two `---` lines",
            ));
        };
        let refused =
            |why: String| skipped(&format!("the agent is not offered, since {why}")).guard();
        respell_guards(&mut document).map_err(refused)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = tenon_text::one_line(&document.text("name").unwrap_or(stem.to_string()), 100);
        let tool_name = tool_name(&name, &stem);
        let description = if tool_name == name {
            description
        } else {
            format!("{name}: {description}")
        };
        let mut tools = list(&document, "tools").map_err(refused)?;
        tools = tools.filter(|tools| !tools.iter().any(|tool| tool == "*"));
        let mut instructions = document.body.trim().to_owned();
        if let Some(skills) = document.words("skills").filter(|skills| !skills.is_empty()) {
            instructions += &format!(
                "\n\nBefore you begin, load these skills: {}.",
                skills.join(", ")
            );
            if let Some(tools) = &mut tools {
                tools.push("Skill".into());
            }
        }
        if document.text("isolation").is_some() {
            return Err(refused(
                "Tenon cannot give it the `isolation` that it asks for".into(),
            ));
        }
        let max_steps = document
            .text("maxTurns")
            .map(|most| most.parse::<std::num::NonZeroU32>());
        let max_steps = max_steps.transpose();
        let max_steps =
            max_steps.map_err(|_| refused("its `maxTurns` is not a number from 1".into()))?;
        Ok(Self {
            name,
            tool_name,
            description: tenon_text::one_line(&description, LONGEST_DESCRIPTION),
            instructions,
            path: path.to_owned(),
            real,
            project: None,
            tools,
            disallowed: list(&document, "disallowedTools")
                .map_err(refused)?
                .unwrap_or_default(),
            is_read_only: is_read_only(&document).map_err(refused)?,
            max_steps: max_steps.map(u32::from),
            model: document
                .text("model")
                .filter(|model| presets.contains(model)),
            hooks: document
                .text("hooks")
                .and(document.fields.get("hooks").cloned()),
            ignored: ignored(path, &document, presets),
        })
    }
}

/// Gives the keys that limit it their usual spelling.
fn respell_guards(document: &mut Document<'_>) -> Result<(), String> {
    for (key, value) in std::mem::take(&mut document.fields) {
        let key = guard_named(&key).map_or(key, str::to_owned);
        if document.fields.insert(key.clone(), value).is_some() {
            return Err(format!("it sets `{key}` in two ways"));
        }
    }
    // Front matter that is not closed ends at its first odd line, and leaves the rest to the body.
    let mut keys = document
        .body
        .lines()
        .filter_map(|line| guard_named(line.split_once(':')?.0));
    match (
        &document.problem,
        keys.find(|key| !document.fields.contains_key(*key)),
    ) {
        (Some(problem), Some(key)) => Err(format!("its `{key}` is lost: {problem}")),
        _ => Ok(()),
    }
}

fn list(document: &Document<'_>, key: &str) -> Result<Option<Vec<String>>, String> {
    match document.fields.get(key) {
        Some(Value::Object(_) | Value::Bool(_)) => Err(format!("its `{key}` is not a list")),
        _ => Ok(document.words(key)),
    }
}

fn is_read_only(document: &Document<'_>) -> Result<bool, String> {
    const OTHERS: &str = "default manual acceptedits auto dontask bypasspermissions";
    match document
        .text("permissionMode")
        .map(|mode| mode.to_lowercase())
        .as_deref()
    {
        Some("plan") => Ok(true),
        Some(mode) if !OTHERS.split(' ').any(|known| known == mode) => {
            Err("its `permissionMode` is not one that Tenon knows".into())
        }
        _ => Ok(false),
    }
}

/// The agent's name, or else its file's, as far as a tool may have it.
pub(super) fn tool_name(name: &str, stem: &str) -> String {
    // Two underscores would make it look like a server's tool.
    let plain = |name: &str| {
        let words =
            name.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"-_".contains(c));
        let words: Vec<_> = words
            .flat_map(|word| word.split("__"))
            .filter(|word| !word.is_empty())
            .collect();
        Some(words.join("-")).filter(|name| is_tool_name(name))
    };
    plain(name).or_else(|| plain(stem)).unwrap_or_else(|| {
        // It is journaled, so it must be the same in every version.
        let hash = name.bytes().fold(0_u32, |hash, byte| {
            hash.wrapping_mul(31).wrapping_add(byte.into())
        });
        format!("agent-{hash:08x}")
    })
}

fn ignored(path: &Path, document: &Document<'_>, presets: &[String]) -> Vec<Unapplied> {
    let is_in = |list: &str, key: &str| list.split(' ').any(|known| known == key);
    let mut ignored = Vec::new();
    for key in document.fields.keys() {
        let value = document.text(key).unwrap_or_default();
        let why = match (key.as_str(), value.as_str()) {
            (_, "") | ("model", "inherit") | ("permissionMode", "plan" | "default" | "manual") => {
                continue;
            }
            (key, _) if is_in(APPLIED, key) || is_in(DESCRIPTIVE, key) => continue,
            ("model", _) if presets.contains(&value) => continue,
            ("model", model) => {
                format!("the session's model is used; to choose another, define [models.{model}]")
            }
            ("permissionMode", _) => "the agent is asked about as its parent is".into(),
            ("mcpServers", _) => "name its servers in .mcp.json".into(),
            _ => "Tenon has no such setting".into(),
        };
        ignored.push(Unapplied::new(path, why).key(key));
    }
    ignored
}
