//! A PostgreSQL server of one test's own, on loopback. The program's tests use this file too.
// Not every test binary uses all of it.
#![allow(dead_code)]

use std::{
    fs::{self, File, Permissions},
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

/// Needs no escaping in a URL.
pub const PASSWORD: &str = "plum-orchard-4711";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// It has the database `agents`, owned by `tenon`, who is no superuser and logs in with
/// [`PASSWORD`]. Dropping it stops the server and removes its data.
pub struct Cluster {
    pub port: u16,
    server: Option<Child>,
    user: Option<u32>,
    folder: tempfile::TempDir,
}

impl Cluster {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user = (folder.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(folder.path(), user, user).unwrap();
        // Below the ports that the system hands out, so that it stays free during a restart.
        let mut ports = std::iter::repeat_with(|| fastrand::u16(20_000..32_000));
        let port = ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok());
        let mut cluster = Self {
            port: port.unwrap(),
            server: None,
            user,
            folder,
        };
        let flags = "-D data -U postgres -E UTF8 --no-locale --no-sync \
                     --auth-local=trust --auth-host=scram-sha-256";
        output(cluster.program("initdb").args(flags.split(' ')));
        cluster.resume();
        cluster.sql_in(
            "postgres",
            &format!("CREATE ROLE tenon LOGIN PASSWORD '{PASSWORD}'"),
        );
        cluster.sql_in("postgres", "CREATE DATABASE agents OWNER tenon");
        cluster
    }

    /// With the password. `parameters` is empty, or begins with `?`.
    pub fn url(&self, parameters: &str) -> String {
        format!(
            "postgres://tenon:{PASSWORD}@127.0.0.1:{}/agents{parameters}",
            self.port
        )
    }

    /// As an administrator would: it ends its connections, and shuts down cleanly.
    pub fn stop(&mut self) {
        self.end("-INT");
    }

    /// Without a checkpoint, so that the next start has to recover.
    pub fn crash(&mut self) {
        self.end("-QUIT");
    }

    /// Starts it again, on the same port, and waits until it takes connections.
    pub fn resume(&mut self) {
        assert!(self.server.is_none(), "it is running");
        let log = self.folder.path().join("log");
        let mut command = self.program("postgres");
        command.args(["-D", "data", "-h", "127.0.0.1", "-c", "fsync=off", "-k"]);
        command
            .arg(self.folder.path())
            .stderr(File::create(&log).unwrap());
        self.server = Some(command.spawn().unwrap());
        let began = Instant::now();
        while !self
            .program("pg_isready")
            .output()
            .unwrap()
            .status
            .success()
        {
            let has_ended = self.server.as_mut().unwrap().try_wait().unwrap().is_some();
            let is_late = began.elapsed() > Duration::from_secs(120);
            assert!(!has_ended && !is_late, "{:?}", fs::read_to_string(&log));
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn restart(&mut self) {
        self.stop();
        self.resume();
    }

    /// Runs `sql` in `agents` as the superuser, and gives its rows, a line each.
    pub fn sql(&self, sql: &str) -> String {
        self.sql_in("agents", sql)
    }

    /// The database `agents` as plain SQL, less what only some versions of PostgreSQL read.
    pub fn dump(&self) -> String {
        let dump = output(
            self.program("pg_dump")
                .args(["--inserts", "--no-owner", "agents"]),
        );
        let is_left_out = |line: &str| {
            let starts = ["--", "\\", "SET transaction_timeout"];
            line.is_empty() || starts.iter().any(|start| line.starts_with(start))
        };
        let lines = dump.lines().filter(|line| !is_left_out(line));
        lines.flat_map(|line| [line, "\n"]).collect()
    }

    /// Writes a file in the data folder, such as `server.key`. It counts from the next start.
    pub fn put(&self, name: &str, content: &str) {
        let path = self.folder.path().join("data").join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
        chown(&path, self.user, self.user).unwrap();
    }

    fn sql_in(&self, database: &str, sql: &str) -> String {
        output(
            self.program("psql")
                .args(["-XAtq", "-d", database, "-c", sql]),
        )
    }

    fn program(&self, name: &str) -> Command {
        let programs = std::env::var_os("TENON_TEST_POSTGRES_BIN");
        let programs = programs.expect("scripts/test-services sets TENON_TEST_POSTGRES_BIN");
        let mut command = Command::new(PathBuf::from(programs).join(name));
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        command.env_clear().env("PGUSER", "postgres");
        command.env("PGHOST", self.folder.path());
        command.env("PGPORT", self.port.to_string());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    fn end(&mut self, signal: &str) {
        if let Some(mut server) = self.server.take()
            && server.try_wait().unwrap().is_none()
        {
            let kill = format!("kill {signal} {}", server.id());
            output(Command::new("sh").args(["-c", &kill]));
            server.wait().unwrap();
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.crash();
    }
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
