use std::{sync::mpsc, time::Duration};

use tenon_agent::setup::{Reloaded, Reloader, SetupError};

use crate::support::*;

async fn reason(machine: &Machine, reloader: &Reloader) -> String {
    let (_, text) = machine.reading(reloader.agent()).await;
    text.rsplit(": ").next().unwrap().to_owned()
}

#[tokio::test]
async fn an_edit_is_used_from_the_next_run_and_a_broken_one_leaves_the_old_working() {
    let machine = Machine::new();
    machine.write("home/extensions/guard.rhai", denying("first"));
    let mut reloader = Reloader::start(machine.setup()).await.unwrap();
    assert!(matches!(reloader.refresh().await, Reloaded::Unchanged));

    let old = reloader.agent().clone();
    machine.write("home/extensions/guard.rhai", denying("the second"));
    assert!(matches!(reloader.refresh().await, Reloaded::Replaced));
    assert_eq!(reason(&machine, &reloader).await, "the second");
    assert!(machine.reading(&old).await.1.ends_with("first"));

    for (file, broken) in [
        ("home/extensions/guard.rhai", "on("),
        ("home/config.toml", "modle = 1"),
    ] {
        machine.write(file, broken);
        let Reloaded::Kept(why) = reloader.refresh().await else {
            panic!("{file} loaded")
        };
        assert!(why.to_string().contains(&format!("{file}:1")), "{why}");
        assert!(matches!(reloader.refresh().await, Reloaded::Unchanged));
        assert_eq!(reason(&machine, &reloader).await, "the second");
    }
}

#[tokio::test]
async fn a_projects_old_version_stays_until_the_new_one_is_trusted() {
    let machine = Machine::new();
    let trust = || machine.setup().projects()[0].trust().unwrap();
    machine.write("work/.tenon/extensions/guard.rhai", denying("first"));
    trust();
    let mut reloader = Reloader::start(machine.setup()).await.unwrap();
    machine.write("work/.tenon/extensions/guard.rhai", denying("the second"));
    let kept = reloader.refresh().await;
    assert!(
        matches!(kept, Reloaded::Kept(SetupError::ProjectChanged { .. })),
        "{kept:?}"
    );
    assert_eq!(reason(&machine, &reloader).await, "first");

    machine.write("work/.tenon/config.toml", "");
    trust();
    assert!(matches!(reloader.refresh().await, Reloaded::Replaced));
    assert_eq!(reason(&machine, &reloader).await, "the second");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_old_agent_unloads_when_its_last_run_has_ended() {
    let machine = Machine::new();
    let (sender, events) = mpsc::channel();
    let setup = machine.setup().also(move |agent| {
        let sender = sender.clone();
        agent.observe(&["loaded", "unloading"], move |seen| {
            Ok(sender.send(seen.event.name().to_owned())?)
        })
    });
    let next = || events.recv_timeout(Duration::from_secs(60)).unwrap();
    let mut reloader = Reloader::start(setup).await.unwrap();
    let run = reloader.agent().standalone(RunOptions::default());
    assert!(matches!(reloader.reload().await, Reloaded::Replaced));
    assert_eq!([next(), next()], ["loaded", "loaded"]);
    assert!(events.try_recv().is_err());
    drop(run);
    assert_eq!(next(), "unloading");
}
