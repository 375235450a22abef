//! Tokens, cookies, and who may reach which route.

use std::fs;

use super::rig::*;
use crate::support::*;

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
    // A cookie's name has the port, and this server was given another.
    let port = served.address.rsplit_once(':').unwrap().1;
    let value = cookie.split_once('=').unwrap().1;
    let cookies = format!("theme=dark; tenon_login_{port}={value}");
    let browser = served.nobody().with("cookie", &cookies);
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
    assert!(!stored.contains(&token) && !stored.contains(value));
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
fn a_revoked_users_stream_gets_no_later_message_or_its_answer() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    ann.say("s", "tea").is(200);
    let mut stream = ann.get("/api/sessions/s/events");
    stream.until("run_end");
    served.admin().say("s", "coffee").is(200);
    assert_eq!(shown(&stream.until("run_end")), "re: coffee");

    sandbox.tenon(&["token", "revoke", "ann"]).exits(0);
    served.admin().say("s", "secret").is(200);
    let rest = json!(stream.events()).to_string();
    assert!(!rest.contains("secret"), "{rest}");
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
