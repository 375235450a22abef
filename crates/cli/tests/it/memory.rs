//! Long-term memory, judged by the requests that the model's server receives.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use crate::support::*;

/// The curator works only when `tenon memory consolidate` asks.
const ON_DEMAND: &str = "[ext.memory]\nevery = 0";

/// What the curator was given, if `body` is its request.
fn brief(body: &Value) -> Option<String> {
    let (_, text) = conversation(body).pop()?;
    text.contains("<conversation date=").then_some(text)
}

/// Adds what follows `I live in `, in place of entry 1 if there is one.
fn curate(brief: &str) -> Reply {
    let Some((_, rest)) = brief.rsplit_once("<user>I live in ") else {
        return Reply::text("NOTHING");
    };
    let verb = if brief.contains("\n1. ") {
        "REPLACE 1"
    } else {
        "ADD"
    };
    Reply::text(format!(
        "{verb}: Lives in {}.",
        rest.split('<').next().unwrap()
    ))
    .usage(700, 7)
}

fn with_curator(config: &str, curator: impl Fn(&str) -> Reply + Send + Sync + 'static) -> Sandbox {
    let sandbox = Sandbox::with(MockServer::answering(move |body| match brief(body) {
        Some(brief) => curator(&brief),
        None => Reply::text("OK.").usage(10, 1),
    }));
    sandbox.configure(config);
    sandbox
}

fn say(sandbox: &Sandbox, session: &str, text: &str) {
    let ran = sandbox.tenon(&["run", text, "--session", session]).exits(0);
    assert_eq!(ran.stdout, "OK.\n");
}

/// The system prompt of the session's next request.
fn prompt_of(sandbox: &Sandbox, session: &str) -> String {
    say(sandbox, session, "Hello");
    let requests = sandbox.server.requests();
    let step = requests.iter().rfind(|one| brief(&one.body).is_none());
    step.unwrap().messages()[0]["content"].to_string()
}

fn briefs(sandbox: &Sandbox) -> usize {
    let requests = sandbox.server.requests();
    requests.iter().filter_map(|one| brief(&one.body)).count()
}

fn shown(sandbox: &Sandbox) -> Value {
    sandbox.tenon(&["memory", "show", "--json"]).exits(0).json()
}

fn entries(shown: &Value) -> Vec<&str> {
    let pages = shown["pages"].as_array().unwrap().iter();
    let entries = pages.flat_map(|page| page["entries"].as_array().unwrap());
    entries
        .map(|entry| entry["text"].as_str().unwrap())
        .collect()
}

#[test]
fn a_fact_reaches_a_new_session_a_correction_replaces_it_and_undo_restores_it() {
    for (first, second) in [("Paris", "Lyon"), ("杭州", "成都")] {
        let sandbox = with_curator(ON_DEMAND, curate);
        say(&sandbox, "s1", &format!("I live in {first}"));
        let done = sandbox.tenon(&["memory", "consolidate"]).exits(0);
        assert!(
            done.stdout
                .ends_with(&format!("+ index: Lives in {first}.\n")),
            "{done:?}"
        );
        let before = prompt_of(&sandbox, "s2");
        assert!(
            before.contains(&format!("Lives in {first}. (session s1, ")),
            "{before}"
        );
        assert!(before.contains("local/SKILL.md"));

        say(&sandbox, "s3", &format!("I live in {second}"));
        let done = sandbox
            .tenon(&["memory", "consolidate", "--json"])
            .exits(0)
            .json();
        assert_eq!(
            (&done[0]["runs"], &done[0]["pending"]),
            (&json!(2), &json!(0))
        );
        let after = prompt_of(&sandbox, "s4");
        assert!(
            after.contains(&format!("Lives in {second}. (session s3, ")) && !after.contains(first)
        );
        assert_eq!(prompt_of(&sandbox, "s2"), before);

        let undone = sandbox.tenon(&["memory", "undo", "--json"]).exits(0).json();
        assert_eq!(undone["by"], "curator");
        assert_eq!(prompt_of(&sandbox, "s5"), before);
        sandbox.tenon(&["memory", "undo"]).exits(0);
        sandbox
            .tenon(&["memory", "undo"])
            .exits(1)
            .says("nothing to undo");
    }
}

#[test]
fn killing_a_curator_that_waits_for_the_model_loses_nothing_and_holds_up_no_run() {
    let hangs = AtomicBool::new(true);
    let sandbox = with_curator("[ext.memory]", move |brief| {
        if hangs.swap(false, Ordering::SeqCst) {
            Reply::text("ADD: Lives in").and_hang()
        } else {
            curate(brief)
        }
    });
    say(&sandbox, "s1", "I live in Lyon");
    let mut curator = sandbox.command(&["memory", "consolidate"]).spawn().unwrap();
    wait_until("the curator asks", || briefs(&sandbox) == 1);
    say(&sandbox, "s1", "Still there?");
    curator.kill().unwrap();
    assert_eq!((finish(curator).code, briefs(&sandbox)), (None, 1));

    sandbox.tenon(&["memory", "consolidate"]).exits(0);
    assert!(prompt_of(&sandbox, "s2").contains("Lives in Lyon."));
}

#[test]
fn after_a_kill_at_any_point_of_the_writing_a_change_is_whole_or_still_to_do() {
    const PAGES: usize = 40;
    let sandbox = with_curator(ON_DEMAND, |brief| {
        let (_, rest) = brief.split_once("<user>").unwrap();
        let round = rest.split('<').next().unwrap();
        Reply::text(String::from_iter(
            (0..PAGES).map(|n| format!("ADD p{n:02}: {round} {n}.\n")),
        ))
    });
    let mut random = fastrand::Rng::with_seed(6);
    for round in 0..12 {
        let mark = format!("round{round}x");
        say(&sandbox, "s", &mark);
        let has_it = |page: usize| {
            let path = sandbox.home.join(format!("memory/local/p{page:02}.md"));
            fs::read_to_string(path).is_ok_and(|text| text.contains(&mark))
        };
        let mut curator = sandbox.command(&["memory", "consolidate"]).spawn().unwrap();
        if round % 3 == 0 {
            wait_until("the curator asks", || briefs(&sandbox) > round);
            std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
        } else {
            let page = random.usize(..PAGES / 2);
            while !has_it(page) && curator.try_wait().unwrap().is_none() {}
        }
        curator.kill().unwrap();
        finish(curator);

        let seen = shown(&sandbox);
        let state = (
            entries(&seen).len() - round * PAGES,
            seen["pending"].as_u64().unwrap(),
        );
        assert!(matches!(state, (0, 1) | (PAGES, 0)), "{state:?}");
        sandbox.tenon(&["memory", "consolidate"]).exits(0);
        assert!((0..PAGES).all(has_it));
        assert_eq!(entries(&shown(&sandbox)).len(), (round + 1) * PAGES);
    }
}

#[test]
fn a_stuck_curator_does_not_keep_a_run_from_exiting_and_the_next_run_does_its_work() {
    let hangs = Arc::new(AtomicBool::new(true));
    let is_stuck = hangs.clone();
    let sandbox = Sandbox::with(MockServer::answering(move |body| {
        let (role, text) = conversation(body).pop().unwrap();
        match (brief(body), text.strip_prefix("Wait for ")) {
            (Some(_), _) if is_stuck.load(Ordering::SeqCst) => Reply::hang(),
            (Some(brief), _) => curate(&brief),
            (None, Some(file)) if role == "user" => {
                bash(&format!("until [ -e {file} ]; do sleep 0.05; done"))
            }
            (None, _) => Reply::text("OK."),
        }
    }));
    sandbox.configure("[limits]\nshutdown_timeout = \"1h\"\n[ext.memory]");
    let run_until = |file: &str, condition: &dyn Fn() -> bool| {
        let args = ["run", &format!("Wait for {file}"), "--approve", "all"];
        let run = sandbox.command(&args).spawn().unwrap();
        wait_until(file, condition);
        sandbox.write(file, "");
        assert!(!finish(run).exits(0).stderr.contains("curator"));
    };
    say(&sandbox, "s1", "I live in Lyon");
    assert_eq!(briefs(&sandbox), 0);
    run_until("asked", &|| briefs(&sandbox) == 1);
    assert_eq!(shown(&sandbox)["pending"], 2);

    hangs.store(false, Ordering::SeqCst);
    run_until("learned", &|| {
        entries(&shown(&sandbox)) == ["Lives in Lyon."]
    });
}

#[test]
fn the_curator_is_counted_under_its_user_and_leaves_continue_alone() {
    let sandbox = with_curator(ON_DEMAND, curate);
    say(&sandbox, "s1", "I live in Lyon");
    sandbox.tenon(&["memory", "consolidate"]).exits(0);
    let usage = sandbox.tenon(&["usage", "--by", "user"]).exits(0).stdout;
    let row = usage.lines().find(|line| line.starts_with("local"));
    assert!(row.unwrap().contains("710"), "{usage}");

    let sessions = sandbox.tenon(&["sessions", "--json"]).json();
    let own = sandbox
        .tenon(&["explain", sessions[0]["id"].as_str().unwrap()])
        .exits(0);
    assert!(
        own.stdout.contains("for memory") && own.stdout.contains("made 1 change"),
        "{own:?}"
    );
    sandbox.tenon(&["run", "More", "--continue"]).exits(0);
    assert_eq!(sandbox.conversation()[0].1, "I live in Lyon");
}

#[test]
fn an_unusable_answer_fails_the_command_and_keeps_the_run() {
    let sandbox = with_curator(ON_DEMAND, |brief| curate(brief).finish_reason("length"));
    say(&sandbox, "s1", "I live in Lyon");
    sandbox
        .tenon(&["memory", "consolidate"])
        .exits(1)
        .says("cut off");
    let seen = shown(&sandbox);
    assert_eq!((&seen["pages"], &seen["pending"]), (&json!([]), &json!(1)));
}

#[test]
fn the_tools_need_no_approval_obey_rules_and_keep_configured_secrets_out() {
    let sandbox = Sandbox::new([]);
    let rules = "[ext.redact]\nenabled = false\npatterns = ['corp-\\d+']";
    sandbox.configure(&format!("api_key_env = \"KEY\"\n{ON_DEMAND}\n{rules}"));
    let call = |name: &str, text: &str| {
        let args = json!({ "text": text }).to_string();
        ran(sandbox
            .command(&["tool", "call", name, &args])
            .env("KEY", "mock-0123456789"))
    };
    call("remember", "Likes tea.").exits(0);
    for secret in ["Uses mock-0123456789", "Uses corp-77"] {
        assert!(
            call("remember", secret)
                .exits(1)
                .stdout
                .contains("it has a secret")
        );
    }
    sandbox.configure(&format!(
        "{ON_DEMAND}\n[ext.permissions]\ndeny = [\"forget\"]"
    ));
    call("forget", "tea").exits(1);
    assert_eq!(entries(&shown(&sandbox)), ["Likes tea."]);
    sandbox.configure(ON_DEMAND);
    call("forget", "tea").exits(0);
    assert_eq!(entries(&shown(&sandbox)), [""; 0]);
}

#[test]
fn explain_shows_it_and_neither_replay_nor_no_save_changes_it() {
    let sandbox = Sandbox::new([
        Reply::call("remember", json!({ "text": "Has a cat." })),
        Reply::call("recall", json!({ "query": "cat" })),
        Reply::text("OK."),
        Reply::text("OK."),
    ]);
    sandbox.configure("[ext.memory]");
    put(&sandbox.home.join("memory/local/SKILL.md"), "- Likes tea.");
    say(&sandbox, "s", "I have a cat");
    assert!(sandbox.results()[1].contains("Has a cat. (session s, "));
    let told = sandbox.tenon(&["explain", "s"]).exits(0).stdout;
    assert!(told.contains("memory added instructions"), "{told}");
    let told = sandbox.tenon(&["explain", "s", "--json"]).stdout;
    assert!(told.contains("Likes tea."));

    let before = shown(&sandbox);
    sandbox.tenon(&["replay", "s"]).exits(0);
    sandbox.tenon(&["tool", "list"]).exits(0);
    sandbox
        .tenon(&["run", "I live in Lyon", "--no-save"])
        .exits(0);
    let request = sandbox.server.requests().pop().unwrap().body.to_string();
    assert!(request.contains("Has a cat.") && !request.contains("\"remember\""));
    assert_eq!(
        (shown(&sandbox), sandbox.server.request_count()),
        (before, 4)
    );
}

#[test]
fn deleting_a_session_takes_its_words_out_of_the_queue() {
    let sandbox = with_curator(ON_DEMAND, curate);
    say(&sandbox, "s1", "I live in Lyon");
    say(&sandbox, "s2", "Hello");
    sandbox.tenon(&["sessions", "delete", "s1"]).exits(0);
    assert_eq!(shown(&sandbox)["pending"], 1);
    sandbox.tenon(&["memory", "consolidate"]).exits(0);
    assert_eq!(entries(&shown(&sandbox)), [""; 0]);
}

#[test]
fn it_is_off_without_its_table_and_a_path_starts_at_the_file_that_names_it() {
    let sandbox = with_curator("", curate);
    for config in ["", "[ext.memory]\nenabled = false\npath = \"m\""] {
        sandbox.configure(config);
        say(&sandbox, "s", "I live in Lyon");
        sandbox
            .tenon(&["memory", "show"])
            .refuses(&["memory is off"]);
    }
    let requests = format!("{:?}", sandbox.server.requests());
    assert!(!requests.contains("remember") && !sandbox.home.join("memory").exists());

    sandbox.configure("[ext.memory]\npath = \"笔记\"");
    assert_eq!(
        shown(&sandbox)["path"],
        json!(sandbox.home.join("笔记/local"))
    );
    sandbox.write(".tenon/config.toml", "[ext.memory]\npath = \"notes\"");
    sandbox.tenon(&["trust"]).exits(0);
    sandbox
        .tenon(&["tool", "call", "remember", r#"{"text": "Likes tea."}"#])
        .exits(0);
    assert!(
        sandbox
            .read(".tenon/notes/local/SKILL.md")
            .contains("Likes tea.")
    );
    // Writing there has not changed the project, and other tools do not get round the users' walls.
    let read = [
        "tool",
        "call",
        "read_file",
        r#"{"path": ".tenon/notes/local/SKILL.md"}"#,
    ];
    sandbox.tenon(&read).exits(1).says("--approve all");
    let other = sandbox
        .tenon(&["memory", "show", "--user", "../local"])
        .exits(0);
    assert_eq!(other.says("Nothing is remembered").stdout, "");
}

#[test]
fn wrong_settings_are_refused_with_their_line() {
    let sandbox = Sandbox::new([]);
    for (key, why) in [
        ("model = \"mian\"", "mian"),
        ("path = 3", "path of a folder"),
        ("evry = 3", "`every`"),
    ] {
        sandbox.configure(&format!("[ext.memory]\n{key}"));
        sandbox
            .tenon(&["run", "Hi"])
            .refuses(&["config.toml:7", why]);
    }
}
