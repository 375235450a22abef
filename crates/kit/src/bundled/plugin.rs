//! A Claude Code plugin: a folder of skills, commands, agents, hooks and MCP servers.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::Unapplied;
use crate::resolve_path;

/// Keys of the manifest, and files, that Claude Code acts on and Tenon does not.
const UNAPPLIED_KEYS: &str = "channels dependencies experimental lspServers monitors outputStyles themes userConfig workflows";
const UNAPPLIED_FILES: &str = ".lsp.json bin monitors output-styles settings.json themes workflows";

/// What a plugin brings. Each extension takes the part that it knows.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Plugin {
    /// What its manifest calls it, and its parts call each other by.
    pub name: String,
    /// Its folder.
    pub folder: PathBuf,
    /// The folder that it may keep data in.
    pub data: PathBuf,
    /// The root of the project that has it, unless it is the user's or the organisation's.
    pub project: Option<PathBuf>,
    /// Folders of skills, or of one skill.
    pub skills: Vec<PathBuf>,
    /// Markdown files of commands, or folders of them.
    pub commands: Vec<PathBuf>,
    /// The same of agents.
    pub agents: Vec<PathBuf>,
    /// The path and the bytes of each file of hooks.
    pub hooks: Vec<(PathBuf, Vec<u8>)>,
    /// The same of each `.mcp.json`.
    pub servers: Vec<(PathBuf, Vec<u8>)>,
    /// What it has that no extension applies.
    pub unapplied: Vec<Unapplied>,
}

impl Plugin {
    /// The file that makes a folder a plugin.
    pub const MANIFEST: &str = ".claude-plugin/plugin.json";
    /// Where its hooks are, unless the manifest names more.
    pub const HOOKS: &str = "hooks/hooks.json";

    /// Reads the plugin in `folder`. An error names the file.
    pub fn read(folder: &Path) -> Result<Self, String> {
        let folder = resolve_path(Path::new("."), folder);
        let path = folder.join(Self::MANIFEST);
        let wrong = |why: &dyn std::fmt::Display| format!("{}: {why}", path.display());
        let text = tenon_text::read(&path).map_err(|error| wrong(&error))?;
        let keys: Map<String, Value> = serde_json::from_str(&text).map_err(|why| wrong(&why))?;
        let name = keys.get("name").and_then(Value::as_str);
        let name = name.filter(|name| !name.is_empty() && !name.contains(char::is_whitespace));
        let name = name.ok_or_else(|| wrong(&"it needs a `name`, without spaces"))?;
        let manifest = Manifest {
            folder: &folder,
            path: &path,
            keys: &keys,
        };
        let mut skills = manifest.adding("skills", "skills")?;
        if skills.is_empty() && folder.join("SKILL.md").is_file() {
            skills.push(folder.clone());
        }
        Ok(Self {
            name: name.to_owned(),
            skills,
            commands: manifest.replacing("commands")?,
            agents: manifest.replacing("agents")?,
            hooks: manifest.files("hooks", Self::HOOKS)?,
            servers: manifest.files("mcpServers", ".mcp.json")?,
            unapplied: manifest.unapplied(),
            folder,
            ..Self::default()
        })
    }

    /// The variables by which its files name its folders.
    pub fn variables(&self) -> [(&'static str, &Path); 2] {
        [
            ("CLAUDE_PLUGIN_ROOT", &self.folder),
            ("CLAUDE_PLUGIN_DATA", &self.data),
        ]
    }

    /// `text` with those filled in. It is not for a shell's line, which gets them as variables.
    pub fn fill(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (name, path) in self.variables() {
            text = text.replace(&format!("${{{name}}}"), &path.to_string_lossy());
        }
        text
    }
}

struct Manifest<'a> {
    folder: &'a Path,
    path: &'a Path,
    keys: &'a Map<String, Value>,
}

impl Manifest<'_> {
    fn entries(&self, key: &str) -> &[Value] {
        match self.keys.get(key) {
            None | Some(Value::Null) => &[],
            Some(Value::Array(entries)) => entries,
            Some(entry) => std::slice::from_ref(entry),
        }
    }

    /// The paths that `key` lists. A missing one is an error, since it may have held a guard.
    fn listed(&self, key: &str, allows_objects: bool) -> Result<Vec<PathBuf>, String> {
        let wrong = |why: &str| format!("{}: `{key}` {why}", self.path.display());
        let entries = self.entries(key).iter();
        let mut paths = Vec::new();
        for entry in entries.filter(|it| !(allows_objects && it.is_object())) {
            let name = entry.as_str().ok_or_else(|| wrong("must list paths"))?;
            let path = resolve_path(self.folder, Path::new(name));
            if !path.starts_with(self.folder) || !path.exists() {
                return Err(wrong(&format!("names {name}, which is not in the plugin")));
            }
            paths.push(path);
        }
        Ok(paths)
    }

    /// The usual folder, unless the key of its name lists others.
    fn replacing(&self, key: &str) -> Result<Vec<PathBuf>, String> {
        if self.keys.contains_key(key) {
            return self.listed(key, false);
        }
        self.adding(key, key)
    }

    fn adding(&self, key: &str, usual: &str) -> Result<Vec<PathBuf>, String> {
        let mut paths = self.listed(key, usual.ends_with(".json"))?;
        let usual = self.folder.join(usual);
        if usual.symlink_metadata().is_ok() && !paths.contains(&usual) {
            paths.insert(0, usual);
        }
        Ok(paths)
    }

    /// What the manifest itself holds at `key` is given as one more file.
    fn files(&self, key: &str, usual: &str) -> Result<Vec<(PathBuf, Vec<u8>)>, String> {
        let mut files = Vec::new();
        for path in self.adding(key, usual)? {
            let bytes = tenon_text::read_bytes(&path, tenon_text::LARGEST_WRITTEN);
            let bytes = bytes.map_err(|error| format!("{}: {error}", path.display()))?;
            files.push((path, bytes));
        }
        for inline in self.entries(key).iter().filter(|it| it.is_object()) {
            let file = json!({ key: inline.get(key).unwrap_or(inline) });
            files.push((self.path.to_owned(), file.to_string().into_bytes()));
        }
        Ok(files)
    }

    fn unapplied(&self) -> Vec<Unapplied> {
        let why = "Tenon does not apply this part of a plugin";
        let keys = UNAPPLIED_KEYS.split(' ');
        let keys = keys.filter(|key| self.keys.contains_key(*key));
        let keys = keys.map(|key| Unapplied::new(self.path, why).key(key));
        let files = UNAPPLIED_FILES.split(' ').map(|it| self.folder.join(it));
        let files = files.filter(|path| path.exists());
        let files = files.map(|path| Unapplied::new(path, why));
        keys.chain(files).collect()
    }
}
