//! The binary on a pseudo-terminal.
#![allow(unsafe_code, reason = "a terminal is made and taken by system calls")]

use std::{
    fs::File,
    io::{Read, Write},
    os::{
        fd::{AsRawFd, FromRawFd, OwnedFd},
        unix::process::CommandExt,
    },
    process::{Child, Command},
    ptr::{null, null_mut},
    sync::{Arc, Mutex},
    thread::JoinHandle,
};

use crate::support::{PATIENCE, wait_until};

pub struct Pty {
    pub child: Child,
    keys: File,
    output: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
    /// How much of the output has been expected already.
    seen: usize,
    terminal: vt100::Parser,
    /// How much of the output the terminal has had.
    shown: usize,
}

fn window(rows: u16, columns: u16) -> libc::winsize {
    libc::winsize {
        ws_row: rows,
        ws_col: columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    }
}

impl Pty {
    pub fn spawn(command: Command) -> Self {
        Self::sized(command, 40, 100)
    }

    pub fn sized(mut command: Command, rows: u16, columns: u16) -> Self {
        let mut master = 0;
        let mut slave = 0;
        let size = window(rows, columns);
        // SAFETY: the pointers are to live locals, and the new descriptors are owned only here.
        let (master, slave) = unsafe {
            assert_eq!(
                libc::openpty(&mut master, &mut slave, null_mut(), null(), &size),
                0
            );
            libc::fcntl(master, libc::F_SETFD, libc::FD_CLOEXEC);
            libc::fcntl(slave, libc::F_SETFD, libc::FD_CLOEXEC);
            (File::from_raw_fd(master), OwnedFd::from_raw_fd(slave))
        };
        let end = || slave.try_clone().unwrap();
        command.stdin(end()).stdout(end()).stderr(end());
        // SAFETY: both calls are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(2, libc::TIOCSCTTY, 0);
                Ok(())
            });
        }
        let child = command.spawn().unwrap();
        let output = Arc::new(Mutex::new(Vec::new()));
        let mut screen = master.try_clone().unwrap();
        let sink = output.clone();
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self {
            child,
            keys: master,
            output,
            reader: Some(reader),
            seen: 0,
            terminal: vt100::Parser::new(
                rows.try_into().unwrap(),
                columns.try_into().unwrap(),
                2000,
            ),
            shown: 0,
        }
    }

    /// The screen as a terminal shows it, which is never halfway through a picture.
    pub fn screen(&mut self) -> &vt100::Screen {
        let output = self.output.lock().unwrap();
        let new = &output[self.shown..];
        let last = |mark: &[u8]| new.windows(mark.len()).rposition(|bytes| bytes == mark);
        let begun = last(b"\x1b[?2026h").filter(|&at| Some(at) > last(b"\x1b[?2026l"));
        let whole = &new[..begun.unwrap_or(new.len())];
        self.terminal.process(whole);
        self.shown += whole.len();
        self.terminal.screen()
    }

    /// The rows of the scrollback and of the screen.
    pub fn text(&mut self) -> String {
        let mut screen = self.screen().clone();
        let mut rows = Vec::new();
        for back in (1..=screen.scrollback_len()).rev() {
            screen.set_scrollback(back);
            rows.extend(screen.rows(0, u16::MAX).next());
        }
        screen.set_scrollback(0);
        rows.extend(screen.rows(0, u16::MAX));
        let rows: Vec<_> = rows.iter().map(|row| row.trim_end()).collect();
        rows.join("\n").trim_end().to_owned()
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> &mut Self {
        let start = std::time::Instant::now();
        loop {
            let is_over = self.reader.as_ref().is_none_or(JoinHandle::is_finished);
            let text = self.text();
            if holds(&text) {
                return self;
            }
            assert!(
                !is_over && start.elapsed() < PATIENCE,
                "no {what:?} in:\n{text}"
            );
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen| screen.contains(text))
    }

    /// The first cell of `text` on the screen.
    #[track_caller]
    pub fn cell(&mut self, text: &str) -> vt100::Cell {
        let screen = self.screen();
        let mut rows = screen.rows(0, u16::MAX).zip(0..);
        let found = rows.find_map(|(row, at)| Some((at, row[..row.find(text)?].chars().count())));
        let (row, column) = found.unwrap_or_else(|| panic!("{}", screen.contents()));
        screen.cell(row, column as u16).unwrap().clone()
    }

    pub fn resize(&mut self, rows: u16, columns: u16) -> &mut Self {
        self.screen();
        self.terminal
            .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        // SAFETY: the descriptor is open, and the size is a live value.
        let set = unsafe {
            libc::ioctl(
                self.keys.as_raw_fd(),
                libc::TIOCSWINSZ,
                &window(rows, columns),
            )
        };
        assert_eq!(set, 0);
        self
    }

    /// Whether the terminal echoes and edits lines itself, as a shell expects to find it.
    pub fn is_cooked(&self) -> bool {
        // SAFETY: all zeros is a valid `termios`, and the descriptor is open.
        let modes = unsafe {
            let mut modes = std::mem::zeroed::<libc::termios>();
            assert_eq!(libc::tcgetattr(self.keys.as_raw_fd(), &mut modes), 0);
            modes
        };
        let usual = libc::ECHO | libc::ICANON | libc::ISIG;
        modes.c_lflag & usual == usual
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap()).into_owned()
    }

    /// Waits for `text` to be written after whatever was expected last.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Self {
        let start = std::time::Instant::now();
        loop {
            let is_over = self.reader.as_ref().is_none_or(JoinHandle::is_finished);
            let output = self.output();
            if let Some(at) = output[self.seen..].find(text) {
                self.seen += at + text.len();
                return self;
            }
            assert!(
                !is_over && start.elapsed() < PATIENCE,
                "no {text:?} in:\n{output}"
            );
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for the program to end, and gives all that it wrote.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> String {
        wait_until("the program ends", || {
            self.child.try_wait().unwrap().is_some()
        });
        self.reader.take().unwrap().join().unwrap();
        assert_eq!(
            self.child.wait().unwrap().code(),
            Some(code),
            "{}",
            self.output()
        );
        self.output()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
