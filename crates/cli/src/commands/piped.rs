//! What was piped into the program.

use std::{
    io::{self, IsTerminal, Read},
    time::Duration,
};

use crate::{
    exit::Failure,
    terminal::{self, Style},
};

const LARGEST: u64 = 16 << 20;
const PATIENCE: Duration = Duration::from_secs(3);

/// Empty if stdin is a terminal.
pub async fn text() -> Result<String, Failure> {
    if io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let mut reading = tokio::task::spawn_blocking(|| {
        let mut bytes = Vec::new();
        io::stdin()
            .take(LARGEST + 1)
            .read_to_end(&mut bytes)
            .map(|_| bytes)
    });
    let read = match tokio::time::timeout(PATIENCE, &mut reading).await {
        Ok(read) => read,
        Err(_) => {
            let hint = "Waiting for piped input to end. If there is none, add `< /dev/null`.";
            terminal::note(&Style::Dim.paint(hint));
            reading.await
        }
    };
    let wrong = |why: &dyn std::fmt::Display| Failure::usage(format!("piped input: {why}"));
    let bytes = read
        .map_err(Failure::failed)?
        .map_err(|error| wrong(&error))?;
    if bytes.len() as u64 > LARGEST {
        return Err(wrong(
            &"it is larger than 16 MB: name the file in the prompt instead",
        ));
    }
    let text = tenon_text::decode(&bytes).map_err(|error| wrong(&error))?;
    // Where only some lines end in CRLF, as in a diff, that may be what the text is about.
    let is_from_windows = text.matches("\r\n").count() == text.matches('\n').count();
    Ok(if is_from_windows {
        tenon_text::unix_lines(&text)
    } else {
        text
    })
}
