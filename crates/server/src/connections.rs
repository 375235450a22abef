//! Accepts as many connections as there are files for, and closes those that send nothing.
//! `axum::serve` does neither.

use std::{
    io,
    net::SocketAddr,
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    Router,
    extract::ConnectInfo,
    http::{HeaderValue, Request, header::CONNECTION},
    serve::Listener,
};
use futures_util::TryFutureExt;
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tenon_agent::CancellationToken;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore, watch},
    time::timeout,
};

/// How long a new connection waits for room before idle ones are closed for it. The others have
/// thus all had this long to send a request.
const PATIENCE: Duration = Duration::from_secs(1);

/// Answers requests until `closed` is cancelled, and returns when the last answers are out.
/// `idle_timeout` is asked for each new connection.
pub(crate) async fn serve(
    mut listener: TcpListener,
    router: Router,
    most: usize,
    idle_timeout: impl Fn() -> Duration,
    closed: CancellationToken,
) {
    let room = Arc::new(Semaphore::new(most));
    // Tells every connection to close once it has no request in hand.
    let wind_down = watch::Sender::new(());
    let accepting = async {
        loop {
            // This one waits out errors, such as a lack of files.
            let (stream, peer) = Listener::accept(&mut listener).await;
            _ = stream.set_nodelay(true);
            let place = loop {
                match timeout(PATIENCE, room.clone().acquire_owned()).await {
                    Ok(Ok(place)) => break place,
                    _ => wind_down.send_replace(()),
                }
            };
            let connection = Connection {
                peer,
                router: router.clone(),
                room: room.clone(),
                idle_timeout: idle_timeout(),
                wind_down: wind_down.subscribe(),
            };
            tokio::spawn(connection.serve(CountedStream {
                stream,
                _place: place,
            }));
        }
    };
    closed.run_until_cancelled(accepting).await;
    drop(listener);
    wind_down.send_replace(());
    wind_down.closed().await;
}

struct Connection {
    peer: SocketAddr,
    router: Router,
    room: Arc<Semaphore>,
    idle_timeout: Duration,
    wind_down: watch::Receiver<()>,
}

impl Connection {
    async fn serve(mut self, stream: CountedStream) {
        let router = TowerToHyperService::new(self.router);
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(self.peer));
            let room = self.room.clone();
            router.call(request).map_ok(move |mut response| {
                // Others may be waiting for this connection's place.
                if room.available_permits() == 0 {
                    let close = HeaderValue::from_static("close");
                    response.headers_mut().entry(CONNECTION).or_insert(close);
                }
                response
            })
        });
        let serving = http1::Builder::new()
            .timer(TokioTimer::new())
            // It also runs before the first byte, and between requests.
            .header_read_timeout(self.idle_timeout)
            .serve_connection(TokioIo::new(stream), service);
        let mut serving = pin!(serving.with_upgrades());
        // A connection's errors are its client's doing, and nobody is left to tell.
        tokio::select! {
            // First, so that a request which has just come is taken in hand.
            biased;
            _ = serving.as_mut() => return,
            _ = self.wind_down.changed() => serving.as_mut().graceful_shutdown(),
        }
        _ = serving.await;
    }
}

/// Keeps its place for as long as it is open, which for a WebSocket is longer than HTTP serves it.
struct CountedStream {
    stream: TcpStream,
    _place: OwnedSemaphorePermit,
}

impl AsyncRead for CountedStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for CountedStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
