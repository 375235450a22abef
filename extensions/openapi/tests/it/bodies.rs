use tenon_core::RunOptions;

use crate::support::*;

async fn sent(content: Value, body: Value) -> Seen {
    let server = Server::new().await;
    let document = one(
        "post",
        "/",
        json!({ "requestBody": { "content": content } }),
    );
    Rig::new(server.api(document))
        .ok("op", json!({ "body": body }))
        .await;
    server.last()
}

/// Its parts, with `|` for each line break.
fn parts(seen: &Seen) -> Vec<String> {
    let boundary = seen
        .header("content-type")
        .unwrap()
        .split_once("multipart/form-data; boundary=")
        .unwrap()
        .1;
    let text = seen
        .text()
        .replace("\r\n", "|")
        .replace("|Content-Disposition: form-data; ", "");
    let mut parts: Vec<_> = text
        .split(&format!("--{boundary}"))
        .map(str::to_owned)
        .collect();
    assert_eq!([parts.remove(0), parts.pop().unwrap()], ["", "--|"]);
    parts
}

#[tokio::test]
async fn json_is_preferred_and_may_be_an_array() {
    let content = json!({ "application/xml": {}, "application/vnd.x+json": { "schema": { "type": "array" } } });
    let seen = sent(content, json!([1, "中"])).await;
    assert_eq!(
        (seen.header("content-type"), &*seen.text()),
        (Some("application/vnd.x+json"), r#"[1,"中"]"#)
    );
}

#[tokio::test]
async fn a_form_follows_each_fields_encoding() {
    let encoding = json!({ "deep": { "style": "deepObject" }, "list": { "explode": false } });
    let content = json!({ "application/x-www-form-urlencoded": { "encoding": encoding } });
    let body = json!({ "a b": "x&y", "many": [1, 2], "object": { "k": 1 }, "deep": { "k": { "j": 1 } }, "list": [1, 2] });
    let expected =
        "a%20b=x%26y&many=1&many=2&object=%7B%22k%22%3A1%7D&deep%5Bk%5D%5Bj%5D=1&list=1,2";
    assert_eq!(sent(content, body).await.text(), expected);
}

#[tokio::test]
async fn a_multipart_body_has_fields_json_and_files() {
    let file = json!({ "type": "string", "format": "binary" });
    let schema = json!({ "properties": { "files": { "type": "array", "items": file } } });
    let content = json!({ "multipart/form-data": { "schema": schema, "encoding": { "p": { "style": "pipeDelimited" } } } });
    let files = json!(["plain", { "filename": "a\"\r\n.txt", "content_type": "text/plain", "base64": "aGk=" }]);
    let seen = sent(
        content,
        json!({ "n": 1, "o": { "k": 1 }, "p": [1, 2], "files": files }),
    )
    .await;
    let expected = [
        r#"name="n"||1|"#,
        r#"name="o"|Content-Type: application/json||{"k":1}|"#,
        r#"name="p"||1|2|"#,
        r#"name="files"; filename="files"|Content-Type: application/octet-stream||plain|"#,
        r#"name="files"; filename="a%22%0D%0A.txt"|Content-Type: text/plain||hi|"#,
    ];
    assert_eq!(parts(&seen), expected);
}

#[tokio::test]
async fn any_other_body_is_sent_as_it_is() {
    let seen = sent(
        json!({ "application/xml": { "schema": { "type": "object" } } }),
        json!("<a/>"),
    )
    .await;
    assert_eq!(
        (seen.header("content-type"), &*seen.text()),
        (Some("application/xml"), "<a/>")
    );
    assert_eq!(
        sent(json!({ "image/png": {} }), json!({ "base64": "AP8=" }))
            .await
            .body,
        [0, 255]
    );
}

#[tokio::test]
async fn swaggers_body_and_form_parameters_become_the_body() {
    let server = Server::new().await;
    let operation = |parameter: Value| json!({ "post": { "parameters": [parameter] } });
    let document = json!({ "swagger": "2.0", "paths": {
        "/json": operation(json!({ "name": "pet", "in": "body", "required": true, "schema": { "type": "object" } })),
        "/form": operation(json!({ "name": "tags", "in": "formData", "type": "array" })),
        "/file": operation(json!({ "name": "f", "in": "formData", "type": "file" })),
    } });
    let rig = Rig::new(server.api(document));
    assert_eq!(
        rig.call("post_json", json!({})).await.status,
        CallStatus::Invalid
    );
    rig.ok("post_json", json!({ "body": { "a": 1 } })).await;
    assert_eq!(server.last().text(), r#"{"a":1}"#);
    rig.ok("post_form", json!({ "body": { "tags": ["a", "b"] } }))
        .await;
    assert_eq!(server.last().text(), "tags=a,b");
    rig.ok("post_file", json!({ "body": { "f": "hi" } })).await;
    assert_eq!(
        parts(&server.last()),
        [r#"name="f"; filename="f"|Content-Type: application/octet-stream||hi|"#]
    );
}

#[tokio::test]
async fn only_get_and_head_need_no_approval() {
    let server = Server::new().await;
    for method in ["get", "head", "post", "put", "patch", "delete", "options"] {
        let agent = builder(server.api(one(method, "/", json!({}))))
            .build()
            .unwrap();
        let result = agent
            .standalone(RunOptions::default())
            .call_tool("api__op", json!({}))
            .await;
        let asks = result.unwrap().status == CallStatus::NeedsApproval;
        assert_eq!(asks, !matches!(method, "get" | "head"), "{method}");
    }
    assert_eq!(server.seen.lock().len(), 2);
}
