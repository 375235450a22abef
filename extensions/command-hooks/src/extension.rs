//! Puts the files' commands on the points that they need.

use std::{collections::BTreeSet, ffi::OsString, sync::Arc, time::Duration};

use tenon_core::{
    BoxError, Extension, Hook, Installer, Run, RunEnd,
    journal::KeepLatest,
    point::{Approval, Context, Input, StepEnd, ToolArgs, ToolGate, ToolOutput},
};
use tenon_kit::point::{Activate, Compact, Protected};

use crate::{
    HookFile, HookMessage,
    activation::{self, Active},
    confine::Confinement,
    event::Event,
    events::{
        after_call, before_call,
        observer::{OBSERVED, Observer},
        permission, session, turn,
    },
    runner::{Runner, Settings},
    sessions::Sessions,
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
    variables: Vec<(String, String)>,
    in_replay: bool,
    transcripts_on_disk: bool,
    explains_refusals: bool,
}

impl CommandHooks {
    /// Its name, and that of its `[ext.…]` table.
    pub const NAME: &'static str = "command-hooks";

    /// Runs the hooks of `files`: pass only files that the user trusts. A project's hooks run in
    /// the shell's sandbox if the agent has one, and all others with this process's rights.
    pub fn new(files: impl IntoIterator<Item = HookFile>) -> Self {
        Self {
            files: files.into_iter().collect(),
            hidden: Vec::new(),
            variables: Vec::new(),
            in_replay: false,
            transcripts_on_disk: true,
            explains_refusals: false,
        }
    }

    /// Keeps these environment variables, such as those with API keys, from the commands.
    pub fn hide_env(mut self, names: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.hidden.extend(names.into_iter().map(Into::into));
        self
    }

    /// Gives the commands these variables too.
    pub fn env(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.variables.extend(variables);
        self
    }

    /// If not, a transcript is a file in memory, or absent where the system has no place for one.
    pub fn transcripts_on_disk(mut self, on_disk: bool) -> Self {
        self.transcripts_on_disk = on_disk;
        self
    }

    /// A skill's hooks that are not among the files are refused as untrusted, even if there are no
    /// files.
    pub(crate) fn explaining_refusals(mut self) -> Self {
        self.explains_refusals = true;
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
        let settings: Settings = ext.config()?;
        ext.define_event::<HookMessage>();
        // They are read back only for a call that is still open.
        ext.contribute(KeepLatest::new(crate::runner::COMMAND_RECORD, 0));
        let dormant: Vec<_> = self.files.iter().filter_map(HookFile::dormant).collect();
        if dormant.is_empty() && self.explains_refusals {
            let options = Hook::new().guards_nothing();
            ext.on_with(options, async |event: &Activate| {
                Ok(activation::unknown(event))
            });
        }
        if dormant.is_empty() && self.files.iter().all(HookFile::is_empty) {
            return Ok(());
        }
        let handlers = self.files.into_iter().flat_map(|file| file.handlers);
        let handlers = handlers.map(|mut handler| {
            // Decided now, so that a module which the model adds later changes nothing.
            handler.has_safe_path = handler.needs_no_local_modules();
            handler
        });
        let runner = Arc::new(Runner {
            handlers: handlers.map(Arc::new).collect(),
            dormant,
            hidden: self.hidden,
            variables: self.variables,
            confinement: Confinement::new(!settings.unconfined),
            settings,
            in_replay: self.in_replay,
            sessions: Sessions::new(self.transcripts_on_disk),
            background: Arc::default(),
        });
        let code: BTreeSet<_> = runner.handlers.iter().flat_map(|it| it.code()).collect();
        for path in code {
            ext.contribute(Protected::new(path));
        }
        hook_calls(ext, &runner);
        hook_turns(ext, &runner);
        hook_sessions(ext, &runner);
        let mut handlers = runner.handlers.iter();
        if handlers.any(|it| it.background || it.event == Event::Notification) {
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

/// The longest time that the events' commands may take; `None` if they have none.
fn max_timeout(runner: &Runner, events: &[Event]) -> Option<Duration> {
    let handlers = runner.handlers.iter().filter(|h| events.contains(&h.event));
    handlers.map(|handler| handler.timeout).max()
}

fn with_margin(time: Duration) -> Hook {
    Hook::new().timeout(time + TIMEOUT_MARGIN)
}

fn hook_calls(ext: &mut Installer, runner: &Arc<Runner>) {
    let before = max_timeout(runner, &[Event::PreToolUse]);
    if let Some(time) = before {
        let runner = runner.clone();
        let last = with_margin(time).priority(LATE).always();
        ext.on_with(last, async move |event: &ToolArgs, run: Run| {
            before_call::rewrite(&runner, event, &run).await
        });
    }
    if let Some(time) = max_timeout(runner, &[Event::PreToolUse, Event::PermissionRequest]) {
        let shared = runner.clone();
        ext.on_with(
            with_margin(time),
            async move |event: &ToolGate, run: Run| before_call::gate(&shared, event, &run).await,
        );
        let shared = runner.clone();
        ext.on_with(
            with_margin(time),
            async move |event: &Approval, run: Run| permission::answer(&shared, event, &run).await,
        );
    }
    let after = max_timeout(runner, &[Event::PostToolUse, Event::PostToolUseFailure]);
    if let Some(time) = after.or(before.map(|_| Duration::ZERO)) {
        // As in the programs that they were written for, the user still sees a command's progress.
        let runner = runner.clone();
        let options = with_margin(time).allow_progress();
        ext.on_with(options, async move |event: &ToolOutput, run: Run| {
            after_call::review(&runner, event, &run).await
        });
    }
}

fn hook_turns(ext: &mut Installer, runner: &Arc<Runner>) {
    if let Some(time) = max_timeout(runner, &[Event::UserPromptSubmit, Event::SubagentStart]) {
        let start = max_timeout(runner, &[Event::SessionStart]).unwrap_or_default();
        let runner = runner.clone();
        let options = with_margin(start + time);
        ext.on_with(options, async move |event: &Input, run: Run| {
            turn::prompt(&runner, event, &run).await
        });
    }
    // A denied permission request may ask for the run to end.
    let ending = [Event::Stop, Event::SubagentStop, Event::PermissionRequest];
    if let Some(time) = max_timeout(runner, &ending) {
        let runner = runner.clone();
        ext.on_with(with_margin(time), async move |event: &StepEnd, run: Run| {
            turn::stop(&runner, event, &run).await
        });
    }
    if let Some(time) = max_timeout(runner, &[Event::PreCompact]) {
        let runner = runner.clone();
        ext.on_with(with_margin(time), async move |event: &Compact, run: Run| {
            turn::compact(&runner, event, &run).await
        });
    }
}

fn hook_sessions(ext: &mut Installer, runner: &Arc<Runner>) {
    if let Some(time) = max_timeout(runner, &[Event::SessionStart]) {
        // Late, so that a compaction at this point is noticed in the same step.
        let runner = runner.clone();
        let options = with_margin(time).priority(LATE).always();
        ext.on_with(options, async move |_: &Context, run: Run| {
            session::context(&runner, &run).await
        });
    }
    if !runner.dormant.is_empty() {
        let runner = runner.clone();
        ext.on(async move |event: &Activate, run: Run| {
            activation::activate(&runner, event, &run).await
        });
    }
    if max_timeout(runner, &[Event::SessionEnd, Event::Notification]).is_some() {
        // Those events have no run to read the session through.
        let runner = runner.clone();
        ext.finally(async move |_: &RunEnd, run: Run| {
            let active = Arc::new(Active::in_run(&runner, &run));
            runner.sessions.get(run.session()).lock().active = Some(active);
            Ok(runner.sessions.transcript(&run).map(drop)?)
        });
    }
    let mut observer = Observer::new(runner.clone(), ext.host());
    ext.observe(&OBSERVED, move |observed| observer.hear(observed));
}
