//! `tenon` with no command, on a pseudo-terminal whose screen is read as a terminal would show it.

mod approvals;
mod commands;
mod display;
mod habits;
mod input;
mod modes;
mod picture;
mod questions;
mod runs;

use crate::{
    permissions::{asking, configure_asking},
    pty::Pty,
    support::*,
};

const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const UP: &str = "\x1b[A";

fn talk(sandbox: &Sandbox, args: &[&str]) -> Pty {
    ready(Pty::spawn(sandbox.command(args)))
}

fn ready(mut pty: Pty) -> Pty {
    pty.shows("cost ");
    pty
}

impl Pty {
    fn enter(&mut self, line: &str) -> &mut Self {
        self.press(line).press("\r")
    }

    /// Waits for `text`, and for the work that printed it to end.
    #[track_caller]
    fn settles_on(&mut self, text: &str) -> &mut Self {
        let is_idle = |screen: &str| !screen.contains("Ctrl-C cancels");
        self.until(text, |screen| screen.contains(text) && is_idle(screen))
    }

    /// Waits until a question listens, and answers it.
    #[track_caller]
    fn answers(&mut self, answer: &str) -> &mut Self {
        self.shows(" it?").enter(answer)
    }

    #[track_caller]
    fn leaves(&mut self) -> String {
        self.press(CTRL_D).exits(0);
        self.text()
    }
}

/// What the user's messages in the latest request were.
fn said(sandbox: &Sandbox) -> Vec<String> {
    let messages = sandbox.conversation().into_iter();
    let typed = messages.filter(|(role, _)| role == "user");
    typed.map(|(_, text)| text).collect()
}

/// A command that runs until the test makes the file `go`.
fn held() -> Reply {
    bash("echo started; while [ ! -e go ]; do sleep 0.05; done; echo ended")
}
