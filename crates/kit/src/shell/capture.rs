//! Reading all that a helper program prints, in bounded memory.

use std::{
    io::Read,
    process::{Command, Stdio},
};

/// The standard output of `command`, if it succeeds and prints at most `most` bytes. It blocks.
///
/// ```
/// use {std::process::Command, tenon_kit::shell::output_within};
///
/// assert_eq!(output_within(Command::new("echo").arg("tea"), 4).unwrap(), b"tea\n");
/// assert_eq!(output_within(&mut Command::new("yes"), 4), None);
/// assert_eq!(output_within(&mut Command::new("false"), 4), None);
/// ```
pub fn output_within(command: &mut Command, most: u64) -> Option<Vec<u8>> {
    let mut child = command.stdout(Stdio::piped()).spawn().ok()?;
    let mut printed = Vec::new();
    let pipe = child.stdout.take();
    let read = pipe.and_then(|pipe| pipe.take(most + 1).read_to_end(&mut printed).ok());
    let is_whole = read.is_some_and(|length| length as u64 <= most);
    if !is_whole {
        _ = child.kill();
    }
    let status = child.wait().ok()?;
    (is_whole && status.success()).then_some(printed)
}
