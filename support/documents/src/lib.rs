//! Documents as text: [`html`] as Markdown, and each [`Kind`] of file by its pages, slides, sheets or cells.
//!
//! A hostile document can make a parser loop, crash or exhaust memory. Read one from outside inside
//! [`isolated`], which moves the parsing to a helper process.
//!
//! ```
//! use std::time::Duration;
//! use tenon_documents::{html, isolated};
//!
//! # #[tokio::main] async fn main() -> Result<(), String> {
//! let read = || Ok(html::to_markdown("<h1>Hello</h1>", None));
//! let text = isolated(Duration::from_secs(30), read).await?;
//! assert_eq!(text.content, "# Hello");
//! # Ok(()) }
//! ```

mod charset;
mod csv;
mod document;
pub mod html;
mod isolate;
mod notebook;
mod office;
pub mod pdf;
mod table;

pub use charset::{Origin, decode, decode_text};
pub use document::{Document, Kind, Label, Part, text_of};
pub use isolate::isolated;
use serde::{Deserialize, Serialize};

/// A document's text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Text {
    /// Its title, if it has one.
    pub title: Option<String>,
    /// Markdown, or plain text.
    pub content: String,
}

impl From<String> for Text {
    fn from(content: String) -> Self {
        Self {
            title: None,
            content,
        }
    }
}
