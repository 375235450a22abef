//! `code_interpreter`, and `bash` when it is confined.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, path::PathBuf};

use crate::support::*;

/// No test depends on the machine's speed.
const PATIENT: &str = "[ext.sandbox]\ntimeout = 120\n";
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

fn configured(config: &str) -> Sandbox {
    let sandbox = Sandbox::new([]);
    sandbox.configure(config);
    sandbox
}

fn call(sandbox: &Sandbox, tool: &str, args: Value) -> Ran {
    sandbox.tenon(&["tool", "call", tool, &args.to_string()])
}

fn code(sandbox: &Sandbox, language: &str, code: &str) -> Ran {
    call(
        sandbox,
        "code_interpreter",
        json!({ "language": language, "code": code }),
    )
}

fn line(sandbox: &Sandbox, command: &str) -> Ran {
    call(sandbox, "bash", json!({ "command": command }))
}

fn shell(code: &str) -> Reply {
    Reply::call(
        "code_interpreter",
        json!({ "language": "shell", "code": code }),
    )
}

#[track_caller]
fn fails(ran: Ran, text: &str) -> Ran {
    assert!(ran.stdout.contains(text), "no {text:?} in {ran:#?}");
    ran.exits(1)
}

fn scratch_folders(sandbox: &Sandbox) -> Vec<PathBuf> {
    let all = fs::read_dir(sandbox.home.join("sandbox")).unwrap();
    all.map(|entry| entry.unwrap().path()).collect()
}

/// A line that says `reached` if it can connect to the listener.
fn visit(listener: &TcpListener) -> String {
    let port = listener.local_addr().unwrap().port();
    format!("exec 3<>/dev/tcp/127.0.0.1/{port} && echo reached")
}

#[test]
fn code_gets_no_file_variable_or_server_of_the_users() {
    let sandbox = configured(PATIENT);
    sandbox.write("notes", "private");
    let work = sandbox.work.display();
    fails(
        code(&sandbox, "shell", &format!("cat '{work}/notes'")),
        "Permission denied",
    );
    code(&sandbox, "shell", &format!("echo x > '{work}/notes'")).exits(1);
    code(&sandbox, "shell", "echo x > ../beside").exits(1);
    assert_eq!(sandbox.read("notes"), "private");
    assert_eq!(
        code(&sandbox, "shell", "echo \"<$TENON_HOME>\"")
            .exits(0)
            .stdout
            .trim(),
        "<>"
    );

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    fails(
        code(&sandbox, "shell", &visit(&listener)),
        "Permission denied",
    );
    assert!(listener.accept().is_err());
}

#[test]
fn each_limit_is_named_and_leaves_no_process() {
    let cases = [
        (
            "timeout = \"5s\"",
            "while :; do :; done",
            "time limit of 5 s",
        ),
        (
            "memory = 32",
            "printf -v x '%100000000s' ''; y=$x$x; exit 1",
            "memory limit",
        ),
        (
            "processes = 8",
            "for i in {1..16}; do sleep 300 & echo $!; done; wait",
            "8 processes",
        ),
        ("output = \"1MB\"", "yes 你好", "output limit of 1 MB"),
        (
            "file_size = 1",
            "head -c 2000000 /dev/zero > big",
            "file size limit of 1 MB",
        ),
        (
            "disk = 2",
            "for f in a b c; do head -c 1000000 /dev/zero > $f; done; wait",
            "disk limit of 2 MB",
        ),
    ];
    for (limit, excess, named) in cases {
        let base = if limit.starts_with("timeout") {
            "[ext.sandbox]\n"
        } else {
            PATIENT
        };
        let sandbox = configured(&format!("{base}{limit}"));
        let script = format!("sleep 300 & echo $! $$; {excess}");
        let ran = fails(code(&sandbox, "shell", &script), named);
        assert!(ran.stdout.len() < 48_000);
        let lines = ran
            .stdout
            .lines()
            .filter(|line| line.starts_with(char::is_numeric));
        let ids: Vec<_> = lines.flat_map(str::split_whitespace).collect();
        assert!(
            ids.len() >= 2 && !ids.iter().any(|id| is_alive(id)),
            "{ran:?}"
        );
    }
}

#[test]
fn files_last_for_their_session_and_go_with_it() {
    let replies = ["echo kept > 笔记", "cat 笔记", "ls -A; echo none"];
    let sandbox = Sandbox::new(
        replies
            .into_iter()
            .flat_map(|it| [shell(it), Reply::text("ok")]),
    );
    sandbox.configure(PATIENT);
    let run = |session| {
        sandbox.tenon(&["run", "--session", session, "go"]).exits(0);
        sandbox.results().pop().unwrap()
    };
    assert!(run("..:a@b").contains("笔记 (5 B)"));
    assert_eq!(run("..:a@b"), "kept\n");
    assert_eq!(run("other"), "none\n");
    let folders = scratch_folders(&sandbox);
    assert_eq!(folders.len(), 2);
    assert_eq!(
        fs::metadata(&folders[0]).unwrap().permissions().mode() & 0o777,
        0o700
    );

    sandbox.tenon(&["sessions", "delete", "..:a@b"]).exits(0);
    assert_eq!(scratch_folders(&sandbox).len(), 1);
    sandbox.configure("[ext.sandbox]\nkeep = \"1ms\"");
    sandbox.tenon(&["tool", "list"]).exits(0);
    assert_eq!(scratch_folders(&sandbox).len(), 0);
}

#[test]
fn an_image_is_returned_but_not_through_a_link_or_a_pipe() {
    let outside = tempfile::NamedTempFile::new().unwrap();
    fs::write(&outside, b"\x89PNG\r\n\x1a\n private IEND\xAE\x42\x60\x82").unwrap();
    let script = format!(
        "echo {PNG} | base64 -d > a.png; head -c 20 a.png > cut.png; mkfifo pipe.png; \
         ln -s {} link.png; ln -s / root",
        outside.path().display()
    );
    let sandbox = Sandbox::new([shell(&script), Reply::text("ok")]);
    sandbox.configure(PATIENT);
    sandbox.tenon(&["run", "draw"]).exits(0);
    let listed = "a.png (70 B, image attached), cut.png (20 B), link.png (a link), \
                  pipe.png (a pipe or socket), root (a link)]";
    assert!(
        sandbox.results()[0].contains(listed),
        "{:?}",
        sandbox.results()
    );
    let sent = sandbox.server.requests().pop().unwrap().body.to_string();
    assert!(sent.contains(PNG) && sent.matches("data:image").count() == 1);
}

#[test]
fn a_wrong_setting_or_language_is_named() {
    for wrong in ["memory = \"lots\"", "timeout = 0", "bash_read = [\"*\"]"] {
        let sandbox = configured(&format!("[ext.sandbox]\n{wrong}"));
        let key = wrong.split(' ').next().unwrap();
        sandbox
            .tenon(&["tool", "list"])
            .refuses(&["config.toml:7", key]);
    }
    fails(
        code(&configured(""), "cobol", ""),
        "use python, javascript or shell",
    );
}

#[test]
fn an_agent_file_can_ask_for_the_interpreter() {
    let sandbox = Sandbox::new([shell("echo $((6 * 7))"), Reply::text("ok")]);
    sandbox.write(
        "a.yaml",
        "kind: Prompt\ntools:\n  - kind: code_interpreter\n",
    );
    sandbox.tenon(&["run", "--agent", "a.yaml", "go"]).exits(0);
    assert_eq!(sandbox.results(), ["42\n"]);
}

#[test]
#[ignore = "needs python3 and node"]
fn python_and_node_run_under_the_default_memory_limit() {
    let sandbox = configured(PATIENT);
    let programs = [
        (
            "python",
            "open('m.py', 'w').write('x = 42')\nimport m\nprint(m.x)",
        ),
        (
            "javascript",
            "require('fs').writeFileSync('m.js', 'exports.x = 42'); console.log(require('./m.js').x)",
        ),
        (
            "js",
            "import os from 'node:os';\nconsole.log(await Promise.resolve(42))",
        ),
    ];
    for (language, program) in programs {
        assert!(
            code(&sandbox, language, program)
                .exits(0)
                .stdout
                .starts_with("42\n")
        );
    }
    for (language, program) in [
        ("python", "bytearray(1 << 30)"),
        ("js", "Buffer.alloc(2 ** 30)"),
    ] {
        fails(code(&sandbox, language, program), "memory limit is 512 MB");
    }
}

#[test]
fn confined_bash_works_unasked_in_the_workspace_only() {
    let sandbox = configured("[ext.sandbox]\nbash = true");
    line(
        &sandbox,
        "mkdir d && echo hi > \"$TMPDIR/t\" && cp \"$TMPDIR/t\" d/f",
    )
    .exits(0);
    assert_eq!(sandbox.read("d/f"), "hi\n");
    let beside = sandbox.work.with_file_name("beside");
    put(&beside.join("f"), "outside");
    fails(line(&sandbox, "cat ../beside/f"), "unconfined: true");
    line(&sandbox, "touch ../beside/g").exits(1);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    fails(line(&sandbox, &visit(&listener)), "Permission denied");

    sandbox
        .configure("[ext.sandbox]\nbash = true\nbash_network = true\nbash_write = [\"../beside\"]");
    line(&sandbox, "cp ../beside/f ../beside/g").exits(0);
    line(&sandbox, &visit(&listener)).exits(0);
}

#[test]
fn a_confined_script_cannot_get_at_protected_or_denied_files() {
    let rules = "deny = [\"read_file(**/.env)\", \"read_file(keys/a)\", \"write_file(./lock)\"]";
    let sandbox = configured(&format!(
        "[ext.sandbox]\nbash = true\nbash_write = [\"..\"]\n[ext.permissions]\n{rules}"
    ));
    for file in [
        "sub/.env",
        "keys/a",
        "lock",
        ".git/config",
        "sub/.git/config",
    ] {
        sandbox.write(file, "private");
    }
    let refused = [
        "cat sub/.env",
        "cat keys/a",
        "mv keys moved",
        "echo x > lock",
        "echo x > .git/config",
        "echo x > sub/.git/config",
        "mv .git old",
        "mkdir -p .tenon/extensions",
        "echo {} > .mcp.json",
        "cat \"$TENON_HOME/config.toml\"",
    ];
    for script in refused {
        sandbox.write("build.sh", format!("echo began; {script}"));
        let ran = fails(line(&sandbox, "sh build.sh"), "began");
        assert!(!ran.stdout.contains("private"), "{ran:?}");
    }
    line(&sandbox, "cat lock .git/config > sub/copy").exits(0);
    assert_eq!(sandbox.read("sub/copy"), "privateprivate");
    assert!(!sandbox.work.join(".tenon").exists() && !sandbox.work.join(".mcp.json").exists());
}

#[test]
fn confined_bash_keeps_the_users_rules_and_asks_to_leave() {
    let outcome = |rules: &str, args: Value| {
        let sandbox = Sandbox::new([Reply::call("bash", args), Reply::text("ok")]);
        sandbox.configure(&format!(
            "[ext.sandbox]\nbash = true\n[ext.permissions]\n{rules}"
        ));
        sandbox.write(".git/index", "DIRC\0\0\0\x02tracked\0");
        sandbox.write("tracked", "");
        let code = sandbox.tenon(&["run", "go"]).code.unwrap();
        (code, sandbox.work.join("made").exists())
    };
    let touch = || json!({ "command": "touch made" });
    assert_eq!(outcome("", touch()), (0, true));
    assert_eq!(outcome("deny = [\"bash(touch *)\"]", touch()), (0, false));
    assert_eq!(outcome("ask = [\"bash(touch *)\"]", touch()), (3, false));
    // No mount can enforce these two.
    assert_eq!(
        outcome("deny = [\"write_file(*.lock)\"]", touch()),
        (3, false)
    );
    assert_eq!(
        outcome("deny = [\"read_file(tracked)\"]", touch()),
        (3, false)
    );
    let leave = json!({ "command": "touch made ../out", "unconfined": true });
    assert_eq!(outcome("allow = [\"bash\"]", leave.clone()), (3, false));

    let sandbox = configured("[ext.sandbox]\nbash = true");
    sandbox
        .tenon(&[
            "tool",
            "call",
            "--approve",
            "all",
            "bash",
            &leave.to_string(),
        ])
        .exits(0);
    assert!(sandbox.work.with_file_name("out").exists());
}
