//! The hooks: a checkpoint before a run's first change, and a look before and after each call.

use std::{
    any::Any,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tenon_core::{
    BoxError, Hook, Installer, Run, RunEnd, ToolKind,
    journal::KeepLatest,
    point::{Question, ToolGate, ToolOutput, ToolRun, Verdict},
};
use tenon_kit::{
    jobs::Jobs,
    mode::is_read_only,
    point::{Irreplaceable, IrreplaceableReply, Undoable, UndoableReply},
    resolve_path,
};

use crate::{
    UndoError, records,
    store::{Owner, SpanKind},
    track::Tracker,
};

/// After the other gates, so that a call which is denied costs no checkpoint; and after the other
/// `tool_output` hooks, so that what a formatter does to a file counts to the call that wrote it.
const LATE: i32 = 5000;
/// Beside `time_limit`: for another process's checkpoint, and for what is covered already.
const EXTRA_TIME: Duration = Duration::from_secs(300);

/// What a call may change.
#[derive(Clone)]
enum Reach {
    Workspace,
    /// Nothing by itself. But while it runs, what changes is the doing of the session's jobs.
    Jobs,
    Paths(Vec<PathBuf>),
}

#[derive(Default)]
struct CallState {
    reach: Option<Reach>,
    /// It runs only once someone has agreed that it may without a checkpoint.
    is_waived: bool,
    is_open: bool,
    /// A guard was told that these could not be put back, so it runs only if someone agreed.
    asked_about: Vec<PathBuf>,
}

#[derive(Default)]
struct RunState {
    has_used_store: bool,
    has_checkpoint: bool,
    /// Why the last try failed.
    failure: Option<String>,
}

pub(crate) fn install(ext: &mut Installer, tracker: Arc<Tracker>) {
    let timeout = tracker.settings.time_limit.saturating_add(EXTRA_TIME);
    let late = Hook::new().priority(LATE).timeout(timeout);
    // An undo reads them from the journal.
    ext.contribute(KeepLatest::new(records::CHECKPOINT, 0));
    let hooks = Hooks(tracker);
    let it = hooks.clone();
    ext.on_with(
        late.ignores_origins(),
        async move |call: &ToolGate, run: Run| Ok(it.gate(call, &run).await),
    );
    let it = hooks.clone();
    ext.on_with(late, async move |asked: &Undoable, run: Run| {
        Ok(it.undoable(asked, &run).await)
    });
    let it = hooks.clone();
    ext.on_with(late, async move |_: &Irreplaceable, run: Run| {
        it.irreplaceable(&run).await
    });
    let it = hooks.clone();
    ext.on_with(late.always(), async move |_: &ToolRun, run: Run| {
        it.before_call(&run).await
    });
    let it = hooks.clone();
    let hides_nothing = late.always().allow_progress();
    ext.on_with(hides_nothing, async move |_: &ToolOutput, run: Run| {
        it.after_call(&run).await;
        Ok(())
    });
    let it = hooks.clone();
    ext.finally(async move |_: &RunEnd, run: Run| it.after_run(&run).await);
    follow_sessions(ext, hooks.0);
}

fn follow_sessions(ext: &mut Installer, tracker: Arc<Tracker>) {
    let host = ext.host();
    let it = tracker.clone();
    ext.on_session_end(move |session| {
        if let Some(runtime) = host.runtime().filter(|_| it.is_open()) {
            let tracker = it.clone();
            let session = session.to_owned();
            // If this fails, the span is found later, as after a crash.
            runtime.spawn(async move { tracker.work(move |it| it.end_jobs(Some(&session))).await });
        }
    });
    let closing = ext.host().closing();
    let it = tracker.clone();
    ext.task(async move {
        closing.cancelled().await;
        if it.is_open() {
            it.work(|work| work.end_jobs(None)).await?;
        }
        Ok(())
    });
    ext.on_session_delete(move |session| {
        let tracker = tracker.clone();
        async move {
            if tracker.has_store() {
                tracker.work(move |it| it.store.forget(&session)).await?;
            }
            Ok(())
        }
    });
}

#[derive(Clone)]
struct Hooks(Arc<Tracker>);

impl Hooks {
    async fn gate(&self, call: &ToolGate, run: &Run) -> Verdict {
        if run.is_replay() {
            return Verdict::Pass;
        }
        let Some(reach) = reach_of(call, run).await else {
            return Verdict::Pass;
        };
        let why = self.why_unprotected(&reach, run).await;
        let state = run.scratch::<Mutex<CallState>>();
        let mut state = state.lock();
        state.reach = Some(reach);
        state.is_waived = why.is_some();
        why.map_or(Verdict::Pass, |why| {
            let question = Question::new(format!("it could not be undone: {why}"));
            question.dangerous().into()
        })
    }

    async fn why_unprotected(&self, reach: &Reach, run: &Run) -> Option<String> {
        let kind = kind_of(reach, run)?;
        let checking = async {
            self.prepare(kind, run).await?;
            let Reach::Paths(paths) = reach.clone() else {
                return Ok(None);
            };
            let owner = owner_of(run);
            let lost = self
                .0
                .work(move |it| it.why_lost_by_writing(&owner, &paths));
            lost.await
        };
        match checking.await {
            Ok(lost) => lost.or_else(|| run_state(run).lock().failure.clone()),
            Err(error) => Some(note_failure(run, &error)),
        }
    }

    async fn undoable(&self, asked: &Undoable, run: &Run) -> UndoableReply {
        // The files of that time are gone. It is for the guard that asks to say so.
        if run.is_replay() {
            return UndoableReply::restorable();
        }
        let why = self.why_lost(asked, run).await;
        let why = why.unwrap_or_else(|error| Some(note_failure(run, &error)));
        if why.is_some() && !asked.spares_ignored {
            let state = run.scratch::<Mutex<CallState>>();
            state.lock().asked_about.extend_from_slice(&asked.paths);
        }
        why.map_or_else(UndoableReply::restorable, UndoableReply::lost)
    }

    /// No guard can tell what a script will destroy, so the sandbox keeps it from these.
    async fn irreplaceable(&self, run: &Run) -> Result<Option<IrreplaceableReply>, BoxError> {
        let state = run.scratch::<Mutex<CallState>>();
        if !state.lock().is_open {
            return Ok(None);
        }
        let asked = state.lock().asked_about.clone();
        let owner = owner_of(run);
        let paths = self.0.work(move |it| it.irreplaceable(&owner, &asked));
        let paths = paths.await?;
        Ok((!paths.is_empty()).then(|| IrreplaceableReply::read_only(paths)))
    }

    async fn why_lost(&self, asked: &Undoable, run: &Run) -> Result<Option<String>, UndoError> {
        let owner = owner_of(run);
        if self.0.settings.folder.is_none() || owner.session.is_empty() {
            return Ok(Some("no checkpoint is saved".into()));
        }
        self.prepare(SpanKind::Command, run).await?;
        let paths = asked.paths.clone();
        let spares_ignored = asked.spares_ignored;
        let lost = self
            .0
            .work(move |it| it.why_lost(&owner, &paths, spares_ignored));
        lost.await
    }

    /// What is done once in a run. A call that names its paths needs no look at the workspace.
    async fn prepare(&self, kind: SpanKind, run: &Run) -> Result<(), UndoError> {
        let state = run_state(run);
        let needs_checkpoint = kind == SpanKind::Command && !state.lock().has_checkpoint;
        if state.lock().has_used_store && !needs_checkpoint {
            return Ok(());
        }
        let owner = owner_of(run);
        let preparing = self.0.work(move |work| {
            work.recover(&owner.session, Some(&owner.folder))?;
            work.make_room(&owner)?;
            if !needs_checkpoint {
                return Ok(None);
            }
            work.checkpoint_and_check(&owner)
        });
        if let Some(left_out) = preparing.await? {
            records::warn_once(run, &left_out);
        }
        let mut state = state.lock();
        state.has_used_store = true;
        state.has_checkpoint |= needs_checkpoint;
        Ok(())
    }

    async fn before_call(&self, run: &Run) -> Result<(), BoxError> {
        if run.is_replay() {
            return Ok(());
        }
        let state = run.scratch::<Mutex<CallState>>();
        let reach = state.lock().reach.clone();
        let Some((kind, reach)) = reach.and_then(|it| Some((kind_of(&it, run)?, it))) else {
            return Ok(());
        };
        let paths = match reach {
            Reach::Paths(paths) => paths,
            _ => Vec::new(),
        };
        let token: Arc<dyn Any + Send + Sync> = state.clone();
        let owner = owner_of(run);
        let jobs = running_jobs(run);
        let opening = async {
            self.prepare(kind, run).await?;
            let opening = self
                .0
                .work(move |it| it.begin_call(&token, &owner, kind, &paths, &jobs));
            opening.await
        };
        match opening.await {
            Ok(recorded) => {
                state.lock().is_open = true;
                run_state(run).lock().failure = None;
                records::add_checkpoints(run, &recorded);
                Ok(())
            }
            Err(error) => {
                let why = note_failure(run, &error);
                if state.lock().is_waived {
                    return Ok(());
                }
                Err(format!("{why}. Make the call again, and the user is asked").into())
            }
        }
    }

    async fn after_call(&self, run: &Run) {
        if run.is_replay() {
            return;
        }
        let state = run.scratch::<Mutex<CallState>>();
        if !std::mem::take(&mut state.lock().is_open) {
            return;
        }
        let token: Arc<dyn Any + Send + Sync> = state;
        let owner = owner_of(run);
        let jobs = running_jobs(run);
        match self
            .0
            .work(move |it| it.end_call(&token, &owner, &jobs))
            .await
        {
            Ok(recorded) => records::add_checkpoints(run, &recorded),
            Err(error) => _ = note_failure(run, &error),
        }
    }

    async fn after_run(&self, run: &Run) -> Result<(), BoxError> {
        if run.is_replay() || run.outermost().id() != run.id() {
            return Ok(());
        }
        if !run_state(run).lock().has_used_store {
            return Ok(());
        }
        let owner = owner_of(run);
        let jobs = running_jobs(run);
        let recorded = self.0.work(move |it| it.end_run(&owner, &jobs)).await?;
        records::add_checkpoints(run, &recorded);
        Ok(())
    }
}

async fn reach_of(call: &ToolGate, run: &Run) -> Option<Reach> {
    let writes = &call.effects.writes;
    let runs_commands = call.kind == ToolKind::RunsCommands;
    let writes_files =
        !call.read_only && (call.kind == ToolKind::WritesFiles || !writes.is_empty());
    // Outside a session there is nothing that a user could name to undo.
    if !(runs_commands || writes_files) || run.outermost().session().is_empty() {
        return None;
    }
    if runs_commands {
        let only_reads = call.read_only || call.only_reads == Some(true) || is_read_only(run).await;
        return Some(if only_reads {
            Reach::Jobs
        } else {
            Reach::Workspace
        });
    }
    let paths: Vec<_> = writes
        .iter()
        .map(|it| resolve_path(run.folder(), it))
        .collect();
    if paths.is_empty() || paths.iter().any(|path| path.is_dir()) {
        return Some(Reach::Workspace);
    }
    Some(Reach::Paths(paths))
}

/// `None` if nothing can change.
fn kind_of(reach: &Reach, run: &Run) -> Option<SpanKind> {
    match reach {
        Reach::Workspace => Some(SpanKind::Command),
        Reach::Jobs => (!running_jobs(run).is_empty()).then_some(SpanKind::Command),
        Reach::Paths(_) => Some(SpanKind::Write),
    }
}

fn owner_of(run: &Run) -> Owner {
    let outermost = run.outermost();
    Owner {
        session: outermost.session().to_owned(),
        run: outermost.id().to_owned(),
        folder: resolve_path(run.folder(), Path::new("")),
    }
}

fn run_state(run: &Run) -> Arc<Mutex<RunState>> {
    run.outermost().run_scratch()
}

fn running_jobs(run: &Run) -> Vec<u32> {
    let jobs = run.host().service::<Jobs>();
    let running = jobs.map(|jobs| jobs.running(run.outermost().session()));
    running.iter().flatten().map(|job| job.id).collect()
}

/// Reports a failure, unless it is the same as the last, and gives it in words.
fn note_failure(run: &Run, error: &UndoError) -> String {
    let why = format!("the checkpoint failed: {error}");
    let last = run_state(run).lock().failure.replace(why.clone());
    if last.as_ref() != Some(&why) {
        records::report_failure(run, error);
    }
    why
}
