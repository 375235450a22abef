use std::fs;

use tenon_kit::bundled::imports_of_script;

#[test]
fn each_of_very_many_imports_is_listed_once() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("hook.py");
    let lines: String = (0..30_000).map(|it| format!("import m{it}\n")).collect();
    fs::write(&script, lines + "import m0, hook\n").unwrap();
    // Each module as a file and as a package, but for the script itself.
    assert_eq!(imports_of_script(&script, folder.path()).len(), 60_001);
}
