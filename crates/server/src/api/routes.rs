//! Extensions' routes and webhooks.

use std::{collections::BTreeMap, panic::AssertUnwindSafe, time::Duration};

use axum::{
    body::Body,
    extract::{Request, State},
    http::Method,
    response::Response,
};
use futures_util::FutureExt;
use tenon_agent::{
    Agent, BoxError, Host, User,
    serving::{HttpRequest, HttpResponse, Refusal, Web},
};

use crate::{
    app::{App, Shared},
    login::{Caller, Peer},
    wire::{ApiError, ApiResult, api_error, decode, header_map, read_body},
};

const PREFIX: &str = "/api/ext/";
/// The user of a request to a webhook. No account can have a colon in its name.
const ANYONE: &str = "webhook:anonymous";
/// Just over a process's own limit, whose message says more.
const TIME_LIMIT: Duration = Duration::from_secs(61);
/// They would set the console's cookies, lift the sandbox, speak for the whole site, ask the viewer
/// for a password, or break the connection's framing.
const SERVERS_HEADERS: [&str; 16] = [
    "set-cookie",
    "clear-site-data",
    "content-security-policy",
    "x-content-type-options",
    "service-worker-allowed",
    "alt-svc",
    "strict-transport-security",
    "nel",
    "report-to",
    "www-authenticate",
    "x-sendfile",
    "x-lighttpd-send-file",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
];
/// Those of CORS; and those with which a proxy would fetch another route, with the viewer's login.
const SERVERS_PREFIXES: [&str; 2] = ["access-control-", "x-accel-"];

/// Does an extension's work for a client. Its failure is reported as any other of its failures is.
pub(crate) async fn call_extension<T>(
    host: &Host,
    what: &str,
    caller: &Caller,
    work: impl Future<Output = Result<T, BoxError>>,
) -> Result<T, Refusal> {
    call_reporting(host, what, caller.is_admin(), work).await
}

async fn call_reporting<T>(
    host: &Host,
    what: &str,
    shows_cause: bool,
    work: impl Future<Output = Result<T, BoxError>>,
) -> Result<T, Refusal> {
    let (status, error) =
        match tokio::time::timeout(TIME_LIMIT, AssertUnwindSafe(work).catch_unwind()).await {
            Ok(Ok(Ok(done))) => return Ok(done),
            Ok(Ok(Err(error))) => (502, error),
            Ok(Err(_)) => (502, "it panicked".into()),
            Err(_) => (504, "it took over a minute".into()),
        };
    let cause = if shows_cause {
        host.mask(&error.to_string()).into_owned()
    } else {
        "an admin can see why".into()
    };
    host.report(what, error, "request failed");
    Err(Refusal::new(
        status,
        format!("extension `{}` failed: {cause}", host.name()),
    ))
}

/// The route that a request is for.
struct Found<'a> {
    host: &'a Host,
    web: &'a Web,
    index: usize,
    /// Decoded, and without the extension's prefix.
    path: String,
    params: BTreeMap<String, String>,
}

fn find<'a>(agent: &'a Agent, method: &Method, whole_path: &str) -> Result<Found<'a>, ApiError> {
    let rest = whole_path.strip_prefix(PREFIX).unwrap_or_default();
    let (name, path) = rest.split_once('/').unwrap_or((rest, ""));
    let name = decode(name)?;
    let parts = path.split('/').map(decode).collect::<Result<Vec<_>, _>>()?;
    let own = agent.contributions::<Web>();
    let own: Vec<_> = own.filter(|(host, _)| host.name() == name).collect();
    let find = |method| {
        own.iter()
            .find_map(|(host, web)| Some((*host, *web, web.find(method, &parts)?)))
    };
    let found = find(method.as_str()).or_else(|| find("GET").filter(|_| method == Method::HEAD));
    let Some((host, web, (index, params))) = found else {
        let mut routes = own.iter().flat_map(|(_, web)| &web.routes);
        return Err(if routes.any(|route| route.matches(&parts).is_some()) {
            api_error(405, "this route takes other methods")
        } else {
            api_error(
                404,
                format!("no extension has the route {method} {whole_path}"),
            )
        });
    };
    let path = format!("/{}", parts.join("/"));
    Ok(Found {
        host,
        web,
        index,
        path,
        params,
    })
}

pub(crate) fn is_webhook(agent: &Agent, method: &Method, path: &str) -> bool {
    path.starts_with(PREFIX)
        && find(agent, method, path).is_ok_and(|found| found.web.routes[found.index].webhook)
}

pub(super) async fn call(State(app): Shared, peer: Peer, request: Request) -> ApiResult {
    let (head, body) = request.into_parts();
    let caller = head.extensions.get::<Caller>();
    // Requests with no login must not each make the server look at its files.
    let current = match caller {
        Some(_) => app.agents.fresh().await,
        None => app.agents.current(),
    };
    let settings = &current.settings;
    let found = find(&current.agent, &head.method, head.uri.path())?;
    let route = &found.web.routes[found.index];
    let mut request = HttpRequest::new(&route.method, found.path, User::new(ANYONE));
    request.params = found.params;
    request.headers = header_map(&head.headers);
    request.query = head.uri.query().unwrap_or_default().to_owned();
    if route.webhook {
        app.rates.count_webhook(found.host.name(), peer, settings)?;
        remove_login(&app, &mut request.headers).await?;
        let limit = settings.max_webhook_body.min(settings.max_body);
        request.body = read_body(body, limit).await.map_err(|error| {
            let why = format!("the body is over {limit} bytes (`ext.server.max_webhook_body`)");
            if error.0.status == 413 {
                api_error(413, why)
            } else {
                error
            }
        })?;
    } else {
        // It may have been a webhook until a reload just now.
        let caller = caller.ok_or_else(|| api_error(401, "log in first"))?;
        if route.admin {
            caller.check_admin()?;
        }
        request.user = caller.user.clone();
        request.body = read_body(body, settings.max_body).await?;
    }
    let answering = async { response(found.web.answer(found.index, request).await?) };
    let shows_cause = caller.is_some_and(Caller::is_admin);
    Ok(call_reporting(found.host, "http", shows_cause, answering).await?)
}

/// A webhook gets its sender's `authorization`, but never a token of this server's.
async fn remove_login(app: &App, headers: &mut BTreeMap<String, String>) -> Result<(), Refusal> {
    let value = headers.get("authorization");
    let token = value.and_then(|value| value.split_whitespace().last());
    if let Some(token) = token
        && app.logins.user_of_token(token).await?.is_some()
    {
        headers.remove("authorization");
    }
    Ok(())
}

fn response(answer: HttpResponse) -> Result<Response, BoxError> {
    if !(200..600).contains(&answer.status) {
        return Err(format!("{} is not a status", answer.status).into());
    }
    // Opened as a page, it must not run with the console's login.
    let mut response = Response::builder()
        .status(answer.status)
        .header("content-security-policy", "sandbox; frame-ancestors 'none'");
    for (name, value) in answer.headers {
        let name = name.to_ascii_lowercase();
        let has_prefix = SERVERS_PREFIXES.iter().any(|it| name.starts_with(it));
        if !has_prefix && !SERVERS_HEADERS.contains(&name.as_str()) {
            response = response.header(name, value);
        }
    }
    Ok(response.body(Body::from(answer.body))?)
}
