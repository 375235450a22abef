use std::{fs, time::Duration};

use tenon_confine::{Exit, Limit, Policy};

use crate::{is_running, python, run, sh, writing};

const MB: u64 = 1 << 20;

#[tokio::test]
async fn a_huge_allocation_fails() {
    let with = |limit| run(python("bytes(200 << 20)").confine(Policy::new().memory(limit)));
    assert!(with(100 * MB).await.err.contains("MemoryError"));
    with(400 * MB).await.printed("");
}

#[tokio::test]
async fn memory_is_counted_across_processes_and_shared_mappings() {
    for code in [
        "import os, time; os.fork(); os.fork(); data = b'x' * (40 << 20); time.sleep(300)",
        "import mmap, time; m = mmap.mmap(-1, 150 << 20)
for _ in range(150): m.write(b'x' * (1 << 20))
time.sleep(300)",
    ] {
        let ran = run(python(code).confine(Policy::new().memory(100 * MB))).await;
        assert_eq!(ran.exit, Exit::Limit(Limit::Memory), "{ran:?}");
    }
}

#[tokio::test]
async fn too_many_children_end_them_all() {
    let script = |end| format!("for i in $(seq 30); do sleep 300 & echo $!; done; {end}");
    let ran = run(sh(&script("wait")).confine(Policy::new().processes(10))).await;
    assert_eq!(ran.exit, Exit::Limit(Limit::Processes));
    assert!(!ran.out.lines().any(is_running));
    let ran = run(sh(&script("sleep 0.1")).confine(Policy::new().processes(40))).await;
    assert!(ran.exit.success());
}

#[tokio::test]
async fn an_endless_loop_runs_out_of_processor_time() {
    let policy = Policy::new().cpu_time(Duration::from_millis(1));
    let ran = run(sh("while :; do :; done").confine(policy)).await;
    assert_eq!(ran.exit, Exit::Limit(Limit::CpuTime));
}

#[tokio::test]
async fn a_file_stops_growing_at_its_limit() {
    let folder = tempfile::tempdir().unwrap();
    let command = sh("exec head -c 5000 /dev/zero > big").current_dir(&folder);
    let ran = run(command.confine(writing(folder.path()).file_size(1000))).await;
    assert_eq!(ran.exit, Exit::Limit(Limit::FileSize));
    assert_eq!(fs::metadata(folder.path().join("big")).unwrap().len(), 1000);
}

#[tokio::test]
async fn a_limit_cannot_be_raised() {
    let ran = run(sh("ulimit -n; ulimit -n 64").confine(Policy::new().open_files(32))).await;
    assert_eq!(ran.out, "32\n");
    ran.was_refused();
}
