//! The folders that skills are looked for in.

use std::path::{Path, PathBuf};

use tenon_kit::{resolve_path, without_dots};

use crate::Scope;

const IN_PROJECT: [&str; 3] = [".tenon/skills", ".agents/skills", ".claude/skills"];
const IN_HOME: [&str; 2] = [".agents/skills", ".claude/skills"];

#[derive(Debug, Clone, Default)]
pub(crate) struct SkillFolders {
    pub organisation: Vec<PathBuf>,
    pub paths: Vec<PathBuf>,
    pub user: Vec<PathBuf>,
    pub home: Option<PathBuf>,
    pub trusts_links: bool,
}

pub(crate) struct Source {
    pub folder: PathBuf,
    pub scope: Scope,
    /// For a folder that someone else may have written: the only places where its links may lead.
    bounds: Option<Vec<PathBuf>>,
}

impl Source {
    pub fn may_lead_to(&self, real: &Path) -> bool {
        let holds = |bound: &PathBuf| {
            real.strip_prefix(bound)
                .is_ok_and(|rest| !is_in_git_folder(rest))
        };
        self.bounds
            .as_ref()
            .is_none_or(|bounds| bounds.iter().any(holds))
    }
}

/// Git's own files can hold credentials, and are no part of what was cloned.
pub(crate) fn is_in_git_folder(path: &Path) -> bool {
    path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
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

        let in_home = home
            .iter()
            .flat_map(|home| IN_HOME.map(|name| home.join(name)));
        let users: Vec<_> = self.user.iter().cloned().chain(in_home).collect();
        let paths: Vec<_> = self.paths.iter().map(|path| folder.join(path)).collect();
        let is_in_project = |path: &Path| {
            let enters = |part: &Path| real(part).starts_with(root);
            !holds_home && without_dots(path).ancestors().any(enters)
        };
        let chosen = paths.iter().filter(|path| !is_in_project(path));
        let chosen = chosen.chain(&users).chain(&self.organisation);
        let chosen: Vec<_> = chosen.map(|path| real(path)).collect();
        let source = |folder: &Path, scope, bound: Option<&Path>| Source {
            folder: std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()),
            scope,
            bounds: bound
                .filter(|_| !self.trusts_links)
                .map(|bound| [&chosen[..], &[bound.to_owned()]].concat()),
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
            sources.extend(own.map(|at| source(at, Scope::Project, Some(bound))));
        }
        let bound = |path| is_in_project(path).then_some(root);
        sources.extend(
            paths
                .iter()
                .map(|at| source(at, Scope::Configured, bound(at))),
        );
        sources.extend(users.iter().map(|at| source(at, Scope::User, None)));
        sources
    }
}
