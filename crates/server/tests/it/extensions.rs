//! Extensions' routes and channels, and managing extensions.

use crate::rig::*;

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
fn bundled_extensions_that_are_off_are_listed_too() {
    let sandbox = Sandbox::new([]);
    let served = Served::start(&sandbox);
    let admin = served.admin();
    let listed = each(&admin.get("/api/extensions").is(200)["extensions"], "name");
    for bundled in sandbox.setup().bundled() {
        let names = listed.as_array().unwrap().iter();
        let count = names.filter(|name| **name == bundled.name).count();
        assert_eq!(count, 1, "{}", bundled.name);
    }
    let onebot = admin.get("/api/extensions/onebot").is(200);
    assert_eq!([&onebot["enabled"], &onebot["locked"]], [false, false]);
    assert!(onebot["summary"].as_str().unwrap().contains("QQ"));
    let temporal = admin.get("/api/extensions/temporal").is(200);
    assert_eq!([&temporal["enabled"], &temporal["locked"]], [false, true]);
    admin.get("/api/extensions/nobody").is(404);
}

#[test]
fn a_setting_that_a_script_declares_secret_is_masked() {
    let sandbox = Sandbox::new([]);
    let script = r#"config_keys(#{ secrets: ["pin"] }); config(#{ pin: "", colour: "" });"#;
    sandbox.extension("door.rhai", script);
    sandbox.configure("[ext.door]\npin = 'one-two-three'\ncolour = 'red'");
    let served = Served::start(&sandbox);
    let shown = served.admin().get("/api/extensions/door").is(200);
    let expected = json!({ "pin": "********", "colour": "red" });
    assert_eq!(shown["effective"], expected);
}

#[test]
fn a_tool_tells_the_console_how_its_calls_are_shown() {
    let sandbox = Sandbox::new([]);
    let served = Served::start(&sandbox);
    let admin = served.admin();
    let profile = admin.get("/api/tools/edit_file").is(200);
    assert_eq!(
        [&profile["kind"], &profile["summary"]],
        ["writes_files", "{path}"]
    );
    assert_eq!(
        admin.get("/api/tools/none").is(200),
        json!({ "kind": "other" })
    );
}
