use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    time::{Duration, Instant},
};

pub use serde_json::{Value, json};
pub use tenon_models::testing::{MockServer, Reply};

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

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tenon"));
        command.args(args).current_dir(&self.work).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
            .env("TENON_HOME", &self.home)
            .env("HOME", self.home.with_file_name("user"));
        // So that no test can start the built-in model's download by mistake.
        command.env("HF_HUB_OFFLINE", "1");
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn tenon(&self, args: &[&str]) -> Ran {
        ran(&mut self.command(args))
    }

    pub fn piping(&self, args: &[&str], input: &[u8]) -> Ran {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        finish(child)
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

pub fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

pub fn read_file(path: &str) -> Reply {
    Reply::call("read_file", json!({ "path": path }))
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn ran(command: &mut Command) -> Ran {
    finish(command.spawn().unwrap())
}

pub fn finish(child: Child) -> Ran {
    let Output {
        status,
        stdout,
        stderr,
    } = child.wait_with_output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let ran = Ran {
        code: status.code(),
        stdout: text(stdout),
        stderr: text(stderr),
    };
    assert!(!ran.stderr.contains("panicked at"), "{ran:?}");
    ran
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// It gave exit 2, and one line that has all of `texts`.
    #[track_caller]
    pub fn refuses(self, texts: &[&str]) {
        let ran = texts.iter().fold(self.exits(2), |ran, text| ran.says(text));
        assert_eq!(
            (ran.stderr.lines().count(), &*ran.stdout),
            (1, ""),
            "{ran:#?}"
        );
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:#?}"))
    }

    /// The whole lines of stdout, each an event.
    pub fn events(&self) -> Vec<Value> {
        let lines = self
            .stdout
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        lines
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
}

pub fn is_alive(pid: &str) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
    stat.is_ok_and(|stat| !stat.rsplit_once(") ").unwrap().1.starts_with('Z'))
}
