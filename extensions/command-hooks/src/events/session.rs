//! `SessionStart` and `SessionEnd`.

use std::{
    collections::HashMap,
    mem::{replace, take},
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::join_all;
use serde_json::{Value, json};
use tenon_core::{BoxError, Host, Role, Run, event::Observed, point::ContextReply};
use tenon_kit::resolve_path;

use crate::{
    handler::Event,
    runner::{Runner, common_fields},
    transcript::Transcript,
};

/// Runs `SessionStart`, the first time that this process meets the session.
pub(super) async fn start(runner: &Arc<Runner>, run: &Run) -> Result<(), BoxError> {
    let session = runner.sessions.get(run.session());
    if run.is_replay() || replace(&mut session.lock().started, true) {
        return Ok(());
    }
    let has_answers = run.history().iter().any(|m| m.role() == Role::Assistant);
    let is_new = run.earlier_messages() == 0 && !has_answers;
    run_session_start(runner, run, if is_new { "startup" } else { "resume" }).await
}

/// What `SessionStart` has printed since the last step.
pub(crate) async fn context(
    runner: &Arc<Runner>,
    run: &Run,
) -> Result<Option<ContextReply>, BoxError> {
    if run.parent().is_some() {
        return Ok(None);
    }
    start(runner, run).await?;
    let session = runner.sessions.get(run.session());
    let first = run.history().first().cloned();
    let before = replace(&mut session.lock().first, first.clone());
    if before.is_some() && before != first {
        run_session_start(runner, run, "compact").await?;
    }
    let start_output = take(&mut session.lock().start_output);
    Ok((!start_output.is_empty()).then(|| ContextReply::attach(start_output)))
}

async fn run_session_start(runner: &Arc<Runner>, run: &Run, source: &str) -> Result<(), BoxError> {
    let jobs = runner.jobs(Event::SessionStart, source, &json!({ "source": source }));
    let answers = runner.run_and_record(run, jobs, "").await?;
    let texts = answers.into_iter().filter_map(|(_, answer)| answer.context);
    let session = runner.sessions.get(run.session());
    session.lock().start_output.extend(texts);
    Ok(())
}

/// Observes sessions, to run `SessionEnd` and to forget them. It blocks its own thread.
pub(crate) fn observer(
    runner: Arc<Runner>,
    host: Host,
) -> impl FnMut(&Observed) -> Result<(), BoxError> + Send {
    let mut folders: HashMap<String, PathBuf> = HashMap::new();
    move |observed| {
        match &*observed.event {
            tenon_core::Event::SessionStart { session, .. } => {
                let run = observed.run.as_ref();
                let folder = run.and_then(|run| run.options.folder.clone());
                if run.is_none_or(|run| run.parent.is_none()) {
                    folders.insert(session.clone(), folder.unwrap_or_default());
                }
            }
            tenon_core::Event::SessionEnd { session, .. } => {
                let kept = runner.sessions.remove(session);
                let transcript = kept.and_then(|kept| kept.lock().transcript.take());
                if let Some(folder) = folders.remove(session) {
                    let folder = resolve_path(&folder, ".".as_ref());
                    let path = transcript.as_ref().map(Transcript::path);
                    end(
                        &runner,
                        &host,
                        &folder,
                        &common_fields(session, &folder, path),
                    )?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn end(runner: &Runner, host: &Host, folder: &Path, common: &Value) -> Result<(), BoxError> {
    let jobs = runner.jobs(Event::SessionEnd, "other", &json!({ "reason": "other" }));
    if jobs.is_empty() {
        return Ok(());
    }
    let project = runner.project(folder);
    let running = jobs.iter().map(|job| runner.run(job, common, &project));
    let runtime = host.runtime().ok_or("the agent has not started")?;
    for execution in runtime.block_on(join_all(running)) {
        if let Some(why) = execution.answer.map_or_else(Some, |answer| answer.warning) {
            host.report(
                Event::SessionEnd.name(),
                execution.handler.describe_failure(&why),
                "ignored",
            );
        }
    }
    Ok(())
}
