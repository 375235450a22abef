//! The agents in Claude Code's folders.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use tenon_core::{
    Agent, BoxError, Hook, Installer, Run, Tool, ToolSource, async_trait,
    point::{Context, ContextReply},
};
use tenon_kit::{
    bundled::{Plugin, Unapplied},
    markdown::{files_in, is_inside},
    point::MayRead,
};

use super::{
    file_tool::FileTool,
    limits,
    markdown::{AgentFile, tool_name},
};

/// Where a project keeps them.
pub(super) const FOLDER: &str = ".claude/agents";

/// Agents that are described in Markdown files, for [`SubAgents::markdown`](super::SubAgents::markdown).
/// Of two with one name, the one that is read first is used. Reading blocks.
#[derive(Debug, Default)]
pub struct MarkdownAgents {
    files: Vec<AgentFile>,
    skipped: Vec<Unapplied>,
    presets: Vec<String>,
    distrusts_project: bool,
}

impl MarkdownAgents {
    /// None yet. A file's `model` may name one of `presets`.
    pub fn new(presets: Vec<String>) -> Self {
        Self {
            presets,
            ..Self::default()
        }
    }

    /// Reads `.claude/agents` in `project`. Links may lead only to files in `repository`.
    pub fn read_project(&mut self, project: &Path, repository: &Path) {
        let repository = repository.canonicalize().unwrap_or(repository.to_owned());
        let may_lead_to = |real: &Path| is_inside(&repository, real);
        self.read(&project.join(FOLDER), Some(project), &may_lead_to);
    }

    /// Reads a folder of the user's own. A server's ordinary users are not offered these.
    pub fn read_user(&mut self, folder: &Path) {
        self.read(folder, None, &|_| true);
    }

    /// Reads a plugin's. One whose name is taken becomes `PLUGIN-NAME`.
    pub(super) fn read_plugin(&mut self, plugin: &Plugin) {
        let mut own = Self::new(self.presets.clone());
        let may_lead_to = |real: &Path| real.starts_with(&plugin.folder);
        for path in &plugin.agents {
            own.read(path, plugin.project.as_deref(), &may_lead_to);
        }
        self.skipped.append(&mut own.skipped);
        for mut file in own.files {
            file.instructions = plugin.fill(&file.instructions);
            if self.files.iter().any(|it| it.tool_name == file.tool_name) {
                let name = format!("{}-{}", plugin.name, file.tool_name);
                file.tool_name = tool_name(&name, &name);
            }
            self.files.push(file);
        }
    }

    /// Makes what a project's agents say count as outside text.
    pub fn distrust_project(&mut self) {
        self.distrusts_project = true;
    }

    /// The files that are not used, and the keys that have no effect.
    pub fn unapplied(&self) -> Vec<Unapplied> {
        let ignored = self.files.iter().flat_map(|file| &file.ignored);
        self.skipped.iter().chain(ignored).cloned().collect()
    }

    fn read(&mut self, folder: &Path, project: Option<&Path>, may_lead_to: &dyn Fn(&Path) -> bool) {
        for found in files_in(folder, may_lead_to) {
            let skipped = |why: String| Unapplied::new(&found.path, why);
            let real = found.real.clone().map_err(skipped);
            let file = real.and_then(|real| AgentFile::read(&found.path, real, &self.presets));
            let mut file = match file {
                Ok(file) => file,
                Err(unapplied) => {
                    self.skipped.push(unapplied);
                    continue;
                }
            };
            file.project = project.map(Path::to_owned);
            match self
                .files
                .iter()
                .find(|other| other.tool_name == file.tool_name)
            {
                None => self.files.push(file),
                Some(same) if same.real == file.real => {}
                Some(other) => {
                    let why = format!("it is shadowed by {}", other.path.display());
                    self.skipped.push(skipped(why));
                }
            }
        }
    }

    /// Leaves out the agent of this name, which the config has too.
    pub(super) fn give_way_to(&mut self, name: &str) {
        for file in self.files.extract_if(.., |file| file.tool_name == name) {
            let why = "[ext.subagents] has an agent of this name";
            self.skipped.push(Unapplied::new(file.path, why));
        }
    }

    pub(super) fn install(self, ext: &mut Installer, max_depth: u32) {
        if self.files.is_empty() {
            return;
        }
        if self
            .files
            .iter()
            .any(|file| file.tools.is_some() || !file.disallowed.is_empty())
        {
            let gate = Hook::new().ignores_origins();
            ext.on_with(gate, limits::gate);
        }
        if self.distrusts_project && self.files.iter().any(|file| file.project.is_some()) {
            // Their descriptions are among the tools.
            ext.on(async |_: &Context, run: Run| {
                run.mark_outside();
                Ok(ContextReply::default())
            });
        }
        ext.tool_source(Source {
            files: self.files.into_iter().map(Arc::new).collect(),
            max_depth,
            tools: OnceLock::new(),
        });
    }
}

struct Source {
    files: Vec<Arc<AgentFile>>,
    max_depth: u32,
    /// Made when the agent's other tools are known.
    tools: OnceLock<Vec<Arc<FileTool>>>,
}

impl Source {
    /// An agent whose name another tool has becomes `NAME-agent`.
    fn make(&self, agent: &Agent) -> Vec<Arc<FileTool>> {
        let make = |file: &Arc<AgentFile>| {
            let mut name = file.tool_name.clone();
            if agent
                .tool_profile(&name)
                .is_some_and(|other| other.sub_agent.is_none())
            {
                name += "-agent";
            }
            Arc::new(FileTool::new(file.clone(), name, self.max_depth))
        };
        self.files.iter().map(make).collect()
    }
}

#[async_trait]
impl ToolSource for Source {
    async fn tools(&self, run: &Run) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        let mut tools = Vec::<Arc<dyn Tool>>::new();
        let agent = run.host().agent()?;
        for tool in self.tools.get_or_init(|| self.make(&agent)) {
            let file = &tool.file;
            if file.project.is_some() && file.real != file.path && run.is_hooked::<MayRead>() {
                let mut link = MayRead::new(&file.real, run.host().name());
                if run.dispatch(&mut link).await?.is_some() {
                    continue;
                }
            }
            tools.push(tool.clone());
        }
        Ok(tools)
    }
}
