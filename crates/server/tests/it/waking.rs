//! Extensions that wake the agent, from a webhook or on a schedule.

use std::sync::Arc;

use tenon_agent::{
    BoxError, Extension, Installer, Source,
    serving::{Firing, Schedule, Web},
};
use tenon_server::Service;

use crate::rig::*;

const PUSH: &str = "/api/ext/git/push";
const GIT: &str = r#"
    webhook("/push", |request| {
        if !same_secret(request.headers["x-signature"], hmac_sha256("key", request.body)) {
            return #{ status: 401 };
        }
        wake(request.body, #{ key: request.query, wait: true })
    });
    webhook("GET", "/echo/{x}", |request| [request.user, request.headers.authorization, request.headers.cookie]);
    webhook("/broken", || throw "a private cause");
    route("GET", "/echo/private", || "private");
    tool("publish", "Publishes.", #{ type: "object" }, #{ requires_approval: true }, || "published");
"#;
/// The text and its signature under the key `key`, a well-known example.
const TEXT: &str = "The quick brown fox jumps over the lazy dog";
const SIGNATURE: &str = "f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8";

fn serve(sandbox: &Sandbox, config: &str) -> Served {
    sandbox.configure(config);
    sandbox.extension("git.rhai", GIT);
    Served::start(sandbox)
}

fn push(served: &Served, key: &str) -> Value {
    let sender = served.nobody().with("x-signature", SIGNATURE);
    sender.open("POST", &format!("{PUSH}?{key}"), TEXT).is(200)
}

fn awaits_failure(served: &Served, text: &str) {
    wait_until(text, || {
        let overview = served.admin().get("/api/extensions").is(200);
        overview["failures"].to_string().contains(text)
    });
}

#[test]
fn a_signed_webhook_wakes_the_agent_once_with_outside_text_and_no_admins_rights() {
    let write = Reply::call("write_file", json!({ "path": "a", "content": "x" }));
    let sandbox = Sandbox::new([write, Reply::text("Done.")]);
    let served = serve(&sandbox, "");
    served.nobody().open("POST", PUSH, TEXT).is(401);
    for _ in 0..2 {
        let woken = json!({ "session": "ext:git:d1", "outcome": "done", "text": "Done." });
        assert_eq!(push(&served, "d1"), woken);
    }
    assert_eq!(sandbox.server.request_count(), 2);
    assert_eq!(sandbox.read("a"), "");
    let history = sandbox.with_agent(async |agent| agent.session("ext:git:d1").history().await);
    let first = history.unwrap()[0].clone();
    assert_eq!(first.author(), Some("ext:git"));
    assert_eq!(first.source(), Some(Source::Outside));
    served.user("ann").get("/api/sessions/ext:git:d1").is(404);
}

#[test]
fn a_woken_runs_question_is_an_admins_and_its_spent_budget_is_announced() {
    let sandbox = Sandbox::new([Reply::call("publish", json!({})).usage(9, 9)]);
    let served = serve(&sandbox, "[ext.budget]\nper_user = { calls = 1 }");
    assert_eq!(push(&served, "d1")["outcome"], "waiting");
    let waiting = served.admin().get("/api/approvals?approver=admin").is(200);
    assert_eq!(each(&waiting, "session"), json!(["ext:git:d1"]));
    assert_eq!(push(&served, "d2")["outcome"], "stopped");
    awaits_failure(&served, "budget is used up");
}

#[test]
fn a_woken_message_passes_the_input_hooks_and_its_run_cannot_wake_another() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    sandbox.extension("again.rhai", r#"on("run_end", || wake("Again."));"#);
    sandbox.extension(
        "loud.rhai",
        r#"on("input", |it| #{ text: it.text.to_upper() });"#,
    );
    let served = Served::start(&sandbox);
    served.admin().say("s", "Hi").is(200);
    awaits_failure(&served, "cannot wake another");
    assert_eq!(sandbox.server.request_count(), 2);
    assert_eq!(sandbox.conversation()[0].1, "AGAIN.");
}

#[test]
fn without_a_server_a_wake_returns_when_its_run_has_ended_and_takes_intercept() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    sandbox.extension(
        "kick.rhai",
        r#"command("kick", "Kicks.", |rest| wake(rest).session);"#,
    );
    let kick = || {
        sandbox.with_agent(async |agent| {
            let session = agent.session("s");
            let woken = session.command("kick", "Go").await?.text.unwrap();
            Ok::<_, BoxError>(agent.session(woken).history().await?[1].text().into_owned())
        })
    };
    assert_eq!(kick().unwrap(), "re: Go");
    sandbox.configure("[ext.kick]\ntrust = 'contribute'");
    assert!(kick().unwrap_err().to_string().contains("`intercept`"));
}

#[test]
fn a_webhook_opens_nothing_else_gets_no_login_and_is_bounded() {
    let sandbox = Sandbox::new([]);
    let limits = "[ext.server]\nmax_webhook_body = 10\nwebhook_requests_per_minute = 5";
    let served = serve(&sandbox, limits);
    let nobody = served.nobody();
    for closed in [
        PUSH,
        "/api/ext/git/echo/private",
        "/api/ext/git/echo/priv%61te",
        "/api/ext/git/none",
    ] {
        nobody.get(closed).refuses(401, "log in");
    }
    let echo = |client: Client| {
        client
            .with("cookie", "a=b")
            .get("/api/ext/git/echo/x")
            .is(200)
    };
    assert_eq!(
        echo(served.admin()),
        json!(["webhook:anonymous", null, null])
    );
    assert_eq!(echo(served.bearer("senders-own"))[1], "Bearer senders-own");
    nobody
        .open("POST", PUSH, TEXT)
        .refuses(413, "max_webhook_body");
    nobody
        .open("POST", "/api/ext/git/broken", "")
        .refuses(502, "an admin can see why");
    let mut answers = (0..1000).map(|_| nobody.get("/api/ext/git/echo/x"));
    let refused = answers.find(|answer| answer.status != 200).unwrap();
    refused.refuses(429, "webhook_requests_per_minute");
    served.admin().get("/api/ext/git/echo/private").is(200);
}

#[test]
fn a_script_cannot_open_a_webhook_that_would_not_be_shown() {
    for (script, why) in [
        (r#"webhook("/a" + "b", || 1);"#, "path out"),
        (
            r#"route("POST", "/a", #{ webhook: true }, || 1);"#,
            "call `webhook(",
        ),
        (r#"schedule("a", "daily", || 1);"#, "is not a schedule"),
        (
            r#"schedule("a", "1h", || 1); schedule("a", "2h", || 1);"#,
            "twice",
        ),
    ] {
        let sandbox = Sandbox::new([]);
        sandbox.extension("bad.rhai", script);
        let tasks = tokio::runtime::Runtime::new().unwrap();
        let error = tasks
            .block_on(Service::builder(sandbox.setup()).start())
            .err();
        assert!(error.unwrap().to_string().contains(why), "{script}");
    }
    let script = tenon_agent::rhai::Script::from_text("git.rhai", GIT).unwrap();
    assert_eq!(script.webhooks(), ["/broken", "/echo/{x}", "/push"]);
}

/// Notes when it was due and when it fired. With `hangs`, its work never ends.
#[derive(Clone, Default)]
struct Clock {
    firings: Arc<parking_lot::Mutex<Vec<(u64, u64)>>>,
    hangs: bool,
}

fn now() -> u64 {
    let elapsed = std::time::UNIX_EPOCH.elapsed().unwrap();
    elapsed.as_millis().try_into().unwrap()
}

impl Extension for Clock {
    fn name(&self) -> &str {
        "clock"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let tick = async move |firing: Firing| {
            self.firings.lock().push((firing.due, now()));
            if self.hangs {
                std::future::pending::<()>().await;
            }
            Ok(())
        };
        Web::new()
            .schedule(Schedule::new("tick", "1s"), tick)
            .install(ext);
        Ok(())
    }
}

impl Clock {
    fn serve(&self, sandbox: &Sandbox) -> Served {
        let clock = self.clone();
        let setup = sandbox.setup().also(move |agent| agent.with(clock.clone()));
        Served::of(Service::builder(setup))
    }

    fn first(&self, count: usize) -> Vec<(u64, u64)> {
        wait_until("it has fired", || self.firings.lock().len() >= count);
        self.firings.lock()[..count].to_vec()
    }
}

#[test]
fn each_time_fires_once_among_the_servers_of_a_store() {
    let sandbox = Sandbox::new([]);
    let clock = Clock::default();
    let _servers = [(); 3].map(|()| clock.serve(&sandbox));
    let firings = clock.first(4);
    let is_apart = |pair: &[(u64, u64)]| pair[1].0 >= pair[0].0 + 1000;
    assert!(firings.windows(2).all(is_apart), "{firings:?}");
}

#[test]
fn after_a_restart_it_catches_up_once_and_says_what_was_cut_off() {
    let sandbox = Sandbox::new([]);
    let dying = Clock {
        hangs: true,
        ..Clock::default()
    };
    let first = dying.serve(&sandbox);
    let (cut_off, fired) = dying.first(1)[0];
    drop(first);
    wait_until("three times are missed", || now() > fired + 3500);
    let restarted = now();
    let clock = Clock::default();
    let served = clock.serve(&sandbox);
    let firings = clock.first(2);
    assert!(
        (cut_off + 1..restarted).contains(&firings[0].0),
        "{firings:?}"
    );
    assert!(firings[1].0 > restarted, "{firings:?}");
    awaits_failure(&served, "stopped before it ended");
}

#[test]
fn a_scripts_schedule_wakes_the_agent_and_its_failure_is_announced() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    let script = r#"schedule("news", "* * * * * *", |it| { wake(it.name); throw "no paper" });"#;
    sandbox.extension("daily.rhai", script);
    let served = Served::start(&sandbox);
    awaits_failure(&served, "no paper");
    wait_until("it fires again", || sandbox.server.request_count() >= 2);
    assert_eq!(sandbox.conversation(), [("user".into(), "news".into())]);
}
