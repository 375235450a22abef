//! Each kind of file that people write, in each form that their editors save it.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

struct Format {
    /// In the project, or with `~/` in the user's folder.
    path: &'static str,
    text: &'static str,
    /// What the model or the user is then told.
    gives: &'static str,
    is_yaml: bool,
}

const fn format(path: &'static str, text: &'static str, gives: &'static str) -> Format {
    let is_yaml = matches!(path.as_bytes(), [.., b'y', b'a', b'm', b'l']);
    Format {
        path,
        text,
        gives,
        is_yaml,
    }
}

const PIPED: &str = "piped input";
/// Lines in the form that it needs, whatever the test does to the others.
const PROCESS: &str = r#"read -r line
id=$(echo "$line" | sed 's/.*"id":\([0-9]*\).*/\1/')
echo '{"jsonrpc":"2.0","id":'"$id"',"result":{"tools":[{"name":"own","description":"'"$1"'"}]}}'
cat > /dev/null
"#;
const SETTINGS: &str = r#"[ext.memory]
every = 0
[ext.rag]
paths = ["文 档"]
embeddings.enabled = false
[ext.wiki]
[ext.openapi.apis]
json.spec = "宠物 api.json"
yaml.spec = "宠物 api.yaml"
[ext.subagents.agents.reader]
file = "读者 agent.yaml"
"#;

const FORMATS: [Format; 14] = [
    format(
        ".tenon/config.toml",
        "# 注释\ninstructions = \"\"\"config 一\n二\"\"\"\n[limits]\n  max_steps = 9\n",
        "config 一\n二",
    ),
    format(
        "~/extensions/进程/extension.toml",
        "# 注释\ncommand = [\n  \"sh\", \"main.sh\", \"process 一\",\n]\n",
        "process 一",
    ),
    format(
        "~/extensions/守卫.rhai",
        "// 注释\non(\"tool_gate\", |call| {\n  if call.name == \"glob\" { #{ deny: `script 一\n二` } }\n});\n",
        "script 一\n二",
    ),
    format(
        ".mcp.json",
        r#"{ "mcpServers": {
  "echo": { "command": "sh", "args": ["-c", "echo $0 $V >&2", "server"], "env": { "V": "一" } }
} }
"#,
        "server 一",
    ),
    format(
        ".claude/settings.json",
        r#"{ "hooks": { "PreToolUse": [
  { "matcher": "Grep", "hooks": [{ "command": "printf 'hook %s' 一 >&2; exit 2" }] }
] } }
"#,
        "Denied by `command-hooks`: hook 一",
    ),
    format(
        ".agents/skills/发布/SKILL.md",
        "---\nname: 发布\ndescription: Releases.\n---\nskill 一\n二\n",
        "<skill name=\"发布\">\nskill 一\n二",
    ),
    format("AGENTS.md", "rules 一\n二\n", "AGENTS.md:\n\nrules 一\n二"),
    format(
        "~/读者 agent.yaml",
        "kind: Prompt\ndescription: |\n  agent 一\n  二\nmodel:\n  id: main\n",
        "agent 一\n二",
    ),
    format(
        "~/宠物 api.yaml",
        "openapi: 3.0.0\nservers: [{ url: 'http://127.0.0.1:1' }]\npaths:\n  /pets:\n    get:\n      summary: yaml 一\n",
        "yaml 一 (GET /pets)",
    ),
    format(
        "~/宠物 api.json",
        r#"{ "openapi": "3.0.0", "servers": [{ "url": "http://127.0.0.1:1" }],
  "paths": { "/pets": { "get": { "summary": "json 一" } } } }
"#,
        "json 一 (GET /pets)",
    ),
    format(
        "wiki/登 月.md",
        "---\naliases: [Moon]\n---\n```\n# Not a heading\n```\n# Launch\nwiki 一\n二\n",
        "# Launch\nwiki 一\n二",
    ),
    format(
        "~/memory/local/SKILL.md",
        "---\nname: local\ndescription: Facts.\n---\n# Memory\n- memory 一\n  二\n",
        "/SKILL.md\">\n- memory 一\n",
    ),
    format(
        "文 档/退 款.md",
        "# Shop\n\nHello.\n\n## Refunds\n\npassage 一\n二\n",
        "## Refunds\n\npassage 一\n二",
    ),
    format(PIPED, "piped 一\n二\n", "Go.\n\npiped 一\n二"),
];

type Form = fn(&Format) -> Vec<u8>;

fn windows(format: &Format) -> String {
    format!("\u{feff}{}", format.text.replace('\n', "\r\n"))
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

fn clean(format: &Format) -> Vec<u8> {
    format.text.into()
}

fn tabbed(format: &Format) -> Vec<u8> {
    format.text.replace("  ", "\t").into()
}

const FORMS: [(&str, Form); 10] = [
    ("clean", clean),
    ("BOM and CRLF", |format| windows(format).into()),
    ("two BOMs", |format| {
        format!("\u{feff}\u{feff}{}", format.text).into()
    }),
    ("CRLF", |format| format.text.replace('\n', "\r\n").into()),
    ("CR", |format| format.text.replace('\n', "\r").into()),
    ("UTF-16LE", |format| {
        utf16(&windows(format), u16::to_le_bytes)
    }),
    ("UTF-16BE", |format| {
        utf16(&windows(format), u16::to_be_bytes)
    }),
    ("trailing blanks", |format| {
        format.text.replace('\n', " \t\n").into()
    }),
    ("no last line end", |format| format.text.trim_end().into()),
    // YAML forbids them, which is tested below.
    ("tabs", |format| {
        if format.is_yaml {
            clean(format)
        } else {
            tabbed(format)
        }
    }),
];

/// Runs with every file in `form`, and gives all that the user and the model were told.
fn run_with(form: impl Fn(&Format) -> Vec<u8>) -> (Ran, String) {
    let calls = Reply::call("glob", json!({ "pattern": "*" }))
        .and_call("grep", json!({ "pattern": "x" }))
        .and_call("load_skill", json!({ "name": "发布" }))
        .and_call("wiki_read", json!({ "page": "Moon#Launch" }))
        .and_call("rag_search", json!({ "query": "refunds" }));
    let mut sandbox = Sandbox::new([calls, Reply::text("Done.")]);
    sandbox.home.set_file_name("张三's [own] folder");
    sandbox.configure(SETTINGS);
    sandbox.extension("进程/main.sh", PROCESS);
    let mut piped = Vec::new();
    for format in &FORMATS {
        match format.path.strip_prefix("~/") {
            Some(path) => put(&sandbox.home.join(path), form(format)),
            None if format.path == PIPED => piped = form(format),
            None => sandbox.write(format.path, form(format)),
        }
    }
    put(&sandbox.home.join("piped"), piped);
    let mut command = sandbox.command(&["run", "--trust", "--no-save", "Go."]);
    let ran = ran(command.stdin(fs::File::open(sandbox.home.join("piped")).unwrap()));
    let mut told = ran.stderr.clone();
    if let Some(request) = sandbox.server.requests().pop() {
        add_texts(&request.body, &mut told);
    }
    (ran, told.replace(" \t\n", "\n").replace(" \t ", " "))
}

fn add_texts(value: &Value, all: &mut String) {
    match value {
        Value::String(text) => all.extend([text, "\n"]),
        Value::Array(items) => items.iter().for_each(|item| add_texts(item, all)),
        Value::Object(fields) => fields.values().for_each(|field| add_texts(field, all)),
        _ => {}
    }
}

#[test]
fn every_format_is_read_alike_in_every_form() {
    for (name, form) in FORMS {
        let (ran, told) = run_with(form);
        assert_eq!(
            (ran.code, &*ran.stdout),
            (Some(0), "Done.\n"),
            "{name}: {ran:#?}"
        );
        for Format { path, gives, .. } in FORMATS {
            assert!(told.contains(gives), "{path} with {name}: {told}");
        }
        assert!(!told.contains(['\r', '\u{feff}']), "{name}: {told:?}");
    }
}

#[test]
fn a_form_that_cannot_be_read_is_named_with_its_file() {
    let unmarked: Form = |format| utf16(format.text, u16::to_le_bytes);
    let undecodable = FORMATS.iter().map(|format| (format, unmarked, "UTF-"));
    let yaml = FORMATS.iter().filter(|format| format.is_yaml);
    for (odd, form, cause) in undecodable.chain(yaml.map(|format| (format, tabbed as Form, "tab")))
    {
        let (ran, _) = run_with(|format| {
            if format.path == odd.path {
                form(format)
            } else {
                clean(format)
            }
        });
        let name = odd.path.rsplit('/').next().unwrap();
        let is_named = |line: &str| line.contains(name) && line.contains(cause);
        assert!(ran.stderr.lines().any(is_named), "{}: {ran:#?}", odd.path);
    }
}

#[test]
fn a_script_with_crlf_after_its_interpreter_is_told_so() {
    let sandbox = Sandbox::new([]);
    let script = "#!/bin/sh\r\nexit 0\r\n";
    sandbox.write("my hook.sh", script);
    sandbox.extension("own/main.sh", script);
    for path in [
        sandbox.work.join("my hook.sh"),
        sandbox.home.join("extensions/own/main.sh"),
    ] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let hooks = json!({ "PreToolUse": [{ "hooks": [{ "command": "'./my hook.sh'" }] }] });
    sandbox.write(
        ".claude/settings.json",
        json!({ "hooks": hooks }).to_string(),
    );
    let call = ["tool", "call", "glob", r#"{"pattern": "*"}"#, "--trust"];
    sandbox
        .tenon(&call)
        .exits(1)
        .says("my hook.sh has CRLF line ends");
    sandbox.extension("own/extension.toml", "command = ['./main.sh']");
    sandbox.tenon(&call).refuses(&["main.sh", "CRLF line ends"]);
}
