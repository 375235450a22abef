//! What a body is, and its text.

use tenon_documents::{Kind as DocumentKind, Origin, Text, html};
use tenon_text::encoding_rs::Encoding;

use crate::download::Download;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Html,
    Document(DocumentKind),
    Text,
    Binary,
}

pub(crate) fn media_type(download: &Download) -> String {
    let header = download.header("content-type").to_ascii_lowercase();
    tenon_text::one_line(header.split(';').next().unwrap_or_default(), 100)
}

/// Goes by the first bytes as well as the header, which servers often get wrong.
pub(crate) fn kind(download: &Download) -> Kind {
    let start = &download.body[..download.body.len().min(1024)];
    let is_control = |byte: &u8| matches!(byte, 0..=8 | 0x0e..=0x1a | 0x1c..=0x1f);
    let is_text = Encoding::for_bom(start).is_some() || !start.iter().any(is_control);
    let opening = String::from_utf8_lossy(start).to_ascii_lowercase();
    let opening = opening.trim_start_matches('\u{feff}').trim_start();
    let tags = "<!doctype html,<html,<head,<body,<title,<meta,<script,<div,<h1,<p>,<!--";
    let is_html = tags.split(',').any(|tag| opening.starts_with(tag));
    let document = DocumentKind::of(download.url.path(), start);
    match (media_type(download).as_str(), document) {
        _ if opening.starts_with("%pdf-") => Kind::Document(DocumentKind::Pdf),
        (_, Some(binary @ (DocumentKind::Pdf | DocumentKind::Office))) => Kind::Document(binary),
        ("text/html" | "application/xhtml+xml", _) => Kind::Html,
        ("" | "application/octet-stream" | "application/pdf", _) if is_html => Kind::Html,
        ("application/pdf", _) => Kind::Document(DocumentKind::Pdf),
        ("text/csv" | "text/tab-separated-values", _) => Kind::Document(DocumentKind::Csv),
        ("application/x-ipynb+json", _) => Kind::Document(DocumentKind::Notebook),
        (_, Some(text)) => Kind::Document(text),
        (other, _) if is_text || other.starts_with("text/") => Kind::Text,
        _ => Kind::Binary,
    }
}

/// With `whole`, all of an HTML page instead of its main content, and CSV or a notebook as it is written.
/// Run it isolated.
pub(crate) fn read(download: &Download, whole: bool) -> Result<Text, String> {
    let body = &download.body;
    let content_type = download.header("content-type");
    let decode = |is_markup| {
        let origin = Origin {
            content_type: &content_type,
            host: download.url.domain(),
            is_markup,
        };
        tenon_documents::decode(body, origin)
    };
    let url = Some(download.url.as_str());
    match kind(download) {
        Kind::Html if whole => Ok(html::to_markdown(&decode(true), url)),
        Kind::Html => Ok(html::main_content(&decode(true), url)),
        Kind::Document(text @ (DocumentKind::Csv | DocumentKind::Notebook)) => {
            // Only the header may name its encoding. And an error's answer, or a download that was
            // cut, is still worth its text.
            let source = decode(false);
            let document = (!whole).then(|| text.read(source.as_bytes()).ok());
            Ok(document.flatten().map_or_else(|| source.into(), Text::from))
        }
        Kind::Document(binary) => binary.read(body).map(Text::from),
        Kind::Text => Ok(decode(content_type.contains("xml")).into()),
        Kind::Binary => Err(format!(
            "it is not HTML, text, PDF or an Office file (its type is `{}`)",
            media_type(download)
        )),
    }
}
