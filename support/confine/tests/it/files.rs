use std::{fs, os::unix::fs::MetadataExt};

use tenon_confine::{Error, Policy, Support};

use crate::{kernels, python, run, sh, writing};

#[tokio::test]
async fn a_file_is_readable_only_once_listed() {
    let folder = tempfile::tempdir().unwrap();
    let secret = folder.path().join("secret");
    let other = folder.path().join("other");
    fs::write(&secret, "hidden").unwrap();
    fs::write(&other, "").unwrap();
    for kernel in kernels() {
        let with = |script, policy| {
            run(sh(script)
                .current_dir(&folder)
                .confine(policy)
                .using(kernel))
        };
        with("cat secret", Policy::new()).await.was_refused();
        with("ls", Policy::new()).await.was_refused();
        with("cat secret", Policy::new().read([&other]))
            .await
            .was_refused();
        with("cat secret", Policy::new().read([&secret]))
            .await
            .printed("hidden");
        with("ls", Policy::new().read([folder.path()]))
            .await
            .printed("other\nsecret");
    }
}

#[tokio::test]
async fn a_readable_folder_cannot_be_changed_until_it_is_writable() {
    let changes = [
        "echo x > new",
        "echo x >> file",
        "rm file",
        "mv file moved",
        "mkdir sub",
        "ln -s file link",
        "python3 -c 'import os; os.truncate(\"file\", 0)'",
    ];
    for kernel in kernels() {
        for change in changes {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("file"), "kept").unwrap();
            let with = |policy| {
                run(sh(change)
                    .current_dir(&folder)
                    .confine(policy)
                    .using(kernel))
            };
            with(Policy::new().read([folder.path()]))
                .await
                .was_refused();
            assert_eq!(fs::read(folder.path().join("file")).unwrap(), b"kept");
            with(writing(folder.path())).await.printed("");
        }
    }
}

#[tokio::test]
async fn links_do_not_lead_out_of_a_writable_folder() {
    for kernel in kernels() {
        let folder = tempfile::tempdir().unwrap();
        let inside = folder.path().join("inside");
        fs::create_dir(&inside).unwrap();
        fs::write(folder.path().join("secret"), "hidden").unwrap();
        for script in [
            "cat ../secret",
            "ln -s ../secret soft && cat soft",
            "ln ../secret hard",
        ] {
            let command = sh(script).current_dir(&inside).confine(writing(&inside));
            run(command.using(kernel)).await.was_refused();
        }
    }
}

#[tokio::test]
async fn modes_and_times_of_unlisted_files_cannot_be_changed() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    fs::write(&file, "").unwrap();
    let state = || fs::metadata(&file).map(|m| (m.mode(), m.mtime())).unwrap();
    let before = state();
    for change in ["os.chmod('file', 0o777)", "os.utime('file', (1, 1))"] {
        let command = || python(&format!("import os; {change}")).current_dir(&folder);
        for kernel in kernels() {
            run(command().confine(Policy::new()).using(kernel))
                .await
                .was_refused();
        }
    }
    assert_eq!(state(), before);

    let own = sh("touch new && echo made && chmod 700 file").current_dir(&folder);
    let ran = run(own.confine(writing(folder.path()))).await;
    assert_eq!(ran.out, "made\n");
    assert_eq!(
        ran.exit.success(),
        Support::detect().mount_namespaces,
        "{ran:?}"
    );
}

#[tokio::test]
async fn a_single_file_can_be_writable() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    fs::write(&log, "").unwrap();
    let with = |script| run(sh(script).current_dir(&folder).confine(writing(&log)));
    with("echo a > log; cat log").await.printed("a");
    with("echo a > other").await.was_refused();
}

#[tokio::test]
async fn a_listed_path_that_is_missing_is_named() {
    let error = sh(":")
        .confine(Policy::new().read(["/no/such/path"]))
        .spawn()
        .unwrap_err();
    assert!(matches!(error, Error::Path { .. }));
    assert!(
        error
            .to_string()
            .contains("`/no/such/path` as a readable path")
    );
}
