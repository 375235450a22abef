//! Files that cannot be indexed, or must not be.

use super::{found, library};

#[test]
fn an_unreadable_file_is_named_each_time_and_ignored_ones_are_left_out() {
    let sandbox = library(
        [],
        "exclude = [\"drafts/\"]\nembeddings = { enabled = false }",
    );
    sandbox.write("docs/broken.pdf", "%PDF-1.4 junk");
    sandbox.write("docs/data.bin", b"\x00\x01\x02\xff");
    sandbox.write("docs/.gitignore", "*.log");
    for name in [
        "docs/.env",
        "docs/a.log",
        "docs/drafts/a.md",
        "docs/a.png",
        "private.txt",
    ] {
        sandbox.write(name, "walrus");
    }
    std::os::unix::fs::symlink("../private.txt", sandbox.work.join("docs/link.txt")).unwrap();
    std::os::unix::fs::symlink(".", sandbox.work.join("docs/loop")).unwrap();
    for read in [3, 0] {
        let ran = sandbox.tenon(&["rag", "index"]).exits(0);
        assert_eq!(
            ran.stdout,
            format!("Files: 3 ({read} read, 0 removed, 3 skipped). Passages: 4.\n")
        );
        ran.says("docs/broken.pdf: it is not a valid PDF")
            .says("docs/data.bin: it is neither text")
            .says("docs/link.txt: it is a link");
    }
    assert_eq!(found(&sandbox, "walrus"), []);
}
