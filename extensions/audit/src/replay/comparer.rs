//! Compares what a chain decides now with what it decided, unless the comparison would mislead.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tenon_core::{
    Agent,
    hook::FailureKind,
    rehearsal::{Memory, Rehearsed},
};

use super::{APPROVE_FLAG, Finding, Report, Ruling};
use crate::{Act, Change, Verdict, change::from_difference};

/// A recorded decision.
#[derive(Default)]
pub(super) struct Case<'a> {
    pub point: &'a str,
    pub subject: &'a str,
    pub call: Option<&'a str>,
    pub was: &'a [Act],
    /// Why today's hooks may have been shown something else than they were then.
    pub doubt: Option<String>,
    /// The extension whose tool ran before this, and shares the call's scratch data.
    pub tool_owner: Option<&'a str>,
}

/// What today's chain did.
#[derive(Default)]
pub(super) struct Replayed {
    pub acts: Vec<Act>,
    pub unable: Vec<(String, String)>,
    pub remembered: Vec<(String, Memory)>,
    /// The arguments or the text: as the chain got it, as it left it then, and as it does now.
    pub values: Option<[Value; 3]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Comparison {
    Same,
    Differs(Verdict),
    Unknown,
}

pub(super) struct Comparer {
    pub report: Report,
    /// The position of the entry that is being replayed, and the numbers of its run and step.
    pub position: u64,
    pub run: u32,
    pub step: u32,
    /// The guards that the run began under.
    pub guards_then: Vec<String>,
    pub guards_now: Vec<String>,
    pub left_out: Vec<String>,
    chains: HashMap<String, Vec<String>>,
    /// The extensions whose kept data may differ from what it was at this entry.
    diverged: HashSet<String>,
    /// A call is listed once for a point, however often it was checked.
    listed: HashSet<(String, String, bool)>,
}

/// The extension that a hook belongs to. The builder's hooks, named `app:…`, are all `app`'s.
pub(super) fn extension_of(hook: &str) -> &str {
    if hook.starts_with("app:") {
        "app"
    } else {
        hook
    }
}

impl Replayed {
    pub fn of(point: &str, rehearsed: &Rehearsed) -> Self {
        let acts = rehearsed.records.iter().filter_map(Act::of);
        Self {
            acts: acts.filter(|act| act.point == point).collect(),
            unable: rehearsed.unable.clone(),
            remembered: rehearsed.remembered.clone(),
            values: None,
        }
    }
}

impl Comparer {
    pub fn new(agent: &Agent, left_out: Vec<String>) -> Self {
        let chains = agent.points().into_iter().map(|point| {
            let hooks = point.hooks.into_iter().map(|hook| hook.extension);
            (point.name, hooks.collect())
        });
        Self {
            report: Report::default(),
            position: 0,
            run: 0,
            step: 0,
            guards_then: Vec::new(),
            guards_now: agent.guards().to_vec(),
            left_out,
            chains: chains.collect(),
            diverged: HashSet::new(),
            listed: HashSet::new(),
        }
    }

    fn chain(&self, point: &str) -> &[String] {
        self.chains.get(point).map_or(&[], Vec::as_slice)
    }

    pub fn is_hooked(&self, point: &str) -> bool {
        !self.chain(point).is_empty()
    }

    pub fn is_left_out(&self, hook: &str) -> bool {
        self.left_out.iter().any(|name| name == extension_of(hook))
    }

    /// Notes that the extension missed something that it saw at the time, so its data may differ.
    pub fn mark_diverged(&mut self, hook: &str) {
        self.diverged.insert(extension_of(hook).to_owned());
    }

    /// The same for every extension that hooks a point for which `missed` holds.
    pub fn mark_diverged_at(&mut self, missed: impl Fn(&str) -> bool) {
        let chains = self.chains.iter().filter(|(point, _)| missed(point));
        let hooks = chains.flat_map(|(_, hooks)| hooks);
        self.diverged
            .extend(hooks.map(|hook| extension_of(hook).to_owned()));
    }

    fn is_gone(&self, act: &Act) -> bool {
        let is_hook = act.verdict != Verdict::Invalid && act.extension != super::recorded::TOOL;
        let is_here = self.chain(&act.point).contains(&act.extension);
        is_hook && !is_here && !self.is_left_out(&act.extension)
    }

    fn is_new(&self, hook: &String) -> bool {
        self.guards_now.contains(hook) && !self.guards_then.contains(hook)
    }

    /// A decision whose input the journal does not have. It differs only if its hook is gone.
    pub fn without_input(&mut self, case: &Case<'_>, why: &str) {
        self.mark_diverged_at(|point| point == case.point);
        let was = Ruling::of(case.was);
        let decides = |act: &&Act| act.verdict != Verdict::Passed;
        let gone = case
            .was
            .iter()
            .filter(decides)
            .filter(|act| self.is_gone(act));
        let gone: Vec<_> = gone.cloned().collect();
        match gone.first() {
            Some(first) => {
                let mut finding = self.finding(case, Ruling::of(&gone), Some(Ruling::of(&[])));
                finding.why = Some(no_longer(first));
                self.list(finding, true);
            }
            None => _ = self.unknown(case, was, None, why.to_owned()),
        }
    }

    pub fn compare(&mut self, case: &Case<'_>, mut replayed: Replayed) -> Comparison {
        if case.was.is_empty() && replayed.acts.is_empty() && !self.is_hooked(case.point) {
            return Comparison::Same;
        }
        replayed
            .unable
            .iter()
            .for_each(|(hook, _)| self.mark_diverged(hook));
        let why_absent = |hook: &str| match replayed.unable.iter().find(|(by, _)| by == hook) {
            Some((_, why)) => Some(format!("`{hook}` could not answer: {why}")),
            None => self
                .is_left_out(hook)
                .then(|| format!("`{hook}` is left out")),
        };
        let (absent, was): (Vec<_>, Vec<_>) = case
            .was
            .iter()
            .cloned()
            .partition(|act| why_absent(&act.extension).is_some());
        // The `--approve` flag stands for a person, whose answers are not replayed either.
        let worth_listing = absent.iter().map(|act| &act.extension);
        let worth_listing = worth_listing.filter(|hook| *hook != APPROVE_FLAG);
        let mut worth_listing = worth_listing.chain(replayed.unable.iter().map(|(hook, _)| hook));
        let absence = worth_listing.next().and_then(|hook| why_absent(hook));
        let is_whole = absence.is_none();
        if let Some(why) = absence {
            self.unknown(case, Ruling::of(case.was), None, why);
        }
        let ends_chain =
            |act: &Act| !act.verdict.leaves_event_unchanged() || !act.skipped.is_empty();
        if absent.iter().any(ends_chain) {
            self.mark_diverged_at(|point| point == case.point);
            return Comparison::Unknown;
        }

        let mut then = Ruling::of(&was);
        let mut now = Ruling::of(&replayed.acts);
        let values = replayed.values.take();
        let mut is_same = true;
        if let Some([before, value_then, value_now]) = &values {
            for (ruling, value) in [(&mut then, value_then), (&mut now, value_now)] {
                if ruling.verdict == Verdict::Rewrote && value == before {
                    *ruling = Ruling::of(&[]);
                }
            }
            is_same = now.verdict > Verdict::Rewrote || value_then == value_now;
        }
        is_same &= then.verdict == now.verdict;
        let doubt = self.doubt(case, &was, &replayed, is_same);
        if doubt.is_some() {
            self.mark_diverged_at(|point| point == case.point);
        }
        if is_same {
            self.report.same += u64::from(is_whole);
            return Comparison::Same;
        }
        let changes =
            values.map(|values| describe_change(case.point, &values, [&mut then, &mut now]));
        let gone = was
            .iter()
            .find(|act| act.verdict == then.verdict && self.is_gone(act));
        let is_certain = gone.is_some() || now.by.iter().any(|hook| self.is_new(hook));
        if let Some(why) = doubt.filter(|_| !is_certain) {
            return self.unknown(case, then, Some(now), why);
        }
        let verdict = now.verdict;
        let mut finding = self.finding(case, then, Some(now));
        finding.why = gone.map(no_longer);
        finding.changes = changes.unwrap_or_default();
        self.list(finding, true);
        Comparison::Differs(verdict)
    }

    /// Why a hook that acts otherwise now might do so even though it has not changed.
    fn doubt(
        &self,
        case: &Case<'_>,
        was: &[Act],
        replayed: &Replayed,
        is_same: bool,
    ) -> Option<String> {
        let lacks = |acts: &[Act], act: &Act| {
            let is_like = |other: &Act| other.extension == act.extension && other.keys == act.keys;
            // Two rewrites with the same keys may still leave different values.
            !acts.iter().any(is_like) || (act.verdict == Verdict::Rewrote && !is_same)
        };
        let changed = was
            .iter()
            .filter(|act| lacks(&replayed.acts, act))
            .chain(replayed.acts.iter().filter(|act| lacks(was, act)));
        let doubt_of = |act: &Act| {
            let hook = &act.extension;
            let extension = extension_of(&act.extension);
            let uses = |kind| {
                replayed
                    .remembered
                    .iter()
                    .any(|(by, m)| by == extension && *m == kind)
            };
            let why = if act.failure == Some(FailureKind::Timeout) && was.contains(act) {
                "timed out at the time"
            } else if uses(Memory::Shared) {
                "reads state that other sessions change"
            } else if (uses(Memory::Session) && self.diverged.contains(extension))
                || (uses(Memory::Call) && case.tool_owner == Some(extension))
            {
                "keeps state, and part of what it saw or did is not replayed"
            } else {
                return case.doubt.clone();
            };
            Some(format!("`{hook}` {why}"))
        };
        changed.into_iter().find_map(doubt_of)
    }

    fn unknown(
        &mut self,
        case: &Case<'_>,
        was: Ruling,
        now: Option<Ruling>,
        why: String,
    ) -> Comparison {
        let mut finding = self.finding(case, was, now);
        finding.why = Some(why);
        self.list(finding, false);
        Comparison::Unknown
    }

    fn finding(&self, case: &Case<'_>, was: Ruling, now: Option<Ruling>) -> Finding {
        Finding {
            position: self.position,
            run: self.run,
            step: self.step,
            point: case.point.to_owned(),
            call: case.call.map(str::to_owned),
            subject: case.subject.to_owned(),
            was,
            now,
            changes: Vec::new(),
            why: None,
        }
    }

    fn list(&mut self, finding: Finding, differs: bool) {
        let key = finding
            .call
            .clone()
            .map(|call| (call, finding.point.clone(), differs));
        if key.is_none_or(|key| self.listed.insert(key)) {
            if differs {
                self.report.differences.push(finding)
            } else {
                self.report.not_replayable.push(finding)
            }
        }
    }
}

fn no_longer(act: &Act) -> String {
    format!("`{}` no longer hooks {}", act.extension, act.point)
}

/// Only a rewritten text is quoted: the other may hold what a new redactor takes out.
fn describe_change(
    point: &str,
    [_, then, now]: &[Value; 3],
    rulings: [&mut Ruling; 2],
) -> Vec<Change> {
    if point == "tool_args" {
        let failed = rulings.iter().any(|it| it.verdict > Verdict::Rewrote);
        return Vec::from_iter(Change::between(then, now).into_iter().filter(|_| !failed));
    }
    let text = |value: &Value| match &value[0] {
        Value::String(text) => text.clone(),
        parts => parts.to_string(),
    };
    for (ruling, (own, other)) in rulings.into_iter().zip([(then, now), (now, then)]) {
        if ruling.verdict == Verdict::Rewrote {
            ruling.text = Some(from_difference(&text(own), &text(other)));
        }
    }
    Vec::new()
}
