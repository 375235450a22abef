//! Ctrl-C, SIGTERM and a closed terminal, as a cancellation.

use std::time::Duration;

use tenon_agent::CancellationToken;
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::exit::{Exit, Failure};

/// How long a cancelled run gets to end its child processes and finish its journal.
pub const GRACE: Duration = Duration::from_secs(15);

/// Cancelled by the first signal. A second signal exits at once; the session can still be resumed.
#[derive(Clone)]
pub struct Interrupt(CancellationToken);

impl Interrupt {
    pub fn listen() -> Result<Self, Failure> {
        let mut signals = Signals::new()?;
        let token = CancellationToken::new();
        let interrupt = Self(token.clone());
        tokio::spawn(async move {
            signals.next().await;
            token.cancel();
            let _ = tokio::time::timeout(GRACE, signals.next()).await;
            crate::terminal::screen::release();
            std::process::exit(Exit::Interrupted as i32);
        });
        Ok(interrupt)
    }

    pub async fn triggered(&self) {
        self.0.cancelled().await;
    }

    /// Drops `work` if a signal comes first.
    pub async fn or_cancel<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        self.0
            .run_until_cancelled(work)
            .await
            .ok_or_else(Failure::interrupted)
    }
}

/// Makes a write past `ulimit -f` fail as on a full disk, instead of killing the program with no
/// message. The signal is handled rather than ignored, because children inherit an ignored one.
pub fn handle_size_limit_signal() {
    // The handler stays installed after the listener is dropped.
    #[cfg(unix)]
    let _ = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()));
}

#[cfg(unix)]
pub struct Signals(Vec<Signal>);

#[cfg(unix)]
impl Signals {
    pub fn new() -> Result<Self, Failure> {
        let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
        // Under `nohup` there is no terminal, and a hang-up must stay ignored.
        kinds.extend(crate::terminal::can_ask().then(SignalKind::hangup));
        Self::of(&kinds).map_err(|e| Failure::failed(format!("cannot listen for signals: {e}")))
    }

    pub fn of(kinds: &[SignalKind]) -> std::io::Result<Self> {
        let signals: std::io::Result<_> = kinds.iter().copied().map(signal).collect();
        signals.map(Self)
    }

    pub async fn next(&mut self) {
        let each = self.0.iter_mut().map(|signal| Box::pin(signal.recv()));
        futures_util::future::select_all(each).await;
    }
}

#[cfg(not(unix))]
pub struct Signals;

#[cfg(not(unix))]
impl Signals {
    pub fn new() -> Result<Self, Failure> {
        Ok(Self)
    }

    pub async fn next(&mut self) {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    }
}
