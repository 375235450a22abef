//! A server's questions, as the run's own.

use tenon_core::{Agent, RunOptions};

use crate::support::*;

/// Asks the same twice, and says what it was told.
fn inquisitive() -> Mock {
    Mock::calling(|_, wire| {
        let city = json!({ "type": "string", "enum": ["bj", "sh"], "enumNames": ["北京", "上海"], "default": "bj" });
        let fields = json!({ "age": { "type": "integer" }, "city": city });
        let form = json!({ "type": "object", "properties": fields, "required": ["age"] });
        let params = json!({ "message": "Who are you?", "requestedSchema": form });
        let mut told = Vec::new();
        for id in ["q1", "q2"] {
            wire.send(json!({ "id": id, "method": "elicitation/create", "params": params }));
            told.push(wire.read()?["result"]["content"].clone());
        }
        Some(says(json!(told)))
    })
}

/// Types a line for each question, on the agent that `next` gives, and checks the result.
async fn fill_in(mut next: impl AsyncFnMut() -> Agent) {
    let mut options = RunOptions::default();
    options.attended = true;
    let mut session = next().await.session("s").options(options);
    let mut end = session.run("Go.").await.unwrap();
    for (asked, typed) in [
        ("`s` says: Who are you?", "y"),
        ("age", "old"),
        ("whole number", "30"),
        ("city", "2"),
        ("Who are you?", "y"),
        ("age", "31"),
        ("city", ""),
    ] {
        let request = &end.approvals[0];
        let question = request.question.as_ref().unwrap();
        assert!(question.text.contains(asked), "{question:?}");
        assert_eq!(request.asks[0].by, "mcp");
        session = next().await.session("s");
        let decision = question.read(typed, "ann").unwrap();
        session.decide(&request.id, decision).await.unwrap();
        end = session.resume().await.unwrap();
    }
    let told: Value = serde_json::from_str(&results(&session).await[0]).unwrap();
    assert_eq!(
        told,
        json!([{ "age": 30, "city": "sh" }, { "age": 31, "city": "bj" }])
    );
}

#[tokio::test]
async fn a_form_is_asked_field_by_field_and_the_call_is_sent_once() {
    let mock = inquisitive();
    let rig = Rig::new([go(), done()]);
    let agent = rig.agent(&mock);
    fill_in(async || agent.clone()).await;
    assert_eq!(mock.count("tools/call"), 1);
}

#[tokio::test]
async fn after_a_restart_the_server_gets_the_answers_from_the_journal() {
    let mock = inquisitive();
    let rig = Rig::new([go(), done()]);
    let store = tenon_core::store::MemoryStore::new();
    let restarted = async || {
        let agent = rig.approving(rig.mcp(server(&mock))).store(store.clone());
        agent.build().unwrap()
    };
    fill_in(restarted).await;
}
