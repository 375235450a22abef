//! Who does a session's work.

use futures_util::{StreamExt, stream, stream::BoxStream};
use tenon_agent::{Error, Event, ReasonKind, Session, store::StoreError};

/// Carries a session on: in this process, or by handing it to another.
pub trait Carrier: Send + Sync + 'static {
    /// Has the session's next run go on until it ends or waits, and ends the stream then. The
    /// server calls this only when there is such a run, and again for as long as there is one.
    ///
    /// Clients follow the journal, so a carrier need give no events; those that it gives let them
    /// see text as it comes. After a [`StoreError`] it is called again.
    fn carry(&self, session: Session) -> BoxStream<'static, Result<Event, Error>>;
}

/// Runs sessions in the server's own process.
#[derive(Debug, Clone, Copy, Default)]
pub struct InProcess;

impl Carrier for InProcess {
    fn carry(&self, session: Session) -> BoxStream<'static, Result<Event, Error>> {
        let events = stream::unfold(Some(session.resume()), async |run| {
            let mut run = run?;
            if let Some(event) = run.next().await {
                return Some((Ok(event), Some(run)));
            }
            let error = match run.await.err()? {
                // Any other failure is in the journal.
                Error::Failed(end) => {
                    let reason = end
                        .reason
                        .filter(|reason| reason.kind == ReasonKind::Store)?;
                    StoreError::Failed(reason.message).into()
                }
                error => error,
            };
            Some((Err(error), None))
        });
        events.boxed()
    }
}
