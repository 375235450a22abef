use tenon_standard::Compaction;

use crate::support::*;

#[tokio::test]
async fn a_slash_and_a_name_attach_the_skill_once_with_its_arguments() {
    let world = World::new();
    world.skill("tea", "Tea.", "Boil for $ARGUMENTS.");
    let request = world.run("/tea 两个人", [read("tea", ".")]).await;
    assert_eq!(request.messages[0].text(), "/tea 两个人");
    assert_eq!(request.messages[1].extension(), Some("skills"));
    assert_eq!(sent(&request).matches("Boil for 两个人.").count(), 1);
    for other in ["/teapot", "/tea/pot", "Make /tea"] {
        assert_eq!(world.run(other, []).await.messages.len(), 1);
    }
}

#[tokio::test]
async fn a_skill_that_is_kept_from_the_model_opens_only_when_the_user_invokes_it() {
    let world = World::new();
    world.skill("deploy", "Ships.\ndisable-model-invocation: yes", "Push.");
    world.write("project/.agents/skills/deploy/hosts", "alpha");
    let request = world.run("Hi", []).await;
    assert_eq!((&*request.instructions, request.tools.len()), ("", 0));
    let request = world.run("/deploy", [read("deploy", "hosts")]).await;
    has(&sent(&request), "Push.");
    assert_eq!(results(&request), ["alpha"]);

    world.skill("tea", "Tea.", "");
    let request = world
        .run("Hi", [load("deploy"), read("deploy", "SKILL.md")])
        .await;
    lacks(&sent(&request), "Push.");
    lacks(&request.instructions, "deploy");
    has(&results(&request)[0], "only the user can");
}

#[tokio::test]
async fn only_skills_that_the_user_may_invoke_are_commands() {
    let world = World::new();
    world.skill("lore", "Facts.\nuser-invocable: false", "Long ago.");
    world.skill("tea", "Tea.\nargument-hint: [cups]", "");
    let request = world.run("/lore", []).await;
    has(&request.instructions, "- lore");
    lacks(&sent(&request), "Long ago.");

    let model = ScriptedModel::new([]);
    let commands = world.agent(&model).build().unwrap().current_commands();
    let commands: Vec<_> = commands
        .iter()
        .map(|c| (&*c.name, &*c.description))
        .collect();
    assert_eq!(commands, [("tea", "[cups] Tea.")]);
    let reply = world.session(world.agent(&model)).command("tea", "2").await;
    assert_eq!(reply.unwrap().prompt.unwrap(), "/tea 2");
}

#[tokio::test]
async fn skills_outlive_every_compaction_once_each_whoever_loaded_them() {
    let world = World::new();
    world.skill("tea", "Tea.", "Warm the pot.");
    world.skill("milk", "Milk.", "Pour it last.");
    let model = ScriptedModel::from_fn(|request| match request.messages.last() {
        _ if request.purpose != Request::STEP => Turn::text("The gist."),
        Some(last) if last.text() == "Milk?" => load("milk"),
        _ => Turn::text("Chatter. ".repeat(300)),
    });
    let model = model.with_info(|info| info.context_window = Some(5000));
    let session = world.session(world.agent(&model).with(Compaction::default()));
    for message in ["/tea", "Milk?", "/tea"].into_iter().chain(["More."; 20]) {
        assert_eq!(session.run(message).await.unwrap().outcome, Outcome::Done);
    }
    session.command("compact", "").await.unwrap();
    session.run("Last.").await.unwrap();
    let requests = model.requests();
    assert!(
        requests
            .iter()
            .filter(|r| r.purpose != Request::STEP)
            .count()
            > 2
    );
    let last = sent(requests.last().unwrap());
    let times = ["The gist.", "Warm the pot.", "Pour it last."].map(|t| last.matches(t).count());
    assert_eq!(times, [1, 1, 1], "{last}");
}

#[tokio::test]
async fn an_invoked_skill_for_which_compaction_has_no_room_is_named() {
    let world = World::new();
    world.skill("tea", "Tea.", &"Warm the pot. ".repeat(800));
    let model = ScriptedModel::from_fn(|_| Turn::text("Chatter. ".repeat(100)));
    let model = model.with_info(|info| info.context_window = Some(5000));
    let session = world.session(world.agent(&model).with(Compaction::default().auto(false)));
    session.run("/tea").await.unwrap();
    session.run("More.").await.unwrap();
    session.command("compact", "").await.unwrap();
    session.run("Last.").await.unwrap();
    let last = sent(&model.requests().pop().unwrap());
    has(
        &last,
        "no room for these results: [The user invoked the skill /tea.",
    );
}
