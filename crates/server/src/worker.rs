//! A process that does servers' work.

use std::{io, sync::Arc};

use tenon_agent::{
    async_trait,
    serving::{Carrier, Job, Refusal},
};
use tokio::net::TcpListener;

use crate::{api, app::App, service::serve_until};

/// Runs the sessions that it is given as a [`Carrier`], just as a server runs its own. Clones are
/// the same worker.
#[derive(Clone)]
pub struct Worker(pub(crate) Arc<App>);

impl Worker {
    /// Keeps the agent in step with its files until `stop` comes, and ends as a server does. On
    /// `listener` it answers only `/healthz` and `/metrics`.
    pub async fn run(
        self,
        listener: Option<TcpListener>,
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let http = listener.map(|listener| (listener, api::worker_router(&self.0)));
        serve_until(&self.0, http, async {}, stop).await
    }
}

#[async_trait]
impl Carrier for Worker {
    async fn carry(&self, job: &Job) -> Result<(), Refusal> {
        Ok(self.0.runtime.carry(job).await?)
    }
}
