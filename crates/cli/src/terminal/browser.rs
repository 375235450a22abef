//! Opens a page for the person.

use std::process::{Command, Stdio};

/// With `BROWSER`, or else the system's way. The caller shows the address too, in case it fails.
pub fn open(url: &str) {
    let usual = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    };
    let chosen = std::env::var_os("BROWSER").filter(|program| !program.is_empty());
    let mut browser = Command::new(chosen.unwrap_or(usual.into()));
    browser.arg(url).stdin(Stdio::null());
    if let Ok(mut opened) = browser.stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        let _ = std::thread::Builder::new().spawn(move || opened.wait());
    }
}
