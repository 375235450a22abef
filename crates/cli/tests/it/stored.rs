//! What each release stored, in `snapshots/stored`, opens whole and can be carried on.
//!
//! `TENON_UPDATE=1` adds this version's, if it has none. It never changes one that is there.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{
    postgres::{cluster::Cluster, use_store},
    serve::rig::Served,
    support::*,
};

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../snapshots/stored");
const CONFIG: &str = r#"price = { input = 3.0, output = 15.0 }
[ext.permissions]
allow = ["bash(echo*)"]
ask = ["bash(echo later)"]
[ext.memory]
every = 0
"#;
const GUARD: &str = r#"
on("tool_args", |call| if call.args == #{ command: "echo hi" } { #{ args: #{ command: "echo 你好" } } });
on("tool_gate", |call| if call.args == #{ command: "echo no" } { #{ deny: "not that" } });
tool("count", "Counts.", #{ type: "object" }, |args| state_update("user", "n", |n| (n ?? 0) + 1));
"#;
const VIEWS: [&str; 8] = [
    "sessions",
    "sessions export 会话",
    "sessions export waiting",
    "explain 会话",
    "usage",
    "approvals",
    "token list",
    "memory show",
];

fn machine(replies: impl IntoIterator<Item = Reply>) -> Sandbox {
    let mut sandbox = Sandbox::new(replies);
    sandbox.configure(CONFIG);
    sandbox.extension("guard.rhai", GUARD);
    // A run goes on in its own folder, and this one is on every machine.
    sandbox.work = "/".into();
    sandbox
}

/// `first_home` is where it was stored from, which a journal may mention.
fn views(sandbox: &Sandbox, first_home: &str) -> Value {
    let view = |view: &str| {
        let args: Vec<_> = view.split(' ').chain(["--json"]).collect();
        let said = ran(sandbox.command(&args).env("TZ", "UTC")).exits(0).stdout;
        let said = said.replace(sandbox.home.to_str().unwrap(), first_home);
        let values = serde_json::Deserializer::from_str(&said).into_iter::<Value>();
        values.map(Result::unwrap).collect::<Value>()
    };
    VIEWS.into_iter().map(|name| (name, view(name))).collect()
}

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        return put(to, fs::read(from).unwrap());
    }
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        copy(&entry.path(), &to.join(entry.file_name()));
    }
}

/// Where this version's `file` goes, if it is to be written.
fn wanted(file: &str) -> Option<PathBuf> {
    let folder = Path::new(RELEASES).join(env!("CARGO_PKG_VERSION"));
    (std::env::var_os("TENON_UPDATE").is_some() && !folder.join(file).exists()).then_some(folder)
}

fn releases() -> Vec<PathBuf> {
    let own = Path::new(RELEASES).join(env!("CARGO_PKG_VERSION"));
    assert!(own.is_dir(), "run this with TENON_UPDATE=1");
    let entries = fs::read_dir(RELEASES).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn store_anew(release: &Path) {
    let first = Reply::reasoning("Let me see.").and_text("On it.");
    let sandbox = machine([
        first
            .and_call("bash", json!({ "command": "echo hi" }))
            .and_call("bash", json!({ "command": "echo no" }))
            .and_call("count", json!({}))
            .usage(100, 10),
        Reply::call("remember", json!({ "text": "Lives in 杭州." })).usage(120, 5),
        Reply::text("好的。").usage(140, 2),
        bash("echo later").usage(70, 7),
    ]);
    let said = "Remember that I live in 杭州.";
    // `remember` asks, since nobody has trusted the folder that the command ran in.
    let approving = ["run", "--approve", "all", "--session", "会话", said];
    sandbox.tenon(&approving).exits(0);
    let history = sandbox.conversation();
    sandbox
        .tenon(&["run", "--session", "waiting", "Go."])
        .exits(3);
    let token = sandbox.tenon(&["token", "create", "ann"]).exits(0).stdout;
    let home = sandbox.home.to_str().unwrap();
    let token = token.trim();
    let views = views(&sandbox, home);
    let shown = json!({ "home": home, "views": views, "history": history, "token": token });
    put(&release.join("shown.json"), format!("{shown:#}\n"));
    for name in ["sessions.db", "memory"] {
        copy(&sandbox.home.join(name), &release.join("home").join(name));
    }
}

/// A later version may show more keys, and nothing else may differ.
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => fields
            .iter()
            .for_each(|(key, then)| assert_holds(&now[key], then, &format!("{place}/{key}"))),
        (Value::Array(items), Value::Array(old)) if items.len() == old.len() => {
            let pairs = items.iter().zip(old).enumerate();
            pairs.for_each(|(at, (now, then))| assert_holds(now, then, &format!("{place}/{at}")));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

fn restored(release: &Path) -> Sandbox {
    let replies = [
        Reply::text("Done."),
        Reply::call("count", json!({})),
        Reply::text("Two."),
    ];
    let sandbox = machine(replies);
    copy(&release.join("home"), &sandbox.home);
    sandbox
}

fn opens_whole_and_goes_on(sandbox: &Sandbox, release: &Path) {
    let shown: Value =
        serde_json::from_slice(&fs::read(release.join("shown.json")).unwrap()).unwrap();
    let views = views(sandbox, shown["home"].as_str().unwrap());
    assert_holds(&views, &shown["views"], release.to_str().unwrap());

    let approval = shown["views"]["approvals"][0][0]["id"].as_str().unwrap();
    sandbox.tenon(&["approve", approval]).exits(0);
    assert_eq!(sandbox.results()[0].trim(), "later");
    let system = sandbox.server.requests()[0].messages()[0].to_string();
    assert!(system.contains("Lives in 杭州."), "{system}");

    sandbox
        .tenon(&["run", "--session", "会话", "Count."])
        .exits(0);
    let history: Vec<(String, String)> = serde_json::from_value(shown["history"].clone()).unwrap();
    assert_eq!(sandbox.conversation()[..history.len()], history);
    assert_eq!(sandbox.results().pop().unwrap(), "2");

    let ann = Served::start(sandbox);
    let sessions = ann
        .bearer(shown["token"].as_str().unwrap())
        .get("/api/sessions");
    assert_eq!(sessions.is(200), json!([]));
}

#[test]
fn each_releases_sessions_tokens_state_and_memory_open_whole_and_go_on() {
    if let Some(release) = wanted("shown.json") {
        store_anew(&release);
    }
    for release in releases() {
        opens_whole_and_goes_on(&restored(&release), &release);
    }
}

#[test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
fn each_releases_postgres_database_does_too() {
    if let Some(release) = wanted("postgres.sql") {
        let sandbox = restored(&release);
        let cluster = Cluster::start();
        let file = sandbox.home.join("sessions.db");
        sandbox
            .tenon(&["store", "copy", file.to_str().unwrap(), &cluster.url("")])
            .exits(0);
        put(&release.join("postgres.sql"), cluster.dump());
    }
    for release in releases() {
        let sandbox = restored(&release);
        let cluster = Cluster::start();
        let dump = fs::read_to_string(release.join("postgres.sql")).unwrap();
        cluster.sql(&format!("SET ROLE tenon;\n{dump}"));
        fs::remove_file(sandbox.home.join("sessions.db")).unwrap();
        use_store(&sandbox, &cluster.url(""));
        opens_whole_and_goes_on(&sandbox, &release);
    }
}
