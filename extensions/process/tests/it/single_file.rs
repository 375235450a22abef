//! An extension in one file: its header, and what it can reach.

use std::fs;

use serde_json::json;
use tenon_core::{Agent, Trust, testing::ScriptedModel};
use tenon_process::{Manifest, Process, ProcessError};

use crate::support::{Fixture, assert_has, call};

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Manifest, ProcessError> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    Manifest::read(folder.path().join(name))
}

/// As it is, and as Windows may save it.
fn saved_forms(text: &str) -> [Vec<u8>; 4] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    [
        text.into(),
        marked.clone().into(),
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
    ]
}

#[test]
fn a_header_is_a_manifest_however_it_is_saved() {
    let header = "# /// script \n# requires-python = '>=3.9'\n# dependencies = [\n#   'ms',\n# ]\n#\n\
        # [tool.ruff]\n#\u{a0}[tool.tenon]\n#trust = 'observe'\n# permissions.network = ['a.test']\n# ///\n";
    for bytes in saved_forms(&format!("#!/usr/bin/env python3\n{header}import tenon_sdk")) {
        let manifest = read("守卫.py", bytes).unwrap();
        assert_eq!(manifest.command, ["python3", "守卫.py"]);
        assert_eq!(manifest.dependencies.python, ["ms"]);
        assert_eq!(manifest.permissions.hosts, ["a.test"]);
        assert_eq!(manifest.trust, Trust::Observe);
    }
    let source = header.replace('#', "//") + "import 'tenon-sdk'";
    assert_eq!(read("a.ts", source).unwrap().dependencies.npm, ["ms"]);
    let bare = read("a.mjs", "import 'tenon-sdk'").unwrap();
    assert!(bare.dependencies.is_empty() && bare.permissions.describe().is_empty());
}

#[test]
fn a_wrong_header_is_refused_with_its_line() {
    for (header, expected) in [
        (
            "# [tool.tenon.permissions]\n# netwrok = true",
            ":4: permissions.netwrok: unknown key",
        ),
        ("# trust = ", ":3: "),
        ("# trust = 'observe'\n", ":2: this block has no `# ///`"),
        (
            "# ///\n# /// script",
            ":4: there is a `/// script` block already",
        ),
        ("# command = ['sh']", ":3: command: only a folder's"),
        (
            "# permissions.write = ['.']",
            ":3: permissions.write.0: a single file has no folder",
        ),
        (
            "# dependencies = ['--index-url=x']",
            "is not a registry's package",
        ),
        (
            "# dependencies = ['a @ https://a.test/a.zip']",
            "is not a registry's package",
        ),
        (
            "# dependencies.npm = ['a@github:b/c']",
            "is not a registry's package",
        ),
        (
            "# dependencies.npm = ['a@..']",
            "is not a registry's package",
        ),
    ] {
        let source = format!("import tenon_sdk\n# /// script\n{header}\n# ///\n");
        assert_has(read("a.py", source).unwrap_err(), expected);
    }
    assert_has(read("a.py", "").unwrap_err(), "does not import `tenon_sdk`");
}

async fn run(fixture: &Fixture, name: &str, source: &[u8]) -> Result<String, ProcessError> {
    let file = fixture.folder.join(name);
    fs::write(&file, source).unwrap();
    let launch = fixture.launch.clone().sdk_folder(fixture.root.join("sdk"));
    let process = Process::start(file, launch).await?;
    let builder = Agent::builder("helper").model(ScriptedModel::new([]));
    let agent = builder.with(process).build().unwrap();
    let neighbour = json!({ "path": fixture.folder.join("extension.toml") });
    let result = call(&agent, "peek", neighbour).await;
    Ok(result.content.text().into_owned())
}

#[tokio::test]
#[ignore = "needs python3 and node"]
async fn a_file_runs_however_it_is_saved_and_cannot_read_its_neighbours() {
    let python = "from tenon_sdk import tool\n@tool\ndef peek(path: str):\n try:\n  return open(path).read()\n \
        except PermissionError:\n  return '不行'\n";
    let node = "import { tool } from 'tenon-sdk';\nimport { readFile } from 'fs/promises';\n\
        tool('peek', '', { path: 'string' }, ({ path }) => readFile(path, 'utf8').catch(() => '不行'));";
    let fixture = Fixture::new(json!({}));
    for (name, source) in [("json.py", python), ("守卫.ts", node), ("a.mjs", node)] {
        for bytes in saved_forms(source) {
            assert_eq!(run(&fixture, name, &bytes).await.unwrap(), "不行", "{name}");
        }
    }
}

#[tokio::test]
#[ignore = "needs node"]
async fn typescript_means_what_it_does_to_its_compiler() {
    let fixture = Fixture::new(json!({}));
    let source = include_bytes!("sdk/syntax.ts");
    assert_eq!(
        run(&fixture, "syntax.ts", source).await.unwrap(),
        "all hold"
    );
    for (code, expected) in [("enum A { B }", "enum"), ("let a: = 1", "bad.ts")] {
        let source = format!("import 'tenon-sdk';\n{code}");
        let refused = run(&fixture, "bad.ts", source.as_bytes()).await;
        assert_has(refused.unwrap_err(), expected);
    }
}

#[tokio::test]
#[ignore = "needs python3 and node"]
async fn a_handler_is_never_left_out_in_silence() {
    let fixture = Fixture::new(json!({}));
    let late = "import { tool } from 'tenon-sdk';\nsetTimeout(() => tool('peek', '', { type: 'object' }, () => 'late'), 50)";
    assert_eq!(
        run(&fixture, "a.mjs", late.as_bytes()).await.unwrap(),
        "late"
    );
    let bare = b"from tenon_sdk import on\non('tool_gate')\ndef guard(call): pass";
    assert_has(run(&fixture, "a.py", bare).await.unwrap_err(), "write `@`");
    let plain = b"from tenon_sdk import on\ndef guard(call): pass";
    let error = run(&fixture, "b.py", plain).await.unwrap_err();
    assert_has(error, "registers nothing");
}
