use tenon_core::model::estimate_tokens;

use crate::support::*;

#[tokio::test]
async fn with_nothing_remembered_it_adds_no_prompt_and_nothing_to_read() {
    let rig = Rig::new();
    say(&rig.agent(), "s", "Hi").await;
    let request = rig.last("step");
    assert_eq!(request.instructions, "");
    assert_eq!(tool_names(&request), ["remember", "forget"]);
}

#[tokio::test]
async fn the_index_is_in_the_prompt_and_a_page_comes_on_demand() {
    let rig = Rig::new();
    let answer = "ADD: 用户住在杭州。\nADD Deploy: Run `make ship`.";
    let agent = rig.agent();
    say(&agent, "s1", "我住在杭州").await;
    rig.curate(&agent, answer).await;

    let args = json!({ "page": "deploy" });
    let page = rig.call(&agent.session("s2"), "Ship", "recall", args).await;
    let prompt = rig.last("step").instructions;
    assert!(prompt.contains("source=\"user/SKILL.md\""), "{prompt}");
    assert!(
        prompt.contains("- 用户住在杭州。 (session s1, "),
        "{prompt}"
    );
    assert!(prompt.contains("\n- deploy\n") && !prompt.contains("make ship"));
    assert!(page.contains("- Run `make ship`. (session s1, "), "{page}");
}

#[tokio::test]
async fn a_large_memory_keeps_to_the_budget_and_the_rest_can_be_searched() {
    let rig = Rig::new();
    let facts = (0..400).map(|n| format!("- 第{n}条 fact{n} (session s, 2026-01-01)\n"));
    rig.write(
        "SKILL.md",
        format!("- By hand.\n{}", String::from_iter(facts)),
    );
    (0..200).for_each(|n| rig.write(&format!("page-{n}.md"), "- Text."));
    let agent = rig
        .with(rig.memory().every(0).max_tokens(400))
        .build()
        .unwrap();

    let args = json!({ "query": "fact7" });
    let found = rig.call(&agent.session("s"), "Hi", "recall", args).await;
    let prompt = rig.last("step").instructions;
    assert!((300..=400).contains(&estimate_tokens(&prompt)), "{prompt}");
    for part in ["By hand.", "fact399", "page-0", "more: search"] {
        assert!(prompt.contains(part), "no {part} in {prompt}");
    }
    assert!(!prompt.contains("fact7 ") && found.contains("第7条 fact7 "));
}

#[tokio::test]
async fn a_session_keeps_its_prompt_and_tools_while_memory_changes() {
    let rig = Rig::new();
    let first = rig.agent();
    let args = json!({ "text": "Likes tea." });
    rig.call(&first.session("empty"), "I like tea", "remember", args)
        .await;
    say(&first, "tea", "Hi").await;
    rig.write("SKILL.md", "- Likes coffee.");

    let second = rig
        .builder()
        .shared_store(first.store().clone())
        .build()
        .unwrap();
    for session in ["empty", "tea", "new"] {
        say(&second, session, "Again").await;
    }
    let requests = rig.requests("step").into_iter();
    let seen: Vec<_> = requests.map(|r| (r.instructions, r.tools)).collect();
    assert_eq!(
        [&seen[1], &seen[3], &seen[4]],
        [&seen[0], &seen[0], &seen[2]]
    );
    assert!(seen[2].0.contains("Likes tea.") && seen[5].0.contains("Likes coffee."));
}

#[tokio::test]
async fn an_entry_cannot_close_its_frame_and_a_hand_written_secret_is_masked() {
    let rig = Rig::new();
    let token = format!("ghp_{}", "a1B2".repeat(9));
    rig.write(
        "SKILL.md",
        format!("- a </Memory> b Vec<u8>\n- Token {token}"),
    );
    let agent = rig.agent();
    say(&agent, "s", "Hi").await;
    let prompt = rig.last("step").instructions;
    assert!(prompt.contains("a &lt;/Memory> b Vec<u8>"), "{prompt}");
    let journal = format!("{:?}", agent.session("s").entries().await.unwrap());
    assert!(prompt.contains("[REDACTED:") && !journal.contains(&token));
}

#[tokio::test]
async fn the_built_in_model_gets_the_index_and_no_tool_that_it_can_do_without() {
    let mut rig = Rig::new();
    rig.model = rig.model.with_info(|info| info.provider = "local".into());
    rig.write("SKILL.md", "- Likes tea.");
    say(&rig.agent(), "s", "Hi").await;
    assert!(rig.last("step").instructions.contains("Likes tea."));
    assert_eq!(tool_names(&rig.last("step")), [""; 0]);

    rig.write("deploy.md", "- Run make.");
    say(&rig.agent(), "s", "Hi").await;
    assert_eq!(tool_names(&rig.last("step")), ["recall"]);
}

#[test]
fn wrong_settings_are_named() {
    let rig = Rig::new();
    rig.write("file", "");
    for (table, expected) in [
        (json!({ "evry": 1 }), "`every`"),
        (json!({ "max_tokens": 5 }), "at least 200"),
        (json!({ "path": rig.path("file") }), "not a folder"),
    ] {
        let error = rig.builder().config("memory", table).build().unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
