//! The page that a browser had asked for, which it gets once it has logged in.

use axum::http::{HeaderMap, Uri};

use crate::{
    guard::is_api_path,
    wire::{Query, decode, header_text},
};

const LOGIN: &str = "/login";
const LONGEST: usize = 2048;

/// Whether it is a browser that opens a page, and not a program.
pub(super) fn wants_html(headers: &HeaderMap) -> bool {
    header_text(headers, "accept").is_some_and(|types| types.contains("text/html"))
}

/// Where a request for `page` is sent when it has no login.
pub(crate) fn login_address(page: &Uri, headers: &HeaderMap) -> String {
    let page = page.path_and_query().filter(|_| wants_html(headers));
    with_next(page.map(|page| page.as_str()))
}

/// It holds nothing that would need escaping in an attribute.
pub(super) fn with_next(next: Option<&str>) -> String {
    match next {
        Some(next) => format!("{LOGIN}?next={}", encode(next)),
        None => LOGIN.to_owned(),
    }
}

pub(super) fn encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// Anyone can make a link with `next`, so it must lead neither to another site nor to the API.
pub(super) fn page_in(query: &Query) -> Option<&str> {
    let next = query.0.get("next")?;
    let path = next.split(['?', '#']).next()?;
    let is_plain = next.len() <= LONGEST && next.bytes().all(|byte| byte.is_ascii_graphic());
    let is_local = path.starts_with('/') && !path.starts_with("//") && !path.contains('\\');
    let is_name = |part| decode(part).is_ok_and(|part| part != "." && part != "..");
    let is_page = path.split('/').all(is_name) && !is_api_path(path) && path != LOGIN;
    (is_plain && is_local && is_page).then_some(next.as_str())
}
