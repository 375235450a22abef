//! The totals under a timeline, as text.

use tenon_core::model::Request;

use super::{
    ExtensionTotal, Spent, Timeline,
    amounts::{approximate_tokens, counts, money},
};
use crate::{
    Verdict,
    page::{Page, Style, count, duration, millis},
};

type Row = (String, Vec<Option<String>>, Vec<Option<String>>);

pub(super) fn write(page: &mut Page, timeline: &Timeline) {
    let extensions = timeline.extensions.iter().map(extension_row);
    table(page, "Extensions", extensions);
    table(page, "Models", timeline.spent.iter().map(model_row));
}

fn extension_row(total: &ExtensionTotal) -> Row {
    let verdicts = total.verdicts.iter().map(|(verdict, times)| {
        let word = match verdict {
            Verdict::Passed => "ended a chain",
            Verdict::Added => "added context",
            Verdict::Rewrote => "rewrote",
            Verdict::KeptGoing => "kept going",
            Verdict::Finished => "finished",
            Verdict::Asked => "asked",
            Verdict::AskedPerson => "asked a person",
            Verdict::Approved => "approved",
            Verdict::Answered => "answered",
            Verdict::Withheld => "withheld",
            Verdict::Ignored => "ignored",
            Verdict::Invalid | Verdict::Denied => "denied",
            Verdict::Failed => "failed",
            Verdict::Stopped => "stopped",
        };
        (word, *times)
    });
    let others = [
        ("was skipped", total.skipped),
        ("called a tool", total.calls),
        ("rebased", total.rebases),
        ("noted", total.entries),
    ];
    let actions = verdicts.chain(others).filter(|(_, times)| *times > 0);
    let mut actions: Vec<_> = actions.map(|(it, n)| Some(format!("{it} {n}×"))).collect();
    if actions.is_empty() {
        actions.push(Some("changed nothing".into()));
    }
    let tokens = (total.tokens > 0).then(|| approximate_tokens(total.tokens) + " of context");
    let time = (total.micros > 0).then(|| duration(total.micros));
    (total.extension.clone(), actions, vec![tokens, time])
}

fn model_row(spent: &Spent) -> Row {
    let name = match spent.purpose.as_str() {
        Request::STEP => spent.model.clone(),
        purpose => format!("{} for {purpose}", spent.model),
    };
    let mut facts = vec![
        Some(count(spent.attempts, "request")),
        (spent.failures > 0).then(|| format!("{} failed", spent.failures)),
    ];
    let reported = [spent.input, spent.output].map(|tokens| Some(tokens).filter(|n| *n > 0));
    facts.extend(counts(reported, [spent.cache_read, spent.cache_write]));
    let details = vec![spent.cost.map(money), Some(millis(spent.millis))];
    (name, facts, details)
}

fn table(page: &mut Page, title: &str, rows: impl Iterator<Item = Row>) {
    let rows: Vec<_> = rows.collect();
    let Some(width) = rows.iter().map(|(name, ..)| name.chars().count()).max() else {
        return;
    };
    page.line(0).line(0).put(Style::Bold, title);
    let width = width.min(40);
    for (name, facts, details) in rows {
        let facts: Vec<_> = facts.into_iter().flatten().collect();
        page.line(1).put(Style::Name, format!("{name:width$}  "));
        page.plain(facts.join(", ")).details(details);
    }
}
