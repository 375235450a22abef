//! Extensions' own events, in words: sentences for those that are bundled, fields for any other.

use serde::de::DeserializeOwned;
use serde_json::Value;
use tenon_agent::{
    command_hooks::HookMessage,
    event::{Custom, CustomEvent},
    standard::{
        ModelSwitched, PlanStatus, PlanStep, PlanUpdated, Retrying, budget::BudgetWarning,
        compact::Compacted,
    },
};

use super::{
    line,
    styled::{Ink, Line},
};

fn read<E: CustomEvent + DeserializeOwned>(event: &Custom) -> Option<E> {
    let fields = (event.name == E::NAME).then(|| event.fields.clone())?;
    serde_json::from_value(fields.into()).ok()
}

pub fn plan(event: &Custom) -> Option<Vec<PlanStep>> {
    read::<PlanUpdated>(event).map(|plan| plan.steps)
}

/// A row for each step.
pub fn checklist(steps: &[PlanStep], width: usize) -> Vec<Line> {
    let row = |step: &PlanStep| {
        let row = match step.status {
            PlanStatus::Done => Ink::GREEN.line("[x] ").with(Ink::DIM, &step.phase),
            PlanStatus::InProgress => Ink::CYAN.line("[>] ").with(Ink::BOLD, &step.phase),
            _ => Ink::DIM.line("[ ] ").with(Ink::PLAIN, &step.phase),
        };
        let deed = [&step.verb, &step.object].into_iter().flatten();
        let deed = deed.map(String::as_str).collect::<Vec<_>>().join(" ");
        match deed.trim() {
            "" => row.cut(width),
            deed => row.with(Ink::DIM, &format!(" · {deed}")).cut(width),
        }
    };
    steps.iter().map(row).collect()
}

pub fn sentence(event: &Custom) -> (Ink, String) {
    let cause = |error: &dyn ToString| line(error.to_string().trim_end_matches('.'), 300);
    if let Some(retry) = read::<Retrying>(event) {
        let why = cause(&retry.error);
        let seconds = retry.wait_ms as f64 / 1000.0;
        let next = retry.attempt.saturating_add(1);
        let text = format!("{why}. Trying again in {seconds:.1}s (attempt {next}).");
        return (Ink::YELLOW, text);
    }
    if let Some(switch) = read::<ModelSwitched>(event) {
        let why = cause(&switch.error);
        let from = switch.from;
        let to = switch.to;
        return (
            Ink::YELLOW,
            format!("{why}. Switching from {from} to {to}."),
        );
    }
    if let Some(done) = read::<Compacted>(event) {
        let before = tokens(done.tokens_before);
        let after = tokens(done.tokens_after);
        let text = format!("Compacted the context from about {before} tokens to {after}.");
        return (Ink::DIM, text);
    }
    if let Some(warning) = read::<BudgetWarning>(event) {
        return (
            Ink::YELLOW,
            format!("Budget: {}", line(&warning.message, 400)),
        );
    }
    if let Some(message) = read::<HookMessage>(event) {
        let text = line(&message.text, 2000);
        return (Ink::YELLOW, format!("A hook says: {text}"));
    }
    let field = |(name, value): (&String, &Value)| {
        let text = value.get("message").unwrap_or(value);
        let text = text
            .as_str()
            .map_or_else(|| text.to_string(), str::to_owned);
        format!("{name} {}", line(&text, 200))
    };
    let fields: Vec<_> = event.fields.iter().map(field).collect();
    let text = format!("{}: {}", event.name.replace('_', " "), fields.join(", "));
    (Ink::DIM, line(text.trim_end_matches([':', ' ']), 400))
}

/// A count of tokens, in at most four characters or so.
pub fn tokens(count: u64) -> String {
    let short = |value: f64, unit| format!("{}{unit}", format!("{value:.1}").replace(".0", ""));
    match count {
        ..1000 => count.to_string(),
        1000..100_000 => short(count as f64 / 1e3, "k"),
        100_000..1_000_000 => format!("{}k", count / 1000),
        _ => short(count as f64 / 1e6, "M"),
    }
}
