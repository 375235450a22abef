//! The built-in model's progress.

use std::io::{IsTerminal, stderr};

use parking_lot::Mutex;
use tenon_agent::local::{Progress, Stage};

use super::{end_line, note, screen, styled::Ink, write_aside};

const CELLS: usize = 24;

/// A bar in a terminal; elsewhere, a line for each tenth of the work that is done once.
pub fn bar() -> impl Fn(Progress) + Send + Sync {
    let shown = Mutex::new(None);
    move |at| {
        let is_terminal = stderr().is_terminal() && !screen::is_dumb();
        let steps = if is_terminal { 200 } else { 10 };
        let step = (u128::from(at.done) * steps / u128::from(at.total.max(1))).min(steps);
        if shown.lock().replace((at.stage, step)) == Some((at.stage, step)) {
            return;
        }
        let mut amount = format!("{}%", step * 100 / steps);
        if at.stage == Stage::Downloading {
            amount += &format!(" of {} MB", at.total / 1_000_000);
        }
        if !is_terminal {
            if !matches!(at.stage, Stage::Loading | Stage::Reading) {
                note(&format!("{}: {amount}", at.stage));
            }
        } else if at.done >= at.total {
            if !screen::show_activity(None) {
                write_aside("\r\x1b[K");
            }
        } else {
            let full = step as usize * CELLS / steps as usize;
            let (full, empty) = ("█".repeat(full), "░".repeat(CELLS - full));
            let bar = format!("{} {full}{empty} {amount}", at.stage);
            if !screen::show_activity(Some(Ink::DIM.line(&bar))) {
                end_line();
                write_aside(&format!("\r{bar}\x1b[K"));
            }
        }
    }
}
