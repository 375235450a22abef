//! Writing to stdout and stderr. Text from a model, a tool or a file is shown, never obeyed, and a
//! closed pipe is no error.

pub mod ask;
pub mod browser;
mod call_rows;
pub mod calls;
mod diff;
pub mod elicit;
mod ending;
pub mod markdown;
pub mod news;
pub mod progress;
pub mod screen;
pub mod styled;
pub mod table;
pub mod transcript;
pub mod viewer;

use std::{
    fmt::Display,
    io::{self, ErrorKind, IsTerminal, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use serde::Serialize;
use serde_json::Map;
pub use tenon_text::one_line as line;
use tenon_text::printable;
use tracing::Level;

use crate::{exit::Failure, log};

/// Streamed text has left the cursor in the middle of a line.
static MID_LINE: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub enum Style {
    Bold,
    Dim,
    Good,
    Warning,
    Bad,
}

impl Style {
    /// `text`, made harmless, and coloured if stderr takes colour.
    pub fn paint(self, text: &str) -> String {
        self.paint_if(takes_colour(&io::stderr()), text)
    }

    pub fn paint_if(self, colour: bool, text: &str) -> String {
        let code = match self {
            Self::Bold => 1,
            Self::Dim => 2,
            Self::Good => 32,
            Self::Warning => 33,
            Self::Bad => 31,
        };
        if colour {
            format!("\x1b[{code}m{}\x1b[0m", printable(text))
        } else {
            printable(text).into_owned()
        }
    }
}

pub fn takes_colour(stream: &impl IsTerminal) -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    stream.is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

/// Whether a person can be asked a question.
pub fn is_attended() -> bool {
    io::stderr().is_terminal() && (io::stdin().is_terminal() || ask::keyboard().is_ok())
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

/// Writes someone else's text as whole lines: unchanged for a program, harmless for a terminal.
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

/// Writes a piece of something else to stderr.
pub fn stream_aside(style: Style, text: &str) {
    MID_LINE.store(!text.ends_with('\n'), Ordering::Relaxed);
    write_aside(&style.paint(text));
}

pub fn end_line() {
    if MID_LINE.swap(false, Ordering::Relaxed) {
        if io::stderr().is_terminal() {
            write_aside("\n")
        } else {
            _ = print("\n");
        }
    }
}

/// Writes a line, which the caller has made harmless, to stderr.
pub fn note(line: &str) {
    if io::stderr().is_terminal() && screen::print(&[line, "\n"].concat()) {
        return;
    }
    end_line();
    write_aside(&[line, "\n"].concat());
}

pub fn labelled(style: Style, label: &str, message: &dyn Display) {
    let level = match style {
        Style::Bad => Level::ERROR,
        Style::Warning => Level::WARN,
        _ => Level::INFO,
    };
    if log::as_json(level, "tenon", &message.to_string(), Map::new()) {
        return;
    }
    let label = style.paint(&format!("{label}:"));
    note(&format!("{label} {}", line(&message.to_string(), 4000)));
}

pub fn inform(message: &str) {
    if !log::as_json(Level::INFO, "tenon", message, Map::new()) {
        note(&Style::Dim.paint(message));
    }
}

pub fn warn(message: impl Display) {
    labelled(Style::Warning, "warning", &message);
}

fn write_aside(text: &str) {
    // With stderr closed there is nowhere to say so.
    let _ = io::stderr().write_all(text.as_bytes());
}
