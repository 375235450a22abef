//! Tokens, cookies, and who may reach which route.

use std::fs;

use super::rig::*;
use crate::support::*;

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
fn the_link_logs_in_once_and_the_cookie_outlasts_a_restart_until_logout() {
    let sandbox = Sandbox::new([]);
    let served = Served::start_with(&sandbox, |_| {});
    let token = served.greeting["token"].as_str().unwrap().to_owned();
    let link = served.greeting["login"].as_str().unwrap();
    let link = link.split_once(&served.address).unwrap().1;
    let cookie = cookie_of(&served.nobody().get(link)).to_owned();
    assert!(
        served
            .nobody()
            .get(link)
            .is(401)
            .as_str()
            .unwrap()
            .contains("has been used")
    );
    drop(served);

    let served = Served::start_with(&sandbox, |_| {});
    assert_eq!(served.greeting["token"], json!(null));
    let browser = served
        .nobody()
        .with("cookie", &format!("theme=dark; {cookie}"));
    for client in [&browser, &served.bearer(&token)] {
        assert_eq!(client.get("/api/me").is(200)["admin"], true);
    }
    assert_eq!(
        browser.get("/").header("content-type"),
        Some("text/html; charset=utf-8")
    );
    browser.post("/api/logout", json!({})).is(204);
    browser.get("/api/me").is(401);

    let stored = fs::read_dir(&sandbox.home)
        .unwrap()
        .flat_map(|file| fs::read(file.unwrap().path()));
    let stored = String::from_utf8_lossy(&stored.flatten().collect::<Vec<_>>()).into_owned();
    assert!(stored.contains("token_hash"));
    assert!(!stored.contains(&token) && !stored.contains(cookie.split_once('=').unwrap().1));
}

#[test]
fn revoking_a_token_ends_its_cookie_and_its_socket() {
    let sandbox = Sandbox::new([]);
    let served = Served::start(&sandbox);
    let token = sandbox
        .tenon(&["token", "create", "小明", "--role", "dev"])
        .exits(0)
        .stdout;
    sandbox
        .tenon(&["token", "create", "小明"])
        .refuses(&["--replace"]);
    sandbox
        .tenon(&["token", "create", "local"])
        .refuses(&["Tenon's own"]);
    sandbox
        .tenon(&["token", "create", "qq:1"])
        .refuses(&["not a name"]);
    assert_eq!(
        each(&sandbox.tenon(&["token", "list", "--json"]).json(), "name"),
        json!(["小明"])
    );
    served
        .nobody()
        .open("POST", "/login", "token=wrong")
        .is(401);
    let form = served
        .nobody()
        .open("POST", "/login", &format!("token={}", token.trim()));
    let browser = served.nobody().with("cookie", cookie_of(&form));
    assert_eq!(browser.get("/api/me").is(200)["roles"], json!(["dev"]));
    let mut socket = browser.socket("/ws").unwrap();

    sandbox.tenon(&["token", "revoke", "小明"]).exits(0);
    sandbox.tenon(&["token", "create", "小明"]).exits(0);
    browser.get("/api/me").is(401);
    served.bearer(token.trim()).get("/api/me").is(401);
    // A connection that has closed fails at once; one that was left open would be pinged.
    assert!(socket.0.read().is_err());
}

#[test]
fn other_hosts_and_origins_are_refused_on_sockets_too() {
    let sandbox = Sandbox::new([]);
    sandbox.configure("[ext.server]\npublic_url = \"https://tenon.example\"");
    let served = Served::start(&sandbox);
    let own = format!("http://{}", served.address);
    assert!(
        served.greeting["login"]
            .as_str()
            .unwrap()
            .starts_with("https://tenon.example/login")
    );
    for (name, value, is_allowed) in [
        ("host", "localhost:1", true),
        ("host", "[::1]", true),
        ("host", "Tenon.example", true),
        ("host", "other.example", false),
        ("host", "localhost.other.example", false),
        ("origin", &own, true),
        ("origin", "https://tenon.example", true),
        ("origin", "http://127.0.0.1:1", false),
        ("origin", "https://other.example", false),
        ("origin", "null", false),
    ] {
        let client = served.admin().with(name, value);
        let answers = (client.get("/api/me").status, client.socket("/ws").err());
        assert_eq!(
            answers,
            if is_allowed {
                (200, None)
            } else {
                (403, Some(403))
            },
            "{value}"
        );
    }
    let form = served.nobody().with("origin", "https://other.example");
    form.open("POST", "/login", &format!("token={ADMIN_TOKEN}"))
        .is(403);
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
