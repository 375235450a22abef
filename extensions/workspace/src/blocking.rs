//! Work on a blocking thread that stops when nobody waits for it any more.

use std::io::{self, Read};

use tokio_util::sync::CancellationToken;

/// Runs `work` off the runtime. Its token is cancelled when this future is dropped.
pub(crate) async fn run<T: Send + 'static>(
    work: impl FnOnce(&CancellationToken) -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    let abandoned = CancellationToken::new();
    let _on_drop = abandoned.clone().drop_guard();
    let done = tokio::task::spawn_blocking(move || work(&abandoned)).await;
    done.map_err(|error| format!("the tool broke down: {error}"))?
}

/// A reader that fails once its token is cancelled.
pub(crate) struct Cancellable<'a, R>(pub(crate) R, pub(crate) &'a CancellationToken);

impl<R: Read> Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        self.0.read(buffer)
    }
}
