//! Logging a browser in and out. The form is the server's own, so the console can be behind it.

use axum::{
    body::Body,
    extract::State,
    http::{
        HeaderMap, Method, StatusCode,
        header::{CONTENT_SECURITY_POLICY, SET_COOKIE},
    },
    response::{IntoResponse, Redirect, Response},
};
use tenon_agent::{User, serving::RefusalKind};

use super::{
    Caller, Peer, cookie, cookie_name, next, passes::COOKIE_LIFE, secrets::random, try_token,
};
use crate::{
    app::{App, Shared},
    console::{POLICY, own_page, prefers_chinese},
    wire::{ApiResult, Query, header_text, read_body},
};

const LONGEST_FORM: usize = 4096;
const SUBMIT: &str = "document.forms[0].submit()";
/// A browser leaves the cookie out when another site links here, so it may be logged in after all.
const GO_ON_IF_LOGGED_IN: &str = "fetch('/api/me').then((me) => \
    me.ok && location.replace(new URLSearchParams(location.search).get('next')))";

/// In English and in Chinese.
type Translations = [&'static str; 2];

const TITLE: Translations = ["Log in", "登录"];
const TOKEN: Translations = ["Token", "令牌"];
const HINT: Translations = [
    "Open the link that <code>tenon serve</code> printed, or paste a token from <code>tenon token</code>.",
    "请打开 <code>tenon serve</code> 输出的链接，或粘贴 <code>tenon token</code> 生成的令牌。",
];
const WRONG_TOKEN: Translations = ["That token is not valid.", "令牌无效。"];
const TOO_MANY: Translations = [
    "Too many wrong tokens came from this address. Wait a minute.",
    "来自此地址的无效令牌过多，请一分钟后再试。",
];
const USED_LINK: Translations = [
    "That link has been used, or has expired. <code>tenon token link</code> makes another.",
    "链接已使用或已过期。可用 <code>tenon token link</code> 重新生成。",
];

pub(crate) async fn show(
    State(app): Shared,
    peer: Peer,
    method: Method,
    query: Query,
    headers: HeaderMap,
) -> ApiResult {
    let next = next::page_in(&query);
    // A link's preview must not use it up.
    match query.0.get("code").filter(|_| method == Method::GET) {
        Some(code) if next::wants_html(&headers) => posting_page(&headers, code, next),
        Some(code) => redeem(&app, peer, &headers, code, next).await,
        None if next.is_some() => {
            scripted_page(&headers, &form(&headers, None, next), GO_ON_IF_LOGGED_IN)
        }
        None => Ok(own_page(
            prefers_chinese(&headers),
            &form(&headers, None, None),
        )),
    }
}

pub(crate) async fn log_in(
    State(app): Shared,
    peer: Peer,
    query: Query,
    headers: HeaderMap,
    body: Body,
) -> ApiResult {
    let next = next::page_in(&query);
    let fields = Query::parse(&read_body(body, LONGEST_FORM).await?);
    if let Some(code) = fields.0.get("code") {
        return redeem(&app, peer, &headers, code, next).await;
    }
    let token = fields.0.get("token").map_or("", |token| token.trim());
    match try_token(&app, peer, token).await {
        Ok(Some(user)) => log_in_as(&app, &user, &headers, next).await,
        Ok(None) => Ok(refused(&headers, WRONG_TOKEN, next)),
        Err(refusal) if refusal.kind() == RefusalKind::TooMany => {
            let form = refused(&headers, TOO_MANY, next);
            Ok((StatusCode::TOO_MANY_REQUESTS, form).into_response())
        }
        Err(refusal) => Err(refusal.into()),
    }
}

async fn redeem(
    app: &App,
    peer: Peer,
    headers: &HeaderMap,
    code: &str,
    next: Option<&str>,
) -> ApiResult {
    match app.logins.redeem(code).await? {
        Some(user) => log_in_as(app, &user, headers, next).await,
        None if Caller::of(app, peer, headers).await?.is_some() => {
            Ok(Redirect::to(next.unwrap_or("/")).into_response())
        }
        None => Ok(refused(headers, USED_LINK, next)),
    }
}

pub(crate) async fn log_out(State(app): Shared, headers: HeaderMap) -> ApiResult {
    if let Some(cookie) = cookie(&app, &headers) {
        app.logins.forget_cookie(&cookie).await?;
    }
    let cleared = set_cookie(&app, &headers, "", 0);
    Ok((StatusCode::NO_CONTENT, [(SET_COOKIE, cleared)]).into_response())
}

async fn log_in_as(app: &App, user: &User, headers: &HeaderMap, next: Option<&str>) -> ApiResult {
    let cookie = app.logins.cookie(&user.id).await?;
    let cookie = set_cookie(app, headers, &cookie, COOKIE_LIFE / 1000);
    Ok(([(SET_COOKIE, cookie)], Redirect::to(next.unwrap_or("/"))).into_response())
}

fn set_cookie(app: &App, headers: &HeaderMap, value: &str, seconds: u64) -> String {
    let public = app.agents.current().settings.public_url.clone();
    let is_secure = header_text(headers, "x-forwarded-proto") == Some("https")
        || public.is_some_and(|url| url.starts_with("https:"));
    let secure = if is_secure { "; Secure" } else { "" };
    let name = cookie_name(app, headers);
    format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")
}

/// Posts a link's code from this site. Were it redeemed at once, a link on another site would
/// end in a request with no cookie, and a mail scanner that fetches the page would spend it.
fn posting_page(headers: &HeaderMap, code: &str, next: Option<&str>) -> ApiResult {
    let action = next::with_next(next);
    let code = next::encode(code);
    let title = TITLE[usize::from(prefers_chinese(headers))];
    let body = format!(
        r#"<form method="post" action="{action}"><input type="hidden" name="code" value="{code}">
<button type="submit">{title}</button></form>"#
    );
    scripted_page(headers, &body, SUBMIT)
}

fn scripted_page(headers: &HeaderMap, body: &str, script: &str) -> ApiResult {
    let nonce = random()?;
    let body = format!(r#"{body}<script nonce="{nonce}">{script}</script>"#);
    let policy = POLICY.replace("script-src 'self'", &format!("script-src 'nonce-{nonce}'"));
    let page = own_page(prefers_chinese(headers), &body);
    Ok(([(CONTENT_SECURITY_POLICY, policy)], page).into_response())
}

fn refused(headers: &HeaderMap, problem: Translations, next: Option<&str>) -> Response {
    let page = own_page(
        prefers_chinese(headers),
        &form(headers, Some(problem), next),
    );
    (StatusCode::UNAUTHORIZED, page).into_response()
}

fn form(headers: &HeaderMap, problem: Option<Translations>, next: Option<&str>) -> String {
    let say = |words: Translations| words[usize::from(prefers_chinese(headers))];
    let title = say(TITLE);
    let token = say(TOKEN);
    let hint = say(HINT);
    let action = next::with_next(next);
    let alert = problem.map(|words| format!(r#"<p role="alert">{}</p>"#, say(words)));
    format!(
        r#"<form method="post" action="{action}">{}<label>{token}
<input name="token" type="password" autocomplete="current-password" required autofocus></label>
<button type="submit">{title}</button></form><p>{hint}</p>"#,
        alert.unwrap_or_default()
    )
}
