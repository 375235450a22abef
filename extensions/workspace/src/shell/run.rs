//! Running one command line to its end.

use std::{io, process::Stdio, time::Duration};

use tenon_confine::{Child, Command, Error, Exit, Limit};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    sync::oneshot,
};

use super::output::{Ends, Progress};
use crate::budget::note;

/// Long enough for the likes of `> >(tee log)` to finish writing after the shell has exited.
const LINGER: Duration = Duration::from_millis(200);

pub(super) struct Finished {
    pub(super) report: String,
    pub(super) exit: Exit,
}

/// Runs `shell`, passing its output to `show` as it comes. Dropping the future kills the command.
pub(super) async fn run<Shown: Future<Output = ()>>(
    shell: Command,
    limit: Duration,
    show: impl Fn(String) -> Shown,
) -> Result<Finished, String> {
    let broken = |error: io::Error| format!("cannot follow the command: {error}");
    // One pipe for both streams keeps their lines in order.
    let (reader, writer) = output_pipe().map_err(broken)?;
    let shell = shell.stdout(writer.try_clone().map_err(broken)?);
    let shell = shell.stderr(Stdio::from(writer)).linger(LINGER);
    let mut child = shell.spawn().map_err(not_started)?;

    let (exited, on_exit) = oneshot::channel();
    let wait = async {
        let exit = child.wait_timeout(limit).await;
        drop(exited);
        exit
    };
    let (exit, output) = tokio::try_join!(wait, collect(reader, on_exit, show)).map_err(broken)?;
    Ok(Finished {
        report: report(output.into_text(), exit, &child, limit),
        exit,
    })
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
    let (mut ends, mut progress) = (Ends::default(), Progress::new());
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

fn report(mut text: String, exit: Exit, child: &Child, limit: Duration) -> String {
    if exit == Exit::Limit(Limit::Time) {
        let seconds = limit.as_secs_f64();
        note(
            &mut text,
            &format!("The command timed out after {seconds} s and was ended."),
        );
        return text;
    }
    if !exit.success() || text.is_empty() {
        note(&mut text, &exit.to_string());
    }
    if child.left_running() {
        let advice = "To keep one running, start it with `setsid -f COMMAND >LOG 2>&1`.";
        note(
            &mut text,
            &format!("Background processes were ended with the shell. {advice}"),
        );
    }
    text
}
