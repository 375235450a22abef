//! What a body is, and its text.

use tenon_documents::{Origin, Text, html, pdf};
use tenon_text::encoding_rs::Encoding;

use crate::download::Download;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Html,
    Pdf,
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
    match media_type(download).as_str() {
        _ if opening.starts_with("%pdf-") => Kind::Pdf,
        "text/html" | "application/xhtml+xml" => Kind::Html,
        "" | "application/octet-stream" | "application/pdf" if is_html => Kind::Html,
        "application/pdf" => Kind::Pdf,
        other if is_text || other.starts_with("text/") => Kind::Text,
        _ => Kind::Binary,
    }
}

/// With `whole`, all of an HTML page instead of its main content. Run it isolated.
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
        Kind::Pdf => pdf::to_text(body),
        Kind::Text => Ok(decode(content_type.contains("xml")).into()),
        Kind::Binary => Err(format!(
            "it is not HTML, text or PDF (its type is `{}`)",
            media_type(download)
        )),
    }
}
