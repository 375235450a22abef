//! A server's response, as a tool's result.

use tenon_core::{Image, Output};
use tenon_http::{
    BodyError,
    reqwest::{self, Response},
};
use tenon_text::encoding_rs::UTF_8;

const MAX_BYTES: usize = 5_000_000;
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// Headers that the model needs in order to continue.
const SHOWN_HEADERS: [&str; 3] = ["location", "link", "retry-after"];
/// Hiding a shorter text would garble the reply, and tell what the text is.
const MIN_SECRET_LENGTH: usize = 4;

pub(crate) fn hide(mut text: String, secrets: &[String]) -> String {
    for secret in secrets
        .iter()
        .filter(|secret| secret.len() >= MIN_SECRET_LENGTH)
    {
        let in_json = serde_json::Value::from(secret.as_str()).to_string();
        for form in [
            secret,
            &in_json[1..in_json.len() - 1],
            &secret.replace('/', "\\/"),
        ] {
            text = text.replace(form, "[credential]");
        }
    }
    text
}

pub(crate) async fn output(mut response: Response, secrets: &[String]) -> reqwest::Result<Output> {
    let body = tenon_http::read_body(&mut response, MAX_BYTES, None).await;
    let is_cut = match body.incomplete {
        Some(BodyError::Broken(error)) => return Err(error),
        other => other.is_some(),
    };
    let bytes = body.bytes;
    let status = response.status();
    let header = |name: &str| {
        Some(String::from_utf8_lossy(
            response.headers().get(name)?.as_bytes(),
        ))
    };
    let content_type = header("content-type").unwrap_or_default().to_lowercase();
    let media = content_type.split(';').next().unwrap_or_default();
    if status.is_success() && IMAGES.contains(&media) && !is_cut && !bytes.is_empty() {
        return Ok(Image::new(media, &bytes).into());
    }
    let encoding = tenon_text::charset_of(&content_type).unwrap_or(UTF_8);
    let mut body = tenon_text::decode_as(&bytes, encoding).text;
    if body.contains('\0') {
        body = format!("[{} bytes of {media}, which is not text]", bytes.len()).into();
    }
    let mut lines = Vec::new();
    if !status.is_success() || body.is_empty() {
        lines.push(format!("HTTP {status}"));
    }
    if !body.is_empty() {
        lines.push(body.into_owned());
    }
    if is_cut {
        lines.push("[Cut at 5 MB: ask for less.]".into());
    }
    lines.extend(
        SHOWN_HEADERS
            .iter()
            .filter_map(|name| Some(format!("{name}: {}", header(name)?))),
    );
    let text = hide(lines.join("\n"), secrets);
    Ok(if status.is_success() {
        text.into()
    } else {
        Output::error(text)
    })
}
