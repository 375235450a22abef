use std::{path::PathBuf, sync::Arc};

use serde_json::{Value, json};
use tempfile::TempDir;
use tenon_core::{
    Agent, AgentBuilder, Store,
    journal::Entry,
    point::{ToolGate, Verdict},
    store::{Batch, Filter, Mail, StoreError},
    testing::{ScriptedModel, Turn},
    tool,
};
use tenon_store::SqliteStore;

/// A place for a database, removed with this.
pub struct Scratch {
    pub path: PathBuf,
    pub folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sessions.db");
        Self { path, folder }
    }

    pub fn open(&self) -> SqliteStore {
        SqliteStore::open(&self.path).unwrap()
    }

    /// As another program would open it.
    pub fn sql(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(&self.path).unwrap()
    }

    /// The names in the folder of locks: one for each lease, and one for each store that has any.
    pub fn lock_files(&self) -> usize {
        let locks = self.folder.path().join("sessions.db-locks");
        std::fs::read_dir(locks).unwrap().count()
    }
}

pub fn entry(position: u64, data: Value) -> Entry {
    let record = json!({ "type": "custom", "extension": "test", "kind": "note", "data": data });
    Entry::new(position, 1, serde_json::from_value(record).unwrap())
}

pub fn batch(entries: impl IntoIterator<Item = Entry>) -> Batch {
    let mut batch = Batch::default();
    batch.entries.extend(entries);
    batch
}

pub fn one(position: u64) -> Batch {
    batch([entry(position, json!(position))])
}

pub fn mail(label: &str) -> Mail {
    serde_json::from_value(json!({ "type": "cancel", "run": label })).unwrap()
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct NoArguments {}

/// An agent whose one tool, `deploy`, needs approval.
pub fn agent(store: &Arc<dyn Store>, replies: impl IntoIterator<Item = Turn>) -> AgentBuilder {
    Agent::builder("helper")
        .model(ScriptedModel::new(replies))
        .with_tool(tool("deploy", async |_: NoArguments| Ok("deployed")))
        .on(async |_: &ToolGate| Ok(Verdict::ask("it goes live")))
        .shared_store(store.clone())
}

/// Makes a session with one run, in which the model says `reply`.
pub async fn converse(store: &Arc<dyn Store>, session: &str, reply: Turn) {
    let agent = agent(store, [reply]).build().unwrap();
    agent.session(session).run("Go.").await.unwrap();
}

pub fn deploy() -> Turn {
    Turn::call("deploy", json!({}))
}

/// Sorted.
pub async fn session_ids(store: &dyn Store) -> Vec<String> {
    let sessions = store.sessions(&Filter::default()).await.unwrap();
    let mut ids = Vec::from_iter(sessions.into_iter().map(|session| session.id));
    ids.sort();
    ids
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T, StoreError>, path: &std::path::Path, cause: &str) {
    let Err(StoreError::Failed(message)) = result.map(drop) else {
        panic!("expected a failure with `{cause}`");
    };
    assert!(message.contains(path.to_str().unwrap()), "{message}");
    assert!(message.contains(cause), "{message}");
}
