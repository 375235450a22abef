//! A Chromium with no network of its own, and the DevTools protocol on a pipe to it.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use tenon_confine::{Child, Command};
use tenon_kit::Variables;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout},
};

const PROGRAMS: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    // Every host, numeric ones too, fails to resolve: what is not intercepted goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    // WebRTC sends UDP without resolving. The switch has two names, by version.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-features=MediaRouter,WebRtcHideLocalIpsWithMdns",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-gpu",
    "--disable-sync",
    "--no-first-run",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    "--js-flags=--max-old-space-size=512",
];

/// Chromium takes commands on descriptor 3, and answers on 4.
const WITH_PIPES: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const LOG: &str = "log";

pub(super) struct Browser {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// The start of a message, kept here so that `next` can be cancelled.
    partial: Vec<u8>,
    max_message_bytes: usize,
    last_id: u64,
    // Dropped, and so killed, before its folder is removed.
    process: Child,
    folder: TempDir,
}

fn find(configured: Option<&Path>, variables: &Variables) -> Result<PathBuf, String> {
    let path = variables.get("PATH").unwrap_or_default();
    let locate = |name: &Path| {
        let on_path = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
        let given = name.is_absolute().then(|| name.to_owned());
        on_path
            .map(|folder| folder.join(name))
            .chain(given)
            .find(|file| file.is_file())
    };
    match configured {
        Some(name) => locate(name).ok_or_else(|| {
            format!(
                "cannot render: there is no Chromium at `{}`",
                name.display()
            )
        }),
        None => PROGRAMS
            .iter()
            .find_map(|name| locate(name.as_ref()))
            .ok_or_else(|| {
                "cannot render: no Chromium is installed. Fetch without `render`; or the user can \
             install one, or name it as `chromium` under [ext.web]"
                    .into()
            }),
    }
}

impl Browser {
    pub fn start(
        configured: Option<&Path>,
        variables: &Variables,
        max_message_bytes: usize,
    ) -> Result<Self, String> {
        let program = find(configured, variables)?;
        let started = Self::spawn(&program, variables, max_message_bytes);
        started.map_err(|error| format!("cannot start {}: {error}", program.display()))
    }

    fn spawn(
        program: &Path,
        variables: &Variables,
        max_message_bytes: usize,
    ) -> Result<Self, tenon_core::BoxError> {
        let folder = tempfile::Builder::new().prefix("tenon-").tempdir()?;
        let log = File::create(folder.path().join(LOG))?;
        #[cfg(unix)]
        let is_root = std::os::unix::fs::MetadataExt::uid(&log.metadata()?) == 0;
        #[cfg(not(unix))]
        let is_root = false;
        let inherited = ["PATH", "LANG", "TZ"].map(|name| Some((name, variables.get(name)?)));
        let mut process = Command::new("/bin/sh")
            .args(["-c", WITH_PIPES])
            .arg(program)
            .args(FLAGS)
            // Its sandbox refuses to run as root.
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!(
                "--user-data-dir={}/profile",
                folder.path().display()
            ))
            .arg("about:blank")
            .inherit(inherited.into_iter().flatten())
            .env("HOME", folder.path())
            .env("TMPDIR", folder.path())
            .current_dir(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log)
            .spawn()?;
        Ok(Self {
            input: process.stdin.take().ok_or("it has no input")?,
            output: BufReader::new(process.stdout.take().ok_or("it has no output")?),
            partial: Vec::new(),
            max_message_bytes,
            last_id: 0,
            process,
            folder,
        })
    }

    /// Sends a command to a tab's `session`, or to the browser. Gives the id that its answer will have.
    pub async fn send(
        &mut self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<u64, String> {
        self.last_id += 1;
        let mut message = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        let sent = self
            .input
            .write_all(format!("{message}\0").as_bytes())
            .await;
        sent.map(|()| self.last_id).map_err(|_| self.exit_reason())
    }

    /// The next answer or event.
    pub async fn next(&mut self) -> Result<Value, String> {
        let room = self.max_message_bytes.saturating_sub(self.partial.len()) as u64;
        let _ = (&mut self.output)
            .take(room)
            .read_until(0, &mut self.partial)
            .await;
        let message = std::mem::take(&mut self.partial);
        match message.strip_suffix(&[0]) {
            // A page can put half a surrogate pair in an event, which is then of no use.
            Some(message) => Ok(serde_json::from_slice(message).unwrap_or_default()),
            None if message.len() >= self.max_message_bytes => {
                Err("the rendered page is too large".into())
            }
            None => Err(self.exit_reason()),
        }
    }

    /// Sends a command and waits for its result. Events meanwhile are lost.
    pub async fn call(
        &mut self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<Value, String> {
        let id = self.send(session, method, params).await?;
        loop {
            let mut message = self.next().await?;
            if message["id"] == id {
                return match message["error"]["message"].as_str() {
                    Some(why) => Err(format!("Chromium refused `{method}`: {why}")),
                    None => Ok(message["result"].take()),
                };
            }
        }
    }

    fn exit_reason(&self) -> String {
        let log = fs::read_to_string(self.folder.path().join(LOG)).unwrap_or_default();
        let line = log
            .lines()
            .find(|line| line.contains("FATAL"))
            .or(log.lines().last());
        format!(
            "Chromium ended early: {}",
            tenon_text::one_line(line.unwrap_or("no reason given"), 400)
        )
    }

    /// Waits until it is gone, so that nothing writes to its folder while that is removed.
    pub async fn close(mut self) {
        let _ = self.process.terminate(Duration::ZERO).await;
    }
}
