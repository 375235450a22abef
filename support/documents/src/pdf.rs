//! The text of a PDF.
//!
//! A hostile file can make these functions loop or exhaust memory: run them
//! [`isolated`](crate::isolated).

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document, PlainTextOutput, decode_text_string, output_doc_page};

use crate::{
    Text,
    isolate::{self, Job},
};

/// The title, and the text of each page that can be read.
type Contents = (Option<String>, Vec<Option<String>>);

/// The title and text of a PDF. A page that cannot be read is replaced by a note that says so.
pub fn to_text(bytes: &[u8]) -> Result<Text, String> {
    let (title, pages) = read(bytes)?;
    let pages = pages.into_iter().zip(1..).map(|(text, number)| {
        text.unwrap_or_else(|| format!("[Page {number} could not be read.]"))
    });
    Ok(Text {
        title,
        content: pages.collect::<Vec<_>>().join("\n\n"),
    })
}

/// The text of each page; `None` for one that cannot be read.
pub fn pages(bytes: &[u8]) -> Result<Vec<Option<String>>, String> {
    read(bytes).map(|(_, pages)| pages)
}

pub(crate) fn read(bytes: &[u8]) -> Result<Contents, String> {
    isolate::parse(Job::Pdf, bytes, || extract(bytes))?
}

fn extract(bytes: &[u8]) -> Result<Contents, String> {
    let mut pdf = Document::load_mem(bytes).map_err(|e| format!("it is not a valid PDF: {e}"))?;
    if pdf.is_encrypted() {
        pdf.decrypt("").map_err(|_| "the PDF needs a password")?;
    }
    let numbers = pdf.get_pages().into_keys();
    let pages: Vec<_> = numbers.map(|number| page(&pdf, number)).collect();
    if pages.iter().all(Option::is_none) {
        return Err("the PDF is damaged, or uses fonts or features that are not supported".into());
    }
    if pages.iter().flatten().all(String::is_empty) {
        return Err("the PDF has no text; it may be a scan".into());
    }
    Ok((title(&pdf), pages))
}

fn page(pdf: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    // The library panics at whatever it does not expect.
    let read = || output_doc_page(pdf, &mut PlainTextOutput::new(&mut text), number);
    catch_unwind(AssertUnwindSafe(read)).ok()?.ok()?;
    Some(text.trim().to_owned())
}

fn title(pdf: &Document) -> Option<String> {
    let info = pdf.trailer.get_deref(b"Info", pdf).ok()?.as_dict().ok()?;
    decode_text_string(info.get_deref(b"Title", pdf).ok()?).ok()
}
