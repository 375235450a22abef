use crate::support::*;

const CRASHING: &str = r#"
read -r request
id=${request#*\"id\":}
echo "{\"jsonrpc\": \"2.0\", \"id\": ${id%%[,\}]*}, \"result\": {\"hooks\": [{\"point\": \"tool_output\"}]}}"
read -r request
echo "cannot handle $request" >&2
exit 1
"#;

#[test]
fn a_crashing_redactors_secret_reaches_neither_model_nor_screen_nor_journal() {
    let script = r#"on("tool_output", |call| { throw `cannot handle ${call.content}`; });"#;
    let process = [
        ("mask/extension.toml", r#"command = ["sh", "main.sh"]"#),
        ("mask/main.sh", CRASHING),
    ];
    for files in [&[("mask.rhai", script)][..], &process] {
        let sandbox = Sandbox::new([read_file("a"), Reply::text("ok")]);
        sandbox.write("a", "zq7-hunter2-zq7");
        files
            .iter()
            .for_each(|(path, text)| sandbox.extension(path, text));
        let ran = sandbox.tenon(&["run", "Go."]).exits(0);
        let ran = ran.says("`mask` failed at tool_output");
        assert!(sandbox.results()[0].contains("withheld"));
        let stored = std::fs::read_dir(&sandbox.home).unwrap();
        let stored =
            stored.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap_or_default());
        let stored = String::from_utf8_lossy(&Vec::from_iter(stored)).into_owned();
        for text in [ran.stdout, ran.stderr, sandbox.results().concat(), stored] {
            assert!(!text.contains("hunter2"), "{text}");
        }
    }
}
