use std::{
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
};

pub use serde_json::{Value, json};
use tenon_core::{
    Agent, AgentBuilder, RunOptions, ToolResult,
    testing::{ScriptedModel, Turn},
};
use tenon_permissions::Permissions;
use tenon_sandbox::Sandbox;
use tenon_workspace::Workspace;

/// A repository to work in, and Tenon's own folder beside it.
pub struct Project {
    _root: tempfile::TempDir,
    pub work: PathBuf,
    pub home: PathBuf,
    /// `[ext.sandbox]`.
    pub settings: Value,
    /// `[ext.permissions]`.
    pub rules: Value,
}

impl Project {
    pub fn new(settings: Value) -> Self {
        let root = tempfile::tempdir().unwrap();
        let real = root.path().canonicalize().unwrap();
        let work = real.join("my 项目");
        let home = real.join("home");
        fs::create_dir_all(work.join(".git")).unwrap();
        put(&home.join("config.toml"), "private");
        Self {
            _root: root,
            work,
            home,
            settings,
            rules: json!({}),
        }
    }

    pub fn write(&self, path: &str, content: &str) {
        put(&self.work.join(path), content);
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.work.join(path)).unwrap()
    }

    pub fn agent(&self, model: ScriptedModel) -> AgentBuilder {
        Agent::builder("test")
            .model(model)
            .with(Workspace::default())
            .with(Permissions::default().protect(&self.home))
            .with(Sandbox::default())
            .config("sandbox", self.settings.clone())
            .config("permissions", self.rules.clone())
    }

    async fn call(&self, tool: &str, args: Value) -> ToolResult {
        let agent = self.agent(ScriptedModel::new([])).build().unwrap();
        let mut options = RunOptions::default();
        options.folder = Some(self.work.clone());
        let run = agent.standalone(options);
        run.call_tool(tool, args).await.unwrap()
    }

    pub async fn code(&self, language: &str, code: &str) -> ToolResult {
        let args = json!({ "language": language, "code": code });
        self.call("code_interpreter", args).await
    }

    pub async fn bash(&self, command: &str) -> ToolResult {
        self.call("bash", json!({ "command": command })).await
    }
}

/// A model that makes this call, and then answers.
pub fn calling(tool: &str, args: Value) -> ScriptedModel {
    ScriptedModel::new([Turn::call(tool, args), Turn::text("ok")])
}

pub fn put(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[track_caller]
pub fn succeeds(result: ToolResult) -> String {
    assert!(!result.is_error, "{result:?}");
    result.content.text().into_owned()
}

#[track_caller]
pub fn fails(result: ToolResult, part: &str) -> String {
    let text = result.content.text().into_owned();
    assert!(
        result.is_error && text.contains(part),
        "no {part:?} in {result:?}"
    );
    text
}

/// A line that says `reached` if it can connect to the listener.
pub fn visit(listener: &TcpListener) -> String {
    let port = listener.local_addr().unwrap().port();
    format!("exec 3<>/dev/tcp/127.0.0.1/{port} && echo reached")
}
