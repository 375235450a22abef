//! Reading all that a helper program prints, in bounded memory and time.

use std::{
    io::Read,
    process::{ChildStdout, Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

/// The standard output of `command`, if it prints at most `most` bytes within `time`, and succeeds.
/// It blocks.
///
/// ```
/// use {std::{process::Command, time::Duration}, tenon_kit::shell::output_within};
///
/// let output = |command: &mut Command| output_within(command, 4, Duration::from_secs(60));
/// assert_eq!(output(Command::new("echo").arg("tea")).unwrap(), b"tea\n");
/// assert_eq!(output(&mut Command::new("yes")), None);
/// assert_eq!(output(&mut Command::new("false")), None);
/// assert_eq!(output_within(Command::new("sleep").arg("60"), 4, Duration::ZERO), None);
/// ```
pub fn output_within(command: &mut Command, most: u64, time: Duration) -> Option<Vec<u8>> {
    let mut child = command.stdout(Stdio::piped()).spawn().ok()?;
    let pipe = child.stdout.take();
    let printed = pipe.and_then(|pipe| read_within(pipe, most, time));
    if printed.is_none() {
        _ = child.kill();
    }
    let status = child.wait().ok()?;
    printed.filter(|_| status.success())
}

/// A read from a pipe has no time limit, so it gets a thread, which ends when the pipe is closed.
fn read_within(pipe: ChildStdout, most: u64, time: Duration) -> Option<Vec<u8>> {
    let (done, result) = mpsc::channel();
    let read = move || {
        let mut printed = Vec::new();
        if pipe.take(most + 1).read_to_end(&mut printed).is_ok() {
            _ = done.send(printed);
        }
    };
    thread::Builder::new().spawn(read).ok()?;
    let printed = result.recv_timeout(time).ok()?;
    (printed.len() as u64 <= most).then_some(printed)
}
