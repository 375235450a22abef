//! Undo after `kill -9`, in a run and in an undo.

use std::{
    collections::{BTreeSet, VecDeque},
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use fastrand::Rng;

use super::{RUN, write_file};
use crate::support::*;

const PATHS: [&str; 4] = ["a", "b", "d/c", "d/笔记"];

fn wait_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE);
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn what_a_killed_command_had_done_is_undone_and_what_the_user_did_afterwards_is_not() {
    let line = "rm notes; echo run | tee a b made; sleep 0.5; touch ready; sleep 120";
    let sandbox = Sandbox::new([bash(line)]);
    for name in ["notes", "a", "b", "c"] {
        sandbox.write(name, name);
    }
    let mut child = sandbox.command(&RUN).spawn().unwrap();
    wait_until(|| sandbox.work.join("ready").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    sandbox.write("b", "mine");
    sandbox.write("c", "mine");
    let undone = sandbox.tenon(&["undo"]).exits(0).stdout;
    let files = ["notes", "a", "b", "c", "made"].map(|it| sandbox.read(it));
    assert_eq!(files, ["notes", "a", "mine", "mine", ""], "{undone}");
    assert!(undone.contains("killed, or since: b, c"), "{undone}");
}

#[test]
fn an_undo_that_was_killed_is_finished_by_the_next() {
    let sandbox = Sandbox::new([bash("rm -r many"), Reply::text("Done.")]);
    for number in 0..1500 {
        sandbox.write(&format!("many/{number}"), number.to_string());
    }
    sandbox.tenon(&RUN).exits(0);
    let mut child = sandbox.command(&["undo"]).spawn().unwrap();
    wait_until(|| sandbox.work.join("many/0").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    let is_whole = fs::read_dir(sandbox.work.join("many")).unwrap().count() == 1500;
    let diff = sandbox.tenon(&["diff", "--since", "1"]).exits(0);
    let is_told =
        diff.stdout.contains("Deleted many/") && format!("{diff:?}").contains("interrupted");
    assert!(is_whole || is_told, "{diff:?}");
    sandbox.write("many/999", "mine");
    let undone = sandbox.tenon(&["undo"]).exits(0).stdout;
    // On a busy machine the first may have ended before the kill, and this one has reversed it.
    if !undone.contains("Finished an undo") {
        sandbox.tenon(&["undo"]).exits(0);
    }
    assert_eq!(
        fs::read_dir(sandbox.work.join("many")).unwrap().count(),
        1500
    );
    assert_eq!(
        ["many/998", "many/999"].map(|it| sandbox.read(it)),
        ["998", "mine"]
    );
}

/// The user's lines, each of which is written once.
type Lines = BTreeSet<String>;

enum Step {
    Model(Reply),
    /// The user saves while the model thinks.
    User(&'static str),
}

#[derive(Default)]
struct World {
    folder: PathBuf,
    steps: VecDeque<Step>,
    written: Lines,
}

impl World {
    fn user_adds_to(&mut self, path: &str) {
        let path = self.folder.join(path);
        let line = format!("user-{}.", self.written.len());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = fs::File::options()
            .append(true)
            .create(true)
            .open(path)
            .unwrap();
        writeln!(file, "{line}").unwrap();
        self.written.insert(line);
    }

    fn reply(&mut self) -> Reply {
        loop {
            match self.steps.pop_front() {
                None => return Reply::text("Done."),
                Some(Step::Model(reply)) => return reply,
                Some(Step::User(path)) => self.user_adds_to(path),
            }
        }
    }
}

fn any_steps(random: &mut Rng) -> Vec<Step> {
    let one = PATHS[random.usize(..PATHS.len())];
    let other = PATHS[random.usize(..PATHS.len())];
    let text = format!("run-{}", random.u32(..));
    let edit = json!({ "path": one, "old_text": "run-", "new_text": "edited-" });
    let replies = match random.u8(..10) {
        0 | 1 => return vec![Step::User(one)],
        2 => vec![read_file(one), write_file(one, &format!("{text}\n"))],
        3 => vec![write_file(one, &format!("{text}\n"))],
        4 => vec![Reply::call("edit_file", edit)],
        5 => vec![bash(&format!(
            "echo {text} > {one}; echo {text} >> {other}"
        ))],
        6 => vec![bash(&format!(
            "echo {text} >> {one}; sleep 0.05; rm {other}"
        ))],
        7 => vec![bash(&format!("mv {one} {other}"))],
        8 => vec![bash(&format!(
            "rm -r d; sleep 0.05; mkdir d; echo {text} > {one}"
        ))],
        _ => vec![bash(&format!("rm {one}"))],
    };
    replies.into_iter().map(Step::Model).collect()
}

fn lines_in(text: &str) -> impl Iterator<Item = String> {
    let words = text.split_whitespace();
    let lines = words.filter_map(|word| Some(&word[word.find("user-")?..]));
    lines.map(str::to_owned)
}

fn on_disk(folder: &Path) -> Lines {
    let texts = PATHS.map(|it| fs::read_to_string(folder.join(it)).unwrap_or_default());
    lines_in(&texts.concat()).collect()
}

/// Runs a command, and with `kill` ends it at some moment after `has_begun` holds.
fn run_or_kill(sandbox: &Sandbox, args: &[&str], kill: Option<u64>, has_begun: impl Fn() -> bool) {
    let mut child = sandbox.command(args).spawn().unwrap();
    let Some(milliseconds) = kill else {
        finish(child).exits(0);
        return;
    };
    wait_until(has_begun);
    std::thread::sleep(Duration::from_millis(milliseconds));
    child.kill().unwrap();
    // Its pipes close once the command that it ran has died too.
    finish(child);
}

fn play(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let world = Arc::new(Mutex::new(World::default()));
    let sandbox = Sandbox::with(MockServer::answering({
        let world = world.clone();
        move |_| world.lock().unwrap().reply()
    }));
    let folder = &sandbox.work;
    world.lock().unwrap().folder.clone_from(folder);
    PATHS
        .iter()
        .for_each(|it| world.lock().unwrap().user_adds_to(it));
    // The lines that the model has removed at some time, so that taking back an undo may too.
    let mut removed_by_model = Lines::new();
    let mut messages = 0;
    for turn in 0..10 {
        let at = format!("seed {seed}, turn {turn}");
        let kill = (random.u8(..3) == 0).then(|| random.u64(..150));
        let before = on_disk(folder);
        let written = world.lock().unwrap().written.clone();
        if messages == 0 || random.bool() {
            let steps = (0..4).flat_map(|_| any_steps(&mut random)).collect();
            world.lock().unwrap().steps = steps;
            let requests = sandbox.server.request_count();
            run_or_kill(&sandbox, &RUN, kill, || {
                sandbox.server.request_count() > requests
            });
            messages += 1;
            let mut world = world.lock().unwrap();
            world.steps.clear();
            let wanted = &before | &(&world.written - &written);
            let removed = &wanted - &on_disk(folder);
            if kill.is_none() && !removed.is_empty() && random.bool() {
                let report = sandbox.tenon(&["undo"]).exits(0).stdout;
                let is_back = on_disk(folder).is_superset(&wanted);
                assert!(is_back || report.contains("Left, as"), "{at}: {report}");
            }
            removed_by_model.extend(removed);
        } else {
            let message = random.usize(1..=messages).to_string();
            let args = ["undo", "--session", "s", "--to", &message];
            run_or_kill(
                &sandbox,
                &args[..if random.bool() { 3 } else { 5 }],
                kill,
                || true,
            );
            let lost = &(&before - &on_disk(folder)) - &removed_by_model;
            assert!(lost.is_empty() || kill.is_some(), "{at}: {lost:?}");
            removed_by_model.extend(lost);
        }
        let mut world = world.lock().unwrap();
        if random.bool() {
            world.user_adds_to(PATHS[random.usize(..PATHS.len())]);
        }
        let history = sandbox
            .tenon(&["diff", "--session", "s", "--since", "1"])
            .exits(0);
        let kept = &on_disk(folder) | &lines_in(&history.stdout).collect();
        assert_eq!(&world.written - &kept, Lines::new(), "{at}: {history:?}");
    }
}

/// An undo never removes a line of the user's that the model had not; and whatever happens, each
/// line is on the disk or in a checkpoint.
#[test]
fn no_mix_of_edits_undos_and_kills_loses_a_line_of_the_user_s() {
    std::thread::scope(|threads| {
        for seed in 0..3 {
            threads.spawn(move || play(seed));
        }
    });
}
