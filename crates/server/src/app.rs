//! What every request's handler has.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicU64},
};

use tenon_agent::{Store, serving::Server};
use tenon_runtime::Runtime;

use crate::{
    Editor, Logins, Logs,
    agents::Agents,
    capacity::Capacity,
    live::{Activity, Hub},
    login::Guesses,
    metrics::Metrics,
    rate::Rates,
    readiness::Readiness,
    shares::Shares,
};

pub(crate) struct App {
    pub store: Arc<dyn Store>,
    pub agents: Arc<Agents>,
    pub runtime: Arc<Runtime>,
    pub logins: Logins,
    pub guesses: Guesses,
    pub rates: Rates,
    pub shares: Shares,
    pub capacity: Capacity,
    pub readiness: Readiness,
    pub metrics: Arc<Metrics>,
    pub hub: Arc<Hub>,
    pub activity: Arc<Activity>,
    pub logs: Logs,
    /// This server, as extensions hold it.
    pub handle: Server,
    pub editor: Option<Box<dyn Editor>>,
    pub console: Option<PathBuf>,
    pub started: u64,
    /// The second in which a failed request was last logged.
    pub last_logged: AtomicU64,
}

pub(crate) type Shared = axum::extract::State<Arc<App>>;
