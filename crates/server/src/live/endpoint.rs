//! Extensions' own WebSocket endpoints.

use std::{sync::Arc, time::Duration};

use axum::extract::{
    Request,
    ws::{Message, WebSocket},
};
use futures_util::{SinkExt, StreamExt};
use tenon_agent::{
    Agent, Host, Trust,
    serving::{Endpoint, Handshake, RefusalKind, Socket},
};
use tokio::{sync::mpsc, time::timeout};

use super::socket::PING;
use crate::{
    app::App,
    login::Peer,
    wire::{ApiResult, Query, header_map},
};

const QUEUE: usize = 256;
/// A peer that takes nothing for this long is gone.
const SEND_TIME: Duration = Duration::from_secs(30);

pub(crate) fn endpoint(agent: &Agent, path: &str) -> Option<(Host, Endpoint)> {
    let is_it =
        |endpoint: &Endpoint| endpoint.path.trim_end_matches('/') == path.trim_end_matches('/');
    let mut all = agent.contributions::<Endpoint>();
    let found = all.find(|(host, endpoint)| host.trust() >= Trust::Intercept && is_it(endpoint));
    found.map(|(host, endpoint)| (host.clone(), endpoint.clone()))
}

pub(crate) async fn connect_endpoint(
    app: Arc<App>,
    (host, found): (Host, Endpoint),
    request: Request,
) -> ApiResult {
    let mut handshake = Handshake::default();
    handshake.headers = header_map(request.headers());
    handshake.query = Query::parse(request.uri().query().unwrap_or_default().as_bytes()).0;
    let accepted = found.handler.accept(&handshake);
    // Only the endpoint knows which part is its token.
    let guess = format!(
        "{:?}",
        (&handshake.query, handshake.headers.get("authorization"))
    );
    let is_wrong = accepted.as_ref().is_err_and(|refusal| {
        matches!(
            refusal.kind(),
            RefusalKind::Unauthorized | RefusalKind::Forbidden
        )
    });
    app.guesses
        .count(Peer::of(request.extensions()), &guess, !is_wrong)?;
    accepted?;
    let longest = app.agents.current().settings.max_body;
    let upgrade = super::upgrade(request, longest).await?;
    let place = app.shares.take_stream()?;
    Ok(upgrade.on_upgrade(async move |connection| {
        let _place = place;
        let (received, incoming) = mpsc::channel(QUEUE);
        let (outgoing, to_send) = mpsc::channel(QUEUE);
        let handler = found.handler;
        let server = app.handle.clone();
        let own = handshake.clone();
        let socket = Socket::new(incoming, outgoing);
        let (done, served) = tokio::sync::oneshot::channel::<()>();
        let serving = tokio::spawn(async move {
            // Dropped when the handler returns or panics.
            let _done = done;
            handler.serve(socket, own, server).await;
        });
        tokio::select! {
            () = pump(connection, received, to_send, served) => {}
            () = until_refused(&app, &found.path, &handshake) => {}
            () = app.runtime.closed().cancelled_owned() => {}
        }
        if let Err(error) = serving.await {
            host.report(&found.path, error, "connection closed");
        }
    }))
}

/// Returns when the peer has gone, or when the handler is done and all that it sent is out.
async fn pump(
    connection: WebSocket,
    received: mpsc::Sender<String>,
    mut to_send: mpsc::Receiver<String>,
    mut served: tokio::sync::oneshot::Receiver<()>,
) {
    let (mut sink, mut source) = connection.split();
    let reading = async {
        while let Some(message) = source.next().await {
            let text = match message? {
                Message::Text(text) => text.to_string(),
                Message::Binary(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
                _ => continue,
            };
            _ = received.send(text).await;
        }
        Ok(())
    };
    let writing = async {
        let mut is_open = true;
        while is_open {
            let message = tokio::select! {
                biased;
                Some(text) = to_send.recv() => Message::text(text),
                _ = &mut served => Message::Close(None),
                () = tokio::time::sleep(PING) => Message::Ping(Default::default()),
            };
            is_open = !matches!(message, Message::Close(_));
            is_open &= matches!(timeout(SEND_TIME, sink.send(message)).await, Ok(Ok(())));
        }
    };
    let read = tokio::select! {
        read = reading => read,
        () = writing => Ok(()),
    };
    if let Err(error) = read {
        _ = timeout(SEND_TIME, sink.send(super::close_frame(&error))).await;
    }
}

/// Returns once the latest agent would not let this peer in.
async fn until_refused(app: &App, path: &str, handshake: &Handshake) {
    let mut changes = app.agents.changes();
    loop {
        let found = endpoint(&changes.borrow_and_update().agent, path);
        let is_accepted = found.is_some_and(|(_, found)| found.handler.accept(handshake).is_ok());
        if !is_accepted || changes.changed().await.is_err() {
            return;
        }
    }
}
