//! The proxy's side of one client connection: plain requests, and tunnels.

use std::{convert::Infallible, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use http_body_util::Either;
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode, Uri, Version,
    body::Incoming,
    client, header,
    header::HeaderValue,
    http::uri::Scheme,
    server,
    service::service_fn,
    upgrade::{self, OnUpgrade},
};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::{io::copy_bidirectional, net::TcpStream};

use crate::{
    Cause, Failure, Target,
    client::ClientState,
    upstream::{Protocol, Remote},
};

/// The user name that goes with a client's password.
pub(crate) const USER: &str = "sandbox";

/// Headers that are about one connection, and end with it.
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "upgrade",
];

type Answer = Response<Either<Incoming, String>>;
/// A tunnel that was granted, and begins once the answer is sent.
type Tunnel = Arc<Mutex<Option<(OnUpgrade, Remote)>>>;

pub(crate) async fn serve(stream: TcpStream, client: Arc<ClientState>) {
    let tunnel = Tunnel::default();
    let granted = tunnel.clone();
    let service = service_fn(move |request| {
        let answering = answer(request, client.clone(), granted.clone());
        async move { Ok::<_, Infallible>(answering.await) }
    });
    let connection = server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .half_close(true)
        .preserve_header_case(true)
        .serve_connection(TokioIo::new(stream), service);
    _ = connection.with_upgrades().await;
    let tunnel = tunnel.lock().take();
    if let Some((upgrade, mut remote)) = tunnel
        && let Ok(upgraded) = upgrade.await
    {
        _ = copy_bidirectional(&mut TokioIo::new(upgraded), &mut remote.stream).await;
    }
}

async fn answer(request: Request<Incoming>, client: Arc<ClientState>, tunnel: Tunnel) -> Answer {
    if !has_password(&request, &client) {
        let status = StatusCode::PROXY_AUTHENTICATION_REQUIRED;
        let mut answer = own_answer(status, "use the password that is in $http_proxy");
        let challenge = HeaderValue::from_static("Basic realm=\"sandbox\"");
        let headers = answer.headers_mut();
        headers.insert(header::PROXY_AUTHENTICATE, challenge);
        return answer;
    }
    let Some(target) = target_of(request.method(), request.uri()) else {
        let why = "expected CONNECT HOST:PORT, or a whole http:// address";
        return own_answer(StatusCode::BAD_REQUEST, why);
    };
    let answered = match *request.method() {
        Method::CONNECT => open_tunnel(request, &target, &client, &tunnel).await,
        // The user's proxy would echo the request, with its credentials.
        Method::TRACE => return own_answer(StatusCode::METHOD_NOT_ALLOWED, "TRACE is not sent on"),
        _ => forward(request, &target, &client).await,
    };
    answered.unwrap_or_else(|failure| {
        let status = match failure.cause {
            Cause::Unreachable(_) => StatusCode::BAD_GATEWAY,
            _ => StatusCode::FORBIDDEN,
        };
        own_answer(status, &failure.to_string())
    })
}

fn has_password(request: &Request<Incoming>, client: &ClientState) -> bool {
    let Some(password) = &client.password else {
        return true;
    };
    let expected = STANDARD.encode(format!("{USER}:{password}"));
    let given = request.headers().get(header::PROXY_AUTHORIZATION);
    let given = given.and_then(|value| value.to_str().ok()?.split_once(' '));
    given.is_some_and(|(scheme, value)| scheme.eq_ignore_ascii_case("basic") && value == expected)
}

pub(crate) fn target_of(method: &Method, uri: &Uri) -> Option<Target> {
    let is_tunnel = method == Method::CONNECT;
    if !is_tunnel && uri.scheme() != Some(&Scheme::HTTP) {
        return None;
    }
    let host = uri.host()?;
    let host_and_port = uri.authority()?.as_str().rsplit('@').next()?;
    let has_no_port = !is_tunnel && host_and_port == host;
    Target::new(host, uri.port_u16().or(has_no_port.then_some(80))?)
}

async fn open_tunnel(
    request: Request<Incoming>,
    target: &Target,
    client: &ClientState,
    tunnel: &Tunnel,
) -> Result<Answer, Failure> {
    let remote = client.connect(target, Protocol::Tunnel).await?;
    *tunnel.lock() = Some((upgrade::on(request), remote));
    Ok(Response::new(Either::Right(String::new())))
}

/// Sends the request on, over a connection of its own.
async fn forward(
    mut request: Request<Incoming>,
    target: &Target,
    client: &ClientState,
) -> Result<Answer, Failure> {
    let remote = client.connect(target, Protocol::Http).await?;
    let failed = |why: String| client.note_failure(target, Cause::Unreachable(why));
    readdress(&mut request, target, &remote).map_err(|error| failed(error.to_string()))?;
    let is_through_proxy = remote.is_proxy;
    let handshake = client::conn::http1::Builder::new()
        .preserve_header_case(true)
        .handshake(TokioIo::new(remote.stream))
        .await;
    let (mut sender, connection) = handshake.map_err(|error| failed(error.to_string()))?;
    tokio::spawn(client.ended.clone().run_until_cancelled_owned(connection));
    let response = sender.send_request(request).await;
    let mut response = response.map_err(|error| failed(error.to_string()))?;
    // A proxy's own error page may quote the request, with the credentials that were added to it.
    let status = response.status();
    let is_proxy_error = status == StatusCode::PROXY_AUTHENTICATION_REQUIRED
        || response.headers().contains_key("x-squid-error");
    if is_through_proxy && is_proxy_error {
        return Err(failed(format!("the user's proxy answered {status}")));
    }
    remove_hop_by_hop(response.headers_mut());
    *response.version_mut() = Version::HTTP_11;
    Ok(response.map(Either::Left))
}

/// Names the host that was judged, and no other: one address may serve many sites.
fn readdress(
    request: &mut Request<Incoming>,
    target: &Target,
    remote: &Remote,
) -> Result<(), hyper::http::Error> {
    let authority = match target.port() {
        80 => target.host(),
        port => format!("{}:{port}", target.host()),
    };
    let path = request.uri().path();
    let query = request.uri().query().map(|query| format!("?{query}"));
    let mut uri = Uri::builder().path_and_query([path, &query.unwrap_or_default()].concat());
    if remote.is_proxy {
        uri = uri.scheme(Scheme::HTTP).authority(authority.as_str());
    }
    *request.uri_mut() = uri.build()?;
    *request.version_mut() = Version::HTTP_11;
    let headers = request.headers_mut();
    remove_hop_by_hop(headers);
    headers.insert(header::HOST, authority.parse()?);
    if let Some(credentials) = &remote.credentials {
        headers.insert(header::PROXY_AUTHORIZATION, credentials.clone());
    }
    Ok(())
}

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let lists = headers.get_all(header::CONNECTION).into_iter();
    let lists = lists.filter_map(|list| list.to_str().ok());
    let named = lists.flat_map(|list| list.split(',')).map(str::trim);
    let names: Vec<_> = named.chain(HOP_BY_HOP).map(str::to_owned).collect();
    for name in names {
        headers.remove(name.as_str());
    }
}

fn own_answer(status: StatusCode, why: &str) -> Answer {
    let mut answer = Response::new(Either::Right(format!("The sandbox's proxy: {why}\n")));
    *answer.status_mut() = status;
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    answer.headers_mut().insert(header::CONTENT_TYPE, plain);
    answer
}
