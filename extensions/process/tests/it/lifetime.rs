//! No process outlives what started it.

use std::{env, fs, process::Stdio, time::Duration};

use serde_json::{Value, json};

use crate::support::{Fixture, all_end, is_alive, notes, until};

/// A guest with a child of its own, which does not end when asked.
fn stubborn(fixture: Fixture) -> Fixture {
    fixture
        .on("initialize", json!([["spawn"]]))
        .on("shutdown", json!([["hang"]]))
}

#[tokio::test]
async fn it_ends_when_dropped_uninstalled() {
    let fixture = stubborn(Fixture::with_steps_tool());
    let process = fixture.start().await.unwrap();
    assert!(fixture.notes("pids").iter().all(is_alive));
    drop(process);
    all_end(&fixture.notes("pids")).await;
}

#[tokio::test]
async fn it_ends_when_its_agent_never_starts_or_fails_to_build_or_disables_it() {
    let fixture = stubborn(Fixture::new(
        json!({ "events": ["*"], "hooks": ["input"], "follow": true }),
    ));
    drop(fixture.agent().await);
    all_end(&fixture.notes("pids")).await;
    let failed = fixture.builder().await.config("nobody", json!({})).build();
    assert!(failed.is_err());
    all_end(&fixture.notes("pids")).await;
    let disabled = fixture
        .builder()
        .await
        .config("guest", json!({ "enabled": false }));
    let _agent = disabled.build().unwrap();
    all_end(&fixture.notes("pids")).await;
}

#[tokio::test]
async fn it_ends_with_its_agent_even_if_it_ignores_shutdown() {
    let fixture = stubborn(Fixture::with_steps_tool());
    let builder = fixture.builder().await;
    let builder = builder.limits(|limits| limits.shutdown_timeout = Duration::from_millis(400));
    let agent = builder.build().unwrap();
    agent.session("s1").run("Go.").await.unwrap();
    drop(agent);
    all_end(&fixture.notes("pids")).await;
}

#[tokio::test]
async fn it_and_its_children_end_when_the_host_is_killed() {
    if let Some(root) = env::var_os("HOST_ROOT") {
        let fixture = Fixture::within(
            tempfile::tempdir_in(root).unwrap(),
            json!({ "events": ["loaded"] }),
        )
        .on("loaded", json!([["spawn"], ["hang"]]))
        .launched(|launch| launch.unconfined(env::var("HOST_UNCONFINED").unwrap() == "true"));
        let agent = fixture.agent().await;
        agent.start();
        std::future::pending::<()>().await;
    }
    for unconfined in [false, true] {
        let root = tempfile::tempdir().unwrap();
        let mut host = tokio::process::Command::new(env::current_exe().unwrap())
            .args([
                "--exact",
                "lifetime::it_and_its_children_end_when_the_host_is_killed",
            ])
            .env_clear()
            .env("HOST_ROOT", root.path())
            .env("HOST_UNCONFINED", unconfined.to_string())
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let pids: Vec<Value> = until(|| {
            let fixture = fs::read_dir(&root).unwrap().next()?.unwrap().path();
            Some(notes(&fixture.join("data/pids"))).filter(|pids| pids.len() == 2)
        })
        .await;
        assert!(pids.iter().all(is_alive));
        host.kill().await.unwrap();
        all_end(&pids).await;
    }
}
