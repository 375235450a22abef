use std::collections::HashSet;

use tenon_core::{Child, Run, tool};

use crate::support::*;

#[tokio::test]
async fn each_id_gets_a_valid_skill_of_its_own_and_sees_no_other() {
    let rig = Rig::new();
    let long = "x".repeat(300);
    let ids = [
        "ann", "Ann", "ann ", "..", "../ann", "/", "", "张三", "李四", "nul", "007", &long,
    ];
    let agent = rig.agent();
    let session = |name: &str, at: usize| {
        agent
            .session(format!("{name}{at}"))
            .user(User::new(ids[at]))
    };
    for at in 0..ids.len() {
        let args = json!({ "text": format!("Has mark{at}!") });
        rig.call(&session("a", at), "Note it", "remember", args)
            .await;
    }
    let mut names = HashSet::new();
    for (at, id) in ids.iter().enumerate() {
        session("b", at).run("Hi").await.unwrap();
        let prompt = rig.last("step").instructions;
        assert!(prompt.contains(&format!("mark{at}!")) && prompt.matches("mark").count() == 1);

        let path = MemoryFolder::new(rig.root.path(), id).path().to_owned();
        let name = path
            .strip_prefix(&rig.root)
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned();
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9'))
        };
        assert!(name.len() <= 64 && name.split('-').all(is_word), "{name}");
        let text = std::fs::read_to_string(path.join("SKILL.md")).unwrap();
        let skill = tenon_front_matter::parse(&text);
        assert_eq!((&skill.fields["name"], skill.problem), (&json!(name), None));
        assert!(skill.fields["description"].is_string() && names.insert(name));
    }
}

#[tokio::test]
async fn in_a_shared_session_each_author_has_only_their_own_memory() {
    let rig = Rig::new();
    rig.write("SKILL.md", "- Likes tea.");
    rig.write("health.md", "- Has asthma.");
    let agent = rig.agent();
    let first = agent.session("room");
    let bob = agent.session("room").user(User::new("bob"));
    let page = rig
        .call(
            &first,
            "I have a cat",
            "recall",
            json!({ "page": "health" }),
        )
        .await;
    assert!(page.contains("asthma"));

    let found = rig
        .call(&bob, "I have a dog", "forget", json!({ "text": "tea" }))
        .await;
    let request = whole(&rig.last("step"));
    assert!(
        found.contains("no entry") && !request.contains("asthma") && !request.contains("Likes tea")
    );
    assert!(!format!("{:?}", rig.last("step").messages).contains("health"));
    first.run("Back").await.unwrap();
    assert!(whole(&rig.last("step")).contains("asthma"));

    Curator::of(&agent)
        .unwrap()
        .consolidate("bob")
        .await
        .unwrap();
    let asked = whole(&rig.last("memory"));
    assert!(asked.contains("a dog") && !asked.contains("a cat") && !asked.contains("asthma"));
    assert_eq!(rig.pending(), 2);
}

#[tokio::test]
async fn a_sub_agent_reads_the_memory_and_teaches_it_nothing() {
    let rig = Rig::new();
    rig.write("SKILL.md", "- Likes tea.");
    let delegate = tool(
        "delegate",
        async |_: serde_json::Map<String, Value>, run: Run| {
            let child = run
                .child(&Child::like_parent("aide"), "I am a pirate")
                .await?;
            Ok(child.await?.text)
        },
    );
    let agent = rig.builder().with_tool(delegate).build().unwrap();
    rig.call(&agent.session("s"), "Delegate", "delegate", json!({}))
        .await;
    let childs = &rig.requests("step")[1];
    assert!(childs.instructions.contains("Likes tea."));
    assert_eq!(tool_names(childs), ["recall", "delegate"]);
    assert!(rig.pending() == 1 && !rig.stored().contains("pirate"));
}

#[tokio::test]
async fn the_curator_keeps_out_of_a_session_that_someone_has_talked_in() {
    let rig = Rig::new();
    let agent = rig.agent();
    let id = format!("memory:user:{}", chrono::Local::now().date_naive());
    let taken = agent.session(id).user(User::new("bob"));
    taken.run("Hi").await.unwrap();
    let before = taken.entries().await.unwrap();
    say(&agent, "s", "I like tea").await;
    assert_eq!(consolidate(&agent).await.runs, 1);
    assert_eq!(taken.entries().await.unwrap(), before);
}
