//! Questions for the person at the terminal.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal},
};

use tenon_agent::{ApprovalRequest, Decision};
use tokio::sync::{Mutex, oneshot};

use super::{Style, calls, end_line, note, screen, write_stderr};

/// The user that the journal records as having answered.
pub const LOCAL_USER: &str = "local";

/// The terminal itself, for when stdin is a pipe.
pub(super) fn keyboard() -> io::Result<File> {
    File::open(if cfg!(windows) { "CONIN$" } else { "/dev/tty" })
}

/// Shows the call, and asks. `None` if the terminal has closed.
pub async fn approval(request: &ApprovalRequest) -> Option<Decision> {
    // Calls that run side by side ask one at a time.
    static TURN: Mutex<()> = Mutex::const_new(());
    let _turn = TURN.lock().await;
    let _paused = screen::Pause::begin();
    note(&calls::question(request));
    let answer = read_answer("Allow it? [y/N, or a reason to refuse]").await?;
    Some(match answer.to_lowercase().as_str() {
        yes if is_yes(yes) => Decision::approve(LOCAL_USER),
        no if no.is_empty() || is_no(no) => Decision::deny(LOCAL_USER),
        _ => Decision::deny(LOCAL_USER).because(answer),
    })
}

pub async fn yes_or_no(question: &str) -> Option<bool> {
    let answer = read_answer(&format!("{question} [y/N]")).await?;
    Some(is_yes(&answer.to_lowercase()))
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer, "y" | "yes" | "是" | "好")
}

pub fn is_no(answer: &str) -> bool {
    matches!(answer, "n" | "no" | "否" | "不")
}

/// Reads one line. `None` if the terminal has closed.
pub async fn read_answer(question: &str) -> Option<String> {
    end_line();
    // Discards what was typed before the question appeared, so that it cannot answer it.
    #[cfg(unix)]
    let _ = rustix::termios::tcflush(io::stderr(), rustix::termios::QueueSelector::IFlush);
    write_stderr(&format!("{} ", Style::BOLD.paint(question)));
    let (sender, answer) = oneshot::channel();
    let reader = std::thread::Builder::new().spawn(move || {
        let mut line = Vec::new();
        let read = if io::stdin().is_terminal() {
            io::stdin().lock().read_until(b'\n', &mut line)
        } else {
            keyboard().and_then(|keys| BufReader::new(keys).read_until(b'\n', &mut line))
        };
        if read.is_ok_and(|length| length > 0) {
            let _ = sender.send(String::from_utf8_lossy(&line).trim().to_owned());
        }
    });
    reader.ok()?;
    answer.await.inspect_err(|_| write_stderr("\n")).ok()
}
