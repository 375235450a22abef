//! A fetched page, and its parts as the model gets them.

use tenon_documents::Text;
use tenon_http::reqwest::StatusCode;
use tenon_text::one_line;

use crate::{
    content::{self, Kind},
    download::{Download, display_url},
};

/// With the header, a part stays under 48,000 bytes, where tool results are truncated.
const PART_BYTES: usize = 40_000;
const HEADER_BYTES: usize = 7_000;

pub(crate) struct Page {
    url: String,
    status: StatusCode,
    media_type: String,
    pub is_html: bool,
    pub notes: Vec<String>,
    pub text: Text,
}

impl Page {
    /// The page without its text, which is read afterwards.
    pub fn new(download: &Download, mut notes: Vec<String>) -> Self {
        if let Some(why) = &download.incomplete {
            notes.insert(0, format!("The content is cut: {why}."));
        }
        Self {
            url: display_url(&download.url),
            status: download.status,
            media_type: content::media_type(download),
            is_html: content::kind(download) == Kind::Html,
            notes,
            text: Text::default(),
        }
    }

    pub fn is_error(&self) -> bool {
        self.status.as_u16() >= 400
    }

    pub fn has_parts(&self) -> bool {
        self.text.content.len() > PART_BYTES
    }

    /// A header, a blank line, and the content from the character `offset` on.
    pub fn part(&self, offset: usize) -> Result<String, String> {
        let content = &self.text.content;
        let total = content.chars().count();
        let start = content.char_indices().nth(offset).map(|(start, _)| start);
        let start = start.or((offset == 0).then_some(0)).ok_or_else(|| {
            format!(
                "offset {offset} is past the end: {} has {total} characters",
                self.url
            )
        })?;
        let mut part = &content[start..];
        if part.len() > PART_BYTES {
            part = &part[..part.floor_char_boundary(PART_BYTES)];
            let line_end = part.rfind('\n').filter(|&end| end > PART_BYTES / 2);
            part = line_end.map_or(part, |end| &part[..=end]);
        }
        let end = offset + part.chars().count();

        let title = self
            .text
            .title
            .iter()
            .filter(|title| !title.trim().is_empty());
        let mut header: Vec<_> = title
            .map(|t| format!("Title: {}", one_line(t, 300)))
            .collect();
        header.push(format!("URL: {}", self.url));
        header.push(format!("Status: {}", self.status.as_u16()));
        if !self.media_type.is_empty() {
            header.push(format!("Type: {}", self.media_type));
        }
        if end < total {
            header.push(format!(
                "Characters: {offset} to {end} of {total}; go on with offset={end}"
            ));
        } else if offset > 0 {
            header.push(format!(
                "Characters: {offset} to {end} of {total}; this is the end"
            ));
        }
        if let Some(names) = tenon_text::header_row_at(content, start) {
            header.push(format!("Table's header: {}", one_line(names, 2000)));
        }
        header.extend(
            self.notes
                .iter()
                .map(|note| format!("Note: {}", one_line(note, 500))),
        );
        let header = header.join("\n");
        let header = header[..header.floor_char_boundary(HEADER_BYTES)].trim_end();
        Ok(format!("{header}\n\n{part}"))
    }
}
