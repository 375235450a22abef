use std::time::Duration;

use tenon_http::{BodyError, read_body, reqwest::Response};
use tokio::time::Instant;

use super::*;

const SHORT: &str = "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nok";

async fn get(address: SocketAddr) -> Response {
    let request = client(&[]).unwrap().get(format!("http://{address}/"));
    request.send().await.unwrap()
}

#[tokio::test]
async fn a_body_may_be_as_long_as_the_limit_and_no_longer() {
    let body = read_body(&mut get(server(OK).0).await, 2, None).await;
    assert_eq!(body.whole().unwrap(), b"ok");
    let body = read_body(&mut get(server(OK).0).await, 1, None).await;
    assert_eq!(body.bytes, b"o");
    assert!(matches!(body.whole(), Err(BodyError::TooLarge(1))));
}

#[tokio::test]
async fn what_arrived_before_a_break_or_the_deadline_is_kept() {
    let body = read_body(&mut get(server(SHORT).0).await, 100, None).await;
    assert_eq!(body.bytes, b"ok");
    assert!(matches!(body.incomplete, Some(BodyError::Broken(_))));

    let (address, _open) = accept(|stream| {
        answer(&stream, SHORT);
        stream
    });
    let mut response = get(address).await;
    let deadline = Instant::now() + Duration::from_millis(100);
    let body = read_body(&mut response, 100, Some(deadline)).await;
    assert_eq!(body.bytes, b"ok");
    assert!(matches!(body.incomplete, Some(BodyError::TimedOut)));
}
