//! The kinds of file that are read.

use std::{path::Path, time::Duration};

use tenon_documents::{Document, Kind, Label, Origin, Part, html, isolated};
use tenon_index::{Format, Passage, Place};
use tokio::runtime::Handle;

use crate::html_lines;

const PARSE_TIMEOUT: Duration = Duration::from_secs(60);
/// Nobody expects these to be read, so they are not worth a warning each.
const MEDIA: &str = "avi avif bmp flac gif heic ico jpeg jpg m4a mkv mov mp3 mp4 ogg otf png svg \
                     tif tiff ttf wav webm webp woff woff2";

/// Markdown, HTML, PDF, Office files, CSV, notebooks, and any other text as prose or code.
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
        // Office keeps a small file of this name beside one that is open.
        let name = path.file_name().unwrap_or_default();
        let is_lock = name.as_encoded_bytes().starts_with(b"~$");
        !is_lock && !MEDIA.split(' ').any(|media| media == extension)
    }

    fn read(&self, path: &Path, bytes: Vec<u8>) -> Result<Vec<Passage>, String> {
        let extension = extension(path);
        let named_pdf = (extension == "pdf").then_some(Kind::Pdf);
        if let Some(kind) = Kind::of(&path.to_string_lossy(), &bytes).or(named_pdf) {
            return run_isolated(move || kind.read(&bytes)).map(of_document);
        }
        match &*extension {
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
fn run_isolated<T: Send + 'static>(
    parse: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    let runtime = Handle::try_current().map_err(|error| error.to_string())?;
    runtime.block_on(isolated(PARSE_TIMEOUT, parse))
}

fn decode(bytes: &[u8], is_markup: bool) -> Result<String, String> {
    let origin = Origin {
        is_markup,
        ..Origin::default()
    };
    tenon_documents::decode_text(bytes, origin)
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

fn of_document(document: Document) -> Vec<Passage> {
    document.parts.iter().flat_map(of_part).collect()
}

fn of_part(part: &Part) -> Vec<Passage> {
    let mut passages = match &part.label {
        Some(Label::Page(_)) => Passage::of_plain(&part.text),
        Some(sheet @ Label::Sheet(_)) => Passage::of_markdown(&part.text, 1, &sheet.to_string()),
        _ => Passage::of_markdown(&part.text, 1, ""),
    };
    let rows_of = |place| {
        let Some(Place::Lines(first, last)) = place else {
            return None;
        };
        // A sheet's charts and text boxes come after its rows.
        let last = part.rows.get(last - 1).or(part.rows.last())?;
        Some((*part.rows.get(first - 1)?, *last))
    };
    for passage in &mut passages {
        let rows = rows_of(passage.place);
        passage.place = match part.label {
            Some(Label::Page(number)) => Some(Place::Page(number)),
            Some(Label::Slide(number)) => Some(Place::Slide(number)),
            Some(Label::Cell(number)) => Some(Place::Cell(number)),
            Some(_) => rows.map(|(first, last)| Place::Rows(first, last)),
            None => rows.map(|(first, last)| Place::Lines(first, last)),
        };
    }
    passages
}
