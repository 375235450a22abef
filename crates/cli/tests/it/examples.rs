//! Each extension under `examples/extensions/`, and the guide's own text.

#[path = "examples_guide.rs"]
mod guide;
#[path = "examples_processes.rs"]
mod processes;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::*;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    Vec::from_iter(entries.map(|entry| entry.file_name().into_string().unwrap()))
}

fn install(sandbox: &Sandbox, name: &str) {
    let source = repository().join("examples/extensions").join(name);
    match fs::read_to_string(&source) {
        Ok(text) => sandbox.extension(name, &text),
        Err(_) => names_in(&source)
            .iter()
            .for_each(|it| install(sandbox, &format!("{name}/{it}"))),
    }
}

/// A sandbox with that example, whose model gives `replies` and then answers.
fn example(name: &str, config: &str, replies: impl IntoIterator<Item = Reply>) -> Sandbox {
    let sandbox = Sandbox::new(replies.into_iter().chain([Reply::text("Done.")]));
    sandbox.configure(config);
    install(&sandbox, name);
    sandbox
}

/// Runs to the answer, with no hook failing.
#[track_caller]
fn run(sandbox: &Sandbox, prompt: &str) -> Vec<Value> {
    let ran = sandbox.tenon(&["run", "--json", "--session", "s1", prompt]);
    let events = ran.exits(0).events();
    let failure = events.iter().find(|event| event["type"] == "hook_failed");
    assert_eq!(failure, None);
    events
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": content }))
}

#[track_caller]
fn assert_each_has(texts: Vec<String>, parts: &[&str]) {
    let all = texts
        .iter()
        .zip(parts)
        .all(|(text, part)| text.contains(part));
    assert!(all && texts.len() == parts.len(), "{parts:?} in {texts:#?}");
}

#[test]
fn every_example_has_a_test_and_is_in_the_index() {
    let folder = repository().join("examples/extensions");
    let index = fs::read_to_string(folder.join("README.md")).unwrap();
    let tests = [
        include_str!("examples.rs"),
        include_str!("examples_processes.rs"),
    ];
    let tests: String = tests.concat().split_whitespace().collect();
    let mut names = names_in(&folder);
    names.retain(|name| name != "README.md" && !name.ends_with(".test.toml"));
    names.retain(|name| !name.ends_with(".pages"));
    assert!(names.len() >= 12);
    for name in names {
        let is_run = tests.contains(&format!("example(\"{name}\""));
        assert!(is_run, "no test runs {name}");
        assert!(
            index.contains(&format!("[{name}](")),
            "{name} is not listed"
        );
    }
}

#[test]
fn the_case_files_pass() {
    let sandbox = Sandbox::new([]);
    let folder = repository().join("examples/extensions");
    let names = names_in(&folder);
    let tested: Vec<_> = names
        .iter()
        .filter_map(|it| it.strip_suffix(".test.toml"))
        .collect();
    assert!(tested.len() >= 5);
    for name in tested {
        let script = folder.join(format!("{name}.rhai"));
        sandbox
            .tenon(&["ext", "test", script.to_str().unwrap()])
            .exits(0);
    }
}

#[test]
#[cfg(unix)]
fn protected_paths_hold_through_links_and_searches() {
    let replies = [
        write("web/../Cargo.lock", "changed"),
        write("link", "changed"),
        read_file("Cargo.lock"),
        read_file(".ENV.local"),
        Reply::call("grep", json!({ "pattern": "=" })),
        write("a.txt", "new"),
    ];
    let sandbox = example("protect-paths.rhai", "", replies);
    sandbox.write("Cargo.lock", "version = 4");
    sandbox.write(".ENV.local", "PASSWORD=hunter2");
    sandbox.write("web/index.html", "");
    std::os::unix::fs::symlink("Cargo.lock", sandbox.work.join("link")).unwrap();
    run(&sandbox, "Go.");
    let kept = "Cargo.lock is read-only";
    let read = "version = 4";
    assert_each_has(
        sandbox.results(),
        &[kept, kept, read, "is private", read, "a.txt"],
    );
    assert!(!sandbox.results().concat().contains("hunter2"));
    assert_eq!(
        [sandbox.read("Cargo.lock"), sandbox.read("a.txt")],
        [read, "new"]
    );
}

#[test]
fn force_pushes_are_denied_in_every_spelling() {
    let forced = [
        "git push -f",
        "git push origin main --force",
        "git push --force-with-lease=main:abc",
        "git push --force-w",
        "git push -uf origin main",
        "git push -fu",
        "git push origin +main",
        "git push origin '+HEAD:main'",
        "git push --mirror",
        "git  push\t\"--force\"",
        "git push --for\\ce",
        "git push \\\n  --force",
        "/usr/bin/git -C 'my dir' --no-pager push -f",
        "CI=1 env git push -f",
        "true; git push 2>&1 -f | cat",
        "true\ngit push -f &",
        "bash -c 'git push -f'",
        "echo $(git push -f) `true`",
        "echo `git push -f`",
        "git push origin $(git branch | head -1) -f",
        "git -c remote.origin.push=+HEAD push",
        "git -c alias.p='push -f' p",
    ];
    let harmless = [
        "git push",
        "git push -u origin fix-f",
        "git push --follow-tags --no-force",
        "git push origin c++",
        "git push && rm -f log",
        "git fetch -f; git push",
        "git commit -m 'push -f is off'",
        "git checkout -f",
    ];
    let lines = forced.iter().chain(&harmless);
    // Whatever the guard lets through is refused here, so that nothing is ever pushed.
    let calls = lines.clone().fold(Reply::text("Pushing."), |reply, line| {
        reply.and_call("bash", json!({ "command": line }))
    });
    let sandbox = example("no-force-push.rhai", "", [calls]);
    sandbox.extension("z.rhai", r#"on("tool_gate", || #{ deny: "let through" });"#);
    run(&sandbox, "Go.");
    assert_eq!(sandbox.results().len(), lines.clone().count());
    for (line, result) in lines.zip(sandbox.results()) {
        let expected = if forced.contains(line) {
            "no force pushes"
        } else {
            "let through"
        };
        assert!(result.contains(expected), "{line}: {result}");
    }
}

#[test]
fn a_written_file_is_formatted_whatever_its_name() {
    let config = "[ext.format-on-edit.formatters]\ntxt = 'sh format'\nbad = 'sh missing'\nrs = ''\n\
        [ext.permissions]\nallow = ['bash(sh *)']";
    let odd = "-it's $(touch x) 文.txt";
    let replies = [odd, "a.bad", "a.rs"].map(|path| write(path, "ugly"));
    let sandbox = example("format-on-edit.rhai", config, replies);
    sandbox.write("format", r#"printf neat > "$1""#);
    run(&sandbox, "Go.");
    let notes = [
        "\nFormatted with sh format",
        "\nsh missing failed: ",
        "a.rs",
    ];
    assert_each_has(sandbox.results(), &notes);
    assert_eq!([sandbox.read(odd), sandbox.read("a.rs")], ["neat", "ugly"]);
    assert!(!sandbox.work.join("x").exists());
}

#[test]
fn the_run_goes_on_until_the_tests_pass() {
    let config = "[ext.until-tests-pass]\ncommand = 'sh check'\n";
    let allowed = format!("{config}[ext.permissions]\nallow = ['bash(sh check)']");
    let replies = [
        Reply::text("A question needs no tests."),
        write("a", "wrong"),
    ];
    let replies = replies
        .into_iter()
        .chain([Reply::text("Fixed?"), write("a", "right")]);
    let sandbox = example("until-tests-pass.rhai", &allowed, replies);
    sandbox.write(
        "check",
        "echo >> runs; grep -q right a || { echo expected right; exit 1; }",
    );
    run(&sandbox, "Why?");
    assert_eq!(sandbox.read("runs"), "");
    assert_eq!(run(&sandbox, "Mend it.").pop().unwrap()["text"], "Done.");
    assert!(sandbox.conversation()[6].1.contains("expected right"));
    assert_eq!(sandbox.read("runs"), "\n\n");

    let refused = example("until-tests-pass.rhai", config, [write("a", "wrong")]);
    refused
        .tenon(&["run", "Go."])
        .exits(4)
        .says("cannot run the tests");
}

#[test]
fn a_shorthand_is_expanded_only_as_a_whole_first_word() {
    let config = "[ext.shorthands.words]\n'译' = 'Translate:'";
    for (typed, sent) in [
        (":译 hello\nworld", "Translate: hello\nworld"),
        (
            ":explain",
            "Explain this to somebody who is new to the project:",
        ),
        (":reviewer says :review", ":reviewer says :review"),
    ] {
        let sandbox = example("shorthands.rhai", config, []);
        run(&sandbox, typed);
        assert_eq!(sandbox.conversation()[0].1, sent);
    }
}

#[test]
fn an_ignored_users_message_reaches_no_model() {
    let sandbox = example(
        "ignore-users.rhai",
        "[ext.ignore-users]\nusers = ['bot']",
        [],
    );
    let events = run(&sandbox, "Hello");
    let usage = events.iter().find(|event| event["type"] == "usage");
    let user = &usage.unwrap()["user"];
    sandbox.configure(&format!("[ext.ignore-users]\nusers = [{user}]"));
    let end = sandbox.tenon(&["run", "--json", "Again"]).events().pop();
    assert_eq!(end.unwrap()["reason"]["kind"], "ignored");
    assert_eq!(sandbox.server.request_count(), 1);
}

#[test]
fn a_request_that_is_too_long_moves_to_the_larger_model() {
    let too_long = Reply::error(400, "This model's maximum context length is 8192 tokens.");
    let sandbox = example("switch-model.rhai", "", [too_long]);
    let url = sandbox.server.base_url();
    sandbox.configure(&format!(
        "[models.large]\nbase_url = '{url}'\nname = 'big'\n[ext.switch-model.presets]\noverflow = 'large'"
    ));
    run(&sandbox, "Go.");
    let models = sandbox
        .server
        .requests()
        .into_iter()
        .map(|it| it.body["model"].clone());
    assert_eq!(Vec::from_iter(models), ["mock", "big"]);
}

#[test]
fn an_address_is_masked_wherever_the_stream_is_cut() {
    let text = "请写信给ann.lee@mail.example.org. Or @ann, or bo@example.com";
    for size in [1, 3, 7, 100] {
        let characters: Vec<_> = text.chars().collect();
        let pieces = characters.chunks(size).map(String::from_iter);
        let sandbox = example("mask-emails.rhai", "", [Reply::pieces(pieces)]);
        let events = run(&sandbox, "Go.");
        let pieces = events.iter().filter(|event| event["type"] == "text");
        let shown: String = pieces.map(|it| it["text"].as_str().unwrap()).collect();
        assert_eq!(shown, "请写信给[e-mail]. Or @ann, or [e-mail]");
    }
}

#[test]
fn the_clock_comes_last_and_only_once() {
    let config = "[ext.clock]\ntrust = 'contribute'";
    let sandbox = example("clock.rhai", config, [read_file("a")]);
    run(&sandbox, "Go.");
    let texts = Vec::from_iter(sandbox.conversation().into_iter().map(|(_, text)| text));
    assert!(texts.last().unwrap().contains("The time is 2"), "{texts:?}");
    assert_eq!(texts.concat().matches("The time is").count(), 1);
}

#[test]
fn notes_come_back_in_another_session() {
    let remember = |note| Reply::call("remember", json!({ "note": note }));
    let replies = ["喜欢绿茶", "uses vim", "喜欢绿茶"].map(remember);
    let sandbox = example(
        "notes.rhai",
        "",
        replies.into_iter().chain([Reply::text("Ok.")]),
    );
    run(&sandbox, "Go.");
    sandbox.tenon(&["run", "--session", "s2", "Hello"]).exits(0);
    let sent: String = sandbox.conversation().into_iter().map(|it| it.1).collect();
    assert!(sent.contains("user:\n- uses vim\n- 喜欢绿茶"), "{sent}");
    let case = "[[case]]\nname = 'forget'\n\
        [[case.step]]\ntool = 'remember'\nargs = { note = 'a' }\nresult = 'Noted.'\n\
        [[case.step]]\ncommand = 'forget'\nresult = 'Forgotten.'\n\
        [[case.step]]\non = 'context'\nevent = { first = true }\npasses = true";
    sandbox.extension("notes.test.toml", case);
    sandbox.tenon(&["ext", "test", "notes"]).exits(0);
}

const MAY_COMMIT: &str = "[ext.permissions]\nallow = ['bash(git commit *)']\n";

fn commit(message: &str) -> Reply {
    Reply::call("commit", json!({ "message": message }))
}

/// Stages a file in a new repository, runs, and gives the commits' messages.
fn commits(sandbox: &Sandbox) -> String {
    let git = |script: &str| {
        let mut shell = Command::new("sh");
        shell
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        let output = shell
            .args(["-c", script])
            .current_dir(&sandbox.work)
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    git(
        "git init -q; git config user.name Ann; git config user.email ann@example.org; : > a; git add a",
    );
    sandbox.tenon(&["run", "Go."]).exits(0);
    git("git log --format=%B").trim_end().to_owned()
}

#[test]
fn a_commit_message_is_vetoed_and_tidied_at_a_scripts_own_point() {
    let replies = [
        commit(&"long ".repeat(20)),
        commit("Add Ann's $HOME.\n\nIt was missing."),
    ];
    let sandbox = example("commit-style.rhai", MAY_COMMIT, replies);
    sandbox
        .tenon(&["run", "Go."])
        .refuses(&["commit-style.rhai:", "no point or event `commit_message`"]);
    install(&sandbox, "commit.rhai");
    assert_eq!(commits(&sandbox), "Add Ann's $HOME\n\nIt was missing.");
    assert_each_has(
        sandbox.results(),
        &["within 72 characters", "1 file changed"],
    );
}

#[test]
fn nothing_is_committed_if_a_hook_of_that_point_fails() {
    let sandbox = example("commit.rhai", MAY_COMMIT, [commit("Add a")]);
    sandbox.extension("typo.rhai", r#"on("commit_message", || #{ vetto: "no" });"#);
    assert_eq!(commits(&sandbox), "");
    assert_each_has(sandbox.results(), &["did you mean `veto`?"]);
}

/// Its routes, pages and channel are in the console's browser tests.
#[test]
fn the_model_adds_tasks_until_the_board_is_full() {
    let add = |title| Reply::call("add_task", json!({ "title": title }));
    let config = "[ext.board]\nmost = 1";
    let sandbox = example("board.rhai", config, [add("One"), add("Two")]);
    run(&sandbox, "Go.");
    assert_each_has(sandbox.results(), &["Added.", "the board is full"]);
}
