#![cfg(unix)]

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use tenon_kit::resolve_path;

/// A folder with `work/` and `outside/deep/`, by its real path.
fn tree() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    fs::create_dir(root.join("work")).unwrap();
    fs::create_dir_all(root.join("outside/deep")).unwrap();
    (folder, root)
}

#[test]
fn dots_and_links_lead_where_the_system_would_go() {
    let (_folder, root) = tree();
    let work = root.join("work");
    symlink("../outside/deep", work.join("link")).unwrap();
    symlink(root.join("outside/new"), work.join("dangling")).unwrap();
    for (path, expected) in [
        ("./new/文件.txt", "work/new/文件.txt"),
        ("../outside", "outside"),
        ("link/file", "outside/deep/file"),
        ("link/../file", "outside/file"),
        ("dangling", "outside/new"),
        ("missing/../link", "outside/deep"),
    ] {
        assert_eq!(resolve_path(&work, Path::new(path)), root.join(expected));
    }
    assert_eq!(resolve_path(&work, &root), root);
}

#[test]
fn a_cycle_of_links_ends() {
    let (_folder, root) = tree();
    symlink("loop", root.join("loop")).unwrap();
    assert_eq!(resolve_path(&root, Path::new("loop")), root.join("loop"));
}

#[test]
fn a_chain_of_links_too_long_for_the_system_does_not_become_one_that_opens() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("50"), "secret").unwrap();
    for link in 0..50 {
        symlink((link + 1).to_string(), folder.path().join(link.to_string())).unwrap();
    }
    assert!(std::fs::read(resolve_path(folder.path(), Path::new("0"))).is_err());
}
