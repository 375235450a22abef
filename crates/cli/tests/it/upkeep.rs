//! Damaged sessions, pruning and backups.

use crate::{postgres::use_store, serve::rig::*, support::*};

const UNDO: &str = "undo/checkpoints.db";

/// "Delegate." has a sub-agent write a file, and "Ask." waits for approval.
fn machine() -> Sandbox {
    let sandbox = Sandbox::with(MockServer::answering(|body| {
        match conversation(body).last().unwrap().1.as_str() {
            "Delegate." => Reply::call("worker", json!({ "task": "Write." })),
            "Write." => Reply::call("write_file", json!({ "path": "made", "content": "a" })),
            "Ask." => bash("echo later"),
            _ => Reply::text("Done.").usage(10, 1),
        }
    }));
    sandbox.configure(
        "[ext.subagents.agents.worker]\ndescription = 'Writes.'\ntools = ['write_file']\n\
         [ext.permissions]\nallow = ['write_file', 'worker']\nask = ['bash(echo later)']",
    );
    sandbox
}

impl Sandbox {
    fn say(&self, session: &str, text: &str) -> Ran {
        self.tenon(&["run", "--session", session, text])
    }

    fn sql(&self, sql: &str) {
        let db = rusqlite::Connection::open(self.home.join("sessions.db")).unwrap();
        db.execute_batch(sql).unwrap();
    }

    fn count(&self, file: &str, table: &str) -> i64 {
        let db = rusqlite::Connection::open(self.home.join(file)).unwrap();
        let sql = format!("SELECT count(*) FROM {table}");
        db.query_row(&sql, [], |row| row.get(0)).unwrap()
    }

    fn age_sessions(&self) {
        self.sql("UPDATE sessions SET updated = 1000");
    }

    fn session_ids(&self) -> Value {
        each(&self.tenon(&["sessions", "--json"]).exits(0).json(), "id")
    }

    fn keep_sessions(&self, age: &str) {
        let path = self.home.join("config.toml");
        let rest = std::fs::read_to_string(&path).unwrap();
        put(&path, format!("keep_sessions = '{age}'\n{rest}"));
    }
}

#[test]
fn doctor_finds_a_damaged_session_which_is_then_deleted_with_its_sub_agent_s() {
    let sandbox = machine();
    sandbox.say("bad", "Delegate.").exits(0);
    sandbox.say("good", "Hi.").exits(0);
    assert_eq!(sandbox.count("sessions.db", "sessions"), 3);
    sandbox.sql(
        r#"UPDATE entries SET record = '{x' WHERE record LIKE '{"type":"child",%';
           UPDATE digests SET digest = '{x'"#,
    );
    let report = sandbox.tenon(&["doctor", "--offline"]).exits(1).stdout;
    assert!(report.contains("tenon sessions delete bad"), "{report}");
    assert!(
        report.contains("the digest of session `good` was damaged"),
        "{report}"
    );
    sandbox
        .say("bad", "Hi.")
        .exits(1)
        .says("delete that session");
    sandbox.tenon(&["sessions", "delete", "bad"]).exits(0);
    assert_eq!(sandbox.count("sessions.db", "sessions"), 1);
    sandbox.tenon(&["doctor", "--offline"]).exits(0);
}

#[test]
fn a_restarted_server_resumes_the_runs_beside_damaged_ones_and_can_delete_those() {
    let is_back = Gate::default();
    let gate = is_back.clone();
    let sandbox = Sandbox::with(MockServer::answering(move |body| {
        if gate.is_open() {
            echo(body)
        } else {
            Reply::hang()
        }
    }));
    sandbox.configure("[ext.budget]\nper_day = { tokens = 1000000 }");
    let served = Served::start(&sandbox);
    for id in ["digest", "entry", "whole"] {
        served.admin().not_waiting().say(id, id).is(202);
    }
    assert!(sandbox.server.wait_for_requests(3, PATIENCE));
    drop(served);
    sandbox.sql(
        "UPDATE digests SET digest = '{x' WHERE session = 'digest';
         UPDATE entries SET record = '{x' WHERE session = 'entry' AND position = 2",
    );
    is_back.open();
    let served = Served::start(&sandbox);
    let admin = served.admin();
    for id in ["digest", "whole"] {
        let events = admin
            .get(&format!("/api/sessions/{id}/events"))
            .until("run_end");
        assert_eq!(shown(&events), format!("re: {id}"));
    }
    assert_eq!(admin.say("new", "Hi").is(200)["outcome"], "done");
    admin.get("/api/sessions?q=re").is(200);
    admin.get("/api/usage").is(200);
    admin
        .get("/api/sessions/entry")
        .refuses(500, "entry 2 of session `entry`");
    wait_until("no task is left to try the damaged one", || {
        served.metric("tenon_active_sessions") == Some(0.0)
    });
    wait_until("it is deleted", || {
        admin.open("DELETE", "/api/sessions/entry", "").status == 204
    });
}

#[test]
fn a_damaged_account_lets_nobody_in_spoils_no_other_and_can_be_made_again() {
    let sandbox = machine();
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let bob = served.user("bob");
    sandbox.sql("UPDATE state SET value = '{x' WHERE owner = 'users' AND key = 'ann'");
    ann.get("/api/me").is(401);
    bob.get("/api/me").is(200);
    let listed = sandbox
        .tenon(&["token", "list", "--json"])
        .exits(0)
        .says("`ann` is damaged");
    assert_eq!(each(&listed.json(), "name"), json!(["bob"]));
    served.user("ann").get("/api/me").is(200);
    ann.get("/api/me").is(401);
}

#[test]
fn pruning_takes_sub_agents_and_checkpoints_and_leaves_waiting_runs_and_usage() {
    let sandbox = machine();
    sandbox.say("old", "Delegate.").exits(0);
    sandbox.say("waiting", "Ask.").exits(3);
    sandbox.age_sessions();
    sandbox.say("new", "Hi.").exits(0);
    let latest = sandbox.tenon(&["sessions", "--limit=3", "--json"]).json();
    assert_eq!(each(&latest, "id"), json!(["new", "waiting", "old"]));
    let usage = sandbox.tenon(&["usage", "--json"]).exits(0).json();
    assert_eq!(sandbox.count(UNDO, "checkpoints"), 1);

    let prune = |more: &[&str]| sandbox.tenon(&[&["sessions", "prune"], more].concat());
    prune(&[]).refuses(&["--older-than"]);
    prune(&["--older-than=6m"]).refuses(&["minutes or months"]);
    let expected = json!({ "deleted": ["old"], "in_use": ["waiting"], "problems": [] });
    assert_eq!(
        prune(&["--older-than=1d", "--dry-run", "--json"])
            .exits(0)
            .json(),
        expected
    );
    assert_eq!(sandbox.count("sessions.db", "sessions"), 4);
    assert_eq!(
        prune(&["--older-than=1d", "--json"]).exits(0).json(),
        expected
    );
    assert_eq!(sandbox.count("sessions.db", "sessions"), 2);
    assert_eq!(sandbox.count(UNDO, "checkpoints"), 0);
    assert_eq!(sandbox.tenon(&["usage", "--json"]).exits(0).json(), usage);
}

#[test]
fn keep_sessions_prunes_once_a_day_after_a_run_and_in_a_server() {
    let sandbox = machine();
    sandbox.say("forgotten", "Hi.").exits(0);
    sandbox.say("taken-up", "Hi.").exits(0);
    sandbox.age_sessions();
    sandbox.keep_sessions("30d");
    sandbox
        .say("taken-up", "Again.")
        .exits(0)
        .says("`keep_sessions`: 1");
    assert_eq!(sandbox.conversation().len(), 3);
    sandbox.age_sessions();
    sandbox.say("new", "Hi.").exits(0);
    assert_eq!(sandbox.session_ids(), json!(["new", "taken-up"]));

    let served = Served::start(&sandbox);
    wait_until("it has pruned", || {
        served.log().contains("`keep_sessions`: 1")
    });
    assert_eq!(sandbox.session_ids(), json!(["new"]));
}

#[test]
fn keep_sessions_prunes_when_an_editor_closes_the_agent() {
    let sandbox = machine();
    sandbox.say("forgotten", "Hi.").exits(0);
    sandbox.age_sessions();
    sandbox.keep_sessions("30d");
    let closed_at_once = sandbox.tenon(&["acp"]).exits(0);
    assert_eq!(closed_at_once.stdout, "");
    assert_eq!(sandbox.session_ids(), json!([]));
}

#[test]
fn a_backup_of_a_running_server_s_store_can_take_its_place() {
    let sandbox = machine();
    let served = Served::start(&sandbox);
    served.admin().say("before", "Hi.").is(200);
    let back_up = || sandbox.tenon(&["store", "backup", "copy.db"]);
    back_up().exits(0);
    served.admin().say("after", "Hi.").is(200);
    back_up().exits(1).says("it is there already");
    use_store(&sandbox, sandbox.work.join("copy.db").to_str().unwrap());
    assert_eq!(sandbox.session_ids(), json!(["before"]));

    sandbox.configure("");
    use_store(&sandbox, "postgres://tenon@db.invalid/agents");
    back_up().refuses(&["pg_dump"]);
}
