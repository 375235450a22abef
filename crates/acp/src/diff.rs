//! A call's preview as the editor's diffs. Only the preview has passed the hooks that hide
//! secrets, so the file itself is never read for them.

use std::path::Path;

use agent_client_protocol::v1::schema::{Diff, ToolCallContent, ToolCallLocation};

use crate::markdown::fenced;

#[derive(Default)]
pub(crate) struct Preview {
    /// A diff for each hunk, and then any text that is no part of one.
    pub content: Vec<ToolCallContent>,
    pub locations: Vec<ToolCallLocation>,
}

impl Preview {
    /// Reads unified diffs, whose paths start at `folder`.
    pub fn parse(text: &str, folder: &Path) -> Self {
        let mut preview = Self::default();
        let mut other = String::new();
        let mut file = None;
        let mut lines = text.split_inclusive('\n').peekable();
        while let Some(line) = lines.next() {
            if let Some(old) = line.strip_prefix("--- ")
                && let Some(new) = lines.next_if(|next| next.starts_with("+++ "))
            {
                let is_new = old.trim_end() == "/dev/null";
                file = Some((folder.join(new[4..].trim_end_matches('\n')), is_new));
            } else if let Some(((path, is_new), hunk)) = file.as_ref().zip(Hunk::parse(line)) {
                let (old, new) = hunk.texts(&mut lines);
                let diff = Diff::new(path, new).old_text((!is_new).then_some(old));
                preview.content.push(diff.into());
                let location = ToolCallLocation::new(path).line(hunk.first_line);
                preview.locations.push(location);
            } else {
                other += line;
            }
        }
        if !other.trim().is_empty() {
            preview.content.push(fenced(&other).into());
        }
        preview
    }
}

#[derive(Clone, Copy)]
struct Hunk {
    first_line: u32,
    old_lines: u32,
    new_lines: u32,
}

impl Hunk {
    /// From a line such as `@@ -1,2 +1 @@`.
    fn parse(line: &str) -> Option<Self> {
        let (old, new) = line
            .strip_prefix("@@ -")?
            .split_once(" @@")?
            .0
            .split_once(" +")?;
        let range = |range: &str| -> Option<(u32, u32)> {
            let (start, count) = range.split_once(',').unwrap_or((range, "1"));
            Some((start.parse().ok()?, count.parse().ok()?))
        };
        let (first_line, new_lines) = range(new)?;
        Some(Self {
            first_line: first_line.max(1),
            old_lines: range(old)?.1,
            new_lines,
        })
    }

    /// Takes the hunk's lines, or as many as a cut preview has.
    fn texts<'a>(
        mut self,
        lines: &mut std::iter::Peekable<impl Iterator<Item = &'a str>>,
    ) -> (String, String) {
        let mut old = String::new();
        let mut new = String::new();
        while self.old_lines > 0 || self.new_lines > 0 {
            let Some(line) = lines.next_if(|line| line.starts_with([' ', '-', '+'])) else {
                break;
            };
            let lacks_end = lines.next_if(|next| next.starts_with('\\')).is_some();
            let text = &line[1..];
            let text = text
                .strip_suffix('\n')
                .filter(|_| lacks_end)
                .unwrap_or(text);
            if !line.starts_with('+') {
                old += text;
                self.old_lines = self.old_lines.saturating_sub(1);
            }
            if !line.starts_with('-') {
                new += text;
                self.new_lines = self.new_lines.saturating_sub(1);
            }
        }
        (old, new)
    }
}

#[cfg(test)]
mod tests {
    use tenon_kit::diff::unified;

    use super::*;

    #[test]
    fn a_preview_gives_back_the_texts_that_it_was_made_from() {
        let cases = [
            (Some("-- a\nsame\r\n"), "++ b\nsame\r\n@@ -1 +1 @@"),
            (Some("no end"), ""),
            (None, "新\n"),
        ];
        let previews = cases.map(|(old, new)| unified("a b.txt", old, new));
        let preview = Preview::parse(&(previews.concat() + "[More.]"), Path::new("/p"));
        let diffs =
            cases.map(|(old, new)| Diff::new("/p/a b.txt", new).old_text(old.map(String::from)));
        assert_eq!(preview.content[..3], diffs.map(ToolCallContent::from));
        assert_eq!(preview.content[3..], [fenced("[More.]").into()]);
    }
}
