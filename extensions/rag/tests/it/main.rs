#![allow(clippy::unwrap_used, clippy::panic, missing_docs)]

mod documents;
mod formats;
mod indexing;
mod runs;
#[allow(dead_code, reason = "the program's tests use the rest")]
mod service;

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;
use tenon_core::{Agent, AgentBuilder, RunOptions, testing::ScriptedModel};
use tenon_rag::{
    Corpus, Found, RAG_SEARCH, Rag,
    index::{Environment, Place, Updated, Viewer},
};

use self::service::Service;

/// A working folder with three documents in `docs`.
struct Library(TempDir);

impl Library {
    fn new() -> Self {
        let library = Self(tempfile::tempdir().unwrap());
        let shop = "# Shipping\n\nParcels leave on Tuesdays.\n\n# Refunds\n\nA refund is paid within 30 days of a return.\n";
        library.write("docs/shop.md", shop);
        library.write("docs/garage.txt", "Car repair: book a car at the garage.");
        library.write("docs/请假.md", "# 年假\n\n员工每年有十五天带薪年假。\n");
        library
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path("docs")).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// An agent with `settings` as its `[ext.rag]`.
    fn builder(&self, settings: Value) -> AgentBuilder {
        let environment = Environment::new(self.path("cache")).variables(|_| None);
        Agent::builder("test")
            .model(ScriptedModel::new([]))
            .with_context_provider(Rag::new([self.path("docs")]).environment(environment))
            .config("rag", settings)
    }
}

fn keywords_only() -> Value {
    json!({ "embeddings": { "enabled": false } })
}

/// Reads and embeds what changed. It also gives how many passages were embedded.
async fn index(agent: &Agent) -> (Updated, usize) {
    let (host, corpus) = agent.contributions::<Corpus>().next().unwrap();
    let viewer = Viewer::new(host, RunOptions::default(), RAG_SEARCH);
    let updated = corpus.index().update(|_| {}).await.unwrap();
    let embedded = corpus.index().embed(&viewer, |_| {}).await.unwrap();
    assert_eq!(corpus.index().unembedded(&viewer).await.unwrap(), 0);
    (updated, embedded)
}

async fn search(agent: &Agent, query: &str) -> Found {
    let (_, corpus) = agent.contributions::<Corpus>().next().unwrap();
    let run = agent.standalone(RunOptions::default());
    corpus.search(&run, query, None).await.unwrap()
}

/// Each hit's file name, place and text.
async fn found(agent: &Agent, query: &str) -> Vec<(String, Place, String)> {
    let hits = search(agent, query).await.hits.into_iter().map(|hit| {
        let name = hit.path.file_name().unwrap().to_string_lossy().into();
        (name, hit.passage.place.unwrap(), hit.passage.text)
    });
    hits.collect()
}
