//! Documents as text: [`html`] as Markdown, and the pages of a [`pdf`].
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
pub mod html;
mod isolate;
pub mod pdf;

pub use charset::{Origin, decode};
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
