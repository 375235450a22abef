//! The `store` key, its password, and `tenon doctor`.

use super::{
    cluster::{Cluster, PASSWORD},
    use_store,
};
use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
fn the_password_reaches_no_command_model_journal_or_screen_wherever_it_comes_from() {
    let cluster = Cluster::start();
    let url = cluster.url("");
    let bare = cluster.url("").replace(PASSWORD, "");
    for (store, variable, value) in [
        (&*url, "COPY_OF_IT", PASSWORD),
        (&bare, "PGPASSWORD", PASSWORD),
        ("env:DATABASE_URL", "DATABASE_URL", &url),
    ] {
        let sandbox = Sandbox::new([bash("env > seen; cat note"), Reply::text("Done.")]);
        sandbox.write("note", format!("it is {PASSWORD}"));
        use_store(&sandbox, store);
        let tenon = |args: &[&str]| ran(sandbox.command(args).env(variable, value)).exits(0);
        let run = tenon(&["run", "--json", "--approve", "all", "Go."]);
        let doctor = tenon(&["doctor", "--offline"]);
        assert!(doctor.stdout.contains("/agents (PostgreSQL "), "{doctor:?}");
        let seen = sandbox.read("seen");
        let results = sandbox.results();
        assert!(seen.contains("PATH=") && !seen.contains(variable) && results[0].contains("it is"));
        let journals = cluster.sql("SELECT record FROM tenon.entries");
        let all = format!("{run:?} {doctor:?} {seen} {results:?} {journals}");
        assert!(!all.contains(PASSWORD), "{all}");
    }
}

#[test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
fn doctor_tells_a_wrong_password_from_a_server_that_is_down() {
    let mut cluster = Cluster::start();
    let sandbox = Sandbox::new([]);
    use_store(&sandbox, &cluster.url("").replace(PASSWORD, "hunter2"));
    let doctor = || sandbox.tenon(&["doctor", "--offline"]).exits(1).stdout;
    let refused = doctor();
    assert!(
        refused.contains("password authentication failed"),
        "{refused}"
    );
    cluster.stop();
    let down = doctor();
    assert!(down.contains("start the server"), "{down}");
    assert!(!(refused + &down).contains("hunter2"));
}

#[test]
fn a_bad_store_is_refused_with_its_line_and_without_its_password() {
    for (store, cause) in [
        ("postgres://u:a@hunter2@127.0.0.1/d", "%40"),
        ("mysql://u:hunter2@127.0.0.1/d", "postgres://"),
        ("host=127.0.0.1 password=hunter2", "postgres://"),
        ("env:postgres://u:hunter2@127.0.0.1/d", "variable's name"),
        ("env:UNSET", "UNSET is not set"),
    ] {
        let sandbox = Sandbox::new([]);
        use_store(&sandbox, store);
        let refused = sandbox.tenon(&["run", "Hi"]);
        assert!(!refused.stderr.contains("hunter2"), "{refused:?}");
        refused.refuses(&["config.toml:1", cause]);
    }
}
