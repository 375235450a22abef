//! `measure FILE PROGRAM…` runs a program, and writes its CPU seconds and peak bytes to the file.
//! A child's peak includes that of whoever started it, so that must be something small.

use std::{error::Error, process::Command};

use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = std::env::args_os().collect();
    let [_, file, program, rest @ ..] = &args[..] else {
        return Err("usage: measure FILE PROGRAM…".into());
    };
    let status = Command::new(program).args(rest).status()?;
    let used = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let seconds = (used.user_time() + used.system_time()).num_microseconds() as f64 / 1e6;
    std::fs::write(file, format!("{seconds} {}", used.max_rss() * 1024))?;
    std::process::exit(status.code().unwrap_or(1))
}
