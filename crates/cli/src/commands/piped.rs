//! What was piped into the program.

use std::{
    io::{self, IsTerminal, Read},
    time::Duration,
};

use crate::{
    exit::Failure,
    terminal::{self, Style},
};

const MAX_BYTES: u64 = 16 << 20;
const HINT_AFTER: Duration = Duration::from_secs(3);

/// Empty if stdin is a terminal.
pub async fn text() -> Result<String, Failure> {
    if io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let mut reading = tokio::task::spawn_blocking(|| {
        let mut bytes = Vec::new();
        io::stdin()
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes)
            .map(|_| bytes)
    });
    let read = match tokio::time::timeout(HINT_AFTER, &mut reading).await {
        Ok(read) => read,
        Err(_) => {
            let hint = "Waiting for piped input to end. If there is none, add `< /dev/null`.";
            terminal::note(&Style::DIM.paint(hint));
            reading.await
        }
    };
    let invalid = |why: &dyn std::fmt::Display| Failure::usage(format!("piped input: {why}"));
    let bytes = read
        .map_err(Failure::failed)?
        .map_err(|error| invalid(&error))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(invalid(
            &"it is larger than 16 MB: name the file in the prompt instead",
        ));
    }
    let text = tenon_text::decode(&bytes).map_err(|error| invalid(&error))?;
    // CRLF is kept if only some lines have it, as in a diff: it may be what the text is about.
    let is_from_windows = text.matches("\r\n").count() == text.matches('\n').count();
    Ok(if is_from_windows {
        tenon_text::unix_lines(&text)
    } else {
        text
    })
}
