//! Real second processes: each test runs this binary again, and plays the child's part there.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{self, Command, Stdio},
};

use serde_json::json;
use tenon_core::{
    Scope, Store,
    store::{Filter, Space, StoreError},
};
use tenon_store::SqliteStore;

use crate::{
    support::{Scratch, assert_fails, batch, entry, mail, one},
    upgrade,
};

const DATABASE: &str = "TENON_STORE_TEST_DATABASE";

/// In a child, the database that it is to use.
fn as_child() -> Option<PathBuf> {
    env::var_os(DATABASE).map(PathBuf::from)
}

fn say(line: impl std::fmt::Display) {
    println!("\nchild: {line}");
}

fn wait_for_parent() {
    io::stdin().read_to_end(&mut Vec::new()).unwrap();
}

struct Child {
    process: process::Child,
    output: io::Lines<BufReader<process::ChildStdout>>,
}

impl Child {
    /// Runs the calling test, whose name its thread bears.
    fn start(database: &Path) -> Self {
        let test = std::thread::current().name().unwrap().to_owned();
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", &test, "--nocapture"]);
        command.env_clear().env(DATABASE, database);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap()).lines();
        Self { process, output }
    }

    fn next(&mut self) -> Option<String> {
        self.output
            .find_map(|line| Some(line.unwrap().strip_prefix("child: ")?.to_owned()))
    }

    fn expect(&mut self, line: &str) {
        assert_eq!(self.next().as_deref(), Some(line));
    }

    fn release(&mut self) {
        self.process.stdin.take();
    }

    fn finish(mut self) {
        self.release();
        self.expect("done");
        assert!(self.process.wait().unwrap().success());
    }

    fn kill(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Starts children, and lets them all go at the same instant.
fn race(database: &Path, count: usize) {
    let mut children: Vec<_> = (0..count).map(|_| Child::start(database)).collect();
    children.iter_mut().for_each(|child| child.expect("ready"));
    children.iter_mut().for_each(Child::release);
    children.into_iter().for_each(Child::finish);
}

#[tokio::test]
async fn a_second_writer_is_refused_until_the_first_is_killed() {
    if let Some(path) = as_child() {
        let store = SqliteStore::open(path).unwrap();
        let lease = store.lease("s").await;
        let _idle = store.lease("idle").await;
        lease.as_ref().unwrap().append(one(1)).await.unwrap();
        // It outlives the kill, and must not keep the lease. It ends when its input closes.
        let heir = Command::new("/bin/cat").stdout(Stdio::null()).spawn();
        say("holding");
        heir.unwrap().wait().unwrap();
        return;
    }
    let scratch = Scratch::new();
    let mut child = Child::start(&scratch.path);
    child.expect("holding");
    let store = scratch.open();
    let busy = Some(StoreError::Busy("s".to_owned()));
    assert_eq!(store.lease("s").await.err(), busy);
    assert_eq!(store.delete("s").await.err(), busy);
    assert_eq!(scratch.lock_files(), 3);

    let _heir_s_input = child.process.stdin.take();
    child.kill();
    let lease = store.lease("s").await.unwrap();
    lease.append(one(2)).await.unwrap();
    assert_eq!(store.read("s", 0).await.unwrap().len(), 2);
    drop(lease);
    assert_eq!(scratch.lock_files(), 0);
}

#[tokio::test]
async fn a_writer_in_another_process_gets_its_mail_and_can_be_fenced() {
    if let Some(path) = as_child() {
        let store = SqliteStore::open(path).unwrap();
        let lease = store.lease("s").await.unwrap();
        lease.append(one(1)).await.unwrap();
        say("holding");
        assert_eq!(store.watch_inbox("s", 0).await.unwrap()[0].mail, mail("a"));
        let fenced = StoreError::Fenced("s".to_owned());
        assert_eq!(lease.append(one(2)).await.err(), Some(fenced));
        return say("done");
    }
    let scratch = Scratch::new();
    let mut child = Child::start(&scratch.path);
    child.expect("holding");
    let store = scratch.open();
    store.revoke("s").await.unwrap();
    let lease = store.lease("s").await.unwrap();
    store.push("s", &mail("a"), None).await.unwrap();
    child.finish();
    assert!(lease.append(one(2)).await.unwrap().written);
}

#[tokio::test]
async fn processes_that_open_a_new_database_at_once_all_succeed() {
    if let Some(path) = as_child() {
        say("ready");
        wait_for_parent();
        let store = SqliteStore::open(path).unwrap();
        let lease = store.lease(&process::id().to_string()).await.unwrap();
        lease.append(one(1)).await.unwrap();
        return say("done");
    }
    for _ in 0..8 {
        let scratch = Scratch::new();
        let path = scratch.folder.path().join("新 folder/sessions.db");
        race(&path, 12);
        let store = SqliteStore::open(path).unwrap();
        assert_eq!(store.sessions(&Filter::default()).await.unwrap().len(), 12);
    }
}

#[tokio::test]
async fn swaps_from_several_processes_lose_no_update() {
    let space = Space::new(Scope::Agent, "agent", "counter");
    if let Some(path) = as_child() {
        let store = SqliteStore::open(path).unwrap();
        let mut added = 0;
        say("ready");
        wait_for_parent();
        while added < 25 {
            let old = store.state(&space, "n").await.unwrap();
            let new = (old.as_ref().map_or(0, |n| n.parse().unwrap()) + 1).to_string();
            let swap = store.swap_state(&space, "n", old.as_deref(), Some(&new));
            added += u32::from(swap.await.unwrap());
        }
        return say("done");
    }
    let scratch = Scratch::new();
    race(&scratch.path, 4);
    let total = scratch.open().state(&space, "n").await.unwrap();
    assert_eq!(total.as_deref(), Some("100"));
}

#[tokio::test]
async fn a_kill_loses_no_acknowledged_batch_and_leaves_no_half_one() {
    if let Some(path) = as_child() {
        let store = SqliteStore::open(path).unwrap();
        let lease = store.lease("s").await.unwrap();
        let mut last = store.read("s", 0).await.unwrap().len() as u64;
        loop {
            let entries = (last + 1..=last + 3).map(|n| entry(n, json!("x".repeat(2000))));
            lease.append(batch(entries)).await.unwrap();
            last += 3;
            say(last);
        }
    }
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10 {
        let mut child = Child::start(&scratch.path);
        let heard = (0..random.u32(1..20)).map(|_| child.next().unwrap());
        let heard = heard.max_by_key(|last| last.parse::<usize>().unwrap());
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..2000)));
        child.kill();
        let last = std::iter::from_fn(|| child.next()).last().or(heard);
        let stored = scratch.open().read("s", 0).await.unwrap().len();
        assert!(stored >= last.unwrap().parse().unwrap());
        assert_eq!(stored % 3, 0);
    }
}

#[tokio::test]
#[expect(unsafe_code)]
async fn every_file_and_folder_is_for_its_owner_alone_whatever_the_umask() {
    if let Some(path) = as_child() {
        // SAFETY: a system call that takes no pointer.
        unsafe { libc::umask(0) };
        let lease = SqliteStore::open(path).unwrap().lease("s").await.unwrap();
        lease.append(one(1)).await.unwrap();
        say("holding");
        return wait_for_parent();
    }
    let scratch = Scratch::new();
    let mut child = Child::start(&scratch.folder.path().join("a/b/sessions.db"));
    child.expect("holding");
    let mut left = vec![scratch.folder.path().join("a")];
    let mut modes = Vec::new();
    while let Some(path) = left.pop() {
        modes.push(fs::metadata(&path).unwrap().permissions().mode() & 0o777);
        left.extend(
            fs::read_dir(path)
                .into_iter()
                .flatten()
                .map(|file| file.unwrap().path()),
        );
    }
    modes.sort();
    // The database, its log, the log's index and a lock's two names; two folders and the one for locks.
    assert_eq!(
        modes,
        [0o600, 0o600, 0o600, 0o600, 0o600, 0o700, 0o700, 0o700]
    );
}

#[tokio::test]
#[expect(unsafe_code)]
async fn a_read_only_folder_or_file_is_named_and_nothing_is_lost() {
    if let Some(path) = as_child() {
        // Root may write anywhere, so it becomes `nobody`. For others this fails, harmlessly.
        // SAFETY: a system call that takes no pointer.
        unsafe { libc::setuid(65534) };
        for name in ["sessions.db", "new.db", "new/sessions.db"] {
            let path = path.with_file_name(name);
            assert_fails(SqliteStore::open(&path), &path, "can be written to");
        }
        return say("done");
    }
    let scratch = Scratch::new();
    scratch.open().push("s", &mail("a"), None).await.unwrap();
    let set = |path: &Path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode));
    set(scratch.folder.path(), 0o555).unwrap();
    for mode in [0o444, 0o666] {
        set(&scratch.path, mode).unwrap();
        Child::start(&scratch.path).finish();
    }
    set(scratch.folder.path(), 0o700).unwrap();
    assert_eq!(scratch.open().inbox("s", 0).await.unwrap().len(), 1);
}

#[tokio::test]
#[expect(unsafe_code)]
async fn a_write_that_finds_no_room_fails_whole_and_nothing_is_lost() {
    if let Some(path) = as_child() {
        let limit = libc::rlimit {
            rlim_cur: 1 << 20,
            rlim_max: 1 << 20,
        };
        // SAFETY: system calls, whose one pointer is to a live value.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
        }
        let lease = SqliteStore::open(&path).unwrap().lease("s").await.unwrap();
        lease.append(one(1)).await.unwrap();
        let huge = batch([entry(2, json!(2)), entry(3, json!("x".repeat(2 << 20)))]);
        assert_fails(lease.append(huge).await, &path, "the disk is not full");
        lease.append(one(2)).await.unwrap();
        return say("done");
    }
    let scratch = Scratch::new();
    Child::start(&scratch.path).finish();
    let kept = [one(1).entries, one(2).entries].concat();
    assert_eq!(scratch.open().read("s", 0).await.unwrap(), kept);
}

#[tokio::test]
async fn an_upgrade_that_is_killed_halfway_is_done_again_and_counts_nothing_twice() {
    const CALLS: u64 = 30_000;
    if let Some(path) = as_child() {
        drop(SqliteStore::open(path).unwrap());
        return;
    }
    let usage = upgrade::usage("ann");
    let scratch = upgrade::format_1(&format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers LIMIT {CALLS})
         INSERT INTO sessions SELECT n, 1, 1, n, 1 FROM numbers;
         INSERT INTO entries SELECT id, 1, tick, '{usage}' FROM sessions"
    ));
    let mut child = Child::start(&scratch.path);
    // The log grows once the transaction has outgrown the cache.
    let log = scratch.folder.path().join("sessions.db-wal");
    while fs::metadata(&log).map_or(0, |log| log.len()) < 500_000 {
        assert_eq!(
            child.process.try_wait().unwrap(),
            None,
            "it was never seen at work"
        );
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill();
    let store = scratch.open();
    let sum = store.ledger().unwrap().sum_of_user("ann").await.unwrap();
    assert_eq!((sum.calls, sum.tokens), (CALLS, 110 * CALLS));
}
