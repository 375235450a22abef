//! Commands that go on in the background.

mod command;
mod job;
mod table;
mod tool;
mod unread;

use std::{sync::Arc, time::Duration};

use job::Job;
pub(crate) use table::JobTable;
use tenon_confine::Command;
use tenon_core::{Hook, Installer, Output, Run, Tool, point::ToolGate};
use tenon_kit::{
    jobs::{Jobs, RunningJob},
    shell::Cleanup,
};
use tool::JobTool;

use crate::network::{self, Access, Sessions};

/// How long a job gets to fail at once, or to answer its input, before the call returns.
const MOMENT: Duration = Duration::from_millis(500);

/// A command that has passed the gates, and is to run in the background.
pub(crate) struct Start {
    pub line: String,
    /// With its policy, and without its streams.
    pub command: Command,
    /// `None` if it is not behind the proxy.
    pub access: Option<Access>,
    pub confined: bool,
    pub keep: Cleanup,
}

/// Adds the tool `job`, the command `/jobs`, and the question about the `hosts` of `bash`.
pub(crate) fn install(ext: &mut Installer, sessions: Arc<Sessions>, bash: Arc<dyn Tool>) {
    network::install(ext);
    sessions.install(ext);
    command::install(ext, sessions.clone());

    let tool = Arc::new(JobTool {
        sessions: sessions.clone(),
        bash,
    });
    ext.shared_tool(tool.clone());
    let gate = Hook::new().ignores_origins();
    ext.on_with(gate, async move |call: &ToolGate, run: Run| {
        tool.judge_input(call, &run).await
    });

    let to_stop = sessions.clone();
    let jobs = Jobs::new(move |id| {
        let shares = sessions.with_id(id);
        let jobs = shares.iter().flat_map(|session| session.jobs.running());
        let describe = |job: Arc<Job>| RunningJob {
            id: job.id,
            command: job.line.clone(),
        };
        jobs.map(describe).collect()
    });
    ext.provide(jobs.stopped_by(move |id| {
        let shares = to_stop.with_id(id);
        Box::pin(async move {
            for session in shares {
                session.jobs.stop_all();
                session.jobs.wait_for_all().await;
            }
        })
    }));
}

/// Starts the job, and gives its first output.
pub(crate) async fn start(
    sessions: &Arc<Sessions>,
    run: &Run,
    start: Start,
) -> Result<Output, String> {
    if let Some(access) = &start.access {
        access.outlast(run, sessions);
    }
    let session = sessions.get(run);
    let room = tenon_kit::budget::longest_output(run);
    let job = session
        .jobs
        .add(|id| Job::start(id, start, &session, room))?;
    job.wait(MOMENT, None).await;
    session.report_connections(run);
    Ok(job.read(run))
}
