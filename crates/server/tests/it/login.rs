//! Tokens, cookies, and who may reach which route.

use std::fs;

use crate::rig::*;

const DOCUMENT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../docs/server-openapi.json"
);
const NOTES: &str = r#"
    route("GET", "/mine", |request| request.user);
    route("GET", "/all", #{ admin: true }, || "all");
    page("notes", #{ iframe: "a.html" });
    page_file("a.html", "<p>notes");
    tool("publish", "Publishes.", #{ type: "object" }, #{ requires_approval: true }, || "published");
"#;

fn cookie_of(response: &Response) -> &str {
    assert_eq!(
        (response.status, response.header("location")),
        (303, Some("/"))
    );
    let (cookie, attributes) = response
        .header("set-cookie")
        .unwrap()
        .split_once(';')
        .unwrap();
    assert!(attributes.contains("HttpOnly") && attributes.contains("SameSite=Strict"));
    cookie
}

#[test]
fn every_route_refuses_nobody_and_the_wrong_user() {
    let sandbox = Sandbox::new([Reply::call("publish", json!({})).usage(7, 7)]);
    sandbox.extension("notes.rhai", NOTES);
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let bob = served.user("bob");
    let end = ann.say("anns", "ann's secret").is(200);
    let approval = end["approvals"][0]["id"].as_str().unwrap();
    let before = ann.get("/api/sessions/anns").is(200);

    let document = ann.get("/api/openapi.json").is(200);
    let mut routes = vec![
        ("GET".to_owned(), "/api/ext/notes/mine", false),
        ("GET".to_owned(), "/api/ext/notes/all", true),
    ];
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            routes.push((method.to_uppercase(), path, operation["x-admin"] == true));
        }
    }
    assert!(routes.len() > 25);
    for (method, route, is_for_admins) in routes {
        let (id, body) = match route {
            "/api/approvals/{id}" => (approval, json!({ "approve": true })),
            "/api/sessions/{id}" => ("anns", json!({ "title": "mine now" })),
            _ => ("anns", json!({ "text": "mine now" })),
        };
        let path = route.replace("{id}", id).replace("{name}", "tenon");
        let ask = |client: &Client| client.open(&method, &path, &body.to_string());
        for stranger in [
            served.nobody(),
            served.bearer("wrong"),
            served.nobody().with("cookie", "tenon_login=x"),
        ] {
            match route {
                "/healthz" => _ = ask(&stranger).is(200),
                _ => assert_eq!(
                    ask(&stranger).is(401)["error"]["code"],
                    "unauthorized",
                    "{route}"
                ),
            }
        }
        let answer = ask(&bob);
        let expected = match route {
            _ if is_for_admins => 403,
            "/metrics" => 403,
            _ if route.contains("{id}") => 404,
            "/api/logout" => 204,
            "/ws" | "/v1/chat/completions" => 400,
            _ => 200,
        };
        assert_eq!(answer.status, expected, "{method} {route}");
        let text = answer.text();
        let is_leak = ["ann's secret", "\"ann\"", "\"anns\"", "\"publish\""]
            .iter()
            .any(|it| text.contains(it));
        assert!(!is_leak, "{method} {route}: {text}");
    }
    for page in [
        "/",
        "/sessions/anns",
        "/assets/app.js",
        "/pages/notes/notes/guess/a.html",
    ] {
        let answer = served.nobody().get(page);
        assert_eq!(
            (answer.status, answer.header("location")),
            (303, Some("/login")),
            "{page}"
        );
    }
    assert_eq!(served.socket("/ws", &[]).err(), Some(401));
    assert_eq!(served.socket("/onebot/v11/ws", &[]).err(), Some(401));
    assert_eq!(ann.get("/api/sessions/anns").is(200), before);
    assert_eq!(
        each(&ann.get("/api/approvals").is(200), "id"),
        json!([approval])
    );
    assert_eq!(ann.get("/api/usage").is(200)["total"]["calls"], 1);
    assert_eq!(bob.get("/api/usage").is(200)["total"]["calls"], 0);
    bob.say("onebot:group:1", "mine now").refuses(400, "colon");
}

#[test]
fn the_openapi_document_in_the_docs_is_the_servers() {
    let sandbox = Sandbox::new([]);
    let document = Served::start(&sandbox)
        .admin()
        .get("/api/openapi.json")
        .is(200);
    let text = format!("{document:#}\n");
    if std::env::var_os("TENON_UPDATE").is_some() {
        fs::write(DOCUMENT, &text).unwrap();
    }
    assert!(
        fs::read_to_string(DOCUMENT).unwrap() == text,
        "run this with TENON_UPDATE=1"
    );
    for reference in text.split("\"$ref\": \"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}

#[test]
fn guessing_at_a_chosen_token_is_stopped_and_locks_out_no_other() {
    let sandbox = Sandbox::new([]);
    sandbox.configure("[ext.onebot]\naccess_token = 'the-bots-token'");
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let form = |token: &str| {
        served
            .nobody()
            .open("POST", "/login", &format!("token={token}"))
    };
    let bot = |token: &str| {
        let path = format!("/onebot/v11/ws?access_token={token}");
        served.socket(&path, &[("X-Self-ID", "1")]).err()
    };
    let browser = served
        .nobody()
        .with("cookie", cookie_of(&form(ADMIN_TOKEN)));
    for _ in 0..25 {
        served.bearer("stale").get("/api/me").is(401);
    }
    served.admin().get("/api/me").is(200);
    for n in 0..6 {
        served.bearer(&format!("bearer-{n}")).get("/api/me").is(401);
        assert_eq!(form(&format!("form-{n}")).status, 401);
        assert_eq!(bot(&format!("bot-{n}")), Some(403));
    }
    served.bearer("the-twentieth").get("/api/me").is(401);
    for token in ["one-more", ADMIN_TOKEN] {
        served
            .bearer(token)
            .get("/api/me")
            .refuses(429, "too many wrong tokens");
        assert_eq!(form(token).status, 429);
    }
    assert_eq!(bot("the-bots-token"), Some(429));
    ann.get("/api/me").is(200);
    browser.get("/api/me").is(200);
}

#[test]
fn a_login_leads_to_the_page_that_was_asked_for_and_nowhere_else() {
    let sandbox = Sandbox::new([]);
    let served = Served::start(&sandbox);
    let browser = served.nobody().with("accept", "text/html");
    let asked = browser.get("/sessions/s1?q=a");
    let form = "/login?next=%2Fsessions%2Fs1%3Fq%3Da";
    assert_eq!(asked.header("location"), Some(form));
    let log_in = |address: &str| browser.open("POST", address, &format!("token={ADMIN_TOKEN}"));
    assert_eq!(log_in(form).header("location"), Some("/sessions/s1?q=a"));
    for next in [
        "https://other.test/",
        "//other.test",
        "/%5Cother.test",
        "/%09/other.test",
        "/api/me",
        "/x/../api/me",
        "/x/%252e%252E/api/me",
        "/login",
        "",
    ] {
        let address = format!("/login?next={next}");
        assert_eq!(log_in(&address).header("location"), Some("/"), "{next}");
        assert!(!browser.get(&address).text().contains("<script"), "{next}");
    }
    let page = browser.get("/login?code=%22%3E%3Cb%3E&next=/%22%3E%3Cb%3E");
    assert!(!page.text().contains("<b>"));
}
