//! A server's folders, and the model that its config names.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use tenon_agent::{
    Agent,
    audit::{self, ReplayOptions},
    setup::{Folders, Setup},
    store::MemoryStore,
};
use tokio::runtime::Runtime;

use super::{MockServer, Reply, Value, json};

/// Only ever waited out by a test that fails.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A user's folder, a working folder, and a model server that the user's config names.
pub struct Sandbox {
    _root: tempfile::TempDir,
    pub home: PathBuf,
    pub work: PathBuf,
    pub server: MockServer,
}

impl Sandbox {
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::with(MockServer::script(replies))
    }

    pub fn with(server: MockServer) -> Self {
        let root = tempfile::tempdir().unwrap();
        let real = root.path().canonicalize().unwrap();
        let home = real.join("home");
        let work = real.join("my 项目");
        fs::create_dir_all(work.join(".git")).unwrap();
        let sandbox = Self {
            _root: root,
            home,
            work,
            server,
        };
        sandbox.configure("");
        sandbox
    }

    /// Writes the user's config: `more` stands inside the preset `main`, from line 6 on.
    pub fn configure(&self, more: &str) {
        let url = self.server.base_url();
        let preset = format!(
            "[models.main]\napi = \"chat-completions\"\nbase_url = \"{url}\"\nname = \"mock\""
        );
        put(
            &self.home.join("config.toml"),
            format!("model = \"main\"\n{preset}\n{more}"),
        );
    }

    /// Writes a file in the working folder.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        put(&self.work.join(path), content);
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.work.join(path)).unwrap_or_default()
    }

    /// Writes a file in the user's `extensions/`.
    pub fn extension(&self, path: &str, content: &str) {
        put(&self.home.join("extensions").join(path), content);
    }

    /// Of this process's variables, it has only `PATH`.
    pub fn setup(&self) -> Setup {
        let variables = |name: &str| std::env::var(name).ok().filter(|_| name == "PATH");
        Setup::new(&self.work, Folders::under(&self.home)).variables(variables)
    }

    /// Does `work` with an agent of its own on the server's store, as another program would.
    pub fn with_agent<T>(&self, work: impl AsyncFnOnce(&Agent) -> T) -> T {
        with_agent(self.setup(), work)
    }

    /// Checks that the extensions would do today what the session's journal says that they did.
    pub fn replays(&self, session: &str) {
        let entries = self.with_agent(async |agent| agent.session(session).entries().await);
        let entries = entries.unwrap();
        assert!(!entries.is_empty());
        let setup = self.setup().store(Arc::new(MemoryStore::new()));
        let report = with_agent(setup, async |agent| {
            let options = ReplayOptions::default().leave_out("command-hooks");
            audit::replay(agent, session, &entries, options).await
        });
        assert!(!report.differs(), "{}", report.render(false));
    }

    /// The role and text of each message of the latest request, less the system prompt.
    pub fn conversation(&self) -> Vec<(String, String)> {
        assert_eq!(self.server.refusals(), [""; 0]);
        conversation(&self.server.requests().pop().unwrap().body)
    }

    /// What the model was last told of its calls.
    pub fn results(&self) -> Vec<String> {
        let results = self
            .conversation()
            .into_iter()
            .filter(|(role, _)| role == "tool");
        results.map(|(_, text)| text).collect()
    }
}

fn with_agent<T>(setup: Setup, work: impl AsyncFnOnce(&Agent) -> T) -> T {
    Runtime::new().unwrap().block_on(async {
        let agent = setup.read().unwrap().build().await.unwrap();
        let result = work(&agent).await;
        agent.shutdown().await;
        result
    })
}

pub fn conversation(body: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| match value {
        Value::Array(parts) => parts
            .iter()
            .filter_map(|part| part["text"].as_str())
            .collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let messages = body["messages"].as_array().unwrap().iter();
    let messages = messages.filter(|message| message["role"] != "system");
    messages
        .map(|m| (text(&m["role"]), text(&m["content"])))
        .collect()
}

pub fn put(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn read_file(path: &str) -> Reply {
    Reply::call("read_file", json!({ "path": path }))
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
