//! Questions for the person at the terminal.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal},
};

use tenon_agent::{ApprovalRequest, Decision, UserQuestion};
use tokio::sync::{Mutex, oneshot};

use super::{
    Style,
    always::{Offer, place},
    calls, end_line, note, questions, ring, screen, warn, write_stderr,
};

/// The user that the journal records as having answered.
pub const LOCAL_USER: &str = "local";

/// The terminal itself, for when stdin is a pipe.
pub(super) fn keyboard() -> io::Result<File> {
    File::open(if cfg!(windows) { "CONIN$" } else { "/dev/tty" })
}

/// Shows the call or the extension's question, and asks. `None` if the terminal has closed.
pub async fn approval(request: &ApprovalRequest) -> Option<Decision> {
    // Calls that run side by side ask one at a time.
    static TURN: Mutex<()> = Mutex::const_new(());
    let _turn = TURN.lock().await;
    if let Some(question) = &request.question {
        return answer(request, question).await;
    }
    let offer = Offer::of(request);
    if let Some(offer) = &offer
        && let Some(decision) = offer.saved_meanwhile().await
    {
        return Some(decision);
    }
    let _paused = screen::Pause::begin();
    note(&calls::question(request));
    ring();
    let mut keys = "y/N".to_owned();
    if let Some(offer) = &offer {
        let rules = offer.rules.join(" and ");
        for (key, lasting) in offer.choices() {
            note(&format!(
                "  {key}  always: allow {rules} {}",
                place(*lasting)
            ));
            keys += &format!("/{key}");
        }
    }
    let answer = read_answer(&format!("Allow it? [{keys}, or a reason to refuse]")).await?;
    let lower = answer.to_lowercase();
    if let Some(offer) = &offer
        && let Some(lasting) = offer.chosen(&lower)
    {
        offer.save(lasting).await.unwrap_or_else(warn);
        return Some(offer.approval());
    }
    Some(match lower.as_str() {
        yes if is_yes(yes) => Decision::approve(LOCAL_USER),
        no if no.is_empty() || is_no(no) => Decision::deny(LOCAL_USER),
        _ => Decision::deny(LOCAL_USER).because(answer),
    })
}

async fn answer(request: &ApprovalRequest, question: &UserQuestion) -> Option<Decision> {
    let _paused = screen::Pause::begin();
    note(&calls::question(request));
    ring();
    loop {
        let typed = read_answer(questions::prompt(question)).await?;
        match questions::take_answer(question, &typed) {
            Ok(decision) => return Some(decision),
            Err(why) => warn(why),
        }
    }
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
