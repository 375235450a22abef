//! Runs a parser on someone else's bytes in a process of its own.
//!
//! A thread would not do: it cannot be stopped, and its stack overflow or failed allocation ends
//! the whole program. The process is a fork, so a program that embeds Tenon needs no helper binary.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};

const STACK: usize = 32 << 20;

/// Gives what `work` returns, or says which limit it ran into. Dropping the future ends the work.
///
/// `work` runs in a copy of this process that has no other threads and no open files. It must only
/// compute, and take no lock that other threads use; if it waits for one, it ends at `limit`.
pub async fn isolated<T: Serialize + DeserializeOwned + Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    let work = || {
        let result = catch_unwind(AssertUnwindSafe(work));
        result.unwrap_or_else(|_| Err("it is damaged, or the parser does not support it".into()))
    };
    let late = |_| format!("reading it took longer than {limit:?}");
    let done = tokio::time::timeout(limit, apart(limit, work)).await;
    done.map_err(late)?.map_err(|error| error.to_string())?
}

#[cfg(not(unix))]
async fn apart<T: Send + 'static>(
    _: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<T> {
    let (sender, result) = tokio::sync::oneshot::channel();
    std::thread::Builder::new()
        .stack_size(STACK)
        .spawn(move || drop(sender.send(work())))?;
    result.await.map_err(std::io::Error::other)
}

#[cfg(unix)]
use unix::apart;

#[cfg(unix)]
#[allow(unsafe_code)]
mod unix {
    use std::{
        fs::File,
        io::{self, Write},
        os::{
            fd::{AsRawFd, FromRawFd},
            unix::net::UnixStream,
        },
        sync::mpsc,
    };

    use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

    use super::*;

    const MEMORY: u64 = 1 << 30;
    const LONGEST_RESULT: u64 = 128 << 20;

    pub async fn apart<T: Serialize + DeserializeOwned>(
        limit: Duration,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let ours = tokio::net::UnixStream::from_std(ours)?;
        let (_wanted, unwanted) = mpsc::channel::<()>();
        let (started, start) = tokio::sync::oneshot::channel();
        let thread = std::thread::Builder::new().stack_size(STACK);
        thread.name("web-parser".into()).spawn(move || {
            let child = match fork(limit, theirs, work) {
                Ok(child) => child,
                Err(error) => return drop(started.send(Err(error))),
            };
            let _ = started.send(Ok(()));
            let _ = unwanted.recv();
            // SAFETY: the id is that of our own child, and stays so until it is reaped here.
            unsafe {
                libc::kill(child, libc::SIGKILL);
                while libc::waitpid(child, std::ptr::null_mut(), 0) < 0
                    && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
                {
                }
            }
        })?;
        start.await.map_err(io::Error::other)??;
        let mut line = Vec::new();
        let mut reader = BufReader::new(ours.take(LONGEST_RESULT));
        reader.read_until(b'\n', &mut line).await?;
        serde_json::from_slice(&line)
            .map_err(|_| io::Error::other("reading it takes too much memory, or never ends"))
    }

    fn fork<T: Serialize>(
        limit: Duration,
        output: UnixStream,
        work: impl FnOnce() -> T,
    ) -> io::Result<libc::pid_t> {
        let null = File::options().write(true).open("/dev/null")?;
        let memory = data_size().map(|now| now + MEMORY);
        let seconds = u32::try_from(limit.as_secs().saturating_add(2)).unwrap_or(u32::MAX);
        // The parsers print. Held by this thread, the lock is the child's too.
        let _stderr = io::stderr().lock();
        // SAFETY: the child uses the allocator, which the C library keeps usable across a fork, and
        // data that `work` owns. It leaves by `_exit`, so none of the parent's state is dropped.
        match unsafe { libc::fork() } {
            ..0 => Err(io::Error::last_os_error()),
            // SAFETY: system calls on this process's own descriptors and limits.
            0 => unsafe {
                libc::dup2(output.as_raw_fd(), 1);
                libc::dup2(null.as_raw_fd(), 2);
                close_from(3);
                for (resource, most) in [(libc::RLIMIT_CORE, Some(0)), (libc::RLIMIT_DATA, memory)]
                {
                    if let Some(most) = most.map(|most| most as libc::rlim_t) {
                        libc::setrlimit(
                            resource,
                            &libc::rlimit {
                                rlim_cur: most,
                                rlim_max: most,
                            },
                        );
                    }
                }
                // In case the parent is killed.
                #[cfg(target_os = "linux")]
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::signal(libc::SIGALRM, libc::SIG_DFL);
                libc::alarm(seconds);
                let mut line = serde_json::to_vec(&work()).unwrap_or_default();
                line.push(b'\n');
                let _ = File::from_raw_fd(1).write_all(&line);
                libc::_exit(0)
            },
            child => Ok(child),
        }
    }

    /// The child must not keep the parent's connections open, or its sessions locked.
    unsafe fn close_from(first: libc::c_int) {
        // SAFETY: the caller never uses these descriptors again.
        unsafe {
            #[cfg(target_os = "linux")]
            if libc::syscall(libc::SYS_close_range, first, libc::c_uint::MAX, 0) == 0 {
                return;
            }
            for descriptor in first..libc::getdtablesize().min(1 << 16) {
                libc::close(descriptor);
            }
        }
    }

    fn data_size() -> Option<u64> {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let size = status
            .lines()
            .find_map(|line| line.strip_prefix("VmData:"))?;
        Some(size.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::hint::black_box;

    use super::*;

    const LONG: Duration = Duration::from_secs(120);

    #[tokio::test]
    async fn a_loop_a_huge_allocation_and_a_panic_each_end_in_an_error() {
        let endless = isolated::<()>(Duration::from_millis(200), || {
            loop {
                black_box(())
            }
        });
        assert!(endless.await.unwrap_err().contains("took longer"));
        let huge = isolated(LONG, || Ok(black_box(vec![0u8; 2 << 30]).len()));
        assert!(huge.await.unwrap_err().contains("too much memory"));
        let broken = isolated::<()>(LONG, || std::panic::resume_unwind(Box::new(())));
        assert!(broken.await.unwrap_err().contains("damaged"));
        assert_eq!(
            isolated(LONG, || Ok("a\n你".to_owned())).await.unwrap(),
            "a\n你"
        );
    }
}
