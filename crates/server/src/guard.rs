//! What every request passes first: `Host`, `Origin`, the login, and the limits.

use std::{net::IpAddr, sync::atomic::Ordering};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use tenon_agent::serving::{Refusal, RefusalKind, Settings};

use crate::{
    app::{App, Shared},
    live,
    login::{Caller, Peer, login_address},
    wire::{ApiError, ApiResult, api_error, discard, header_text, too_large},
};

/// The paths that programs call, which never redirect.
const API_PREFIXES: [&str; 4] = ["api", "metrics", "v1", "ws"];
const HEADERS: [(&str, &str); 3] = [
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) async fn guard(State(app): Shared, mut request: Request, next: Next) -> Response {
    let admitted = admit(&app, &mut request).await;
    let is_logged_in = request.extensions().get::<Caller>().is_some();
    let mut response = match admitted {
        Ok(None) => next.run(request).await,
        Ok(Some(redirect)) => redirect.into_response(),
        Err(refused) => {
            if !request.headers().contains_key("expect") {
                discard(request.into_body().into_data_stream());
            }
            refused.into_response()
        }
    };
    let refusal = response.extensions_mut().remove::<Refusal>();
    if let Some(refusal) = refusal.filter(|refusal| {
        matches!(
            refusal.kind(),
            RefusalKind::Failed | RefusalKind::Unavailable
        )
    }) {
        let second = crate::now() / 1000;
        // Every request fails alike while the store is down.
        if app.last_logged.swap(second, Ordering::Relaxed) != second {
            tracing::error!("answering {}: {refusal}", refusal.status);
        }
        if !is_logged_in {
            response = api_error(
                refusal.status,
                "the server cannot answer now: its log says why",
            )
            .into_response();
        }
    }
    app.metrics.count_response(response.status().as_str());
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

pub(crate) fn is_api_path(path: &str) -> bool {
    API_PREFIXES.contains(&path.split('/').nth(1).unwrap_or_default())
}

/// Leaves the caller in the request, or says where to log in.
async fn admit(app: &App, request: &mut Request) -> Result<Option<Redirect>, ApiError> {
    let path = request.uri().path();
    let headers = request.headers();
    if path == "/healthz" {
        return Ok(None);
    }
    let current = app.agents.current();
    let settings = &current.settings;
    let host = check_host(headers, settings)?;
    // A sandboxed page has no origin, and the ticket in these paths is their login.
    let has_own_login = path.starts_with("/pages/") || {
        check_origin(headers, &host, settings)?;
        path == "/login"
            || crate::api::is_webhook(&current.agent, request.method(), path)
            || (!is_api_path(path) && live::endpoint(&current.agent, path).is_some())
    };
    if !has_own_login {
        let is_page = !is_api_path(path)
            && matches!(*request.method(), Method::GET | Method::HEAD)
            && !headers.contains_key("upgrade");
        let peer = Peer::of(request.extensions());
        let mut caller = match Caller::of(app, peer, headers).await? {
            Some(caller) => caller,
            None if is_page => {
                return Ok(Some(Redirect::to(&login_address(request.uri(), headers))));
            }
            None => {
                return Err(api_error(
                    401,
                    "log in, or send `Authorization: Bearer TOKEN` with a valid token",
                ));
            }
        };
        if !is_page {
            app.rates.count(&caller.user, settings)?;
        }
        if !is_page && !caller.is_admin() {
            caller.place = Some(app.shares.take(&caller.user.id, app.capacity, settings)?);
        }
        request.extensions_mut().insert(caller);
    }
    let length =
        header_text(request.headers(), "content-length").and_then(|n| n.parse::<usize>().ok());
    if length > Some(settings.max_body) {
        return Err(too_large(settings.max_body));
    }
    Ok(None)
}

fn authority_of(url: &str) -> Option<&str> {
    Some(url.split_once("://")?.1.trim_end_matches('/'))
}

/// Another site can point a name of its own at this address, so only known names are answered.
fn check_host(headers: &HeaderMap, settings: &Settings) -> Result<Authority, ApiError> {
    let host = header_text(headers, "host").and_then(|host| host.parse::<Authority>().ok());
    let host = host.filter(|host| !host.as_str().contains('@'));
    let host = host.ok_or_else(|| api_error(400, "the request has no valid `Host`"))?;
    let name = host.host();
    let public = settings.public_url.as_deref().and_then(authority_of);
    let public = public.and_then(|public| public.parse::<Authority>().ok());
    let known = settings.hosts.iter().map(String::as_str);
    let mut known = known
        .chain(public.as_ref().map(Authority::host))
        .chain(["localhost"]);
    let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    if is_address || known.any(|known| known.eq_ignore_ascii_case(name)) {
        Ok(host.clone())
    } else {
        Err(api_error(
            403,
            format!("this server does not answer to `{name}`: add it to `ext.server.hosts`"),
        ))
    }
}

fn check_origin(
    headers: &HeaderMap,
    host: &Authority,
    settings: &Settings,
) -> Result<(), ApiError> {
    let Some(origin) = headers.get("origin") else {
        return Ok(());
    };
    let origin = origin.to_str().unwrap_or_default();
    let is_own = authority_of(origin).is_some_and(|own| own.eq_ignore_ascii_case(host.as_str()));
    let mut listed = settings.origins.iter().chain(&settings.public_url);
    if is_own || listed.any(|url| url.trim_end_matches('/').eq_ignore_ascii_case(origin)) {
        Ok(())
    } else {
        Err(api_error(
            403,
            "pages of that origin may not call this server: see `ext.server.origins`",
        ))
    }
}

pub(crate) async fn admins_only(caller: Caller, request: Request, next: Next) -> ApiResult {
    caller.check_admin()?;
    Ok(next.run(request).await)
}
