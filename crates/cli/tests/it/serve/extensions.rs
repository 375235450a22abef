//! Extensions' routes and channels, and managing extensions.

use std::fs;

use super::rig::*;
use crate::support::*;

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
