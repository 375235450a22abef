//! Puts the files' commands on the points that they need.

use std::{ffi::OsString, path::PathBuf, sync::Arc, time::Duration};

use tenon_core::{
    BoxError, Extension, Hook, Installer, Run, RunEnd,
    point::{Approval, Context, Input, StepEnd, ToolArgs, ToolGate, ToolOutput},
};
use tenon_kit::{point::Compact, resolve_path};

use crate::{
    HookFile, HookMessage,
    events::{after_call, before_call, session, turn},
    handler::Event,
    runner::Runner,
};

/// After other rewrites, so that a command seldom has to judge a call twice.
const LATE: i32 = 1000;
/// Added to a hook's time limit, so that a command is ended at its own limit first.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(15);

/// The extension `command-hooks`. See the [crate's example](crate).
#[derive(Debug, Clone)]
pub struct CommandHooks {
    files: Vec<HookFile>,
    hidden: Vec<OsString>,
    in_replay: bool,
}

impl CommandHooks {
    /// Its name, and that of its `[ext.…]` table.
    pub const NAME: &'static str = "command-hooks";

    /// Runs the hooks of `files`, with this process's rights: pass only files that the user trusts.
    pub fn new(files: impl IntoIterator<Item = HookFile>) -> Self {
        Self {
            files: files.into_iter().collect(),
            hidden: Vec::new(),
            in_replay: false,
        }
    }

    /// Keeps these environment variables, such as those with API keys, from the commands.
    pub fn hide_env(mut self, names: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.hidden.extend(names.into_iter().map(Into::into));
        self
    }

    /// Runs the commands in a replay too, where they have all their usual effects.
    pub fn in_replay(self, in_replay: bool) -> Self {
        Self { in_replay, ..self }
    }
}

impl Extension for CommandHooks {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn source(&self) -> Option<String> {
        let files = self.files.iter().filter(|file| !file.is_empty());
        let paths: Vec<_> = files.map(|file| file.path().to_string_lossy()).collect();
        (!paths.is_empty()).then(|| paths.join(", "))
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let settings = ext.config()?;
        ext.define_event::<HookMessage>();
        if self.files.iter().all(HookFile::is_empty) {
            return Ok(());
        }
        let roots = self.files.iter().filter_map(project_of).collect();
        let handlers = self.files.into_iter().flat_map(|file| file.handlers);
        let runner = Arc::new(Runner {
            handlers: handlers.map(Arc::new).collect(),
            roots,
            hidden: self.hidden,
            settings,
            in_replay: self.in_replay,
            sessions: Default::default(),
            background: Arc::default(),
        });
        hook_calls(ext, &runner);
        hook_turns(ext, &runner);
        hook_sessions(ext, &runner);
        if runner.handlers.iter().any(|handler| handler.background) {
            let closing = ext.host().closing();
            let background = runner.background.clone();
            ext.task(async move {
                closing.cancelled().await;
                drop(background.write().await);
                Ok(())
            });
        }
        Ok(())
    }
}

/// The folder that holds the file's `.claude` or `.codex`, unless that is the user's home.
fn project_of(file: &HookFile) -> Option<PathBuf> {
    let real = |path: &std::path::Path| resolve_path(".".as_ref(), path);
    let folder = file.path().parent()?;
    let is_settings = folder.ends_with(".claude") || folder.ends_with(".codex");
    let project = real(folder.parent().filter(|_| is_settings)?);
    let home = std::env::home_dir().map(|home| real(&home));
    Some(project).filter(|project| Some(project) != home.as_ref())
}

/// The longest time that the event's commands may take; `None` if it has none.
fn max_timeout(runner: &Runner, event: Event) -> Option<Duration> {
    let handlers = runner.handlers.iter().filter(|h| h.event == event);
    handlers.map(|handler| handler.timeout).max()
}

fn with_margin(time: Duration) -> Hook {
    Hook::new().timeout(time + TIMEOUT_MARGIN)
}

fn hook_calls(ext: &mut Installer, runner: &Arc<Runner>) {
    let before = max_timeout(runner, Event::PreToolUse);
    if let Some(time) = before {
        let shared = runner.clone();
        let last = with_margin(time).priority(LATE).always();
        ext.on_with(last, async move |event: &ToolArgs, run: Run| {
            before_call::rewrite(&shared, event, &run).await
        });
        let shared = runner.clone();
        ext.on_with(
            with_margin(time),
            async move |event: &ToolGate, run: Run| before_call::gate(&shared, event, &run).await,
        );
        let shared = runner.clone();
        ext.on(async move |event: &Approval, run: Run| {
            before_call::approve(&shared, event, &run).await
        });
    }
    if let Some(time) = max_timeout(runner, Event::PostToolUse).or(before.map(|_| Duration::ZERO)) {
        // As in the programs that they were written for, the user still sees a command's progress.
        let runner = runner.clone();
        let options = with_margin(time).allow_progress();
        ext.on_with(options, async move |event: &ToolOutput, run: Run| {
            after_call::review(&runner, event, &run).await
        });
    }
}

fn hook_turns(ext: &mut Installer, runner: &Arc<Runner>) {
    if let Some(time) = max_timeout(runner, Event::UserPromptSubmit) {
        let start = max_timeout(runner, Event::SessionStart).unwrap_or_default();
        let runner = runner.clone();
        let options = with_margin(start + time);
        ext.on_with(options, async move |event: &Input, run: Run| {
            turn::prompt(&runner, event, &run).await
        });
    }
    if let Some(time) = max_timeout(runner, Event::Stop) {
        let runner = runner.clone();
        ext.on_with(with_margin(time), async move |event: &StepEnd, run: Run| {
            turn::stop(&runner, event, &run).await
        });
    }
    if let Some(time) = max_timeout(runner, Event::PreCompact) {
        let runner = runner.clone();
        ext.on_with(with_margin(time), async move |event: &Compact, run: Run| {
            turn::compact(&runner, event, &run).await
        });
    }
}

fn hook_sessions(ext: &mut Installer, runner: &Arc<Runner>) {
    if let Some(time) = max_timeout(runner, Event::SessionStart) {
        // Late, so that a compaction at this point is noticed in the same step.
        let runner = runner.clone();
        let options = with_margin(time).priority(LATE).always();
        ext.on_with(options, async move |_: &Context, run: Run| {
            session::context(&runner, &run).await
        });
    }
    if max_timeout(runner, Event::SessionEnd).is_some() {
        let runner = runner.clone();
        ext.finally(async move |_: &RunEnd, run: Run| {
            Ok(runner.sessions.transcript(&run).map(drop)?)
        });
    }
    let observer = session::observer(runner.clone(), ext.host());
    ext.observe(&["session_start", "session_end"], observer);
}
