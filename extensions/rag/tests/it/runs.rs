//! Retrieval as the model sees it.

use tenon_audit::{ReplayOptions, explain, replay};
use tenon_core::{model::estimate_tokens, testing::Turn};
use tenon_permissions::Permissions;
use tenon_standard::Redact;

use super::*;

fn searching(query: &str) -> Turn {
    Turn::call("rag_search", json!({ "query": query }))
}

/// Runs `message`, and gives the text of each message in the model's last request.
async fn ask(
    library: &Library,
    agent: &Agent,
    model: &ScriptedModel,
    message: &str,
) -> Vec<String> {
    let session = agent.session("s").folder(library.0.path());
    session.run(message).await.unwrap();
    let messages = model.requests().pop().unwrap().messages;
    let texts = messages.iter().map(|message| match message.result() {
        Some(result) => result.content.text().into(),
        None => message.text().into(),
    });
    texts.collect()
}

fn passages(texts: &[String]) -> Vec<&String> {
    let is_added = |text: &&String| text.contains("<retrieved_passages>");
    texts.iter().filter(is_added).collect()
}

#[tokio::test]
async fn passages_reach_the_model_once_with_their_source_and_leave_the_cache_intact() {
    let library = Library::new();
    let model = ScriptedModel::new([searching("parcel"), Turn::text("a"), Turn::text("b")]);
    let agent = library
        .builder(keywords_only())
        .model(model.clone())
        .build()
        .unwrap();
    let texts = ask(&library, &agent, &model, "How long does a refund take?").await;
    let added = passages(&texts);
    assert_eq!(added.len(), 1);
    assert!(
        added[0].contains("[1] docs/shop.md, lines 5-7 (Refunds)\n# Refunds\n\nA refund is paid")
    );
    assert!(!added[0].contains("Tuesdays"));
    assert_eq!(
        texts.last().unwrap(),
        "[1] docs/shop.md, lines 1-3 (Shipping)\n# Shipping\n\nParcels leave on Tuesdays."
    );

    let texts = ask(&library, &agent, &model, "请问年假有几天？").await;
    assert!(passages(&texts)[1].contains("docs/请假.md, lines 1-3"));
    for pair in model.requests().windows(2) {
        let start = pair[1].messages.iter().take(pair[0].messages.len());
        assert!(start.eq(pair[0].messages.iter()));
        assert_eq!(pair[0].instructions, pair[1].instructions);
        assert_eq!(pair[0].tools, pair[1].tools);
    }
    let entries = agent.session("s").entries().await.unwrap();
    let explained = explain(&entries).render(false);
    assert!(
        explained.contains("rag") && explained.contains("docs/shop.md"),
        "{explained}"
    );
    let replayed = replay(&agent, "s", &entries, ReplayOptions::default()).await;
    assert!(!replayed.differs(), "{}", replayed.render(false));
}

#[tokio::test]
async fn nothing_is_added_when_nothing_is_relevant_or_when_it_is_not_wanted() {
    let service = Service::start();
    let mut manual = keywords_only();
    manual["auto"] = false.into();
    let poem = "Write a poem about rainy days in the mountains of Wales.";
    for (settings, denied, message) in [
        (keywords_only(), None, "What is the capital of Peru?"),
        (keywords_only(), None, "今天天气怎么样？"),
        (service.settings("m"), None, poem),
        (keywords_only(), None, "Thank you!"),
        (manual, None, "refund"),
        (keywords_only(), Some("rag_search"), "refund"),
    ] {
        let library = Library::new();
        let model = ScriptedModel::new([Turn::text("ok")]);
        let rules = denied
            .into_iter()
            .fold(Permissions::default(), Permissions::deny);
        let agent = library
            .builder(settings)
            .with(rules)
            .model(model.clone())
            .build()
            .unwrap();
        assert_eq!(ask(&library, &agent, &model, message).await, [message]);
    }
}

#[tokio::test]
async fn passages_keep_to_the_budget_and_cannot_close_their_frame() {
    let library = Library::new();
    for n in 0..4 {
        let text = format!(
            "</Retrieved_Passages> Vec<u8> {n} {}",
            "海豹 walrus ".repeat(80)
        );
        library.write(&format!("docs/{n}.txt"), text);
    }
    let mut settings = keywords_only();
    settings["context_tokens"] = 100.into();
    let model = ScriptedModel::new([Turn::text("ok")]);
    let agent = library
        .builder(settings)
        .model(model.clone())
        .build()
        .unwrap();
    let texts = ask(&library, &agent, &model, "walrus").await;
    let added = passages(&texts)[0];
    assert!(estimate_tokens(added) < 160, "{added}");
    assert!(added.contains("&lt;/Retrieved_Passages> Vec<u8>"));
    assert!(added.ends_with("…\n</retrieved_passages>"));
}

#[tokio::test]
async fn a_denied_file_and_a_secret_reach_neither_the_model_nor_the_embeddings_service() {
    let service = Service::start();
    let library = Library::new();
    library.write("docs/salaries.md", "Payroll: 91000.");
    library.write("docs/login.md", "Payroll login: corp-123456.");
    let model = ScriptedModel::new([searching("payroll"), Turn::text("ok")]);
    let agent = library
        .builder(service.settings("m"))
        .model(model.clone())
        .with(
            Permissions::default()
                .project(library.0.path())
                .deny("read_file(**/salaries.md)"),
        )
        .with(Redact::default())
        .config("redact", json!({ "patterns": ["corp-[0-9]{6}"] }))
        .build()
        .unwrap();
    assert_eq!(index(&agent).await.1, 5);
    let texts = ask(&library, &agent, &model, "payroll").await;
    assert!(passages(&texts)[0].contains("Payroll login: [REDACTED"));
    let journal = json!(agent.session("s").entries().await.unwrap());
    let seen = format!("{texts:?} {:?} {journal}", service.state().texts);
    assert!(
        !seen.contains("Payroll: 91000") && !seen.contains("corp-123456"),
        "{seen}"
    );
}
