//! Writing to stdout and stderr. Escape sequences in text from a model, a tool or a file are made
//! visible instead of reaching the terminal. A closed pipe is not an error.

pub mod always;
pub mod ask;
pub mod browser;
mod call_rows;
pub mod calls;
pub mod custom_events;
pub mod diff;
pub mod markdown;
pub mod notices;
pub mod printer;
pub mod progress;
pub mod questions;
pub mod screen;
mod shown_failures;
pub mod styled;
pub mod table;
pub mod transcript;

use std::{
    fmt::Display,
    io::{self, ErrorKind, IsTerminal, Write},
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use serde::Serialize;
use serde_json::Map;
pub use styled::Style;
use tenon_text::{one_line, printable};
use tracing::Level;

use crate::{exit::Failure, log};

const LONG_WORK: Duration = Duration::from_secs(10);

/// Streamed text has left the cursor in the middle of a line.
static MID_LINE: AtomicBool = AtomicBool::new(false);

pub fn takes_colour(stream: &impl IsTerminal) -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    stream.is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

/// Whether a person can be asked a question.
pub fn can_ask() -> bool {
    io::stderr().is_terminal() && (io::stdin().is_terminal() || ask::keyboard().is_ok())
}

/// Rings the bell, which a terminal turns into a sound, a mark on its tab or a notification.
pub fn ring() {
    if io::stderr().is_terminal() {
        write_stderr("\x07");
    }
}

/// Rings if work that has just ended took so long that its person may have turned away.
pub fn ring_if_long(began: Instant) {
    if began.elapsed() >= LONG_WORK {
        ring();
    }
}

/// Writes to stdout, as it is.
pub fn print(text: &str) -> Result<(), Failure> {
    if screen::print(text) {
        return Ok(());
    }
    let mut stdout = io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::failed(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints untrusted text and ends the line. It is escaped for a terminal, and unchanged for a pipe.
pub fn print_text(text: &str) -> Result<(), Failure> {
    let text = if io::stdout().is_terminal() {
        printable(text)
    } else {
        text.into()
    };
    let end = if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    print(&[&text, end].concat())
}

pub fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    print_text(&serde_json::to_string(value).map_err(Failure::failed)?)
}

/// Writes a piece of the answer to a terminal.
pub fn stream(text: &str) -> Result<(), Failure> {
    MID_LINE.store(!text.ends_with('\n'), Ordering::Relaxed);
    print(&printable(text))
}

/// Writes a piece of thinking or of a tool's progress to stderr.
pub fn stream_stderr(style: Style, text: &str) {
    MID_LINE.store(!text.ends_with('\n'), Ordering::Relaxed);
    write_stderr(&style.paint(text));
}

/// Ends the line that streamed text has left open, if any.
pub fn end_line() {
    if MID_LINE.swap(false, Ordering::Relaxed) {
        if io::stderr().is_terminal() {
            write_stderr("\n")
        } else {
            _ = print("\n");
        }
    }
}

/// Writes a line to stderr. The caller has escaped any untrusted text in it.
pub fn note(line: &str) {
    if io::stderr().is_terminal() && screen::print(&[line, "\n"].concat()) {
        return;
    }
    end_line();
    write_stderr(&[line, "\n"].concat());
}

/// Writes `label: message` to stderr, or a JSON line if that is the log's format.
pub fn labelled(level: Level, label: &str, message: &dyn Display) {
    let message = tenon_kit::secrets::mask_log_line(message.to_string());
    if log::as_json(level, "tenon", &message, Map::new()) {
        return;
    }
    let style = if level == Level::ERROR {
        Style::RED
    } else {
        Style::YELLOW
    };
    let label = style.paint(&format!("{label}:"));
    note(&format!("{label} {}", one_line(&message, 4000)));
}

pub fn error(message: impl Display) {
    labelled(Level::ERROR, "error", &message);
}

pub fn inform(message: &str) {
    if !log::as_json(Level::INFO, "tenon", message, Map::new()) {
        note(&Style::DIM.paint(message));
    }
}

pub fn warn(message: impl Display) {
    labelled(Level::WARN, "warning", &message);
}

fn write_stderr(text: &str) {
    // With stderr closed there is nowhere to say so.
    let _ = io::stderr().write_all(text.as_bytes());
}
