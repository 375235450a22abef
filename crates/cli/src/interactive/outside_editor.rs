//! Ctrl-G: the message in the user's own editor.

use std::{io::Write, process::Command};

use super::tty;

/// `draft` as the editor left it.
pub fn edit(draft: &str) -> Result<String, String> {
    let named = ["VISUAL", "EDITOR"].map(|name| std::env::var(name).unwrap_or_default());
    let editor = named
        .iter()
        .find(|it| !it.trim().is_empty())
        .map_or("vi", String::as_str);
    let no_file = |error| format!("cannot make a file for the editor: {error}");
    let mut file = tempfile::Builder::new()
        .prefix("message-")
        .suffix(".md")
        .tempfile()
        .map_err(no_file)?;
    file.write_all(draft.as_bytes()).map_err(no_file)?;

    // Through a shell, as git does, since the variable may hold arguments.
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(file.path());
    let ended = tty::lend(|| shell.status());
    let status = ended.map_err(|error| format!("cannot start `{editor}`: {error}"))?;
    if !status.success() {
        return Err(format!(
            "`{editor}` failed ({status}), so the message is as it was"
        ));
    }
    match tenon_text::read(file.path()) {
        Ok(text) => Ok(tenon_text::unix_lines(&text).trim_end().to_owned()),
        Err(error) => {
            file.disable_cleanup(true);
            Err(format!(
                "cannot read your text, which stays in {}: {error}",
                file.path().display()
            ))
        }
    }
}
