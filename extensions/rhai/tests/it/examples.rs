//! The scripts under `examples/extensions/`, with the real workspace tools and permission rules.
#![cfg(unix)]

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use futures_util::StreamExt;
use serde_json::{Value, json};
use tempfile::TempDir;
use tenon_core::{
    Agent, AgentBuilder, Event, Extension, Outcome, ReasonKind, Role, RunEnd, ToolKind, User,
    model::ModelErrorKind,
    testing::{ScriptedModel, Turn},
};
use tenon_permissions::Permissions;
use tenon_rhai::Script;
use tenon_workspace::Workspace;

use crate::support::{assert_has, say, script};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn example(name: &str) -> Script {
    Script::load(repository().join("examples/extensions").join(name)).unwrap()
}

/// A folder to work in, and a model that takes its turns and then answers.
struct Project {
    folder: TempDir,
    model: ScriptedModel,
}

impl Project {
    fn new(turns: impl IntoIterator<Item = Turn>) -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            model: ScriptedModel::new(turns.into_iter().chain([Turn::text("Done.")])),
        }
    }

    /// An agent with the script, which has these settings.
    fn builder(&self, script: Script, settings: Value) -> AgentBuilder {
        Agent::builder("helper")
            .model(self.model.clone())
            .limits(|limits| limits.hook_timeout = Duration::from_secs(120))
            .with(Workspace::default().instructions(false))
            .with(Permissions::default())
            .config(script.name(), settings)
            .with(script)
    }

    fn agent(&self, script: Script, settings: Value) -> Agent {
        self.builder(script, settings).build().unwrap()
    }

    /// The same, with a permission rule that allows its commands.
    fn agent_allowing(&self, rule: &str, script: Script, settings: Value) -> Agent {
        let builder = self.builder(script, settings);
        let builder = builder.config("permissions", json!({ "allow": [rule] }));
        builder.build().unwrap()
    }

    /// Runs in the session `s1`, whatever comes of it.
    async fn try_run(&self, agent: &Agent, prompt: &str) -> (RunEnd, Vec<Event>) {
        let mut run = agent.session("s1").folder(self.folder.path()).run(prompt);
        let events = run.by_ref().collect().await;
        (run.await.unwrap(), events)
    }

    /// Runs to the answer, with no hook failing.
    async fn run(&self, agent: &Agent, prompt: &str) -> (RunEnd, Vec<Event>) {
        let (end, events) = self.try_run(agent, prompt).await;
        assert_eq!(end.outcome, Outcome::Done, "{end:?}");
        let failure = events.iter().find(|event| event.name() == "hook_failed");
        assert!(failure.is_none(), "{failure:?}");
        (end, events)
    }

    /// The messages that the model was last sent, and the notes after them.
    fn sent(&self) -> Vec<String> {
        let request = self.model.requests().pop().unwrap();
        let messages = request.messages.iter();
        let texts = messages.map(|message| message.text().into_owned());
        texts.chain(request.notes.clone()).collect()
    }

    /// The results of the model's own calls, as it was last sent them.
    fn results(&self) -> Vec<String> {
        let request = self.model.requests().pop().unwrap();
        let messages = request.messages.iter();
        let results = messages.filter(|message| message.role() == Role::Tool);
        results.map(|message| message.text().into_owned()).collect()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }
}

fn write(path: &str, content: &str) -> Turn {
    Turn::call("write_file", json!({ "path": path, "content": content }))
}

fn read_file(path: &str) -> Turn {
    Turn::call("read_file", json!({ "path": path }))
}

#[track_caller]
fn assert_each_has(texts: Vec<String>, parts: &[&str]) {
    assert_eq!(texts.len(), parts.len(), "{texts:#?}");
    for (text, part) in texts.iter().zip(parts) {
        assert_has(text, part);
    }
}

#[test]
fn every_example_has_a_test_and_is_in_the_index() {
    let read = |path: &str| fs::read_to_string(repository().join(path)).unwrap();
    let index = read("examples/extensions/README.md");
    let tests = read("extensions/rhai/tests/it/examples.rs")
        + &read("extensions/process/tests/it/examples.rs")
        + &read("crates/server/tests/it/telegram.rs");
    let installed = read("crates/cli/tests/it/ext_packages.rs");
    let entries = fs::read_dir(repository().join("examples/extensions")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let companions = ["README.md", ".test.toml", ".pages"];
    let names = names.filter(|name| !companions.iter().any(|end| name.ends_with(end)));
    let names: Vec<_> = names.collect();
    assert!(names.len() >= 12);
    for name in names {
        let is_run = tests.contains(&format!("example(\"{name}\")"))
            || installed.contains(&format!("file: \"{name}\""));
        assert!(is_run, "no test runs {name}");
        assert_has(&index, &format!("[{name}]("));
    }
}

#[test]
fn the_guides_and_the_examples_links_lead_somewhere() {
    for page in [
        "docs/extensions.md",
        "docs/hooks.md",
        "examples/extensions/README.md",
    ] {
        let page = repository().join(page);
        let text = fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next());
        for link in links.filter(|link| !link.is_empty() && !link.contains("://")) {
            assert!(page.with_file_name(link).exists(), "{link} in {page:?}");
        }
    }
}

#[tokio::test]
async fn protected_paths_hold_through_links_and_searches() {
    let project = Project::new([
        write("web/../Cargo.lock", "changed"),
        write("link", "changed"),
        read_file("Cargo.lock"),
        read_file(".ENV.local"),
        Turn::call("grep", json!({ "pattern": "=" })),
        write("a.txt", "new"),
    ]);
    project.write("Cargo.lock", "version = 4");
    project.write(".ENV.local", "PASSWORD=hunter2");
    project.write("web/index.html", "");
    std::os::unix::fs::symlink("Cargo.lock", project.path("link")).unwrap();
    let agent = project.agent(example("protect-paths.rhai"), json!({}));
    project.run(&agent, "Go.").await;
    let kept = "Cargo.lock is read-only";
    let read = "version = 4";
    assert_each_has(
        project.results(),
        &[kept, kept, read, "is private", read, "a.txt"],
    );
    assert!(!project.results().concat().contains("hunter2"));
    assert_eq!(
        [project.read("Cargo.lock"), project.read("a.txt")],
        [read, "new"]
    );
}

#[tokio::test]
async fn force_pushes_are_denied_in_every_spelling() {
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
    let project = Project::new([lines.clone().fold(Turn::text("Pushing."), |turn, line| {
        turn.and(Turn::call("bash", json!({ "command": line })))
    })]);
    // Whatever the guard lets through is refused here, so that nothing is ever pushed.
    let backstop = script(r#"on("tool_gate", || #{ deny: "let through" });"#);
    let builder = project.builder(example("no-force-push.rhai"), json!({}));
    let agent = builder.with(backstop).build().unwrap();
    project.run(&agent, "Go.").await;
    assert_eq!(project.results().len(), lines.clone().count());
    for (line, result) in lines.zip(project.results()) {
        let expected = if forced.contains(line) {
            "no force pushes"
        } else {
            "let through"
        };
        assert!(result.contains(expected), "{line}: {result}");
    }
}

#[tokio::test]
async fn a_written_file_is_formatted_whatever_its_name() {
    let odd = "-it's $(touch x) 文.txt";
    let project = Project::new([odd, "a.bad", "a.rs"].map(|path| write(path, "ugly")));
    project.write("format", r#"printf neat > "$1""#);
    let settings = json!({ "formatters": { "txt": "sh format", "bad": "sh missing", "rs": "" } });
    let agent = project.agent_allowing("bash(sh *)", example("format-on-edit.rhai"), settings);
    project.run(&agent, "Go.").await;
    let notes = [
        "\nFormatted with sh format",
        "\nsh missing failed: ",
        "a.rs",
    ];
    assert_each_has(project.results(), &notes);
    assert_eq!([project.read(odd), project.read("a.rs")], ["neat", "ugly"]);
    assert!(!project.path("x").exists());
}

#[tokio::test]
async fn the_run_goes_on_until_the_tests_pass() {
    let script = example("until-tests-pass.rhai");
    let settings = json!({ "command": "sh check" });
    let project = Project::new([
        Turn::text("A question needs no tests."),
        write("a", "wrong"),
        Turn::text("Fixed?"),
        write("a", "right"),
    ]);
    let check = "echo >> runs; grep -q right a || { echo expected right; exit 1; }";
    project.write("check", check);
    let agent = project.agent_allowing("bash(sh check)", script.clone(), settings.clone());
    project.run(&agent, "Why?").await;
    assert_eq!(project.read("runs"), "");
    assert_eq!(project.run(&agent, "Mend it.").await.0.text, "Done.");
    assert_has(&project.sent()[6], "expected right");
    assert_eq!(project.read("runs"), "\n\n");

    let refused = Project::new([write("a", "wrong")]);
    let agent = refused.agent(script, settings);
    let (end, _) = refused.try_run(&agent, "Go.").await;
    assert_eq!(end.outcome, Outcome::Stopped);
    assert_has(&end.reason.unwrap().message, "cannot run the tests");
}

#[tokio::test]
async fn a_shorthand_is_expanded_only_as_a_whole_first_word() {
    for (typed, sent) in [
        (":译 hello\nworld", "Translate: hello\nworld"),
        (
            ":explain",
            "Explain this to somebody who is new to the project:",
        ),
        (":reviewer says :review", ":reviewer says :review"),
    ] {
        let project = Project::new([]);
        let settings = json!({ "words": { "译": "Translate:" } });
        let agent = project.agent(example("shorthands.rhai"), settings);
        project.run(&agent, typed).await;
        assert_eq!(project.sent()[0], sent);
    }
}

#[tokio::test]
async fn an_ignored_users_message_reaches_no_model() {
    let project = Project::new([]);
    let agent = project.agent(example("ignore-users.rhai"), json!({ "users": ["bot"] }));
    project.run(&agent, "Hello").await;
    let end = agent
        .session("s2")
        .user(User::new("bot"))
        .run("Again")
        .await;
    assert_eq!(end.unwrap().reason.unwrap().kind, ReasonKind::Ignored);
    assert_eq!(project.model.requests().len(), 1);
}

#[tokio::test]
async fn a_request_that_is_too_long_moves_to_the_larger_model() {
    let project = Project::new([Turn::error(ModelErrorKind::Overflow, "too long")]);
    let large = project.model.clone();
    let settings = json!({ "presets": { "overflow": "large" } });
    let builder = project.builder(example("switch-model.rhai"), settings);
    let agent = builder.install(move |ext| _ = ext.model("large", large));
    project.run(&agent.build().unwrap(), "Go.").await;
    let requests = project.model.requests().into_iter();
    let models: Vec<_> = requests.map(|request| request.model).collect();
    assert_eq!(models, ["default", "large"]);
}

#[tokio::test]
async fn an_address_is_masked_wherever_the_stream_is_cut() {
    let text = "请写信给ann.lee@mail.example.org. Or @ann, or bo@example.com";
    for size in [1, 3, 7, 100] {
        let characters: Vec<_> = text.chars().collect();
        let pieces = characters.chunks(size).map(String::from_iter);
        let project = Project::new([Turn::pieces(pieces)]);
        let agent = project.agent(example("mask-emails.rhai"), json!({}));
        let (_, events) = project.run(&agent, "Go.").await;
        let pieces = events.iter().filter_map(|event| match event {
            Event::Text { text, .. } => Some(&**text),
            _ => None,
        });
        assert_eq!(
            String::from_iter(pieces),
            "请写信给[e-mail]. Or @ann, or [e-mail]"
        );
    }
}

#[tokio::test]
async fn the_clock_comes_last_and_only_once() {
    let project = Project::new([read_file("a")]);
    let agent = project.agent(example("clock.rhai"), json!({ "trust": "contribute" }));
    project.run(&agent, "Go.").await;
    let texts = project.sent();
    assert_has(texts.last().unwrap(), "The time is 2");
    assert_eq!(texts.concat().matches("The time is").count(), 1);
}

#[tokio::test]
async fn notes_come_back_in_another_session() {
    let remember = |note| Turn::call("remember", json!({ "note": note }));
    let turns = ["喜欢绿茶", "uses vim", "喜欢绿茶"].map(remember);
    let project = Project::new(turns.into_iter().chain(["Ok.", "Hi."].map(Turn::text)));
    let agent = project.agent(example("notes.rhai"), json!({}));
    project.run(&agent, "Go.").await;
    assert_eq!(project.results(), ["Noted."; 3]);
    agent.session("s2").run("Hello").await.unwrap();
    assert_has(&project.sent().concat(), "user:\n- uses vim\n- 喜欢绿茶");
    assert_eq!(say(&agent, "s2", "forget").await, "Forgotten.");
    agent.session("s3").run("Hello").await.unwrap();
    assert_eq!(project.sent(), ["Hello"]);
}

fn commit(message: &str) -> Turn {
    Turn::call("commit", json!({ "message": message }))
}

/// Stages a file in a new repository, runs with `commit.rhai` and `hook`, and gives the log.
async fn commits(project: &Project, hook: Script) -> String {
    let git = |script: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(&project.folder);
        shell
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        String::from_utf8(shell.output().unwrap().stdout).unwrap()
    };
    git("git init -q; git config user.name Ann; git config user.email ann@example.org");
    git("git config commit.gpgsign false; : > a; git add a");
    let builder = project
        .builder(example("commit.rhai"), json!({}))
        .with(hook);
    let builder = builder.config("permissions", json!({ "allow": ["bash(git commit *)"] }));
    let (end, _) = project.try_run(&builder.build().unwrap(), "Go.").await;
    assert_eq!(end.outcome, Outcome::Done);
    git("git log --format=%B").trim_end().to_owned()
}

#[tokio::test]
async fn a_commit_message_is_vetoed_and_tidied_at_a_scripts_own_point() {
    let project = Project::new([
        commit(&"long ".repeat(20)),
        commit("Add Ann's $HOME.\n\nIt was missing."),
    ]);
    let style = example("commit-style.rhai");
    let alone = project.builder(style.clone(), json!({})).build();
    let error = alone.unwrap_err().to_string();
    assert_has(&error, "commit-style.rhai:");
    assert_has(&error, "no point or event `commit_message`");
    assert_eq!(
        commits(&project, style).await,
        "Add Ann's $HOME\n\nIt was missing."
    );
    assert_each_has(
        project.results(),
        &["within 72 characters", "1 file changed"],
    );
}

#[tokio::test]
async fn nothing_is_committed_if_a_hook_of_that_point_fails() {
    let project = Project::new([commit("Add a")]);
    let typo = script(r#"on("commit_message", || #{ vetto: "no" });"#);
    assert_eq!(commits(&project, typo).await, "");
    assert_each_has(project.results(), &["did you mean `veto`?"]);
}

/// Its routes, pages and channel are in the console's browser tests.
#[tokio::test]
async fn the_model_adds_tasks_until_the_board_is_full() {
    let add = |title| Turn::call("add_task", json!({ "title": title }));
    let project = Project::new([add("One"), add("Two")]);
    let agent = project.agent(example("board.rhai"), json!({ "most": 1 }));
    project.run(&agent, "Go.").await;
    assert_each_has(project.results(), &["Added.", "the board is full"]);
}

#[tokio::test]
async fn disk_usage_is_measured_by_a_tool_for_admins() {
    let project = Project::new([Turn::call("disk_usage", json!({ "path": "-it's" }))]);
    project.write("-it's/a", "text");
    let agent = project.agent_allowing("bash(du *)", example("disk-usage.rhai"), json!({}));
    project.run(&agent, "Go.").await;
    assert_each_has(project.results(), &["\t-it's"]);
    let profile = agent.tool_profile("disk_usage").unwrap();
    assert_eq!(profile.kind, ToolKind::RunsCommands);
    assert!(profile.is_for_admins());
}
