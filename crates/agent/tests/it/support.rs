use std::{fs, path::PathBuf};

pub use serde_json::{Value, json};
pub use tenon_agent::{
    Agent, CallStatus, RunOptions,
    models::testing::{MockServer, Reply},
    setup::{Folders, Setup},
};

/// An organisation's folder `org`, a user's `home` and a project `work`.
pub struct Machine {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Machine {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let machine = Self {
            root: folder.path().canonicalize().unwrap(),
            _folder: folder,
        };
        machine.write("work/a.txt", "content");
        machine
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes the user's config: `more` stands inside the preset `main`, from line 6 on.
    pub fn configure(&self, server: &MockServer, more: &str) {
        let url = server.base_url();
        let preset = format!("api = \"chat-completions\"\nbase_url = \"{url}\"\nname = \"mock\"");
        let config = format!("model = \"main\"\n[models.main]\n{preset}\n{more}");
        self.write("home/config.toml", config);
    }

    pub fn setup(&self) -> Setup {
        let mut folders = Folders::under(self.path("home"));
        folders.organisation = self.path("org");
        Setup::new(self.path("work"), folders).variables(|_| None)
    }

    pub fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.folder = Some(self.path("work"));
        options
    }

    /// Sends a message in the session `s`, and gives the answer.
    pub async fn run(&self, agent: &Agent) -> String {
        let session = agent.session("s").options(self.options());
        let end = session.run("Go.").await.unwrap();
        assert_eq!(end.outcome, tenon_agent::Outcome::Done, "{end:?}");
        end.text
    }

    /// Calls a tool with no model.
    pub async fn call(&self, agent: &Agent, tool: &str, args: Value) -> (CallStatus, String) {
        let run = agent.standalone(self.options());
        let result = run.call_tool(tool, args).await.unwrap();
        (result.status, result.content.text().into_owned())
    }

    /// What comes of reading `a.txt`.
    pub async fn reading(&self, agent: &Agent) -> (CallStatus, String) {
        self.call(agent, "read_file", json!({ "path": "a.txt" }))
            .await
    }
}

pub async fn build(setup: &Setup) -> Agent {
    setup.read().unwrap().build().await.unwrap()
}

/// Checks that `setup` gives no usable agent, for a reason of one line that has all of `texts`.
pub async fn assert_refused(setup: &Setup, texts: &[&str]) {
    let built = async { setup.read()?.build().await };
    let error = match built.await {
        Err(error) => error.to_string(),
        Ok(agent) => match agent.model(agent.default_preset()) {
            Err(error) => error.to_string(),
            Ok(_) => panic!("no error with {texts:?}"),
        },
    };
    assert_eq!(error.lines().count(), 1, "{error}");
    for text in texts {
        assert!(error.contains(text), "no {text:?} in {error:?}");
    }
}

/// The body of the latest request.
pub fn last_request(server: &MockServer) -> Value {
    assert_eq!(server.refusals(), [""; 0]);
    server.requests().pop().unwrap().body
}

/// What a request tells the model of its calls.
pub fn results(request: &Value) -> Vec<String> {
    let messages = request["messages"].as_array().unwrap().iter();
    messages
        .filter(|message| message["role"] == "tool")
        .map(|message| message["content"].as_str().unwrap().to_owned())
        .collect()
}

pub fn denying(reason: &str) -> String {
    format!(r#"on("tool_gate", |call| #{{ deny: "{reason}" }});"#)
}

pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}
