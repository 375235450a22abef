//! Other tests are only as good as the mock's refusals.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use crate::support::*;

/// Sends a request without its last `missing` bytes.
fn send(server: &MockServer, messages: Value, missing: usize) -> TcpStream {
    let body = json!({ "model": "m", "messages": messages }).to_string();
    let request = format!(
        "POST /v1/chat/completions HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut stream = TcpStream::connect(server.base_url().split('/').nth(2).unwrap()).unwrap();
    stream
        .write_all(&request.as_bytes()[..request.len() - missing])
        .unwrap();
    stream
}

fn status(stream: TcpStream) -> String {
    BufReader::new(stream).lines().next().unwrap().unwrap()[9..12].to_owned()
}

#[test]
fn invalid_history_is_refused_and_remembered() {
    let user = json!({ "role": "user", "content": "hi" });
    let result = json!({ "role": "tool", "tool_call_id": "a", "content": "ok" });
    let calls = |arguments: Value, count| {
        let call = json!({ "id": "a", "type": "function", "function": { "name": "f", "arguments": arguments } });
        json!({ "role": "assistant", "tool_calls": vec![call; count] })
    };
    let call = calls(json!("{}"), 1);
    let server = MockServer::script([Reply::text("kept for a valid request")]);
    for (messages, reason) in [
        (json!([user, call]), "have no result"),
        (json!([user, call, user, result]), "have no result"),
        (json!([user, result]), "no call waiting"),
        (json!([user, call, result, result]), "no call waiting"),
        (
            json!([user, calls(json!("{}"), 2), result, result]),
            "two calls",
        ),
        (json!([user, calls(json!({}), 1), result]), "not a string"),
        (
            json!([user, calls(json!("{"), 1), result]),
            "not a JSON object",
        ),
        (
            json!([user, { "role": "assistant", "content": "" }]),
            "empty",
        ),
        (json!([]), "empty"),
    ] {
        assert_eq!(status(send(&server, messages, 0)), "400");
        assert!(
            server.refusals().last().unwrap().contains(reason),
            "{:?}",
            server.refusals()
        );
    }
    assert_eq!(status(send(&server, json!([user, call, result]), 0)), "200");
    assert_eq!(status(send(&server, json!([user]), 0)), "400");
    assert_eq!(
        server.refusals().last().unwrap(),
        "request 11: the script has no reply left"
    );
}

#[test]
fn a_client_that_dies_is_no_refusal() {
    let messages = json!([{ "role": "user", "content": "hi" }]);
    let server = MockServer::script([Reply::hang(), Reply::text("hi")]);
    for missing in [1, 30, 80] {
        drop(send(&server, messages.clone(), missing));
    }
    let waiting = send(&server, messages.clone(), 0);
    assert!(server.wait_for_requests(1, Duration::from_secs(30)));
    drop(waiting);
    assert_eq!(status(send(&server, messages, 0)), "200");
    assert_eq!((server.request_count(), server.refusals()), (2, vec![]));
}
