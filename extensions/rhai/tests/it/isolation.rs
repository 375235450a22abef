use serde_json::json;
use tokio::task::JoinSet;

use crate::support::*;

#[tokio::test]
async fn every_call_starts_from_the_variables_as_loaded() {
    let agent = agent(
        r#"
        let count = 0;
        let bump = || count += 1;
        let table = #{ bumps: [bump], seen: [] };
        const BUMP = bump;
        fn through_constant() { let f = BUMP; f.call(); }
        count = 10;
        command("x", "", || {
            bump.call();
            let inner = table.bumps[0];
            inner.call();
            through_constant();
            table.seen.push(count);
            table.seen
        });
        "#,
    );
    for session in ["a", "b", "a"] {
        assert_eq!(say(&agent, session, "x").await, "[12]");
    }
}

#[tokio::test]
async fn constants_and_functions_work_inside_hooks() {
    let agent = agent(
        r#"
        const WORDS = ["old"];
        const WORDS = ["rm", "dd"];
        fn first() { WORDS[0] }
        const FIRST = first();
        fn is_risky(command) { WORDS.some(|word| command.starts_with(word)) }
        fn check(call) { if is_risky(call.args.command) { #{ ask: global::FIRST } } }
        on("tool_gate", check);
        on("tool_gate", |call| if later(call.args.command) == FIRST { #{ deny: WORDS[1] } });
        fn later(text) { text.sub_string(0, 2) }
        "#,
    );
    assert_eq!(gate(&agent, "rm x").await.unwrap(), ["ask", "deny"]);
    assert_eq!(gate(&agent, "dd x").await.unwrap(), ["ask"]);
    assert_eq!(gate(&agent, "ls").await.unwrap(), [""; 0]);
}

#[tokio::test]
async fn a_closure_may_capture_itself() {
    let agent = agent(
        r#"
        let sum; sum = |n| if n == 0 { 0 } else { n + call(sum, n - 1) };
        command("x", "", || call(sum, 4));
        "#,
    );
    assert_eq!(say(&agent, "a", "x").await, "10");
    assert_eq!(say(&agent, "b", "x").await, "10");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn calls_side_by_side_neither_race_nor_lose_an_update() {
    let agent = agent(
        r#"
        let own = [];
        tool("t", "", #{ type: "object" }, |args| {
            for _n in 0..50 { own.push(args.id); }
            for _n in 0..5 { state_update("agent", "n", |n| (n ?? 0) + 1); }
            own.len() == 50 && own.all(|id| id == args.id)
        });
        command("x", "", || state_get("agent", "n"));
        "#,
    );
    let mut calls = JoinSet::new();
    for id in 0..16 {
        let agent = agent.clone();
        calls.spawn(async move { call(&agent, "t", json!({ "id": id })).await });
    }
    for result in calls.join_all().await {
        assert_eq!(result.content.text(), "true");
    }
    assert_eq!(say(&agent, "s", "x").await, "80");
}

#[tokio::test]
async fn two_agents_from_one_script_share_nothing() {
    let script = script(r#"const WORD = config().word; command("x", "", || WORD);"#);
    let build = |word| {
        bare()
            .with(script.clone())
            .config("demo", json!({ "word": word }))
            .build()
    };
    let a = build("a").unwrap();
    let b = build("b").unwrap();
    assert_eq!(say(&a, "s", "x").await, "a");
    assert_eq!(say(&b, "s", "x").await, "b");
}
