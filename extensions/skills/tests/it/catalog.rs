use tenon_core::model::estimate_tokens;

use crate::support::*;

fn find(query: &str, offset: usize) -> Turn {
    Turn::call("find_skills", json!({ "query": query, "offset": offset }))
}

fn with_many(count: usize) -> World {
    let world = World::new();
    let about = "Handles one of the routine chores of the office, step by step. ".repeat(4);
    (0..count).for_each(|n| world.skill(&format!("chore-{n:03}"), &about, ""));
    world
}

#[tokio::test]
async fn with_no_skills_there_is_no_tool_and_no_text() {
    let request = World::new().run("/tea", []).await;
    assert_eq!((&*sent(&request), request.tools.len()), ("\n/tea", 0));
}

#[tokio::test]
async fn only_names_and_descriptions_are_in_the_prompt() {
    let world = World::new();
    world.skill("tea", "Makes tea.\nlicense: MIT", "Boil.");
    let request = world.run("Hi", []).await;
    assert!(
        request
            .instructions
            .ends_with("<skills>\n- tea: Makes tea.\n</skills>")
    );
    lacks(&sent(&request), "Boil.");
    assert_eq!(tools(&request), ["load_skill", "read_skill_file"]);
}

#[tokio::test]
async fn a_change_shows_at_the_next_run_and_nothing_else_changes_the_prompt() {
    let world = std::sync::Arc::new(World::new());
    world.skill("tea", "Old.", "");
    let own = world.clone();
    let model = ScriptedModel::from_fn(move |request| {
        if request.messages.len() > 1 {
            return Turn::text("Done.");
        }
        own.skill("tea", "New.", "");
        own.skill("milk", "Added.", "");
        load("tea")
    });
    let session = world.session(world.agent(&model));
    for message in ["One", "Two", "Three"] {
        session.run(message).await.unwrap();
    }
    let requests = model.requests();
    let prompts: Vec<_> = requests
        .iter()
        .map(|r| (&r.instructions, &r.tools))
        .collect();
    has(prompts[0].0, "<skills>\n- tea: Old.\n");
    has(prompts[2].0, "<skills>\n- milk: Added.\n- tea: New.\n");
    assert_eq!((prompts[0], prompts[2]), (prompts[1], prompts[3]));
}

#[tokio::test]
async fn the_list_gives_up_words_and_then_names_to_keep_its_budget() {
    let world = with_many(300);
    for (settings, budget, shows) in [
        (
            json!({ "catalog_tokens": 30_000 }),
            30_000,
            "step by step.\n</skills>",
        ),
        (json!({}), 6000, "- chore-299: Handles one"),
        (json!({ "catalog_tokens": 1500 }), 1500, "- chore-299\n"),
        (json!({ "catalog_tokens": 200 }), 200, "- chore-000\n"),
    ] {
        let model = ScriptedModel::new([Turn::text("Done.")]);
        let session = world.session(world.agent(&model).config("skills", settings));
        session.run("Hi").await.unwrap();
        let request = &model.requests()[0];
        assert!(estimate_tokens(&request.instructions) <= budget);
        has(&request.instructions, shows);
        let is_shortened = budget < 30_000;
        assert_eq!(tools(request).contains(&"find_skills"), is_shortened);
        assert_eq!(
            request.instructions.contains("all 300 skills"),
            is_shortened
        );
    }
}

#[tokio::test]
async fn every_skill_that_the_list_leaves_out_can_be_found_and_loaded() {
    let world = with_many(298);
    world.skill("zebra", "Handles an invoice of the office.", "Stripes.");
    world.skill("zither", "为客户开具增值税发票", "");
    world.skill("zoo", "Invoices, 发票.\ndisable-model-invocation: true", "");
    let calls = [
        find("office invoices", 0),
        find("帮我开发票", 0),
        load("zebra"),
    ];
    let pages = (0..30).map(|page| find("", page * 10));
    let model = ScriptedModel::new(calls.into_iter().chain(pages).chain([Turn::text("Done.")]));
    let model = model.with_info(|info| info.context_window = Some(4000));
    world.session(world.agent(&model)).run("Hi").await.unwrap();
    let request = model.requests().pop().unwrap();
    assert!(estimate_tokens(&request.instructions) <= 400);
    lacks(&request.instructions, "zebra");
    lacks(&sent(&request), "zoo");
    let results = results(&request);
    assert!(results[0].starts_with("- zebra: "), "{}", results[0]);
    assert_eq!(results[1], "- zither: 为客户开具增值税发票\n");
    has(&results[2], "Stripes.");
    let pages = results[3..].join("\n");
    let listed = pages.lines().filter(|line| line.starts_with("- "));
    assert_eq!(listed.collect::<std::collections::HashSet<_>>().len(), 300);
}
