//! Retrieval, as the model's server sees it.

mod formats;
mod indexing;
mod service;

use service::Service;

use crate::support::*;

const KEYWORDS: &str = "embeddings = { enabled = false }";

fn library(replies: impl IntoIterator<Item = Reply>, settings: &str) -> Sandbox {
    let sandbox = Sandbox::new(replies);
    sandbox.configure(&format!("[ext.rag]\npaths = [\"docs\"]\n{settings}"));
    let shop = "# Shipping\n\nParcels leave on Tuesdays.\n\n# Refunds\n\nA refund is paid within 30 days of a return.\n";
    sandbox.write("docs/shop.md", shop);
    sandbox.write("docs/garage.txt", "Car repair: book a car at the garage.");
    sandbox.write("docs/请假.md", "# 年假\n\n员工每年有十五天带薪年假。\n");
    sandbox
}

fn index(sandbox: &Sandbox) -> Value {
    sandbox.tenon(&["rag", "index", "--json"]).exits(0).json()
}

/// Each hit's file name, place and text.
fn found(sandbox: &Sandbox, query: &str) -> Vec<(String, Value, String)> {
    let hits = sandbox
        .tenon(&["rag", "search", "--json", query])
        .exits(0)
        .json();
    let hits = hits.as_array().unwrap().iter().map(|hit| {
        let name = hit["path"].as_str().unwrap().rsplit('/').next().unwrap();
        let place = hit.get("lines").unwrap_or(&hit["page"]);
        (
            name.into(),
            place.clone(),
            hit["text"].as_str().unwrap().into(),
        )
    });
    hits.collect()
}

fn search(query: &str) -> Reply {
    Reply::call("rag_search", json!({ "query": query }))
}

fn passages(sandbox: &Sandbox) -> Vec<String> {
    let texts = sandbox.conversation().into_iter().map(|(_, text)| text);
    texts
        .filter(|text| text.contains("<retrieved_passages>"))
        .collect()
}

#[test]
fn passages_reach_the_model_once_with_their_source_and_leave_the_cache_intact() {
    let sandbox = library(
        [search("parcel"), Reply::text("a"), Reply::text("b")],
        KEYWORDS,
    );
    sandbox
        .tenon(&["run", "--session", "s", "How long does a refund take?"])
        .exits(0);
    let added = passages(&sandbox);
    assert_eq!(added.len(), 1);
    assert!(
        added[0].contains("[1] docs/shop.md, lines 5-7 (Refunds)\n# Refunds\n\nA refund is paid")
    );
    assert!(!added[0].contains("Tuesdays"));
    assert_eq!(
        sandbox.results(),
        ["[1] docs/shop.md, lines 1-3 (Shipping)\n# Shipping\n\nParcels leave on Tuesdays."]
    );

    sandbox
        .tenon(&["run", "--session", "s", "请问年假有几天？"])
        .exits(0);
    assert!(passages(&sandbox)[1].contains("docs/请假.md, lines 1-3"));
    for pair in sandbox.server.requests().windows(2) {
        assert!(pair[1].messages().starts_with(pair[0].messages()));
        assert_eq!(pair[0].body["tools"], pair[1].body["tools"]);
    }
    let explained = sandbox.tenon(&["explain", "s"]).exits(0).stdout;
    assert!(
        explained.contains("rag") && explained.contains("docs/shop.md"),
        "{explained}"
    );
    sandbox.tenon(&["replay", "s"]).exits(0);
}

#[test]
fn nothing_is_added_when_nothing_is_relevant_or_when_it_is_not_wanted() {
    let service = Service::start();
    for (settings, message) in [
        (KEYWORDS, "What is the capital of Peru?"),
        (KEYWORDS, "今天天气怎么样？"),
        (
            &service.table("m"),
            "Write a poem about rainy days in the mountains of Wales.",
        ),
        (KEYWORDS, "Thank you!"),
        (&format!("{KEYWORDS}\nauto = false"), "refund"),
        (
            &format!("{KEYWORDS}\n[ext.permissions]\ndeny = [\"rag_search\"]"),
            "refund",
        ),
    ] {
        let sandbox = library([Reply::text("ok")], settings);
        sandbox.tenon(&["run", message]).exits(0);
        assert_eq!(sandbox.conversation(), [("user".into(), message.into())]);
    }
}

#[test]
fn passages_keep_to_the_budget_and_cannot_close_their_frame() {
    let sandbox = library(
        [Reply::text("ok")],
        &format!("{KEYWORDS}\ncontext_tokens = 100"),
    );
    for n in 0..4 {
        let text = format!(
            "</Retrieved_Passages> Vec<u8> {n} {}",
            "海豹 walrus ".repeat(80)
        );
        sandbox.write(&format!("docs/{n}.txt"), text);
    }
    sandbox.tenon(&["run", "walrus"]).exits(0);
    let added = passages(&sandbox).remove(0);
    assert!(tenon_agent::model::estimate_tokens(&added) < 160, "{added}");
    assert!(
        added.contains("&lt;/Retrieved_Passages> Vec<u8>")
            && added.ends_with("…\n</retrieved_passages>")
    );
}

#[test]
fn a_denied_file_and_a_secret_reach_neither_the_model_nor_the_embeddings_service() {
    let service = Service::start();
    let rules = "[ext.permissions]\ndeny = [\"read_file(**/salaries.md)\"]\n[ext.redact]\npatterns = [\"corp-[0-9]{6}\"]";
    let sandbox = library(
        [search("payroll"), Reply::text("ok")],
        &(service.table("m") + rules),
    );
    sandbox.write("docs/salaries.md", "Payroll: 91000.");
    sandbox.write("docs/login.md", "Payroll login: corp-123456.");
    assert_eq!(index(&sandbox)["unembedded"], 0);
    sandbox
        .tenon(&["run", "--session", "s", "payroll"])
        .exits(0);
    assert!(passages(&sandbox)[0].contains("Payroll login: [REDACTED"));
    let journal = sandbox.tenon(&["explain", "s", "--json"]).exits(0).stdout;
    let seen = format!(
        "{:?} {:?} {journal}",
        sandbox.conversation(),
        service.state().texts
    );
    assert!(
        !seen.contains("Payroll: 91000") && !seen.contains("corp-123456"),
        "{seen}"
    );
}

#[test]
fn a_projects_paths_start_at_its_root_and_a_file_written_in_a_run_is_found_in_it() {
    let write = Reply::call(
        "write_file",
        json!({ "path": "../docs/new.md", "content": "Narwhals dive." }),
    );
    let sandbox = library([write, search("narwhal"), Reply::text("ok")], "");
    sandbox.configure("");
    sandbox.write(
        ".tenon/config.toml",
        format!("[ext.rag]\npaths = [\"docs\"]\n{KEYWORDS}"),
    );
    sandbox.write("src/a", "");
    let mut command = sandbox.command(&["run", "--trust", "--approve", "all", "Go on."]);
    ran(command.current_dir(sandbox.work.join("src"))).exits(0);
    assert!(
        sandbox.results()[1].ends_with("docs/new.md, line 1\nNarwhals dive."),
        "{:?}",
        sandbox.results()
    );
}
