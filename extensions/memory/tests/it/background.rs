use std::sync::Arc;

use parking_lot::Mutex;
use tenon_core::Event;

use crate::support::*;

#[tokio::test]
async fn the_curator_starts_after_so_many_runs_and_at_a_sessions_end() {
    let rig = Rig::new();
    let agent = rig.with(rig.memory().every(2)).build().unwrap();
    rig.answer("ADD: Likes tea.");
    say(&agent, "s", "I like tea").await;
    say(&agent, "s", "Very much").await;
    until("two runs are read", || rig.entries() == ["Likes tea."]).await;
    assert!(whole(&rig.last("memory")).contains("Very much"));

    rig.answer("ADD: Has a cat.");
    say(&agent, "s", "I have a cat").await;
    agent.session("s").end();
    until("the session's end is read", || rig.entries().len() == 2).await;
    assert_eq!(rig.requests("memory").len(), 2);
}

#[tokio::test]
async fn a_stuck_curator_holds_up_no_reply_and_the_next_start_does_its_work() {
    let rig = Rig::new();
    let patient = |limits: &mut tenon_core::Limits| limits.shutdown_timeout *= 1000;
    let first = rig
        .with(rig.memory().every(1))
        .limits(patient)
        .build()
        .unwrap();
    rig.answer_with(Turn::hang);
    say(&first, "s", "I like tea").await;
    until("the curator asks", || rig.requests("memory").len() == 1).await;
    say(&first, "s", "And I have a cat").await;
    first.shutdown().await;
    assert_eq!(rig.pending(), 2);

    // Its sessions were only in memory, which is not the same as deleted.
    let second = rig.with(rig.memory()).build().unwrap();
    rig.answer("ADD: Likes tea.\nADD: Has a cat.");
    say(&second, "t", "Hi").await;
    until("it has caught up", || rig.entries().len() == 2).await;
}

#[tokio::test]
async fn a_failure_in_the_background_is_announced() {
    let rig = Rig::new();
    let heard = Arc::new(Mutex::new(String::new()));
    let hearing = heard.clone();
    let builder = rig
        .with(rig.memory().every(1))
        .observe(&["hook_failed"], move |seen| {
            if let Event::HookFailed(failure) = &*seen.event {
                *hearing.lock() = failure.to_string();
            }
            Ok(())
        });
    let agent = builder.build().unwrap();
    rig.answer("Hm.");
    say(&agent, "s", "Hi").await;
    until("it is reported", || heard.lock().contains("no command")).await;
    assert_eq!(rig.pending(), 1);
}

#[tokio::test]
async fn read_only_memory_is_used_and_never_written() {
    let rig = Rig::new();
    rig.write("SKILL.md", "- Likes tea.");
    let agent = rig
        .with(rig.memory().every(1).read_only(true))
        .build()
        .unwrap();
    say(&agent, "s", "I have a cat").await;
    agent.shutdown().await;
    assert!(rig.last("step").instructions.contains("Likes tea."));
    assert_eq!(tool_names(&rig.last("step")), ["recall"]);
    assert!(!rig.path(".state").exists());
}

#[tokio::test]
async fn the_command_shows_consolidates_and_undoes() {
    let rig = Rig::new();
    let agent = rig.agent();
    let command = async |line| {
        agent
            .session("s")
            .command("memory", line)
            .await
            .unwrap()
            .text
            .unwrap()
    };
    say(&agent, "s", "I like tea").await;
    rig.answer("ADD: Likes tea.");
    assert!(
        command("consolidate")
            .await
            .ends_with("+ index: Likes tea.")
    );
    assert!(command("").await.contains("- Likes tea. (session s, "));
    assert!(command("undo").await.ends_with("- index: Likes tea."));
}
