//! Running one program to its end.

use std::{io, process::Stdio, time::Duration};

use futures_util::future::BoxFuture;
use tenon_confine::{Command, Error, Exit};
use tenon_core::Run;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    sync::{Notify, oneshot},
};

use super::output::{HeadAndTail, Progress};
use crate::budget::longest_output;

/// Long enough for the likes of `> >(tee log)` to finish writing after the shell has exited.
const LINGER: Duration = Duration::from_millis(200);

/// What came of a command.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished {
    /// Its two streams, merged. Past [`longest_output`], the start and the end.
    pub text: String,
    /// How it ended.
    pub exit: Exit,
    /// It was ended for writing too much.
    pub wrote_too_much: bool,
    /// It was ended because the caller said so.
    pub stopped: bool,
    /// Processes that it left behind had to be ended.
    pub left_running: bool,
}

/// Runs `command` for at most `limit` and `most_output` bytes, or until `stop` is ready. Its output
/// is shown as the run's progress. Dropping the future kills the command.
pub async fn run_to_end(
    run: &Run,
    command: Command,
    limit: Duration,
    most_output: u64,
    stop: BoxFuture<'_, ()>,
) -> Result<Finished, String> {
    let broken = |error: io::Error| format!("cannot follow the command: {error}");
    // One pipe for both streams keeps their lines in order.
    let (reader, writer) = output_pipe().map_err(broken)?;
    let command = command.stdout(writer.try_clone().map_err(broken)?);
    let command = command.stderr(Stdio::from(writer)).linger(LINGER);
    let mut child = command.spawn().map_err(not_started)?;

    let (exited, on_exit) = oneshot::channel();
    let flooded = Notify::new();
    let mut stopped = false;
    let wait = async {
        let exit = tokio::select! {
            exit = child.wait_timeout(limit) => exit,
            () = flooded.notified() => child.terminate(Duration::ZERO).await,
            () = stop => {
                stopped = true;
                child.terminate(Duration::ZERO).await
            }
        };
        drop(exited);
        exit
    };
    let read = async {
        let mut reader = reader.take(most_output);
        let output = collect(&mut reader, on_exit, run).await?;
        let has_more = reader.limit() == 0 && reader.get_mut().read_u8().await.is_ok();
        if has_more {
            flooded.notify_one();
        }
        // The pipe stays open, so that the command does not go on to report a broken one.
        Ok((output, has_more, reader))
    };
    let (exit, (mut output, wrote_too_much, _)) = tokio::try_join!(wait, read).map_err(broken)?;
    Ok(Finished {
        text: output.take_text(),
        exit,
        wrote_too_much,
        stopped,
        left_running: child.left_running(),
    })
}

/// Words for the model on why a command did not start.
pub fn not_started(error: Error) -> String {
    match &error {
        Error::Start { source, .. } if source.kind() == io::ErrorKind::ArgumentListTooLong => {
            "the command is too long for the system; save it with write_file and run that".into()
        }
        _ => error.to_string(),
    }
}

/// A pipe for a command's output: the end to read, and the end to give it.
#[cfg(unix)]
pub fn output_pipe() -> io::Result<(impl AsyncRead + Unpin + Send + 'static, io::PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    let reader = tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into())?;
    Ok((reader, writer))
}

/// There is none on this system.
#[cfg(not(unix))]
pub fn output_pipe() -> io::Result<(tokio::io::Empty, io::PipeWriter)> {
    Err(io::Error::other(
        "the shell needs Unix; on Windows, use WSL",
    ))
}

/// Reads to the end of the output. A daemon can hold the pipe open for ever, so once the command
/// has exited, this takes only what is already there.
async fn collect(
    mut reader: impl AsyncRead + Unpin,
    on_exit: oneshot::Receiver<()>,
    run: &Run,
) -> io::Result<HeadAndTail> {
    /// The most that a pipe can hold.
    const BUFFERED: u64 = 1 << 20;
    let mut output = HeadAndTail::new(longest_output(run));
    let mut progress = Progress::new();
    let mut buffer = vec![0; 64 << 10];
    let mut running = Some(on_exit);
    let mut reader = (&mut reader).take(u64::MAX);
    let mut deadline = tokio::time::Instant::now();
    loop {
        let count = match &mut running {
            Some(on_exit) => tokio::select! {
                count = reader.read(&mut buffer) => count?,
                _ = on_exit => {
                    running = None;
                    deadline = tokio::time::Instant::now() + LINGER;
                    reader.set_limit(BUFFERED);
                    continue;
                }
            },
            None => tokio::time::timeout_at(deadline, reader.read(&mut buffer))
                .await
                .unwrap_or(Ok(0))?,
        };
        if count == 0 {
            return Ok(output);
        }
        output.push(&buffer[..count]);
        let text = progress.push(&buffer[..count]);
        if !text.is_empty() {
            run.progress(text).await;
        }
    }
}
