//! Servers that hand their runs to workers. The ignored tests need the feature `temporal`, which a
//! build of the whole workspace has.

mod chaos;
mod runs;
mod settings;

use std::{
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
};

use crate::{
    postgres::{cluster::Cluster, use_store},
    support::*,
};

/// A Temporal server of one test's own, on loopback.
struct DevServer {
    address: String,
    child: Option<Child>,
    folder: tempfile::TempDir,
}

impl DevServer {
    fn start() -> Self {
        // Below the ports that the system hands out, so that it stays free during a restart.
        let mut addresses =
            std::iter::repeat_with(|| format!("127.0.0.1:{}", fastrand::u16(10_000..20_000)));
        let mut server = Self {
            address: addresses
                .find(|address| TcpListener::bind(address).is_ok())
                .unwrap(),
            child: None,
            folder: tempfile::tempdir().unwrap(),
        };
        server.resume();
        server
    }

    fn program(&self) -> Command {
        let mut command = Command::new("temporal");
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.folder.path()).env("USER", "test");
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// It keeps nothing, so after a stop it has forgotten every workflow.
    fn resume(&mut self) {
        let mut command = self.program();
        command.args([
            "server",
            "start-dev",
            "--ip",
            "127.0.0.1",
            "--headless",
            "--port",
        ]);
        command.arg(self.address.rsplit(':').next().unwrap());
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        self.child = Some(child.expect("scripts/test-services installs `temporal`"));
        wait_until("Temporal listens", || {
            TcpStream::connect(&self.address).is_ok()
        });
        wait_until("Temporal answers", || {
            self.ask("workflow count").code == Some(0)
        });
    }

    fn stop(&mut self) {
        if let Some(mut child) = self.child.take() {
            _ = child.kill();
            _ = child.wait();
        }
    }

    fn ask(&self, line: &str) -> Ran {
        ran(self
            .program()
            .args(line.split(' '))
            .args(["--address", &self.address, "-o", "json"]))
    }

    fn status(&self, session: &str) -> Value {
        let described = self.ask(&format!("workflow describe -w tenon/{session}"));
        described.json()["workflowExecutionInfo"]["status"].take()
    }
}

impl Drop for DevServer {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Starts both services, and names them in the config. `more` goes on in `[ext.temporal]`.
fn deploy(sandbox: &Sandbox, more: &str) -> (Cluster, DevServer) {
    let database = Cluster::start();
    let temporal = DevServer::start();
    let address = &temporal.address;
    sandbox.configure(&format!(
        "[ext.temporal]\naddress = {address:?}\nheartbeat_timeout = \"4s\"\n{more}"
    ));
    use_store(sandbox, &database.url("?lease=4"));
    (database, temporal)
}
