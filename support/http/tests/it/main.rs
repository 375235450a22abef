#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, missing_docs)]

mod bodies;
mod errors;
mod proxies;
mod tls;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread::{self, JoinHandle};

use tenon_http::reqwest::Client;

const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

fn client(variables: &[(&str, &str)]) -> Result<Client, tenon_http::Error> {
    let lookup = |name: &str| {
        variables
            .iter()
            .find(|pair| pair.0 == name)
            .map(|pair| pair.1.to_owned())
    };
    tenon_http::build(tenon_http::builder_with(lookup)?)
}

/// Hands one loopback connection to `serve`.
fn accept<T: Send + 'static>(
    serve: impl FnOnce(TcpStream) -> T + Send + 'static,
) -> (SocketAddr, JoinHandle<T>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    (
        listener.local_addr().unwrap(),
        thread::spawn(move || serve(listener.accept().unwrap().0)),
    )
}

/// Answers one request, and returns its head in lower case.
fn answer(mut stream: impl Read + Write, reply: &str) -> String {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let _ = stream.write_all(reply.as_bytes());
    head.join("\n").to_lowercase()
}

fn server(reply: &'static str) -> (SocketAddr, JoinHandle<String>) {
    accept(move |stream| answer(stream, reply))
}

fn closed_port() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
}
