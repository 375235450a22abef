use std::{fs, path::Path, process::Stdio, time::Duration};

use tenon_confine::{Child, Command, Error, Exit, Limit};

use crate::{eventually, is_running, python, run, sh, writing};

/// A child, a grandchild that ignores SIGTERM, and one that `timeout` moves to another group.
const FAMILY: &str = r#"echo $$ >> ids
sh -c 'trap "" TERM; echo $$ >> ids; exec sleep 300' &
timeout 300 sh -c 'echo $$ >> ids; exec sleep 300' &
wait"#;

async fn ids(folder: &Path, count: usize) -> Vec<String> {
    let read = || fs::read_to_string(folder.join("ids")).unwrap_or_default();
    eventually("all start", || read().lines().count() == count).await;
    read().lines().map(str::to_owned).collect()
}

async fn family(folder: &Path) -> (Child, Vec<String>) {
    let child = sh(FAMILY).current_dir(folder).spawn().unwrap();
    (child, ids(folder, 3).await)
}

async fn all_end(ids: &[String]) {
    eventually("all end", || !ids.iter().any(|id| is_running(id))).await;
}

#[tokio::test]
async fn dropping_ends_every_descendant() {
    let folder = tempfile::tempdir().unwrap();
    let (child, ids) = family(folder.path()).await;
    assert!(ids.iter().all(|id| is_running(id)));
    drop(child);
    all_end(&ids).await;
}

#[tokio::test]
async fn a_time_out_leaves_no_descendant() {
    let folder = tempfile::tempdir().unwrap();
    let (mut child, ids) = family(folder.path()).await;
    let exit = child.wait_timeout(Duration::from_millis(10)).await.unwrap();
    assert_eq!(exit, Exit::Limit(Limit::Time));
    assert!(!ids.iter().any(|id| is_running(id)));
    assert_eq!(child.wait().await.unwrap(), exit);
}

#[tokio::test]
async fn a_descendant_in_a_session_of_its_own_is_ended_too() {
    let folder = tempfile::tempdir().unwrap();
    let script = "setsid sh -c 'echo $$ >> ids; exec sleep 300' & wait";
    let child = sh(script).current_dir(&folder).spawn().unwrap();
    let ids = ids(folder.path(), 1).await;
    drop(child);
    all_end(&ids).await;
}

#[tokio::test]
async fn what_a_program_leaves_behind_is_ended() {
    let folder = tempfile::tempdir().unwrap();
    let command = sh("sleep 300 & echo $! > ids; exit 3").current_dir(&folder);
    let mut child = command.spawn().unwrap();
    assert_eq!(child.wait().await.unwrap(), Exit::Code(3));
    assert!(child.left_running());
    assert!(!is_running(&ids(folder.path(), 1).await[0]));
}

#[tokio::test]
async fn lingering_lets_stragglers_finish() {
    let command = sh("(sleep 0.1; echo late) &").linger(crate::PATIENCE);
    run(command).await.printed("late");
}

#[tokio::test]
async fn terminating_lets_a_program_clean_up() {
    let folder = tempfile::tempdir().unwrap();
    let script = "trap 'exit 7' TERM; echo $$ > ids; while :; do sleep 0.05; done";
    let mut child = sh(script).current_dir(&folder).spawn().unwrap();
    ids(folder.path(), 1).await;
    assert_eq!(
        child.terminate(crate::PATIENCE).await.unwrap(),
        Exit::Code(7)
    );
}

#[tokio::test]
async fn killing_the_parent_ends_every_descendant() {
    const ROLE: &str = "CONFINE_TEST_PARENT_IN";
    if let Some(folder) = std::env::var_os(ROLE) {
        let start = || sh(FAMILY).current_dir(&folder);
        let _free = start().spawn().unwrap();
        let _confined = start().confine(writing(folder.as_ref())).spawn().unwrap();
        return tokio::time::sleep(crate::PATIENCE).await;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut parent = std::process::Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "lifetime::killing_the_parent_ends_every_descendant",
        ])
        .env(ROLE, folder.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let ids = ids(folder.path(), 6).await;
    assert!(ids.iter().all(|id| is_running(id)));
    parent.kill().unwrap();
    parent.wait().unwrap();
    all_end(&ids).await;
}

#[tokio::test]
async fn a_program_outlives_the_thread_that_started_it() {
    let runtime = tokio::runtime::Handle::current();
    let starter = std::thread::spawn(move || {
        let _inside = runtime.enter();
        sh("sleep 0.2").spawn().unwrap()
    });
    assert!(starter.join().unwrap().wait().await.unwrap().success());
}

#[tokio::test]
async fn a_program_leads_its_own_session_and_reads_nothing() {
    let code = "import os, sys; print(os.getsid(0) == os.getpgid(0) == os.getpid(), repr(sys.stdin.read()))";
    run(python(code)).await.printed("True ''");
}

#[tokio::test]
async fn a_missing_program_is_told_from_a_missing_folder() {
    let error = Command::new("no-such-program").spawn().unwrap_err();
    assert!(matches!(error, Error::Start { .. }));
    assert!(error.to_string().contains("no-such-program"));
    let error = sh(":").current_dir("/no/such/folder").spawn().unwrap_err();
    assert!(
        error
            .to_string()
            .contains("`/no/such/folder` as the working folder")
    );
}
