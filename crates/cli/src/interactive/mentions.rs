//! `@path` in a message. The file is read by a call of `read_file`, so the gates, the redactor and
//! the journal see it as they would the model's own.

use std::path::{Path, PathBuf};

use serde_json::json;
use tenon_agent::{
    BoxError, Extension, Hook, Installer, Part, Run,
    point::{Input, InputReply},
};
use tenon_kit::markdown::{at_signs, longest_name, mentions};

use super::typed::{self, TypedLine};

/// Runs after the hooks that may reject the message, so that no file is read for a rejected one.
const PRIORITY: i32 = 800;
const MAX_FILES: usize = 20;

pub struct Mentions(pub TypedLine);

impl Extension for Mentions {
    fn name(&self) -> &str {
        super::MENTIONS
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let line = self.0;
        let hook = Hook::new().priority(PRIORITY).guards_nothing();
        ext.on_with(hook, async move |input: &Input, run: Run| {
            attach(input, &line, &run).await
        });
        typed::approve_typed_calls(ext);
        Ok(())
    }
}

async fn attach(
    input: &Input,
    typed_line: &TypedLine,
    run: &Run,
) -> Result<Option<InputReply>, BoxError> {
    let is_typed = run.info().depth == 0 && !run.is_replay();
    let paths = mentioned(&input.text, run.folder());
    if paths.is_empty() || !is_typed {
        return Ok(None);
    }
    let typed_paths = mentioned(&typed_line.get(), run.folder());
    let mut parts = input.attachments.clone();
    for path in paths.iter().take(MAX_FILES) {
        let args = json!({ "path": path });
        let result = if typed_paths.contains(path) && !typed_line.was_pasted(path) {
            typed::call(run, "read_file", args).await?
        } else {
            run.call_tool("read_file", args).await?
        };
        let text = result.content.text();
        parts.push(Part::text(if result.is_error {
            format!("\n\n[{path} is not attached. {text}]")
        } else {
            format!("\n\n<file path={path:?}>\n{}\n</file>", text.trim_end())
        }));
        let images = result.content.parts().iter();
        parts.extend(images.filter(|p| matches!(p, Part::Image(_))).cloned());
    }
    if paths.len() > MAX_FILES {
        let note = format!("\n\n[Only the first {MAX_FILES} files are attached.]");
        parts.push(Part::text(note));
    }
    Ok(Some(InputReply::attachments(parts)))
}

/// The mentions that name a file.
fn mentioned(text: &str, folder: &Path) -> Vec<String> {
    let mut paths = Vec::new();
    for mention in mentions(text) {
        let found =
            longest_name(&mention, |name| place_of(name, folder).is_file()).map(str::to_owned);
        paths.extend(found.filter(|path| !paths.contains(path)));
    }
    paths
}

/// Where a path that the user wrote leads: from `folder`, or with `~/` from their home.
pub fn place_of(path: &str, folder: &Path) -> PathBuf {
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => folder.join(path),
    }
}

/// The mention that `typed` ends in: where its `@` is, and the path so far.
pub fn unfinished(typed: &str) -> Option<(usize, &str)> {
    let at = at_signs(typed).next_back()?;
    let rest = &typed[at + 1..];
    match rest.strip_prefix('"') {
        Some(path) => (!path.contains(['"', '\n'])).then_some((at, path)),
        None => (!rest.contains(char::is_whitespace)).then_some((at, rest)),
    }
}

/// The mention for `path`. A folder's quote stays open, since the user will type more.
pub fn format(path: &str) -> String {
    match (path.contains(char::is_whitespace), path.ends_with('/')) {
        (false, _) => format!("@{path}"),
        (true, true) => format!("@\"{path}"),
        (true, false) => format!("@\"{path}\""),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_names_of_files_are_mentions_whatever_follows_them() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.rs", "my notes.md", "说明.md", "b", "host"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let text = "See @a.rs, (@\"my notes.md\") 看@说明.md的内容 me@host @b.txt @Override @a.rs.";
        let found = super::mentioned(text, folder.path());
        assert_eq!(found, ["a.rs", "my notes.md", "说明.md"]);
    }
}
