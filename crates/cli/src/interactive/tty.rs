//! Raw mode, and the keyboard and signals as one stream of inputs. The terminal is always restored.

use std::{
    io::{self, BufRead, IsTerminal},
    time::Duration,
};

use crossterm::{
    event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers},
    terminal::{disable_raw_mode, enable_raw_mode},
};
use tokio::sync::{mpsc::UnboundedSender, oneshot};

use super::{paste, ui::Input};
use crate::{
    exit::{Exit, Failure},
    terminal::{self, Style, screen},
};

const EDITOR_KEY: KeyEvent = KeyEvent::new(KeyCode::Char('g'), KeyModifiers::CONTROL);
/// Keys that follow each other this closely were not typed one by one.
const KEY_GAP: Duration = Duration::from_millis(4);
/// A long paste comes in pieces, which a network may part.
const PASTE_GAP: Duration = Duration::from_millis(30);

/// Dropping it restores the terminal, in a panic too.
pub struct Tty {
    _screen: screen::Guard,
}

impl Tty {
    pub fn take(inputs: &UnboundedSender<Input>) -> Result<Self, Failure> {
        let failed = |error| Failure::failed(format!("cannot use the terminal: {error}"));
        forward_signals(inputs.clone()).map_err(failed)?;
        let tty = Self {
            _screen: screen::Guard::begin(),
        };
        std::panic::set_hook(Box::new(report_panic));
        let inputs = inputs.clone();
        let thread = std::thread::Builder::new();
        let reader = if screen::is_dumb() {
            thread.spawn(move || read_lines(&inputs))
        } else {
            enter_raw_mode().and_then(|()| thread.spawn(move || read_keys(&inputs)))
        };
        reader.map(|_| tty).map_err(failed)
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        restore();
    }
}

fn enter_raw_mode() -> io::Result<()> {
    enable_raw_mode()?;
    // Only input is raw: a newline still returns the cursor, whoever writes it.
    #[cfg(unix)]
    {
        use rustix::termios::{OptionalActions, OutputModes, tcgetattr, tcsetattr};
        let mut modes = tcgetattr(io::stdin())?;
        modes.output_modes |= OutputModes::OPOST | OutputModes::ONLCR;
        tcsetattr(io::stdin(), OptionalActions::Now, &modes)?;
    }
    screen::write("\x1b[?2004h");
    Ok(())
}

fn leave_raw_mode() {
    // It fails only on a terminal that has gone.
    let _ = disable_raw_mode();
    screen::write("\x1b[?2004l");
}

fn restore() {
    let _ = disable_raw_mode();
    if screen::release() && !screen::is_dumb() {
        leave_raw_mode();
    }
}

/// Ctrl-Z. It returns when the shell brings the program back.
pub fn suspend() {
    #[cfg(unix)]
    let _ = lend(|| rustix::process::kill_current_process_group(rustix::process::Signal::TSTP));
}

/// Leaves the terminal as a shell would, for as long as `work` takes.
pub fn lend<T>(work: impl FnOnce() -> T) -> T {
    let _paused = screen::Pause::begin();
    leave_raw_mode();
    let done = work();
    let _ = enter_raw_mode();
    done
}

/// Prints only the location of a panic on another thread: an extension's panic is caught, and its
/// message is reported once it has been redacted.
fn report_panic(panic: &std::panic::PanicHookInfo<'_>) {
    let text = match (std::thread::current().name(), panic.location()) {
        (Some("main"), _) | (_, None) => panic.to_string(),
        (_, Some(place)) => format!("panicked at {place}"),
    };
    if !screen::is_being_drawn() {
        terminal::note(&Style::RED.paint(&text));
    }
}

fn read_keys(inputs: &UnboundedSender<Input>) {
    // A terminal that has hung up may return neither a key nor an error, for ever.
    while io::stdin().is_terminal() {
        let Ok(burst) = read_burst() else { break };
        for input in burst {
            let is_sent = match input {
                Input::Key(key) if key == EDITOR_KEY => {
                    let (keyboard, returned) = oneshot::channel();
                    let is_sent = inputs.send(Input::Edit(keyboard)).is_ok();
                    // The editor reads the keys meanwhile.
                    let _ = returned.blocking_recv();
                    is_sent
                }
                input => inputs.send(input).is_ok(),
            };
            if !is_sent {
                return;
            }
        }
    }
    let _ = inputs.send(Input::Terminated);
}

/// The inputs that arrive together; none if it has been quiet for a while.
fn read_burst() -> io::Result<Vec<Input>> {
    let mut keys = Vec::new();
    let mut other = None;
    let mut has_enter = false;
    let mut patience = Duration::from_secs(2);
    while other.is_none() && event::poll(patience)? {
        match event::read()? {
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            // What follows it is the editor's.
            Event::Key(key) if key == EDITOR_KEY => other = Some(Input::Key(key)),
            Event::Key(key) => {
                has_enter |= key.code == KeyCode::Enter;
                keys.push(key);
            }
            Event::Paste(text) => other = Some(Input::Paste(text)),
            _ => other = Some(Input::Resized),
        }
        let may_be_paste = has_enter && keys.len() > 1;
        patience = if may_be_paste { PASTE_GAP } else { KEY_GAP };
    }
    Ok(paste::inputs_of(keys).into_iter().chain(other).collect())
}

fn read_lines(inputs: &UnboundedSender<Input>) {
    for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
        screen::line_was_typed();
        let _ = inputs.send(Input::Line(String::from_utf8_lossy(&line).into_owned()));
    }
    let _ = inputs.send(Input::End);
}

#[cfg(unix)]
fn forward_signals(inputs: UnboundedSender<Input>) -> io::Result<()> {
    use tokio::signal::unix::SignalKind;

    use crate::interrupt::{GRACE, Signals};
    let mut interrupt = Signals::of(&[SignalKind::interrupt()])?;
    let mut terminate = Signals::of(&[SignalKind::terminate()])?;
    let mut closed = Signals::of(&[SignalKind::hangup(), SignalKind::quit()])?;
    tokio::spawn(async move {
        loop {
            tokio::select! {
                () = interrupt.next() => drop(inputs.send(Input::Interrupted)),
                () = terminate.next() => break,
                () = closed.next() => break,
            }
        }
        let _ = inputs.send(Input::Terminated);
        // Only SIGTERM cuts the wait short: a closing terminal and its shell each send a hang-up.
        let _ = tokio::time::timeout(GRACE, terminate.next()).await;
        exit_now();
    });
    Ok(())
}

#[cfg(not(unix))]
fn forward_signals(inputs: UnboundedSender<Input>) -> io::Result<()> {
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            let _ = inputs.send(Input::Interrupted);
        }
    });
    Ok(())
}

/// Exits at once, for a run that will not end. Its session can still be resumed.
pub fn exit_now() -> ! {
    restore();
    std::process::exit(Exit::Interrupted as i32)
}
