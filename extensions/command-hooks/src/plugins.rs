//! The hooks of Claude Code's plugins.

use std::{path::Path, sync::Arc};

use tenon_kit::{bundled::Plugin, markdown::files_in};

use crate::{HookFile, ParseError, handler::Dialect};

impl HookFile {
    /// The plugin's files of hooks, and those of its skills, commands and agents that have any.
    pub fn of_plugin(plugin: &Plugin) -> Result<Vec<Self>, ParseError> {
        let mut files = Vec::new();
        for (path, bytes) in &plugin.hooks {
            // Its usual name is that of Codex's file.
            files.push(Self::parse_as(path, bytes, Dialect::Claude)?);
        }
        let folders = [&plugin.skills, &plugin.commands, &plugin.agents];
        let is_inside = |real: &Path| real.starts_with(&plugin.folder);
        for found in folders
            .into_iter()
            .flatten()
            .flat_map(|it| files_in(it, &is_inside))
        {
            let text = found.real.ok().and_then(|it| tenon_text::read(&it).ok());
            if let Some(text) = text.filter(|text| text.contains("\nhooks")) {
                let file = Self::parse(&found.path, text.as_bytes());
                files.push(file.unwrap_or_else(|error| Self::unreadable(&error)));
            }
        }
        let shared = Arc::new(plugin.clone());
        for file in &mut files {
            file.set_project(plugin.project.as_deref());
            for handler in &mut file.handlers {
                handler.plugin = Some(shared.clone());
            }
        }
        Ok(files)
    }

    /// Each hook's event and whole command, for a person to agree to.
    pub fn commands(&self) -> Vec<(&'static str, String)> {
        let all = self.handlers.iter();
        all.map(|it| (it.event.name(), it.words().join(" ")))
            .collect()
    }
}
