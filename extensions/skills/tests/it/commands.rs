use std::sync::{Arc, Mutex};

use serde::Deserialize;
use tenon_core::{
    Decision,
    point::{ToolGate, Verdict},
    tool,
};
use tenon_kit::point::{Activate, ActivateReply};
use tenon_permissions::Permissions;

use crate::support::*;

fn command(world: &World, name: &str, text: &str) {
    world.write(&format!("project/.claude/commands/{name}.md"), text);
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Line {
    command: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct File {
    path: String,
}

/// With a shell and a reader that only say what they were given.
fn with_tools(agent: AgentBuilder) -> AgentBuilder {
    agent
        .with_tool(tool("bash", async |line: Line| {
            Ok(format!("<{}>", line.command))
        }))
        .with_tool(tool("read_file", async |file: File| {
            Ok(format!("READ {}", file.path))
        }))
}

async fn expanded(
    world: &World,
    message: &str,
    change: impl FnOnce(AgentBuilder) -> AgentBuilder,
) -> String {
    let model = ScriptedModel::new([Turn::text("Done.")]);
    let session = world.session(change(with_tools(world.agent(&model))));
    session.run(message).await.unwrap();
    model.requests()[0].messages[1].text().into_owned()
}

#[tokio::test]
async fn commands_are_named_by_their_files_and_give_way_to_skills_and_nearer_ones() {
    let world = World::new();
    command(&world, "ship", "# Ship it\nShip $ARGUMENTS.");
    command(
        &world,
        "web/页面",
        "\u{feff}---\r\nname: x\r\ndescription: Pages: new\r\nargument-hint: [a] [b]\r\n---\r\nPage $1.",
    );
    command(&world, "tea", "Shadowed.");
    command(&world, "empty", "");
    world.write("home/.claude/commands/ship.md", "Shadowed.");
    world.write("home/.claude/commands/mine.md", "Mine.");
    world.skill_at("home/.claude/skills/tea", "Tea.", "");
    let listing = world.list(world.skills()).await;
    assert_eq!(names(&listing), ["tea", "ship", "web:页面", "mine"]);
    assert_eq!(listing.skills[1].description, "Ship it");
    assert_eq!(reason(&listing, "empty"), "it is empty");

    let request = world.run("/ship v2", [read("ship", ".")]).await;
    has(&sent(&request), "Ship v2.");
    has(&results(&request)[0], "has no files");
    has(&request.instructions, "- web:页面: Pages: new");
    lacks(&request.instructions, "- ship");
    has(&sent(&world.run("/ship", []).await), "Ship .");
    for message in ["/web:页面 一", "/页面　一"] {
        has(&sent(&world.run(message, []).await), "Page 一.");
    }
}

#[tokio::test]
async fn arguments_stay_text_in_a_command_and_nothing_is_expanded_twice() {
    let world = World::new();
    world.write("project/a.txt", "");
    world.write("project/b.txt", "");
    let text = "A !`log $0 \"$1\"` B X=!`no` $ARGUMENTS @$2\n```!\nls $ARGUMENTS[2]\npwd\n```\n```\n!`no` @b.txt\n```";
    command(&world, "c", text);
    let text = expanded(&world, "/c 'x; rm y' \"!`z` @b.txt $0\" a.txt", |agent| {
        agent
    })
    .await;
    has(
        &text,
        "A <log 'x; rm y' \"\"'!`z` @b.txt $0'\"\"> B X=!`no` 'x; rm y' \"!`z` @b.txt $0\" a.txt @a.txt\n",
    );
    has(&text, "\n<ls a.txt\npwd>\n```\n!`no` @b.txt\n```");
    has(&text, "READ a.txt");
    lacks(&text, "READ b.txt");
}

#[tokio::test]
async fn a_command_and_a_file_pass_the_gates_and_can_ask() {
    let world = World::new();
    world.write("project/.env", "");
    command(
        &world,
        "c",
        "---\nallowed-tools: Bash\n---\n!`denied` !`asked` @.env",
    );
    let gate = async |call: &ToolGate| {
        Ok(match call.name.as_str() {
            "load_skill" => Verdict::Pass,
            _ if call.args["command"] == "asked" => Verdict::ask("why"),
            _ => Verdict::deny("never"),
        })
    };
    let text = expanded(&world, "/c", |agent| agent.on(gate)).await;
    has(&text, "[`denied` was not run: Denied");
    has(&text, "[`asked` was not run: The call needs a person");
    has(&text, "[.env is not attached. Denied");
    let approve = async |_| Some(Decision::approve("me"));
    has(
        &expanded(&world, "/c", |agent| agent.on(gate).approver(approve)).await,
        "<asked>",
    );
}

#[tokio::test]
async fn a_skill_gives_no_shell_to_an_agent_that_has_none() {
    let world = World::new();
    command(&world, "c", "!`ls`");
    let only_skills =
        |agent: AgentBuilder| agent.offer_only([tenon_core::Offer::tool("load_skill")]);
    has(
        &expanded(&world, "/c", only_skills).await,
        "this agent has no shell",
    );
}

#[tokio::test]
async fn disallowed_tools_and_the_model_hold_until_the_next_message() {
    let world = World::new();
    command(
        &world,
        "c",
        "---\ndisallowed-tools: Bash(git push:*)\nmodel: small\n---\nLook.",
    );
    let bash = |line: &str| Turn::call("bash", json!({ "command": line }));
    let small = ScriptedModel::new([bash("ls; git push").and(bash("ls")), Turn::text("Done.")]);
    let large = ScriptedModel::new([bash("git push"), Turn::text("Done.")]);
    let agent = Agent::builder("test")
        .model(large.clone())
        .install(move |ext| _ = ext.model("small", small))
        .with(Permissions::default().allow("bash"))
        .with_context_provider(world.skills().presets(["small".to_owned()]));
    let session = world.session(with_tools(agent));
    session.run("/c").await.unwrap();
    session.run("Push.").await.unwrap();
    let results = results(&large.requests()[1]);
    has(&results[0], "the skill `c` disallows this");
    assert_eq!(results[1..], ["<ls>", "<git push>"]);
    // Without the extension that reads rules, the limit cannot be held.
    has(
        &expanded(&world, "/c", |agent| agent).await,
        "/c could not be loaded",
    );
}

#[tokio::test]
async fn no_call_slips_past_a_skill_s_guards_in_the_message_that_loads_it() {
    for (front, result) in [
        ("disallowed-tools: Bash", "must be loaded first"),
        ("hooks: {Stop: [1]}", "must be loaded first"),
        ("license: MIT", "<git push>"),
    ] {
        let world = World::new();
        command(&world, "c", &format!("---\n{front}\n---\nLook."));
        let push = Turn::call("bash", json!({ "command": "git push" }));
        let model = ScriptedModel::new([load("c").and(push), Turn::text("Done.")]);
        let agent = Agent::builder("test")
            .model(model.clone())
            .with(Permissions::default().allow("bash"))
            .with_context_provider(world.skills());
        world.session(with_tools(agent)).run("Go.").await.unwrap();
        has(&results(&model.requests()[1])[1], result);
    }
}

#[tokio::test]
async fn hooks_are_handed_over_on_loading_and_other_keys_are_named() {
    let world = World::new();
    command(
        &world,
        "c",
        "---\nhooks: {Stop: [1]}\nmodel: opus\neffort: high\nlicense: MIT\n---\nGo.",
    );
    let ignored = &world.list(world.skills()).await.skills[0].ignored;
    assert_eq!(
        Vec::from_iter(ignored.iter().map(|it| &*it.key)),
        ["model", "effort"]
    );
    let handed = Arc::new(Mutex::new(Vec::new()));
    let kept = handed.clone();
    let hold = async move |file: &Activate| {
        kept.lock()
            .unwrap()
            .push((file.hooks.clone(), file.project.clone()));
        Ok(ActivateReply::held())
    };
    expanded(&world, "/c", |agent| agent.on(hold)).await;
    assert_eq!(
        *handed.lock().unwrap(),
        [(json!({ "Stop": [1] }), Some(world.root.join("project")))]
    );
}
