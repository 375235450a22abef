//! Two servers, two workers and 200 runs, while each part of the deployment fails in turn.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use super::deploy;
use crate::{serve::rig::*, support::*};

const RUNS: usize = 200;
const STEPS: usize = 5;

#[test]
#[ignore = "needs PostgreSQL and Temporal: scripts/test-services"]
fn every_run_ends_with_no_message_lost_and_no_call_made_twice() {
    // The model holds each run at a step until the test lets it on, so every fault meets all of them.
    let allowed = Arc::new(AtomicUsize::new(0));
    let asked = Arc::new(AtomicUsize::new(0));
    let level = allowed.clone();
    let count = asked.clone();
    let sandbox = Sandbox::with(MockServer::answering(move |body| {
        let messages = conversation(body);
        let step = messages.iter().filter(|(role, _)| role == "tool").count();
        count.fetch_add(1, SeqCst);
        while level.load(SeqCst) <= step {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        match step {
            STEPS => Reply::text(format!("re: {}", messages[0].1)),
            _ => bash(&format!("echo {}-{step} >> made; sleep 0.3", messages[0].1)),
        }
    }));
    // These workers share a data folder, whose checkpoints the one that is stopped could keep locked.
    let more = "max_runs = 120\n[ext.permissions]\nallow = [\"bash\"]\n[ext.undo]\nenabled = false";
    let (mut database, _temporal) = deploy(&sandbox, more);
    let doomed_server = Served::start(&sandbox);
    let server = Served::start(&sandbox);
    let doomed_worker = Served::worker(&sandbox);
    let sleeper = Served::worker(&sandbox);
    for run in 0..RUNS {
        let node = [&doomed_server, &server][run % 2].admin().not_waiting();
        node.say(&format!("s{run}"), &format!("m{run}")).is(202);
    }
    wait_until("all are in flight", || asked.load(SeqCst) >= RUNS);
    let made = |step: usize| {
        let made = sandbox.read("made");
        made.lines()
            .filter(|line| line.ends_with(&format!("-{step}")))
            .count()
    };
    let in_the_middle_of = |step: usize| {
        allowed.store(step + 1, SeqCst);
        wait_until("calls run", || made(step) >= RUNS / 5);
    };
    let sessions = || server.admin().get("/api/sessions?limit=1000");
    let all_are_past = |step: usize| {
        let results = "SELECT count(DISTINCT session) FROM (SELECT session FROM tenon.entries \
            WHERE record LIKE '{\"type\":\"call_result\"%' GROUP BY session HAVING count(*) > STEP) AS past";
        results.replace("STEP", &step.to_string())
    };

    in_the_middle_of(0);
    drop(doomed_worker);
    let _worker = Served::worker(&sandbox);
    wait_until("step 0 is over", || {
        database.sql(&all_are_past(0)) == RUNS.to_string()
    });

    in_the_middle_of(1);
    drop(doomed_server);
    wait_until("step 1 is over", || {
        database.sql(&all_are_past(1)) == RUNS.to_string()
    });

    in_the_middle_of(2);
    signal(&sleeper.child, "STOP");
    // The other worker is full, and a deployment that is to outlast a loss has room for it.
    let _spare = Served::worker(&sandbox);
    wait_until("step 2 is over", || {
        database.sql(&all_are_past(2)) == RUNS.to_string()
    });
    in_the_middle_of(3);
    signal(&sleeper.child, "CONT");
    wait_until("it finds its sessions gone", || {
        sleeper.log().contains("was taken over")
    });

    in_the_middle_of(4);
    database.restart();
    allowed.store(STEPS + 1, SeqCst);
    wait_until("every run has ended", || {
        let listed = sessions();
        listed.status == 200 && {
            let outcomes = each(&listed.is(200), "outcome");
            outcomes
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it.is_string())
                .count()
                == RUNS
        }
    });

    let made = sandbox.read("made");
    let distinct: HashSet<_> = made.lines().collect();
    assert_eq!(distinct.len(), made.lines().count(), "a call ran twice");
    let mut unknown = 0;
    let mut resumed = 0;
    for run in 0..RUNS {
        let events = server
            .admin()
            .get(&format!("/api/sessions/s{run}/events?follow=false"))
            .events();
        let of = |kind: &'static str| events.iter().filter(move |event| event["type"] == kind);
        let ends: Vec<_> = of("run_end")
            .map(|end| (&end["outcome"], &end["text"]))
            .collect();
        assert_eq!(
            ends,
            [(&json!("done"), &json!(format!("re: m{run}")))],
            "{events:#?}"
        );
        assert_eq!(
            (of("message").count(), of("tool_result").count()),
            (1, STEPS)
        );
        for (step, result) in of("tool_result").enumerate() {
            match result["status"].as_str().unwrap() {
                "ran" => assert!(distinct.contains(&*format!("m{run}-{step}"))),
                "unknown_outcome" => unknown += 1,
                _ => panic!("{result}"),
            }
        }
        resumed += of("run_start").count() - 1;
    }
    println!(
        "calls: {}; of unknown outcome: {unknown}; takeovers: {resumed}",
        distinct.len()
    );
    assert!(
        resumed >= 2 * (RUNS - 120) && unknown > 0,
        "the faults missed the runs"
    );
    assert_eq!(sandbox.server.refusals(), [""; 0]);
}
