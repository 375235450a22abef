//! The folders that skills are looked for in.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use tenon_kit::{bundled::Plugin, markdown::is_inside, resolve_path, without_dots};

use crate::Scope;

const COMMANDS: &str = ".claude/commands";
const IN_PROJECT: [&str; 5] = [
    ".tenon/skills",
    ".agents/skills",
    ".claude/skills",
    ".codex/skills",
    COMMANDS,
];
pub(crate) const IN_HOME: [&str; 4] = [
    ".agents/skills",
    ".claude/skills",
    ".codex/skills",
    COMMANDS,
];

#[derive(Debug, Clone, Default)]
pub(crate) struct SkillFolders {
    pub organisation: Vec<PathBuf>,
    pub paths: Vec<PathBuf>,
    pub user: Vec<PathBuf>,
    pub home: Option<PathBuf>,
    /// Those of `IN_HOME` that may be somewhere else.
    pub user_path: Vec<(&'static str, PathBuf)>,
    pub plugins: Vec<Plugin>,
    pub trusts_links: bool,
}

pub(crate) struct Source {
    pub folder: PathBuf,
    pub scope: Scope,
    /// Whether it has a file for each command, rather than a folder for each skill.
    pub has_commands: bool,
    /// The project's folder that it belongs to.
    pub project: Option<PathBuf>,
    /// The name of the plugin that it belongs to, which goes before its skills' names.
    pub plugin: Option<String>,
    /// For a folder that someone else may have written: the only places where its links may lead.
    bounds: Option<Bounds>,
}

struct Bounds {
    own: PathBuf,
    /// The folders that the user chose, which all of a project's sources share.
    chosen: Arc<[PathBuf]>,
}

impl Source {
    pub fn may_lead_to(&self, real: &Path) -> bool {
        let holds = |bound: &PathBuf| is_inside(bound, real);
        self.bounds
            .as_ref()
            .is_none_or(|bounds| holds(&bounds.own) || bounds.chosen.iter().any(holds))
    }
}

impl SkillFolders {
    /// The sources of a run in `folder`, highest precedence first.
    pub fn sources(&self, folder: &Path) -> Vec<Source> {
        let real = |path: &Path| resolve_path(Path::new("."), path);
        let folder = real(folder);
        let home = self.home.as_deref().map(real);
        let repository = folder.ancestors().find(|above| above.join(".git").exists());
        let root = repository.unwrap_or(&folder);
        // A home folder may be kept in git, which does not make all of it one project.
        let holds_home = home.as_ref().is_some_and(|home| home.starts_with(root));

        let in_home = |name: &str| {
            let moved = self.user_path.iter().find(|(moved, _)| *moved == name);
            let usual = home.as_ref().map(|home| home.join(name));
            let is_usual = |path: &PathBuf| {
                self.home
                    .as_ref()
                    .is_some_and(|home| *path == home.join(name))
            };
            moved
                .map(|(_, path)| path.clone())
                .filter(|path| !is_usual(path))
                .or(usual)
        };
        let own_commands = in_home(COMMANDS);
        let users = self.user.iter().cloned();
        let users: Vec<_> = users
            .chain(IN_HOME.into_iter().filter_map(in_home))
            .collect();
        let paths: Vec<_> = self.paths.iter().map(|path| folder.join(path)).collect();
        let is_in_project = |path: &Path| {
            let enters = |part: &Path| real(part).starts_with(root);
            !holds_home && without_dots(path).ancestors().any(enters)
        };
        let chosen = paths.iter().filter(|path| !is_in_project(path));
        let chosen = chosen.chain(&users).chain(&self.organisation);
        let chosen: Arc<[_]> = chosen.map(|path| real(path)).collect();
        let source = |folder: &Path, scope, bound: Option<&Path>| Source {
            folder: std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()),
            scope,
            has_commands: folder.ends_with(COMMANDS) || Some(folder) == own_commands.as_deref(),
            project: bound.map(Path::to_owned),
            plugin: None,
            bounds: bound.filter(|_| !self.trusts_links).map(|bound| Bounds {
                own: bound.to_owned(),
                chosen: chosen.clone(),
            }),
        };

        let mut sources = Vec::new();
        sources.extend(
            self.organisation
                .iter()
                .map(|at| source(at, Scope::Organisation, None)),
        );
        for above in folder.ancestors().take_while(|at| at.starts_with(root)) {
            let bound = if holds_home { above } else { root };
            let own = IN_PROJECT.map(|name| above.join(name));
            let own = own.iter().filter(|at| !users.contains(at));
            sources.extend(own.map(|at| Source {
                project: Some(above.to_owned()),
                ..source(at, Scope::Project, Some(bound))
            }));
        }
        let bound = |path| is_in_project(path).then_some(root);
        sources.extend(
            paths
                .iter()
                .map(|at| source(at, Scope::Configured, bound(at))),
        );
        sources.extend(users.iter().map(|at| source(at, Scope::User, None)));
        sources.extend(self.plugins.iter().flat_map(sources_of));
        // A skill comes before any command of its name.
        sources.sort_by_key(|source| source.has_commands);
        sources
    }
}

fn sources_of(plugin: &Plugin) -> Vec<Source> {
    let source = |folder: &PathBuf, has_commands| Source {
        folder: folder.clone(),
        scope: plugin
            .project
            .as_ref()
            .map_or(Scope::User, |_| Scope::Project),
        has_commands,
        project: plugin.project.clone(),
        plugin: Some(plugin.name.clone()),
        bounds: Some(Bounds {
            own: plugin.folder.clone(),
            chosen: Arc::default(),
        }),
    };
    let skills = plugin.skills.iter().map(|it| source(it, false));
    let commands = plugin.commands.iter().map(|it| source(it, true));
    skills.chain(commands).collect()
}
