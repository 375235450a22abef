//! What a body is, and its text.

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use crate::{charset, download::Download, html, pdf};

/// A document's text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Text {
    /// Its title, if it has one.
    pub title: Option<String>,
    /// Markdown, or plain text.
    pub content: String,
}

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

pub(crate) fn read(download: &Download, whole: bool) -> Result<Text, String> {
    let body = &download.body;
    let content_type = download.header("content-type");
    let decode = |is_markup| charset::decode(body, &content_type, is_markup);
    let url = Some(download.url.as_str());
    match kind(download) {
        Kind::Html if whole => Ok(html::to_markdown(&decode(true), url)),
        Kind::Html => Ok(html::main_content(&decode(true), url)),
        Kind::Pdf => pdf::to_text(body),
        Kind::Text => Ok(Text {
            title: None,
            content: decode(content_type.contains("xml")),
        }),
        Kind::Binary => Err(format!(
            "it is not HTML, text or PDF (its type is `{}`)",
            media_type(download)
        )),
    }
}
