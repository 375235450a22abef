use std::process::Stdio;

use crate::support::*;

#[test]
fn the_model_reads_a_file_and_only_its_answer_goes_to_stdout() {
    let sandbox = Sandbox::new([
        Reply::text("Let me look.").and_call("read_file", json!({ "path": "笔记.txt" })),
        Reply::pieces(["The word is ", "海象."]),
    ]);
    sandbox.write("笔记.txt", "The word is 海象.\n");
    sandbox.write("AGENTS.md", "Always mind the gap.\n");
    let ran = sandbox
        .tenon(&["run", "What is the word?"])
        .exits(0)
        .says("read_file 笔记.txt");
    assert_eq!(ran.stdout, "The word is 海象.\n");
    assert!(sandbox.results()[0].contains("The word is 海象."));
    let requests = sandbox.server.requests();
    let system = requests[0].messages()[0]["content"].as_str().unwrap();
    assert!(
        system.contains("Always mind the gap.") && system.contains("my 项目"),
        "{system}"
    );
    assert_eq!(requests[0].messages(), &requests[1].messages()[..2]);
    assert_eq!(requests[0].body["tools"], requests[1].body["tools"]);
}

#[test]
fn json_prints_each_event_and_ends_with_the_runs_end() {
    let sandbox = Sandbox::new([read_file("a.txt"), Reply::text("Done.").usage(7, 3)]);
    sandbox.write("a.txt", "a");
    let ran = sandbox
        .tenon(&["run", "--json", "--session", "s", "Go."])
        .exits(0);
    let events = ran.events();
    let mut types: Vec<_> = events
        .iter()
        .map(|event| event["type"].as_str().unwrap())
        .collect();
    types.dedup();
    let expected = [
        "session_start",
        "run_start",
        "step_start",
        "usage",
        "tool_call",
        "tool_result",
        "step_start",
        "text",
        "usage",
        "run_end",
    ];
    assert_eq!(types, expected);
    let end = events.last().unwrap();
    assert_eq!(
        [&end["outcome"], &end["text"], &end["session"]],
        ["done", "Done.", "s"]
    );
    assert_eq!(ran.stderr, "");
}

#[test]
fn piped_input_is_appended_in_any_usual_encoding() {
    let utf16 = "\u{feff}日志".encode_utf16().flat_map(u16::to_le_bytes);
    for input in ["日志".into(), "\u{feff}日志".into(), Vec::from_iter(utf16)] {
        let sandbox = Sandbox::new([Reply::text("ok"), Reply::text("ok")]);
        sandbox.piping(&["run", "Sum up:"], &input).exits(0);
        assert_eq!(sandbox.conversation()[0].1, "Sum up:\n\n日志");
        sandbox.piping(&["run"], &input).exits(0);
        assert_eq!(sandbox.conversation()[0].1, "日志");
    }
}

#[test]
fn bad_calls_go_back_to_the_model_as_errors() {
    let calls = Reply::call("read_file", json!({ "path": 5 }))
        .and_call("raed_file", "{}")
        .and_call("read_file", "{not json");
    let sandbox = Sandbox::new([calls, Reply::text("Sorry.")]);
    sandbox.tenon(&["run", "Go."]).exits(0);
    let results = sandbox.results();
    assert!(results[0].contains("path: 5 is not of type"), "{results:?}");
    assert!(
        results[1].contains("did you mean `read_file`?"),
        "{results:?}"
    );
    assert!(results[2].contains("Invalid call"), "{results:?}");
}

#[test]
fn a_limit_stops_the_run_with_exit_4_and_it_can_go_on() {
    let sandbox = Sandbox::new([read_file("a"), read_file("b"), Reply::text("Done.")]);
    let stopped = sandbox
        .tenon(&["run", "--max-steps", "2", "Go."])
        .exits(4)
        .says("2 steps");
    assert_eq!(stopped.stdout, "");
    assert_eq!(
        sandbox.tenon(&["run", "--continue"]).exits(0).stdout,
        "Done.\n"
    );
}

#[test]
fn a_passing_failure_is_retried_and_its_text_is_dropped() {
    let sandbox = Sandbox::new([
        Reply::error(429, "slow down").header("retry-after", "0"),
        Reply::text("Half an ans").and_disconnect(),
        Reply::text("Whole."),
    ]);
    assert_eq!(
        sandbox
            .tenon(&["run", "Go."])
            .exits(0)
            .says("slow down")
            .stdout,
        "Whole.\n"
    );
}

#[test]
fn a_refused_key_fails_at_once_naming_the_preset() {
    let sandbox = Sandbox::new([Reply::error(401, "bad key"), Reply::error(401, "bad key")]);
    let ran = sandbox
        .tenon(&["run", "Go."])
        .exits(1)
        .says("`main`")
        .says("bad key");
    assert_eq!((&*ran.stdout, sandbox.server.request_count()), ("", 1));
    let events = sandbox.tenon(&["run", "--json", "Go."]).exits(1).events();
    assert_eq!(events.last().unwrap()["outcome"], "failed");
}

#[test]
fn keys_reach_neither_the_shell_nor_the_model_nor_the_store() {
    const KEY: &str = "a-key-with-no-usual-shape";
    let replies = [
        bash("env").and_call("read_file", json!({ "path": "k" })),
        Reply::text("ok"),
    ];
    let sandbox = Sandbox::new(replies);
    sandbox.configure("api_key_env = \"MY_KEY\"");
    sandbox.write("k", KEY);
    let mut command = sandbox.command(&["run", "--approve", "all", &format!("Mine is {KEY}.")]);
    command.envs([
        ("MY_KEY", KEY),
        ("OPENAI_API_KEY", "other"),
        ("TENON_TOKEN", "t"),
        ("PLAIN", "1"),
    ]);
    ran(&mut command).exits(0);
    let request = sandbox.server.requests().pop().unwrap();
    assert_eq!(
        request.header("authorization"),
        Some(&*format!("Bearer {KEY}"))
    );
    assert!(!request.body.to_string().contains(KEY));
    let variables = &sandbox.results()[0];
    assert!(variables.contains("PLAIN=1"), "{variables}");
    assert!(
        !["MY_KEY", "OPENAI_API_KEY", "TENON_TOKEN"]
            .iter()
            .any(|n| variables.contains(n))
    );
    for file in std::fs::read_dir(&sandbox.home).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(KEY));
    }
}

#[test]
fn a_closed_stdout_or_stderr_changes_nothing_in_the_run() {
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    for json in [&[][..], &["--json"]] {
        let sandbox = Sandbox::new([bash("echo x >> made"), Reply::text("Done.")]);
        let mut command = sandbox.command(&["run", "--approve", "all", "Go."]);
        ran(command.args(json).stdout(closed()).stderr(closed())).exits(0);
        assert_eq!(sandbox.read("made"), "x\n");
        for args in [&["sessions"][..], &["tool", "list"], &["--help"]] {
            ran(sandbox.command(args).args(json).stdout(closed())).exits(0);
        }
    }
}

#[test]
fn an_answer_that_cannot_be_written_is_a_failure_and_is_not_lost() {
    let sandbox = Sandbox::new([Reply::text("Done.")]);
    let full = std::fs::File::create("/dev/full").unwrap();
    ran(sandbox.command(&["run", "Go."]).stdout(full))
        .exits(1)
        .says("cannot write to stdout");
    assert_eq!(
        sandbox.tenon(&["run", "--continue"]).exits(0).stdout,
        "Done.\n"
    );
}
