//! The extension: its settings and its hooks.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::point::{Approval, ApprovalReply, Context, ContextReply, Informer, ToolGate};
use tenon_core::{BoxError, ConfigError, Extension, Hook, Installer, Run, ToolProfile};
use tenon_kit::answers::Answers;
use tenon_kit::mode::{self, Mode, ModeReply};
use tenon_kit::point::{
    Fence, HiddenPaths, MayConnect, MayRead, MayReadReply, MayTarget, Undoable,
};
use tenon_kit::rules::Rules;
use tenon_kit::serving::{ADMIN, is_served};

use crate::commands::Commands;
use crate::foreign::{DefaultMode, Imported};
use crate::rule::Level;
use crate::saved::Saved;
use crate::{PermissionsHandle, confinement, gate, read_only, rule_set, targets};

pub(crate) const NAME: &str = "permissions";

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
    answers_file: Option<PathBuf>,
    imported: Imported,
    handle: PermissionsHandle,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// Calls that run without a question, such as `bash(git status)`.
    #[schemars(extend("x-zh" = "无需询问即可执行的调用，如 bash(git status)。"))]
    allow: Vec<String>,
    /// Calls that wait for a person.
    #[schemars(extend("x-zh" = "需要人工确认的调用。"))]
    ask: Vec<String>,
    /// Calls that never run, such as `read_file(**/.env)`.
    #[schemars(extend("x-zh" = "一律拒绝的调用，如 read_file(**/.env)。"))]
    deny: Vec<String>,
    /// Whether sessions start in read-only mode.
    #[schemars(extend("x-zh" = "会话是否以只读模式开始。"))]
    read_only: Option<bool>,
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

    /// Names the file for the answers that are saved for a project. It should lie in a
    /// [protected](Self::protect) folder.
    pub fn save_answers_in(mut self, file: impl Into<PathBuf>) -> Self {
        self.answers_file = Some(file.into());
        self
    }

    pub(crate) fn import(self, imported: Imported) -> Self {
        Self { imported, ..self }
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
        let config: Config = ext.config()?;
        let imported = self.imported;
        let handle = self.handle;
        handle.change(|policy| -> Result<(), BoxError> {
            policy.own_folders = self.protected;
            policy.projects = self.projects;
            policy.protected = imported.files;
            policy.readable = imported.folders;
            for (level, rule) in &self.rules {
                policy.add(*level, rule)?;
            }
            let lists = [&config.allow, &config.ask, &config.deny];
            for (level, rules) in Level::ALL.into_iter().zip(lists) {
                for (index, rule) in rules.iter().enumerate() {
                    let at = |why| ConfigError::new([level.key(), &index.to_string()], why);
                    policy.add(level, rule).map_err(at)?;
                }
            }
            for rule in imported.rules {
                policy.insert(rule);
            }
            Ok(())
        })?;
        let starts_read_only = config
            .read_only
            .unwrap_or(imported.mode == DefaultMode::Plan);
        let saved = Arc::new(Saved::new(ext.host(), self.answers_file, starts_read_only));
        handle.set_saved(saved.clone());

        hook_calls(ext, &handle, imported.mode == DefaultMode::DontAsk);
        hook_targets(ext, &handle);
        hook_mode(ext, saved.clone());
        ext.command_source(Commands(handle.clone()));
        ext.contribute(tenon_kit::serving::CommandAudience::Private);
        ext.provide(Rules(Arc::new(rule_set::Reader)));
        ext.contribute(Answers::new(saved));
        ext.contribute(handle);
        Ok(())
    }
}

/// The first command in a workspace waits until all its files are listed, however many there are.
const FENCE_TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(300);

fn hook_calls(ext: &mut Installer, shared: &PermissionsHandle, never_asks: bool) {
    ext.define::<Undoable>();
    ext.contribute(Informer::new(read_only::inform));

    let handle = shared.clone();
    let gate = Hook::new().ignores_origins();
    ext.on_with(gate, async move |call: &ToolGate, run: Run| {
        gate::verdict(&handle, call, &run).await
    });

    let handle = shared.clone();
    let patient = Hook::new().timeout(FENCE_TIME_LIMIT);
    ext.on_with(patient, async move |fence: &Fence, run: Run| {
        confinement::fence(handle.policy_for(&run), fence, &run).await
    });

    let handle = shared.clone();
    ext.on(async move |asked: &Approval, run: Run| {
        let why = "it needs approval, and Claude Code's settings have the `defaultMode` `dontAsk`";
        let answer = gate::answer(&handle, asked, &run).await?;
        Ok(answer.or_else(|| never_asks.then(|| ApprovalReply::deny(why))))
    });

    // Only allow rules can be added later, and a point that nobody hooks costs a search nothing.
    if shared.policy().restricts() {
        let handle = shared.clone();
        ext.on(async move |file: &MayRead, run: Run| {
            let hidden = handle.policy().hides(&file.path, &file.by, run.folder());
            Ok(hidden.map(MayReadReply::deny))
        });
        let handle = shared.clone();
        ext.contribute(HiddenPaths::new(move |folder, by| {
            handle.policy().filter(by, folder)
        }));
    }
}

fn hook_targets(ext: &mut Installer, shared: &PermissionsHandle) {
    let handle = shared.clone();
    ext.on(async move |to: &MayConnect, run: Run| {
        let profile = profile_of(&to.by, &run);
        let mut reply = targets::may_connect(&*handle.whole_policy(&run).await, to, &profile);
        // A server's user can save answers, which must not open the server's own network.
        if is_ordinary_user(&run) {
            let fixed = targets::may_connect(&handle.policy(), to, &profile);
            reply.allow_address = fixed.allow_address;
            reply.names_loopback = fixed.names_loopback;
        }
        Ok(reply)
    });

    let handle = shared.clone();
    ext.on(async move |target: &MayTarget, run: Run| {
        let policy = handle.whole_policy(&run).await;
        let profile = profile_of(&target.tool, &run);
        Ok(targets::may_target(&policy, target, &profile))
    });
}

fn hook_mode(ext: &mut Installer, saved: Arc<Saved>) {
    let modes = saved.clone();
    ext.on(async move |_: &Mode, run: Run| {
        Ok(modes
            .is_run_read_only(&run)
            .await?
            .then(ModeReply::read_only))
    });
    ext.on(async move |_: &Context, run: Run| {
        let is_read_only =
            mode::has_read_only(run.options()) || saved.is_run_read_only(&run).await?;
        Ok(is_read_only.then(|| ContextReply::notes([read_only::NOTE])))
    });
}

pub(crate) fn profile_of(tool: &str, run: &Run) -> Arc<ToolProfile> {
    let agent = run.host().agent().ok();
    let profile = agent.and_then(|agent| agent.tool_profile(tool));
    profile.unwrap_or_default()
}

/// Whether the run is a server's, for someone who is not its admin.
pub(crate) fn is_ordinary_user(run: &Run) -> bool {
    is_served(run.options()) && !run.user().has_role(ADMIN)
}
