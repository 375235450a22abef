//! Several servers on one database, each doing its own runs.

use super::{cluster::Cluster, use_store};
use crate::{serve::rig::*, support::*};

#[test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
fn a_killed_servers_run_is_finished_by_one_that_was_there_already() {
    let cluster = Cluster::start();
    let sandbox = Sandbox::new([bash("echo x >> made"), Reply::hang(), Reply::text("Done.")]);
    sandbox.configure("[ext.permissions]\nallow = [\"bash\"]");
    use_store(&sandbox, &cluster.url("?lease=3"));
    let doomed = Served::start(&sandbox);
    let other = Served::start(&sandbox);
    doomed.admin().not_waiting().say("s", "Go.").is(202);
    assert!(sandbox.server.wait_for_requests(2, PATIENCE));
    let mut following = other.admin().get("/api/sessions/s/events");
    drop(doomed);
    assert_eq!(following.until("run_end").pop().unwrap()["text"], "Done.");
    assert_eq!(sandbox.read("made"), "x\n");
}

#[test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
fn a_database_that_is_down_gives_503_and_a_line_and_the_server_recovers() {
    let mut cluster = Cluster::start();
    let sandbox = Sandbox::with(MockServer::answering(echo));
    use_store(&sandbox, &cluster.url("?retry_for=1"));
    let served = Served::start(&sandbox);
    let admin = served.admin();
    let ann = served.user("ann");
    assert_eq!(ann.say("s", "one").is(200)["text"], "re: one");
    cluster.stop();
    admin.say("t", "two").refuses(503, "is unavailable");
    ann.say("s", "two").is(503);
    served.nobody().get("/healthz").is(200);
    served.nobody().get("/healthz?ready").is(503);
    assert!(served.log().contains("is unavailable"));
    cluster.resume();
    wait_until("it is ready", || {
        served.nobody().get("/healthz?ready").status == 200
    });
    assert_eq!(ann.say("s", "three").is(200)["text"], "re: three");
    assert!(served.log().contains("is available again"));
}
