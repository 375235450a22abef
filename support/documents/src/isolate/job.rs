//! What a helper can be asked to do. A new format is a variant here, and a reader that passes it to
//! [`parse`](super::parse).

use serde::{Deserialize, Serialize};

use crate::Kind;

/// Each variant is named after the reader that sends it.
#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    ToMarkdown { url: Option<String> },
    MainContent { url: Option<String> },
    FragmentText,
    Select { items: String, fields: Vec<String> },
    Document(Kind),
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
impl Job {
    /// Calls the reader, which in a helper parses directly. Gives its result as `Ok` in JSON.
    pub(super) fn run(&self, document: &[u8]) -> serde_json::Result<Vec<u8>> {
        use crate::html;

        fn reply(result: impl Serialize) -> serde_json::Result<Vec<u8>> {
            serde_json::to_vec(&Ok::<_, ()>(result))
        }
        let text = || String::from_utf8_lossy(document);
        match self {
            Self::ToMarkdown { url } => reply(html::to_markdown(&text(), url.as_deref())),
            Self::MainContent { url } => reply(html::main_content(&text(), url.as_deref())),
            Self::FragmentText => reply(html::fragment_text(&text())),
            Self::Select { items, fields } => {
                let fields: Vec<_> = fields.iter().map(String::as_str).collect();
                reply(html::select(&text(), items, &fields))
            }
            Self::Document(kind) => reply(kind.read(document)),
        }
    }
}
