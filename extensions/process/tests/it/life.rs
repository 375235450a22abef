//! No process outlives what started it.

use std::{env, fs, process::Stdio, time::Duration};

use serde_json::{Value, json};

use crate::support::{Rig, all_end, is_alive, notes, until};

/// A guest with a child of its own, which does not end when asked.
fn stubborn(rig: Rig) -> Rig {
    rig.on("initialize", json!([["spawn"]]))
        .on("shutdown", json!([["hang"]]))
}

#[tokio::test]
async fn it_ends_when_dropped_uninstalled() {
    let rig = stubborn(Rig::doer());
    let process = rig.start().await.unwrap();
    assert!(rig.notes("pids").iter().all(is_alive));
    drop(process);
    all_end(&rig.notes("pids")).await;
}

#[tokio::test]
async fn it_ends_when_its_agent_never_starts_or_fails_to_build_or_disables_it() {
    let rig = stubborn(Rig::new(
        json!({ "events": ["*"], "hooks": ["input"], "follow": true }),
    ));
    drop(rig.agent().await);
    all_end(&rig.notes("pids")).await;
    let failed = rig.builder().await.config("nobody", json!({})).build();
    assert!(failed.is_err());
    all_end(&rig.notes("pids")).await;
    let disabled = rig
        .builder()
        .await
        .config("guest", json!({ "enabled": false }));
    let _agent = disabled.build().unwrap();
    all_end(&rig.notes("pids")).await;
}

#[tokio::test]
async fn it_ends_with_its_agent_even_if_it_ignores_shutdown() {
    let rig = stubborn(Rig::doer());
    let builder = rig.builder().await;
    let builder = builder.limits(|limits| limits.shutdown_timeout = Duration::from_millis(400));
    let agent = builder.build().unwrap();
    agent.session("s1").run("Go.").await.unwrap();
    drop(agent);
    all_end(&rig.notes("pids")).await;
}

#[tokio::test]
async fn it_and_its_children_end_when_the_host_is_killed() {
    if let Some(root) = env::var_os("HOST_ROOT") {
        let rig = Rig::within(
            tempfile::tempdir_in(root).unwrap(),
            json!({ "events": ["loaded"] }),
        )
        .on("loaded", json!([["spawn"], ["hang"]]))
        .launched(|launch| launch.unconfined(env::var("HOST_UNCONFINED").unwrap() == "true"));
        let agent = rig.agent().await;
        agent.start();
        std::future::pending::<()>().await;
    }
    for unconfined in [false, true] {
        let root = tempfile::tempdir().unwrap();
        let mut host = tokio::process::Command::new(env::current_exe().unwrap())
            .args([
                "--exact",
                "life::it_and_its_children_end_when_the_host_is_killed",
            ])
            .env_clear()
            .env("HOST_ROOT", root.path())
            .env("HOST_UNCONFINED", unconfined.to_string())
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let pids: Vec<Value> = until(|| {
            let rig = fs::read_dir(&root).unwrap().next()?.unwrap().path();
            Some(notes(&rig.join("data/pids"))).filter(|pids| pids.len() == 2)
        })
        .await;
        assert!(pids.iter().all(is_alive));
        host.kill().await.unwrap();
        all_end(&pids).await;
    }
}
