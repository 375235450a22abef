//! The kinds of file that are read.

use std::{path::Path, time::Duration};

use tenon_documents::{Origin, html, isolated, pdf};
use tenon_index::{Format, Passage, Place};
use tokio::runtime::Handle;

use crate::html_lines;

const PARSE_TIMEOUT: Duration = Duration::from_secs(60);
/// Nobody expects these to be read, so they are not worth a warning each.
const MEDIA: &str = "avi avif bmp flac gif heic ico jpeg jpg m4a mkv mov mp3 mp4 ogg otf png svg \
                     tif tiff ttf wav webm webp woff woff2";

/// Markdown, HTML, PDF, and any other text as prose or code.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Documents {}

fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

impl Format for Documents {
    fn name(&self) -> &str {
        "rag1"
    }

    fn wants(&self, path: &Path) -> bool {
        let extension = extension(path);
        !MEDIA.split(' ').any(|media| media == extension)
    }

    fn read(&self, path: &Path, bytes: Vec<u8>) -> Result<Vec<Passage>, String> {
        match &*extension(path) {
            kind if kind == "pdf" || bytes.starts_with(b"%PDF-") => {
                run_isolated(move || of_pdf(&bytes))
            }
            "html" | "htm" | "xhtml" => {
                let source = decode(&bytes, true)?;
                run_isolated(move || Ok(of_html(&source)))
            }
            "md" | "markdown" | "mdx" => Ok(of_markdown(&decode(&bytes, false)?)),
            _ => Ok(Passage::of_plain(&decode(&bytes, false)?)),
        }
    }
}

/// A damaged file can make these parsers loop or crash.
fn run_isolated(
    parse: impl FnOnce() -> Result<Vec<Passage>, String> + Send + 'static,
) -> Result<Vec<Passage>, String> {
    let runtime = Handle::try_current().map_err(|error| error.to_string())?;
    runtime.block_on(isolated(PARSE_TIMEOUT, parse))
}

fn decode(bytes: &[u8], is_markup: bool) -> Result<String, String> {
    let origin = Origin {
        is_markup,
        ..Origin::default()
    };
    let text = tenon_documents::decode(bytes, origin);
    let is_junk = |c: &char| matches!(c, '\u{1}'..='\u{7}' | '\u{e}'..='\u{19}' | '\u{fffd}');
    if text.contains('\0') || text.chars().filter(is_junk).count() > 1 + text.len() / 100 {
        return Err("it is neither text nor a PDF (UTF-16 text needs its byte order mark)".into());
    }
    Ok(tenon_text::unix_lines(&text))
}

fn of_markdown(text: &str) -> Vec<Passage> {
    let page = tenon_front_matter::parse(text);
    let title = page.fields.get("title").and_then(|title| title.as_str());
    // Front matter is indexed as plain text, since in Markdown its closing `---` makes a heading.
    let front = text.get(..text.len() - page.body.len()).unwrap_or_default();
    let has_more_than_title = page.fields.len() > usize::from(title.is_some());
    let front = (has_more_than_title || page.problem.is_some()).then(|| Passage::of_plain(front));
    let body = Passage::of_markdown(page.body, page.body_line, title.unwrap_or_default());
    front.into_iter().flatten().chain(body).collect()
}

fn of_html(source: &str) -> Vec<Passage> {
    let page = html::to_markdown(source, None);
    let mut passages = Passage::of_markdown(&page.content, 1, &page.title.unwrap_or_default());
    html_lines::locate(source, &mut passages);
    passages
}

fn of_pdf(bytes: &[u8]) -> Result<Vec<Passage>, String> {
    let mut passages = Vec::new();
    for (text, number) in pdf::pages(bytes)?.into_iter().zip(1..) {
        for mut passage in Passage::of_plain(&text.unwrap_or_default()) {
            passage.place = Some(Place::Page(number));
            passages.push(passage);
        }
    }
    Ok(passages)
}
