//! Extensions' routes and channels, and managing extensions.

use std::fs;

use super::rig::*;
use crate::support::*;

const BOARD: &str = r#"
    route("GET", "/items/{id}", |request| #{ id: request.params.id, headers: request.headers.keys() });
    route("GET", "/items/count", || state_get("user", "count") ?? 0);
    route("POST", "/items", |request| {
        let count = state_update("user", "count", |count| (count ?? 0) + 1);
        broadcast("items", request.json);
        #{ status: 201, headers: #{ "set-cookie": "tenon_login=x", "x-count": `${count}` } }
    });
    route("POST", "/flood", |request| broadcast("items", request.body));
    route("GET", "/broken", |request| request.nmae);
    channel("items", |who| `hello ${who.user}`);
    channel("audit", #{ admin: true });
"#;

#[test]
fn a_scripts_routes_answer_whatever_their_order_and_follow_a_reload() {
    let sandbox = Sandbox::new([]);
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let admin = served.admin();
    ann.get("/api/ext/board/items/count").is(404);
    sandbox.extension("board.rhai", BOARD);

    let posted = ann.post("/api/ext/board/items", json!({}));
    assert_eq!(
        [posted.header("x-count"), posted.header("set-cookie")],
        [Some("1"), None]
    );
    assert!(
        posted
            .header("content-security-policy")
            .unwrap()
            .starts_with("sandbox")
    );
    posted.is(201);
    assert_eq!(
        [&ann, &admin].map(|who| who.get("/api/ext/board/items/count").is(200)),
        [1, 0]
    );
    let item = ann.get("/api/ext/board/items/a%2F%E8%8C%B6").is(200);
    assert_eq!(
        item,
        json!({ "id": "a/茶", "headers": ["content-length", "host"] })
    );
    ann.open("PUT", "/api/ext/board/items", "").is(405);
    ann.get("/api/ext/board/broken")
        .refuses(502, "an admin can see why");
    admin
        .get("/api/ext/board/broken")
        .refuses(502, "no field `nmae`");

    sandbox.extension("board.rhai", r#"route("GET", "items", || 1);"#);
    ann.get("/api/ext/board/items/count").is(200);
    let error = admin.get("/api/extensions").is(200)["error"].to_string();
    assert!(
        error.contains("board.rhai:1") && error.contains("not a route"),
        "{error}"
    );
    sandbox.extension("board.rhai", r#"route("GET", "/", || "new");"#);
    assert_eq!(ann.get("/api/ext/board").is(200), "new");
    ann.get("/api/ext/board/items/count").is(404);
}

#[test]
fn a_channel_gives_its_snapshot_and_then_broadcasts_also_after_a_reload() {
    let sandbox = Sandbox::new([]);
    sandbox.extension("board.rhai", BOARD);
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let mut socket = ann.socket("/ws").unwrap();
    for (channel, code) in [
        ("board/itmes", "not_found"),
        ("items", "not_found"),
        ("board/audit", "forbidden"),
        ("logs", "forbidden"),
        ("bot", "forbidden"),
    ] {
        assert_eq!(
            socket.subscribe(channel)["error"]["code"],
            code,
            "{channel}"
        );
    }
    socket.send(json!("what?"));
    assert_eq!(socket.recv().unwrap()["error"]["code"], "invalid");
    assert_eq!(socket.subscribe("board/items")["type"], "subscribed");
    assert_eq!(socket.data(), "hello ann");
    for item in ["before", "after"] {
        ann.post("/api/ext/board/items", json!([item])).is(201);
        let expected = json!({ "type": "message", "channel": "board/items", "data": [item] });
        assert_eq!(socket.recv().unwrap(), expected);
        served.admin().post("/api/reload", json!({})).is(200);
    }
}

#[test]
fn a_client_that_does_not_read_is_dropped_and_the_others_go_on() {
    const MESSAGES: usize = 100;
    let sandbox = Sandbox::new([]);
    sandbox.extension("board.rhai", BOARD);
    let served = Served::start(&sandbox);
    let [mut slow, mut quick] = [(); 2].map(|()| {
        let mut socket = served.admin().socket("/ws").unwrap();
        socket.subscribe("board/items");
        socket.data();
        socket
    });
    let long = "x".repeat(250_000);
    for _ in 0..MESSAGES {
        served
            .admin()
            .open("POST", "/api/ext/board/flood", &long)
            .is(204);
        assert!(quick.data() == long);
    }
    assert!(std::iter::from_fn(|| slow.recv()).take(MESSAGES).count() < MESSAGES);
}

#[test]
fn a_process_has_routes_and_channels_too() {
    let sandbox = Sandbox::new([]);
    sandbox.extension(
        "bell/extension.toml",
        "command = [\"sh\", \"main.sh\"]\ntrust = \"contribute\"",
    );
    let program = r#"
        reply() { echo "{\"jsonrpc\": \"2.0\", \"id\": $1, \"result\": $2}"; }
        read -r line; reply 1 '{"routes": [{"method": "POST", "path": "/ring"}], "channels": [{"name": "rings", "snapshot": true}]}'
        read -r line; reply 2 '"quiet"'
        read -r line
        echo '{"jsonrpc": "2.0", "method": "broadcast", "params": {"channel": "rings", "data": "ding"}}'
        reply 3 '{"body": {"rang": true}}'
        read -r line"#;
    sandbox.extension("bell/main.sh", program);
    let served = Served::start(&sandbox);
    let mut socket = served.admin().socket("/ws").unwrap();
    socket.subscribe("bell/rings");
    assert_eq!(socket.data(), "quiet");
    assert_eq!(
        served.admin().post("/api/ext/bell/ring", json!({})).is(200)["rang"],
        true
    );
    assert_eq!(socket.data(), "ding");
}

#[test]
fn the_built_in_channels_tell_each_user_only_their_own() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    sandbox.extension(
        "talk.rhai",
        r#"on("input", |message| print(`heard ${message.text}`));"#,
    );
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let mut system = ann.socket("/ws").unwrap();
    let mut logs = served.admin().socket("/ws").unwrap();
    system.subscribe("system");
    assert_eq!(system.data()["generation"], 1);
    logs.subscribe("logs");
    assert!(logs.data().is_array());
    served.admin().say("admins", "one").is(200);
    ann.say("anns", "two").is(200);
    let news = json!([system.data(), system.data()]);
    assert_eq!(each(&news, "type"), json!(["run_start", "run_end"]));
    assert_eq!(each(&news, "session"), json!(["anns", "anns"]));
    let line = logs.data();
    assert_eq!([&line["source"], &line["message"]], ["talk", "heard one"]);
}

#[test]
fn chains_are_listed_in_order_with_timings_and_failures() {
    let sandbox = Sandbox::new([Reply::text("Hello.")]);
    sandbox.extension(
        "a.rhai",
        r#"on("input", #{ priority: 2 }, |m| ()); on("context", |e| throw "oops");"#,
    );
    sandbox.extension("b.rhai", r#"on("input", #{ priority: 1 }, |m| ());"#);
    let served = Served::start(&sandbox);
    served.admin().say("s", "Hi").is(200);
    let overview = || served.admin().get("/api/extensions").is(200);
    wait_until("the failure is listed", || {
        overview()["failures"][0]["session"] == "s"
    });
    let overview = overview();
    let named = |list: &str, name: &str| {
        let mut all = overview[list].as_array().unwrap().iter();
        all.find(|it| it["name"] == name).unwrap().clone()
    };
    let hooks = named("points", "input")["hooks"].take();
    assert_eq!([&hooks[0]["extension"], &hooks[1]["extension"]], ["b", "a"]);
    assert!(
        hooks[0]["calls"] == 1 && hooks[0]["micros"].as_u64() > Some(0),
        "{hooks}"
    );
    let a = named("extensions", "a");
    assert_eq!([&a["calls"], &a["failures"]], [2, 1]);
    assert!(
        overview["failures"][0]["error"]
            .as_str()
            .unwrap()
            .contains("oops")
    );
}

#[test]
fn a_switch_or_a_setting_is_saved_and_one_that_does_not_load_is_undone() {
    let sandbox = Sandbox::new([Reply::text("Hello.")]);
    sandbox.configure(
        "price = { input = 0, output = 0 }\n# Ours.\n[ext.budget]\nper_run = 2.5 # a lot",
    );
    sandbox.write(
        ".tenon/extensions/closed.rhai",
        r#"on("input", |m| #{ answer: "closed" });"#,
    );
    sandbox.tenon(&["trust"]).exits(0);
    let served = Served::start(&sandbox);
    let admin = served.admin();
    let change = |name: &str, body: Value| {
        admin.open(
            "PATCH",
            &format!("/api/extensions/{name}"),
            &body.to_string(),
        )
    };
    let config = || fs::read_to_string(sandbox.home.join("config.toml")).unwrap();

    assert_eq!(admin.say("s", "Hi").is(200)["text"], "closed");
    assert_eq!(
        change("closed", json!({ "enabled": false })).is(200)["enabled"],
        false
    );
    assert_eq!(admin.say("s", "Hi").is(200)["text"], "Hello.");
    assert!(
        sandbox
            .read(".tenon/config.toml")
            .contains("enabled = false")
    );

    let changed = change("budget", json!({ "settings": { "per_run": 1.5 } })).is(200);
    assert_eq!(
        [&changed["settings"], &changed["effective"]],
        [&json!({ "per_run": 1.5 }); 2]
    );
    let before = config();
    assert!(
        before.contains("# Ours.\n[ext.budget]\nper_run = 1.5 # a lot"),
        "{before}"
    );
    change("budget", json!({ "settings": { "per_rnu": 1 } })).refuses(400, "per_run");
    change("budget", json!({ "settings": { "per_run": null } })).refuses(400, "null");
    change("nobody", json!({ "enabled": true })).is(404);
    assert_eq!(config(), before);
    assert_eq!(admin.get("/api/extensions").is(200)["error"], json!(null));
}

#[test]
fn a_secret_setting_is_masked_and_outlasts_an_edit() {
    let sandbox = Sandbox::new([]);
    sandbox.configure("[ext.onebot]\naccess_token = 'the-bots-token'");
    let served = Served::start(&sandbox);
    let admin = served.admin();
    let path = "/api/extensions/onebot";
    let config = || fs::read_to_string(sandbox.home.join("config.toml")).unwrap();
    let shown = admin.get(path).is(200);
    let masked = json!({ "access_token": "********" });
    assert_eq!([&shown["settings"], &shown["effective"]], [&masked; 2]);

    let save =
        |settings: Value| admin.open("PATCH", path, &json!({ "settings": settings }).to_string());
    let saved = save(json!({ "access_token": "********", "max_chars": 900 })).is(200);
    assert!(!saved.to_string().contains("the-bots-token"), "{saved}");
    assert!(config().contains("access_token = 'the-bots-token'\nmax_chars = 900"));
    save(json!({ "access_token_env": "********" })).refuses(400, "type its value again");
    save(json!({ "access_token": "another-token" })).is(200);
    assert!(config().contains("another-token"));
}
