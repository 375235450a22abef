use std::time::Duration;

use tenon_core::Part;

use crate::support::*;

async fn result_of(answer: Vec<u8>) -> ToolResult {
    let limit = if answer.is_empty() {
        Duration::from_millis(50)
    } else {
        Duration::from_secs(120)
    };
    let server = Server::answering(move |_| answer.clone()).await;
    Rig::new(server.api(one("get", "/", json!({}))).timeout(limit))
        .call("op", json!({}))
        .await
}

#[tokio::test]
async fn a_reply_goes_back_as_text_with_its_status_if_it_is_an_error() {
    let cases = [
        (
            response("200 OK\nlink: </2>", "[1]"),
            false,
            "[1]\nlink: </2>",
        ),
        (response("204 No Content", ""), false, "HTTP 204 No Content"),
        (
            response("404 Not Found", "no such pet"),
            true,
            "HTTP 404 Not Found\nno such pet",
        ),
        (
            response("200 OK\ncontent-type: text/plain; charset=GBK", b"\xd6\xd0"),
            false,
            "中",
        ),
        (
            response("200 OK\ncontent-type: a/zip", b"PK\0\0"),
            false,
            "[4 bytes of a/zip, which is not text]",
        ),
        (Vec::new(), true, "No whole reply came within 50ms."),
    ];
    for (answer, is_error, text) in cases {
        let result = result_of(answer).await;
        assert_eq!((result.is_error, &*result.content.text()), (is_error, text));
    }
}

#[tokio::test]
async fn an_image_is_an_image_and_a_huge_reply_is_cut_while_it_is_read() {
    let image = result_of(response("200 OK\ncontent-type: image/png", b"\x89PNG")).await;
    assert!(matches!(image.content.parts(), [Part::Image(_)]));
    let endless = [
        &b"HTTP/1.1 200 OK\r\ncontent-length: 99999999999\r\n\r\n"[..],
        &vec![b'x'; 6_000_000],
    ];
    let text = result_of(endless.concat())
        .await
        .content
        .text()
        .into_owned();
    assert_eq!(&text[4_999_999..], "x\n[Cut at 5 MB: ask for less.]");
}
