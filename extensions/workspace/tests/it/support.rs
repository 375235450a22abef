use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::Value;
use tempfile::TempDir;
use tenon_core::{
    Agent, AgentBuilder, RunOptions, Session, ToolResult,
    testing::{ScriptedModel, Turn},
};
use tenon_kit::point::{MayRead, MayReadReply};
pub use tenon_text::encoding_rs;
use tenon_workspace::Workspace;

/// A working folder, `project`, with room beside it for what is outside.
pub struct Project {
    _all: TempDir,
    pub folder: PathBuf,
    pub outside: PathBuf,
    agent: Agent,
}

pub fn builder(model: &ScriptedModel) -> AgentBuilder {
    Agent::builder("test")
        .model(model.clone())
        .with(Workspace::default())
}

/// A model that makes these calls in one message, and then answers.
pub fn calling<const N: usize>(calls: [(&str, Value); N]) -> ScriptedModel {
    let calls = calls.into_iter().map(|(name, args)| Turn::call(name, args));
    ScriptedModel::new([calls.fold(Turn::default(), Turn::and), Turn::text("Done.")])
}

pub fn hiding_secrets(builder: AgentBuilder) -> AgentBuilder {
    builder.on(async |file: &MayRead| {
        let is_secret = file.path.to_string_lossy().contains("secret");
        Ok(is_secret.then(|| MayReadReply::deny("it is secret")))
    })
}

impl Project {
    pub fn new() -> Self {
        Self::with(|builder| builder)
    }

    pub fn with(change: impl FnOnce(AgentBuilder) -> AgentBuilder) -> Self {
        Self::of(change(builder(&ScriptedModel::new([]))))
    }

    pub fn of(builder: AgentBuilder) -> Self {
        let all = tempfile::tempdir().unwrap();
        let outside = all.path().canonicalize().unwrap();
        let folder = outside.join("project");
        fs::create_dir(&folder).unwrap();
        Self {
            _all: all,
            folder,
            outside,
            agent: builder.build().unwrap(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn link(&self, name: &str, target: impl AsRef<Path>) -> &Self {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
        self
    }

    pub fn fifo(&self, name: &str) -> &Self {
        let made = std::process::Command::new("mkfifo")
            .arg(self.path(name))
            .status();
        assert!(made.unwrap().success());
        self
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn session(&self) -> Session {
        self.agent.session("s").folder(&self.folder)
    }

    /// Runs the model's script, and gives its calls' results.
    pub async fn results(&self) -> Vec<ToolResult> {
        self.session().run("Go.").await.unwrap();
        let history = self.session().history().await.unwrap();
        history
            .iter()
            .filter_map(|message| message.result().cloned())
            .collect()
    }

    /// Every result is checked against the size limit here.
    pub async fn call(&self, tool: &str, args: Value) -> ToolResult {
        let mut options = RunOptions::default();
        options.folder = Some(self.folder.clone());
        let result = self
            .agent
            .standalone(options)
            .call_tool(tool, args)
            .await
            .unwrap();
        assert!(result.content.text().len() < 48_000);
        result
    }

    pub async fn ok(&self, tool: &str, args: Value) -> String {
        let result = self.call(tool, args).await;
        assert!(!result.is_error, "{result:?}");
        result.content.text().into_owned()
    }

    pub async fn error(&self, tool: &str, args: Value) -> String {
        let result = self.call(tool, args).await;
        assert!(result.is_error, "{result:?}");
        result.content.text().into_owned()
    }
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:?}");
}

/// The number after the last `key` in `text`.
pub fn number_after(text: &str, key: &str) -> Option<u64> {
    let (_, rest) = text.rsplit_once(key)?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

pub fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(unit)
        .collect()
}

pub fn gbk(text: &str) -> Vec<u8> {
    encoding_rs::GBK.encode(text).0.into_owned()
}

pub async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait)
        .await
        .unwrap();
}
