use crate::support::*;

async fn failure(reply: Reply) -> ModelError {
    let error = read(reply).await.unwrap_err();
    assert!(
        error.message.starts_with("model `main`: ") && !error.message.contains('\n'),
        "{error}"
    );
    error
}

#[tokio::test]
async fn an_error_after_status_200_is_typed() {
    let cases = [
        (json!({ "error": { "message": "boom" } }), Kind::Server),
        (json!({ "error": "boom" }), Kind::Server),
        (
            json!({ "error": { "message": "boom", "code": 429 }, "choices": [] }),
            Kind::RateLimit,
        ),
        (
            json!({ "error": { "message": "boom", "code": "401" } }),
            Kind::Auth,
        ),
        (
            json!({ "error": { "message": "boom", "type": "overloaded_error" } }),
            Kind::Overloaded,
        ),
        (
            json!({ "error": { "message": "boom", "code": "context_length_exceeded" } }),
            Kind::Overflow,
        ),
        (
            json!({ "error": { "message": "boom", "type": "invalid_request_error" } }),
            Kind::InvalidRequest,
        ),
        (
            json!({ "object": "error", "message": "boom", "code": 400 }),
            Kind::InvalidRequest,
        ),
        (
            json!({ "choices": [{ "error": { "message": "boom", "code": 502 } }] }),
            Kind::Server,
        ),
    ];
    for (error, kind) in cases {
        for reply in [
            Reply::status(200, error.to_string()),
            Reply::raw(event(error.clone()) + DONE),
            Reply::text("so far").and_raw(event(error.clone())),
        ] {
            let error = failure(reply).await;
            assert!(
                error.kind == kind && error.message.contains("boom"),
                "{error:?}"
            );
        }
    }
}

#[tokio::test]
async fn failures_outside_the_format_are_failures_too() {
    for (bytes, kind) in [
        ("event: error\ndata: boom\n\n".to_owned(), Kind::Server),
        (
            "error: {\"code\":400,\"message\":\"boom\"}\n\n".to_owned(),
            Kind::InvalidRequest,
        ),
        (
            "{\"error\":{\"message\":\"boom\"}}\n\n".to_owned(),
            Kind::Server,
        ),
        ("data: boom\n\n".to_owned(), Kind::Protocol),
        (finish("error"), Kind::Server),
        (finish("insufficient_system_resource"), Kind::Overloaded),
    ] {
        assert_eq!(
            failure(Reply::text("so far").and_raw(bytes)).await.kind,
            kind
        );
    }
}

#[tokio::test]
async fn the_status_and_the_wording_decide_the_kind() {
    let cases = [
        (401, "Incorrect API key provided", Kind::Auth),
        (403, "Forbidden", Kind::Auth),
        (
            400,
            "API key not valid. Please pass a valid API key.",
            Kind::Auth,
        ),
        (
            404,
            "model \"x\" not found, try pulling it first",
            Kind::NotFound,
        ),
        (400, "Model Not Exist", Kind::NotFound),
        (402, "Insufficient Balance", Kind::Quota),
        (
            400,
            "Unsupported parameter: max_tokens",
            Kind::InvalidRequest,
        ),
        (
            500,
            "tools param requires --jinja flag",
            Kind::InvalidRequest,
        ),
        (
            400,
            "This model's maximum context length is 8192 tokens.",
            Kind::Overflow,
        ),
        (
            400,
            "The input token count (9) exceeds the maximum number of tokens allowed (8).",
            Kind::Overflow,
        ),
        (
            400,
            "Range of input length should be [1, 30720]",
            Kind::Overflow,
        ),
        (
            400,
            "Your request exceeded model token limit: 262144",
            Kind::Overflow,
        ),
        (
            400,
            "prompt is too long: 9 tokens > 8 maximum",
            Kind::Overflow,
        ),
        (500, "Context size has been exceeded.", Kind::Overflow),
        (413, "Payload Too Large", Kind::Overflow),
        (
            429,
            "Too many tokens for this context length; slow down",
            Kind::RateLimit,
        ),
        (408, "Request Timeout", Kind::Server),
        (500, "oops", Kind::Server),
        (503, "Loading model", Kind::Overloaded),
        (529, "Overloaded", Kind::Overloaded),
    ];
    for (status, message, kind) in cases {
        let error = failure(Reply::error(status, message)).await;
        assert_eq!(
            (error.kind, error.status),
            (kind, Some(status)),
            "{message}"
        );
        assert!(
            error.message.contains(message.trim_end_matches('.')),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_spent_quota_is_not_retryable_but_a_rate_limit_is() {
    let gemini = |quota: &str| {
        let details = json!([{ "violations": [{ "quotaId": quota }] }, { "retryDelay": "7s" }]);
        json!([{ "error": { "message": "You exceeded your current quota", "status": "RESOURCE_EXHAUSTED", "details": details } }])
    };
    let cases = [
        (
            json!({ "error": { "message": "You exceeded your current quota", "code": "insufficient_quota" } }),
            false,
        ),
        (
            json!({ "error": { "message": "suspended", "type": "exceeded_current_quota_error" } }),
            false,
        ),
        (
            json!({ "error": { "message": "Allocated quota exceeded", "code": "insufficient_quota" } }),
            true,
        ),
        (gemini("GenerateRequestsPerDayPerProjectPerModel"), false),
        (gemini("GenerateRequestsPerMinutePerProjectPerModel"), true),
    ];
    for (body, is_retryable) in cases {
        let error = failure(Reply::status(429, body.to_string())).await;
        assert_eq!(
            error.kind,
            if is_retryable {
                Kind::RateLimit
            } else {
                Kind::Quota
            },
            "{body}"
        );
        assert_eq!(error.is_retryable(), is_retryable);
        assert_eq!(error.retry_after_ms, body.is_array().then_some(7000));
    }
}

#[tokio::test]
async fn retry_after_is_read_in_each_of_its_forms() {
    let now = ("date", "Sun, 06 Nov 1994 08:49:37 GMT");
    let soon = ("retry-after", "Sun, 06 Nov 1994 08:50:07 GMT");
    let cases: [(&[_], _); 8] = [
        (&[("Retry-After", "2")], Some(2000)),
        (&[("retry-after", "0.5")], Some(500)),
        (
            &[("retry-after", "2"), ("retry-after-ms", "1250")],
            Some(1250),
        ),
        (&[now, soon], Some(30_000)),
        (&[soon], Some(0)),
        (&[("retry-after", "-1")], None),
        (&[("retry-after", "1e400")], None),
        (&[("retry-after", "later")], None),
    ];
    for (headers, expected) in cases {
        let reply = headers
            .iter()
            .fold(Reply::error(429, "slow down"), |reply, (name, value)| {
                reply.header(name, value)
            });
        assert_eq!(failure(reply).await.retry_after_ms, expected, "{headers:?}");
    }
}

#[tokio::test]
async fn a_web_page_is_named_and_not_dumped() {
    let page = format!(
        "<!DOCTYPE html>\n<html><head><TITLE>Sign in</TITLE></head>{}</html>",
        "<p>x</p>\n".repeat(9000)
    );
    for (status, kind) in [
        (200, Kind::Protocol),
        (403, Kind::Auth),
        (502, Kind::Server),
    ] {
        let error =
            failure(Reply::status(status, page.clone()).header("content-type", "text/html")).await;
        assert_eq!(error.kind, kind);
        assert!(
            error.message.contains("a web page, \"Sign in\"") && !error.message.contains('<'),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_body_that_is_no_reply_is_never_an_empty_success() {
    for body in [
        "Ollama is running",
        "{}",
        "[]",
        r#"{"choices":[]}"#,
        r#"{"data":[{"id":"m"}]}"#,
    ] {
        let error = failure(Reply::status(200, body)).await;
        assert!(
            error.kind == Kind::Protocol && error.message.contains(body),
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn silence_at_any_point_times_out() {
    for reply in [
        Reply::hang(),
        Reply::raw("").and_hang(),
        Reply::text("so far").and_hang(),
        Reply::status(200, "{\"choices\"").and_hang(),
    ] {
        let server = MockServer::script([reply]);
        let model = builder(&server)
            .idle_timeout(Duration::from_millis(100))
            .build()
            .unwrap();
        let error = ask(&model, hello()).await.unwrap_err();
        assert_eq!(error.kind, Kind::Timeout);
        assert!(
            error.message.contains("`main`") && error.message.contains("nothing for 100ms"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_slow_reply_that_keeps_coming_does_not_time_out() {
    let slow = (0..15).fold(Reply::default(), |reply, _| {
        reply
            .and_raw(": wait\n\n")
            .and_pause(Duration::from_millis(100))
    });
    let server = MockServer::script([slow.and_text("hi")]);
    let model = builder(&server)
        .idle_timeout(Duration::from_secs(1))
        .build()
        .unwrap();
    assert_eq!(ask(&model, hello()).await.unwrap().text, "hi");
}

#[tokio::test]
async fn oversized_bodies_are_not_read_to_their_end() {
    let huge = "x".repeat(17 << 20);
    for start in ["data: ", "{\"choices\":\""] {
        let error = failure(Reply::raw(start).and_raw(huge.clone()).and_hang()).await;
        assert!(
            error.message.contains("over 16 MiB") && !error.is_retryable(),
            "{error}"
        );
    }
    let error = failure(Reply::status(500, huge).and_hang()).await;
    assert!(error.kind == Kind::Server && error.message.len() < 1000);
}

#[tokio::test]
async fn a_closed_port_is_a_network_failure_that_names_it() {
    let address = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let model = ChatCompletions::builder(format!("http://{address}/v1"), "small")
        .build()
        .unwrap();
    let error = ask(&model, hello()).await.unwrap_err();
    assert_eq!(error.kind, Kind::Network);
    assert!(
        error.message.starts_with(&format!(
            "model `small`: cannot connect to http://{address}/v1"
        )),
        "{error}"
    );
}

#[tokio::test]
async fn credentials_are_hidden_even_when_echoed() {
    const KEY: &str = "sk-top/secret-1234";
    let echo = format!("bad key {KEY}, gate-secret, query-secret \x1b[2J");
    for reply in [
        Reply::error(401, &echo),
        Reply::status(500, echo.clone()),
        Reply::status(400, json!({ "sent": echo }).to_string().replace('/', "\\/")),
        Reply::status(200, format!("<title>{echo}</title>")),
        Reply::raw(event(json!({ "error": echo }))),
        Reply::error(400, &format!("{}{KEY}", "x".repeat(590))),
    ] {
        let server = MockServer::script([reply]);
        let url = format!("{}?key=query-secret", server.base_url());
        let builder = ChatCompletions::builder(url, "small")
            .api_key(KEY)
            .header("x-gate-auth", "Bearer gate-secret");
        let model = builder.clone().build().unwrap();
        let error = ask(&model, hello()).await.unwrap_err();
        let shown = format!("{error} {error:?} {model:?} {builder:?}");
        assert!(shown.contains("[hidden]"), "{shown}");
        assert!(
            ["sk-top", "secret", "\x1b"]
                .iter()
                .all(|part| !shown.contains(part)),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn a_refused_key_is_named_by_its_variable() {
    let server = MockServer::answering(|_| Reply::error(401, "expired"));
    for (key, advice) in [
        ("x", "expired; check the key in MY_KEY"),
        (" ", "no key was sent; set the key in MY_KEY"),
    ] {
        let model = builder(&server)
            .api_key(key)
            .key_variable("MY_KEY")
            .build()
            .unwrap();
        let error = ask(&model, hello()).await.unwrap_err();
        assert!(
            error.message.contains(advice) && !error.is_retryable(),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let redirect = |to: &str| Reply::status(307, "").header("location", to);
    let server = MockServer::script([redirect("/new/v1/chat/completions"), Reply::text("hi")]);
    assert_eq!(
        ask(&builder(&server).build().unwrap(), hello())
            .await
            .unwrap()
            .text,
        "hi"
    );

    let elsewhere = MockServer::script([]);
    let error = failure(redirect(&elsewhere.base_url())).await;
    assert!(
        error
            .message
            .contains(&format!("redirects to {}", elsewhere.base_url())),
        "{error}"
    );
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn a_long_conversation_follows_a_redirect_whole() {
    let old = "/v1/chat/completions";
    let new = "/new/v1/chat/completions";
    let moved = || Reply::status(308, "").header("location", new);
    let hi = || Reply::text("hi");
    let server = MockServer::script([moved(), moved(), hi(), moved(), hi()]);
    let model = builder(&server).build().unwrap();
    let text = "long ".repeat(50_000);
    for _ in 0..2 {
        let long = request(vec![Message::user(text.as_str())]);
        assert_eq!(ask(&model, long).await.unwrap().text, "hi");
    }
    let requests = server.requests();
    let paths: Vec<_> = requests.iter().map(|it| it.path.as_str()).collect();
    assert_eq!(paths, [old, old, new, old, new]);
    assert!(
        requests
            .iter()
            .all(|it| it.messages()[0]["content"] == text)
    );
}

#[test]
fn bad_settings_are_refused_with_the_preset_and_without_the_key() {
    let at = |url: &str| ChatCompletions::builder(url, "small");
    let good = || at("http://127.0.0.1:1/v1");
    for (builder, problem) in [
        (at("localhost:8080/v1"), "base URL"),
        (at("ftp://me:secret@host"), "base URL"),
        (
            ChatCompletions::builder("http://127.0.0.1:1", " "),
            "name is empty",
        ),
        (good().api_key("secret\nsecret"), "line break"),
        (good().header("Authorization: secret", ""), "header's name"),
        (good().body_field("messages", json!([])), "`messages`"),
        (good().idle_timeout(Duration::ZERO), "idle time-out"),
    ] {
        let error = builder.preset("main").build().unwrap_err().to_string();
        assert!(
            error.starts_with("model `main`: ")
                && error.contains(problem)
                && !error.contains("secret"),
            "{error}"
        );
    }
}
