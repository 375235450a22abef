//! `.mcp.json`, which other clients read and write too.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde_json::Value;
use tenon_core::ConfigError;

use super::Server;
use crate::Error;

const KEYS: &str = "type command args env cwd url headers oauth enabled disabled timeout \
    startup_timeout tools";
const OAUTH_KEYS: &str = "client_id clientId client_secret clientSecret client_metadata_url \
    clientMetadataUrl callback_port callbackPort scopes grant";
/// Keys that are ignored without a warning.
const COMMENT_KEYS: [&str; 4] = ["description", "name", "note", "comment"];

/// The servers of a `.mcp.json`.
#[derive(Debug, Clone, Default)]
pub struct McpFile {
    pub(crate) servers: BTreeMap<String, Server>,
    warnings: Vec<String>,
}

impl McpFile {
    /// Reads the file. Its servers start in its folder.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let bytes = tenon_text::read_bytes(path, tenon_text::LARGEST_WRITTEN);
        let bytes = bytes.map_err(|error| Error::new(format!("{}: {error}", path.display())))?;
        Self::parse(path, &bytes)
    }

    /// The same, for bytes that were read from `path`.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        let wrong = |why: &dyn std::fmt::Display| Error::new(format!("{}: {why}", path.display()));
        let text = tenon_text::decode(bytes).map_err(|error| wrong(&error))?;
        let mut file = Self::default();
        if text.trim().is_empty() {
            return Ok(file);
        }
        let top: Value = serde_json::from_str(&text).map_err(|error| wrong(&error))?;
        let repeats = tenon_text::repeated_keys(&text).into_iter();
        file.warnings
            .extend(repeats.map(|repeat| format!("{}:{repeat}", path.display())));
        let entries = match ["mcpServers", "servers"]
            .iter()
            .find_map(|key| top.get(key))
        {
            Some(Value::Object(entries)) => entries,
            None if top.as_object().is_some_and(|top| top.is_empty()) => return Ok(file),
            _ => return Err(wrong(&r#"expected {"mcpServers": {"NAME": {…}}}"#)),
        };
        let folder = path.parent().filter(|folder| *folder != Path::new(""));
        for (name, entry) in entries {
            let mut entry = entry.clone();
            let mut unknown = take_unknown(&mut entry, KEYS);
            if let Some(oauth) = entry.get_mut("oauth") {
                unknown.extend(take_unknown(oauth, OAUTH_KEYS));
            }
            let place = path.display();
            let warning = |what| format!("{place}: the server `{name}` has {what}");
            file.warnings.extend(unknown.into_iter().map(warning));
            let located = |error: ConfigError| wrong(&error.under(["mcpServers", name]));
            let mut server = Server::from_json(&entry).map_err(located)?;
            server.folder = folder.map(Path::to_owned);
            file.servers.insert(name.clone(), server);
        }
        Ok(file)
    }

    /// Whether it names no server.
    pub fn is_empty(&self) -> bool {
        self.servers.is_empty()
    }

    /// What it holds that has no effect here.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The programs and scripts inside `project` that its servers run.
    pub fn scripts(&self, project: &Path) -> Vec<PathBuf> {
        let servers = self.servers.values();
        servers.flat_map(|server| server.scripts(project)).collect()
    }
}

fn take_unknown(entry: &mut Value, known: &str) -> Vec<String> {
    let mut unknown = Vec::new();
    let Some(entry) = entry.as_object_mut() else {
        return unknown;
    };
    entry.retain(|key, value| {
        let is_known = known.split(' ').any(|known| known == key);
        let is_empty = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        if !is_known && !is_empty && !COMMENT_KEYS.contains(&key.as_str()) && !key.starts_with('_')
        {
            let hint = tenon_text::did_you_mean(key, known.split(' '));
            unknown.push(format!("a key `{key}`, which is ignored{hint}"));
        }
        is_known && !is_empty
    });
    unknown
}
