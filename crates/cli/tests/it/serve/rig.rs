//! A running `tenon serve` or `tenon worker`, and clients for it.

#[allow(dead_code, reason = "the server's tests use the rest")]
#[path = "../../../../server/tests/it/rig/client.rs"]
mod client;

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command},
};

pub use client::*;

use crate::support::*;

pub const ADMIN_TOKEN: &str = "the-admins-long-token";

/// It is killed when it is dropped.
pub struct Served<'a> {
    sandbox: &'a Sandbox,
    pub child: Child,
    /// `127.0.0.1:PORT`.
    pub address: String,
    /// What it printed at its start.
    pub greeting: Value,
    log: PathBuf,
}

impl<'a> Served<'a> {
    pub fn start(sandbox: &'a Sandbox) -> Self {
        Self::start_with(sandbox, |command| {
            _ = command.env("TENON_TOKEN", ADMIN_TOKEN)
        })
    }

    pub fn start_with(sandbox: &'a Sandbox, change: impl FnOnce(&mut Command)) -> Self {
        Self::launch(sandbox, "serve", change)
    }

    pub fn worker(sandbox: &'a Sandbox) -> Self {
        Self::launch(sandbox, "worker", |command| {
            _ = command.env("TENON_TOKEN", ADMIN_TOKEN)
        })
    }

    fn launch(sandbox: &'a Sandbox, role: &str, change: impl FnOnce(&mut Command)) -> Self {
        let log = sandbox
            .home
            .with_file_name(format!("{role}-{}.log", fastrand::u64(..)));
        let mut command = sandbox.command(&[role, "--listen", "127.0.0.1:0", "--json"]);
        change(command.stderr(File::create(&log).unwrap()));
        let mut child = command.spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut line)
            .unwrap();
        let greeting: Value = serde_json::from_str(&line)
            .unwrap_or_else(|_| panic!("it did not start: {}", fs::read_to_string(&log).unwrap()));
        let address = greeting["url"].as_str().unwrap().replace("http://", "");
        Self {
            sandbox,
            child,
            address,
            greeting,
            log,
        }
    }

    pub fn nobody(&self) -> Client {
        Client::of(&self.address)
    }

    pub fn bearer(&self, token: &str) -> Client {
        self.nobody()
            .with("authorization", &format!("Bearer {token}"))
    }

    pub fn admin(&self) -> Client {
        self.bearer(ADMIN_TOKEN)
    }

    /// Makes the user's token; `name` may have flags after it.
    pub fn user(&self, name: &str) -> Client {
        let args: Vec<_> = ["token", "create"]
            .into_iter()
            .chain(name.split(' '))
            .collect();
        self.bearer(self.sandbox.tenon(&args).exits(0).stdout.trim())
    }

    /// The socket, or the status that refused it.
    pub fn socket(&self, path: &str, headers: &[(&str, &str)]) -> Result<Socket, u16> {
        let with = |client: Client, (name, value): &(&str, &str)| client.with(name, value);
        headers.iter().fold(self.nobody(), with).socket(path)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// The value of a series such as `tenon_runs_total{outcome="done"}`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let text = self.admin().get("/metrics").is(200);
        let mut lines = text.as_str().unwrap().lines();
        lines.find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
    }

    /// Asks it to stop, and gives its exit code.
    pub fn stop(mut self) -> Option<i32> {
        signal(&self.child, "TERM");
        self.child.wait().unwrap().code()
    }
}

impl Drop for Served<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        if std::thread::panicking() {
            eprintln!("{}:\n{log}", self.log.display())
        } else {
            assert!(!log.contains("panicked at"), "{log}")
        }
    }
}
