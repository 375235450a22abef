use std::{fs, os::unix::fs::symlink, path::Path};

use tenon_kit::{files::without_dots, resolve_path};

#[test]
fn links_and_dots_are_followed_as_the_system_would_even_to_what_does_not_exist() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    fs::create_dir_all(root.join("a/b")).unwrap();
    symlink("a/b", root.join("relative")).unwrap();
    symlink(root.join("relative"), root.join("absolute")).unwrap();
    symlink("a/missing", root.join("dangling")).unwrap();
    for (typed, real) in [
        ("", ""),
        ("./a/b/../new", "a/new"),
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
fn a_loop_of_links_is_left_for_the_system_to_refuse() {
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
