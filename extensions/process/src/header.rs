//! A one-file extension's manifest: a comment block in the form of PEP 723.

use std::path::Path;

use serde_json::{Map, Value, json};
use tenon_core::ConfigError;

use crate::sdk::Language;

/// The TOML in the block, on the lines where it stands in `source`. An error has its line.
pub(crate) fn toml_in(source: &str, language: Language) -> Result<String, (usize, String)> {
    let mark = language.comment_mark();
    let comments: Vec<_> = source
        .lines()
        .map(|line| line.trim().strip_prefix(mark).map(str::trim))
        .collect();
    let is_fence = |index: usize, label: &str| {
        let rest = comments[index].and_then(|text| text.strip_prefix("///"));
        rest.is_some_and(|rest| rest.trim() == label)
    };
    let mut starts = (0..comments.len()).filter(|&index| is_fence(index, "script"));
    let Some(start) = starts.next() else {
        return Ok(String::new());
    };
    if let Some(second) = starts.next() {
        return Err((second + 1, "there is a `/// script` block already".into()));
    }
    let mut following = (start + 1..comments.len()).take_while(|&index| comments[index].is_some());
    let Some(end) = following.find(|&index| is_fence(index, "")) else {
        let why = format!("this block has no `{mark} ///` at its end, or a line without `{mark}`");
        return Err((start + 1, why));
    };
    let inside: Vec<_> = comments[start + 1..end].iter().flatten().copied().collect();
    Ok("\n".repeat(start + 1) + &inside.join("\n"))
}

/// Gives a header the shape of `extension.toml`: PEP 723 has tools' own keys under `[tool.NAME]`.
pub(crate) fn as_manifest(
    mut header: Map<String, Value>,
    file: &Path,
    language: Language,
) -> Result<Map<String, Value>, ConfigError> {
    header.shift_remove("requires-python");
    let tools = header.shift_remove("tool").unwrap_or_default();
    for (key, value) in tools["tenon"].as_object().into_iter().flatten() {
        if header.insert(key.clone(), value.clone()).is_some() {
            return Err(ConfigError::new([key], "it is also under [tool.tenon]"));
        }
    }
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let command = json!([language.program(), name]);
    if header.insert("command".into(), command).is_some() {
        let why = "only a folder's manifest takes one";
        return Err(ConfigError::new(["command"], why));
    }
    Ok(header)
}
