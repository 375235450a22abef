//! Skills beside the extensions that guard an agent.

use tenon_audit::{ReplayOptions, explain, replay};
use tenon_core::Decision;
use tenon_permissions::Permissions;
use tenon_standard::{Redact, SubAgent};

use crate::support::*;

#[tokio::test]
async fn rules_about_reading_hold_inside_a_skill() {
    let world = World::new();
    world.skill_at("home/tenon/skills/tea", "Tea.", "");
    world.write("home/tenon/skills/tea/key.pem", "HIDDEN");
    world.write("home/tenon/skills/tea/ask.md", "Approved.");
    world.skill("private", "HIDDEN", "HIDDEN");
    let own_folder = world.root.join("home/tenon");
    let permissions = Permissions::default()
        .protect(&own_folder)
        .ask("read_file(**/ask.md)")
        .deny("read_file(**/*.pem)")
        .deny("read_file(**/private/**)");
    let model = ScriptedModel::new([
        load("tea"),
        read("tea", "key.pem"),
        load("private"),
        read("tea", "ask.md"),
        Turn::text("Done."),
    ]);
    let agent = Agent::builder("test")
        .model(model.clone())
        .with_context_provider(world.skills().user_folder(own_folder.join("skills")))
        .with(permissions)
        .build()
        .unwrap();
    let session = agent.session("s").options(world.options());
    let end = session.run("Hi").await.unwrap();
    assert_eq!(end.outcome, Outcome::Waiting);
    let approval = &end.approvals[0].id;
    session
        .decide(approval, Decision::approve("test"))
        .await
        .unwrap();
    assert_eq!(session.resume().await.unwrap().outcome, Outcome::Done);
    let request = model.requests().pop().unwrap();
    let results = results(&request);
    has(&results[1], "read_file(**/*.pem)");
    assert_eq!(results[3], "Approved.");
    lacks(&sent(&request), "HIDDEN");

    let (_, library) = agent.contributions::<Library>().next().unwrap();
    let listing = library
        .list(&agent.standalone(world.options()))
        .await
        .unwrap();
    has(
        reason(&listing, "private"),
        "`permissions` does not let it be read",
    );
}

#[tokio::test]
async fn a_slash_invokes_a_skill_through_the_gates_and_the_redactor() {
    let world = World::new();
    let about = "Tea.\ndisable-model-invocation: true";
    world.skill("tea", about, "Boil $ARGUMENTS with corp-12345678.");
    world.skill("rum", "Rum.", "HIDDEN");
    let model = ScriptedModel::new([Turn::text("Done."), Turn::text("Done.")]);
    let agent = world
        .agent(&model)
        .with(Redact::default().patterns(["corp-[0-9]{8}"]))
        .with(Permissions::default().deny("load_skill(rum)"))
        .build()
        .unwrap();
    let session = agent.session("s").options(world.options());
    let last_request = || sent(&model.requests().pop().unwrap());
    session.run("/tea 两杯").await.unwrap();
    has(&last_request(), "Boil 两杯 with [REDACTED");
    session.run("/rum").await.unwrap();
    has(&last_request(), "/rum could not be loaded");
    lacks(&last_request(), "HIDDEN");

    let entries = session.entries().await.unwrap();
    has(&explain(&entries).render(false), "/tea from ");
    let report = replay(&agent, "s", &entries, ReplayOptions::default()).await;
    assert!(!report.differs(), "{}", report.render(false));
}

#[tokio::test]
async fn a_sub_agent_cannot_invoke_for_the_user_nor_is_told_of_skills_that_it_cannot_load() {
    let world = World::new();
    world.skill("deploy", "Ships.\ndisable-model-invocation: true", "HIDDEN");
    world.skill("tea", "Tea.", "");
    let task = Turn::call("helper", json!({ "task": "/deploy" }));
    let model = ScriptedModel::new([task, Turn::text("Done."), Turn::text("Done.")]);
    let child = world.agent(&model).instructions("You help.").offer_only([]);
    let helper = SubAgent::new(child.build().unwrap(), "Helps.").named("helper");
    let session = world.session(world.agent(&model).with_tool(helper));
    session.run("Hi").await.unwrap();
    let request = &model.requests()[1];
    has(&sent(request), "You help.");
    lacks(&sent(request), "HIDDEN");
    lacks(&sent(request), "load_skill");
    assert!(tools(request).is_empty());
}
