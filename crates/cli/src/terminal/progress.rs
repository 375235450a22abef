//! How far slow work has come.

use std::io::{IsTerminal, stderr};

use parking_lot::Mutex;

use super::{end_line, note, screen, styled::Ink, write_aside};

const CELLS: usize = 24;

/// A bar in a terminal; elsewhere, a line for each tenth of the work.
#[derive(Default)]
pub struct Bar(Mutex<Option<(String, u128)>>);

impl Bar {
    /// `whole` follows the percentage. Work that is not `is_long` gets no lines.
    pub fn show(&self, stage: &str, done: u64, total: u64, whole: &str, is_long: bool) {
        let is_terminal = stderr().is_terminal() && !screen::is_dumb();
        let steps = if is_terminal { 200 } else { 10 };
        let step = (u128::from(done) * steps / u128::from(total.max(1))).min(steps);
        let now = (stage.to_owned(), step);
        if self.0.lock().replace(now.clone()) == Some(now) {
            return;
        }
        let amount = format!("{}%{whole}", step * 100 / steps);
        if !is_terminal {
            if is_long {
                note(&format!("{stage}: {amount}"));
            }
        } else if done >= total {
            clear();
        } else {
            let full = step as usize * CELLS / steps as usize;
            let (full, empty) = ("█".repeat(full), "░".repeat(CELLS - full));
            let bar = format!("{stage} {full}{empty} {amount}");
            if !screen::show_activity(Some(Ink::DIM.line(&bar))) {
                end_line();
                write_aside(&format!("\r{bar}\x1b[K"));
            }
        }
    }
}

fn clear() {
    if !screen::show_activity(None) {
        write_aside("\r\x1b[K");
    }
}

/// For the built-in models.
#[cfg(feature = "local")]
pub fn bar() -> impl Fn(tenon_agent::local::Progress) + Send + Sync {
    use tenon_agent::local::Stage;
    let bar = Bar::default();
    move |at| {
        let whole = match at.stage {
            Stage::Downloading => format!(" of {} MB", at.total / 1_000_000),
            _ => String::new(),
        };
        let is_done_once = !matches!(at.stage, Stage::Loading | Stage::Reading);
        bar.show(
            &at.stage.to_string(),
            at.done,
            at.total,
            &whole,
            is_done_once,
        );
    }
}
