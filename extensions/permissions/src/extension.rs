//! The extension: its settings and its hooks.

use std::path::PathBuf;

use parking_lot::Mutex;
use serde::Deserialize;
use tenon_core::point::{Approval, ApprovalReply, ToolGate, Verdict};
use tenon_core::{BoxError, ConfigError, Extension, Installer, Run};
use tenon_kit::point::{Fence, MayRead, MayReadReply};

use crate::PermissionsHandle;
use crate::judge::{Call, Ruling};
use crate::rule::{Level, SHELL};

pub(crate) const NAME: &str = "permissions";
/// The `by` of the question that a tool asks when it requires approval.
pub(crate) const BY_TOOL: &str = "tool";

/// Decides which calls run, which ask and which are denied.
///
/// The `allow`, `ask` and `deny` lists of `[ext.permissions]` add to the rules given here. A rule
/// that cannot be read stops the agent from being built.
#[derive(Debug, Default)]
#[must_use]
pub struct Permissions {
    rules: Vec<(Level, String)>,
    protected: Vec<PathBuf>,
    projects: Vec<PathBuf>,
    handle: PermissionsHandle,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
}

/// How far a sandbox enforces the rules on a call. The tool itself asks for the fence, so a
/// `bash` that is not confined is never taken for one that is.
#[derive(Clone, Default, PartialEq)]
enum Confinement {
    #[default]
    None,
    /// It leaves a rule unenforced, for this reason.
    Partial(String),
    Whole,
}

impl Permissions {
    /// Lets matching calls run unasked, unless an ask or deny rule matches too.
    pub fn allow(self, rule: impl Into<String>) -> Self {
        self.with(Level::Allow, rule.into())
    }

    /// Makes matching calls ask, unless a deny rule matches too.
    pub fn ask(self, rule: impl Into<String>) -> Self {
        self.with(Level::Ask, rule.into())
    }

    /// Refuses matching calls.
    pub fn deny(self, rule: impl Into<String>) -> Self {
        self.with(Level::Deny, rule.into())
    }

    /// Names one of Tenon's own folders. Reading or writing its files asks whatever the allow rules
    /// say, and searches do not show them. Its `skills/` is protected from writing only.
    pub fn protect(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.protected
            .push(std::path::absolute(&folder).unwrap_or(folder));
        self
    }

    /// Names the root of a project that runs work in. The paths of ask and deny rules start there
    /// as well as at the working folder, so that they hold for a run in a subfolder too.
    pub fn project(mut self, root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        self.projects
            .push(std::path::absolute(&root).unwrap_or(root));
        self
    }

    /// A handle to the rules that stays valid once the agent is built.
    pub fn handle(&self) -> PermissionsHandle {
        self.handle.clone()
    }

    fn with(mut self, level: Level, rule: String) -> Self {
        self.rules.push((level, rule));
        self
    }
}

impl Extension for Permissions {
    fn name(&self) -> &str {
        NAME
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let Config { allow, ask, deny } = ext.config()?;
        self.handle.change(|policy| -> Result<(), BoxError> {
            policy.protected = self.protected;
            policy.projects = self.projects;
            for (level, rule) in &self.rules {
                policy.add(*level, rule)?;
            }
            for (level, rules) in [
                (Level::Allow, allow),
                (Level::Ask, ask),
                (Level::Deny, deny),
            ] {
                for (index, rule) in rules.iter().enumerate() {
                    let at = |why| ConfigError::new([level.key(), &index.to_string()], why);
                    policy.add(level, rule).map_err(at)?;
                }
            }
            Ok(())
        })?;

        let handle = self.handle.clone();
        ext.on(async move |gate: &ToolGate, run: Run| {
            let confinement = if gate.name == SHELL {
                run.scratch::<Mutex<Confinement>>().lock().clone()
            } else {
                Confinement::None
            };
            let call = Call::new(&gate.name, &gate.args, &gate.effects);
            let call = call.fenced(confinement == Confinement::Whole);
            Ok(match handle.policy().judge(call, run.folder()).await? {
                Ruling::Allowed | Ruling::Free => Verdict::Pass,
                Ruling::Ask { reason, .. } => Verdict::Ask(match confinement {
                    Confinement::Partial(gap) => {
                        format!("{reason}; the sandbox cannot hold every rule: {gap}")
                    }
                    _ => reason,
                }),
                Ruling::Deny(reason) => Verdict::Deny(reason),
            })
        });

        let handle = self.handle.clone();
        ext.on(async move |fence: &Fence, run: Run| {
            let policy = handle.policy();
            let fence = fence.clone();
            let folder = run.folder().to_owned();
            let search = tokio::task::spawn_blocking(move || policy.fence(&fence, &folder));
            let (exceptions, gap) = search.await?;
            let confinement = run.scratch::<Mutex<Confinement>>();
            *confinement.lock() = gap.map_or(Confinement::Whole, Confinement::Partial);
            Ok(exceptions)
        });

        let handle = self.handle.clone();
        ext.on(async move |asked: &Approval, run: Run| {
            let call = Call::new(&asked.name, &asked.args, &asked.effects);
            let approves = asked.asks.iter().all(|ask| ask.by == BY_TOOL)
                && handle.policy().judge(call, run.folder()).await? == Ruling::Allowed;
            Ok(approves.then(ApprovalReply::approve))
        });

        // Only allow rules can be added later, and a point that nobody hooks costs a search nothing.
        if self.handle.policy().restricts() {
            let handle = self.handle.clone();
            ext.on(async move |file: &MayRead, run: Run| {
                let hidden = handle.policy().hides(&file.path, &file.by, run.folder());
                Ok(hidden.map(MayReadReply::deny))
            });
        }
        ext.contribute(self.handle);
        Ok(())
    }
}
