//! `code_interpreter`.

use std::{fs, net::TcpListener};

use tenon_core::Part;

use crate::support::*;

const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// No test depends on the machine's speed.
fn patient() -> Project {
    Project::new(json!({ "timeout": 120 }))
}

fn is_alive(id: &str) -> bool {
    let stat = fs::read_to_string(format!("/proc/{id}/stat"));
    stat.is_ok_and(|stat| !stat.rsplit_once(") ").unwrap().1.starts_with('Z'))
}

#[tokio::test]
async fn code_gets_no_file_variable_or_server_of_the_users() {
    let project = patient();
    let shell = async |code: &str| project.code("shell", code).await;
    project.write("notes", "private");
    let work = project.work.display();
    fails(
        shell(&format!("cat '{work}/notes'")).await,
        "Permission denied",
    );
    assert!(shell(&format!("echo x > '{work}/notes'")).await.is_error);
    assert!(shell("echo x > ../beside").await.is_error);
    assert_eq!(project.read("notes"), "private");
    // Cargo sets it for a test.
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    assert_eq!(
        succeeds(shell("echo \"<$CARGO_MANIFEST_DIR>\"").await),
        "<>\n"
    );

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    fails(shell(&visit(&listener)).await, "Permission denied");
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn each_limit_is_named_and_leaves_no_process() {
    let cases = [
        (
            "timeout",
            json!("5s"),
            "while :; do :; done",
            "time limit of 5 s",
        ),
        (
            "memory",
            json!(32),
            "printf -v x '%100000000s' ''; y=$x$x; exit 1",
            "memory limit",
        ),
        (
            "processes",
            json!(8),
            "for i in {1..16}; do sleep 300 & echo $!; done; wait",
            "8 processes",
        ),
        ("output", json!("1MB"), "yes 你好", "output limit of 1 MB"),
        (
            "file_size",
            json!(1),
            "head -c 2000000 /dev/zero > big",
            "file size limit of 1 MB",
        ),
        (
            "disk",
            json!(2),
            "for f in a b c; do head -c 1000000 /dev/zero > $f; done; wait",
            "disk limit of 2 MB",
        ),
    ];
    for (key, limit, excess, named) in cases {
        let mut project = patient();
        project.settings[key] = limit;
        let script = format!("sleep 300 & echo $! $$; {excess}");
        let text = fails(project.code("shell", &script).await, named);
        assert!(text.len() < 48_000);
        let lines = text
            .lines()
            .filter(|line| line.starts_with(char::is_numeric));
        let ids: Vec<_> = lines.flat_map(str::split_whitespace).collect();
        assert!(ids.len() >= 2 && !ids.into_iter().any(is_alive), "{text}");
    }
}

#[tokio::test]
async fn an_image_is_returned_but_not_through_a_link_or_a_pipe() {
    let project = patient();
    let outside = project.work.with_file_name("outside.png");
    put(&outside, b"\x89PNG\r\n\x1a\n private IEND\xAE\x42\x60\x82");
    let script = format!(
        "echo {PNG} | base64 -d > a.png; head -c 20 a.png > cut.png; mkfifo pipe.png; \
         ln -s {} link.png; ln -s / root",
        outside.display()
    );
    let model = calling(
        "code_interpreter",
        json!({ "language": "shell", "code": script }),
    );
    let agent = project.agent(model.clone()).build().unwrap();
    agent
        .session("s")
        .folder(&project.work)
        .run("draw")
        .await
        .unwrap();
    let request = model.requests().pop().unwrap();
    let result = request.messages.iter().find_map(|message| message.result());
    let content = &result.unwrap().content;
    let listed = "a.png (70 B, image attached), cut.png (20 B), link.png (a link), \
                  pipe.png (a pipe or socket), root (a link)]";
    assert!(content.text().contains(listed), "{content:?}");
    let images = content
        .parts()
        .iter()
        .filter(|part| matches!(part, Part::Image(_)));
    let images: Vec<_> = images.map(|image| json!(image).to_string()).collect();
    assert!(images.len() == 1 && images[0].contains(PNG), "{images:?}");
}

#[tokio::test]
#[ignore = "needs python3 and node"]
async fn python_and_node_run_under_the_default_memory_limit() {
    let project = patient();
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
        assert!(succeeds(project.code(language, program).await).starts_with("42\n"));
    }
    for (language, program) in [
        ("python", "bytearray(1 << 30)"),
        ("js", "Buffer.alloc(2 ** 30)"),
    ] {
        fails(
            project.code(language, program).await,
            "memory limit is 512 MB",
        );
    }
}
