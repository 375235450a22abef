//! Running one command line to its end.

use std::{io, process::Stdio, time::Duration};

use tenon_confine::{Command, Error, Exit};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    sync::{Notify, oneshot},
};

use super::output::{Ends, Progress};

/// Long enough for the likes of `> >(tee log)` to finish writing after the shell has exited.
const LINGER: Duration = Duration::from_millis(200);

/// What came of a command.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished {
    /// Its two streams, merged. Of long output, the start and the end.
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

/// Runs `shell` for at most `limit` and `most_output` bytes, or until `stop` is ready, passing its
/// output to `show` as it comes. Dropping the future kills the command.
pub async fn run<Shown: Future<Output = ()>>(
    shell: Command,
    limit: Duration,
    most_output: u64,
    stop: impl Future<Output = ()>,
    show: impl Fn(String) -> Shown,
) -> Result<Finished, String> {
    let broken = |error: io::Error| format!("cannot follow the command: {error}");
    // One pipe for both streams keeps their lines in order.
    let (reader, writer) = output_pipe().map_err(broken)?;
    let shell = shell.stdout(writer.try_clone().map_err(broken)?);
    let shell = shell.stderr(Stdio::from(writer)).linger(LINGER);
    let mut child = shell.spawn().map_err(not_started)?;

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
        let output = collect(&mut reader, on_exit, show).await?;
        let is_more = reader.limit() == 0 && has_more(reader.get_mut()).await;
        if is_more {
            flooded.notify_one();
        }
        // The pipe stays open, so that the command does not go on to report a broken one.
        Ok((output, is_more, reader))
    };
    let (exit, (output, wrote_too_much, _)) = tokio::try_join!(wait, read).map_err(broken)?;
    Ok(Finished {
        text: output.into_text(),
        exit,
        wrote_too_much,
        stopped,
        left_running: child.left_running(),
    })
}

async fn has_more(reader: &mut (impl AsyncRead + Unpin)) -> bool {
    reader.read_u8().await.is_ok()
}

fn not_started(error: Error) -> String {
    match &error {
        Error::Start { source, .. } if source.kind() == io::ErrorKind::ArgumentListTooLong => {
            "the command is too long for the system; save it with write_file and run that".into()
        }
        _ => error.to_string(),
    }
}

#[cfg(unix)]
fn output_pipe() -> io::Result<(impl AsyncRead + Unpin, io::PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    let reader = tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into())?;
    Ok((reader, writer))
}

#[cfg(not(unix))]
fn output_pipe() -> io::Result<(tokio::io::Empty, io::PipeWriter)> {
    Err(io::Error::other(
        "the shell needs Unix; on Windows, use WSL",
    ))
}

/// Reads to the end of the output. A daemon can hold the pipe open for ever, so once the command
/// has exited, this takes only what is already there.
async fn collect<Shown: Future<Output = ()>>(
    mut reader: impl AsyncRead + Unpin,
    on_exit: oneshot::Receiver<()>,
    show: impl Fn(String) -> Shown,
) -> io::Result<Ends> {
    /// The most that a pipe can hold.
    const BUFFERED: u64 = 1 << 20;
    let mut ends = Ends::default();
    let mut progress = Progress::new();
    let mut buffer = vec![0; 64 << 10];
    let mut running = Some(on_exit);
    let mut reader = (&mut reader).take(u64::MAX);
    let mut last_call = tokio::time::Instant::now();
    loop {
        let count = match &mut running {
            Some(on_exit) => tokio::select! {
                count = reader.read(&mut buffer) => count?,
                _ = on_exit => {
                    (running, last_call) = (None, tokio::time::Instant::now() + LINGER);
                    reader.set_limit(BUFFERED);
                    continue;
                }
            },
            None => tokio::time::timeout_at(last_call, reader.read(&mut buffer))
                .await
                .unwrap_or(Ok(0))?,
        };
        if count == 0 {
            return Ok(ends);
        }
        ends.push(&buffer[..count]);
        let text = progress.push(&buffer[..count]);
        if !text.is_empty() {
            show(text).await;
        }
    }
}
