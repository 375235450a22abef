//! One life of a process: its three streams, and its end.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::json;
use tenon_confine::{Child, Exit};
use tenon_text::one_line;
use tokio::{
    io::AsyncWriteExt,
    process::{ChildStderr, ChildStdin, ChildStdout},
    task::JoinSet,
    time::{Instant, timeout},
};

use crate::{
    connection::{Connection, Ending, Stop},
    lines::{Line, Lines},
    peer::{Peer, loggable},
    wire::{self, Incoming, LONGEST_LINE},
};

const LONGEST_LOG_LINE: usize = 8 << 10;
/// How much of stderr a failure quotes.
const LAST_LINES: usize = 6;
const LAST_LINE_WIDTH: usize = 250;
/// The time from a closed stream to the exit that explains it, and from an exit to the streams' end.
const SETTLING: Duration = Duration::from_secs(2);
const TERMINATION: Duration = Duration::from_millis(200);
/// A slow observer reads in gulps, so its input may stand still for this many hang time-outs.
const STALL: u32 = 6;

type LastLines = Arc<Mutex<VecDeque<String>>>;

/// A running process. Dropping it kills the process and all that it started.
pub(crate) struct Life {
    pub connection: Arc<Connection>,
    task: JoinSet<Ending>,
}

impl Life {
    pub fn begin(child: Child, peer: Arc<Peer>, hang_timeout: Duration) -> Self {
        let connection = Connection::new(peer);
        let mut task = JoinSet::new();
        task.spawn(attend(child, connection.clone(), hang_timeout));
        Self { connection, task }
    }

    /// Waits until the process is gone. Cancel safe.
    pub async fn ended(&mut self) -> Ending {
        match self.task.join_next().await {
            Some(Ok(ending)) => ending,
            _ => self.connection.end("was shut down", ""),
        }
    }

    /// Lets it finish and exit, and ends it if that takes longer than `grace`.
    pub async fn shut_down(mut self, grace: Duration) {
        let connection = self.connection.clone();
        let began = Instant::now();
        if connection.sent_events() {
            // Until it has worked through its events, it may need its input for callbacks.
            _ = timeout(grace * 3 / 4, connection.request("ping", json!({}), None)).await;
        }
        connection
            .outbox
            .send(wire::call(None, "shutdown", &json!({})));
        connection.stop("was shut down", grace.saturating_sub(began.elapsed()));
        connection.outbox.close();
        self.ended().await;
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        self.connection.end("was shut down", "");
    }
}

async fn attend(mut child: Child, connection: Arc<Connection>, hang_timeout: Duration) -> Ending {
    let mut readers = JoinSet::new();
    let mut writer = JoinSet::new();
    let last_lines = LastLines::default();
    if let Some(stdin) = child.stdin.take() {
        let stall = hang_timeout.saturating_mul(STALL);
        writer.spawn(write(stdin, connection.clone(), stall));
    }
    if let Some(stdout) = child.stdout.take() {
        readers.spawn(read(stdout, connection.clone()));
    }
    if let Some(stderr) = child.stderr.take() {
        readers.spawn(log(stderr, connection.peer.clone(), last_lines.clone()));
    }
    let stop = tokio::select! {
        _ = child.wait() => None,
        stop = connection.stopped() => Some(stop),
        () = connection.hung(hang_timeout) => Some(Stop {
            why: format!("hung (it answered nothing for {hang_timeout:?})"),
            patience: Duration::ZERO,
        }),
    };
    let did = match stop {
        Some(stop) if timeout(stop.patience, child.wait()).await.is_err() => {
            _ = child.terminate(TERMINATION).await;
            stop.why
        }
        _ => match child.wait().await {
            Ok(Exit::Code(code)) => format!("ended with exit code {code}"),
            Ok(exit) => format!("was {exit}"),
            Err(error) => format!("cannot be waited for: {error}"),
        },
    };
    // Its last answer and its last words may still be in the pipes.
    _ = timeout(SETTLING, readers.join_all()).await;
    let stderr = last_lines.lock().make_contiguous().join(" | ");
    connection.end(&did, &stderr)
}

async fn write(mut stdin: ChildStdin, connection: Arc<Connection>, stall: Duration) {
    while let Some(line) = connection.outbox.next().await {
        let mut rest = line.as_slice();
        while !rest.is_empty() {
            match timeout(stall, stdin.write(rest)).await {
                Ok(Ok(written @ 1..)) => rest = &rest[written..],
                Ok(_) => return connection.stop("closed its stdin", SETTLING),
                // Whoever waits has a time limit of their own.
                Err(_) if connection.is_awaited() => {}
                Err(_) => {
                    let why = format!("hung (it read nothing for {stall:?})");
                    return connection.stop(why, Duration::ZERO);
                }
            }
        }
    }
}

async fn read(stdout: ChildStdout, connection: Arc<Connection>) {
    let extension = connection.peer.guest.name.as_str();
    let mut lines = Lines::new(stdout, LONGEST_LINE);
    while let Some(line) = lines.next().await {
        let (line, incoming) = match line {
            Line::Whole(line) if line.trim_ascii().is_empty() => continue,
            Line::Whole(line) => (line, wire::parse(line)),
            Line::Cut(start) if wire::is_object(start) => {
                let why = format!("wrote a line of more than {} MiB", LONGEST_LINE >> 20);
                (start, Incoming::Broken(why))
            }
            Line::Cut(start) => (start, Incoming::Stray),
        };
        match incoming {
            Incoming::Answer { id, result } => connection.answered(id, result),
            Incoming::Callback { id, method, params } => {
                connection.called_back(id, method, params, line.len()).await;
            }
            Incoming::Broken(did) => {
                tracing::warn!(extension, "the process {did}");
                connection.fail_all(&format!("the process {did}"));
            }
            Incoming::Stray => {
                tracing::warn!(extension, "not a message, on stdout: {}", text_of(line));
            }
        }
    }
    connection.stop("closed its stdout", SETTLING);
}

async fn log(stderr: ChildStderr, peer: Arc<Peer>, last_lines: LastLines) {
    let mut lines = Lines::new(stderr, LONGEST_LOG_LINE);
    while let Some(Line::Whole(line) | Line::Cut(line)) = lines.next().await {
        let text = text_of(line);
        if text.is_empty() {
            continue;
        }
        let seen = &peer.has_seen_unreleased;
        if seen.load(std::sync::atomic::Ordering::SeqCst) {
            tracing::debug!(extension = peer.guest.name, "{text}")
        } else {
            tracing::info!(extension = peer.guest.name, "{text}")
        }
        let mut last = last_lines.lock();
        if last.len() == LAST_LINES {
            last.pop_front();
        }
        last.push_back(one_line(&text, LAST_LINE_WIDTH));
    }
}

fn text_of(line: &[u8]) -> String {
    let start = &line[..line.len().min(LONGEST_LOG_LINE)];
    loggable(&String::from_utf8_lossy(start.trim_ascii_end()))
}
