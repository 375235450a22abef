//! Finished output is printed once, into the terminal's own scrollback. Below it is a live region,
//! which is redrawn. Any thread may print: the region is erased first and drawn again after.

use std::{
    fmt::Write as _,
    io::{Write, stdout},
    time::Duration,
};

use parking_lot::Mutex;

use super::{styled::Line, takes_colour};

const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

static SCREEN: Mutex<Option<Screen>> = Mutex::new(None);

/// The rows that are still changing. They must be narrower than the window.
#[derive(Clone, Default, PartialEq)]
pub struct LiveRegion {
    pub rows: Vec<Line>,
    /// The cursor's row and column. With `None` it is hidden, on the last row.
    pub cursor: Option<(usize, usize)>,
}

#[derive(Default)]
struct Screen {
    colour: bool,
    /// The terminal cannot move its cursor, so there is no live region, only a prompt.
    is_dumb: bool,
    is_paused: bool,
    wanted: LiveRegion,
    /// A progress bar, shown above the live region.
    progress: Option<Line>,
    drawn: LiveRegion,
    size: (usize, usize),
    /// How many rows were printed since [`checkpoint`], as long as they can still be erased.
    erasable_rows: Option<usize>,
}

/// The screen is in use until this is dropped.
pub struct Guard(());

impl Guard {
    pub fn begin() -> Self {
        *SCREEN.lock() = Some(Screen {
            colour: takes_colour(&stdout()),
            is_dumb: is_dumb(),
            ..Screen::default()
        });
        Self(())
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        release();
    }
}

/// Removes the live region for good. Returns false if a thread is stuck writing.
pub fn release() -> bool {
    let Some(mut slot) = SCREEN.try_lock_for(LOCK_TIMEOUT) else {
        return false;
    };
    if let Some(mut screen) = slot.take() {
        screen.is_paused = true;
        screen.paint("");
    }
    true
}

/// Whether the screen stays locked, as it does when a thread panics while drawing.
pub fn is_being_drawn() -> bool {
    SCREEN.try_lock_for(LOCK_TIMEOUT).is_none()
}

/// Hides the live region until it is dropped, so that other code can use the terminal.
pub struct Pause(());

impl Pause {
    pub fn begin() -> Self {
        set_paused(true);
        Self(())
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        set_paused(false);
    }
}

fn set_paused(is_paused: bool) {
    with_screen(|screen| {
        screen.is_paused = is_paused;
        screen.erasable_rows = None;
        screen.paint("");
    });
}

pub fn is_dumb() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}

/// The columns that a row may fill, and the rows. The last column stays free, since terminals
/// disagree about what comes after it.
pub fn size() -> (usize, usize) {
    let size = crossterm::terminal::window_size().map(|size| (size.columns, size.rows));
    #[cfg(windows)]
    let size = size.or_else(|_| crossterm::terminal::size());
    match size {
        Ok((columns @ 1.., rows @ 1..)) => (usize::from(columns.max(2)) - 1, rows.into()),
        _ => (79, 24),
    }
}

fn with_screen<T>(change: impl FnOnce(&mut Screen) -> T) -> Option<T> {
    SCREEN.lock().as_mut().map(change)
}

/// Prints `finished`, and shows `live` under it.
pub fn draw(finished: &[Line], live: LiveRegion) {
    with_screen(|screen| {
        if finished.is_empty() && live == screen.wanted && size() == screen.size {
            return;
        }
        let mut text = String::new();
        for line in finished {
            text = text + &line.render(screen.colour) + "\n";
        }
        if let Some(rows) = &mut screen.erasable_rows {
            let columns = screen.size.0 + 1;
            *rows += finished
                .iter()
                .map(|line| line.hard_wrap(columns).len())
                .sum::<usize>();
        }
        screen.wanted = live;
        screen.paint(&text);
    });
}

/// Prints `finished` above the live region as it is.
pub fn append(finished: &[Line]) {
    if let Some(live) = with_screen(|screen| screen.wanted.clone()) {
        draw(finished, live);
    }
}

/// Prints escaped lines above the live region. Returns false if there is no region.
pub(super) fn print(text: &str) -> bool {
    let printed = with_screen(|screen| {
        screen.erasable_rows = None;
        let end = if text.is_empty() || text.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        (!screen.is_paused).then(|| screen.paint(&[text, end].concat()))
    });
    printed.flatten().is_some()
}

/// Shows a progress bar, or with `None` removes it. Returns false if there is no live region.
pub(super) fn show_progress(progress: Option<Line>) -> bool {
    let shown = with_screen(|screen| {
        if std::mem::replace(&mut screen.progress, progress) != screen.progress {
            screen.paint("");
        }
    });
    shown.is_some()
}

/// Starts counting printed rows, so that [`erase_since_checkpoint`] can erase them.
pub fn checkpoint() {
    with_screen(|screen| {
        screen.erasable_rows = (!screen.is_dumb && !screen.is_paused).then_some(0)
    });
}

/// Erases what was printed since [`checkpoint`]. Returns false if part of it has scrolled away, or other
/// output came in between.
pub fn erase_since_checkpoint() -> bool {
    let retracted = with_screen(|screen| {
        let rows = screen
            .erasable_rows
            .take()
            .filter(|_| size() == screen.size)?;
        write(&screen.erase_live_region(rows));
        screen.paint("");
        Some(())
    });
    retracted.flatten().is_some()
}

/// Clears the window, for Ctrl-L.
pub fn clear() {
    with_screen(|screen| {
        screen.drawn = LiveRegion::default();
        screen.erasable_rows = None;
        write("\x1b[H\x1b[2J");
        screen.paint("");
    });
}

/// A dumb terminal has echoed a line and its end, so the prompt is gone.
pub fn line_was_typed() {
    with_screen(|screen| {
        screen.drawn = LiveRegion::default();
        screen.wanted = LiveRegion::default();
    });
}

impl Screen {
    fn paint(&mut self, finished: &str) {
        let size = size();
        if std::mem::replace(&mut self.size, size) != size {
            self.erasable_rows = None;
        }
        let live = self.fit_to_window();
        if self.is_dumb {
            let prompt: String = live.rows.iter().map(|row| row.render(false)).collect();
            let open = std::mem::replace(&mut self.drawn, live.clone());
            if open != live || !finished.is_empty() {
                let end = if open.rows.is_empty() { "" } else { "\n" };
                write(&[end, finished, &prompt].concat());
            }
            return;
        }
        if self.is_paused && self.drawn.rows.is_empty() {
            return write(&["\x1b[?25h", finished].concat());
        }
        // One write, which terminals with synchronised output (mode 2026) show as one frame.
        let mut text = ["\x1b[?2026h\x1b[?25l", &self.erase_live_region(0), finished].concat();
        let rows: Vec<_> = live.rows.iter().map(|r| r.render(self.colour)).collect();
        // Wrapping is off, so the row count holds even if the terminal gives a character another
        // width.
        let _ = write!(text, "\x1b[?7l{}\x1b[?7h\r", rows.join("\n"));
        if let Some((row, column)) = live.cursor {
            text += &move_cursor('A', rows.len().saturating_sub(row + 1));
            text += &move_cursor('C', column);
        }
        if live.cursor.is_some() || rows.is_empty() {
            text += "\x1b[?25h";
        }
        write(&(text + "\x1b[?2026l"));
        self.erasable_rows
            .take_if(|printed| *printed + rows.len().max(1) > size.1);
        self.drawn = live;
    }

    /// What fits in the window: rows that scroll away could never be erased.
    fn fit_to_window(&self) -> LiveRegion {
        if self.is_paused {
            return LiveRegion::default();
        }
        if self.is_dumb {
            return self.wanted.clone();
        }
        let (width, height) = self.size;
        let rows: Vec<_> = self.progress.iter().chain(&self.wanted.rows).collect();
        let above = usize::from(self.progress.is_some());
        let cursor = self.wanted.cursor.map(|(row, at)| (row + above, at));
        let excess = rows.len().saturating_sub(height);
        let skipped = cursor.map_or(excess, |(row, _)| row.min(excess));
        let rows = rows.into_iter().skip(skipped).take(height);
        LiveRegion {
            rows: rows.map(|row| row.clone().truncate_to(width)).collect(),
            cursor: cursor.map(|(row, column)| (row - skipped, column.min(width))),
        }
    }

    /// Erases the live region, and `extra_rows` rows above it.
    fn erase_live_region(&mut self, extra_rows: usize) -> String {
        let LiveRegion { rows, cursor } = std::mem::take(&mut self.drawn);
        let (row, column) = cursor.unwrap_or((rows.len().saturating_sub(1), 0));
        // If the window has become narrower, the terminal has wrapped the rows that were drawn.
        let columns = self.size.0 + 1;
        let above = rows
            .iter()
            .take(row)
            .map(|row| row.hard_wrap(columns).len());
        let up = above.sum::<usize>() + column / columns + extra_rows;
        // Erases from the second column: tmux copies a screen that is erased from its corner into
        // the scrollback.
        format!("\r{}\x1b[2K\x1b[C\x1b[J\r", move_cursor('A', up))
    }
}

fn move_cursor(direction: char, cells: usize) -> String {
    match cells {
        0 => String::new(),
        _ => format!("\x1b[{cells}{direction}"),
    }
}

pub fn write(text: &str) {
    let mut stdout = stdout().lock();
    // The thread that reads the keys notices a terminal that has closed.
    let _ = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush());
}
