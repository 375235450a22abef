//! A timeline as text.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use tenon_core::usage::cost;
use tenon_core::{
    CallStatus, Outcome, Source, Transcript, hook::FailureKind, journal::UsageRecord,
    model::Request,
};
use tenon_text::one_line;

use super::{
    Happening, Node, Timeline,
    amounts::{approximate_tokens, counts, money},
    tables,
};
use crate::{
    Act, Verdict,
    act::phrase,
    page::{Page, Style, count, duration, millis, timestamp},
};

const TEXT: usize = 160;
const REASON: usize = 400;

impl Timeline {
    /// Lines that are safe for a terminal, with ANSI colours if `colour`. Long texts are cut.
    pub fn render(&self, colour: bool) -> String {
        let mut writer = Writer {
            page: Page::new(colour),
            context: HashMap::new(),
            last_reply: "",
        };
        if self.nodes.is_empty() {
            writer.page.line(0).plain("Nothing has happened yet.");
        }
        let mut follows_run = false;
        for (index, node) in self.nodes.iter().enumerate() {
            let is_run = matches!(node.what, Happening::Run { .. });
            if index > 0 && (is_run || follows_run) {
                writer.page.line(0);
            }
            writer.node(node, 0);
            follows_run = is_run;
        }
        let mut page = writer.page;
        tables::write(&mut page, self);
        page.finish()
    }
}

struct Writer<'a> {
    page: Page,
    /// What each extension last added to the context in this run.
    context: HashMap<&'a str, (&'a [String], Option<u64>)>,
    /// What the model last said.
    last_reply: &'a str,
}

impl<'a> Writer<'a> {
    fn node(&mut self, node: &'a Node, depth: usize) {
        self.heading(node, depth);
        for (index, child) in node.children.iter().enumerate() {
            if !is_redundant(child, &node.children[..index]) {
                self.node(child, depth + 1);
            }
        }
        if let Happening::Run { outcome: None, .. } = node.what {
            let state = "not ended: it is still going, or its process died";
            self.page.line(depth + 1).put(Style::Notable, state);
        }
    }

    fn heading(&mut self, node: &'a Node, depth: usize) {
        match &node.what {
            Happening::Hook(act) if act.verdict == Verdict::Added && act.skipped.is_empty() => {
                let now = (act.keys.as_slice(), act.tokens);
                if self.context.insert(&act.extension, now) == Some(now) {
                    return;
                }
            }
            Happening::Run { .. } => self.context.clear(),
            Happening::Reply { text, .. } => self.last_reply = text,
            Happening::Arguments { changes } => {
                for change in changes {
                    self.page.line(depth + 1).plain(change.line());
                }
                return;
            }
            _ => {}
        }
        let page = self.page.line(depth);
        match &node.what {
            Happening::Run {
                number,
                user,
                model,
                ..
            } => {
                let details = [
                    timestamp(node.at),
                    format!("for {user}"),
                    format!("model {model}"),
                ];
                page.put(Style::Bold, format!("Run {number}"));
                page.details(details.map(Some));
            }
            Happening::Step { number } => _ = page.put(Style::Bold, format!("Step {number}")),
            Happening::Message {
                from,
                is_extension,
                text,
                images,
            } => {
                if *is_extension {
                    page.put(Style::Name, from).plain(" told the model")
                } else {
                    page.put(Style::Bold, from)
                };
                let images = (*images > 0).then(|| count(*images as u64, "image"));
                page.quote(text, TEXT).details([images]);
            }
            Happening::Reply { text, cut } => {
                page.put(Style::Bold, "model").quote(text, TEXT);
                page.details([cut.map(|_| "cut short".into())]);
            }
            Happening::Usage(attempt) => usage(page, attempt),
            Happening::Hook(act) => hook(page, act),
            Happening::Value { point, value } => {
                let line = format!("{point} → {}", one_line(&fields(value), TEXT));
                page.put(Style::Dim, line);
            }
            Happening::Rebase {
                extension,
                replaced,
                messages,
                tokens,
            } => {
                let replaced = count(*replaced as u64, "message");
                let line = format!(" replaced the first {replaced} with {messages}");
                page.put(Style::Name, extension).put(Style::Notable, line);
                page.details([Some(approximate_tokens(*tokens))]);
            }
            Happening::Fork { from, messages } => {
                page.plain(format!("Forked from {from}"));
                page.details([Some(count(*messages as u64, "message"))]);
            }
            Happening::Entry {
                extension,
                kind,
                data,
            } => {
                page.put(Style::Name, extension);
                match data["summary"].as_str() {
                    Some(summary) => page.quote(summary, REASON),
                    None if kind == Transcript::RECORD => attested(page, data),
                    None => page
                        .plain(format!(" noted {kind}"))
                        .quote(&data.to_string(), TEXT),
                };
                let tokens = data["tokens"].as_u64().map(approximate_tokens);
                page.details([tokens, data["micros"].as_u64().map(duration)]);
            }
            Happening::Resumed { error: None } => {
                page.put(Style::Notable, "resumed after an interruption");
            }
            Happening::Resumed { error: Some(error) } => {
                page.put(Style::Notable, "recovered from an error");
                page.quote(&error.message, REASON);
            }
            Happening::End { .. } => end(page, &node.what, self.last_reply),
            what => call_line(page, what),
        }
    }
}

/// Whether the lines above `node` have said it all: a hook's ask or answer, or a recheck.
fn is_redundant(node: &Node, before: &[Node]) -> bool {
    let acts = || {
        before.iter().filter_map(|node| match &node.what {
            Happening::Hook(act) => Some(act),
            _ => None,
        })
    };
    let has_asked = |by: &str| acts().any(|act| act.extension == by && act.point == "tool_gate");
    match &node.what {
        // A gate's question has its line already, and a tool's has none.
        Happening::Approval {
            asks,
            question: true,
            expired: false,
            ..
        } => {
            let is_shown = |ask: &tenon_core::Ask| {
                acts()
                    .any(|act| act.extension == ask.by && act.reason.as_ref() == Some(&ask.reason))
            };
            asks.iter().all(is_shown)
        }
        Happening::Approval { asks, expired, .. } => {
            !expired && asks.iter().all(|a| has_asked(&a.by))
        }
        Happening::Decision { decision, .. } => {
            let verdict = if decision.approve {
                Verdict::Approved
            } else {
                Verdict::Denied
            };
            acts().any(|act| {
                act.extension == decision.by && act.point == "approval" && act.verdict == verdict
            })
        }
        Happening::Recheck => before.iter().any(|earlier| earlier.what == node.what),
        Happening::Hook(again)
            if matches!(again.verdict, Verdict::Asked | Verdict::AskedPerson) =>
        {
            acts().any(|act| {
                (&act.extension, &act.keys, &act.reason)
                    == (&again.extension, &again.keys, &again.reason)
            })
        }
        _ => false,
    }
}

fn call_line(page: &mut Page, what: &Happening) {
    match what {
        Happening::Call {
            name, args, caller, ..
        } => {
            if let Some(caller) = caller {
                page.put(Style::Name, caller).plain(" called ");
            }
            page.put(Style::Bold, one_line(name, 80)).plain(" ");
            page.plain(one_line(&Value::to_string(args), TEXT));
        }
        Happening::Child { agent, session } => {
            page.plain(format!("handed to {agent}, in the session {session}"));
        }
        Happening::Recheck => _ = page.put(Style::Dim, "checked again"),
        Happening::Approval { expired: true, .. } => {
            page.put(Style::Bad, "expired: nobody approved it in time");
        }
        Happening::Approval {
            asks,
            question: true,
            ..
        } => {
            for ask in asks {
                page.put(Style::Name, &ask.by);
                page.put(Style::Notable, " asked the user");
                page.quote(&ask.reason, REASON);
            }
        }
        Happening::Approval { asks, .. } => {
            let reasons: Vec<_> = asks.iter().map(|ask| ask.reason.as_str()).collect();
            page.put(Style::Notable, "needs approval");
            page.quote(&reasons.join("; "), REASON);
        }
        Happening::Decision {
            decision,
            waited_millis,
            ..
        } => {
            if let Some(answer) = &decision.answer {
                page.put(Style::Good, format!("answered by {}", decision.by))
                    .quote(answer, TEXT)
            } else if decision.approve {
                page.put(Style::Good, format!("approved by {}", decision.by))
            } else {
                page.put(Style::Bad, format!("denied by {}", decision.by))
            };
            page.quote(decision.reason.as_deref().unwrap_or_default(), REASON);
            let waited = format!("waited {}", millis(*waited_millis));
            page.details([Some(timestamp(decision.time)), Some(waited)]);
        }
        Happening::Result {
            status,
            is_error,
            by,
            source,
            excerpt,
            tokens,
            micros,
        } => {
            let has_run = matches!(status, CallStatus::Ran | CallStatus::Withheld);
            let label = match status {
                CallStatus::Ran if *is_error => "→ error",
                CallStatus::Ran => "→ result",
                CallStatus::Withheld => "→ withheld",
                CallStatus::UnknownOutcome => "→ interrupted",
                CallStatus::Cancelled => "→ cancelled",
                _ => "→ not run",
            };
            page.put(if *is_error { Style::Bad } else { Style::Good }, label);
            // Whoever refused it has a line above.
            if by.is_none() {
                page.quote(excerpt.trim_start_matches("Not run: "), TEXT);
            }
            page.details([
                source.and_then(source_note).map(str::to_owned),
                has_run.then(|| approximate_tokens(*tokens)),
                micros.map(duration),
            ]);
        }
        _ => {}
    }
}

/// Only the sources that bear on later calls are shown.
fn source_note(source: Source) -> Option<&'static str> {
    match source {
        Source::Trusted => Some("trusted"),
        source => source.is_outside().then_some("outside text"),
    }
}

fn attested<'a>(page: &'a mut Page, data: &Value) -> &'a mut Page {
    let text = data["text"].as_str().unwrap_or_default();
    let source = Source::deserialize(&data["source"]).unwrap_or(Source::Mixed);
    let words = match source {
        Source::User => " noted that the user typed only",
        _ if text.is_empty() => " gave the model outside text",
        Source::Trusted => " knows from now on",
        _ => " passed on",
    };
    page.plain(words).quote(text, TEXT)
}

fn hook(page: &mut Page, act: &Act) {
    let phrase = phrase(act.verdict, &act.point);
    let point = &act.point;
    let keys = act.keys.iter().filter(|key| *key != "last");
    let keys = keys.map(|key| match (key.as_str(), point.as_str()) {
        ("attach", "context") => "attachments",
        (key, _) => key,
    });
    let keys = keys.collect::<Vec<_>>().join(", ");
    let line = match (phrase, act.failure) {
        (_, Some(FailureKind::Panic)) => format!("panicked at {point}"),
        (_, Some(FailureKind::InvalidReply)) => format!("gave an invalid reply at {point}"),
        (_, Some(_)) | ("refused" | "changed nothing", _) => format!("{phrase} at {point}"),
        ("added", _) => format!("added {keys}"),
        ("set", _) => format!("set {keys} at {point}"),
        _ => phrase.to_owned(),
    };
    page.put(Style::Name, &act.extension).plain(" ");
    page.put(act.verdict.into(), line);
    page.quote(act.reason.as_deref().unwrap_or_default(), REASON);
    page.details([
        act.consequence.clone(),
        (!act.skipped.is_empty()).then(|| format!("skipping {}", act.skipped.join(" and "))),
        act.pieces.map(|pieces| count(pieces, "piece")),
        act.tokens.map(approximate_tokens),
        act.micros.map(duration),
    ]);
}

fn usage(page: &mut Page, attempt: &UsageRecord) {
    let purpose = match attempt.purpose.as_str() {
        Request::STEP => String::new(),
        purpose => format!(" for {purpose}"),
    };
    page.put(Style::Dim, format!("request to {}{purpose}", attempt.model));
    if let Some(error) = &attempt.error {
        page.plain(", which ").put(Style::Bad, "failed");
        page.quote(&error.message, REASON);
    }
    let usage = attempt.usage;
    let cached = [usage.cache_read, usage.cache_write].map(Option::unwrap_or_default);
    let money = cost(attempt).filter(|cost| *cost > 0.0).map(money);
    let counts = counts([usage.input, usage.output], cached);
    page.details(
        counts
            .into_iter()
            .chain([money, Some(millis(attempt.millis))]),
    );
}

fn end(page: &mut Page, what: &Happening, last_reply: &str) {
    let Happening::End {
        outcome,
        reason,
        text,
        approvals,
        millis: took,
    } = what
    else {
        return;
    };
    match outcome {
        _ if took.is_none() => page.put(Style::Notable, "A message was turned away"),
        Outcome::Done => page.put(Style::Good, "done"),
        Outcome::Waiting => page.put(Style::Notable, "waiting for approval"),
        _ => page.put(Style::Bad, outcome.to_string()),
    };
    page.quote(&approvals.join(", "), REASON);
    page.quote(reason.as_ref().map_or("", |reason| &reason.message), REASON);
    if !text.is_empty() && text != last_reply {
        page.plain("; the user got").quote(text, TEXT);
    }
    page.details([took.map(millis)]);
}

/// An object without its braces and nulls.
fn fields(value: &Value) -> String {
    let Some(fields) = value.as_object() else {
        return value.to_string();
    };
    let set = fields.iter().filter(|(_, value)| !value.is_null());
    let set = set.map(|(key, value)| match value.as_array().map(Vec::as_slice) {
        Some([only]) => format!("{key}: {only}"),
        _ => format!("{key}: {value}"),
    });
    Vec::from_iter(set).join(", ")
}
