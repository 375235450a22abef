//! One command in the background.

use std::{
    io,
    process::Stdio,
    sync::Arc,
    time::{Duration, Instant},
};

use tenon_confine::{Child, Exit};
use tenon_core::{CancellationToken, Output, Run};
use tenon_kit::{
    budget::note,
    shell::{Cleanup, not_started, output_pipe},
};
use tenon_text::one_line;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::ChildStdin,
    sync::watch,
    time::timeout,
};

use super::{Start, unread::Unread};
use crate::network::{Access, Session};

/// How long a job that is stopped gets to save its work.
const GRACE: Duration = Duration::from_secs(1);
/// How long the last output is waited for. An unconfined daemon can hold the pipe open for ever.
const DRAIN: Duration = Duration::from_millis(500);
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Job {
    pub id: u32,
    pub line: String,
    pub is_confined: bool,
    started: Instant,
    stopping: CancellationToken,
    input: tokio::sync::Mutex<Option<ChildStdin>>,
    state: watch::Sender<State>,
}

struct State {
    output: Unread,
    access: Option<Access>,
    /// It may have text from the network, apart from what `access` knows of.
    is_outside: bool,
    /// For the next read.
    remarks: Vec<String>,
    end: Option<End>,
}

struct End {
    how: String,
    is_failure: bool,
}

impl Job {
    pub fn start(
        id: u32,
        start: Start,
        session: &Arc<Session>,
        room: usize,
    ) -> Result<Arc<Self>, String> {
        let broken = |error: io::Error| format!("cannot follow the job: {error}");
        let (reader, writer) = output_pipe().map_err(broken)?;
        let command = start.command.stdin(Stdio::piped());
        let command = command.stdout(writer.try_clone().map_err(broken)?);
        // Into a pipe, Python would print nothing until it exits.
        let command = command.stderr(writer).env("PYTHONUNBUFFERED", "1");
        let mut child = command.spawn().map_err(not_started)?;
        let job = Arc::new(Self {
            id,
            line: start.line,
            is_confined: start.confined,
            started: Instant::now(),
            stopping: CancellationToken::new(),
            input: tokio::sync::Mutex::new(child.stdin.take()),
            state: watch::Sender::new(State {
                output: Unread::new(room),
                is_outside: start.access.is_none(),
                access: start.access,
                remarks: Vec::new(),
                end: None,
            }),
        });
        let supervisor = Supervisor {
            job: job.clone(),
            child,
            cleanup: start.keep,
            session: session.clone(),
        };
        tokio::spawn(supervisor.run(reader));
        Ok(job)
    }

    pub fn is_running(&self) -> bool {
        self.state.borrow().end.is_none()
    }

    /// Asks it to end, and has it killed if it does not.
    pub fn stop(&self) {
        self.stopping.cancel();
    }

    /// Waits at most `limit` for its end, or for `text` in its unread output.
    pub async fn wait(&self, limit: Duration, text: Option<&str>) {
        let is_done = |state: &State| {
            state.end.is_some() || text.is_some_and(|text| state.output.contains(text))
        };
        let mut changes = self.state.subscribe();
        _ = timeout(limit, async { changes.wait_for(is_done).await.is_ok() }).await;
    }

    /// Writes `text` to its input, and then closes that if `is_last`.
    pub async fn write(&self, text: &str, is_last: bool) -> Result<(), String> {
        let id = self.id;
        let closed = || format!("the input of job {id} is closed");
        let mut input = self.input.lock().await;
        let pipe = input.as_mut().ok_or_else(closed)?;
        let mut rest = text.as_bytes();
        match timeout(WRITE_TIMEOUT, pipe.write_all_buf(&mut rest)).await {
            Ok(Ok(())) => {}
            Ok(Err(_)) => return Err(closed()),
            Err(_) => {
                let left = rest.len();
                return Err(format!(
                    "job {id} does not read its input: the last {left} bytes were not written"
                ));
            }
        }
        if is_last {
            *input = None;
        }
        Ok(())
    }

    /// Its output since the last read, and how it stands, as the result of `run`'s call.
    pub fn read(&self, run: &Run) -> Output {
        let mut output = Output::default();
        self.state.send_modify(|state| {
            state.consult_access();
            if state.is_outside {
                run.mark_outside();
            }
            let mut text = state.output.take(state.end.is_some());
            for remark in state.remarks.drain(..) {
                note(&mut text, &remark);
            }
            let id = self.id;
            match &state.end {
                None => note(&mut text, &format!("Job {id} is running.")),
                Some(end) => note(&mut text, &format!("Job {id} has ended: {}.", end.how)),
            }
            output.content = text.into();
            output.is_error = state.end.as_ref().is_some_and(|end| end.is_failure);
        });
        output
    }

    /// For a person. The model still gets these lines at its next read.
    pub fn last_lines(&self, count: usize) -> String {
        self.state.borrow().output.last_lines(count)
    }

    pub fn summary(&self) -> String {
        let status = match (&self.state.borrow().end, self.started.elapsed().as_secs()) {
            (Some(end), _) => end.how.clone(),
            (None, seconds @ ..120) => format!("running for {seconds} s"),
            (None, seconds) => format!("running for {} min", seconds / 60),
        };
        let place = if self.is_confined { "" } else { ", unconfined" };
        let line = one_line(&self.line, 200);
        format!("{}. {line} ({status}{place})", self.id)
    }

    async fn collect(&self, mut reader: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = reader.read(&mut buffer).await {
            let push = |state: &mut State| state.output.push(&buffer[..count]);
            self.state.send_modify(push);
        }
    }
}

impl State {
    fn consult_access(&mut self) {
        if let Some(access) = &self.access {
            self.is_outside |= access.has_connected();
            self.remarks.extend(access.take_remarks());
        }
    }
}

/// Follows a job to its end. Dropping it kills the job.
struct Supervisor {
    job: Arc<Job>,
    // Dropped before `cleanup`, which looks at what it did.
    child: Child,
    cleanup: Cleanup,
    session: Arc<Session>,
}

impl Supervisor {
    async fn run(mut self, reader: impl AsyncRead + Unpin) {
        let exit = self.follow(reader).await;
        let job = self.job;
        let was_stopped = job.stopping.is_cancelled();
        let end = End {
            is_failure: !was_stopped && !exit.as_ref().is_ok_and(|exit| exit.success()),
            how: match exit {
                Ok(_) if was_stopped => "stopped".into(),
                Ok(exit) => exit.to_string(),
                Err(error) => format!("lost ({error})"),
            },
        };
        let mut remarks = self.cleanup.finish().await;
        if self.child.left_running() && !was_stopped {
            remarks.push("What it left running was ended with it: leave out the `&`.".into());
        }
        *job.input.lock().await = None;
        job.state.send_modify(|state| {
            state.consult_access();
            state.access = None;
            state.remarks.extend(remarks);
            state.end = Some(end);
        });
        if self.session.jobs.running().is_empty()
            && let Some(gateway) = self.session.gateway()
        {
            gateway.unpublish_all().await;
        }
    }

    async fn follow(&mut self, reader: impl AsyncRead + Unpin) -> io::Result<Exit> {
        let Self { job, child, .. } = self;
        let ending = async {
            tokio::select! {
                exit = child.wait() => exit,
                () = job.stopping.cancelled() => child.terminate(GRACE).await,
            }
        };
        let reading = job.collect(reader);
        tokio::pin!(ending, reading);
        tokio::select! {
            exit = &mut ending => {
                _ = timeout(DRAIN, reading).await;
                exit
            }
            () = &mut reading => ending.await,
        }
    }
}
