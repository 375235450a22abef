//! Runs one command to its end.

use std::{io, path::Path, process::Stdio, time::Duration};

use tenon_confine::{Command, Exit, Limit};
use tenon_text::encoding_rs::UTF_8;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    time::sleep,
};

use crate::{handler::Handler, scripts};

/// Room for an `updatedInput` that holds a whole file.
const MOST_STDOUT: usize = 8 << 20;
const MOST_STDERR: usize = 64 << 10;
/// What a command put in the background gets this long to finish.
const LINGER: Duration = Duration::from_millis(250);
/// A daemon may hold the pipes open for ever; what the command itself wrote is there by then.
const DRAIN: Duration = Duration::from_millis(500);

pub(crate) struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// An error means that the command gave no answer. Dropping the future kills it.
pub(crate) async fn launch(
    command: Command,
    handler: &Handler,
    project: &Path,
    input: &[u8],
    mask: &(dyn Fn(&str) -> String + Sync),
) -> Result<Output, String> {
    let mut child = command.spawn().map_err(|error| error.to_string())?;
    let stdin = child.stdin.take();
    let stdout = child.stdout.take();
    let stderr = child.stderr.take();
    let mut out = Vec::new();
    let mut err = Vec::new();
    let exit = {
        let feed = async {
            if let Some(mut stdin) = stdin {
                // Many hooks never read their input.
                let _ = stdin.write_all(input).await;
            }
        };
        let mut pipes = std::pin::pin!(async {
            let stdout = drain(stdout, &mut out, MOST_STDOUT + 1);
            let (_, out, err) = tokio::join!(feed, stdout, drain(stderr, &mut err, MOST_STDERR));
            out.and(err)
        });
        let mut wait = std::pin::pin!(child.wait_timeout(handler.timeout));
        tokio::select! {
            read = &mut pipes => read.and(wait.await),
            exit = &mut wait => tokio::select! {
                biased;
                read = pipes => read.and(exit),
                () = sleep(DRAIN) => exit,
            },
        }
    };
    // Masked while it is whole, since half a secret would not be recognised.
    let stderr = mask(String::from_utf8_lossy(&err).trim());
    let stderr_line = || tenon_text::one_line(&stderr, 300);
    let code = match exit.map_err(|error| format!("cannot follow it: {error}"))? {
        Exit::Code(code @ (126 | 127)) => {
            let why = scripts::with_crlf_shebang(handler, project)
                .map_or_else(stderr_line, |script| {
                    format!("{} has CRLF line ends: save it with LF", script.display())
                });
            return Err(format!("it cannot be run (exit code {code}): {why}"));
        }
        // A shell reports a child's death by a signal in this way.
        Exit::Code(code @ 129..=159) => return Err(format!("ended by signal {}", code - 128)),
        Exit::Code(code) => code,
        Exit::Limit(Limit::Time) => return Err(format!("timed out after {:?}", handler.timeout)),
        other => return Err(other.to_string()),
    };
    // Interpreters say this with codes of their own: Node with 1, Python with 2.
    if code != 0
        && let Some(script) = scripts::missing(handler, project, &stderr)
    {
        return Err(format!("there is no script {}", script.display()));
    }
    if out.len() > MOST_STDOUT && code != 2 {
        return Err(format!("it printed more than {} MiB", MOST_STDOUT >> 20));
    }
    // PowerShell may print UTF-16, with a byte order mark.
    let stdout = tenon_text::decode_as(&out, UTF_8).text;
    Ok(Output {
        code,
        stdout: stdout.trim_start_matches('\u{feff}').trim().to_owned(),
        stderr,
    })
}

/// The handler's command, to start in `project`.
pub(crate) fn command(handler: &Handler, project: &Path) -> Command {
    let mut command = program(handler, project);
    if let Some(home) = handler.home.as_ref().filter(|it| it.root != it.folder) {
        command = command.env(scripts::MAIN_PROJECT, &home.root);
    }
    for (name, folder) in handler.plugin.iter().flat_map(|it| it.variables()) {
        command = command.env(name, folder);
    }
    if handler.has_safe_path {
        command = command.env("PYTHONSAFEPATH", "1");
    }
    command
        .current_dir(project)
        .env("CLAUDE_PROJECT_DIR", project)
        .env("PWD", project)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .linger(LINGER)
}

fn program(handler: &Handler, project: &Path) -> Command {
    if let Some(args) = &handler.args {
        let project = project.to_string_lossy();
        let filled = |text: &String| {
            let text = text.replace("${CLAUDE_PROJECT_DIR}", &project);
            let of_plugin = handler.plugin.as_ref().map(|plugin| plugin.fill(&text));
            of_plugin.unwrap_or(text)
        };
        return Command::new(filled(&handler.command)).args(args.iter().map(filled));
    }
    // `sh` is bash on macOS, so commands that were written there count on it.
    let shell = if Path::new("/bin/bash").exists() {
        Command::new("/bin/bash").arg("--norc")
    } else {
        Command::new("/bin/sh")
    };
    shell.args(["-c", "--", &handler.command])
}

/// Keeps the first `most` bytes, and reads the rest so that the command does not block.
async fn drain(
    pipe: Option<impl AsyncRead + Unpin>,
    kept: &mut Vec<u8>,
    most: usize,
) -> io::Result<()> {
    let Some(mut pipe) = pipe else {
        return Ok(());
    };
    let mut buffer = vec![0; 16 << 10];
    loop {
        match pipe.read(&mut buffer).await? {
            0 => return Ok(()),
            count => kept.extend(&buffer[..count.min(most - kept.len())]),
        }
    }
}
