//! Codex changes files with one tool, `apply_patch`, so its hooks read a patch.

use serde_json::{Value, json};

const BEGIN: &str = "*** Begin Patch\n";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File: ";
const UPDATE: &str = "*** Update File: ";

/// The patch that does what `write_file` or `edit_file` would do with `args`.
pub(crate) fn write(tool: &str, path: &str, args: &Value) -> String {
    let marked = |mark: char, key: &str| -> String {
        let lines = args[key]
            .as_str()
            .unwrap_or_default()
            .split_terminator('\n');
        lines.map(|line| format!("{mark}{line}\n")).collect()
    };
    let body = match tool {
        "write_file" => format!("{ADD}{path}\n{}", marked('+', "content")),
        _ => {
            let old = marked('-', "old_text");
            let new = marked('+', "new_text");
            format!("{UPDATE}{path}\n@@\n{old}{new}")
        }
    };
    format!("{BEGIN}{body}{END}\n")
}

/// The arguments that `patch` stands for. `before` tells which texts ended in a newline.
pub(crate) fn read(tool: &str, patch: &str, before: &Value) -> Option<Value> {
    let body = patch.trim().strip_prefix(BEGIN)?.strip_suffix(END)?;
    let mut lines = body.split_terminator('\n').peekable();
    let adds = tool == "write_file";
    let path = lines
        .next()?
        .strip_prefix(if adds { ADD } else { UPDATE })?;
    lines.next_if(|line| !adds && line.starts_with("@@"));
    let mut old = Vec::new();
    let mut new = Vec::new();
    for line in lines {
        match line.split_at_checked(1)? {
            ("+", text) => new.push(text),
            ("-", text) if !adds => old.push(text),
            (" ", text) if !adds => {
                old.push(text);
                new.push(text);
            }
            _ => return None,
        }
    }
    let text = |lines: Vec<&str>, key: &str| {
        let had_newline = before[key].as_str().is_some_and(|t| t.ends_with('\n'));
        lines.join("\n")
            + if had_newline && !lines.is_empty() {
                "\n"
            } else {
                ""
            }
    };
    Some(if adds {
        json!({ "path": path, "content": text(new, "content") })
    } else {
        json!({
            "path": path,
            "old_text": text(old, "old_text"),
            "new_text": text(new, "new_text"),
        })
    })
}
