//! A server's response, as a tool's result.

use tenon_core::{Image, Output};
use tenon_http::reqwest::{self, Response};

const LARGEST: usize = 5_000_000;
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// Those that say where to go on.
const TOLD_HEADERS: [&str; 3] = ["location", "link", "retry-after"];
/// Hiding a shorter text would garble the reply, and tell what the text is.
const SHORTEST_SECRET: usize = 4;

pub(crate) async fn read_at_most(response: &mut Response, most: usize) -> reqwest::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() < most
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend(chunk.iter().take(most - bytes.len()));
    }
    Ok(bytes)
}

pub(crate) fn hide(mut text: String, secrets: &[String]) -> String {
    for secret in secrets
        .iter()
        .filter(|secret| secret.len() >= SHORTEST_SECRET)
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
    let mut bytes = read_at_most(&mut response, LARGEST + 1).await?;
    let status = response.status();
    let is_cut = bytes.len() > LARGEST;
    let header = |name: &str| {
        Some(String::from_utf8_lossy(
            response.headers().get(name)?.as_bytes(),
        ))
    };
    let content_type = header("content-type").unwrap_or_default().to_lowercase();
    let (media, parameters) = content_type.split_once(';').unwrap_or((&content_type, ""));
    if status.is_success() && IMAGES.contains(&media) && !is_cut && !bytes.is_empty() {
        return Ok(Image::new(media, &bytes).into());
    }
    bytes.truncate(LARGEST);
    let charset = parameters
        .split_once("charset=")
        .map(|(_, name)| name.trim_matches(['"', ' ', ';']));
    let encoding = charset.and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes()));
    let (mut body, ..) = encoding.unwrap_or(encoding_rs::UTF_8).decode(&bytes);
    if body.contains('\0') {
        body = format!("[{} bytes of {media}, which is not text]", bytes.len()).into();
    }
    let mut lines =
        Vec::from_iter((!status.is_success() || body.is_empty()).then(|| format!("HTTP {status}")));
    lines.extend((!body.is_empty()).then(|| body.into_owned()));
    lines.extend(is_cut.then(|| "[Cut at 5 MB: ask for less.]".into()));
    lines.extend(
        TOLD_HEADERS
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
