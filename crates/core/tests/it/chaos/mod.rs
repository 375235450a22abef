//! Seeded sessions in which everything goes wrong at once, and what must hold all the same.

mod world;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::StreamExt;
use tenon_core::{
    Decision, Event, Message, Outcome, ReasonKind, RunHandle, Session, Submitted, User,
    UserMessage, journal::Record, store::Filter,
};
use world::{Process, QUESTION, SECRET, World};

use crate::support::*;

/// `TENON_TEST_SEEDS` names others: one, or a range.
const SEEDS: &str = "1-200";
const ROUNDS: usize = 10;
/// Longer than a hook's time limit. A run that lasts so long has hung, and is cancelled.
const HANGING: u64 = 5000;

#[test]
fn no_call_is_lost_repeated_or_let_through_whatever_goes_wrong() {
    let seeds = std::env::var("TENON_TEST_SEEDS").unwrap_or(SEEDS.into());
    let (first, last) = seeds.split_once('-').unwrap_or((&seeds, &seeds));
    let seeds = first.parse::<u64>().unwrap()..=last.parse().unwrap();
    let mut met = BTreeSet::new();
    for seed in seeds.clone() {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().unwrap();
        let world = World::new(seed);
        let journal = runtime.block_on(live(&world));
        let wrongs = wrongs(&world, &journal);
        let lines = journal.iter().map(|r| serde_json::json!(r).to_string());
        assert!(
            wrongs.is_empty(),
            "{}\nTENON_TEST_SEEDS={seed}: {wrongs:#?}",
            Vec::from_iter(lines).join("\n")
        );
        met.extend(journal.iter().filter_map(|record| match record {
            Record::CallResult { result, .. } => Some(format!("{:?}", result.status)),
            Record::RunEnd(end) => Some(end.outcome.to_string()),
            _ => None,
        }));
    }
    let every_way = "Aborted Cancelled Denied HookFailed Invalid NeedsApproval Ran Superseded \
        UnknownOutcome UnknownTool Withheld cancelled done failed stopped waiting";
    if seeds.count() > 1 {
        assert_eq!(Vec::from_iter(met).join(" "), every_way);
    }
}

async fn live(world: &World) -> Vec<Record> {
    let mut process = world.process();
    for _ in 0..ROUNDS {
        if process.store.death.is_cancelled() || world.chance(20) {
            process.store.kill("s").await;
            process = world.process();
        }
        decide(world, &process, 70).await;
        let session = someone(world, &process);
        let message = world.chance(50).then(|| world.message());
        let run = match &message {
            Some(text) => session.run(UserMessage::new(text).key(text)),
            None => session.resume(),
        };
        let (is_stored, ()) = tokio::join!(attend(world, run), disturb(world, &process));
        world
            .facts()
            .acknowledged
            .extend(message.filter(|_| is_stored));
    }
    process.store.kill("s").await;
    world.facts().calm = true;
    settle(world, &world.process()).await
}

fn someone(world: &World, process: &Process) -> Session {
    let user = if world.chance(85) { "ann" } else { "bob" };
    process.session.clone().user(User::new(user))
}

/// Watches a run until it ends, or cancels or drops it. Says whether its message was acknowledged.
async fn attend(world: &World, mut run: RunHandle) -> bool {
    let patience = if world.chance(25) {
        world.moment()
    } else {
        HANGING
    };
    let mut is_stored = false;
    let mut alarm = Box::pin(pause(patience));
    loop {
        tokio::select! {
            biased;
            event = run.next() => match event {
                Some(Event::RunStart { .. }) => is_stored = true,
                Some(Event::RunEnd(end)) => {
                    is_stored |= end.reason.is_some_and(|why| why.kind == ReasonKind::Queued);
                }
                Some(_) => {}
                None => return is_stored,
            },
            () = &mut alarm => {
                if world.chance(30) {
                    return is_stored;
                }
                run.cancel();
                alarm = Box::pin(pause(HANGING));
            }
        }
    }
}

/// What others do meanwhile.
async fn disturb(world: &World, process: &Process) {
    pause(world.moment()).await;
    match world.below(10) {
        0 => process.store.kill("s").await,
        1 => drop(process.session.cancel().await),
        2..5 => {
            let text = world.message();
            let session = someone(world, process);
            // An `input` hook may be waiting for a model that says nothing.
            let limit = std::time::Duration::from_millis(HANGING);
            let submitted = tokio::time::timeout(limit, session.submit(&*text)).await;
            if let Ok(Ok(Submitted::Queued)) = submitted {
                world.facts().acknowledged.push(text);
            }
        }
        5 => decide(world, process, 100).await,
        _ => {}
    }
}

async fn decide(world: &World, process: &Process, percent: u64) {
    let waiting = process.agent.store().approvals(&Filter::default()).await;
    for asked in waiting.unwrap_or_default() {
        if world.below(100) >= percent {
            continue;
        }
        let approves = world.chance(75);
        let is_gates = asked.asks[0].reason != QUESTION;
        if approves && is_gates {
            world.facts().approved_by_person.insert(asked.call.clone());
        }
        let mut decision = Decision::approve("boss");
        decision.approve = approves;
        let decided = process.session.decide(&asked.id, decision).await;
        if decided.is_ok() && !approves && is_gates {
            world.facts().denied_by_person.insert(asked.call);
        }
    }
}

/// With nothing going wrong any more, the session must come to rest.
async fn settle(world: &World, process: &Process) -> Vec<Record> {
    let session = &process.session;
    session.submit("last").await.unwrap();
    for _ in 0..50 {
        let end = session.resume().await.unwrap();
        if end.outcome == Outcome::Done && !session.has_messages().await.unwrap() {
            return records(session).await;
        }
        decide(world, process, 100).await;
    }
    panic!("the session does not come to rest");
}

fn wrongs(world: &World, journal: &[Record]) -> Vec<String> {
    let mut results = BTreeMap::<&str, usize>::new();
    let mut said = Vec::new();
    for record in journal {
        match record {
            Record::Step { message, .. } => results.extend(message.calls().map(|c| (&*c.id, 0))),
            Record::NestedCall { call, .. } => _ = results.insert(&call.id, 0),
            Record::CallResult { result, .. } => *results.entry(&result.id).or_insert(1) += 1,
            Record::Message { message, .. } => said.push(message.text()),
            _ => {}
        }
    }
    let facts = world.facts();
    let mut wrongs = facts.wrongs.clone();
    let miscounted = results.iter().filter(|(_, count)| **count != 1);
    wrongs.extend(miscounted.map(|(id, count)| format!("{id} has {count} results")));
    for text in &facts.acknowledged {
        let count = said.iter().filter(|line| line.starts_with(text)).count();
        wrongs.extend((count != 1).then(|| format!("{text} is journaled {count} times")));
    }
    let requests = world.model.requests();
    let unpaired = requests.iter().filter(|sent| !is_paired(&sent.messages));
    wrongs.extend(unpaired.map(|sent| format!("unpaired: {:?}", sent.messages)));
    let leaks = serde_json::json!(journal).to_string().contains(SECRET);
    wrongs.extend(leaks.then(|| "the journal has a raw result".into()));
    wrongs
}

/// Each message's calls are followed at once by their results, in call order.
fn is_paired(messages: &[Message]) -> bool {
    let mut rest = messages.iter();
    while let Some(message) = rest.next() {
        let mut answered = message.calls().map(|call| {
            let result = rest.next().and_then(Message::result);
            result.is_some_and(|result| result.id == call.id)
        });
        if message.result().is_some() || !answered.all(|is_answered| is_answered) {
            return false;
        }
    }
    true
}
