//! Progress bars.

use std::io::{IsTerminal, stderr};

use parking_lot::Mutex;

use super::{end_line, note, screen, styled::Style, write_stderr};

const CELLS: usize = 24;

/// A bar in a terminal; elsewhere, a line for each tenth of the work.
#[derive(Default)]
pub struct Bar {
    /// The stage and the step that were shown last.
    shown: Mutex<Option<(String, u128)>>,
}

impl Bar {
    /// `suffix` is printed after the percentage. Without a terminal, only work that `is_long` is
    /// reported.
    pub fn show(&self, stage: &str, done: u64, total: u64, suffix: &str, is_long: bool) {
        let is_terminal = stderr().is_terminal() && !screen::is_dumb();
        let steps = if is_terminal { 200 } else { 10 };
        let step = (u128::from(done) * steps / u128::from(total.max(1))).min(steps);
        let now = (stage.to_owned(), step);
        if self.shown.lock().replace(now.clone()) == Some(now) {
            return;
        }
        let amount = format!("{}%{suffix}", step * 100 / steps);
        if !is_terminal {
            if is_long {
                note(&format!("{stage}: {amount}"));
            }
        } else if done >= total {
            clear();
        } else {
            let full = step as usize * CELLS / steps as usize;
            let empty = "░".repeat(CELLS - full);
            let full = "█".repeat(full);
            let bar = format!("{stage} {full}{empty} {amount}");
            if !screen::show_progress(Some(Style::DIM.line(&bar))) {
                end_line();
                write_stderr(&format!("\r{bar}\x1b[K"));
            }
        }
    }
}

fn clear() {
    if !screen::show_progress(None) {
        write_stderr("\r\x1b[K");
    }
}

/// For the built-in models.
#[cfg(feature = "local")]
pub fn bar() -> impl Fn(tenon_agent::local::Progress) + Send + Sync {
    use tenon_agent::local::Stage;
    let bar = Bar::default();
    move |progress| {
        let suffix = match progress.stage {
            Stage::Downloading => format!(" of {} MB", progress.total / 1_000_000),
            _ => String::new(),
        };
        let is_long = !matches!(progress.stage, Stage::Loading | Stage::Reading);
        bar.show(
            &progress.stage.to_string(),
            progress.done,
            progress.total,
            &suffix,
            is_long,
        );
    }
}
