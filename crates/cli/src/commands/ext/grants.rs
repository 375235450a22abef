//! What an extension would be granted, in words for the person who decides.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use tenon_agent::{Trust, command_hooks::HookFile, process::Manifest, setup::Config};
use tenon_kit::bundled::Plugin;

use super::{locations, packages};
use crate::{exit::Failure, terminal};

pub struct Grants {
    pub trust: Trust,
    /// A process's.
    pub permissions: Value,
    pub lines: Vec<String>,
}

impl Grants {
    /// Of the extension at `path`, were it called `name`. None of its code runs.
    pub fn of(path: &Path, name: &str, config: &Config) -> Result<Self, Failure> {
        let mut asked = Trust::Intercept;
        let mut permissions = Value::Null;
        let mut lines = if locations::is_script(path) {
            of_script(path)
        } else if locations::is_plugin(path) {
            of_plugin(&Plugin::read(path).map_err(Failure::usage)?)?
        } else {
            let manifest = Manifest::read(path).map_err(Failure::usage)?;
            asked = manifest.trust;
            permissions = json!(manifest.permissions);
            of_process(&manifest, path, packages::is_unconfined(config, name))
        };
        let granted = config.get(&["ext", name, "trust"]).map(Trust::deserialize);
        let granted = granted
            .and_then(Result::ok)
            .filter(|_| !locations::is_plugin(path));
        let trust = asked.min(granted.unwrap_or(asked));
        lines.insert(0, format!("Trust: {trust} ({})", meaning(trust)));
        Ok(Self {
            trust,
            permissions,
            lines,
        })
    }
}

/// Never cut, and newlines are escaped so that an extension's text cannot imitate Tenon's.
pub fn show(line: &str) {
    terminal::note(&tenon_text::printable(&line.replace('\n', "\\n")));
}

fn meaning(trust: Trust) -> &'static str {
    match trust {
        Trust::Observe => "it sees what happens in every session",
        Trust::Contribute => {
            "it sees every session, adds to the model's context and calls the model"
        }
        _ => {
            "it sees and can change every message, call and result, approves calls, and calls tools"
        }
    }
}

fn of_script(path: &Path) -> Vec<String> {
    let inside =
        "it is a script inside Tenon, and reaches files and the network only through tools";
    let mut lines = vec![format!("Permissions: {inside}.")];
    lines.extend(webhooks_line(&webhooks_of_script(path)));
    lines
}

/// A script that cannot be read fails its trial.
#[cfg(feature = "rhai")]
fn webhooks_of_script(path: &Path) -> Vec<String> {
    let script = tenon_agent::rhai::Script::load(path);
    script.map_or(Vec::new(), |script| script.webhooks().to_vec())
}

#[cfg(not(feature = "rhai"))]
fn webhooks_of_script(_: &Path) -> Vec<String> {
    Vec::new()
}

fn webhooks_line(paths: &[String]) -> Option<String> {
    let listed = paths.join(", ");
    (!paths.is_empty()).then(|| format!("Webhooks, which anyone can call with no login: {listed}"))
}

fn of_process(manifest: &Manifest, path: &Path, is_unconfined: bool) -> Vec<String> {
    let mut lines = Vec::new();
    if path.is_dir() {
        lines.push(format!("Command: {:?}", manifest.command));
    }
    let declared = &manifest.dependencies;
    for (kind, list) in [("Python", &declared.python), ("npm", &declared.npm)] {
        lines.extend((!list.is_empty()).then(|| format!("{kind} packages: {}", list.join(", "))));
    }
    if is_unconfined {
        let why = "your config has `unconfined = true` for this name";
        lines.push(format!("Permissions: all of yours, since {why}."));
        lines.extend(webhooks_line(&manifest.permissions.webhooks));
    } else {
        lines.push(format!("Permissions: {}", manifest.permissions));
    }
    lines
}

fn of_plugin(plugin: &Plugin) -> Result<Vec<String>, Failure> {
    let mut lines = Vec::new();
    for file in HookFile::of_plugin(plugin).map_err(Failure::usage)? {
        let hooks = file.commands().into_iter();
        lines.extend(hooks.map(|(event, command)| format!("Hook at {event}: {command}")));
        lines.extend(file.warnings().iter().cloned());
    }
    for (path, bytes) in &plugin.servers {
        let text = tenon_text::decode(bytes).map_err(|error| Failure::bad_file(path, error))?;
        let file: Value = serde_json::from_str(&text).map_err(|it| Failure::bad_file(path, it))?;
        let servers = file.get("mcpServers").unwrap_or(&file).as_object();
        let line = |(name, entry)| format!("MCP server `{name}`: {entry}");
        lines.extend(servers.into_iter().flatten().map(line));
    }
    let permissions = if lines.is_empty() {
        "it is a Claude Code plugin that starts no program of its own"
    } else {
        "it is a Claude Code plugin, and these run with all of yours"
    };
    lines.insert(0, format!("Permissions: {permissions}."));
    let texts = [
        ("skills", &plugin.skills),
        ("commands", &plugin.commands),
        ("agents", &plugin.agents),
    ];
    let brought = texts.iter().filter(|(_, paths)| !paths.is_empty());
    let brought: Vec<_> = brought.map(|(kind, _)| *kind).collect();
    lines.extend((!brought.is_empty()).then(|| format!("It brings {}.", brought.join(", "))));
    lines.extend(plugin.unapplied.iter().map(ToString::to_string));
    let folder = format!("{}/", plugin.folder.display());
    Ok(lines.iter().map(|line| line.replace(&folder, "")).collect())
}
