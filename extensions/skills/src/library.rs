//! Which skills a run has.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use serde::Serialize;
use tenon_core::{BoxError, Run};
use tenon_kit::{point::MayRead, serving::is_owner};
use tokio::task::spawn_blocking;

use crate::{NAME, Scope, Skill, Skipped, built_in, scan::scan, sources::SkillFolders};

/// The skills that were found.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Listing {
    /// Those that can be used, by precedence and then by path. No two have one name.
    pub skills: Vec<Skill>,
    /// The others.
    pub skipped: Vec<Skipped>,
}

/// Finds an agent's skills. A front end gets it from `agent.contributions::<Library>()`.
#[derive(Debug, Clone, Default)]
pub struct Library {
    pub(crate) folders: SkillFolders,
    pub(crate) disabled: Vec<String>,
    pub(crate) kept_from_model: Vec<String>,
    /// The models that a skill may choose.
    pub(crate) presets: Vec<String>,
    pub(crate) forbids_shell: bool,
    pub(crate) distrusts_project: bool,
    pub(crate) has_bundled: bool,
    pub(crate) catalog_tokens: Option<u64>,
}

#[derive(Default)]
struct Snapshot(OnceLock<Arc<Listing>>);

impl Library {
    /// The skills that `run` would have now. One whose `SKILL.md` a `may_read` hook hides is skipped.
    pub async fn list(&self, run: &Run) -> Result<Listing, BoxError> {
        let folders = self.folders.clone();
        let folder = run.folder().to_owned();
        let presets = self.presets.clone();
        let mut found = spawn_blocking(move || scan(&folders.sources(&folder), &presets)).await?;
        // Whoever runs a server wrote those for their own use.
        let is_personal = |skill: &Skill| skill.is_command && skill.scope == Scope::User;
        found
            .skills
            .retain(|skill| !is_personal(skill) || is_owner(run.options()));
        for skill in std::mem::take(&mut found.skills) {
            match hidden_by(run, NAME, &skill.path, &skill.file).await? {
                Some(guard) => {
                    let why = format!("`{guard}` does not let it be read");
                    found.skipped.push(Skipped::on_purpose(skill, why));
                }
                None => found.skills.push(skill),
            }
        }
        if self.has_bundled && built_in::suits(run) {
            found.skills.push(built_in::skill());
        }
        Ok(self.apply_precedence(found))
    }

    /// Looks once for each run, so that its prompt and its tools stay the same from step to step.
    pub(crate) async fn of_run(&self, run: &Run) -> Result<Arc<Listing>, BoxError> {
        let snapshot = run.run_scratch::<Snapshot>();
        if let Some(listing) = snapshot.0.get() {
            return Ok(listing.clone());
        }
        let listing = self.list(run).await?;
        Ok(snapshot.0.get_or_init(|| Arc::new(listing)).clone())
    }

    /// For a menu of commands, where there is no run to ask the `may_read` hooks in.
    pub(crate) fn list_without_hooks(&self, folder: &Path) -> Listing {
        let mut found = scan(&self.folders.sources(folder), &self.presets);
        found.skills.extend(self.has_bundled.then(built_in::skill));
        self.apply_precedence(found)
    }

    /// Says so, if the model is about to get words of these skills that are outside text.
    pub(crate) fn mark_source(&self, skills: &[&Skill], run: &Run) {
        if self.distrusts_project && skills.iter().any(|skill| skill.project.is_some()) {
            run.mark_outside();
        }
    }

    fn apply_precedence(&self, mut found: Listing) -> Listing {
        let mut taken = HashMap::<String, PathBuf>::new();
        for mut skill in std::mem::take(&mut found.skills) {
            skill.model_invocable &= !self.kept_from_model.contains(&skill.name);
            let why = match taken.get(&skill.name) {
                _ if self.disabled.contains(&skill.name) => "`disable` names it".to_owned(),
                Some(winner) => format!("it is shadowed by {}", winner.display()),
                None => {
                    taken.insert(skill.name.clone(), skill.path.clone());
                    found.skills.push(skill);
                    continue;
                }
            };
            found.skipped.push(Skipped::on_purpose(skill, why));
        }
        let is_disabled = |skipped: &&mut Skipped| self.disabled.contains(&skipped.name);
        for skipped in found.skipped.iter_mut().filter(is_disabled) {
            skipped.is_fault = false;
        }
        found
    }
}

impl Listing {
    /// The one that `/name` invokes.
    pub(crate) fn invoked_as(&self, name: &str) -> Option<&Skill> {
        let mut others = self
            .skills
            .iter()
            .filter(|skill| skill.is_also_called(name));
        let only_other = others.next().filter(|_| others.next().is_none());
        let named = self.skills.iter().find(|skill| skill.name == name);
        named.or(only_other).filter(|skill| skill.user_invocable)
    }

    /// Those that the model is told of.
    pub(crate) fn advertised(&self) -> Vec<&Skill> {
        let all = self.skills.iter();
        all.filter(|skill| skill.model_invocable).collect()
    }
}

/// The extension that hides a file, by where it really is or by the link that led there.
pub(crate) async fn hidden_by(
    run: &Run,
    reader: &str,
    found: &Path,
    real: &Path,
) -> Result<Option<String>, BoxError> {
    if !run.is_hooked::<MayRead>() {
        return Ok(None);
    }
    match run.dispatch(&mut MayRead::new(real, reader)).await? {
        None if found != real => Ok(run.dispatch(&mut MayRead::new(found, reader)).await?),
        guard => Ok(guard),
    }
}
