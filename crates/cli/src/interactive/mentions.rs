//! `@path` in a message. The file is read by a call of `read_file`, so the gates, the redactor and
//! the journal see it as they would the model's own.

use std::path::Path;

use serde_json::json;
use tenon_agent::{
    BoxError, Extension, Hook, Installer, Part, Run,
    point::{Input, InputReply},
};

/// Runs after the hooks that may reject the message, so that no file is read for a rejected one.
const PRIORITY: i32 = 800;
const MAX_FILES: usize = 20;
/// Punctuation that ends a sentence rather than a name.
const PUNCTUATION: &str = ".,;:!?)]'\"，。；：！？、）";

pub struct Mentions;

impl Extension for Mentions {
    fn name(&self) -> &str {
        super::MENTIONS
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        ext.on_with(Hook::new().priority(PRIORITY).guards_nothing(), attach);
        Ok(())
    }
}

async fn attach(input: &Input, run: Run) -> Result<Option<InputReply>, BoxError> {
    let is_typed = run.info().depth == 0 && !run.is_replay();
    let paths = mentioned(&input.text, run.folder());
    if paths.is_empty() || !is_typed {
        return Ok(None);
    }
    let mut parts = input.attachments.clone();
    for path in paths.iter().take(MAX_FILES) {
        let result = run.call_tool("read_file", json!({ "path": path })).await?;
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

/// The position of each `@` that is not inside a word, as in an email address. Chinese text needs
/// no space before it.
fn at_signs(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || "/_`".contains(c);
    let at_signs = text.match_indices('@').map(|(at, _)| at);
    at_signs.filter(move |&at| !text[..at].ends_with(in_word))
}

/// The mentions that name a file.
fn mentioned<'a>(text: &'a str, folder: &Path) -> Vec<&'a str> {
    let mut paths = Vec::new();
    for at in at_signs(text) {
        let rest = &text[at + 1..];
        let rest = &rest[..rest.floor_char_boundary(1024)];
        let word = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => rest.split(char::is_whitespace).next(),
        };
        let word = word.unwrap_or_default();
        // Punctuation or Chinese may follow the name directly: the longest name that exists wins.
        let stops = word.rmatch_indices(|c: char| PUNCTUATION.contains(c) || !c.is_ascii());
        let is_inside_name = |end: usize| {
            let next = word[end..].strip_prefix('.');
            next.is_some_and(|next| next.starts_with(|c: char| c.is_ascii_alphanumeric()))
        };
        let stops = stops.map(|(end, _)| end).filter(|&e| !is_inside_name(e));
        let mut names = [word.len()].into_iter().chain(stops).map(|e| &word[..e]);
        let found = names.find(|name| folder.join(name).is_file());
        paths.extend(found.filter(|path| !paths.contains(path)));
    }
    paths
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
