//! What a store's clones share, and the thread that does their work.
//!
//! With a thread of its own, leases are renewed however busy the caller's runtime is, and a
//! statement is never left half done by a future that is dropped or not polled.

use std::{
    hash::{BuildHasher, RandomState},
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    thread,
};

use tenon_core::{
    Scope,
    store::{Space, StoreError},
};
use tokio::{runtime, sync::oneshot};

use super::{
    PostgresUrl,
    fault::Fault,
    health::Health,
    keeper::LeaseKeeper,
    pool::{Pool, Retry},
    watchers::Watchers,
};

/// Room to parse the deepest JSON that is stored.
const STACK: usize = 16 << 20;

pub(super) struct Node {
    pub url: Arc<PostgresUrl>,
    pub health: Arc<Health>,
    pub pool: Pool,
    pub keeper: LeaseKeeper,
    pub watchers: Arc<Watchers>,
    name: String,
    requests: AtomicU64,
}

impl Node {
    pub fn new(url: PostgresUrl) -> Self {
        let health = Arc::new(Health::new(url.to_string()));
        let url = Arc::new(url);
        // Its keys come from the system's source of randomness.
        let random = RandomState::new();
        Self {
            pool: Pool::new(&url, &health, url.pool_size),
            keeper: LeaseKeeper::default(),
            watchers: Arc::default(),
            name: format!("{:016x}{:016x}", random.hash_one(0), random.hash_one(1)),
            requests: AtomicU64::new(0),
            health,
            url,
        }
    }

    /// Starts the thread, which ends, and closes every connection, when the sender is dropped.
    pub fn start(self: Arc<Self>) -> io::Result<(runtime::Handle, oneshot::Sender<()>)> {
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let handle = runtime.handle().clone();
        let (running, ended) = oneshot::channel();
        handle.spawn(
            self.watchers
                .clone()
                .listen(self.url.clone(), self.health.clone()),
        );
        handle.spawn(async move {
            let own = Pool::new(&self.url, &self.health, 1);
            self.keeper.run(own, self.url.lease).await;
        });
        let thread = thread::Builder::new().name("tenon-store".to_owned());
        thread
            .stack_size(STACK)
            .spawn(move || runtime.block_on(ended))?;
        Ok((handle, running))
    }

    /// An id that no other request has, on any node.
    pub fn new_request(&self) -> String {
        let number = self.requests.fetch_add(1, Ordering::Relaxed);
        format!("{}-{number}", self.name)
    }

    /// A read of a session that this node holds is part of a run, so it is retried for as long.
    pub fn retry_for_session(&self, session: &str) -> Retry {
        if self.keeper.holds(session) {
            Retry::Run
        } else {
            Retry::Request
        }
    }

    pub fn retry_for_space(&self, space: &Space) -> Retry {
        match space.scope {
            Scope::Session => self.retry_for_session(&space.owner),
            _ => Retry::Request,
        }
    }

    pub fn explain(&self, fault: Fault) -> StoreError {
        fault.explain(&self.url.to_string())
    }
}
