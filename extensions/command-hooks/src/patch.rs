//! Codex changes files with one tool, `apply_patch`, so its hooks read a patch.

use serde_json::{Value, json};

const BEGIN: &str = "*** Begin Patch\n";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File: ";
const UPDATE: &str = "*** Update File: ";

/// The list of `edits` in a call of `edit_file`, if it has one.
pub(crate) fn edits_in(args: &Value) -> Option<&[Value]> {
    let edits = args["edits"].as_array()?;
    (!edits.is_empty()).then_some(edits)
}

/// The patch that does what `write_file` or `edit_file` would do with `args`.
pub(crate) fn write(tool: &str, path: &str, args: &Value) -> String {
    let marked = |mark: char, text: &Value| -> String {
        let lines = text.as_str().unwrap_or_default().split_terminator('\n');
        lines.map(|line| format!("{mark}{line}\n")).collect()
    };
    let body = match tool {
        "write_file" => format!("{ADD}{path}\n{}", marked('+', &args["content"])),
        _ => {
            let hunk = |edit: &Value| {
                let old = marked('-', &edit["old_text"]);
                format!("@@\n{old}{}", marked('+', &edit["new_text"]))
            };
            let edits = edits_in(args).unwrap_or(std::slice::from_ref(args));
            let hunks: String = edits.iter().map(hunk).collect();
            format!("{UPDATE}{path}\n{hunks}")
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
    if write(tool, path, before).trim() == patch.trim() {
        let mut same = before.clone();
        same["path"] = path.into();
        return Some(same);
    }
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
        let mut edit = json!({
            "path": path,
            "old_text": text(old, "old_text"),
            "new_text": text(new, "new_text"),
        });
        if before["replace_all"] == true {
            edit["replace_all"] = true.into();
        }
        edit
    })
}
