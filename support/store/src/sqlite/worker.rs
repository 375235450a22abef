//! A thread that owns a connection, and does jobs in the order that they came.
//!
//! An async mutex would not do: it stalls for everyone if a future in its queue is kept but not
//! polled, which is what a cancelled run does with its append.

use std::{
    path::Path,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use tenon_core::store::StoreError;
use tokio::sync::oneshot;

use super::fault::Fault;

/// How long to wait for another process's transaction.
pub(super) const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
/// Room to parse the deepest JSON that is stored.
const STACK: usize = 16 << 20;

/// The most jobs between two rounds of housekeeping.
const JOBS_IN_A_ROW: usize = 256;

type Job<S> = Box<dyn FnOnce(&mut S) + Send>;
/// Called once the jobs that were queued are done. It says how soon to call it again if no job comes.
type Housekeeping<S> = fn(&mut S) -> Option<Duration>;

pub(super) struct Worker<S> {
    // Dropped in this order: the queue closes, which ends the thread.
    jobs: Sender<Job<S>>,
    _thread: JoinOnDrop,
    verb: &'static str,
    path: Arc<Path>,
}

impl<S: Send + 'static> Worker<S> {
    /// `verb` and `path` are for its errors.
    pub fn start(
        verb: &'static str,
        path: &Arc<Path>,
        state: S,
        housekeeping: Housekeeping<S>,
    ) -> Result<Self, Fault> {
        let (jobs, queue) = mpsc::channel();
        let thread = thread::Builder::new().name("tenon-store".to_owned());
        let thread = thread
            .stack_size(STACK)
            .spawn(move || serve(state, &queue, housekeeping))?;
        Ok(Self {
            jobs,
            _thread: JoinOnDrop(Some(thread)),
            verb,
            path: path.clone(),
        })
    }

    /// Runs `job`, and repeats it while the database is busy. If the future is dropped, the job is
    /// done whole or not at all, and before any later one.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl Fn(&mut S) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (reply, replied) = oneshot::channel();
        let job = move |state: &mut S| {
            if !reply.is_closed() {
                let result = retry_while_busy(|| job(state), || reply.is_closed());
                reply.send(result).ok();
            }
        };
        self.send(job);
        self.wait_for(replied).await
    }

    pub fn send(&self, job: impl FnOnce(&mut S) + Send + 'static) {
        self.jobs.send(Box::new(job)).ok();
    }

    pub async fn wait_for<T>(
        &self,
        replied: oneshot::Receiver<Result<T, Fault>>,
    ) -> Result<T, StoreError> {
        let crashed = |_| Err(Fault::Other("its thread has crashed".to_owned()));
        let result = replied.await.unwrap_or_else(crashed);
        result.map_err(|fault| fault.explain(self.verb, &self.path))
    }

    /// Makes the thread do its housekeeping now.
    pub fn wake(&self) {
        self.send(|_| {});
    }
}

fn serve<S>(mut state: S, queue: &Receiver<Job<S>>, housekeeping: Housekeeping<S>) {
    loop {
        let next = match housekeeping(&mut state) {
            Some(wait) => queue.recv_timeout(wait),
            None => queue.recv().map_err(RecvTimeoutError::from),
        };
        match next {
            Ok(first) => {
                let jobs = std::iter::once(first).chain(queue.try_iter());
                jobs.take(JOBS_IN_A_ROW).for_each(|job| job(&mut state));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

/// Repeats `attempt` while another process is in its way.
pub(super) fn retry_while_busy<T>(
    mut attempt: impl FnMut() -> Result<T, Fault>,
    is_abandoned: impl Fn() -> bool,
) -> Result<T, Fault> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(fault)
                if fault.is_contention() && began.elapsed() < LOCK_TIMEOUT && !is_abandoned() =>
            {
                // Where waiting could deadlock, SQLite gives up without a pause of its own.
                thread::sleep(Duration::from_millis(1));
            }
            result => return result,
        }
    }
}

/// Waits for the thread, so that the file is closed once the store is dropped.
struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        // Waking a task can drop it, and with it the store, on the store's own thread.
        let is_other = |joined: &JoinHandle<()>| joined.thread().id() != thread::current().id();
        if let Some(thread) = self.0.take().filter(is_other) {
            thread.join().ok();
        }
    }
}
