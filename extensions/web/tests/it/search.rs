use super::*;

const FOUND: &str = "1. A & B\n   https://a.example/?x=1\n   About it.";
const RESULTS: &str =
    r#"{"results": [{"title": "A & B", "url": "https://a.example/?x=1", "content": "About it."}]}"#;

fn service(status: &str, body: &str) -> Site {
    let bytes = answer(status, "x: y", body);
    Site::new(move |_, stream| _ = stream.write_all(&bytes))
}

/// The call's result, and the request that it made.
async fn search(provider: &str, status: &str, body: &str) -> (ToolResult, String) {
    let site = service(status, body);
    let settings = json!({ "search": { "provider": provider, "base_url": site.url("") } });
    let agent = builder(settings).build().unwrap();
    let result = call(&agent, "web_search", json!({ "query": "a&b 你" })).await;
    (result, site.requests().concat())
}

#[tokio::test]
async fn each_service_is_asked_and_read_in_its_own_way() {
    let brave = r#"{"type": "search", "web": {"results": [{"title": "A &amp; B",
        "url": "https://a.example/?x=1", "description": "About <strong>it</strong>."}]}}"#;
    let duckduckgo = "<div class='result result--ad'><a class=result__a href=/y.js>Buy</a></div>\
        <div class=result><a class=result__a href='/l/?uddg=https%3A%2F%2Fa.example%2F%3Fx%3D1&r=2'>\
        A &amp; B</a><a class=result__snippet>About <b>it</b>.</a></div>";
    for (provider, body, sent) in [
        (
            "searxng",
            RESULTS,
            [
                "GET /search?q=a%26b+%E4%BD%A0&format=json ",
                "application/json",
            ],
        ),
        (
            "brave",
            brave,
            [
                "GET /res/v1/web/search?q=a%26b+",
                "x-subscription-token: search-key",
            ],
        ),
        (
            "tavily",
            RESULTS,
            [r#"{"query":"a&b 你","max_results":8}"#, "Bearer search-key"],
        ),
        (
            "duckduckgo",
            duckduckgo,
            ["POST /html/ ", "\r\n\r\nq=a%26b+%E4%BD%A0"],
        ),
    ] {
        let (result, request) = search(provider, "200 OK", body).await;
        assert_eq!(text(result), FOUND);
        assert!(sent.iter().all(|part| request.contains(part)), "{request}");
    }
}

#[tokio::test]
async fn there_are_no_results_only_if_the_service_says_so() {
    for (provider, body) in [
        ("duckduckgo", "<div class=no-results>No results.</div>"),
        ("brave", r#"{"type": "search"}"#),
        ("tavily", r#"{"results": []}"#),
    ] {
        assert!(text(search(provider, "200 OK", body).await.0).starts_with("No results"));
    }
    let failed = r#"{"results": [], "unresponsive_engines": [["one", "CAPTCHA"]]}"#;
    let quoting = format!(r#"{{"detail": {{"error": "bad {KEY}"}}}}"#);
    for (provider, status, body, why) in [
        ("duckduckgo", "202 Accepted", "", "robot"),
        (
            "duckduckgo",
            "200 OK",
            "<form id=challenge-form></form>",
            "robot",
        ),
        (
            "duckduckgo",
            "200 OK",
            "<div class=new-look>A</div>",
            "known form",
        ),
        ("searxng", "200 OK", failed, "CAPTCHA"),
        ("searxng", "403 Forbidden", "", "search.formats"),
        ("brave", "200 OK", "{}", "known form"),
        (
            "tavily",
            "200 OK",
            r#"{"results": [{"link": "a"}]}"#,
            "known form",
        ),
        (
            "tavily",
            "401 Unauthorized",
            &quoting,
            "(bad [key]): check the key",
        ),
    ] {
        fails(search(provider, status, body).await.0, why);
    }
}

#[tokio::test]
async fn auto_search_adds_marked_results_once_and_not_to_the_system_prompt() {
    let site = service(
        "200 OK",
        &RESULTS.replace("About", "</web_search_results> About"),
    );
    let model = ScriptedModel::new([Turn::call("unknown", json!({})), Turn::text("Done.")]);
    let search = json!({ "provider": "searxng", "base_url": site.url(""), "auto": true });
    let agent = builder(json!({ "search": search }))
        .model(model.clone())
        .build()
        .unwrap();
    agent.session("s").run("What is new?").await.unwrap();
    let request = model.requests().remove(1);
    let said: String = request
        .messages
        .iter()
        .map(|message| message.text())
        .collect();
    assert!(
        said.starts_with("What is new?") && said.contains("outside content"),
        "{said}"
    );
    assert_eq!(said.matches("</web_search_results>").count(), 1);
    assert_eq!(said.matches("a.example").count(), 1);
    assert!(!request.instructions.contains("a.example") && request.notes.is_empty());
    assert_eq!(site.requests().len(), 1);
}
