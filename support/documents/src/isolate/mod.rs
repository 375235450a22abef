//! Keeps a hostile document from crashing, hanging or exhausting the program.
//!
//! A thread is not enough: it cannot be stopped, and its stack overflow or failed allocation ends
//! the whole program. So each reader in this crate goes through [`parse`], which inside
//! [`isolated`] sends the document to a helper process: this same program, started again.

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod helper;
mod job;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod pool;

use std::{
    cell::OnceCell,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Once},
    time::Duration,
};

pub(crate) use job::Job;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, oneshot};

/// The parsers recurse as deeply as a document nests.
const STACK_BYTES: usize = 32 << 20;
const DAMAGED: &str = "it is damaged, or the parser does not support it";
const CANCELLED: &str = "reading it was cancelled";

/// Without a helper a parser that loops cannot be stopped, so their number is limited instead.
static IN_PROCESS: Semaphore = Semaphore::const_new(16);

thread_local! {
    /// Set on the thread that runs the work of an [`isolated`] call.
    static CALL: OnceCell<Arc<Mutex<Call>>> = const { OnceCell::new() };
}

/// What an [`isolated`] future shares with the thread that runs its work.
#[derive(Default)]
struct Call {
    /// Why the call failed or was given up. No more is parsed for it after that.
    failure: Option<String>,
    /// The connection to the helper that is working for it.
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    connection: Option<Arc<std::os::unix::net::UnixStream>>,
}

/// Runs `work` on a thread, and gives what it returns or says which limit it ran into.
///
/// Whatever `work` reads with this crate is parsed in a helper
/// process, which may take 1 GiB, and ends at `limit` or when the future is dropped. The rest of
/// `work` runs in this process, and only its panics are caught.
///
/// There is no helper outside Linux and macOS, without `/proc`, or when this crate is part of a shared
/// library. The parsers then run on the thread too, and a warning is logged.
pub async fn isolated<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    let (sender, mut result) = oneshot::channel();
    supervise(limit, Box::new(move || _ = sender.send(work()))).await?;
    // Nothing was sent if `work` panicked.
    result.try_recv().unwrap_or_else(|_| Err(DAMAGED.into()))
}

async fn supervise(limit: Duration, work: Box<dyn FnOnce() + Send>) -> Result<(), String> {
    let guard = CancelOnDrop(Arc::default());
    let call = guard.0.clone();
    let (sender, finished) = oneshot::channel();
    let run = move || {
        _ = CALL.with(|current| current.set(call));
        _ = catch_unwind(AssertUnwindSafe(work));
        _ = sender.send(());
    };
    std::thread::Builder::new()
        .name("tenon-documents".into())
        .stack_size(STACK_BYTES)
        .spawn(run)
        .map_err(|error| format!("cannot start a thread to read it: {error}"))?;
    if tokio::time::timeout(limit, finished).await.is_err() {
        return Err(format!("reading it took longer than {limit:?}"));
    }
    let failure = guard.0.lock().failure.take();
    failure.map_or(Ok(()), Err)
}

struct CancelOnDrop(Arc<Mutex<Call>>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        let mut call = self.0.lock();
        call.failure = Some(CANCELLED.into());
        // This wakes the waiting thread, which then kills the helper.
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        if let Some(connection) = &call.connection {
            _ = connection.shutdown(std::net::Shutdown::Both);
        }
    }
}

/// Does `job` on `document`: in a helper inside [`isolated`], and otherwise by calling `directly`.
///
/// An error also fails the whole `isolated` call, so a reader that cannot report it may return
/// anything instead.
pub(crate) fn parse<T: DeserializeOwned>(
    job: Job,
    document: &[u8],
    directly: impl FnOnce() -> T,
) -> Result<T, String> {
    let Some(call) = CALL.with(|current| current.get().cloned()) else {
        return Ok(directly());
    };
    if let Some(failure) = &call.lock().failure {
        return Err(failure.clone());
    }
    let result = match in_helper(&job, document, &call) {
        Ok(Some(reply)) => serde_json::from_slice(&reply).unwrap_or_else(|_| Err(DAMAGED.into())),
        Ok(None) => in_process(directly),
        Err(why) => Err(why),
    };
    result.inspect_err(|why| call.lock().failure = Some(why.clone()))
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
use pool::in_helper;

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn in_helper(_: &Job, _: &[u8], _: &Mutex<Call>) -> Result<Option<Vec<u8>>, String> {
    Ok(None)
}

fn in_process<T>(parser: impl FnOnce() -> T) -> Result<T, String> {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        tracing::warn!(
            "this program cannot start itself as a helper, so documents are parsed in it: \
             a hostile document can crash it or exhaust its memory"
        );
    });
    let _permit = IN_PROCESS
        .try_acquire()
        .map_err(|_| "too many documents are still being read")?;
    Ok(parser())
}
