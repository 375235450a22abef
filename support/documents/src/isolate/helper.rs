//! The helper process's side: a program that links this crate becomes a helper before its `main`,
//! if [`VARIABLE`] is set. So a program needs no second binary, and no call of ours in `main`.
//!
//! Standard input is a socket to the parent. The helper first writes an empty line. A request is a
//! line of JSON, `[job, length]`, and then the document's bytes. A reply is a line of JSON.
#![allow(unsafe_code)]

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    os::{fd::AsFd, unix::net::UnixStream},
    panic::catch_unwind,
    path::Path,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
};

use super::{DAMAGED, Job, STACK_BYTES};

pub(super) const VARIABLE: &str = "TENON_DOCUMENT_HELPER";
/// The running program, even if its file has since been replaced or removed.
pub(super) const PROGRAM: &str = "/proc/self/exe";
const MEMORY_BYTES: u64 = 1 << 30;

// SAFETY: the loader calls each pointer in this section before `main`, once the C library is ready.
// The number puts it after the standard library's own (99), and before those of the program.
#[used]
#[unsafe(link_section = ".init_array.00200")]
static CONSTRUCTOR: extern "C" fn() = before_main;
static CONSTRUCTOR_RAN: AtomicBool = AtomicBool::new(false);

extern "C" fn before_main() {
    CONSTRUCTOR_RAN.store(true, Ordering::Relaxed);
    if std::env::var_os(VARIABLE).is_some() {
        _ = serve();
        exit();
    }
}

/// Whether starting [`PROGRAM`] reaches [`before_main`]. It may not if this code is in a shared
/// library, or was started through the loader, and some other `main` would then run instead.
pub(super) fn is_in_program() -> bool {
    let (Ok(maps), Ok(program)) = (fs::read("/proc/self/maps"), fs::read_link(PROGRAM)) else {
        return false;
    };
    let maps = String::from_utf8_lossy(&maps);
    CONSTRUCTOR_RAN.load(Ordering::Relaxed)
        && is_mapped_from(&maps, &raw const CONSTRUCTOR as usize, &program)
}

fn is_mapped_from(maps: &str, address: usize, file: &Path) -> bool {
    let file = file.to_string_lossy().replace('\n', "\\012");
    let is_match = |line: &str| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Some(range.contains(&address) && line[line.find('/')?..] == file)
    };
    maps.lines().any(|line| is_match(line) == Some(true))
}

/// Answers requests until the parent closes the socket or dies. This thread only reads, so it
/// notices that even while a parser loops.
fn serve() -> io::Result<()> {
    drop_privileges()?;
    close_inherited_files();
    // Otherwise `top` would call it `exe`.
    _ = fs::write("/proc/self/comm", "tenon-documents");
    let mut replies = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut requests = BufReader::new(replies.try_clone()?);
    let (sender, jobs) = mpsc::channel::<(Job, Vec<u8>)>();
    let mut greeting = replies.try_clone()?;
    let work = move || {
        for (job, document) in jobs {
            if reply(&job, &document, &mut replies).is_err() {
                exit();
            }
        }
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
    limit_memory();
    greeting.write_all(b"\n")?;
    loop {
        let mut header = String::new();
        requests.read_line(&mut header)?;
        let (job, length) = serde_json::from_str(&header)?;
        let mut document = vec![0; length];
        requests.read_exact(&mut document)?;
        _ = sender.send((job, document));
    }
}

fn reply(job: &Job, document: &[u8], to: &mut UnixStream) -> io::Result<()> {
    let damaged = |_| serde_json::to_vec(&Err::<(), _>(DAMAGED));
    let mut line = catch_unwind(|| job.run(document)).unwrap_or_else(damaged)?;
    line.push(b'\n');
    to.write_all(&line)
}

/// Anyone can set [`VARIABLE`], so a program that is setuid or has file capabilities gives those up
/// before it reads a byte. The helper also leaves no core dump, and cannot be traced.
fn drop_privileges() -> io::Result<()> {
    const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
    let mut this_process = [CAPABILITY_VERSION_3, 0];
    let no_capabilities = [0u32; 6];
    // SAFETY: system calls on this process's own credentials. The arrays have the layout of
    // `capset`'s header and of its two sets of masks.
    let is_dropped = unsafe {
        let user = libc::getuid();
        let group = libc::getgid();
        libc::getauxval(libc::AT_SECURE) == 0
            || libc::setresgid(group, group, group) == 0
                && libc::setresuid(user, user, user) == 0
                && libc::syscall(
                    libc::SYS_capset,
                    this_process.as_mut_ptr(),
                    no_capabilities.as_ptr(),
                ) == 0
    };
    if !is_dropped {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong) };
    Ok(())
}

/// Files that the parent did not mark close-on-exec may be its connections or its locks.
fn close_inherited_files() {
    // SAFETY: `main` never runs here, and no Rust code owns a descriptor yet.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, 0) != 0 {
            for descriptor in 3..libc::getdtablesize().min(1 << 16) {
                libc::close(descriptor);
            }
        }
    }
}

/// The limit is on top of what is mapped already, since an allocator may reserve much at its start.
fn limit_memory() {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mapped_kib = status
        .lines()
        .find_map(|line| line.strip_prefix("VmData:"))
        .and_then(|size| size.trim_end_matches("kB").trim().parse::<u64>().ok());
    let bytes = ((mapped_kib.unwrap_or(0) << 10) + MEMORY_BYTES) as libc::rlim_t;
    let limit = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: bytes,
    };
    // SAFETY: `limit` outlives the call, which fails only if the limit is lower already.
    unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) };
}

fn exit() -> ! {
    // SAFETY: it takes no pointer. Unlike `exit`, it runs no destructor of the program, whose
    // constructors have not run.
    unsafe { libc::_exit(0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_in_a_shared_library_is_not_taken_for_the_programs_own() {
        let maps = "1000-2000 r--p 00000000 08:01 11    /opt/my app (deleted)\n\
                    2000-3000 rw-p 00000000 00:00 0\n\
                    3000-4000 r--p 00000000 08:01 12    /opt/plugin.so\n";
        let program = Path::new("/opt/my app (deleted)");
        assert!(is_mapped_from(maps, 0x1800, program));
        assert!(!is_mapped_from(maps, 0x2000, program));
        assert!(!is_mapped_from(maps, 0x3800, program));
        assert!(is_in_program());
    }
}
