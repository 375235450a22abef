//! The extensions and plugins that a source has.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tenon_kit::bundled::Plugin;

use super::{locations, source::Source};
use crate::exit::Failure;

const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
/// Where a repository of several keeps them.
const FOLDERS: [&str; 4] = ["", "extensions", ".tenon/extensions", "plugins"];
/// A plugin needs no manifest if it has one of these.
const PLUGIN_PARTS: [&str; 6] = [
    "skills",
    "commands",
    "agents",
    Plugin::HOOKS,
    ".mcp.json",
    "SKILL.md",
];

pub struct Offer {
    pub name: String,
    pub path: PathBuf,
    /// The manifest of a plugin that has none of its own.
    pub manifest: Option<Value>,
}

/// There is at least one.
pub fn of(source: &Source) -> Result<Vec<Offer>, Failure> {
    let root = &source.root;
    let is_one = locations::is_file(root) && root.is_file();
    if is_one || locations::is_process(root) {
        return Ok(vec![offer(source, root)]);
    }
    let mut offers = listed_plugins(source)?;
    if offers.is_empty() && locations::is_plugin(root) {
        return Ok(vec![offer(source, root)]);
    }
    for folder in FOLDERS {
        for (_, path) in locations::offered_in(&root.join(folder)) {
            if offers.iter().all(|other| other.path != path) {
                offers.push(offer(source, &path));
            }
        }
    }
    if offers.is_empty() && PLUGIN_PARTS.iter().any(|part| root.join(part).exists()) {
        let mut plugin = offer(source, root);
        plugin.manifest = Some(json!({ "name": plugin.name }));
        offers.push(plugin);
    }
    if offers.is_empty() {
        let why =
            "it has no `.rhai` file, none that imports the SDK, no `extension.toml` and no plugin";
        return Err(Failure::usage(format!("{}: {why}", source.origin.source)));
    }
    Ok(offers)
}

fn offer(source: &Source, path: &Path) -> Offer {
    let is_file = locations::is_file(path) && !path.is_dir();
    let own = if is_file {
        path.file_stem()
    } else {
        path.file_name()
    };
    let mut name = own.unwrap_or_default().to_string_lossy().into_owned();
    let is_unnamed = path == source.root || name == "main" || name == "index";
    if let Some(Ok(plugin)) = locations::is_plugin(path).then(|| Plugin::read(path)) {
        name = plugin.name;
    } else if is_unnamed && source.origin.commit.is_some() {
        name = source.name().to_owned();
    }
    Offer {
        name,
        path: path.to_owned(),
        manifest: None,
    }
}

/// Those of a Claude Code marketplace that are in the source itself.
fn listed_plugins(source: &Source) -> Result<Vec<Offer>, Failure> {
    let file = source.root.join(MARKETPLACE);
    if !file.is_file() {
        return Ok(Vec::new());
    }
    let wrong = |why: String| Failure::usage(source.shown(format!("{}: {why}", file.display())));
    let text = tenon_text::read(&file).map_err(|error| wrong(error.to_string()))?;
    let list: Value = serde_json::from_str(&text).map_err(|error| wrong(error.to_string()))?;
    let base = list["metadata"]["pluginRoot"].as_str().unwrap_or(".");
    let mut offers = Vec::new();
    for entry in list["plugins"].as_array().into_iter().flatten() {
        let Some((name, place)) = entry["name"].as_str().zip(entry["source"].as_str()) else {
            continue;
        };
        let base = if place.starts_with("./") { "." } else { base };
        let path = tenon_kit::without_dots(&source.root.join(base).join(place));
        offers.push(Offer {
            name: name.to_owned(),
            manifest: (!locations::is_plugin(&path)).then(|| entry.clone()),
            path,
        });
    }
    Ok(offers)
}
