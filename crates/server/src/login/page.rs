//! Logging a browser in and out. The form is the server's own, so the console can be behind it.

use axum::{
    body::Body,
    extract::State,
    http::{HeaderMap, Method, StatusCode, header::SET_COOKIE},
    response::{IntoResponse, Redirect, Response},
};
use tenon_agent::{User, serving::RefusalKind};

use super::{COOKIE, Peer, cookie, passes::COOKIE_LIFE, try_token};
use crate::{
    app::{App, Shared},
    console::{own_page, prefers_chinese},
    wire::{ApiResult, Query, header_text, read_body},
};

const LONGEST_FORM: usize = 4096;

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
    // A link's preview must not use it up.
    let Some(code) = query.0.get("code").filter(|_| method == Method::GET) else {
        return Ok(form(&headers, None));
    };
    match app.logins.redeem(code).await? {
        Some(user) => log_in_as(&app, &user, &headers).await,
        None if super::Caller::of(&app, peer, &headers).await?.is_some() => {
            Ok(Redirect::to("/").into_response())
        }
        None => Ok(form(&headers, Some(USED_LINK))),
    }
}

pub(crate) async fn log_in(
    State(app): Shared,
    peer: Peer,
    headers: HeaderMap,
    body: Body,
) -> ApiResult {
    let fields = Query::parse(&read_body(body, LONGEST_FORM).await?);
    let token = fields.0.get("token").map_or("", |token| token.trim());
    match try_token(&app, peer, token).await {
        Ok(Some(user)) => log_in_as(&app, &user, &headers).await,
        Ok(None) => Ok(form(&headers, Some(WRONG_TOKEN))),
        Err(refusal) if refusal.kind() == RefusalKind::TooMany => {
            let form = form(&headers, Some(TOO_MANY));
            Ok((StatusCode::TOO_MANY_REQUESTS, form).into_response())
        }
        Err(refusal) => Err(refusal.into()),
    }
}

pub(crate) async fn log_out(State(app): Shared, headers: HeaderMap) -> ApiResult {
    if let Some(cookie) = cookie(&headers) {
        app.logins.forget_cookie(&cookie).await?;
    }
    let cleared = set_cookie(&app, &headers, "", 0);
    Ok((StatusCode::NO_CONTENT, [(SET_COOKIE, cleared)]).into_response())
}

async fn log_in_as(app: &App, user: &User, headers: &HeaderMap) -> ApiResult {
    let cookie = app.logins.cookie(&user.id).await?;
    let cookie = set_cookie(app, headers, &cookie, COOKIE_LIFE / 1000);
    Ok(([(SET_COOKIE, cookie)], Redirect::to("/")).into_response())
}

fn set_cookie(app: &App, headers: &HeaderMap, value: &str, seconds: u64) -> String {
    let public = app.agents.current().settings.public_url.clone();
    let is_secure = header_text(headers, "x-forwarded-proto") == Some("https")
        || public.is_some_and(|url| url.starts_with("https:"));
    let secure = if is_secure { "; Secure" } else { "" };
    format!("{COOKIE}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")
}

fn form(headers: &HeaderMap, problem: Option<Translations>) -> Response {
    let is_chinese = prefers_chinese(headers);
    let say = |words: Translations| words[usize::from(is_chinese)];
    let title = say(TITLE);
    let token = say(TOKEN);
    let hint = say(HINT);
    let alert = problem.map(|words| format!(r#"<p role="alert">{}</p>"#, say(words)));
    let body = format!(
        r#"<form method="post" action="/login">{}<label>{token}
<input name="token" type="password" autocomplete="current-password" required autofocus></label>
<button type="submit">{title}</button></form><p>{hint}</p>"#,
        alert.unwrap_or_default()
    );
    let status = problem.map_or(StatusCode::OK, |_| StatusCode::UNAUTHORIZED);
    (status, own_page(is_chinese, &body)).into_response()
}
