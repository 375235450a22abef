//! Opens a page for the person.

use std::process::{Command, Stdio};

/// Uses `BROWSER`, or else the system's opener. The caller prints the address too, in case this
/// fails.
pub fn open(url: &str) {
    let system_opener = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    };
    let chosen = std::env::var_os("BROWSER").filter(|program| !program.is_empty());
    let mut browser = Command::new(chosen.unwrap_or(system_opener.into()));
    browser.arg(url).stdin(Stdio::null());
    if let Ok(mut child) = browser.stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        let _ = std::thread::Builder::new().spawn(move || child.wait());
    }
}
