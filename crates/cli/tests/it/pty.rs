//! The binary on a pseudo-terminal.
#![allow(unsafe_code, reason = "a terminal is made and taken by system calls")]

use std::{
    fs::File,
    io::{Read, Write},
    os::{
        fd::{FromRawFd, OwnedFd},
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
}

impl Pty {
    pub fn spawn(mut command: Command) -> Self {
        let (mut master, mut slave) = (0, 0);
        let size = libc::winsize {
            ws_row: 40,
            ws_col: 100,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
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
        let (mut screen, sink) = (master.try_clone().unwrap(), output.clone());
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
        }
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
