//! The text of a PDF.
//!
//! A hostile file can make these functions loop or exhaust memory: run them
//! [`isolated`](crate::isolated).

mod encodings;

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document as Pdf, PlainTextOutput, decode_text_string, output_doc_page};

use crate::{Document, Kind, Label, Part, Text};

const UNREADABLE: &str = "could not be read";

/// The title and text of a PDF. A page that cannot be read is replaced by a note that says so.
pub fn to_text(bytes: &[u8]) -> Result<Text, String> {
    Kind::Pdf.read(bytes).map(Text::from)
}

/// The text of each page; `None` for one that cannot be read.
pub fn pages(bytes: &[u8]) -> Result<Vec<Option<String>>, String> {
    let pages = Kind::Pdf.read(bytes)?.parts.into_iter();
    Ok(pages
        .map(|page| (page.remark.as_deref() != Some(UNREADABLE)).then_some(page.text))
        .collect())
}

pub(crate) fn read(bytes: &[u8]) -> Result<Document, String> {
    let mut pdf = Pdf::load_mem(bytes).map_err(|e| format!("it is not a valid PDF: {e}"))?;
    if pdf.is_encrypted() {
        pdf.decrypt("").map_err(|_| "the PDF needs a password")?;
    }
    encodings::make_readable(&mut pdf);
    let numbers = pdf.get_pages().into_keys();
    let pages: Vec<_> = numbers.map(|number| page(&pdf, number)).collect();
    if pages.iter().all(Option::is_none) {
        return Err("the PDF is damaged, or uses fonts or features that are not supported".into());
    }
    if pages.iter().flatten().all(String::is_empty) {
        return Err("the PDF has no text; it may be a scan".into());
    }
    let part = |(text, number): (Option<String>, usize)| Part {
        remark: match text.as_deref() {
            None => Some(UNREADABLE.into()),
            Some("") => Some("has no text; it may be a scan".into()),
            Some(_) => None,
        },
        ..Part::new(Some(Label::Page(number)), text.unwrap_or_default())
    };
    Ok(Document {
        title: title(&pdf),
        parts: pages.into_iter().zip(1..).map(part).collect(),
    })
}

fn page(pdf: &Pdf, number: u32) -> Option<String> {
    let mut text = String::new();
    // The library panics at whatever it does not expect.
    let read = || output_doc_page(pdf, &mut PlainTextOutput::new(&mut text), number);
    catch_unwind(AssertUnwindSafe(read)).ok()?.ok()?;
    Some(text.trim().to_owned())
}

fn title(pdf: &Pdf) -> Option<String> {
    let info = pdf.trailer.get_deref(b"Info", pdf).ok()?.as_dict().ok()?;
    decode_text_string(info.get_deref(b"Title", pdf).ok()?).ok()
}
