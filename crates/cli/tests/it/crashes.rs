//! `kill -9` at random moments.

use std::{
    collections::HashSet,
    io::{BufRead, BufReader, Read},
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use crate::support::*;

const KILLS: u64 = 200;
const WORKERS: u64 = 4;

/// Three steps of calls for each message. Each shell call appends a number that no other has.
fn worker() -> MockServer {
    let next = AtomicU64::new(0);
    MockServer::answering(move |body| {
        let messages = conversation(body);
        let since_user = messages.iter().rev().take_while(|(role, _)| role != "user");
        let effect =
            || json!({ "command": format!("echo {} >> log", next.fetch_add(1, Ordering::SeqCst)) });
        match since_user.filter(|(role, _)| role == "assistant").count() {
            0 => Reply::call("bash", effect()).and_call("read_file", json!({ "path": "log" })),
            1 => Reply::call("glob", json!({ "pattern": "*" })),
            2 => Reply::pieces(["One ", "more."])
                .and_call("bash", effect())
                .and_call("bash", effect()),
            _ => Reply::pieces(["All ", "done."]),
        }
    })
}

/// Kills the program some time after a random one of its events, so that the moments are spread
/// over the run on any machine. Gives what it printed, if the kill came before its end.
fn killed(sandbox: &Sandbox, args: &[&str], random: &mut fastrand::Rng) -> (String, bool) {
    let mut child = sandbox
        .command(args)
        .args(["--json", "--approve", "all"])
        .spawn()
        .unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    let mut printed = String::new();
    for _ in 0..random.u32(..22) {
        stdout.read_line(&mut printed).unwrap();
    }
    let longest = if printed.is_empty() { 40_000 } else { 2_000 };
    std::thread::sleep(Duration::from_micros(random.u64(..longest)));
    child.kill().unwrap();
    let mut rest = Vec::new();
    stdout.read_to_end(&mut rest).unwrap();
    let ran = finish(child);
    assert!(matches!(ran.code, None | Some(0)), "{ran:?}");
    (
        printed + &String::from_utf8_lossy(&rest),
        ran.code.is_none(),
    )
}

fn kill_many_times(seed: u64) -> usize {
    let sandbox = Sandbox::with(worker());
    let mut random = fastrand::Rng::with_seed(seed);
    let mut kills = 0;
    let mut unknown_outcomes = 0;
    for number in 0.. {
        let session = format!("s{number}");
        let mut acknowledged = vec!["Begin.".to_owned()];
        sandbox
            .tenon(&["run", "--session", &session, "--approve", "all", "Begin."])
            .exits(0);
        for turn in 0..10 {
            let message = format!("Message {turn}.");
            let args = ["run", "--session", &session, &message];
            let args = &args[..if random.u8(..4) == 0 { 3 } else { 4 }];
            let (printed, was_killed) = killed(&sandbox, args, &mut random);
            kills += u64::from(was_killed);
            if args.len() == 4 && printed.contains(r#""type":"run_start""#) {
                acknowledged.push(message.clone());
            }
            // Sometimes the next message, or the next kill, finds the session as this one left it.
            if turn == 9 || random.u8(..3) > 0 {
                let resumed = sandbox.tenon(&["run", "--session", &session, "--approve", "all"]);
                assert_eq!(resumed.exits(0).stdout, "All done.\n", "seed {seed}");
            }
        }
        let history = sandbox.conversation();
        for message in acknowledged {
            let times: usize = history
                .iter()
                .map(|(_, text)| text.matches(&message).count())
                .sum();
            assert_eq!(times, 1, "seed {seed}: {message} in {history:?}");
        }
        unknown_outcomes += history
            .iter()
            .filter(|(_, text)| text.contains("Outcome unknown"))
            .count();
        if kills >= KILLS / WORKERS {
            break;
        }
    }
    let log = sandbox.read("log");
    assert_eq!(
        log.lines().count(),
        log.lines().collect::<HashSet<_>>().len(),
        "seed {seed}: {log}"
    );
    unknown_outcomes
}

#[test]
fn every_session_resumes_with_no_message_lost_and_no_effect_repeated() {
    let workers = (0..WORKERS).map(|seed| std::thread::spawn(move || kill_many_times(seed)));
    let workers: Vec<_> = workers.collect();
    let unknown_outcomes: usize = workers
        .into_iter()
        .map(|worker| worker.join().unwrap())
        .sum();
    assert!(unknown_outcomes > 0, "no kill fell inside a call");
}
