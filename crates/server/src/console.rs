//! The console's files, and the server's own few pages.

use std::{borrow::Cow, path::Path};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, Method},
    response::{Html, IntoResponse, Response},
};

use crate::{
    app::{App, Shared},
    guard::is_api_path,
    live,
    login::Caller,
    wire::{ApiResult, api_error, decode, header_text},
};

/// By path. It is empty if the build had no npm.
static BUNDLE: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundle.rs"));

const INDEX: &str = "index.html";
const CSP: &str = "content-security-policy";
pub(crate) const POLICY: &str = "default-src 'self'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' data: blob:; font-src 'self' data:; connect-src 'self'; frame-src 'self'; \
    object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
const STYLE: &str = ":root{color-scheme:light dark;font:16px/1.5 Inter,system-ui,sans-serif;\
    background:#fafaf8;color:#1d2220;--accent:#1f6f63;--on:#fff;--bad:#b3332b}\
    @media(prefers-color-scheme:dark){:root{background:#161918;color:#e5e8e5;\
    --accent:#6fc7b6;--on:#0c211d;--bad:#f29189}}\
    :focus-visible{outline:2px solid var(--accent);outline-offset:1px}\
    body{max-width:26rem;margin:14vh auto;padding:0 1.25rem}\
    input,button{box-sizing:border-box;width:100%;margin:.3rem 0 .8rem;padding:.6rem .75rem;font:inherit;\
    border:1px solid #8888;border-radius:.5rem}\
    button{border:0;background:var(--accent);color:var(--on);cursor:pointer}[role=alert]{color:var(--bad)}";
const NO_BUNDLE: [&str; 2] = [
    "<p>The API is running, but this program was built without the console, which takes npm.</p>\
    <p>Install Node.js 20 or later, and build Tenon again with <code>TENON_CONSOLE=require</code>. Or run \
    <code>npm ci &amp;&amp; TENON_CONSOLE_OUT=DIR npm run build</code> in <code>crates/server/console</code>, \
    and start <code>tenon serve --console DIR</code>.</p>",
    "<p>API 已在运行，但此程序构建时没有 npm，因此不含控制台。</p>\
    <p>请安装 Node.js 20 或更高版本，并用 <code>TENON_CONSOLE=require</code> 重新构建 Tenon；或在 \
    <code>crates/server/console</code> 中运行 <code>npm ci &amp;&amp; TENON_CONSOLE_OUT=DIR npm run build</code>，\
    再以 <code>tenon serve --console DIR</code> 启动。</p>",
];

/// Answers every path that no route has: extensions' sockets, and the console's files.
pub(crate) async fn fallback(State(app): Shared, request: Request) -> ApiResult {
    let path = request.uri().path();
    let missing = || {
        api_error(
            404,
            format!("there is no route {} {path}", request.method()),
        )
    };
    if is_api_path(path) {
        return Err(missing());
    }
    let found = live::endpoint(&app.agents.current().agent, path);
    if let Some(found) = found {
        return live::connect_endpoint(app, found, request).await;
    }
    let is_page = matches!(*request.method(), Method::GET | Method::HEAD)
        && request.extensions().get::<Caller>().is_some()
        && !request.headers().contains_key("upgrade");
    if !is_page {
        return Err(missing());
    }
    let name = decode(path.trim_start_matches('/'))?;
    let is_asset = name.starts_with("assets/");
    let (name, bytes) = match file(&app, &name).await {
        Some(bytes) => (name.as_str(), bytes),
        None if is_asset => return Err(api_error(404, "the console has no such file")),
        None => match file(&app, INDEX).await {
            Some(bytes) => (INDEX, bytes),
            None => {
                let is_chinese = prefers_chinese(request.headers());
                return Ok(own_page(is_chinese, NO_BUNDLE[usize::from(is_chinese)]));
            }
        },
    };
    // An asset's name has its hash.
    let caching = if is_asset {
        "private, max-age=31536000, immutable"
    } else {
        "no-cache"
    };
    let headers = [
        ("content-type", media_type(name)),
        ("cache-control", caching),
        (CSP, POLICY),
    ];
    Ok((headers, bytes).into_response())
}

async fn file(app: &App, name: &str) -> Option<Cow<'static, [u8]>> {
    match &app.console {
        Some(folder) => read_within(folder, name).await.map(Cow::Owned),
        None => BUNDLE
            .iter()
            .find_map(|(path, bytes)| (*path == name).then_some(Cow::Borrowed(*bytes))),
    }
}

/// A plain file that is not hidden, and really lies in `folder`.
pub(crate) async fn read_within(folder: &Path, name: &str) -> Option<Vec<u8>> {
    let folder = tokio::fs::canonicalize(folder).await.ok()?;
    let real = tokio::fs::canonicalize(folder.join(name)).await.ok()?;
    let mut parts = real.strip_prefix(&folder).ok()?.iter();
    let is_hidden = parts.any(|part| part.as_encoded_bytes().starts_with(b"."));
    if is_hidden || !tokio::fs::metadata(&real).await.ok()?.is_file() {
        return None;
    }
    tokio::fs::read(real).await.ok()
}

pub(crate) fn media_type(name: &str) -> &'static str {
    let end = name.rsplit_once('.').map_or("", |(_, end)| end);
    match end.to_ascii_lowercase().as_str() {
        "html" | "htm" => "text/html; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "txt" | "md" => "text/plain; charset=utf-8",
        "json" | "map" => "application/json",
        "webmanifest" => "application/manifest+json",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "ico" => "image/x-icon",
        "woff" => "font/woff",
        "woff2" => "font/woff2",
        _ => "application/octet-stream",
    }
}

pub(crate) fn prefers_chinese(headers: &HeaderMap) -> bool {
    header_text(headers, "accept-language").is_some_and(|first| first.trim().starts_with("zh"))
}

/// `body` must hold no text from outside.
pub(crate) fn own_page(is_chinese: bool, body: &str) -> Response {
    let language = if is_chinese { "zh-CN" } else { "en" };
    let page = format!(
        r#"<!doctype html><html lang="{language}"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>Tenon</title><style>{STYLE}</style><main><h1>Tenon</h1>{body}</main></html>"#
    );
    ([(CSP, POLICY)], Html(page)).into_response()
}
