//! Rules about files hold for whichever tool or command touches them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tenon_kit::{answers::rule_for_path, without_dots};

use super::{Cause, Judge};
use crate::path_pattern::AnchoredPattern;
use crate::rule::{Level, Rule, SHELL, SKILL_READER};
use crate::shell::is_device;

const OWN_FILES: &str = "Tenon's own files";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Read,
    Write,
}

impl Operation {
    /// What one of the bundled file tools does to its `path`.
    pub fn of_tool(name: &str) -> Self {
        if Self::Write.tools().contains(&name) {
            Self::Write
        } else {
            Self::Read
        }
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
        }
    }

    /// The tools whose rules apply to every such operation, whichever tool does it.
    pub fn tools(self) -> &'static [&'static str] {
        match self {
            Self::Read => &["read_file"],
            Self::Write => &["write_file", "edit_file"],
        }
    }
}

/// Whether `path` is in one of Tenon's own folders. Their skills and plugins may be read.
pub(super) fn is_own_file(own_folders: &[PathBuf], operation: Operation, path: &Path) -> bool {
    own_folders.iter().any(|own| path.starts_with(own))
        && !(operation == Operation::Read && is_in_skill_or_plugin(own_folders, path))
}

/// The user installed these for the model to read.
fn is_in_skill_or_plugin(own_folders: &[PathBuf], path: &Path) -> bool {
    let holds = |own: &PathBuf| path.starts_with(own.join("skills")) || is_in_plugin(own, path);
    own_folders.iter().any(holds)
}

fn is_in_plugin(own_folder: &Path, path: &Path) -> bool {
    let extensions = own_folder.join("extensions");
    let mut above = path.ancestors();
    let extension = above.find(|it| it.parent() == Some(&extensions));
    extension.is_some_and(|it| it.join(tenon_kit::bundled::Plugin::MANIFEST).is_file())
}

/// A path as a call spells it, and where it really leads.
pub(super) struct Target {
    pub typed: PathBuf,
    pub real: PathBuf,
}

impl Target {
    pub fn real(path: &Path) -> Self {
        Self {
            typed: path.to_owned(),
            real: path.to_owned(),
        }
    }
}

/// Strongest first; a rule with no pattern covers every path.
pub(super) struct FileRules<'a>(Vec<(&'a Rule, Option<AnchoredPattern<'a>>)>);

impl<'a> FileRules<'a> {
    /// A restriction holds for a link's own name too; an allow rule only for where it leads.
    fn matching(&self, target: &Target) -> impl Iterator<Item = &'a Rule> {
        let covers = |(rule, pattern): &&(&Rule, Option<AnchoredPattern<'_>>)| {
            pattern.as_ref().is_none_or(|pattern| {
                let by_name = rule.restricts() && target.typed != target.real;
                pattern.matches(&target.real) || by_name && pattern.matches(&target.typed)
            })
        };
        self.0.iter().filter(covers).map(|(rule, _)| *rule)
    }

    pub fn restriction(&self, target: &Target) -> Option<&'a Rule> {
        self.matching(target).next().filter(|rule| rule.restricts())
    }

    pub fn allowing(&self, target: &Target) -> impl Iterator<Item = &'a Rule> {
        self.matching(target)
            .filter(|rule| rule.level == Level::Allow)
    }

    pub fn any_restriction(&self) -> Option<&'a Rule> {
        self.0
            .first()
            .map(|(rule, _)| *rule)
            .filter(|rule| rule.restricts())
    }

    pub fn restrictions(&self) -> impl Iterator<Item = (&'a Rule, Option<&AnchoredPattern<'a>>)> {
        let all = self.0.iter().map(|(rule, path)| (*rule, path.as_ref()));
        all.filter(|(rule, _)| rule.restricts())
    }

    /// A restriction that could match something under `folder`.
    pub fn restriction_under(&self, folder: &Path) -> Option<&'a Rule> {
        let reaches = |(rule, pattern): &&(&Rule, Option<AnchoredPattern<'_>>)| {
            rule.restricts() && pattern.as_ref().is_none_or(|p| p.reaches_into(folder))
        };
        self.0.iter().find(reaches).map(|(rule, _)| *rule)
    }
}

impl<'a> Judge<'a> {
    pub(super) fn file_rules(&self, operation: Operation) -> &FileRules<'a> {
        let cell = match operation {
            Operation::Read => &self.read_rules,
            Operation::Write => &self.write_rules,
        };
        cell.get_or_init(|| {
            let anchored = |rule: &'a Rule| {
                let shared = operation.tools().iter().any(|tool| rule.is_for(tool))
                    && (!rule.is_for_own_tool || rule.is_for(self.tool));
                // A rule about writing does not hide the file from the diff in its own question.
                let only_writes = Operation::of_tool(self.tool) == Operation::Write;
                let own =
                    self.tool != SHELL && !only_writes && rule.is_for_tool(self.tool, self.profile);
                match &rule.pattern {
                    // An ask rule for this whole tool has been applied to the call already.
                    None if rule.level == Level::Ask && rule.is_for(self.tool) => None,
                    None => shared.then_some((rule, None)),
                    Some(pattern) => {
                        let path = pattern.path.as_ref().filter(|_| shared || own)?;
                        Some((rule, Some(path.anchor(self.locations))))
                    }
                }
            };
            FileRules(self.rules().filter_map(anchored).collect())
        })
    }

    /// Whether an ask or deny rule covers the operation on this file.
    pub(super) fn is_restricted(&self, operation: Operation, target: &Target) -> bool {
        self.file_rules(operation).restriction(target).is_some()
    }

    pub fn restricts_files(&self) -> bool {
        let restricts = |operation| self.file_rules(operation).any_restriction().is_some();
        restricts(Operation::Read) || restricts(Operation::Write)
    }

    /// Why a search may not show the file. Nobody can be asked by then, so an ask rule hides it too.
    pub fn hides(&self, path: &Path) -> Option<String> {
        let target = Target {
            typed: without_dots(&self.locations.workspace.join(path)),
            real: self.locations.real(path),
        };
        let (level, why) = self.restriction(Operation::Read, &target)?;
        // Its call declares the real file, so the gate has already asked about that.
        let was_asked = self.tool == SKILL_READER
            && level == Level::Ask
            && self
                .restriction(Operation::Read, &Target::real(&target.real))
                .is_some();
        (!was_asked).then(|| format!("`{}` {why}", self.locations.shown(&target.typed)))
    }

    /// The restriction that no allow rule lifts, and its cause as the end of a sentence.
    pub(super) fn restriction(
        &self,
        operation: Operation,
        target: &Target,
    ) -> Option<(Level, String)> {
        if let Some(rule) = self.file_rules(operation).restriction(target) {
            return Some((rule.level, format!("matches {rule}")));
        }
        let holds = |path: &Path| is_own_file(&self.locations.own_folders, operation, path);
        let is_own = holds(&target.real) || holds(&target.typed);
        is_own.then(|| (Level::Ask, format!("is among {OWN_FILES}")))
    }

    /// Applies the ask and deny rules, and the protected names. Gives true if any applied.
    pub(super) fn restrict_file(
        &mut self,
        subject: &str,
        operation: Operation,
        target: &Target,
    ) -> bool {
        if operation == Operation::Write && is_device(&target.real.to_string_lossy()) {
            let device = self.locations.shown(&target.real);
            self.warn(subject, &format!("writes to the device `{device}`"));
        }
        let protected = || {
            let is_guarded = operation == Operation::Write && !self.allows_every_write(target);
            let name = is_guarded.then(|| self.protected_name(target))??;
            Some((Level::Ask, format!("is protected as part of `{name}`")))
        };
        let Some((level, why)) = self.restriction(operation, target).or_else(protected) else {
            return false;
        };
        let verb = operation.verb();
        let path = self.locations.shown(&target.typed);
        let reason = format!("{subject} {verb} `{path}`, which {why}");
        match level {
            Level::Ask => self.ask_about_file(operation, target, reason),
            _ => self.restrict(level, reason),
        }
        true
    }

    /// Asks about a file that a rule restricts, or that is protected.
    pub(super) fn ask_about_file(&mut self, operation: Operation, target: &Target, reason: String) {
        let Some(rule) = self.file_rules(operation).restriction(target) else {
            return self.ask_for(Cause::Protection, reason);
        };
        if rule.level == Level::Ask && !self.asked_rules.contains(&rule.text) {
            self.asked_rules.push(rule.text.clone());
        }
        self.ask_for(Cause::Rule, reason);
    }

    /// The protected name that a write falls under. An allow rule lifts the protection only if it
    /// spells that name out, since `write_file(**)` is hardly meant for git's hooks.
    pub(super) fn protected_name(&self, target: &Target) -> Option<String> {
        let name = [&target.real, &target.typed]
            .into_iter()
            .find_map(|p| self.locations.protected_name(p))?;
        let spells_it = |rule: &Rule| rule.pattern.iter().any(|it| it.text.contains(&name));
        let mut allowing = self.file_rules(Operation::Write).allowing(target);
        (!allowing.any(spells_it)).then_some(name)
    }

    /// A rule for a whole tool ends the question about a protected file. It opens no sandbox.
    fn allows_every_write(&self, target: &Target) -> bool {
        let mut allowing = self.file_rules(Operation::Write).allowing(target);
        self.allows_all() || allowing.any(|rule| rule.pattern.is_none())
    }

    /// Asks about a path that is outside the workspace, unless a rule allows it.
    pub(super) fn default_for_file(
        &mut self,
        subject: &str,
        operation: Operation,
        target: &Target,
    ) {
        let is_installed = || is_in_skill_or_plugin(&self.locations.own_folders, &target.real);
        if target.real.starts_with(&self.locations.workspace)
            || operation == Operation::Read && (self.tool == SKILL_READER || is_installed())
            || self.file_rules(operation).allowing(target).next().is_some()
        {
            return;
        }
        let verb = operation.verb();
        let path = self.locations.shown(&target.real);
        let tool = match self.tool {
            SHELL => operation.tools()[0],
            own => own,
        };
        self.suggest(rule_for_path(tool, &target.real));
        self.ask(format!(
            "{subject} {verb} `{path}`, which is outside the workspace"
        ));
    }

    /// Asks if a command that reads all of `folder` would meet a restricted file or, by following
    /// links, leave the workspace.
    pub(super) fn search(
        &mut self,
        subject: &str,
        folder: &Path,
        follows_links: bool,
        allowed: bool,
    ) {
        if let Some(own) = self
            .locations
            .own_folders
            .iter()
            .find(|own| own.starts_with(folder))
        {
            let own = self.locations.shown(own);
            let reason = format!("{subject} may read `{own}`, which holds {OWN_FILES}");
            return self.ask_for(Cause::Protection, reason);
        }
        let restricted = self
            .file_rules(Operation::Read)
            .restriction_under(folder)
            .is_some();
        let mut pending = vec![folder.to_owned()];
        let mut seen = HashSet::new();
        while (restricted || follows_links)
            && let Some(next) = pending.pop()
        {
            for entry in next.read_dir().into_iter().flatten().flatten() {
                if !self.spend(subject, 1) {
                    return;
                }
                let mut target = Target::real(&entry.path());
                let kind = entry.file_type().ok();
                let is_link = kind.is_some_and(|kind| kind.is_symlink());
                if is_link && follows_links {
                    target.real = self.locations.real(&target.typed);
                }
                if let Some((_, why)) = self.restriction(Operation::Read, &target) {
                    let path = self.locations.shown(&target.typed);
                    let reason = format!("{subject} may read `{path}`, which {why}");
                    return self.ask_about_file(Operation::Read, &target, reason);
                }
                if is_link && follows_links && !allowed {
                    self.default_for_file(subject, Operation::Read, &target);
                }
                let enters = kind.is_some_and(|kind| kind.is_dir()) || is_link && follows_links;
                if enters && seen.insert(target.real.clone()) {
                    pending.push(target.real);
                }
            }
        }
    }
}
