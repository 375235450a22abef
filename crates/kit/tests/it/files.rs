use std::{
    fs::{self, Permissions},
    io::{ErrorKind, Write},
    os::unix::{
        fs::{MetadataExt, PermissionsExt, symlink},
        net::UnixListener,
    },
    path::Path,
};

use tenon_kit::files::{
    Draft, Readers, Replaced, create_private_folder, is_draft, open_regular, overwrite,
    write_atomically,
};

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().mode() & 0o777
}

fn put(path: &Path, content: &str, mode: u32) {
    fs::write(path, content).unwrap();
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_new_file_gets_its_folders_and_the_usual_mode() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a/b/new");
    write_atomically(&path, b"new", Readers::Unchanged).unwrap();
    assert_eq!(text(&path), "new");
    assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 1);
    let usual = folder.path().join("usual");
    fs::write(&usual, "").unwrap();
    assert_eq!(mode(&path), mode(&usual));
}

#[test]
fn a_replaced_file_keeps_its_mode_unless_it_is_to_be_private() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    put(&path, "old", 0o754);
    write_atomically(&path, b"new", Readers::Unchanged).unwrap();
    assert_eq!(mode(&path), 0o754);
    write_atomically(&path, b"key", Readers::Owner).unwrap();
    assert_eq!(mode(&path), 0o600);
    assert_eq!(text(&path), "key");
}

#[test]
fn a_draft_is_private_and_leaves_no_trace_if_it_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    put(&path, "old", 0o644);
    let drafts = || {
        let entries = folder.path().read_dir().unwrap().flatten();
        entries.filter(|entry| is_draft(&entry.file_name()))
    };
    let mut draft = Draft::new(&path, Readers::Unchanged).unwrap();
    draft.file().write_all(b"half").unwrap();
    assert_eq!(mode(&drafts().next().unwrap().path()), 0o600);
    draft.sync().unwrap();
    drop(draft);
    assert_eq!(text(&path), "old");
    assert_eq!(drafts().count(), 0);
}

#[test]
fn overwriting_says_what_was_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    let other_name = folder.path().join("other");
    assert_eq!(overwrite(&path, b"1").unwrap(), Replaced::Nothing);
    assert_eq!(overwrite(&path, b"2").unwrap(), Replaced::File);
    fs::hard_link(&path, &other_name).unwrap();
    assert_eq!(overwrite(&path, b"3").unwrap(), Replaced::HardLink);
    assert_eq!(text(&path), "3");
    assert_eq!(text(&other_name), "2");
}

#[test]
fn a_read_only_file_is_overwritten_only_by_one_who_could_write_to_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    put(&path, "old", 0o444);
    // Root can.
    let may_write = fs::File::options().write(true).open(&path).is_ok();
    let result = overwrite(&path, b"new").map_err(|error| error.kind());
    if may_write {
        assert_eq!(result, Ok(Replaced::File));
    } else {
        assert_eq!(result, Err(ErrorKind::PermissionDenied));
        assert_eq!(text(&path), "old");
    }
    assert_eq!(mode(&path), 0o444);
}

#[test]
fn only_a_regular_file_is_opened_or_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::write(at("file"), "kept").unwrap();
    fs::create_dir(at("folder")).unwrap();
    symlink("file", at("link")).unwrap();
    symlink("missing", at("dangling")).unwrap();
    let _listener = UnixListener::bind(at("socket")).unwrap();
    for (name, cause) in [
        ("folder", "a folder"),
        ("link", "a link"),
        ("dangling", "a link"),
        ("socket", "socket or device"),
    ] {
        let reading = open_regular(&at(name)).unwrap_err();
        let writing = overwrite(&at(name), b"new").unwrap_err();
        assert!(reading.to_string().contains(cause), "{reading}");
        assert!(writing.to_string().contains(cause), "{writing}");
    }
    let file = open_regular(&at("file")).unwrap();
    assert_eq!(std::io::read_to_string(file).unwrap(), "kept");
    assert!(at("link").is_symlink() && !at("missing").exists());
}

#[test]
fn a_private_folder_and_those_made_for_it_admit_only_their_owner() {
    let folder = tempfile::tempdir().unwrap();
    let inner = folder.path().join("outer/inner");
    create_private_folder(&inner).unwrap();
    create_private_folder(&inner).unwrap();
    assert_eq!(mode(&inner), 0o700);
    assert_eq!(mode(inner.parent().unwrap()), 0o700);
}
