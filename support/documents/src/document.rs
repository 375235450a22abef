//! Which kind of document some bytes are, and its text in parts.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Origin, Text, csv, decode_text, html,
    isolate::{self, Job, isolated},
    notebook, office, pdf,
};

const LONGEST_ERROR: usize = 500;

/// The text of any file, read [`isolated`] within `limit`: a document, a page or plain text.
pub async fn text_of(name: &str, bytes: Vec<u8>, limit: Duration) -> Result<Text, String> {
    let name = name.to_ascii_lowercase();
    let read = move || {
        if let Some(kind) = Kind::of(&name, &bytes) {
            return kind.read(&bytes).map(Text::from);
        }
        let origin = Origin {
            is_markup: name.ends_with(".html") || name.ends_with(".htm"),
            ..Origin::default()
        };
        let text = decode_text(&bytes, origin)?;
        Ok(if origin.is_markup {
            html::to_markdown(&text, None)
        } else {
            text.into()
        })
    };
    isolated(limit, read).await
}

/// A kind of document that [`read`](Self::read) turns into text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// A PDF.
    Pdf,
    /// A Word, Excel or PowerPoint file, or another archive of the same outward form.
    Office,
    /// Values separated by commas, semicolons, tabs or bars.
    Csv,
    /// A Jupyter notebook.
    Notebook,
}

impl Kind {
    /// Goes by the first bytes, and for a kind that is text by the end of its `name`.
    pub fn of(name: &str, start: &[u8]) -> Option<Self> {
        let extension = name.rsplit_once('.').unwrap_or_default().1;
        match &*extension.to_ascii_lowercase() {
            _ if start.starts_with(b"%PDF-") => Some(Self::Pdf),
            _ if office::is_container(start) => Some(Self::Office),
            // Readers let some bytes come before a PDF's mark.
            "pdf" if start.windows(5).take(1024).any(|it| it == b"%PDF-") => Some(Self::Pdf),
            "csv" | "tsv" => Some(Self::Csv),
            "ipynb" => Some(Self::Notebook),
            _ => None,
        }
    }

    /// The document, or why it cannot be read. Run it [`isolated`].
    pub fn read(self, bytes: &[u8]) -> Result<Document, String> {
        let parse = || match self {
            Self::Pdf => pdf::read(bytes),
            Self::Office => office::read(bytes),
            Self::Csv => csv::read(bytes),
            Self::Notebook => notebook::read(bytes),
        };
        let read = isolate::parse(Job::Document(self), bytes, parse)?;
        // A parser's error may quote any amount of the document.
        read.map_err(|why| tenon_text::one_line(&why, LONGEST_ERROR))
    }
}

/// A document's text, divided as its readers cite it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Document {
    /// Its title, if it has one.
    pub title: Option<String>,
    /// In order.
    pub parts: Vec<Part>,
}

/// A page, slide, sheet or cell; or all of a document that has no such parts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// Which it is.
    pub label: Option<Label>,
    /// Markdown, but plain text for a page.
    pub text: String,
    /// For each line of `text`, the sheet's row or the CSV file's line that it shows.
    pub rows: Vec<usize>,
    /// What a reader should know of it, such as that it is hidden or could not be read.
    pub remark: Option<String>,
}

/// The name of a [`Part`]. Numbers count from 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Label {
    /// Of a PDF.
    Page(usize),
    /// Of a presentation.
    Slide(usize),
    /// Of a workbook.
    Sheet(String),
    /// Of a notebook.
    Cell(usize),
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Page(number) => write!(f, "Page {number}"),
            Self::Slide(number) => write!(f, "Slide {number}"),
            Self::Sheet(name) => write!(f, "Sheet {name}"),
            Self::Cell(number) => write!(f, "Cell {number}"),
        }
    }
}

impl Part {
    pub(crate) fn new(label: Option<Label>, text: String) -> Self {
        Self {
            label,
            text,
            ..Self::default()
        }
    }
}

impl From<Vec<Part>> for Document {
    fn from(parts: Vec<Part>) -> Self {
        Self { title: None, parts }
    }
}

/// Each part follows its label, in brackets. An only page needs none.
impl From<Document> for Text {
    fn from(document: Document) -> Self {
        let is_alone = document.parts.len() == 1;
        let shown = |part: Part| {
            let heading = match (part.label, part.remark) {
                (Some(label), Some(remark)) => format!("[{label} {remark}.]\n"),
                (None, Some(remark)) => format!("[The document {remark}.]\n"),
                (Some(Label::Page(_)), None) if is_alone => String::new(),
                (Some(label), None) => format!("[{label}]\n"),
                (None, None) => String::new(),
            };
            (heading + &part.text).trim_end().to_owned()
        };
        let parts: Vec<_> = document.parts.into_iter().map(shown).collect();
        Self {
            title: document.title,
            content: parts.join("\n\n"),
        }
    }
}
