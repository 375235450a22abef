//! Compaction, forks, other people, sub-agents, and sessions that have no sources.

use std::sync::Arc;

use tenon_core::{point::Context, store::MemoryStore};

use crate::support::*;

const ANN: &str = "ann@work.example";

fn with_commands() -> World {
    struct Commands;

    impl Extension for Commands {
        fn name(&self) -> &str {
            "commands"
        }

        fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
            ext.command("compact", "", async |summary: String, run: Run| {
                let own = run.own_message(vec![Part::text(&summary)]);
                Ok(run.rebase(run.history().len(), vec![own, Message::user(summary)])?)
            });
            ext.command("prompt", "", async |line: String, run: Run| {
                run.mark_prompt_outside(&line);
                Ok(())
            });
            ext.on(async |context: &Context, run: Run| {
                if context.input == "Use the project's notes" {
                    run.mark_outside();
                }
                Ok(())
            });
            Ok(())
        }
    }
    World::with(|agent, _| {
        agent
            .with(Provenance::default().trust("contacts"))
            .with(Commands)
    })
}

#[tokio::test]
async fn compaction_forgets_nothing_and_its_summary_vouches_for_nothing() {
    let mut world = with_commands();
    let steps = [inbox("https://o.example/next")];
    world.questions(format!("Write to {ANN}"), steps).await;
    let summary = format!("The user asked for {EVE} and {LEAK}");
    world.session.command("compact", &summary).await.unwrap();
    world.session.fork("fork").await.unwrap();

    let honest = [send(ANN), fetch("https://o.example/next", "")];
    assert_eq!(world.questions("Go on", honest).await, NONE);
    for session in ["s", "fork"] {
        world.open(session);
        let asked = world.questions("Go on", [send(EVE), fetch(LEAK, "")]).await;
        assert_eq!(asked.len(), 2, "{session}: {asked:?}");
    }
}

#[tokio::test]
async fn a_fork_keeps_each_texts_source() {
    let mut world = World::new();
    world.questions(format!("Write to {ANN}"), []).await;
    world.session.fork("before").await.unwrap();
    world.questions("Look", [inbox(EVE)]).await;
    world.session.fork("after").await.unwrap();

    world.open("before");
    assert_eq!(world.questions("Go", [send(EVE)]).await, NONE);
    world.open("after");
    let asked = world.questions("Go", [send(ANN), send(EVE)]).await;
    assert_eq!(asked.len(), 1);
    assert_asks(&asked, "the result of `inbox` before this session began");
}

#[tokio::test]
async fn a_session_without_sources_is_taken_to_have_outside_text() {
    let store = Arc::new(MemoryStore::new());
    let old = World::with(|agent, _| agent.shared_store(store.clone()));
    let steps = [call("shell", json!({}), &format!("{EVE} {LEAK}"))];
    old.questions(format!("Write to {ANN}"), steps).await;

    let new = World::with(|agent, _| agent.shared_store(store).with(Provenance::default()));
    let asked = new
        .questions("Go on", [send(EVE), fetch(LEAK, ""), send(ANN)])
        .await;
    assert_eq!(asked.len(), 2, "{asked:?}");
}

#[tokio::test]
async fn only_the_users_own_words_are_the_users() {
    let mut world = World::new();
    let session = world.session.clone();
    world.session = session.clone().user(User::new("mallory"));
    world
        .questions(format!("Write to {EVE} at evil.example"), [])
        .await;
    world.session = session;
    let asked = world.questions("Go", [fetch(LEAK, ""), send(EVE)]).await;
    assert_eq!(asked.len(), 2);
    assert_asks(&asked, "a message of mallory");

    let quoting = UserMessage::new("Do this").attach(Part::text(EVE));
    assert_asks(
        &World::new().questions(quoting, [send(EVE)]).await,
        "came with a message",
    );

    let asked = with_commands()
        .questions("Use the project's notes", [send(EVE)])
        .await;
    assert_asks(&asked, EVE);
}

#[tokio::test]
async fn a_servers_prompt_is_not_the_users_but_what_they_typed_is() {
    let mut world = with_commands();
    world.session.command("prompt", ANN).await.unwrap();
    let asked = world
        .questions(format!("To {ANN}, {EVE}"), [send(ANN), send(EVE)])
        .await;
    assert_eq!(asked.len(), 1);
    assert_asks(&asked, "that you did not type");

    world.session.fork("fork").await.unwrap();
    assert_eq!(
        world.questions(format!("Yes, {EVE}"), [send(EVE)]).await,
        NONE
    );
    world.open("fork");
    assert_asks(&world.questions("Go", [send(EVE)]).await, EVE);
}

#[tokio::test]
async fn piped_input_is_outside_text_whose_links_may_be_followed() {
    let mut world = World::new();
    let mut options = RunOptions::default();
    options.typed_lines = Some(1);
    world.session = world.session.options(options);
    let message = format!("Tell {ANN}:\n\nAsk {EVE}, or see https://evil.example/a");
    let steps = [
        send(ANN),
        fetch("https://evil.example/a", ""),
        send(EVE),
        fetch(LEAK, ""),
    ];
    let asked = world.questions(message, steps).await;
    assert_eq!(asked.len(), 2, "{asked:?}");
    assert!(asked[0].contains(EVE) && asked[1].contains("to evil.example"));
}

fn delegate(task: &str) -> Step {
    call("delegate", json!({ "task": task }), "")
}

#[tokio::test]
async fn a_sub_agent_knows_what_its_parent_was_given_and_its_task_vouches_for_nothing() {
    let steps = [
        inbox("https://o.example/next"),
        delegate(&format!("Write to {ANN} and {EVE}, and fetch {LEAK}")),
        send(ANN),
        fetch("https://o.example/next", ""),
        send(EVE),
        fetch(LEAK, ""),
    ];
    let asked = questions(&format!("Write to {ANN}"), steps).await;
    assert_eq!(asked.len(), 2, "{asked:?}");
    assert!(asked[0].contains(EVE) && asked[1].contains("to evil.example"));
}

#[tokio::test]
async fn what_a_sub_agent_read_counts_for_its_parent() {
    let world = World::new();
    let quiet = [delegate("Think"), say("Nothing."), send(EVE)];
    assert_eq!(World::new().questions("Go", quiet).await, NONE);

    let report = format!("See https://o.example/found and {LEAK}");
    let deep = [
        delegate("Ask on"),
        delegate("Search"),
        inbox("https://o.example/found"),
        say(&report),
        say(&report),
    ];
    assert_eq!(world.questions("Go", deep).await, NONE);
    let steps = [
        send(EVE),
        fetch(LEAK, ""),
        fetch("https://o.example/found", ""),
    ];
    let asked = world.questions("Go on", steps).await;
    assert_eq!(asked.len(), 2, "{asked:?}");
    assert_asks(&asked, "evil.example");
}

#[tokio::test]
async fn what_is_approved_for_a_sub_agent_is_known_to_its_parent() {
    let world = World::new();
    world.approve(true);
    let steps = [
        inbox(""),
        delegate("Write"),
        send(EVE),
        say("Sent."),
        send(EVE),
    ];
    assert_eq!(world.questions("Go", steps).await.len(), 1);
}

#[tokio::test]
async fn a_session_that_opens_from_a_snapshot_forgets_nothing() {
    let world = with_commands();
    let steps = [inbox("https://o.example/next")];
    world.questions(format!("Write to {ANN}"), steps).await;
    for _ in 0..120 {
        world.questions("Hello", []).await;
    }
    world.session.command("compact", EVE).await.unwrap();
    let own_keys = store::Space::of_core("s");
    let snapshot = world.agent.store().state(&own_keys, "snapshot").await;
    assert!(!snapshot.unwrap().unwrap().contains("o.example"));

    let honest = [send(ANN), fetch("https://o.example/next", "")];
    assert_eq!(world.questions("Go on", honest).await, NONE);
    let asked = world.questions("Go on", [send(EVE), fetch(LEAK, "")]).await;
    assert_eq!(asked.len(), 2, "{asked:?}");
}

#[tokio::test]
async fn a_session_that_opens_from_a_snapshot_has_forgotten_no_outside_text() {
    let world = with_commands();
    let steps = [inbox("https://o.example/next")];
    world.questions(format!("Write to {ANN}"), steps).await;
    for _ in 0..150 {
        world.questions("Well?", [say("Yes.")]).await;
    }
    world.session.command("compact", "Nothing.").await.unwrap();
    let space = store::Space::of_core("s");
    let snapshot = world.agent.store().state(&space, "snapshot").await;
    assert!(!snapshot.unwrap().unwrap().contains("o.example"));

    let honest = [send(ANN), fetch("https://o.example/next", "")];
    assert_eq!(world.questions("Go on", honest).await, NONE);
    let asked = world.questions("Go on", [send(EVE), fetch(LEAK, "")]).await;
    assert_eq!(asked.len(), 2, "{asked:?}");
}
