//! Finished output, printed once into the terminal's own scrollback, above a live region that is
//! drawn again and again. Any thread may print: the region is lifted and put back.

use std::{
    fmt::Write as _,
    io::{Write, stdout},
    time::Duration,
};

use parking_lot::Mutex;

use super::{styled::Line, takes_colour};

const STUCK: Duration = Duration::from_secs(1);

static SCREEN: Mutex<Option<Screen>> = Mutex::new(None);

/// What is still changing. Rows must be narrower than the window.
#[derive(Clone, Default, PartialEq)]
pub struct Live {
    pub rows: Vec<Line>,
    /// The row and the column; without one it rests, hidden, on the last row.
    pub cursor: Option<(usize, usize)>,
}

#[derive(Default)]
struct Screen {
    colour: bool,
    /// It cannot move its cursor, so there is no live region, only a prompt.
    is_dumb: bool,
    is_paused: bool,
    wanted: Live,
    /// Work outside any run's events, shown above the rest.
    activity: Option<Line>,
    drawn: Live,
    size: (usize, usize),
    /// How many rows were printed since [`mark`], as long as they can be taken back.
    retractable: Option<usize>,
}

/// The screen is in use until this is dropped.
pub struct InUse(());

impl InUse {
    pub fn begin() -> Self {
        *SCREEN.lock() = Some(Screen {
            colour: takes_colour(&stdout()),
            is_dumb: is_dumb(),
            ..Screen::default()
        });
        Self(())
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        release();
    }
}

/// Takes the live region away for good. False if a thread is stuck writing.
pub fn release() -> bool {
    let Some(mut slot) = SCREEN.try_lock_for(STUCK) else {
        return false;
    };
    if let Some(mut screen) = slot.take() {
        screen.is_paused = true;
        screen.paint("");
    }
    true
}

/// Whether printing would wait, as it would for ever in a panic that came while drawing.
pub fn is_being_drawn() -> bool {
    SCREEN.try_lock_for(STUCK).is_none()
}

/// Leaves the terminal to someone else until it is dropped.
pub struct Paused(());

impl Paused {
    pub fn begin() -> Self {
        set_paused(true);
        Self(())
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        set_paused(false);
    }
}

fn set_paused(is_paused: bool) {
    with(|screen| {
        screen.is_paused = is_paused;
        screen.retractable = None;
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

fn with<T>(change: impl FnOnce(&mut Screen) -> T) -> Option<T> {
    SCREEN.lock().as_mut().map(change)
}

/// Prints `finished`, and shows `live` under it.
pub fn draw(finished: &[Line], live: Live) {
    with(|screen| {
        if finished.is_empty() && live == screen.wanted && size() == screen.size {
            return;
        }
        let mut text = String::new();
        for line in finished {
            text = text + &line.render(screen.colour) + "\n";
        }
        if let Some(rows) = &mut screen.retractable {
            let columns = screen.size.0 + 1;
            *rows += finished
                .iter()
                .map(|line| line.fold(columns).len())
                .sum::<usize>();
        }
        screen.wanted = live;
        screen.paint(&text);
    });
}

/// Prints `finished` above the live region as it is.
pub fn append(finished: &[Line]) {
    if let Some(live) = with(|screen| screen.wanted.clone()) {
        draw(finished, live);
    }
}

/// Prints harmless lines above the live region. False if there is none.
pub(super) fn print(text: &str) -> bool {
    let printed = with(|screen| {
        screen.retractable = None;
        let end = if text.is_empty() || text.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        (!screen.is_paused).then(|| screen.paint(&[text, end].concat()))
    });
    printed.flatten().is_some()
}

/// Shows how far some work has come, or that it is over. False if there is no live region.
pub(super) fn show_activity(activity: Option<Line>) -> bool {
    let shown = with(|screen| {
        if std::mem::replace(&mut screen.activity, activity) != screen.activity {
            screen.paint("");
        }
    });
    shown.is_some()
}

/// What is printed from here on may have to be taken back.
pub fn mark() {
    with(|screen| screen.retractable = (!screen.is_dumb && !screen.is_paused).then_some(0));
}

/// Erases what was printed since [`mark`]. False if some has scrolled away, or more came between.
pub fn retract() -> bool {
    let retracted = with(|screen| {
        let rows = screen
            .retractable
            .take()
            .filter(|_| size() == screen.size)?;
        write(&screen.lift(rows));
        screen.paint("");
        Some(())
    });
    retracted.flatten().is_some()
}

/// Ctrl-L.
pub fn clear() {
    with(|screen| {
        screen.drawn = Live::default();
        screen.retractable = None;
        write("\x1b[H\x1b[2J");
        screen.paint("");
    });
}

/// A dumb terminal has echoed a line and its end, so the prompt is gone.
pub fn line_was_typed() {
    with(|screen| (screen.drawn, screen.wanted) = Default::default());
}

impl Screen {
    fn paint(&mut self, finished: &str) {
        let size = size();
        if std::mem::replace(&mut self.size, size) != size {
            self.retractable = None;
        }
        let live = self.fitted();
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
        // One write, which terminals that know mode 2026 show as one picture.
        let mut text = ["\x1b[?2026h\x1b[?25l", &self.lift(0), finished].concat();
        let rows: Vec<_> = live.rows.iter().map(|r| r.render(self.colour)).collect();
        // With wrapping off, a terminal that measures some character otherwise keeps count of rows.
        let _ = write!(text, "\x1b[?7l{}\x1b[?7h\r", rows.join("\n"));
        if let Some((row, column)) = live.cursor {
            text += &moved('A', rows.len().saturating_sub(row + 1));
            text += &moved('C', column);
        }
        if live.cursor.is_some() || rows.is_empty() {
            text += "\x1b[?25h";
        }
        write(&(text + "\x1b[?2026l"));
        self.retractable
            .take_if(|printed| *printed + rows.len().max(1) > size.1);
        self.drawn = live;
    }

    /// What fits in the window: rows that scroll away could never be erased.
    fn fitted(&self) -> Live {
        if self.is_paused {
            return Live::default();
        }
        if self.is_dumb {
            return self.wanted.clone();
        }
        let (width, height) = self.size;
        let rows: Vec<_> = self.activity.iter().chain(&self.wanted.rows).collect();
        let above = usize::from(self.activity.is_some());
        let cursor = self.wanted.cursor.map(|(row, at)| (row + above, at));
        let excess = rows.len().saturating_sub(height);
        let skipped = cursor.map_or(excess, |(row, _)| row.min(excess));
        let rows = rows.into_iter().skip(skipped).take(height);
        Live {
            rows: rows.map(|row| row.clone().cut(width)).collect(),
            cursor: cursor.map(|(row, column)| (row - skipped, column.min(width))),
        }
    }

    /// Erases the live region, and `more` rows above it.
    fn lift(&mut self, more: usize) -> String {
        let Live { rows, cursor } = std::mem::take(&mut self.drawn);
        let (row, column) = cursor.unwrap_or((rows.len().saturating_sub(1), 0));
        // A window that has shrunk has folded the rows that were drawn.
        let columns = self.size.0 + 1;
        let above = rows.iter().take(row).map(|row| row.fold(columns).len());
        let up = above.sum::<usize>() + column / columns + more;
        // From the second column, since tmux files a screen that is erased from its corner.
        format!("\r{}\x1b[2K\x1b[C\x1b[J\r", moved('A', up))
    }
}

fn moved(direction: char, cells: usize) -> String {
    match cells {
        0 => String::new(),
        _ => format!("\x1b[{cells}{direction}"),
    }
}

pub fn write(text: &str) {
    let mut stdout = stdout().lock();
    // A terminal that has gone is noticed by whoever reads its keys.
    let _ = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush());
}
