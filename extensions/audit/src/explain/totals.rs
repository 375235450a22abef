//! A session summed up, by extension and by model.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use tenon_core::usage::cost;
use tenon_core::{
    journal::{Entry, Record},
    model::{Usage, estimate_tokens},
};

use crate::{Act, Verdict};

/// All that one extension did in a session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ExtensionTotal {
    /// Its name.
    pub extension: String,
    /// How often its hooks gave each verdict. One that a recheck of a call repeats counts once.
    pub verdicts: BTreeMap<Verdict, u64>,
    /// How often a hook of its was skipped, because an earlier one ended the chain.
    pub skipped: u64,
    /// How many calls it made.
    pub calls: u64,
    /// How often it replaced the start of the history.
    pub rebases: u64,
    /// How many entries of its own it journaled.
    pub entries: u64,
    /// About how many tokens it added to the context, summed over the steps.
    pub tokens: u64,
    /// How long its journaled work took. A hook that passes is not journaled.
    pub micros: u64,
}

/// The attempts with one preset, for one purpose.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Spent {
    /// The preset.
    pub model: String,
    /// `step`, or what an extension said.
    pub purpose: String,
    /// How many attempts there were.
    pub attempts: u64,
    /// How many of them failed.
    pub failures: u64,
    /// Input tokens that were not cached, as far as the provider told.
    pub input: u64,
    /// Output tokens, likewise.
    pub output: u64,
    /// Input tokens read from the cache.
    pub cache_read: u64,
    /// Input tokens written to the cache.
    pub cache_write: u64,
    /// At the prices of the time; `None` if a price or a count is unknown.
    pub cost: Option<f64>,
    /// How long they took.
    pub millis: u64,
}

fn add(sum: &mut u64, more: Option<u64>) {
    *sum = sum.saturating_add(more.unwrap_or(0));
}

#[derive(Default)]
struct Tally {
    total: ExtensionTotal,
    /// The times in its own entries, which may or may not lie within those of its replies.
    noted_micros: u64,
    /// It said `go_on`, so its next message counts towards its tokens.
    expects_message: bool,
}

pub(super) fn by_extension(entries: &[&Entry]) -> Vec<ExtensionTotal> {
    fn of<'a>(all: &'a mut BTreeMap<String, Tally>, name: &str) -> &'a mut Tally {
        all.entry(name.to_owned()).or_default()
    }
    let mut tallies = BTreeMap::new();
    let all = &mut tallies;
    let mut gated = BTreeSet::new();
    for Entry { record, .. } in entries.iter().copied() {
        if let Some(act) = Act::of(record) {
            let is_repeat = (act.point == "tool_gate" && act.call.is_some())
                && !gated.insert((act.call, act.extension.clone(), act.verdict));
            let count = u64::from(!is_repeat);
            act.skipped
                .iter()
                .for_each(|name| of(all, name).total.skipped += count);
            let tally = of(all, &act.extension);
            *tally.total.verdicts.entry(act.verdict).or_default() += count;
            add(&mut tally.total.tokens, act.tokens);
            add(&mut tally.total.micros, act.micros);
            tally.expects_message = act.keys.iter().any(|key| key == "go_on");
        }
        match record {
            Record::RunStart(start) => start.guards.iter().for_each(|name| _ = of(all, name)),
            Record::NestedCall { caller, .. } => of(all, caller).total.calls += 1,
            Record::Rebase { extension, .. } => of(all, extension).total.rebases += 1,
            Record::Custom {
                extension, data, ..
            } => {
                let tally = of(all, extension);
                tally.total.entries += 1;
                add(&mut tally.noted_micros, data["micros"].as_u64());
                add(&mut tally.total.tokens, data["tokens"].as_u64());
            }
            // What `context` attaches is counted with its reply.
            Record::Message { message, .. } => {
                if let Some(tally) = message.extension().map(|name| of(all, name))
                    && std::mem::take(&mut tally.expects_message)
                {
                    add(
                        &mut tally.total.tokens,
                        Some(estimate_tokens(&message.text())),
                    );
                }
            }
            _ => {}
        }
    }
    let finish = |(extension, tally): (String, Tally)| ExtensionTotal {
        extension,
        micros: tally.total.micros.max(tally.noted_micros),
        ..tally.total
    };
    tallies.into_iter().map(finish).collect()
}

pub(super) fn by_model(entries: &[&Entry]) -> Vec<Spent> {
    let mut all = BTreeMap::new();
    for entry in entries {
        let Record::Usage(attempt) = &entry.record else {
            continue;
        };
        let first = || Spent {
            model: attempt.model.clone(),
            purpose: attempt.purpose.clone(),
            cost: Some(0.0),
            ..Spent::default()
        };
        let key = (&attempt.model, &attempt.purpose);
        let spent = all.entry(key).or_insert_with(first);
        let usage = attempt.usage;
        spent.attempts += 1;
        spent.failures += u64::from(attempt.error.is_some());
        add(&mut spent.input, usage.input);
        add(&mut spent.output, usage.output);
        add(&mut spent.cache_read, usage.cache_read);
        add(&mut spent.cache_write, usage.cache_write);
        add(&mut spent.millis, Some(attempt.millis));
        // An attempt that failed before any output or count was given has used nothing.
        if attempt.error.is_none() || attempt.broke_off || usage != Usage::default() {
            spent.cost = spent.cost.zip(cost(attempt)).map(|(sum, more)| sum + more);
        }
    }
    all.into_values().collect()
}
