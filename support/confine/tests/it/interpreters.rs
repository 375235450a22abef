use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use tenon_confine::{Command, Policy, Support};

use crate::{kernels, python, run, sh, writing};

fn sandbox(folder: &Path) -> Policy {
    writing(folder).memory(512 << 20).processes(64)
}

fn put(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    // Written by another process: a fork elsewhere in the tests could hold our descriptor open,
    // and an open file cannot be executed.
    let mut write = std::process::Command::new("sh");
    write
        .args(["-c", r#"printf %s "$1" > "$0""#])
        .arg(path)
        .arg(text);
    assert!(write.status().unwrap().success());
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[tokio::test]
async fn python_node_and_sh_run_confined() {
    let in_python = "import asyncio, hashlib, json, sqlite3, ssl, subprocess, tempfile
tempfile.TemporaryFile().write(b'x')
asyncio.run(asyncio.to_thread(print, subprocess.check_output(['echo', 'ok'], text=True)))";
    let in_node = "require('fs').promises.writeFile('f', require('crypto').randomUUID())
        .then(() => console.log(require('child_process').execSync('echo ok').toString()))";
    let in_sh = "python3 -c 'print(1)' | node -e 'process.stdin.pipe(process.stdout)' > /dev/null \
        && echo ok > /dev/stdout";
    for kernel in kernels() {
        for command in [
            python(in_python),
            Command::new("node").args(["-e", in_node]),
            sh(in_sh),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let command = command.current_dir(&folder).confine(sandbox(folder.path()));
            let ran = run(command.using(kernel)).await;
            ran.printed("ok");
            assert_eq!(ran.err, "");
        }
    }
}

#[tokio::test]
async fn python_has_its_process_pool_where_mounts_can_be_private() {
    let code = "import multiprocessing as m; print(m.get_context('fork').Lock().acquire())";
    let ran = run(python(code).confine(Policy::new())).await;
    assert_eq!(
        ran.out == "True\n",
        Support::detect().mount_namespaces,
        "{ran:?}"
    );
}

#[tokio::test]
async fn an_installation_elsewhere_runs_but_keeps_its_secrets() {
    for (programs, mark, library) in [
        ("bin", "conda-meta/history", "lib/code"),
        ("bin", "include/node/node.h", "lib/code"),
        ("shims", "version", "versions/1/code"),
    ] {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        put(&root.join(mark), "");
        put(&root.join(library), "ran");
        put(&root.join("credentials"), "hidden");
        put(&root.join(programs).join("tool"), "#!/bin/sh\ncat \"$1\"");
        let path = format!("{}:/usr/bin:/bin", root.join(programs).display());
        let with = |command: Command, policy| {
            run(command.env("PATH", &path).current_dir(root).confine(policy))
        };

        let tool = |file| Command::new("tool").arg(file);
        with(tool(library), Policy::new()).await.printed("ran");
        with(tool("credentials"), Policy::new()).await.was_refused();
        let indirect = || sh(&format!("tool {library}"));
        with(indirect(), Policy::new()).await.was_refused();
        with(indirect(), Policy::new().programs(["tool"]))
            .await
            .printed("ran");
    }
}

#[tokio::test]
async fn a_folder_named_bin_does_not_open_its_neighbours() {
    let project = tempfile::tempdir().unwrap();
    put(
        &project.path().join("bin/tool"),
        "#!/bin/sh\necho ran; cat lib/private",
    );
    put(&project.path().join("lib/private"), "hidden");
    let ran = run(Command::new("bin/tool")
        .current_dir(&project)
        .confine(Policy::new()))
    .await;
    assert_eq!(ran.out, "ran\n");
    ran.was_refused();
}

#[tokio::test]
async fn a_link_in_an_installation_does_not_open_its_target() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    put(&root.join("venv/pyvenv.cfg"), "");
    put(&root.join("venv/bin/tool"), "#!/bin/sh\ncat private/key");
    put(&root.join("private/key"), "hidden");
    std::os::unix::fs::symlink("../private", root.join("venv/lib")).unwrap();
    let command = Command::new("venv/bin/tool").current_dir(root);
    run(command.confine(Policy::new())).await.was_refused();
}
