use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use crate::support::*;

const WINDOW: usize = 8000;
const TASK: &str = "Read every note. 请读完所有笔记";
const LONG_RUNS: &str = "[limits]\nmax_steps = 5000\n";

#[derive(Default)]
struct Seen {
    steps: AtomicUsize,
    summaries: AtomicUsize,
    too_long: AtomicUsize,
    without_task: AtomicUsize,
}

/// A server that counts three bytes of the body to a token, and refuses more than `WINDOW`. Its
/// model reads `steps` files, every 97th of them far larger than the window.
fn reader(steps: usize, reports_usage: bool) -> (MockServer, Arc<Seen>) {
    let seen = Arc::new(Seen::default());
    let own = seen.clone();
    let server = MockServer::answering(move |body| {
        let text = body.to_string();
        let tokens = text.len() / 3;
        if tokens > WINDOW {
            own.too_long.fetch_add(1, SeqCst);
            return Reply::error(400, "The request exceeds the model's context length.");
        }
        own.without_task
            .fetch_add(usize::from(!text.contains(TASK)), SeqCst);
        let reply = if body.get("tools").is_none() {
            own.summaries.fetch_add(1, SeqCst);
            Reply::text("Many notes were read, and more are to come.")
        } else {
            match own.steps.fetch_add(1, SeqCst) {
                step if step >= steps => Reply::text("All read."),
                step if step % 97 == 50 => read_file("huge.txt"),
                step => read_file(&format!("note{}.txt", step % 50)),
            }
        };
        if reports_usage {
            reply.usage(tokens as u64, 20)
        } else {
            reply
        }
    });
    (server, seen)
}

fn with_notes(server: MockServer, config: &str) -> Sandbox {
    let sandbox = Sandbox::with(server);
    for n in 0..50 {
        sandbox.write(
            &format!("note{n}.txt"),
            format!("Note {n}: 第{n}条. ").repeat(6),
        );
    }
    sandbox.write(
        "huge.txt",
        "A long line of the huge file, 很长的一行.\n".repeat(5000),
    );
    sandbox.configure(&format!("{config}\n{LONG_RUNS}"));
    sandbox
}

#[test]
fn two_thousand_steps_fit_a_window_of_eight_thousand_tokens() {
    let (server, seen) = reader(1999, true);
    let sandbox = with_notes(server, "context_window = 8000");
    let events = sandbox.tenon(&["run", "--json", TASK]).exits(0).events();
    let end = events.last().unwrap();
    assert_eq!(
        (&end["text"], &end["steps"]),
        (&json!("All read."), &json!(2000))
    );
    assert_eq!(sandbox.server.refusals(), [""; 0]);
    assert_eq!(
        (seen.too_long.load(SeqCst), seen.without_task.load(SeqCst)),
        (0, 0)
    );

    let count = |name: &str| events.iter().filter(|event| event["type"] == name).count();
    let summaries = seen.summaries.load(SeqCst);
    assert!((20..200).contains(&summaries), "{summaries}");
    assert!(count("compacted") >= 20 && count("hook_failed") == 0);
    let usage = sandbox.tenon(&["usage", "--json"]).json();
    assert_eq!(usage["total"]["calls"], 2000 + summaries);
}

#[test]
fn a_server_that_counts_nothing_gets_no_request_beyond_its_window() {
    let (server, seen) = reader(200, false);
    let sandbox = with_notes(server, "context_window = 8000");
    assert_eq!(sandbox.tenon(&["run", TASK]).exits(0).stdout, "All read.\n");
    assert_eq!(
        (seen.too_long.load(SeqCst), sandbox.server.refusals()),
        (0, vec![])
    );
}

#[test]
fn an_unknown_window_is_found_by_overflowing_it() {
    let (server, seen) = reader(300, true);
    let sandbox = with_notes(server, "");
    assert_eq!(sandbox.tenon(&["run", TASK]).exits(0).stdout, "All read.\n");
    assert_eq!(sandbox.server.refusals(), [""; 0]);
    assert!(
        (1..=6).contains(&seen.too_long.load(SeqCst)),
        "{:?}",
        seen.too_long
    );
}

#[test]
fn compacted_histories_are_valid_in_every_format_and_across_processes() {
    for api in ["anthropic", "responses"] {
        let (server, seen) = reader(140, true);
        let sandbox = with_notes(server, "context_window = 8000");
        let config = sandbox.home.join("config.toml");
        put(
            &config,
            std::fs::read_to_string(&config)
                .unwrap()
                .replace("chat-completions", api),
        );
        sandbox.tenon(&["run", "--max-steps", "80", TASK]).exits(4);
        sandbox.tenon(&["run", "--continue"]).exits(0);
        assert_eq!(sandbox.server.refusals(), [""; 0]);
        assert_eq!(
            (seen.too_long.load(SeqCst), seen.without_task.load(SeqCst)),
            (0, 0)
        );
    }
}

#[test]
fn with_the_main_model_down_the_fallback_writes_the_summaries() {
    let (backup, seen) = reader(100, true);
    let config = format!(
        "context_window = 200000\nfallback = [\"backup\"]\n\
         [models.backup]\nbase_url = \"{}\"\nname = \"other\"\ncontext_window = 8000",
        backup.base_url()
    );
    let sandbox = with_notes(
        MockServer::answering(|_| Reply::error(401, "bad key")),
        &config,
    );
    assert_eq!(sandbox.tenon(&["run", TASK]).exits(0).stdout, "All read.\n");
    assert!(seen.summaries.load(SeqCst) > 0);
    assert_eq!((seen.too_long.load(SeqCst), backup.refusals()), (0, vec![]));
}
