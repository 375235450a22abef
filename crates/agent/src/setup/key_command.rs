//! A key that a command prints, for gateways whose tokens expire.

use std::{
    path::PathBuf,
    process::Stdio,
    time::{Duration, Instant},
};

use futures_util::{
    TryFutureExt,
    future::{BoxFuture, try_join3},
};
use tenon_models::KeySource;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::Command,
    sync::Mutex,
    time::timeout,
};

const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);
const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_OUTPUT: u64 = 1 << 20;

pub(super) struct KeyCommand {
    line: String,
    /// The user's config folder. In the workspace it might run what the model has written.
    folder: PathBuf,
    lifetime: Duration,
    /// Held while the command runs, so that requests at once share one run of it.
    last: Mutex<Option<(String, Instant)>>,
}

impl KeyCommand {
    pub fn new(line: &str, folder: PathBuf, lifetime: Option<Duration>) -> Self {
        Self {
            line: line.to_owned(),
            folder,
            lifetime: lifetime.unwrap_or(DEFAULT_LIFETIME),
            last: Mutex::default(),
        }
    }

    async fn run(&self) -> Result<String, String> {
        let mut command = Command::new("sh");
        command
            .args(["-c", &self.line])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command.current_dir(
            self.folder
                .ancestors()
                .find(|it| it.is_dir())
                .unwrap_or(&self.folder),
        );
        let mut child = command
            .spawn()
            .map_err(|error| format!("cannot start: {error}"))?;
        let printed = read_all(child.stdout.take());
        let said = read_all(child.stderr.take());
        let ended = child.wait().map_err(|error| format!("failed: {error}"));
        let running = timeout(TIMEOUT, try_join3(printed, said, ended)).await;
        let (printed, said, status) =
            running.map_err(|_| format!("took longer than {TIMEOUT:?}"))??;
        if !status.success() {
            return Err(format!("failed ({status}): {said}"));
        }
        match printed.split_whitespace().collect::<Vec<_>>()[..] {
            [key] => Ok(key.to_owned()),
            [] => Err("printed nothing".into()),
            _ => Err("must print only the key, and printed several words".into()),
        }
    }
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> Result<String, String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let read = pipe.take(MAX_OUTPUT + 1).read_to_end(&mut bytes).await;
        read.map_err(|error| format!("cannot be read: {error}"))?;
    }
    if bytes.len() as u64 > MAX_OUTPUT {
        return Err("printed more than 1 MiB".into());
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl KeySource for KeyCommand {
    fn key(&self, was_refused: bool) -> BoxFuture<'_, Result<String, String>> {
        Box::pin(async move {
            let asked = Instant::now();
            let mut last = self.last.lock().await;
            if let Some((key, made)) = &*last
                && (*made >= asked || (!was_refused && made.elapsed() < self.lifetime))
            {
                return Ok(key.clone());
            }
            let key = self.run().await;
            let key = key.map_err(|why| format!("its `api_key_command` {why}"))?;
            tenon_kit::secrets::learn(&key);
            *last = Some((key.clone(), Instant::now()));
            Ok(key)
        })
    }
}
