use std::{fs, os::unix::fs::symlink, path::Path};

use tenon_kit::{resolve_path, without_dots};

#[test]
fn dots_and_links_lead_where_the_system_would_go() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    fs::create_dir_all(root.join("a/b")).unwrap();
    symlink("a/b", root.join("relative")).unwrap();
    symlink(root.join("relative"), root.join("absolute")).unwrap();
    symlink("a/missing", root.join("dangling")).unwrap();
    for (typed, real) in [
        ("", ""),
        ("./a/b/../文件", "a/文件"),
        ("relative/new", "a/b/new"),
        ("absolute/..", "a"),
        ("dangling/new", "a/missing/new"),
        ("missing/../relative", "a/b"),
    ] {
        assert_eq!(resolve_path(&root, Path::new(typed)), root.join(real));
    }
    let absolute = root.join("relative");
    assert_eq!(
        resolve_path(Path::new("elsewhere"), &absolute),
        root.join("a/b")
    );
}

#[test]
fn a_cycle_of_links_ends() {
    let folder = tempfile::tempdir().unwrap();
    symlink("b", folder.path().join("a")).unwrap();
    symlink("a", folder.path().join("b")).unwrap();
    let resolved = resolve_path(folder.path(), Path::new("a/../file"));
    assert_eq!(resolved, folder.path().join("a/../file"));
    assert!(fs::write(resolved, "").is_err());
}

#[test]
fn dots_can_be_removed_without_the_disk_and_stop_at_the_root() {
    assert_eq!(without_dots(Path::new("/a/./b/../c")), Path::new("/a/c"));
    assert_eq!(without_dots(Path::new("/a/../../c")), Path::new("/c"));
}

#[test]
fn a_chain_of_links_too_long_for_the_system_does_not_become_one_that_opens() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("50"), "secret").unwrap();
    for link in 0..50 {
        symlink((link + 1).to_string(), folder.path().join(link.to_string())).unwrap();
    }
    assert!(fs::read(resolve_path(folder.path(), Path::new("0"))).is_err());
}
