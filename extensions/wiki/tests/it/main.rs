//! The wiki, on a vault as Obsidian writes one.
#![allow(clippy::unwrap_used, clippy::panic, missing_docs)]

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;
use tenon_audit::{ReplayOptions, explain, replay};
use tenon_core::{
    Agent, AgentBuilder, Decision, Outcome, RunOptions, Session,
    testing::{ScriptedModel, Turn},
};
use tenon_permissions::Permissions;
use tenon_wiki::{
    Wiki,
    index::{Embeddings, Environment},
};

/// A working folder with a wiki in `vault`.
struct Notes {
    folder: TempDir,
    /// A `deny` rule for its agents.
    denied: Option<&'static str>,
}

impl Notes {
    fn new() -> Self {
        let notes = Self {
            folder: tempfile::tempdir().unwrap(),
            denied: None,
        };
        let apollo = "\u{feff}---\r\naliases: [Moonshot, 登月]\r\ntags: [project/space]\r\n---\r\n\
                  # Launch\r\nThe launch window opens in March. See [[budget#Fuel|the costs]].\r\n# Crew\r\nThree. ^crew\r\n";
        notes.write("vault/Projects/Apollo.md", apollo);
        notes.write(
            "vault/Budget.md",
            "Money is tight. #finance\n\n## Fuel\n![[chart.png]]\n",
        );
        notes.write(
            "vault/首页.md",
            "从这里开始：[[Moonshot]]、[[Apollo#^crew]] 和 [预算](Budget.md)。\n",
        );
        notes.write("vault/files/chart.png", b"\x89PNG");
        notes.write("vault/.obsidian/notes.md", "launch [[nowhere]]");
        notes
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn builder(&self, model: &ScriptedModel) -> AgentBuilder {
        let wiki = Wiki::new(self.path("vault"))
            .embeddings(Embeddings::off())
            .environment(Environment::new(self.path("cache")));
        let builder = Agent::builder("test").model(model.clone());
        let rules = self
            .denied
            .into_iter()
            .fold(Permissions::default(), Permissions::deny);
        builder.with(rules).with_context_provider(wiki)
    }

    fn session(&self, agent: &Agent) -> Session {
        agent.session("s").folder(self.folder.path())
    }

    /// Calls a tool of a new agent, which knows only what is on disk and approves everything.
    async fn call(&self, tool: &str, args: Value) -> Result<String, String> {
        let builder = self.builder(&ScriptedModel::new([]));
        let agent = builder
            .approver(async |_| Some(Decision::approve("me")))
            .build()
            .unwrap();
        let mut options = RunOptions::default();
        options.folder = Some(self.folder.path().into());
        let result = agent
            .standalone(options)
            .call_tool(tool, args)
            .await
            .unwrap();
        let text = result.content.text().into();
        if result.is_error { Err(text) } else { Ok(text) }
    }

    async fn page(&self, name: &str) -> Result<String, String> {
        self.call("wiki_read", json!({ "page": name })).await
    }

    /// The names of the pages that a search finds.
    async fn pages(&self, query: &str) -> Vec<String> {
        let found = self
            .call("wiki_search", json!({ "query": query }))
            .await
            .unwrap();
        let sources = found
            .lines()
            .filter_map(|line| line.split_once("] [[")?.1.split_once("]]"));
        sources.map(|(name, _)| name.to_owned()).collect()
    }
}

fn last_message(model: &ScriptedModel) -> String {
    let messages = model.requests().pop().unwrap().messages;
    messages.iter().last().unwrap().text().into()
}

#[tokio::test]
async fn the_best_page_and_its_neighbours_reach_the_model_and_an_outside_edit_shows_at_the_next_run()
 {
    let notes = Notes::new();
    let model = ScriptedModel::from_fn(|_| Turn::text("ok"));
    let agent = notes.builder(&model).build().unwrap();
    let ask = async |message: &str| {
        notes.session(&agent).run(message).await.unwrap();
        last_message(&model)
    };
    let added = ask("When does the launch window open?").await;
    for part in [
        "<wiki_pages>",
        "[1] [[Projects/Apollo]]",
        "opens in March",
        "- [[Budget]]: Money is tight.",
        "- [[首页]]: 从这里开始",
    ] {
        assert!(added.contains(part), "{part}: {added}");
    }
    notes.write(
        "vault/Projects/Apollo.md",
        "The launch window opens in July.",
    );
    assert!(
        ask("When does the launch window open?")
            .await
            .contains("opens in July")
    );
    assert_eq!(ask("Who wrote Hamlet?").await, "Who wrote Hamlet?");
    let requests = model.requests();
    let start = requests[2].messages.iter().take(requests[0].messages.len());
    assert!(start.eq(requests[0].messages.iter()));
    assert_eq!(requests[2].instructions, requests[0].instructions);
    let entries = notes.session(&agent).entries().await.unwrap();
    assert!(explain(&entries).render(false).contains("Projects/Apollo"));
    let replayed = replay(&agent, "s", &entries, ReplayOptions::default()).await;
    assert!(!replayed.differs(), "{}", replayed.render(false));
}

#[tokio::test]
async fn a_large_wiki_is_linked_alike_from_what_an_earlier_run_kept_and_edits_show() {
    let notes = Notes::new();
    for n in 0..100 {
        notes.write(&format!("vault/{n}/index.md"), "Empty.");
    }
    notes.write("vault/7/Note.md", "[[index]]");
    assert_eq!(notes.pages("登月").await[0], "Projects/Apollo");
    let index = fs::read_dir(notes.path("cache/index")).unwrap();
    let kept = index.last().unwrap().unwrap().path().join("pages.json");
    assert!(kept.is_file());
    assert_eq!(notes.pages("tag:finance").await, ["Budget"]);
    assert!(notes.page("7/index").await.unwrap().contains("[[7/Note]]"));

    notes.write("vault/7/Note.md", "[[8/index]]");
    assert!(!notes.page("7/index").await.unwrap().contains("[[7/Note]]"));
    fs::write(&kept, "damaged").unwrap();
    assert!(notes.page("8/index").await.unwrap().contains("[[7/Note]]"));
}

#[tokio::test]
async fn pages_are_found_by_name_alias_tag_and_words() {
    let notes = Notes::new();
    assert_eq!(notes.pages("budget").await[0], "Budget");
    assert_eq!(notes.pages("登月").await, ["Projects/Apollo"]);
    assert_eq!(notes.pages("tag:project").await, ["Projects/Apollo"]);
    assert_eq!(notes.pages("fuel #finance").await, ["Budget"]);
    assert_eq!(notes.pages("从哪里开始").await, ["首页"]);
    assert_eq!(notes.pages("tag:none fuel").await, [""; 0]);
}

#[tokio::test]
async fn a_page_is_read_with_its_backlinks_whole_or_by_section() {
    let notes = Notes::new();
    let links = "\n\nLinks to: [[Budget]]\nBacklinks: [[首页]]";
    for name in ["apollo", "Projects/Apollo.md", "[[moonshot|x]]"] {
        let page = notes.page(name).await.unwrap();
        assert!(
            page.starts_with("[[Projects/Apollo]]\n\n---\naliases") && page.ends_with(links),
            "{page}"
        );
    }
    assert_eq!(
        notes.page("Apollo#crew").await.unwrap(),
        format!("[[Projects/Apollo]]\n\n# Crew\nThree. ^crew{links}")
    );
    notes.write("outside.md", "private");
    for (name, said) in [
        ("Apolo", "nearest name is [[Projects/Apollo]]"),
        ("../outside", "no page"),
        ("chart.png", "attachment"),
    ] {
        assert!(notes.page(name).await.unwrap_err().contains(said), "{name}");
    }
    notes.write("vault/Long.md", "a line of some length\n".repeat(2000));
    assert!(
        notes
            .page("Long")
            .await
            .unwrap()
            .contains("Read on with offset 1091.")
    );
}

#[tokio::test]
async fn a_write_waits_for_approval_with_a_diff_and_is_then_found() {
    let notes = Notes::new();
    let write = json!({ "page": "Moonshot", "content": "Lunch is [[Soup]].", "append": true });
    let model = ScriptedModel::new([
        Turn::call("wiki_write", write),
        Turn::call("wiki_search", json!({ "query": "lunch" })),
        Turn::text("ok"),
    ]);
    let session = notes.session(&notes.builder(&model).build().unwrap());
    let before = notes.read("vault/Projects/Apollo.md");
    let end = session.run("Go on.").await.unwrap();
    assert_eq!(end.outcome, Outcome::Waiting);
    assert_eq!(notes.read("vault/Projects/Apollo.md"), before);
    let waiting = &end.approvals[0];
    let diff = waiting.effects.preview.as_ref().unwrap();
    assert!(
        diff.contains("+Lunch is") && !diff.contains('\u{feff}'),
        "{diff}"
    );
    session
        .decide(&waiting.id, Decision::approve("me"))
        .await
        .unwrap();
    session.resume().await.unwrap();
    assert_eq!(
        notes.read("vault/Projects/Apollo.md"),
        before + "Lunch is [[Soup]].\r\n"
    );
    let history = session.history().await.unwrap();
    let results = history.iter().filter_map(|message| message.result());
    let results: Vec<_> = results.map(|result| result.content.text()).collect();
    assert_eq!(
        results[0],
        "Changed `Projects/Apollo.md`. These links lead to no page yet: [[Soup]]."
    );
    assert!(results[1].starts_with("[1] [[Projects/Apollo]]"));
}

#[tokio::test]
async fn a_write_stays_among_the_wikis_pages() {
    let notes = Notes::new();
    notes.write("elsewhere/kept.md", "kept");
    std::os::unix::fs::symlink("../elsewhere", notes.path("vault/door")).unwrap();
    std::os::unix::fs::symlink("../elsewhere/kept.md", notes.path("vault/kept.md")).unwrap();
    let write = async |page: &str| {
        notes
            .call("wiki_write", json!({ "page": page, "content": "new" }))
            .await
    };
    let absolute = notes.path("elsewhere/x");
    for page in [
        "../x",
        "door/x",
        "kept",
        ".obsidian/x",
        "a#b",
        "",
        absolute.to_str().unwrap(),
    ] {
        write(page).await.unwrap_err();
    }
    notes.page("kept").await.unwrap_err();
    assert_eq!(fs::read_dir(notes.path("elsewhere")).unwrap().count(), 1);
    assert_eq!(notes.read("elsewhere/kept.md"), "kept");
    write("会议/v1.2 notes").await.unwrap();
    assert_eq!(notes.read("vault/会议/v1.2 notes.md"), "new");
}

#[tokio::test]
async fn a_page_that_a_rule_denies_shows_nowhere() {
    let mut notes = Notes::new();
    notes.denied = Some("read_file(**/Budget.md)");
    let model = ScriptedModel::new([Turn::text("ok")]);
    let agent = notes.builder(&model).build().unwrap();
    notes.session(&agent).run("launch window").await.unwrap();
    let added = last_message(&model);
    assert!(added.contains("March") && !added.contains("tight"));
    assert!(!notes.pages("Budget").await.contains(&"Budget".into()));
    notes.page("Budget").await.unwrap_err();
    let write = json!({ "page": "Budget", "content": "" });
    notes.call("wiki_write", write).await.unwrap_err();
}
