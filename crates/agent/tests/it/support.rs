use std::{fs, path::PathBuf};

pub use serde_json::json;
pub use tenon_agent::{
    Agent, CallStatus, RunOptions,
    setup::{Folders, Setup},
};

/// An organisation's folder `org`, a user's `home` and a project `work`.
pub struct Machine(tempfile::TempDir);

impl Machine {
    pub fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        machine.write("work/a.txt", "content");
        machine
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn setup(&self) -> Setup {
        let mut folders = Folders::under(self.path("home"));
        folders.organisation = self.path("org");
        Setup::new(self.path("work"), folders).variables(|_| None)
    }

    /// What comes of reading `a.txt`.
    pub async fn reading(&self, agent: &Agent) -> (CallStatus, String) {
        let mut options = RunOptions::default();
        options.folder = Some(self.path("work"));
        let run = agent.standalone(options);
        let result = run
            .call_tool("read_file", json!({ "path": "a.txt" }))
            .await
            .unwrap();
        (result.status, result.content.text().into_owned())
    }
}

pub fn denying(reason: &str) -> String {
    format!(r#"on("tool_gate", |call| #{{ deny: "{reason}" }});"#)
}
