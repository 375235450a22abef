use crate::support::*;

fn document() -> Value {
    let needing = |security: Value| json!({ "get": { "security": security } });
    json!({
        "openapi": "3.1.0",
        "security": [{ "header": [] }],
        "components": { "securitySchemes": {
            "header": { "type": "apiKey", "in": "header", "name": "X-Key" },
            "query": { "type": "apiKey", "in": "query", "name": "key" },
            "cookie": { "type": "apiKey", "in": "cookie", "name": "sid" },
            "basic": { "type": "http", "scheme": "Basic" },
            "oauth": { "type": "oauth2" },
            "tls": { "type": "mutualTLS" },
        } },
        "paths": {
            "/global": { "get": { "parameters": [{ "name": "x-key", "in": "header", "required": true }] } },
            "/open": needing(json!([])),
            "/basic": needing(json!([{ "basic": [] }])),
            "/either": needing(json!([{ "tls": [] }, { "oauth": ["read"] }])),
            "/both": needing(json!([{ "query": [], "cookie": [] }])),
        },
    })
}

fn with_all(api: Api) -> Api {
    let all = [
        Auth::api_key("K"),
        Auth::api_key("C").scheme("cookie"),
        Auth::basic("U"),
        Auth::bearer("T"),
    ];
    all.into_iter().fold(api, Api::auth)
}

#[tokio::test]
async fn each_operation_gets_the_credentials_that_it_asks_for_and_no_other() {
    let server = Server::new().await;
    let rig = Rig::new(with_all(server.api(document())));
    let cases = [
        ("global", "/global", vec!["secret/of K"]),
        ("open", "/open", vec![]),
        ("basic", "/basic", vec!["Basic c2VjcmV0L29mIFU="]),
        ("either", "/either", vec!["Bearer secret/of T"]),
        ("both", "/both?key=secret%2Fof%20K", vec!["sid=secret/of C"]),
    ];
    for (name, target, expected) in cases {
        rig.ok(&format!("get_{name}"), json!({})).await;
        let seen = server.last();
        let sent: Vec<_> = ["x-key", "authorization", "cookie"]
            .iter()
            .filter_map(|h| seen.header(h))
            .collect();
        assert_eq!((&*seen.target, sent), (target, expected));
    }
    assert_eq!(rig.arguments().await, json!({}));
    assert_eq!(rig.failures().await, "");
}

#[tokio::test]
async fn a_credential_that_the_server_echoes_is_not_shown() {
    let server = Server::answering(|seen| response("401 No", format!("{seen:?}"))).await;
    let rig = Rig::new(with_all(server.api(document())));
    for name in ["get_global", "get_basic", "get_either", "get_both"] {
        let text = rig.call(name, json!({})).await.content.text().into_owned();
        assert!(
            text.contains("[credential]") && !text.contains("secret") && !text.contains("c2Vj"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn a_credential_does_not_follow_a_redirect_to_another_server() {
    let other = Server::new().await;
    let elsewhere = format!("302 Found\nlocation: {}/x", other.url);
    let server = Server::answering(move |seen| match &*seen.target {
        "/global" => response("307 Moved\nlocation: /moved", ""),
        _ => response(&elsewhere, ""),
    });
    let server = server.await;
    let result = Rig::new(with_all(server.api(document())))
        .call("get_global", json!({}))
        .await;
    assert_eq!(
        result.content.text(),
        format!("HTTP 302 Found\nlocation: {}/x", other.url)
    );
    assert_eq!(
        (&*server.last().target, other.seen.lock().len()),
        ("/moved", 0)
    );
}

#[tokio::test]
async fn a_document_that_is_silent_on_security_gets_what_has_a_place() {
    let server = Server::new().await;
    let api = || server.api(one("get", "/", json!({})));
    let rig = Rig::new(
        api()
            .auth(Auth::bearer("T"))
            .auth(Auth::api_key("K").header("k"))
            .auth(Auth::api_key("LOST")),
    );
    rig.ok("op", json!({})).await;
    let seen = server.last();
    assert_eq!(
        [seen.header("authorization"), seen.header("k")],
        [Some("Bearer secret/of T"), Some("secret/of K")]
    );
    assert!(rig.failures().await.contains("no operation takes LOST"));

    let unset = Rig::new(api().auth(Auth::bearer("UNSET")))
        .call("op", json!({}))
        .await;
    assert!(unset.is_error && unset.content.text().contains("UNSET is not set"));
}
