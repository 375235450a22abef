use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use futures_util::StreamExt;
use tenon_core::{Decision, Event};
use tenon_standard::Truncate;

use crate::support::*;

fn is_alive(pid: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
    stat.is_ok_and(|stat| !stat.rsplit_once(") ").unwrap().1.starts_with('Z'))
}

#[tokio::test]
async fn a_server_that_dies_in_a_call_gives_an_error_and_is_restarted() {
    let died = AtomicBool::new(false);
    let mock = Mock::calling(move |_, wire| {
        if died.swap(true, SeqCst) {
            Some(says("back"))
        } else {
            wire.die()
        }
    });
    let rig = Rig::new([go(), go(), done()]);
    let agent = rig.agent(&mock);
    let results = run(&agent).await;
    assert!(
        results[0].contains("it stopped (exit code 7): Error: boom"),
        "{results:?}"
    );
    assert_eq!((&*results[1], mock.count("tools/call")), ("back", 2));
    agent.shutdown().await;
    assert!(!rig.read("pids").lines().any(is_alive));
}

#[tokio::test]
async fn slow_and_broken_servers_hold_up_no_run_but_a_resumed_call_waits_for_its_own() {
    let may_answer = Arc::new(AtomicBool::new(false));
    let is_allowed = may_answer.clone();
    let slow = Mock::new(move |method, _, _| {
        while !is_allowed.load(SeqCst) {
            thread::sleep(Duration::from_millis(10));
        }
        Some(match method {
            "tools/list" => tools(&["go"]),
            _ => says("late"),
        })
    });
    let rig = Rig::new([Turn::call("other", json!({})), done(), go(), done()]);
    let broken = Server::command("${UNSET_PROGRAM}", [""; 0]);
    let mcp = rig
        .mcp(server(&slow))
        .server("broken", broken)
        .variables(|_| None);
    let builder = || rig.asking(mcp.clone().startup_wait(Duration::ZERO));

    let first = builder().build().unwrap();
    run(&first).await;
    first.shutdown().await;
    let failures = rig.failures();
    assert_eq!(
        failures.matches("UNSET_PROGRAM is not set").count(),
        1,
        "{failures}"
    );

    may_answer.store(true, SeqCst);
    // The server calls its tool read-only, which waives nothing.
    let second = builder().build().unwrap();
    let end = second.session("s").run("Go.").await.unwrap();
    assert_eq!(end.outcome, Outcome::Waiting);
    let third = builder().shared_store(second.store().clone());
    let session = third.build().unwrap().session("s");
    let yes = Decision::approve("me");
    session.decide(&end.approvals[0].id, yes).await.unwrap();
    session.resume().await.unwrap();
    assert_eq!(results(&session).await, ["late"]);
}

#[tokio::test]
async fn large_structured_and_unknown_results_reach_the_model_in_a_usable_form() {
    let mock = Mock::calling(|params, _| {
        let piece = says("line\n".repeat(1000))["content"][0].clone();
        let odd = json!([{ "type": "hologram" }, { "type": "text", "text": "rest" }]);
        Some(match params["arguments"]["n"].as_u64() {
            Some(0) => json!({ "content": vec![piece; 100] }),
            Some(1) => json!({ "structuredContent": { "温度": 21 } }),
            _ => json!({ "resultType": "complete", "content": odd }),
        })
    });
    let calls = [0, 1, 2].map(|n| Turn::call("mcp__s__go", json!({ "n": n })));
    let rig = Rig::new(calls.into_iter().chain([done()]));
    let agent = rig
        .approving(rig.mcp(server(&mock)))
        .with(Truncate::default());
    let results = run(&agent.build().unwrap()).await;
    assert!((1000..100_000).contains(&results[0].len()));
    let unknown = "[Content of the unknown type `hologram` is left out.]\nrest";
    assert_eq!(results[1..], ["{\"温度\":21}", unknown]);
}

#[tokio::test]
async fn progress_is_shown_and_a_silent_call_times_out() {
    let mock = Mock::calling(|params, wire| {
        let token = &params["_meta"]["progressToken"];
        let params =
            json!({ "progressToken": token, "progress": 1, "total": 4, "message": "digging" });
        wire.send(json!({ "method": "notifications/progress", "params": params }));
        None
    });
    let mut entry = mock.entry();
    entry["timeout"] = "3s".into();
    let rig = Rig::new([go(), done()]);
    let agent = rig.approving(rig.mcp(Server::from_json(&entry).unwrap()));
    let session = agent.build().unwrap().session("s");
    let events: Vec<_> = session.run("Go.").collect().await;
    let is_progress = |event: &Event| matches!(event, Event::ToolProgress { text, .. } if text.contains("1/4 digging"));
    assert!(events.iter().any(is_progress), "{events:?}");
    assert!(results(&session).await[0].contains("no answer or progress for 3s"));
}
