//! A running server.

use tenon_agent::CancellationToken;
use tenon_server::{Logins, Service, ServiceBuilder};
use tokio::{net::TcpListener, runtime::Runtime, task::JoinHandle};

use super::{Client, Sandbox, Socket};

pub const ADMIN_TOKEN: &str = "the-admins-long-token";

/// It serves until it is stopped or dropped.
pub struct Served {
    /// `127.0.0.1:PORT`.
    pub address: String,
    logins: Logins,
    stopping: CancellationToken,
    serving: JoinHandle<std::io::Result<()>>,
    tasks: Runtime,
}

impl Served {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::of(Service::builder(sandbox.setup()))
    }

    pub fn of(builder: ServiceBuilder) -> Self {
        let tasks = Runtime::new().unwrap();
        let starting = builder.admin_token(Some(ADMIN_TOKEN.into())).start();
        let service = tasks.block_on(starting).unwrap();
        let listener = tasks.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let stopping = CancellationToken::new();
        Self {
            address: listener.local_addr().unwrap().to_string(),
            logins: service.logins().clone(),
            serving: tasks.spawn(service.run(listener, stopping.clone().cancelled_owned())),
            stopping,
            tasks,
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

    pub fn user(&self, name: &str) -> Client {
        self.bearer(&self.token(name, &[]).unwrap())
    }

    pub fn user_with_role(&self, name: &str, role: &str) -> Client {
        self.bearer(&self.token(name, &[role]).unwrap())
    }

    /// Makes a token, unless the name is refused.
    pub fn token(&self, name: &str, roles: &[&str]) -> Option<String> {
        let roles = roles.iter().map(|role| role.to_string()).collect();
        let creating = self.logins.create(name, roles, false);
        self.tasks.block_on(creating).ok()
    }

    /// The socket, or the status that refused it.
    pub fn socket(&self, path: &str, headers: &[(&str, &str)]) -> Result<Socket, u16> {
        let with = |client: Client, (name, value): &(&str, &str)| client.with(name, value);
        headers.iter().fold(self.nobody(), with).socket(path)
    }

    /// The value of a series such as `tenon_runs_total{outcome="done"}`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let text = self.admin().get("/metrics").is(200);
        let mut lines = text.as_str().unwrap().lines();
        lines.find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
    }

    /// Returns once it has shut down in order.
    pub fn stop(self) {
        self.stopping.cancel();
        self.tasks.block_on(self.serving).unwrap().unwrap();
    }
}
