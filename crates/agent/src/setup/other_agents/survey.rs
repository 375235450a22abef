//! Finds the files and keys of other agents that no extension applies.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use tenon_kit::{
    bundled::{Description, Program, Unapplied},
    tree::Tree,
    wildcard,
};

use super::{
    CLAUDE_LOCAL_SETTINGS, CLAUDE_SETTINGS, env, json_settings, managed_copies, users_copies,
};
use crate::setup::{config::Layer, files};

const SETTINGS: [&str; 3] = [CLAUDE_SETTINGS, CLAUDE_LOCAL_SETTINGS, ".codex/config.toml"];
const OWN_FILES: [&str; 2] = [".tenon/config.toml", ".tenon/extensions"];
const NOT_READ: &str = "Tenon, as it is set up, does not read it";

/// Keys that stop something, unless they are false or empty.
const GUARD_KEYS: [&str; 16] = [
    "allowManagedMcpServersOnly",
    "allowManagedPermissionRulesOnly",
    "allowedMcpServers",
    "ask",
    "default_permissions",
    "deniedMcpServers",
    "deny",
    "disableSkillShellExecution",
    "disabledMcpjsonServers",
    "disallowedTools",
    "hooks",
    "ignorePatterns",
    "permissions",
    "policyHelper",
    "shell_environment_policy",
    "strictPluginOnlyCustomization",
];
/// The parts of Claude Code's `sandbox` that may be stricter than Tenon's own.
const SANDBOX_GUARDS: [&str; 4] = [
    "/credentials",
    "/filesystem/denyRead",
    "/filesystem/denyWrite",
    "/network/deniedDomains",
];
/// Files that hold nothing but guards.
const GUARD_FILES: [&str; 8] = [
    ".claude/hooks.json",
    ".claudeignore",
    ".codex/hooks.json",
    ".codex/requirements.toml",
    ".codex/rules",
    ".cursor/hooks.json",
    ".cursorignore",
    ".github/hooks",
];
/// Settings outside the two folders that are gone through.
const OTHER_FILES: [&str; 9] = [
    ".claude.json",
    ".clinerules",
    ".cursor/mcp.json",
    ".cursor/rules",
    ".cursorrules",
    ".gemini/settings.json",
    ".github/copilot-instructions.md",
    ".windsurfrules",
    "GEMINI.md",
];
/// What is in those folders and is not a setting: hooks' scripts, and the programs' own records.
const NOT_SETTINGS: &str = ".* *.jsonl *.lock *.log *.sqlite* *cache* archived_sessions auth.json \
    backups debug downloads feedback-bundles file-history hooks ide installation_id log logs \
    plans projects scripts session-env sessions shell-snapshots shell_snapshots statsig tasks \
    telemetry tmp todos uploads usage-data version.json worktrees";

pub(in crate::setup) struct Survey<'a> {
    pub program: &'a Program,
    /// The folders whose files apply in the working folder.
    pub roots: Vec<&'a Path>,
    /// The extensions that are on.
    pub extensions: Vec<&'a Description>,
}

impl Survey<'_> {
    /// The settings files' keys, and the files that hold guards.
    pub fn keys_and_guards(&self) -> Vec<Unapplied> {
        let mut found = Vec::new();
        for name in SETTINGS {
            for path in self.copies(name) {
                found.extend(self.keys_in(name, &path));
            }
        }
        for name in GUARD_FILES.into_iter().filter(|it| !self.is_read(it)) {
            let copies = self.copies(name).into_iter();
            found.extend(copies.map(|path| Unapplied::new(path, NOT_READ).guard()));
        }
        found
    }

    /// The rest, which only a full report needs.
    pub fn other_files(&self) -> Vec<Unapplied> {
        let mut paths = Vec::new();
        for folder in [".claude", ".codex"] {
            for path in self.copies(&format!("{folder}/*")) {
                let entry = path.file_name().unwrap_or_default().to_string_lossy();
                let name = format!("{folder}/{entry}");
                let is_reported = SETTINGS.contains(&&*name) || GUARD_FILES.contains(&&*name);
                let mut others = NOT_SETTINGS.split_whitespace();
                let is_setting = !others.any(|it| wildcard::matches(it, &entry));
                if is_setting && !is_reported && !self.is_read(&name) {
                    paths.push(path);
                }
            }
        }
        let unread = OTHER_FILES.into_iter().filter(|it| !self.is_read(it));
        paths.extend(unread.flat_map(|name| self.copies(name)));
        let unapplied = paths.into_iter().map(|path| Unapplied::new(path, NOT_READ));
        unapplied.collect()
    }

    /// The guards and settings of projects further down than `folder`.
    pub fn below(folder: &Path) -> Vec<Unapplied> {
        let found = Tree::of(folder).named(&[".claude", ".codex", ".tenon"]);
        let mut all = Vec::new();
        for hidden in found.unwrap_or_default().paths {
            let Some(project) = hidden.parent().filter(|it| *it != folder) else {
                continue;
            };
            let mut way = project.strip_prefix(folder).unwrap_or(project).iter();
            if way.any(|name| name == "node_modules" || name.as_encoded_bytes().starts_with(b".")) {
                continue;
            }
            let names = SETTINGS.iter().chain(&GUARD_FILES).chain(&OWN_FILES);
            let files = names.map(|name| project.join(name));
            let files = files.filter(|file| file.starts_with(&hidden) && file.exists());
            let why = "it holds only when Tenon is started in that folder or below";
            all.extend(files.map(|file| Unapplied::new(file, why)));
        }
        all
    }

    fn copies(&self, name: &str) -> Vec<PathBuf> {
        let mut copies = users_copies(self.program, name);
        for root in &self.roots {
            copies.extend(files::matching(&root.join(name), name));
        }
        copies.extend(managed_copies(self.program, name));
        copies
    }

    /// Whether an extension reads `name`, or something inside it.
    pub fn is_read(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| {
            // One that is pinned by a pattern, as skills with hooks are, is not thereby applied.
            let kinds = extension.project_files.iter();
            let kinds = kinds.filter(|kind| kind.restricts || !kind.name.contains('*'));
            let read = extension.reads.iter().copied();
            let mut read = read.chain(kinds.map(|kind| kind.name));
            read.any(|read| Path::new(read).starts_with(name))
        })
    }

    fn keys_in(&self, name: &str, path: &Path) -> Vec<Unapplied> {
        let settings = match read_settings(path) {
            Ok(settings) => settings,
            // Nobody can tell that it has no guard.
            Err(why) => return vec![Unapplied::new(path, why).guard()],
        };
        let kinds = self.extensions.iter().flat_map(|it| &it.project_files);
        let kinds = kinds.chain(&env::FILES).filter(|kind| kind.name == name);
        let applied: Vec<_> = kinds.flat_map(|kind| kind.keys).copied().collect();
        let mut guards = Vec::new();
        let mut others = Vec::new();
        for (key, value) in &settings {
            if key == "$schema" || applied.contains(&key.as_str()) {
                continue;
            }
            let meant = tenon_text::nearest(key, GUARD_KEYS).filter(|meant| meant != key);
            if meant.is_some_and(|meant| applied.contains(&meant)) && value.is_object() {
                let hint = tenon_text::did_you_mean(key, GUARD_KEYS);
                guards.push((key, format!("{NOT_READ}{hint}")));
            } else if self.is_guard(key, value) {
                guards.push((key, NOT_READ.to_owned()));
            } else {
                others.push(key.as_str());
            }
        }
        let guard = |(key, why)| Unapplied::new(path, why).key(key).guard();
        let other = |key| Unapplied::new(path, NOT_READ).key(key);
        let guards = guards.into_iter().map(guard);
        guards.chain(others.into_iter().map(other)).collect()
    }

    fn is_guard(&self, key: &str, value: &Value) -> bool {
        match key {
            "sandbox" => SANDBOX_GUARDS
                .iter()
                .any(|part| value.pointer(part).is_some_and(is_set)),
            "sandbox_mode" => value == "read-only",
            "approval_policy" => value == "untrusted",
            "enabledPlugins" => self.has_guarding_plugin(value),
            // An empty list allows none.
            "allowedMcpServers" => true,
            _ => GUARD_KEYS.contains(&key) && is_set(value),
        }
    }

    /// Whether one of Claude Code's enabled plugins has a hook that judges calls.
    fn has_guarding_plugin(&self, enabled: &Value) -> bool {
        let list = ".claude/plugins/installed_plugins.json";
        let list = self.program.user_path(list);
        let Some(Ok(installed)) = list.map(|path| read_settings(&path)) else {
            return false;
        };
        let installed = Value::Object(installed);
        let enabled = enabled.as_object().into_iter().flatten();
        let names = enabled.filter(|(_, is_on)| is_set(is_on));
        let copies = names.filter_map(|(name, _)| installed["plugins"][name].as_array());
        let mut folders = copies.flatten().filter_map(|it| it["installPath"].as_str());
        folders.any(|folder| {
            let hooks = read_settings(&Path::new(folder).join("hooks/hooks.json"));
            hooks.is_ok_and(|hooks| is_set(&Value::Object(hooks)["hooks"]["PreToolUse"]))
        })
    }
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => entries.values().any(is_set),
        _ => true,
    }
}

fn read_settings(path: &Path) -> Result<Map<String, Value>, String> {
    let bytes = tenon_text::read_bytes(path, tenon_text::LARGEST_WRITTEN);
    let bytes = bytes.map_err(|error| error.to_string())?;
    if path.extension().is_some_and(|ending| ending == "toml") {
        let name = Path::new(path.file_name().unwrap_or_default());
        let layer = Layer::parse(name, &bytes).map_err(|error| error.to_string())?;
        return Ok(layer.values);
    }
    json_settings(&bytes)
}
